/* Copies a tensor's part of a box from one layout to another. */
#ifndef TWI_FAMILIES_CPU_THIN_MOVE_H
#define TWI_FAMILIES_CPU_THIN_MOVE_H

#include "families/cpu_thin/shape.h"

typedef enum twi_thin_move_kind { TWI_NO_MOVE, TWI_MOVE_RUNS, TWI_MOVE_PLANES, TWI_STREAM_RUNS } twi_thin_move_kind;

typedef struct twi_thin_move {
    twi_thin_move_kind kind;
    twk_cpu_thin_copy copy;
    twi_thin_effort effort;
} twi_thin_move;

/* Picks the quickest way. Its lists take about one entry for each element, at most. */
void twi_thin_plan_move(twi_thin_move *move, const twi_thin_setting *setting, const twi_thin_shape *shape, int from,
                        int to, int size, twi_thin_pool *pool);

/* Whether the modes of the second layout have the same strides in the first. */
bool twi_thin_lies_alike(const twi_thin_shape *shape, int from, int to);

#endif

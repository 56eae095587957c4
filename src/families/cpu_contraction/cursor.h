/* Steps through one thread's blocks, and finds where each lies in every tensor. */
#ifndef TWI_FAMILIES_CPU_CONTRACTION_CURSOR_H
#define TWI_FAMILIES_CPU_CONTRACTION_CURSOR_H

#include "families/cpu_contraction/nest.h"

typedef struct twi_cpu_block_place {
    int64_t region, batch, depth_part;
    twi_cpu_range region_columns, region_depth;
    twi_cpu_range block[TWI_CPU_AXES];
} twi_cpu_block_place;

/* Each tensor's offsets along one range of an axis. */
typedef struct twi_cpu_tables {
    twi_cpu_range range;
    twk_i64 *offsets[TWK_TENSORS];
} twi_cpu_tables;

/* It remembers two ranges of each axis, so the views of the last two blocks stay valid. */
typedef struct twi_cpu_cursor {
    const twi_cpu_nest *nest;
    const twi_call *call;
    twi_cpu_tables tables[TWI_CPU_AXES][2];
    int latest[TWI_CPU_AXES];
} twi_cpu_cursor;

/* Of all tasks. Those of one task are numbered in a row. */
int64_t twi_cpu_region_count(const twi_cpu_nest *nest);

/* The first block of a region. It is false if the region is empty. */
bool twi_cpu_start_region(const twi_cpu_nest *nest, int64_t region, twi_cpu_block_place *place);

/* Moves to the region's next block, and is false if it has none. */
bool twi_cpu_advance(const twi_cpu_nest *nest, twi_cpu_block_place *place);

void twi_cpu_open_cursor(const twi_cpu_nest *nest, const twi_call *call, twk_i64 *table_memory, twi_cpu_cursor *cursor);

/* Fills the views of the tensors that the problem has, at their ids. */
void twi_cpu_find_views(twi_cpu_cursor *cursor, const twi_cpu_block_place *place, twk_cpu_view views[TWK_TENSORS]);

#endif

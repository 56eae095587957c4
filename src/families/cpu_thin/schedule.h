/* All that is done with a box of one shape. Steps that it does not need are left out:
 *
 *   each input    gather in its own order, convert, and spread into the lanes' order
 *   multiply      into E itself, or into sums, which are added up over boxes and then over lanes
 *   the sums      put in E's order, convert with the Ds, and write */
#ifndef TWI_FAMILIES_CPU_THIN_SCHEDULE_H
#define TWI_FAMILIES_CPU_THIN_SCHEDULE_H

#include "families/cpu_thin/move.h"

/* What a plan chooses, and what follows from it. */
typedef struct twi_thin_method {
    twi_thin_box box;
    bool streams;
    int threads, parts;
    int64_t e_boxes, k_boxes; /* along E's modes, and along the summed ones */
} twi_thin_method;

typedef struct twi_thin_schedule {
    twi_thin_move gather[TWK_E], spread[TWK_B + 1], reorder, write;
    int elements[TWK_TENSORS]; /* of an input that is converted, and of E */
    int sums;                  /* the room that they take, with every lane */
    bool is_padded;            /* its lanes do not fill a vector */
    bool multiplies_into_e;
    twk_cpu_thin_product product;
    twi_thin_effort multiplying;
} twi_thin_schedule;

/* Enough entries for the lists of any one schedule: two moves of each tensor, and a product's rows and steps. */
enum {
    TWI_THIN_POOL_ENTRIES = 2 * TWI_THIN_BOX_BYTES / 4 + 3 * TWI_THIN_TENSOR_BYTES / 8 + 2 * TWI_THIN_MAX_STEPS + 256
};

/* `extent` is the box's, or less at the end of a mode. */
void twi_thin_make_schedule(twi_thin_schedule *schedule, const twi_thin_setting *setting, const twi_thin_method *method,
                            const int32_t *extent, twi_thin_pool *pool);

/* Sets the product, and the effort of multiplying, from a shape whose layouts are settled. */
void twi_thin_plan_product(twi_thin_schedule *schedule, const twi_thin_setting *setting, const twi_thin_box *box,
                           const twi_thin_shape *shape, twi_thin_pool *pool);

/* Of an input or of E, through twk_cpu_routines. */
double twi_thin_converting_cycles(const twi_thin_schedule *schedule, const twi_thin_setting *setting, int tensor);

/* For a box, on average. */
double twi_thin_box_cycles(const twi_thin_schedule *schedule, const twi_thin_setting *setting,
                           const twi_thin_method *method);

/* The cost model. */
double twi_thin_seconds(const twi_thin_setting *setting, const twi_thin_method *method, const twi_target *target);

#endif

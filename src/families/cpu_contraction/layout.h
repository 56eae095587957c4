/* A contraction as batches of matrix products: which operand is which, and in what order each group's modes are walked.
 */
#ifndef TWI_FAMILIES_CPU_CONTRACTION_LAYOUT_H
#define TWI_FAMILIES_CPU_CONTRACTION_LAYOUT_H

#include "cpu_contraction/args.h"
#include "fold/fold.h"

/* E is rows x columns, left is rows x depth, and right is depth x columns. */
typedef enum twi_cpu_axis_id { TWI_ROWS, TWI_COLUMNS, TWI_DEPTH, TWI_CPU_AXES } twi_cpu_axis_id;

/* How one tensor stores one axis. `run` and `distance` are as in twk_cpu_axis. */
typedef struct twi_cpu_walk {
    bool even; /* its indices are `stride` apart, so it needs no table of offsets */
    int64_t stride, run, distance;
} twi_cpu_walk;

/* A folded mode, or one of the two factors that it is cut into: its strides are the mode's times `scale`. */
typedef struct twi_cpu_factor {
    int mode;
    int64_t length, scale;
} twi_cpu_factor;

/* Fastest first. */
typedef struct twi_cpu_order {
    int count;
    twi_cpu_factor factors[TWI_MAX_FOLDED_MODES + 1];
} twi_cpu_order;

typedef struct twi_cpu_layout {
    int left, right; /* TWK_A and TWK_B, in either order */
    int64_t batch, size[TWI_CPU_AXES];
    twi_cpu_walk left_rows, left_depth, right_depth, right_columns, e_rows, e_columns;
} twi_cpu_layout;

/* Orders each axis so that the heavier of its two tensors is walked contiguously. Where the other is contiguous along a
 * different mode of the axis, that mode comes after a few vectors of the first, so that a block holds whole cache lines
 * of both. */
void twi_cpu_lay_out(const twi_folded *folded, bool swap, int lanes, twi_cpu_layout *layout,
                     twi_cpu_order orders[TWI_CPU_AXES]);

twi_cpu_walk twi_cpu_walk_of(const twi_folded *folded, const twi_cpu_order *order, int tensor);

/* Whether each `count` indices, from a multiple of `count` on, are neighbours in memory. */
static inline bool twi_cpu_is_contiguous(const twi_cpu_walk *walk, int64_t size, int64_t count) {
    return size == 1 || (walk->distance == 1 && (walk->run == size || walk->run % count == 0));
}

#endif

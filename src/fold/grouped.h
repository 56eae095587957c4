/* The canonical form of a grouped contraction, and of its products.
 *
 * It is folded as a batch of products of the largest size. G, M, N and K have at most one mode each, whatever the
 * strides, and A and B are not swapped. Only a grouped instance takes it, but for the CPU's, which run each product. */
#ifndef TWI_FOLD_GROUPED_H
#define TWI_FOLD_GROUPED_H

#include "fold/fold.h"

/* twi_fold_modes, from the modes in the problem's order. */
void twi_fold_groups(const tw_problem *problem, const twi_mode *modes, twi_folded *folded);

/* The stride in one tensor, or 0 where the mode has been dropped. */
static inline int64_t twi_grouped_stride(const twi_folded *folded, twi_group_id group, int tensor) {
    return folded->group[group].count ? twi_modes(folded, group)->stride[tensor] : 0;
}

/* The sizes of one product, at TWI_M, TWI_N and TWI_K. That at TWI_G counts the products that are like it. */
typedef struct twi_sizes {
    int64_t of[TWI_GROUPS];
} twi_sizes;

twi_sizes twi_largest_sizes(const twi_folded *folded);

/* What cost models assume: that the ragged mode is shared out evenly. */
twi_sizes twi_typical_sizes(const twi_folded *folded);

/* One product as a plain contraction, with no more than its elements' alignment. M and N must not be 0. */
void twi_fold_product(const twi_folded *folded, const twi_sizes *sizes, twi_folded *product);

#endif

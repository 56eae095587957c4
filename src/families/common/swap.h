/* The swap of A and B, for a kernel that would rather compute the transposed product. A family orients the problem
 * where it enters and binds each call likewise; all its other code, and its kernel, know of no swap. */
#ifndef TWI_FAMILIES_COMMON_SWAP_H
#define TWI_FAMILIES_COMMON_SWAP_H

#include "registry/family.h"

/* `folded` itself or, if `swap`, a copy in `room` with A and B exchanged. Neither input may then have a YAML op. */
const twi_folded *twi_orient(const twi_folded *folded, bool swap, twi_folded *room);

/* Copies the call's pointers and ops to a kernel's arguments, to match a problem that was oriented with `swap`. */
void twi_bind_call(const twi_call *call, bool swap, void *tensor[TWK_TENSORS], twk_ops *ops);

/* The pointers of a linear problem, which is never swapped. */
void twi_bind_operands(const twi_call *call, void *operand[TWK_OPERANDS]);

#endif

/* The canonical form of a linear problem, which common/abi/linear.h describes.
 *
 * The folded problem's own modes are only G, the rows as M, E's columns as N, and K. They have the strides of E and
 * the offsets. */
#ifndef TWI_FOLD_LINEAR_H
#define TWI_FOLD_LINEAR_H

#include "fold/fold.h"

/* Takes the place of twi_fold_modes. */
void twi_fold_linear(const tw_problem *problem, twi_folded *folded);

/* Sets the folded problem's own modes from its `linear`. */
void twi_finish_linear(twi_folded *folded);

/* The length of one of the TWK_LINEAR_MODES. */
int64_t twi_linear_length(const twk_linear *linear, int mode);

/* Whether A or B has K contiguous, in rows that are aligned to 16 bytes. */
bool twi_has_aligned_rows(const twi_folded *folded, int input);

/* Gives A or B such rows, of its own type or else of `dtype`, and returns the elements that it then spans. */
int64_t twi_align_rows(twi_folded *folded, int input, tw_dtype dtype);

/* Whether codes of both inputs may be scaled and multiplied as bf16: either that is exact, or E has 16 bits. */
bool twi_may_widen_to_bf16(const twi_folded *folded);

/* Whether where each of its rows starts, counted in 16 bytes, is a twk_u32. */
bool twi_rows_fit_32_bits(const twk_linear *linear, int operand);

/* The bytes of an operand, with each element counted once. */
double twi_operand_bytes(const twk_linear *linear, int operand);

#endif

/* Folded problems that differ only a little in their numbers have one typical problem, which stands for them all. */
#ifndef TWI_FOLD_TYPICAL_H
#define TWI_FOLD_TYPICAL_H

#include "fold/fold.h"

/* Its lengths are the next powers of two, or 2 where that is more than `longest`, and they must multiply to less than
 * 2^50 for it to be of use but by its hash. Each tensor's strides keep their order and signs, and whether each
 * continues the one before. Returns the hash. */
uint64_t twi_typify(const twi_folded *folded, int64_t longest, twi_folded *typical);

/* Of whole 8-byte words, for which twi_hash would take longer than a small problem does. */
uint64_t twi_hash_words(const void *bytes, size_t length);

#endif

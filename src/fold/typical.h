/* Folded problems that differ only a little in their numbers have one typical problem, which stands for them all. */
#ifndef TWI_FOLD_TYPICAL_H
#define TWI_FOLD_TYPICAL_H

#include "fold/fold.h"

/* How much of a problem's numbers its typical one keeps. Each keeps all that those before it do. */
typedef enum twi_likeness {
    TWI_BY_LAYOUT,   /* the order and signs of each tensor's strides, and whether each continues the one before */
    TWI_BY_SIZE,     /* each length, rounded up to a power of two */
    TWI_BY_ALIGNMENT /* whether strides, and the lengths of contiguous modes, are whole vectors */
} twi_likeness;

/* Returns its hash. It is of any other use only if its lengths multiply to less than 2^50. */
uint64_t twi_typify(const twi_folded *folded, twi_likeness likeness, twi_folded *typical);

/* Of whole 8-byte words, for which twi_hash would take longer than a small problem does. */
uint64_t twi_hash_words(const void *bytes, size_t length);

#endif

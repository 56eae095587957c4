/* Builds the walks of small_product/args.h, from the fastest digit up. */
#ifndef TWI_FAMILIES_SMALL_PRODUCT_WALK_H
#define TWI_FAMILIES_SMALL_PRODUCT_WALK_H

#include "fold/fold.h"
#include "small_product/args.h"

typedef struct twi_small_digit {
    int64_t extent;
    twk_small_term term;
    int64_t d_stride[TW_MAX_D];
} twi_small_digit;

typedef struct twi_small_digits {
    int count;
    twi_small_digit digit[TWI_MAX_FOLDED_MODES + 1];
} twi_small_digits;

/* It merges with the one before if the two nest. */
void twi_small_add_digit(twi_small_digits *digits, const twi_small_digit *digit);

/* Gives the first digits to the threads and the rest to their steps. `d_stride` may be null. Returns false if there are
 * too many digits. */
bool twi_small_write_walk(const twi_small_digits *digits, int threads, twk_small_walk *walk,
                          twk_i64 d_stride[][TWK_SMALL_DIGITS]);

/* The steps that all its waves take together. */
double twi_small_wave_steps(const twk_small_walk *walk, int wave_size);

#endif

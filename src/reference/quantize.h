/* The definition of quantising. Its divisions are in f32, so that every device gives the same codes. */
#ifndef TWI_REFERENCE_QUANTIZE_H
#define TWI_REFERENCE_QUANTIZE_H

#include "reference/linear.h"

typedef struct twi_block_scale {
    int64_t offset; /* in the scales; INT64_MIN before the first use */
    float scale, zero;
} twi_block_scale;

/* The code at this place, before it is rounded to E's type. `block` is left with the place's own scale. */
double twi_reference_code(const twi_reference *reference, const twi_place *place, twi_block_scale *block);

/* How many elements a whole block has. */
int64_t twi_block_elements(const tw_problem *problem);

/* Whether the place is its block's first. */
bool twi_starts_block(const tw_problem *problem, const twi_place *place);

#endif

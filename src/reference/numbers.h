/* Every element type as doubles, worked out from its definition, apart from the kernels' conversions. */
#ifndef TWI_REFERENCE_NUMBERS_H
#define TWI_REFERENCE_NUMBERS_H

#include <tilewright/plan.h>

tw_scalar twi_load_number(tw_dtype dtype, const void *element);

/* Rounds to nearest even. Integers and 8-bit floats saturate, and NaN as an integer is 0. */
void twi_store_number(tw_dtype dtype, tw_scalar value, void *element);

/* The same for the element at an offset from `base`. Without one, a 4-bit element is the low half of its byte. */
tw_scalar twi_load_at(tw_dtype dtype, const void *base, int64_t offset);
void twi_store_at(tw_dtype dtype, tw_scalar value, void *base, int64_t offset);

/* What loading gives after storing. */
tw_scalar twi_round_number(tw_dtype dtype, tw_scalar value);

/* The largest relative error of that rounding; 0 for an integer. */
double twi_unit_roundoff(tw_dtype dtype);

#endif

/* What an element of E may be, for inputs that are small integers. */
#ifndef TWI_TUNE_BOUNDS_H
#define TWI_TUNE_BOUNDS_H

#include "reference/element.h"

/* Both ends are values of E's type, and are equal wherever the arithmetic is exact. */
typedef struct twi_bounds {
    int64_t element, offset;
    tw_scalar low, high;
} twi_bounds;

twi_bounds twi_element_bounds(const twi_reference *reference, const twi_arch *arch, int64_t element);
bool twi_within(const twi_bounds *bounds, tw_scalar value);

#endif

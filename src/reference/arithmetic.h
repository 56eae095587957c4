/* The reference's numbers: complex doubles, which integer problems keep exact for as long as they are whole. */
#ifndef TWI_REFERENCE_ARITHMETIC_H
#define TWI_REFERENCE_ARITHMETIC_H

#include <tilewright/plan.h>

typedef struct twi_number {
    tw_scalar value;
    bool exact;
    __uint128_t bits; /* if exact: the low bits of the integer whose nearest double is `value` */
} twi_number;

/* Exact if that is wanted and the value is an integer. */
twi_number twi_number_of(tw_scalar value, bool exact);

twi_number twi_plus(twi_number x, twi_number y);
twi_number twi_negated(twi_number x);
twi_number twi_times(twi_number x, twi_number y);
twi_number twi_over(twi_number x, twi_number y);

#endif

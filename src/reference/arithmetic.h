/* The reference's numbers: complex doubles, which integer problems keep exact for as long as they are whole. */
#ifndef TWI_REFERENCE_ARITHMETIC_H
#define TWI_REFERENCE_ARITHMETIC_H

#include <math.h>
#include <tilewright/plan.h>

typedef struct twi_number {
    tw_scalar value;
    bool exact;
    __uint128_t bits; /* if exact: the low bits of the integer whose nearest double is `value` */
} twi_number;

/* Exact if that is wanted and the value is an integer. */
static inline twi_number twi_number_of(tw_scalar value, bool exact) {
    if (!exact || value.imag != 0 || !(fabs(value.real) < 0x1p127) || value.real != floor(value.real))
        return (twi_number){.value = value};
    return (twi_number){value, true, (__uint128_t)(__int128_t)value.real};
}

/* `bits` have wrapped if the result in doubles is past their range. */
static inline twi_number twi_exact_if_both(twi_number x, twi_number y, tw_scalar in_doubles, __uint128_t bits) {
    const bool exact = x.exact && y.exact && isfinite(in_doubles.real);
    if (exact && fabs(in_doubles.real) < 0x1p126) in_doubles.real = (double)(__int128_t)bits;
    return (twi_number){in_doubles, exact, bits};
}

static inline twi_number twi_plus(twi_number x, twi_number y) {
    return twi_exact_if_both(x, y, (tw_scalar){x.value.real + y.value.real, x.value.imag + y.value.imag},
                             x.bits + y.bits);
}

static inline twi_number twi_negated(twi_number x) {
    return (twi_number){{-x.value.real, -x.value.imag}, x.exact, -x.bits};
}

/* A real number has no imaginary part that could meet an infinity. */
static inline twi_number twi_times(twi_number x, twi_number y) {
    const tw_scalar a = x.value, b = y.value;
    tw_scalar product = {a.real * b.real, 0};
    if (a.imag != 0) product.imag += a.imag * b.real;
    if (b.imag != 0) product.imag += a.real * b.imag;
    if (a.imag != 0 && b.imag != 0) product.real -= a.imag * b.imag;
    return twi_exact_if_both(x, y, product, x.bits * y.bits);
}

static inline twi_number twi_over(twi_number x, twi_number y) {
    const tw_scalar a = x.value, b = y.value;
    if (b.imag == 0) return (twi_number){.value = {a.real / b.real, a.imag != 0 || b.real == 0 ? a.imag / b.real : 0}};
    const long double _Complex quotient = __builtin_complex((long double)a.real, (long double)a.imag) /
                                          __builtin_complex((long double)b.real, (long double)b.imag);
    return (twi_number){.value = {(double)__real__ quotient, (double)__imag__ quotient}};
}

#endif

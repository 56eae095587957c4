/* Integer helpers. */
#ifndef TWI_BASE_ARITH_H
#define TWI_BASE_ARITH_H

#include <stdint.h>

#define TWI_COUNT(array) (sizeof(array) / sizeof((array)[0]))

static inline int64_t twi_min(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t twi_max(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t twi_abs(int64_t a) { return a < 0 ? -a : a; }
static inline int64_t twi_gcd(int64_t a, int64_t b) { return b == 0 ? a : twi_gcd(b, a % b); }
static inline int64_t twi_ceil_div(int64_t a, int64_t b) { return a / b + (a % b > 0); }
static inline int64_t twi_round_up(int64_t a, int64_t multiple) { return twi_ceil_div(a, multiple) * multiple; }

#endif

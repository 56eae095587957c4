/* The max and min that a reduce has in place of a sum. `op` is a contraction's e_op. Each passes a NaN on. */
#ifndef TWK_COMMON_EXTREMUM_H
#define TWK_COMMON_EXTREMUM_H

#include "common/bigint.h"

TWK_FN int twk_is_extremum(int op) { return op == TWK_MAX || op == TWK_MIN; }

TWK_FN float twk_extremum_f32(int op, float a, float b) { return ((op == TWK_MAX ? a > b : a < b) | (a != a)) ? a : b; }

TWK_FN double twk_extremum_f64(int op, double a, double b) {
    return ((op == TWK_MAX ? a > b : a < b) | (a != a)) ? a : b;
}

TWK_FN twk_bigint twk_extremum_bigint(int op, twk_bigint a, twk_bigint b) { return twk_combine_bigint(op, a, b); }

#ifdef __cplusplus
#include "common/accumulator.h"

TWK_FN float twk_extremum(int op, float a, float b) { return twk_extremum_f32(op, a, b); }
TWK_FN double twk_extremum(int op, double a, double b) { return twk_extremum_f64(op, a, b); }
TWK_FN twk_i32 twk_extremum(int op, twk_i32 a, twk_i32 b) { return (op == TWK_MAX) == (a > b) ? a : b; }
TWK_FN twk_bigint twk_extremum(int op, twk_bigint a, twk_bigint b) { return twk_extremum_bigint(op, a, b); }

/* Complex numbers have no order, and no problem asks for one. */
TWK_FN twk_c64 twk_extremum(int, twk_c64 a, twk_c64) { return a; }
TWK_FN twk_c128 twk_extremum(int, twk_c128 a, twk_c128) { return a; }

/* Joins two partial results. */
template <typename Number> TWK_FN Number twk_combine(int op, Number a, Number b) {
    return twk_is_extremum(op) ? twk_extremum(op, a, b) : twk_add(a, b);
}
#endif

#endif

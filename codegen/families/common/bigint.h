/* Integers that outgrow both i32 and f64, with the functions of common/ops.h and common/convert.h.
 *
 * A number is its value in f64 and, if that is whole, also its low 64 bits. The f64 cannot overflow and says which
 * multiple of 2^64 the low bits lie beside, so a sum is exact while the f64's own error is under 2^63. A fraction, from
 * a scalar, a D or a function, is held by the f64 alone. */
#ifndef TWK_COMMON_BIGINT_H
#define TWK_COMMON_BIGINT_H

#include "common/ops.h"

typedef struct twk_bigint {
    double estimate;
    twk_u64 low;
} twk_bigint;

TWK_FN twk_bigint twk_make_bigint(double estimate, twk_u64 low) {
    const twk_bigint x = {estimate, low};
    return x;
}

TWK_FN int twk_is_whole(double x) { return x - twk_floor_f64(x) == 0; }

TWK_FN twk_bigint twk_bigint_of(double x) { return twk_make_bigint(x, (twk_u64)twk_f64_to_i64(x)); }

TWK_FN double twk_bigint_to_f64(twk_bigint x) {
    if (!twk_is_whole(x.estimate)) return x.estimate;
    const double low = (double)(twk_i64)x.low;
    return twk_rint_f64((x.estimate - low) * 0x1p-64) * 0x1p64 + low;
}

/* These two take only whole numbers. */
TWK_FN twk_bigint twk_add_bigint(twk_bigint a, twk_bigint b) {
    return twk_make_bigint(a.estimate + b.estimate, a.low + b.low);
}

TWK_FN twk_bigint twk_mad_bigint(twk_bigint a, twk_bigint b, twk_bigint c) {
    return twk_make_bigint(twk_mad_f64(a.estimate, b.estimate, c.estimate), a.low * b.low + c.low);
}

/* Add, subtract, multiply, min or max. */
TWK_FN twk_bigint twk_combine_bigint(int op, twk_bigint a, twk_bigint b) {
    const double x = twk_bigint_to_f64(a), y = twk_bigint_to_f64(b), estimate = twk_binary_f64(op, x, y, 1, 1);
    if (!twk_is_whole(x) || !twk_is_whole(y)) return twk_bigint_of(estimate);
    if (op == TWK_MIN || op == TWK_MAX)
        return (x == y ? (twk_i64)(a.low - b.low) < 0 : x < y) == (op == TWK_MIN) ? a : b;
    return twk_make_bigint(estimate, op == TWK_MULTIPLY ? a.low * b.low
                                     : op == TWK_ADD    ? a.low + b.low
                                                        : a.low - b.low);
}

TWK_FN twk_bigint twk_scaled_bigint(twk_bigint x, const double *factor) {
    return twk_combine_bigint(TWK_MULTIPLY, x, twk_bigint_of(*factor));
}

/* From any real type, or from its own. */
TWK_FN twk_bigint twk_load_bigint(const void *base, twk_i64 index, int dtype) {
    if (dtype == TWK_BIGINT) return ((const twk_bigint *)base)[index];
    if (dtype != TWK_I8 && dtype != TWK_I32 && dtype != TWK_I64) return twk_bigint_of(twk_load_f64(base, index, dtype));
    const twk_i64 x = dtype == TWK_I64 ? ((const twk_i64 *)base)[index] : twk_load_i32(base, index, dtype);
    return twk_make_bigint((double)x, (twk_u64)x);
}

TWK_FN void twk_store_bigint(void *base, twk_i64 index, int dtype, twk_bigint x) {
    if (dtype == TWK_BIGINT) ((twk_bigint *)base)[index] = x;
    else if (dtype == TWK_I64 && twk_is_whole(x.estimate)) ((twk_i64 *)base)[index] = (twk_i64)x.low;
    else if (dtype == TWK_I32 && twk_is_whole(x.estimate)) ((twk_i32 *)base)[index] = (twk_i32)(twk_u32)x.low;
    else twk_store_f64(base, index, dtype, twk_bigint_to_f64(x));
}

/* A contraction's factor, as its integer compute type has it. */
TWK_FN twk_bigint twk_round_bigint(twk_bigint x, int compute) {
    if (compute == TWK_I32 && twk_is_whole(x.estimate)) return x;
    const double nearest = twk_rint_f64(x.estimate);
    return twk_bigint_of(compute == TWK_I32 && twk_is_whole(nearest) ? nearest : twk_round_f64(nearest, compute));
}

/* A built-in input op, on a whole number. */
TWK_FN twk_bigint twk_input_op_bigint(int op, twk_bigint x, const double *scale) {
    const twk_bigint zero = twk_make_bigint(0, 0), negated = twk_make_bigint(-x.estimate, 0 - x.low);
    switch (op) {
    case TWK_SCALE: return twk_scaled_bigint(x, scale);
    case TWK_NEGATE: return negated;
    case TWK_ABS: return x.estimate < 0 ? negated : x;
    case TWK_SQUARE: return twk_mad_bigint(x, x, zero);
    case TWK_INPUT_RELU: return x.estimate < 0 ? zero : x;
    default: return x;
    }
}

TWK_FN twk_bigint twk_a_op_bigint(const twk_ops *ops, twk_bigint x) {
    if (ops->a_op >= TWK_YAML_OP) return twk_bigint_of(twk_a_op_f64(ops, x.estimate));
    return twk_input_op_bigint(ops->a_op, x, ops->f64.a_scale);
}

TWK_FN twk_bigint twk_b_op_bigint(const twk_ops *ops, twk_bigint x) {
    if (ops->b_op >= TWK_YAML_OP) return twk_bigint_of(twk_b_op_f64(ops, x.estimate));
    return twk_input_op_bigint(ops->b_op, x, ops->f64.b_scale);
}

TWK_FN twk_bigint twk_elementwise_bigint(const twk_ops *ops, twk_bigint a, twk_bigint b) {
    if (ops->e_op != TWK_BILINEAR) return twk_combine_bigint(ops->e_op, a, b);
    return twk_combine_bigint(TWK_ADD, twk_scaled_bigint(a, ops->f64.alpha), twk_scaled_bigint(b, ops->f64.beta));
}

TWK_FN twk_bigint twk_epilogue_bigint(const twk_ops *ops, twk_bigint sum, const twk_bigint d[4]) {
    if (ops->e_op >= TWK_YAML_OP) {
        const double inputs[4] = {d[0].estimate, d[1].estimate, d[2].estimate, d[3].estimate};
        return twk_bigint_of(twk_epilogue_f64(ops, twk_bigint_to_f64(sum), inputs));
    }
    twk_bigint x = twk_scaled_bigint(sum, ops->f64.alpha);
    TWK_ROLLED
    for (twk_u32 is_late = 0; is_late < 2; is_late++) {
        TWK_UNROLL
        for (int i = 0; i < 4; i++) {
            if (!twk_takes_step(ops, i, is_late)) continue;
            const bool weighted = i == 0 && ops->step[0] == TWK_STEP_ADD_BETA;
            const twk_bigint y = weighted ? twk_scaled_bigint(d[i], ops->f64.beta) : d[i];
            x = twk_combine_bigint(ops->step[i] == TWK_STEP_MULTIPLY ? TWK_MULTIPLY : TWK_ADD, x, y);
        }
        if (is_late) break;
        const double value = twk_bigint_to_f64(x), activated = twk_activation_f64(ops->activation, value);
        if (activated != value) x = twk_bigint_of(activated);
    }
    return x;
}

#endif

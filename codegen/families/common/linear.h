/* What every kernel of a linear problem needs: where a row's elements lie, the values of codes, and the gates. */
#ifndef TWK_COMMON_LINEAR_H
#define TWK_COMMON_LINEAR_H

#include "common/abi/linear.h"
#include "common/ops.h"

TWK_FN twk_u32 twk_quotient(twk_u32 n, twk_divisor divisor) {
    return ((twk_u32)((twk_u64)n * divisor.multiplier >> 32) + n) >> divisor.shift;
}

typedef struct twk_row {
    twk_u32 along[TWK_ROW_MODES];
} twk_row;

TWK_FN twk_row twk_row_at(const twk_linear *linear, twk_u32 number) {
    const twk_u32 outer = twk_quotient(number, linear->row_length[0]),
                  last = twk_quotient(outer, linear->row_length[1]);
    const twk_row row = {
        {number - outer * linear->row_length[0].value, outer - last * linear->row_length[1].value, last}};
    return row;
}

/* Where an operand is at the first N and K of a row and a group. */
TWK_FN twk_i64 twk_row_offset(const twk_linear *linear, int operand, twk_row row, twk_u32 group) {
    const twk_i64 *stride = linear->operand[operand].stride;
    return row.along[0] * stride[0] + row.along[1] * stride[1] + row.along[2] * stride[2] + group * stride[TWK_ALONG_G];
}

/* The index along N of the gate, for `half` 0, or of up, that goes into a column of E. With no gate, `half` is 0. */
TWK_FN twk_u32 twk_n_of(const twk_linear *linear, twk_u32 column, twk_u32 half) {
    return linear->is_interleaved ? 2 * column + half : column + half * linear->columns;
}

/* A row's group by its id. It is `groups` if the row has none. */
TWK_FN twk_u32 twk_id_of(const twk_linear *linear, const void *ids, twk_u32 row) {
    const twk_i64 at = twk_row_offset(linear, TWK_IDS, twk_row_at(linear, row), 0);
    const twk_i64 id =
        linear->operand[TWK_IDS].dtype == TWK_I32 ? ((const twk_i32 *)ids)[at] : ((const twk_i64 *)ids)[at];
    return (twk_u64)id < linear->groups ? (twk_u32)id : linear->groups;
}

TWK_FN float twk_e8m0_to_f32(twk_u32 code) {
    return twk_f32_from_bits(code << 23 | (twk_u32)(code == 0 || code == 255) << 22);
}
TWK_FN float twk_e2m1_to_f32(twk_u32 code) { return twk_with_sign(twk_widen(code & 7, 1, 1), code >> 3); }

/* Of any real type but f64, codes included. */
TWK_FN float twk_load_code(const void *base, twk_i64 index, int dtype) {
    if (twk_dtype_log2_bits(dtype) < 3) {
        const twk_u32 code = (twk_u32)((const twk_u8 *)base)[index >> 1] >> (index & 1) * 4 & 15;
        return dtype == TWK_U4 ? (float)code : twk_e2m1_to_f32(code);
    }
    const twk_u32 bits = twk_load_bits(base, index, dtype);
    return dtype == TWK_U8 ? (float)bits : dtype == TWK_E8M0 ? twk_e8m0_to_f32(bits) : twk_decode(bits, dtype);
}

/* Unsigned codes with no zero points are centred. */
TWK_FN twk_u32 twk_default_zero(int dtype) { return dtype == TWK_U4 ? 8 : dtype == TWK_U8 ? 128 : 0; }

typedef struct twk_block_scale {
    float scale, zero;
} twk_block_scale;

/* Of one element of A or B. */
TWK_FN twk_block_scale twk_scale_at(const twk_linear *linear, void *const *pointer, int input, twk_row row,
                                    twk_u32 group, twk_u32 n, twk_u32 k) {
    const twk_u32 n_block = twk_quotient(n, linear->blocks[input].n),
                  k_block = twk_quotient(k, linear->blocks[input].k);
    twk_block_scale found = {1, (float)twk_default_zero(linear->operand[input].dtype)};
    TWK_ROLLED
    for (int t = TWK_A_SCALES + 2 * input; t <= TWK_A_ZEROS + 2 * input; t++) {
        if (!linear->operand[t].dtype) break;
        const twk_i64 *stride = linear->operand[t].stride;
        const twk_i64 at =
            twk_row_offset(linear, t, row, group) + n_block * stride[TWK_ALONG_N] + k_block * stride[TWK_ALONG_K];
        const float value = twk_load_code(pointer[t], at, linear->operand[t].dtype);
        found.scale = t == TWK_A_SCALES + 2 * input ? value : found.scale;
        found.zero = t == TWK_A_SCALES + 2 * input ? found.zero : value;
    }
    return found;
}

/* SwiGLU, and gpt-oss's clamped form of it. The other built-in gates are an activation and a product. */
TWK_FN int twk_is_sigmoid_gate(int gate) { return gate == TWK_SILU || gate == TWK_GPT_OSS_GATE; }

#define TWK_SIGMOID_GATE(Real, T, sigmoid)                                \
    TWK_FN Real twk_sigmoid_gate_##T(int kind, Real gate, Real up) {      \
        const Real slope = kind == TWK_SILU ? 1 : (Real)1.702, limit = 7; \
        if (kind != TWK_SILU) gate = gate > limit ? limit : gate;         \
        if (kind != TWK_SILU) up = twk_clamp_##T(up, -limit, limit) + 1;  \
        return gate * (sigmoid)*up;                                       \
    }
TWK_SIGMOID_GATE(float, f32, twk_quick_reciprocal(1 + twk_quick_exp2(gate * (slope * (float)-TWK_LOG2_E))))
TWK_SIGMOID_GATE(double, f64, twk_sigmoid_f64(slope *gate))
#undef TWK_SIGMOID_GATE

/* What follows the steps of that half. */
TWK_FN int twk_activation_of(const twk_linear *linear, const twk_ops *ops, twk_u32 half) {
    const int is_activation = linear->gate < TWK_ACTIVATIONS && !twk_is_sigmoid_gate(linear->gate);
    return !linear->gate ? ops->activation : half == 0 && is_activation ? linear->gate : (int)TWK_NO_ACTIVATION;
}

#endif

/* From the sums of a GPU's linear contraction to E. Without ANY_TYPE, every float is f32, f16 or bf16. */
#ifndef TWK_COMMON_LINEAR_EPILOGUE_H
#define TWK_COMMON_LINEAR_EPILOGUE_H

#include "common/epilogue.h"
#include "common/lanes.h"
#include "common/linear_work.h"

/* A float of those types, or an e8m0, from the bits that twk_load_bits gives. */
TWK_FN float twk_decode_short(twk_u32 bits, int dtype) {
    const float plain = twk_f32_from_bits(bits << (dtype == TWK_BF16 ? 16 : 0));
    return dtype == TWK_F16 ? twk_f16_to_f32((twk_u16)bits) : dtype == TWK_E8M0 ? twk_e8m0_to_f32(bits) : plain;
}

template <bool ANY_TYPE, typename Real>
TWK_FN Real twk_load_operand(const twk_linear_args *args, int operand, twk_i64 at) {
    const int dtype = args->linear.operand[operand].dtype;
    Real x;
    if constexpr (ANY_TYPE) twk_load(&x, args->operand[operand], at, dtype);
    else x = twk_decode_short(twk_load_bits(args->operand[operand], at, dtype), dtype);
    return x;
}

/* A product that is never fused with what follows, so that each path through an epilogue gives the same bits. */
template <typename Real> TWK_FN Real twk_rounded_product(Real x, Real y) { return twk_mad(x, y, (Real)-0.0); }

/* The factors of a sum that the main loop has left out: one for the row, and one for B's row. */
TWK_FN float twk_late_row_scale(const twk_linear_args *args, twk_row row, twk_u32 group) {
    if (!(args->late_scales >> TWK_A & 1)) return 1;
    return twk_load_operand<false, float>(args, TWK_A_SCALES, twk_row_offset(&args->linear, TWK_A_SCALES, row, group));
}

TWK_FN float twk_late_n_scale(const twk_linear_args *args, twk_u32 group, twk_u32 n) {
    if (!(args->late_scales >> TWK_B & 1)) return args->ops.f32.alpha[0];
    const twk_i64 *stride = args->linear.operand[TWK_B_SCALES].stride;
    const twk_i64 at = group * stride[TWK_ALONG_G] + twk_divide(n, args->linear.blocks[TWK_B].n) * stride[TWK_ALONG_N];
    return args->ops.f32.alpha[0] * twk_load_operand<false, float>(args, TWK_B_SCALES, at);
}

template <bool ANY_TYPE, typename Real> TWK_FN Real twk_weight_of(const twk_linear_args *args, twk_row row) {
    if (!args->linear.operand[TWK_WEIGHTS].dtype) return 1;
    return twk_load_operand<ANY_TYPE, Real>(args, TWK_WEIGHTS, twk_row_offset(&args->linear, TWK_WEIGHTS, row, 0));
}

#ifdef TWK_HAS_YAML_OPS
TWK_FN float twk_yaml_e_op(const twk_ops *ops, const float *inputs) {
    return twk_yaml_op_f32(TWK_YAML_KEY(TWK_E, ops->e_op), inputs, ops->f32.e_yaml);
}
TWK_FN double twk_yaml_e_op(const twk_ops *ops, const double *inputs) {
    return twk_yaml_op_f64(TWK_YAML_KEY(TWK_E, ops->e_op), inputs, ops->f64.e_yaml);
}
#endif

TWK_FN float twk_sigmoid_gate(int kind, float gate, float up) { return twk_sigmoid_gate_f32(kind, gate, up); }
TWK_FN double twk_sigmoid_gate(int kind, double gate, double up) { return twk_sigmoid_gate_f64(kind, gate, up); }

template <int COUNT, typename Real> TWK_FN void twk_apply_gate(const twk_linear_args *args, const Real *gate, Real *x) {
    const int kind = args->linear.gate;
    TWK_UNROLL
    for (int i = 0; i < COUNT; i++) {
#ifdef TWK_HAS_YAML_OPS
        const Real inputs[TWK_YAML_INPUTS] = {gate[i], x[i]};
        if (kind == TWK_YAML_GATE) {
            x[i] = twk_yaml_e_op(&args->ops, inputs);
            continue;
        }
#endif
        x[i] = twk_is_sigmoid_gate(kind) ? twk_sigmoid_gate(kind, gate[i], x[i]) : gate[i] * x[i];
    }
}

/* The epilogue of one half, on the sums of COUNT columns. Those past E's last repeat it. */
template <int COUNT, bool ANY_TYPE, typename Real>
TWK_FN void twk_apply_linear_epilogue(const twk_linear_args *args, twk_row row, twk_u32 group, twk_u32 column,
                                      twk_u32 half, Real *x) {
    const twk_linear *linear = &args->linear;
    const twk_ops *ops = &args->ops;
    const auto n_of = [&](int i) { return twk_n_of(linear, twk_min_u32(column + i, linear->columns - 1), half); };
    const auto load_d = [&](int tensor, Real *d) {
        const twk_i64 start = twk_row_offset(linear, tensor, row, group);
        TWK_UNROLL
        for (int i = 0; i < COUNT; i++)
            d[i] = twk_load_operand<ANY_TYPE, Real>(args, tensor,
                                                    start + n_of(i) * linear->operand[tensor].stride[TWK_ALONG_N]);
    };
    const Real row_scale = ANY_TYPE ? twk_scalars(ops, Real{})->alpha[0] : twk_late_row_scale(args, row, group);
    TWK_UNROLL
    for (int i = 0; i < COUNT; i++)
        x[i] = twk_rounded_product(ANY_TYPE ? x[i] : x[i] * twk_late_n_scale(args, group, n_of(i)), row_scale);
#ifdef TWK_HAS_YAML_OPS
    if (!linear->gate && ops->e_op >= TWK_YAML_OP) {
        Real d[TWK_MAX_DS][COUNT] = {};
        TWK_UNROLL
        for (int j = 0; j < TWK_MAX_DS; j++)
            if (ops->step[j] != TWK_STEP_SKIP) load_d(TWK_D0 + j, d[j]);
        TWK_UNROLL
        for (int i = 0; i < COUNT; i++) {
            const Real inputs[TWK_YAML_INPUTS] = {x[i], d[0][i], d[1][i], d[2][i], d[3][i]};
            x[i] = twk_yaml_e_op(ops, inputs);
        }
        return;
    }
#endif
    const auto step = [&](int j) {
        Real d[COUNT];
        load_d(TWK_D0 + j, d);
        twk_apply_step<COUNT>(ops, j, x, d);
    };
    twk_walk_epilogue(ops, TWK_MAX_DS, step,
                      [&] { twk_apply_activation<COUNT, TWK_LOOP_ROLLED>(twk_activation_of(linear, ops, half), x); });
}

/* A row's term in COUNT columns of E. load_sums(half, x) gives the sums of their gates or only sums, and of their ups.
 */
template <int COUNT, bool ANY_TYPE, typename Real, typename LoadSums>
TWK_FN void twk_linear_term(const twk_linear_args *args, twk_row row, twk_u32 group, twk_u32 column, Real *x,
                            LoadSums load_sums) {
    const Real weight = twk_weight_of<ANY_TYPE, Real>(args, row);
    Real gate[COUNT] = {};
    TWK_ROLLED
    for (twk_u32 half = 0;; half++) {
        load_sums(half, x);
        twk_apply_linear_epilogue<COUNT, ANY_TYPE>(args, row, group, column, half, x);
        if (half == (args->linear.gate != 0)) break;
        TWK_UNROLL
        for (int i = 0; i < COUNT; i++) gate[i] = x[i];
    }
    if (args->linear.gate) twk_apply_gate<COUNT>(args, gate, x);
    TWK_UNROLL
    for (int i = 0; i < COUNT; i++) x[i] = twk_rounded_product(x[i], weight);
}

TWK_FN twk_u32 twk_pack_halves(float low, float high, int dtype) {
    return dtype == TWK_BF16 ? twk_pack_bf16(low, high) : twk_pack_f16(low, high);
}

/* `column` is a multiple of COUNT, which is 1, 4 or 8. */
template <int COUNT, bool ANY_TYPE, typename Real>
TWK_FN void twk_store_columns(const twk_linear_args *args, twk_row row, twk_u32 group, twk_u32 column, Real *x) {
    const twk_linear_operand *e = &args->linear.operand[TWK_E];
    const twk_i64 at = twk_row_offset(&args->linear, TWK_E, row, group) + column * e->stride[TWK_ALONG_N];
    if constexpr (!ANY_TYPE && COUNT > 1) {
        if (args->stores_vectors && column + COUNT <= args->linear.columns) {
            twk_u32x4 words = {};
            TWK_UNROLL
            for (int i = 0; i < COUNT; i++) {
                if (e->dtype == TWK_F32) words[i % 4] = twk_f32_bits(x[i]);
                else if (i % 2) words[i / 2] = twk_pack_halves(x[i - 1], x[i], e->dtype);
                if (e->dtype == TWK_F32 && i % 4 == 3)
                    twk_store_lanes((float *)args->operand[TWK_E] + at + (i - 3), 16, words);
            }
            if (e->dtype != TWK_F32) twk_store_lanes((twk_u16 *)args->operand[TWK_E] + at, 2 * COUNT, words);
            return;
        }
    }
    twk_transform<COUNT, TWK_LOOP_ROLLED>(x, [&](int i, Real value) {
        if (column + i >= args->linear.columns) return value;
        const twk_i64 own = at + i * e->stride[TWK_ALONG_N];
        if constexpr (ANY_TYPE) twk_store(args->operand[TWK_E], own, e->dtype, value);
        else
            twk_store_bits(args->operand[TWK_E], own, e->dtype,
                           e->dtype == TWK_F32 ? twk_f32_bits(value) : twk_pack_halves(value, 0, e->dtype));
        return value;
    });
}

/* The same from sums of f32, for the fast kernels. */
template <int COUNT, typename LoadSums>
TWK_FN void twk_finish_columns(const twk_linear_args *args, twk_u32 row_number, twk_u32 group, twk_u32 column,
                               LoadSums load_sums) {
    if (column >= args->linear.columns) return;
    const twk_row row = twk_row_at(&args->linear, row_number);
    float x[COUNT];
    twk_linear_term<COUNT, false>(args, row, group, column, x, load_sums);
    twk_store_columns<COUNT, false>(args, row, group, column, x);
}

/* Adds the terms of a token's slots in their order. With no terms, it zeros the rows that have no id. A block takes
 * one token, or row, and `strip_work` blocks share its columns. */
template <bool ANY_TYPE, typename Real> TWK_FN void twk_combine_slots(const twk_linear_args *args) {
    enum { COUNT = TWK_COMBINED_COLUMNS, LOADS = ANY_TYPE ? 1 : 4, VECTORS = COUNT * sizeof(Real) / 16 };
    const twk_linear *linear = &args->linear;
    twk_u32 token = args->first_work + twk_block_x();
    const twk_u32 column = (twk_take_digit(&token, args->strip_work) * TWK_COMBINE_THREADS + twk_thread()) * COUNT;
    const twk_u32 first_row = token * linear->slots;
    twk_grid_dependency_wait();
    twk_launch_dependent_grids();
    if (column >= linear->columns) return;
    if (!args->terms && twk_id_of(linear, args->operand[TWK_IDS], first_row) < linear->groups) return;
    const bool is_narrow = !ANY_TYPE && args->term_dtype == TWK_BF16;
    Real total[COUNT] = {};
    TWK_ROLLED
    for (twk_u32 slot = 0; args->terms && slot < linear->slots; slot += LOADS) {
        twk_u32x4 loaded[LOADS][VECTORS] = {};
        bool is_term[LOADS];
        TWK_UNROLL
        for (twk_u32 j = 0; j < LOADS; j++) {
            const twk_u32 row = first_row + twk_min_u32(slot + j, linear->slots - 1);
            const twk_u64 at = (twk_u64)row * args->term_pitch + column;
            const twk_u32x4 *from =
                (const twk_u32x4 *)((const twk_u8 *)args->terms + at * (is_narrow ? 2 : sizeof(Real)));
            is_term[j] = twk_id_of(linear, args->operand[TWK_IDS], row) < linear->groups && slot + j < linear->slots;
            TWK_UNROLL
            for (int v = 0; v < VECTORS; v++)
                if (v == 0 || !is_narrow) loaded[j][v] = from[v];
        }
        TWK_UNROLL
        for (int i = 0; i < LOADS * COUNT; i++) {
            const twk_u32x4 *term = loaded[i / COUNT];
            const int c = i % COUNT, per_vector = 16 / sizeof(Real);
            const Real wide = (Real)twk_value_f64(twk_lane(term[c / per_vector], c % per_vector, sizeof(Real)),
                                                  sizeof(Real) == 8 ? TWK_F64 : TWK_F32);
            if (is_term[i / COUNT]) total[c] += is_narrow ? twk_bf16_to_f32((twk_u16)twk_lane(term[0], c, 2)[0]) : wide;
        }
    }
    twk_store_columns<COUNT, ANY_TYPE>(args, twk_row_at(linear, first_row), 0, column, total);
}

#endif

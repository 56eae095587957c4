/* Widens codes to pairs of f16 or bf16 in a GPU's registers. A code is put in a float's low mantissa bits, or its
 * fields in the float's own, and one exact operation gives its value. The scale then rounds it once. */
#ifndef TWK_COMMON_WIDEN_H
#define TWK_COMMON_WIDEN_H

#include "common/linear_epilogue.h"

enum : twk_u32 { TWK_BOTH = 0x00010001, TWK_MINUS_ZEROS = 0x80008000 };

typedef struct twk_widener {
    float scale;
    twk_u32 scales, minus_offsets; /* as pairs */
} twk_widener;

/* The bits of a power of two, in each half. */
template <int HALF> TWK_FN constexpr twk_u32 twk_powers(int exponent) {
    return TWK_BOTH * (twk_u32)(HALF == TWK_BF16 ? (127 + exponent) << 7 : (15 + exponent) << 10);
}

/* The float whose last mantissa bit counts 1. */
template <int HALF> TWK_FN constexpr twk_u32 twk_counters(void) { return twk_powers<HALF>(HALF == TWK_BF16 ? 7 : 10); }

/* A zero point is at most 127. */
template <int HALF> TWK_FN twk_widener twk_make_widener(float scale, twk_u32 zero) {
#ifndef TWK_CUDA
    scale = scale == scale ? scale : (float)twk_nan(); /* whose rounding carries into nothing */
#endif
    return {scale, twk_pack_halves(scale, scale, HALF), zero * TWK_BOTH + (twk_counters<HALF>() | TWK_MINUS_ZEROS)};
}

/* twk_scaled_pair is (x * factor + term) * the scale. Where AMD has no instruction for it, bf16's ties round outward.
 */
#ifdef TWK_CUDA
template <int HALF> TWK_FN twk_u32 twk_fma_pair(twk_u32 a, twk_u32 b, twk_u32 c) {
    if constexpr (HALF == TWK_BF16) asm("fma.rn.bf16x2 %0, %0, %1, %2;" : "+r"(a) : "r"(b), "r"(c));
    else asm("fma.rn.f16x2 %0, %0, %1, %2;" : "+r"(a) : "r"(b), "r"(c));
    return a;
}

template <int HALF> TWK_FN twk_u32 twk_round_pair(float low, float high) { return twk_pack_halves(low, high, HALF); }

template <int HALF> TWK_FN twk_u32 twk_scaled_pair(twk_u32 x, twk_u32 factor, twk_u32 term, twk_widener widener) {
    return twk_fma_pair<HALF>(twk_fma_pair<HALF>(x, factor, term), widener.scales, TWK_MINUS_ZEROS);
}
#else
template <int HALF> TWK_FN twk_u32 twk_round_pair(float low, float high) {
#if !defined(TWK_AMD) || !defined(__gfx950__)
    if (HALF == TWK_BF16) return twk_pick_bytes(twk_f32_bits(low) + 0x8000, twk_f32_bits(high) + 0x8000, 0x7632);
#endif
    return twk_pack_halves(low, high, HALF);
}

template <int HALF> TWK_FN twk_u32 twk_scaled_pair(twk_u32 x, twk_u32 factor, twk_u32 term, twk_widener widener) {
    if constexpr (HALF == TWK_F16) {
        typedef _Float16 halves __attribute__((ext_vector_type(2)));
        const auto of = [](twk_u32 bits) { return __builtin_bit_cast(halves, bits); };
        return __builtin_bit_cast(twk_u32, (halves)((of(x) * of(factor) + of(term)) * of(widener.scales)));
    } else {
        const auto low = [](twk_u32 bits) { return twk_f32_from_bits(bits << 16); };
        const auto high = [](twk_u32 bits) { return twk_f32_from_bits(bits & 0xffff0000U); };
        return twk_round_pair<HALF>(twk_mad(low(x), low(factor), low(term)) * widener.scale,
                                    twk_mad(high(x), high(factor), high(term)) * widener.scale);
    }
}
#endif

/* Each half of `codes` holds one, and nothing else. */
template <int HALF> TWK_FN twk_u32 twk_widen_e2m1(twk_u32 codes, twk_widener widener) {
    const twk_u32 placed =
        HALF == TWK_BF16 ? codes * 0x1040 & 0x81c0 * TWK_BOTH : (codes << 9 | codes << 12) & 0x8e00 * TWK_BOTH;
    return twk_scaled_pair<HALF>(placed, twk_powers<HALF>(HALF == TWK_BF16 ? 126 : 14), TWK_MINUS_ZEROS, widener);
}

/* The codes are the low four bits of each half of `bits`. */
template <int CODES, int HALF> TWK_FN twk_u32 twk_widen_nibbles(twk_u32 bits, twk_widener widener) {
    const twk_u32 codes = bits & 15 * TWK_BOTH;
    if constexpr (CODES == TWK_U4) {
#ifdef TWK_CUDA /* or the two constants would take an instruction each */
        asm("lop3.b32 %0, %0, %1, %2, 0xea;" : "+r"(bits) : "n"(15 * TWK_BOTH), "n"(twk_counters<HALF>()));
#else
        bits = codes | twk_counters<HALF>();
#endif
        return twk_scaled_pair<HALF>(bits, twk_powers<HALF>(0), widener.minus_offsets, widener);
    }
    return twk_widen_e2m1<HALF>(codes, widener);
}

/* The codes are the two bytes of the low half of `bits`, or with `is_high` of the other. bf16 has room for only seven
 * bits of an i8, so its sign chooses what is subtracted. */
template <int CODES, int HALF> TWK_FN twk_u32 twk_widen_bytes(twk_u32 bits, const bool is_high, twk_widener widener) {
    if constexpr (CODES == TWK_I8) {
        const twk_u32 spread = twk_pick_bytes(bits, 0, is_high ? 0x4342 : 0x4140), sign = 0x80 * TWK_BOTH;
        const twk_u32 minus = twk_counters<HALF>() | TWK_MINUS_ZEROS;
        if (HALF == TWK_F16)
            return twk_scaled_pair<HALF>(spread ^ (twk_counters<HALF>() | sign), twk_powers<HALF>(0), minus | sign,
                                         widener);
        return twk_scaled_pair<HALF>((spread & ~sign) | twk_counters<HALF>(), twk_powers<HALF>(0),
                                     (spread & sign) | minus, widener);
    }
    const twk_u32 pair = is_high ? bits >> 16 : bits;
#if defined(TWK_CUDA) && __CUDA_ARCH__ >= 890
    twk_u32 halves;
    asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(halves) : "h"((twk_u16)pair));
    const float low = twk_f16_to_f32((twk_u16)halves), high = twk_f16_to_f32((twk_u16)(halves >> 16));
#else /* as f16 the fields are 256 times too small, and a NaN needs the exponent's top bit */
    const twk_u32 spread = twk_pick_bytes(pair, 0, 0x1404), fields = (spread & 0x7f00 * TWK_BOTH) >> 1;
    const twk_u32 halves = (spread & TWK_MINUS_ZEROS) | fields | ((fields + 0x80 * TWK_BOTH) & 0x4000 * TWK_BOTH);
    const float low = 256 * twk_f16_to_f32((twk_u16)halves), high = 256 * twk_f16_to_f32((twk_u16)(halves >> 16));
#endif
    return twk_round_pair<HALF>(low * widener.scale, high * widener.scale);
}

/* What was loaded for a block. Each field has one load, since a second, even one that is skipped, would wait for the
 * first. */
typedef struct twk_scale_bits {
    twk_u32 word, half, byte;
} twk_scale_bits;

/* A group's scales and zero points, which have the same strides. Its offsets fit 32 bits. */
typedef struct twk_scale_table {
    const twk_u8 *scales, *zeros; /* null where the main loop has none to apply */
    twk_i32 dtype, n_stride, k_stride;
    twk_u32 last_k;
} twk_scale_table;

TWK_FN twk_scale_table twk_scale_table_of(const twk_linear_args *args, int input, twk_u32 group) {
    const int t = TWK_SCALES_OF(input);
    const twk_linear_operand *scales = &args->linear.operand[t];
    const twk_i64 start = group * scales->stride[TWK_ALONG_G];
    const bool has_scales = scales->dtype && !(args->late_scales >> input & 1),
               has_zeros = args->linear.operand[t + 1].dtype;
    return {has_scales ? (const twk_u8 *)args->operand[t] + start * twk_dtype_bytes(scales->dtype) : nullptr,
            has_zeros ? (const twk_u8 *)args->operand[t + 1] + start : nullptr,
            has_scales ? scales->dtype : TWK_F32,
            (twk_i32)scales->stride[TWK_ALONG_N],
            (twk_i32)scales->stride[TWK_ALONG_K],
            args->linear.k - 1};
}

TWK_FN twk_i32 twk_scale_offset_of_n(const twk_linear_args *args, const twk_scale_table *table, twk_u32 n) {
    return (twk_i32)twk_divide(n, args->linear.blocks[TWK_B].n) * table->n_stride;
}

TWK_FN twk_i32 twk_scale_offset_of_k(const twk_linear_args *args, const twk_scale_table *table, int input, twk_u32 k) {
    return (twk_i32)twk_divide(twk_min_u32(k, table->last_k), args->linear.blocks[input].k) * table->k_stride;
}

/* The scales of e2m1 are e8m0, and those of e4m3 are that or f32. Those of u4 have 16 bits, and those of i8 16 or 32.
 */
template <int CODES> TWK_FN twk_scale_bits twk_load_scale(const twk_scale_table *table, twk_i32 at) {
    if (CODES == TWK_E2M1) return {0, 0, table->scales[at]};
    twk_scale_bits bits = {0x3f800000, 0x3f80, 8};
    if (CODES != TWK_U4 && table->dtype == TWK_F32 && table->scales)
        bits.word = ((const twk_any_u32 *)table->scales)[at];
    if (CODES == TWK_U4 ? table->scales != nullptr : CODES == TWK_I8 && table->dtype != TWK_F32)
        bits.half = ((const twk_u16 *)table->scales)[at];
    if (CODES == TWK_E4M3 && table->dtype == TWK_E8M0) bits.byte = table->scales[at];
    if (CODES == TWK_U4 && table->zeros) bits.byte = table->zeros[at];
    return bits;
}

template <int CODES> TWK_FN float twk_scale_of(const twk_scale_table *table, twk_scale_bits bits) {
    if (CODES == TWK_E2M1 || (CODES == TWK_E4M3 && table->dtype == TWK_E8M0)) return twk_e8m0_to_f32(bits.byte);
    if (CODES == TWK_E4M3 || (CODES == TWK_I8 && table->dtype == TWK_F32)) return twk_f32_from_bits(bits.word);
    return table->dtype == TWK_F16 ? twk_f16_to_f32((twk_u16)bits.half) : twk_bf16_to_f32((twk_u16)bits.half);
}

template <int CODES, int HALF> TWK_FN twk_widener twk_widener_of(const twk_scale_table *table, twk_scale_bits bits) {
    return twk_make_widener<HALF>(twk_scale_of<CODES>(table, bits), bits.byte);
}

#endif

/* The steps of quantising a block, or widening part of a line, as docs/linear.md defines them. */
#ifndef TWK_QUANTIZE_PIECE_H
#define TWK_QUANTIZE_PIECE_H

#include "common/linear.h"
#include "quantize/args.h"

typedef struct twk_piece {
    twk_row row;
    twk_u32 n_block, k_block, n, k, height, width;
} twk_piece;

TWK_FN twk_piece twk_piece_at(const twk_quantize_args *args, twk_u32 row, twk_u32 n_block, twk_u32 k_block) {
    const twk_u32 n = n_block * args->height, k = k_block * args->width;
    const twk_piece piece = {twk_row_at(&args->linear, row),
                             n_block,
                             k_block,
                             n,
                             k,
                             twk_min_u32(args->height, args->linear.n - n),
                             twk_min_u32(args->width, args->linear.k - k)};
    return piece;
}

TWK_FN twk_i64 twk_offset_in(const twk_quantize_args *args, int operand, const twk_piece *piece, twk_u32 n, twk_u32 k) {
    const twk_i64 *stride = args->linear.operand[operand].stride;
    return twk_row_offset(&args->linear, operand, piece->row, 0) + n * stride[TWK_ALONG_N] + k * stride[TWK_ALONG_K];
}

/* Both ends start at 0. `check` is 0 if every element is finite, and otherwise NaN. */
typedef struct twk_range {
    float low, high, check;
} twk_range;

TWK_FN twk_range twk_join_ranges(twk_range x, twk_range y) {
    const twk_range both = {y.low < x.low ? y.low : x.low, y.high > x.high ? y.high : x.high, x.check + y.check};
    return both;
}

TWK_FN twk_range twk_extend_range(twk_range range, float x) {
    const twk_range own = {x, x, x * 0};
    return twk_join_ranges(range, own);
}

/* The next value of the type from a normal `wanted` up, or else its largest. */
TWK_FN float twk_round_up_scale(float wanted, int dtype) {
    const twk_u32 bits = twk_f32_bits(wanted);
    if (dtype == TWK_F32) return wanted;
    if (dtype == TWK_E8M0) return twk_f32_from_bits(twk_min_u32((bits + 0x7fffff) & 0x7f800000, 0x7f000000));
    if (dtype == TWK_BF16) return twk_f32_from_bits(twk_min_u32((bits + 0xffff) & 0x7fff0000, 0x7f7f0000));
    const twk_u32 nearest = twk_f32_to_f16(wanted);
    return twk_f16_to_f32((twk_u16)twk_min_u32(nearest + (twk_f16_to_f32((twk_u16)nearest) < wanted), 0x7bff));
}

TWK_FN float twk_largest_code(int dtype) {
    return dtype == TWK_E4M3 ? 448 : dtype == TWK_U8 ? 255 : dtype == TWK_I8 ? 127 : dtype == TWK_U4 ? 15 : 6;
}

TWK_FN twk_block_scale twk_choose_scale(const twk_linear *linear, twk_range range) {
    const int codes = linear->operand[TWK_E].dtype, scales = linear->operand[TWK_E_SCALES].dtype;
    const int has_zeros = linear->operand[TWK_E_ZEROS].dtype;
    const float largest = twk_largest_code(codes), size = -range.low > range.high ? -range.low : range.high;
    twk_block_scale block = {range.check, (float)twk_default_zero(codes)};
    if (range.check != 0) return block;
    float wanted = has_zeros ? (range.high / 2 - range.low / 2) / (largest / 2) : size / (largest - block.zero);
    if (codes == TWK_E2M1 && scales == TWK_E8M0) wanted = twk_f32_from_bits(twk_f32_bits(size) & 0x7f800000) / 4;
    block.scale = twk_round_up_scale(wanted > 0x1p-126F ? wanted : 0x1p-126F, scales);
    if (has_zeros) block.zero = twk_clamp_f32(twk_rint_f32((0 - range.low) / block.scale), 0, largest);
    return block;
}

TWK_FN void twk_store_scale(const twk_quantize_args *args, const twk_piece *piece, twk_block_scale block) {
    const int dtype = args->linear.operand[TWK_E_SCALES].dtype;
    const twk_u32 bits = dtype == TWK_E8M0 ? twk_f32_bits(block.scale) >> 23 : twk_encode(block.scale, dtype);
    twk_store_bits(args->operand[TWK_E_SCALES],
                   twk_offset_in(args, TWK_E_SCALES, piece, piece->n_block, piece->k_block), dtype, bits);
    if (args->linear.operand[TWK_E_ZEROS].dtype)
        ((twk_u8 *)
             args->operand[TWK_E_ZEROS])[twk_offset_in(args, TWK_E_ZEROS, piece, piece->n_block, piece->k_block)] =
            (twk_u8)block.zero;
}

/* A block with no finite scale has codes that stand for 0. */
TWK_FN twk_u32 twk_code_of(float x, twk_block_scale block, int dtype) {
    const float ratio = block.scale == block.scale ? x / block.scale : 0;
    if (dtype == TWK_E4M3) return twk_f32_to_e4m3(ratio);
    if (dtype == TWK_E2M1) return twk_narrow(ratio, 1, 1, 7) | (twk_f32_bits(ratio) >> 28 & 8);
    const float code =
        twk_clamp_f32(twk_rint_f32(ratio) + block.zero, dtype == TWK_I8 ? -128 : 0, twk_largest_code(dtype));
    return (twk_u32)(twk_i32)code & 255;
}

#endif

/* The epilogue's operations on all of a warp's accumulators at once. A load takes a thousand cycles while TMA is busy,
 * so each D is fetched in as few round trips as the free registers allow.
 *
 * `d` is the matrix of the tile's batch in D number `i`, and `buffer` a free staging buffer. */
#ifndef TWK_WGMMA_EPILOGUE_H
#define TWK_WGMMA_EPILOGUE_H

#include "common/epilogue.h"
#include "wgmma/fragment.h"

template <int ATOMS, int VALUES> TWK_FN auto twk_scale(twk_accumulators<float, ATOMS, VALUES> x, float alpha) {
    TWK_UNROLL
    for (int v = 0; v < ATOMS * VALUES; v++) x[v / VALUES][v % VALUES] *= alpha;
    return x;
}

/* Integers on their way to an i32 E keep their bits. A branch for that would make the compiler spill them all. */
template <int ATOMS, int VALUES>
TWK_FN auto twk_convert(twk_accumulators<twk_i32, ATOMS, VALUES> acc, float alpha, bool keeps_bits) {
    twk_accumulators<float, ATOMS, VALUES> x;
    TWK_UNROLL
    for (int v = 0; v < ATOMS * VALUES; v++) {
        const twk_i32 value = acc[v / VALUES][v % VALUES];
        x[v / VALUES][v % VALUES] = keeps_bits ? twk_f32_from_bits(value) : alpha * (float)value;
    }
    return x;
}

/* What step `i` adds to each value, or multiplies it by, for one element of D. */
TWK_FN float twk_step_operand(const twk_ops *ops, twk_u32 i, twk_u32 bits) {
    return twk_step_weight<float>(ops, i) * twk_decode_d(bits, ops->dtype[TWK_D0 + i]);
}

template <int STEP, int ATOMS, int VALUES>
TWK_FN auto twk_step_by_columns(const twk_u8 *buffer, twk_accumulators<float, ATOMS, VALUES> x) {
    TWK_UNROLL
    for (int j = 0; j < VALUES / TWK_FRAGMENT_VALUES; j++) {
        const twk_f32x4 four = ((const twk_f32x4 *)buffer)[4 * j + twk_lane() % 4];
        TWK_UNROLL
        for (int v = 0; v < ATOMS * TWK_FRAGMENT_VALUES; v++) {
            float &value = x[v / 8][8 * j + v % 8];
            value = twk_step_f32(STEP, value, four[v / 4 % 2 * 2 + v % 2], 1);
        }
    }
    return x;
}

/* The row of D passes through a staging buffer, in an order that lets a lane read four of its columns at once. */
template <int ATOMS, int VALUES>
TWK_FN auto twk_apply_per_column_d(const twk_wgmma_epilogue *epilogue, twk_u32 i, const twk_u8 *d,
                                   const twk_warp_tile *tile, twk_u8 *buffer,
                                   twk_accumulators<float, ATOMS, VALUES> x) {
    enum { LOADS = (2 * VALUES + 31) / 32 };
    const twk_i64 stride = epilogue->columns.stride[TWK_D0 + i][0];
    const twk_u8 *first = d + tile->column * stride;
    const twk_u32 lane = twk_lane();
    twk_u32 own_column = (lane & 17) | (lane & 2) << 2 | (lane & 12) >> 1;
    asm volatile("" : "+r"(own_column)); /* or each load's column would be hoisted out of the loop over Ds, and spill */
    twk_u32 bits[LOADS];
    TWK_UNROLL
    for (int j = 0; j < LOADS; j++) {
        const twk_u32 column = twk_min_u32(32 * j + own_column, tile->columns - 1);
        bits[j] = twk_load_d_bits(first + column * stride, epilogue->ops.dtype[TWK_D0 + i]);
    }
    TWK_UNROLL
    for (int j = 0; j < LOADS; j++)
        ((twk_any_u32 *)buffer)[32 * j + lane] = twk_f32_bits(twk_step_operand(&epilogue->ops, i, bits[j]));
    __syncwarp();
    if (twk_step_multiplies(&epilogue->ops, i)) x = twk_step_by_columns<TWK_STEP_MULTIPLY>(buffer, x);
    else x = twk_step_by_columns<TWK_STEP_ADD>(buffer, x);
    __syncwarp();
    return x;
}

template <int ATOMS, int VALUES>
TWK_FN auto twk_apply_per_row_d(const twk_wgmma_epilogue *epilogue, twk_u32 i, const twk_u8 *d,
                                const twk_warp_tile *tile, twk_accumulators<float, ATOMS, VALUES> x) {
    enum { LOADS = (ATOMS + 1) / 2 };
    const bool multiplies = twk_step_multiplies(&epilogue->ops, i);
    twk_u32 bits[LOADS];
    TWK_UNROLL
    for (int j = 0; j < LOADS; j++) {
        const twk_u32 row = tile->row + (2 * j + twk_lane() / 16) * TWK_WGMMA_ATOM_ROWS + twk_lane() % 16;
        bits[j] = twk_load_d_bits(d + twk_offset(&epilogue->rows, TWK_D0 + i, twk_min_u32(row, epilogue->m - 1)),
                                  epilogue->ops.dtype[TWK_D0 + i]);
    }
    TWK_UNROLL
    for (int row = 0; row < 2 * ATOMS; row++) {
        const twk_u32 own = __shfl_sync(0xffffffffU, bits[row / 4], row % 4 * 8 + twk_lane() / 4);
        const float operand = twk_step_operand(&epilogue->ops, i, own);
        const float scale = multiplies ? operand : 1, shift = multiplies ? -0.0F : operand;
        TWK_UNROLL
        for (int v = 0; v < VALUES / 2; v++) {
            float &value = x[row / 2][twk_value_index(row % 2, v)];
            value = twk_mad_f32(value, scale, shift);
        }
    }
    return x;
}

/* The first `values` of a subtile, with the halves in a staging buffer. */
template <int STEP>
TWK_FN void twk_step_by_subtile(const twk_u8 *buffer, const int dtype, float weight, float *x, const int values) {
    TWK_UNROLL
    for (int j = 0; j < TWK_SUBTILE_FRAGMENTS; j++) {
        if (8 * j >= values) continue;
        const twk_u32x4 pairs = twk_ldmatrix(twk_fragment_address(buffer, j));
        TWK_UNROLL
        for (int p = 0; p < 4; p++) {
            const twk_u32 pair = pairs[p];
            const float low = dtype == TWK_BF16 ? twk_bf16_to_f32((twk_u16)pair) : twk_f16_to_f32((twk_u16)pair);
            const float high = dtype == TWK_BF16 ? twk_f32_from_bits(pair & 0xffff0000U) : twk_f16_to_f32(pair >> 16);
            x[8 * j + 2 * p] = twk_step_f32(STEP, x[8 * j + 2 * p], low, weight);
            x[8 * j + 2 * p + 1] = twk_step_f32(STEP, x[8 * j + 2 * p + 1], high, weight);
        }
    }
}

/* The warp reads whole lines, AHEAD subtiles before it needs them, and each lane 16 bytes of every fourth row. A
 * staging buffer turns the lines into fragments. */
template <int HALF_DTYPE, int AHEAD, int ATOMS, int VALUES>
TWK_FN auto twk_apply_matrix_d(const twk_wgmma_epilogue *epilogue, twk_u32 i, const twk_u8 *d,
                               const twk_warp_tile *tile, twk_u8 *buffer, twk_accumulators<float, ATOMS, VALUES> x) {
    enum { ACROSS = TWK_ATOM_SUBTILES<VALUES>, SUBTILES = ATOMS * ACROSS };
    const twk_u32 own_row = twk_lane() / 8, own_column = twk_lane() % 8 * 8;
    const twk_i64 row_stride = epilogue->rows.stride[TWK_D0 + i][0];
    const twk_u8 *first = d + (tile->row + own_row) * row_stride + (tile->column + own_column) * 2ULL;
    const twk_i32 rows = (twk_i32)(epilogue->m - tile->row - own_row);
    const float weight = twk_step_weight<float>(&epilogue->ops, i);
    twk_u32x4 vectors[AHEAD][4];
    const auto fetch = [&](int index) {
        if (index >= SUBTILES) return;
        TWK_UNROLL
        for (int j = 0; j < 4; j++) {
            const int row = index / ACROSS * TWK_WGMMA_ATOM_ROWS + 4 * j;
            const int column = index % ACROSS * TWK_WGMMA_SUBTILE_COLUMNS;
            const bool exists = row < rows && column + own_column < tile->columns;
            vectors[index % AHEAD][j] = exists ? twk_load_global(first + row * row_stride + 2 * column) : twk_word(0);
        }
    };
    TWK_UNROLL
    for (int index = 0; index < AHEAD; index++) fetch(index);
    TWK_UNROLL
    for (int index = 0; index < SUBTILES; index++) {
        TWK_UNROLL
        for (int j = 0; j < 4; j++)
            *(twk_u32x4 *)(buffer + twk_swizzled(4 * j + own_row, 2 * own_column)) = vectors[index % AHEAD][j];
        fetch(index + AHEAD);
        __syncwarp();
        const int start = index % ACROSS * TWK_SUBTILE_VALUES;
        float *subtile = &x[index / ACROSS][start];
        if (twk_step_multiplies(&epilogue->ops, i))
            twk_step_by_subtile<TWK_STEP_MULTIPLY>(buffer, HALF_DTYPE, weight, subtile, VALUES - start);
        else twk_step_by_subtile<TWK_STEP_ADD_BETA>(buffer, HALF_DTYPE, weight, subtile, VALUES - start);
        __syncwarp();
    }
    return x;
}

template <int ACTIVATION, int ATOMS, int VALUES> TWK_FN auto twk_activate(twk_accumulators<float, ATOMS, VALUES> x) {
    twk_transform<ATOMS * VALUES, TWK_LOOP_UNROLLED>(
        x[0], [](int, float value) { return twk_activation(ACTIVATION, value); });
    return x;
}

#endif

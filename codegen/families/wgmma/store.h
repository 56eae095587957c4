/* The unrolled stores of a warp's whole tile, for an E in aligned vectors. Each warp works alone: it writes a subtile
 * to a staging buffer, and sends that on. */
#ifndef TWK_WGMMA_STORE_H
#define TWK_WGMMA_STORE_H

#include "wgmma/fragment.h"

enum { TWK_STAGED_WORDS = TWK_SUBTILE_VALUES / 2 }; /* of one lane, in a buffer of 4-byte elements */

/* These two stage as many of x's `values` as the buffer holds. */

TWK_FN void twk_stage_halves(twk_u8 *buffer, const float *x, const int values, const int dtype) {
    TWK_UNROLL
    for (int j = 0; j < TWK_SUBTILE_FRAGMENTS; j++)
        if (8 * j < values) twk_stmatrix(twk_fragment_address(buffer, j), twk_pack_fragment(&x[8 * j], dtype));
}

TWK_FN twk_u8 *twk_pair_address(twk_u8 *buffer, const int pair, const int element_bytes) {
    const twk_shared first =
        twk_shared_address(buffer) + twk_swizzled(twk_lane() / 4, twk_lane() % 4 * 2 * element_bytes);
    return (twk_u8 *)__cvta_shared_to_generic(first ^ pair / 2 * 8 * element_bytes) +
           pair % 2 * 8 * TWK_WGMMA_LINE_BYTES;
}

TWK_FN void twk_stage_words(twk_u8 *buffer, const float *x, const int values) {
    TWK_UNROLL
    for (int pair = 0; pair < TWK_STAGED_WORDS / 2; pair++)
        if (2 * pair < values) *(twk_f32x2 *)twk_pair_address(buffer, pair, 4) = {{x[2 * pair], x[2 * pair + 1]}};
}

/* The third dimension of E's map moves a box in steps of 16 bytes. */
TWK_FN void twk_send_box(const twk_wgmma_args *args, const twk_u8 *buffer, twk_u32 x, twk_u32 y, twk_i64 offset) {
    twk_fence_async_proxy();
    __syncwarp();
    if (twk_elect()) twk_tma_store(&args->e_map, x, y, (twk_u32)(offset >> 4), twk_shared_address(buffer));
}

/* DTYPE is f16, bf16, or f32 for any type of 4 bytes. */
template <int DTYPE>
TWK_FN void twk_store_box(const twk_wgmma_args *args, twk_staging *staging, twk_u32 row, twk_u32 column,
                          twk_i64 e_offset, const float *x, const int values) {
    twk_u8 *buffer = twk_staging_acquire(args, staging);
    if constexpr (DTYPE == TWK_F32) twk_stage_words(buffer, x, values);
    else twk_stage_halves(buffer, x, values, DTYPE);
    twk_send_box(args, buffer, column, row, e_offset);
    twk_staging_commit(args, staging);
}

/* Where the tile's width is no multiple of a box's, the last box overlaps the one before. */
template <int DTYPE, int ATOMS, int VALUES>
TWK_FN void twk_store_by_tma(const twk_wgmma_args *args, twk_staging *staging, const twk_warp_tile *tile,
                             twk_accumulators<float, ATOMS, VALUES> x) {
    constexpr int FULL = DTYPE == TWK_F32 ? TWK_STAGED_WORDS : TWK_SUBTILE_VALUES;
    constexpr int BOX_VALUES = VALUES < FULL ? VALUES : FULL, ACROSS = (VALUES + FULL - 1) / FULL;
    TWK_UNROLL
    for (int box = 0; box < ATOMS * ACROSS; box++) {
        const int atom = box / ACROSS, first = twk_min_i32(box % ACROSS * BOX_VALUES, VALUES - BOX_VALUES);
        const twk_u32 row = tile->row + atom * TWK_WGMMA_ATOM_ROWS;
        if (2 * first < tile->columns && row < args->epilogue.m)
            twk_store_box<DTYPE>(args, staging, row, tile->column + 2 * first, tile->e_offset, &x[atom][first],
                                 BOX_VALUES);
    }
}

/* For rows or columns of several modes. Each lane works out the offset of one row and of one vector of the tile's
 * width, in sixteens of bytes, and the others fetch them by shuffles. */
template <int HALF_DTYPE, int ATOMS, int VALUES>
TWK_FN void twk_store_scattered(const twk_wgmma_args *args, const twk_staging *staging, const twk_warp_tile *tile,
                                twk_accumulators<float, ATOMS, VALUES> x) {
    const twk_wgmma_epilogue *epilogue = &args->epilogue;
    const twk_u32 lane = twk_lane(), vector = lane % 8;
    const twk_i32 own_vector = (twk_i32)(twk_offset(&epilogue->columns, TWK_E, tile->column + 8 * lane) >> 4);
    twk_u8 *buffer = twk_staging_acquire(args, staging), *first = twk_e_address(epilogue, tile);
    TWK_UNROLL
    for (int atom = 0; atom < ATOMS; atom++) {
        const twk_u32 row = tile->row + atom * TWK_WGMMA_ATOM_ROWS;
        if (row >= epilogue->m) continue;
        const twk_i32 own_row = (twk_i32)(twk_offset(&epilogue->rows, TWK_E, row + lane) >> 4);
        twk_i32 row_offset[4];
        TWK_UNROLL
        for (int j = 0; j < 4; j++) row_offset[j] = __shfl_sync(0xffffffffU, own_row, 4 * j + lane / 8);
        TWK_UNROLL
        for (int subtile = 0; subtile < TWK_ATOM_SUBTILES<VALUES>; subtile++) {
            const int start = subtile * TWK_SUBTILE_VALUES;
            const twk_i32 column_offset = __shfl_sync(0xffffffffU, own_vector, 8 * subtile + vector);
            const twk_i32 rows = 8 * (8 * subtile + vector) < tile->columns ? epilogue->m - row - lane / 8 : 0;
            twk_stage_halves(buffer, &x[atom][start], VALUES - start, HALF_DTYPE);
            __syncwarp();
            twk_u32x4 data[4];
            TWK_UNROLL
            for (int j = 0; j < 4; j++) data[j] = *(twk_u32x4 *)(buffer + twk_swizzled(4 * j + lane / 8, 16 * vector));
            __syncwarp();
            TWK_UNROLL
            for (int j = 0; j < 4; j++)
                if (4 * j < rows) twk_store_global(first + 16LL * (row_offset[j] + column_offset), data[j], 16);
        }
    }
}

#endif

/* The store for a kernel that swaps A and B, whose E is contiguous down a tile's columns. A subtile is transposed on
 * its way into a staging buffer, and leaves it as one sector for each column. */
#ifndef TWK_WGMMA_STORE_TRANSPOSED_H
#define TWK_WGMMA_STORE_TRANSPOSED_H

#include "wgmma/fragment.h"

/* Of the upper or lower eight rows of a column. Neither stmatrix nor the reads meet a bank twice. */
TWK_FN twk_u32 twk_staged_column_offset(twk_u32 column, twk_u32 half) {
    return (column / 8 * 2 + half) * TWK_WGMMA_LINE_BYTES + (column % 8 * 16 ^ half * 64);
}

/* TMA reads no staging buffer for such an E, so the warp's first is always free. */
template <int HALF_DTYPE>
TWK_FN void twk_store_subtile_transposed(const twk_wgmma_args *args, const twk_staging *staging,
                                         const twk_warp_tile *subtile, const float *x, const int values) {
    const twk_wgmma_epilogue *epilogue = &args->epilogue;
    const twk_u8 *buffer = twk_staging_buffer(args, staging->warp, 0);
    const twk_u32 lane = twk_lane(), row = subtile->row + lane % 2 * 8;
    const twk_i64 column_stride = epilogue->columns.stride[TWK_E][0];
    TWK_UNROLL
    for (int j = 0; j < TWK_SUBTILE_FRAGMENTS; j++) {
        const twk_u32 offset = twk_staged_column_offset(16 * j + lane / 16 * 8 + lane % 8, lane / 8 % 2);
        if (8 * j < values)
            twk_stmatrix_transposed(twk_shared_address(buffer) + offset, twk_pack_fragment(&x[8 * j], HALF_DTYPE));
    }
    twk_u8 *to = twk_e_address(epilogue, subtile) + twk_offset(&epilogue->rows, TWK_E, row) +
                 (subtile->column + lane / 2) * column_stride;
    __syncwarp();
    twk_u32x4 vectors[TWK_SUBTILE_FRAGMENTS];
    TWK_UNROLL
    for (int j = 0; j < TWK_SUBTILE_FRAGMENTS; j++)
        if (8 * j < values)
            vectors[j] = twk_load_lanes(buffer + twk_staged_column_offset(16 * j + lane / 2, lane % 2), 16);
    __syncwarp();
    TWK_UNROLL
    for (int j = 0; j < TWK_SUBTILE_FRAGMENTS; j++) {
        if (8 * j < values && 16 * j + lane / 2 < subtile->columns && row < epilogue->m)
            twk_store_global(to, vectors[j], 16);
        to += 16 * column_stride;
    }
}

template <int HALF_DTYPE, int ATOMS, int VALUES>
TWK_FN void twk_store_transposed(const twk_wgmma_args *args, const twk_staging *staging, const twk_warp_tile *tile,
                                 twk_accumulators<float, ATOMS, VALUES> x) {
    enum { ACROSS = TWK_ATOM_SUBTILES<VALUES> };
    TWK_UNROLL
    for (int index = 0; index < ATOMS * ACROSS; index++) {
        const int atom = index / ACROSS, first = index % ACROSS * TWK_SUBTILE_VALUES;
        const twk_warp_tile subtile = {tile->row + atom * TWK_WGMMA_ATOM_ROWS, tile->column + 2 * first, tile->batch,
                                       tile->columns - 2 * first, tile->e_offset};
        if (2 * first < tile->columns)
            twk_store_subtile_transposed<HALF_DTYPE>(args, staging, &subtile, &x[atom][first], VALUES - first);
    }
}

#endif

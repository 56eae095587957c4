/* The store for whole tiles of an E whose rows are contiguous but unaligned. L2 is slow to merge part of a sector, so a
 * warp writes the whole width of a tile's row at once, and parts of sectors only at its two ends. Eight rows at a time
 * pass through its staging buffers. */
#ifndef TWK_WGMMA_STORE_UNALIGNED_H
#define TWK_WGMMA_STORE_UNALIGNED_H

#include "wgmma/fragment.h"

enum { TWK_STAGED_ROWS = 8 };

TWK_FN twk_u32 twk_staged_row_offset(twk_u32 row, twk_u32 byte) {
    return byte / TWK_WGMMA_LINE_BYTES * TWK_STAGED_ROWS * TWK_WGMMA_LINE_BYTES +
           twk_swizzled(row, byte % TWK_WGMMA_LINE_BYTES);
}

/* Where the tile's width is no multiple of 32, the last four matrices overlap those before. */
template <int HALF_DTYPE, int VALUES>
TWK_FN void twk_stage_rows(twk_shared buffers, const float x[VALUES], const int half) {
    enum { ROW_VECTORS = VALUES / 4 };
    TWK_UNROLL
    for (int group = 0; group < (ROW_VECTORS + 3) / 4; group++) {
        const int first = twk_min_i32(4 * group, ROW_VECTORS - 4);
        twk_u32x4 pairs;
        TWK_UNROLL
        for (int j = 0; j < 4; j++) {
            const int v = twk_value_index(half, 2 * (first + j));
            float low = x[v];
            asm volatile("" : "+f"(low)); /* or every pair would be packed before the loop, and some spilled */
            pairs[j] = twk_pack_halves(low, x[v + 1], HALF_DTYPE);
        }
        twk_stmatrix(buffers + twk_staged_row_offset(twk_lane() % 8, 16 * (first + twk_lane() / 8)), pairs);
    }
}

/* A row is a head, a body of aligned vectors, and a tail. */
template <int COLUMNS>
TWK_FN void twk_send_rows(const twk_u8 *buffers, twk_u8 *first, twk_i64 row_stride, twk_i32 rows) {
    constexpr int END_BYTES = COLUMNS > 64 ? 32 : 16, END_LANES = END_BYTES / 2; /* of the head and the tail */
    constexpr int BODY_BYTES = 2 * COLUMNS - END_BYTES;
    constexpr int ROW_LANES = BODY_BYTES > 256 ? 32 : BODY_BYTES > 128 ? 16 : 8, PASS_ROWS = 32 / ROW_LANES;
    constexpr int IN_FLIGHT = 2;
    const auto head_bytes = [](const twk_u8 *row) { return (0 - (twk_u32)(twk_u64)row) % END_BYTES; };
    const twk_u32 own_byte = twk_min_u32(twk_lane() % ROW_LANES * 16, BODY_BYTES - 16);
    twk_u8 *to = first + twk_lane() / ROW_LANES * row_stride;
    TWK_ROLLED
    for (twk_i32 row = twk_lane() / ROW_LANES; row < TWK_STAGED_ROWS; row += IN_FLIGHT * PASS_ROWS) {
        twk_u32x4 low[IN_FLIGHT], high[IN_FLIGHT];
        TWK_UNROLL
        for (int i = 0; i < IN_FLIGHT; i++) {
            const twk_u32 byte = own_byte + head_bytes(to + i * PASS_ROWS * row_stride) / 16 * 16;
            low[i] = twk_load_lanes(buffers + twk_staged_row_offset(row + i * PASS_ROWS, byte), 16);
            high[i] = twk_load_lanes(buffers + twk_staged_row_offset(row + i * PASS_ROWS, byte + 16), 16);
        }
        TWK_UNROLL
        for (int i = 0; i < IN_FLIGHT; i++) {
            const twk_u32x4 vector = twk_shift_lanes(low[i], high[i], 16, head_bytes(to));
            if (row + i * PASS_ROWS < rows && twk_lane() % ROW_LANES * 16 < BODY_BYTES)
                twk_store_global(to + head_bytes(to) + own_byte, vector, 16);
            to += PASS_ROWS * row_stride;
        }
    }
    to = first + twk_lane() / END_LANES * row_stride;
    TWK_UNROLL
    for (int pass = 0; pass < TWK_STAGED_ROWS * END_LANES / 32; pass++) {
        const twk_i32 row = pass * (32 / END_LANES) + twk_lane() / END_LANES;
        const twk_u32 end = twk_lane() % END_LANES * 2, byte = end < head_bytes(to) ? end : end + BODY_BYTES;
        const twk_u32x4 element = twk_load_lanes(buffers + twk_staged_row_offset(row, byte), 2);
        if (row < rows) twk_store_global(to + byte, element, 2);
        to += 32 / END_LANES * row_stride;
    }
}

/* TMA reads no staging buffer for such an E, so all of the warp's are free. */
template <int HALF_DTYPE, int ATOMS, int VALUES>
TWK_FN void twk_store_unaligned(const twk_wgmma_args *args, const twk_staging *staging, const twk_warp_tile *tile,
                                twk_accumulators<float, ATOMS, VALUES> x) {
    const twk_wgmma_epilogue *epilogue = &args->epilogue;
    const twk_i64 row_stride = epilogue->rows.stride[TWK_E][0];
    const twk_u8 *buffers = twk_staging_buffer(args, staging->warp, 0);
    TWK_ROLLED
    for (twk_u32 index = 0; index < 2 * ATOMS; index++) {
        const twk_u32 row = tile->row + index / 2 * TWK_WGMMA_ATOM_ROWS + index % 2 * TWK_STAGED_ROWS;
        if (row >= epilogue->m) return;
        TWK_UNROLL
        for (int i = 0; i < 2 * ATOMS; i++)
            if (index == i) twk_stage_rows<HALF_DTYPE, VALUES>(twk_shared_address(buffers), x[i / 2], i % 2);
        __syncwarp();
        twk_send_rows<2 * VALUES>(buffers, twk_e_address(epilogue, tile) + row * row_stride + 2ULL * tile->column,
                                  row_stride, epilogue->m - row);
        __syncwarp();
    }
}

#endif

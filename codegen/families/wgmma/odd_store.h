/* The wgmma family's store for whole tiles of an odd E. L2 is slow to merge part of a sector, so a warp writes the
 * whole width of a tile's row at once, and parts of sectors only at its two ends. Eight rows at a time pass through its
 * strips. */
#ifndef TWK_WGMMA_ODD_STORE_H
#define TWK_WGMMA_ODD_STORE_H

#include "wgmma/store.h"

enum {
    ODD_ROWS = 8,
    ROW_PIECES = TILE_N / 8,
    ROW_LANES = ROW_PIECES > 18   ? 32
                : ROW_PIECES > 10 ? 16
                                  : 8,
    END_BYTES = ROW_PIECES > 8 ? 32 : 16 /* of a row, that lie outside its aligned pieces */
};

TWK_FN twk_u32 twk_odd_place(twk_u32 row, twk_u32 byte) {
    return byte / TWK_WGMMA_LINE_BYTES * ODD_ROWS * TWK_WGMMA_LINE_BYTES +
           twk_swizzled(row, byte % TWK_WGMMA_LINE_BYTES);
}

/* Where the tile's width is no multiple of 32, the last four matrices overlap those before. */
TWK_FN void twk_write_odd_rows(twk_shared strips, const float x[SLAB_SUMS], const int half) {
    TWK_UNROLL
    for (int group = 0; group < (ROW_PIECES + 3) / 4; group++) {
        const int first = twk_min_i32(4 * group, ROW_PIECES - 4);
        twk_u32 pairs[4];
        TWK_UNROLL
        for (int j = 0; j < 4; j++) {
            const int v = twk_value_index(half, 2 * (first + j));
            float low = x[v];
            asm volatile("" : "+f"(low)); /* or every pair would be packed before the loop, and some spilled */
            pairs[j] = twk_pack_halves(low, x[v + 1], PLAIN_DTYPE);
        }
        twk_store_matrices(strips + twk_odd_place(twk_lane() % 8, 16 * (first + twk_lane() / 8)), pairs);
    }
}

/* The bytes of a row that come before its first aligned piece. */
TWK_FN twk_u32 twk_head_bytes(const twk_u8 *row) { return (0 - (twk_u32)(twk_u64)row) % END_BYTES; }

TWK_FN void twk_send_odd_rows(const twk_u8 *strips, twk_u8 *first, twk_i64 row_stride, twk_i32 rows) {
    enum { AT_ONCE = 2, PASS_ROWS = 32 / ROW_LANES, BODY_BYTES = 2 * TILE_N - END_BYTES, END_LANES = END_BYTES / 2 };
    const twk_u32 own_byte = twk_min_u32(twk_lane() % ROW_LANES * 16, BODY_BYTES - 16);
    twk_u8 *to = first + twk_lane() / ROW_LANES * row_stride;
    TWK_ROLLED
    for (twk_i32 row = twk_lane() / ROW_LANES; row < ODD_ROWS; row += AT_ONCE * PASS_ROWS) {
        twk_u32x4 low[AT_ONCE], high[AT_ONCE];
        TWK_UNROLL
        for (int i = 0; i < AT_ONCE; i++) {
            const twk_u32 byte = own_byte + twk_head_bytes(to + i * PASS_ROWS * row_stride) / 16 * 16;
            low[i] = twk_load_lanes(strips + twk_odd_place(row + i * PASS_ROWS, byte), 16);
            high[i] = twk_load_lanes(strips + twk_odd_place(row + i * PASS_ROWS, byte + 16), 16);
        }
        TWK_UNROLL
        for (int i = 0; i < AT_ONCE; i++, to += PASS_ROWS * row_stride) {
            const twk_u32x4 piece = twk_shift_lanes(low[i], high[i], 16, twk_head_bytes(to));
            if (row + i * PASS_ROWS < rows && twk_lane() % ROW_LANES * 16 < BODY_BYTES)
                twk_store_piece(to + twk_head_bytes(to) + own_byte, piece, 16);
        }
    }
    to = first + twk_lane() / END_LANES * row_stride;
    TWK_UNROLL
    for (int pass = 0; pass < ODD_ROWS * END_LANES / 32; pass++, to += 32 / END_LANES * row_stride) {
        const twk_i32 row = pass * (32 / END_LANES) + twk_lane() / END_LANES;
        const twk_u32 end = twk_lane() % END_LANES * 2, byte = end < twk_head_bytes(to) ? end : end + BODY_BYTES;
        const twk_u32x4 element = twk_load_lanes(strips + twk_odd_place(row, byte), 2);
        if (row < rows) twk_store_piece(to + byte, element, 2);
    }
}

/* TMA reads no strip when E is odd, so all of the warp's are free. */
TWK_FN void twk_store_oddly(const twk_wgmma_args *args, const twk_consumer *consumer, const twk_share *share,
                            const float x[SLABS][SLAB_SUMS]) {
    const twk_wgmma_output *output = &args->output;
    const twk_u8 *strips = twk_strip(args, consumer->warp, 0);
    TWK_ROLLED
    for (twk_u32 index = 0; index < 2 * SLABS; index++) {
        const twk_u32 row = share->row + index / 2 * SLAB_ROWS + index % 2 * ODD_ROWS;
        if (row >= output->m) return;
        TWK_UNROLL
        for (int i = 0; i < 2 * SLABS; i++)
            if (index == i) twk_write_odd_rows(twk_shared_address(strips), x[i / 2], i % 2);
        __syncwarp();
        twk_send_odd_rows(strips, output->e.base + share->e_offset + row * output->e.row[0] + 2ULL * share->column,
                          output->e.row[0], output->m - row);
        __syncwarp();
    }
}

#endif

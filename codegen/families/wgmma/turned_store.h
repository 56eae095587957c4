/* The wgmma family's store for a kernel that exchanges A and B, whose E is contiguous down a tile's columns. A chunk is
 * transposed on its way into a strip, and leaves it as one sector for each column. */
#ifndef TWK_WGMMA_TURNED_STORE_H
#define TWK_WGMMA_TURNED_STORE_H

#include "wgmma/store.h"

/* Of the upper or lower eight rows of a column. Neither stmatrix nor the reads meet a bank twice. */
TWK_FN twk_u32 twk_turned_place(twk_u32 column, twk_u32 half) {
    return (column / 8 * 2 + half) * TWK_WGMMA_LINE_BYTES + (column % 8 * 16 ^ half * 64);
}

/* TMA reads no strip when E is turned, so the warp's first is always free. */
TWK_FN void twk_turn_chunk(const twk_wgmma_args *args, const twk_consumer *consumer, const twk_chunk *chunk,
                           const float *x, const int values) {
    const twk_wgmma_output *output = &args->output;
    const twk_u8 *strip = twk_strip(args, consumer->warp, 0);
    const twk_u32 lane = twk_lane(), first_row = lane % 2 * 8;
    TWK_UNROLL
    for (int j = 0; j < values / 8; j++) {
        twk_u32 pairs[4];
        twk_pack_group(&x[8 * j], PLAIN_DTYPE, pairs);
        twk_store_turned_matrices(
            twk_shared_address(strip) + twk_turned_place(16 * j + lane / 16 * 8 + lane % 8, lane / 8 % 2), pairs);
    }
    twk_u8 *to = output->e.base + chunk->e_offset + twk_offset(&output->rows, output->e.row, chunk->row + first_row) +
                 (chunk->column + lane / 2) * output->e.column[0];
    __syncwarp();
    twk_u32x4 pieces[CHUNK_VALUES / 8];
    TWK_UNROLL
    for (int j = 0; j < values / 8; j++)
        pieces[j] = twk_load_lanes(strip + twk_turned_place(16 * j + lane / 2, lane % 2), 16);
    __syncwarp();
    TWK_UNROLL
    for (int j = 0; j < values / 8; j++, to += 16 * output->e.column[0])
        if (16 * j + lane / 2 < chunk->columns && chunk->row + first_row < output->m)
            twk_store_piece(to, pieces[j], 16);
}

/* A whole share, with nothing left to apply. */
TWK_FN void twk_store_turned(const twk_wgmma_args *args, const twk_consumer *consumer, const twk_share *share,
                             const float x[SLABS][SLAB_SUMS]) {
    TWK_UNROLL
    for (int index = 0; index < CHUNKS; index++) {
        const int slab = index / SLAB_CHUNKS, first = index % SLAB_CHUNKS * CHUNK_VALUES;
        const twk_chunk chunk = {share->row + slab * SLAB_ROWS, share->column + 2 * first,  share->batch,
                                 TWK_WGMMA_WARP_ROWS,           share->columns - 2 * first, share->e_offset};
        if (2 * first < share->columns)
            twk_turn_chunk(args, consumer, &chunk, &x[slab][first], twk_min_i32(CHUNK_VALUES, SLAB_SUMS - first));
    }
}

#endif

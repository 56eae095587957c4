/* What is fetched ahead of its use: the tensor maps, small inputs, and each tile's Ds. */
#ifndef TWK_WGMMA_PREFETCH_H
#define TWK_WGMMA_PREFETCH_H

#include "wgmma/fragment.h"
#include "wgmma/scheduler.h"

TWK_FN void twk_prefetch_maps(const twk_wgmma_args *args, bool realigns) {
    TWK_UNROLL
    for (int side = TWK_A; side <= TWK_B; side++) {
        if (realigns || !args->input[side].piece_bytes) twk_prefetch_map(&args->input_map[side]);
        if (args->input[side].edge_lines) twk_prefetch_map(&args->edge_map[side]);
    }
    if (args->epilogue.has_map) twk_prefetch_map(&args->e_map);
}

/* A small input would wait for memory once for each lap of the ring, so the grid asks for all of it at the start. L2 is
 * coherent, so this is safe even while the previous kernel writes it. */
TWK_FN void twk_prefetch_inputs(const twk_wgmma_args *args) {
    TWK_UNROLL
    for (int side = TWK_A; side <= TWK_B; side++) {
        const twk_wgmma_input *input = &args->input[side];
        const twk_u32 start = twk_block_x() * input->block_prefetch_bytes;
        if (start < input->prefetch_bytes && twk_elect())
            twk_prefetch_l2_range(input->base + start,
                                  twk_min_u32(input->block_prefetch_bytes, input->prefetch_bytes - start));
    }
}

/* From a block's second tile on, keeps the warp that prefetches the Ds in step with the one that loads B. */
TWK_FN void twk_sync_d_prefetch(void) { asm volatile("bar.sync 1, 64;" ::: "memory"); }

TWK_FN void twk_prefetch_d(const twk_wgmma_epilogue *epilogue, const twk_tile_shape shape, twk_u32 i,
                           const twk_tile *tile) {
    const twk_u64 stride = epilogue->columns.stride[TWK_D0 + i][0];
    if (epilogue->ops.step[i] == TWK_STEP_SKIP || stride > 4) return;
    const twk_u32 end_row =
        twk_min_u32(tile->row + (epilogue->d_kind[i] == TWK_D_PER_COLUMN ? 1 : shape.m), epilogue->m);
    const twk_u32 last_byte = (twk_min_u32(shape.n, epilogue->n - tile->column) - 1) * (twk_u32)stride;
    TWK_ROLLED
    for (twk_u32 row = tile->row + twk_lane(); row < end_row; row += 32) {
        const twk_u8 *start = twk_d_address(epilogue, i, tile->batch, row, tile->column);
        TWK_ROLLED
        for (twk_u32 byte = 0; byte <= last_byte; byte += TWK_WGMMA_LINE_BYTES) twk_prefetch_l2(start + byte);
    }
}

/* Starts each tile's Ds on their way to L2 while it is multiplied. */
TWK_FN void twk_prefetch_ds(const twk_wgmma_args *args, const twk_tile_shape shape) {
    const twk_wgmma_scheduler *scheduler = &args->scheduler;
    for (twk_u32 work = twk_first_work(scheduler); work < scheduler->work_count; work += scheduler->clusters) {
        const twk_tile tile = twk_tile_of(scheduler, shape, work);
        if (work >= scheduler->clusters) twk_sync_d_prefetch();
        TWK_ROLLED
        for (twk_u32 i = 0; i < twk_d_count(&args->epilogue) && tile.column < args->epilogue.n; i++)
            twk_prefetch_d(&args->epilogue, shape, i, &tile);
        __syncwarp();
    }
}

#endif

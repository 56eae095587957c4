/* The wgmma family's producer warpgroup, which fills the stages and prefetches what comes later. */
#ifndef TWK_WGMMA_PRODUCER_H
#define TWK_WGMMA_PRODUCER_H

#include "wgmma/gather.h"
#include "wgmma/realign.h"

/* A small input would wait for memory once for each lap of the ring, so the grid asks for all of it at the start. L2 is
 * coherent, so this is safe even while the previous kernel writes it. */
TWK_FN void twk_prefetch_inputs(const twk_wgmma_args *args) {
    TWK_UNROLL
    for (int side = TWK_A; side <= TWK_B; side++) {
        const twk_wgmma_input *input = &args->input[side];
        const twk_u32 start = twk_block_x() * input->early_share;
        if (start < input->early_bytes && twk_elect())
            twk_prefetch_l2_range(input->base + start, twk_min_u32(input->early_share, input->early_bytes - start));
    }
}

/* From a block's second tile on, keeps the warp that prefetches the Ds in step with the one that loads B. */
TWK_FN void twk_meet_at_tile(void) { asm volatile("bar.sync 1, 64;" ::: "memory"); }

TWK_FN void twk_prefetch_d(const twk_wgmma_output *output, twk_u32 i, const twk_tile *tile) {
    const twk_wgmma_tensor *d = &output->d[i];
    if (output->ops.step[i] == TWK_STEP_SKIP || (twk_u64)d->column[0] > 4) return;
    const twk_u32 end_row = twk_min_u32(tile->row + (output->d_kind[i] == TWK_D_PER_COLUMN ? 1 : TILE_M), output->m);
    const twk_u32 last_byte = (twk_min_u32(TILE_N, output->n - tile->column) - 1) * (twk_u32)d->column[0];
    TWK_ROLLED
    for (twk_u32 row = tile->row + twk_lane(); row < end_row; row += 32) {
        const twk_u8 *start = twk_d_address(output, d, tile->batch, row, tile->column);
        TWK_ROLLED
        for (twk_u32 byte = 0; byte <= last_byte; byte += TWK_WGMMA_LINE_BYTES) twk_prefetch_l2(start + byte);
    }
}

/* Starts each tile's Ds on their way to L2 while it is multiplied. */
TWK_FN void twk_prefetch_ds(const twk_wgmma_args *args) {
    const twk_wgmma_output *output = &args->output;
    for (twk_u32 job = twk_find_place(&args->walk).cluster; job < args->walk.jobs; job += args->walk.clusters) {
        const twk_tile tile = twk_find_tile(&args->walk, job);
        if (job >= args->walk.clusters) twk_meet_at_tile();
        TWK_ROLLED
        for (twk_u32 i = 0; i < output->tile_d_count + output->chunk_d_count && tile.column < output->n; i++)
            twk_prefetch_d(output, i, &tile);
        __syncwarp();
    }
}

TWK_FN void twk_load_stretch(const twk_wgmma_args *args, const twk_u32 side, const twk_haul *haul, twk_corner corner,
                             twk_u32 steps, twk_slot slot, twk_u32 offset, const bool multicasts, twk_u32 sharers) {
    TWK_ROLLED
    do {
        twk_await_slot(&slot);
        twk_load_boxes(args, side, haul, &corner, &slot, offset, multicasts, sharers);
        twk_step_slot(args, &slot);
        twk_step_corner(&args->input[side], &corner);
    } while (--steps);
}

/* One warp loads one input. */
TWK_FN void twk_produce_by_tma(const twk_wgmma_args *args, const twk_u32 side) {
    const twk_place place = twk_find_place(&args->walk);
    const twk_part part = twk_find_part(args, side);
    twk_ring ring = {0, 1};
    bool has_started = false;
    for (twk_u32 job = place.cluster; job < args->walk.jobs; job += args->walk.clusters) {
        twk_tile tile = twk_find_tile(&args->walk, job);
        if (side == TWK_B && has_started && twk_has_ds(&args->output)) twk_meet_at_tile();
        TWK_ROLLED
        do {
            const twk_stretch stretch = twk_take_stretch(&args->walk, &tile);
            twk_corner corner = twk_find_corner(args, side, &tile, &stretch);
            const twk_haul haul = twk_find_haul(args, side, &tile, part.line);
            const twk_slot slot = twk_slot_of(args, ring);
            corner.line += part.line;
            if (!has_started) {
                twk_await_pipeline(args);
                twk_grid_dependency_wait();
                has_started = true;
            }
            if (twk_elect()) {
                if (part.sharers)
                    twk_load_stretch(args, side, &haul, corner, stretch.steps, slot, part.offset, true, part.sharers);
                else twk_load_stretch(args, side, &haul, corner, stretch.steps, slot, part.offset, false, 0);
            }
            __syncwarp();
            twk_ring_skip(args, &ring, stretch.steps);
        } while (tile.steps > 0);
    }
    if (side == TWK_A) twk_drain(args, twk_slot_of(args, ring));
}

/* Of the two warps that load nothing, one prefetches the inputs and the other the Ds. */
TWK_FN void twk_prefetch_tensors(const twk_wgmma_args *args, bool takes_inputs) {
    if (takes_inputs) twk_prefetch_inputs(args);
    twk_await_pipeline(args);
    if (!takes_inputs && twk_has_ds(&args->output)) twk_prefetch_ds(args);
}

TWK_FN void twk_produce(const twk_wgmma_args *args, twk_u32 warp) {
    if (twk_realigns(args)) twk_produce_by_realigning(args, warp);
    else if (twk_gathers(args) && args->input[TWK_A].piece_bytes) twk_produce_by_gather(args, warp, TWK_A);
    else if (twk_gathers(args)) twk_produce_by_gather(args, warp, TWK_B);
    else if (warp == 0) twk_produce_by_tma(args, TWK_A);
    else if (warp == 1) twk_produce_by_tma(args, TWK_B);
    else twk_prefetch_tensors(args, warp == 2);
}

#endif

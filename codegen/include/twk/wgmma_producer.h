/* The wgmma family's producer warpgroup, which fills the stages: by TMA, or by gathering an input whose lines TMA
 * cannot take. */
#ifndef TWK_WGMMA_PRODUCER_H
#define TWK_WGMMA_PRODUCER_H

#include "twk/wgmma_pipeline.h"

enum {
    ATOM_LINES = 8,
    ATOM_BYTES = ATOM_LINES * TWK_WGMMA_LINE_BYTES,
    PASS_LINES = PRODUCER_WARPS * ATOM_LINES,
    GATHER_LINES = TILE_M > 64 || TILE_N > 64 ? 32 : 16
};

/* Where an input's boxes for one step start. */
typedef struct twk_cursor {
    twk_u32 free; /* the row of A, or the column of B */
    twk_u32 inner_step, outer_step;
    twk_i64 batch_plane, plane;
} twk_cursor;

TWK_FN void twk_find_plane(const twk_wgmma_args *args, const twk_wgmma_input *input, twk_cursor *cursor) {
    cursor->plane = cursor->batch_plane + twk_offset(&args->walk.depth, input->depth_planes, cursor->outer_step);
}

TWK_FN twk_cursor twk_start_cursor(const twk_wgmma_args *args, twk_u32 side, const twk_tile *tile) {
    const twk_wgmma_input *input = &args->input[side];
    twk_cursor cursor;
    cursor.free = side == TWK_A ? tile->row : tile->column;
    cursor.outer_step = tile->first_step;
    cursor.inner_step = twk_take_digit(&cursor.outer_step, args->walk.inner_steps);
    cursor.batch_plane = input->first_plane + twk_offset(&args->output.batch, input->batch_planes, tile->batch);
    twk_find_plane(args, input, &cursor);
    return cursor;
}

TWK_FN void twk_cursor_step(const twk_wgmma_args *args, const twk_wgmma_input *input, twk_cursor *cursor) {
    if (++cursor->inner_step < args->walk.inner_steps.value) return;
    cursor->inner_step = 0;
    cursor->outer_step++;
    twk_find_plane(args, input, cursor);
}

TWK_FN twk_u32 twk_first_element(const twk_wgmma_input *input, const twk_cursor *cursor) {
    return input->k_major ? cursor->inner_step * TILE_K : cursor->free;
}

TWK_FN twk_u32 twk_first_line(const twk_wgmma_input *input, const twk_cursor *cursor) {
    return input->k_major ? cursor->free : cursor->inner_step * TILE_K;
}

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

/* The other blocks' consumers signal this block's barriers, so it must not end before they have. */
TWK_FN void twk_drain(const twk_wgmma_args *args, twk_ring ring) {
    TWK_ROLLED
    for (twk_u32 stage = 0; stage < args->stages.value; stage++, twk_ring_step(args, &ring))
        twk_mbarrier_wait(twk_empty(ring.stage), ring.parity);
}

/* Keeps the warp that prefetches the Ds in step with the one that loads B. */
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
        twk_meet_at_tile();
        TWK_ROLLED
        for (twk_u32 i = 0; i < output->tile_d_count + output->chunk_d_count && tile.column < output->n; i++)
            twk_prefetch_d(output, i, &tile);
        __syncwarp();
    }
}

/* A whole warp calls it, so that the compiler can keep to uniform registers. Of each box, this block loads part number
 * `part`, for the blocks in `sharers`. */
TWK_FN void twk_load_boxes(const twk_wgmma_args *args, const twk_u32 side, const twk_cursor *cursor, twk_u32 stage,
                           twk_u32 part, twk_u32 sharers) {
    const twk_wgmma_input *input = &args->input[side];
    const twk_u32 box_bytes = input->box_lines * TWK_WGMMA_LINE_BYTES, part_line = part * input->part_lines;
    const twk_u32 y = twk_first_line(input, cursor) + part_line;
    twk_u32 x = twk_first_element(input, cursor);
    twk_shared to = twk_stage_address(args, stage) + input->stage_offset + part_line * TWK_WGMMA_LINE_BYTES;
    if (twk_elect()) twk_mbarrier_arrive_expecting(twk_full(stage), input->boxes * box_bytes);
    TWK_ROLLED
    for (twk_u32 box = 0; box < input->boxes; box++, to += box_bytes, x += LINE_ELEMENTS) {
        if (!twk_elect()) continue;
        if (sharers) twk_tma_multicast(to, &args->input_map[side], x, y, cursor->plane, twk_full(stage), sharers);
        else twk_tma_load(to, &args->input_map[side], x, y, cursor->plane, twk_full(stage));
    }
}

/* One warp loads one input. */
TWK_FN void twk_produce_by_tma(const twk_wgmma_args *args, const twk_u32 side) {
    const twk_wgmma_input *input = &args->input[side];
    const twk_place place = twk_find_place(&args->walk);
    const twk_u32 sharers = input->sharers << (side == TWK_A ? place.m : place.n * args->walk.cluster_m.value);
    twk_ring ring = {0, 1};
    for (twk_u32 job = place.cluster; job < args->walk.jobs; job += args->walk.clusters) {
        const twk_tile tile = twk_find_tile(&args->walk, job);
        twk_cursor cursor = twk_start_cursor(args, side, &tile);
        if (side == TWK_B && twk_has_ds(&args->output)) twk_meet_at_tile();
        if (job == place.cluster) twk_await_previous_kernel();
        TWK_ROLLED
        for (twk_u32 step = 0; step < tile.steps; step++) {
            twk_mbarrier_wait(twk_empty(ring.stage), ring.parity);
            twk_load_boxes(args, side, &cursor, ring.stage, side == TWK_A ? place.n : place.m, sharers);
            twk_ring_step(args, &ring);
            twk_cursor_step(args, input, &cursor);
        }
    }
    if (side == TWK_A && args->releasers > 1) twk_drain(args, ring);
}

/* One warp's part of a box: every fourth atom, which is the eight lines of one swizzle pattern. */
typedef struct twk_gather {
    const twk_u8 *from;
    twk_i64 line_stride;
    twk_shared to;
    twk_i32 lines_to_fill, lines_to_read; /* from its first on; the rest are filled with zeros */
    twk_i32 line_bytes;                   /* to read; likewise */
} twk_gather;

TWK_FN void twk_gather_pieces(twk_gather gather, const twk_u32 piece_bytes) {
    const twk_u32 line_lanes = TWK_WGMMA_LINE_BYTES / piece_bytes, own_line = twk_lane() / line_lanes;
    const twk_u32 own_byte = twk_lane() % line_lanes * piece_bytes, lines_at_once = 32 / line_lanes;
    const twk_u32 bytes = twk_max_i32(twk_min_i32(gather.line_bytes - own_byte, piece_bytes), 0);
    const twk_u8 *from = gather.from + own_line * gather.line_stride + own_byte;
    twk_shared to = gather.to + twk_swizzled(own_line, own_byte);
    TWK_ROLLED
    for (twk_i32 first = 0; first < gather.lines_to_fill; first += PASS_LINES, to += PRODUCER_WARPS * ATOM_BYTES) {
        const twk_i32 lines_left = gather.lines_to_read - first - own_line;
        TWK_UNROLL
        for (int line = 0; line < ATOM_LINES; line += lines_at_once, from += lines_at_once * gather.line_stride)
            twk_copy_piece((to ^ 16 * line) + line * TWK_WGMMA_LINE_BYTES, from, line < lines_left ? bytes : 0,
                           piece_bytes);
        from += (PASS_LINES - ATOM_LINES) * gather.line_stride;
    }
}

/* cp.async cannot move less than 4 bytes, so these go through registers, GATHER_LINES lines at a time. */
TWK_FN void twk_gather_halves(twk_gather gather) {
    const twk_u8 *from = gather.from + 4 * twk_lane();
    const twk_i32 own_bytes = gather.line_bytes - 4 * twk_lane();
    const twk_i32 low_lines = own_bytes > 0 ? gather.lines_to_read : 0,
                  high_lines = own_bytes > 2 ? gather.lines_to_read : 0;
    TWK_ROLLED
    for (twk_i32 first = 0; first < gather.lines_to_fill; first += GATHER_LINES * PRODUCER_WARPS) {
        twk_u32 low[GATHER_LINES], high[GATHER_LINES];
        TWK_UNROLL
        for (int i = 0; i < GATHER_LINES; i++) {
            const int line = i / ATOM_LINES * PASS_LINES + i % ATOM_LINES;
            low[i] = line < low_lines - first ? twk_load_half(from) : 0;
            high[i] = line < high_lines - first ? twk_load_half(from + 2) : 0;
            from += (i % ATOM_LINES == ATOM_LINES - 1 ? PASS_LINES - ATOM_LINES + 1 : 1) * gather.line_stride;
            asm volatile("" : "+l"(from)); /* or the compiler would multiply out every address */
        }
        const twk_shared to = gather.to + first * TWK_WGMMA_LINE_BYTES + 4 * twk_lane();
        TWK_UNROLL
        for (int i = 0; i < GATHER_LINES; i++) {
            const int atom_line = i / ATOM_LINES * PASS_LINES, line = i % ATOM_LINES;
            if (atom_line < gather.lines_to_fill - first)
                twk_store_shared((to ^ 16 * line) + (atom_line + line) * TWK_WGMMA_LINE_BYTES,
                                 __byte_perm(low[i], high[i], 0x5410));
        }
    }
}

/* Copies one step's boxes as TMA would, but leaves out lines that only feed sums which nobody uses. */
TWK_FN void twk_gather_boxes(const twk_wgmma_args *args, twk_u32 side, const twk_cursor *cursor, twk_u32 stage,
                             twk_u32 warp) {
    const twk_wgmma_input *input = &args->input[side];
    const twk_u32 first_line = twk_first_line(input, cursor) + warp * ATOM_LINES;
    const twk_i64 first_byte = (twk_i64)twk_first_element(input, cursor) * ELEMENT_BYTES;
    twk_gather gather;
    gather.from = input->base + cursor->plane * input->plane_stride + first_line * input->line_stride + first_byte;
    gather.line_stride = input->line_stride;
    gather.to = twk_stage_address(args, stage) + input->stage_offset + warp * ATOM_BYTES;
    gather.lines_to_read = twk_min_i32(input->lines - first_line, input->box_lines - warp * ATOM_LINES);
    gather.lines_to_fill = input->k_major ? gather.lines_to_read : input->box_lines - warp * ATOM_LINES;
    gather.line_bytes = (twk_i32)twk_min_i64(input->line_length - first_byte, input->boxes * TWK_WGMMA_LINE_BYTES);
    TWK_ROLLED
    for (twk_u32 box = 0; box < input->boxes; box++) {
        if (PIECE_BYTES == 2 && input->piece_bytes == 2) twk_gather_halves(gather);
        else if (input->piece_bytes == 8) twk_gather_pieces(gather, 8);
        else twk_gather_pieces(gather, 4);
        gather.from += TWK_WGMMA_LINE_BYTES;
        gather.line_bytes -= TWK_WGMMA_LINE_BYTES;
        gather.to += input->box_lines * TWK_WGMMA_LINE_BYTES;
    }
    if (input->piece_bytes == 2) twk_mbarrier_arrive(twk_full(stage));
    else twk_arrive_after_pieces(twk_full(stage));
}

/* All four warps gather. If TMA can take the other input, the last warp sees to that as well. */
TWK_FN void twk_produce_by_gather(const twk_wgmma_args *args, twk_u32 warp) {
    twk_ring ring = {0, 1};
    twk_await_previous_kernel();
    for (twk_u32 job = twk_find_place(&args->walk).cluster; job < args->walk.jobs; job += args->walk.clusters) {
        const twk_tile tile = twk_find_tile(&args->walk, job);
        twk_cursor a = twk_start_cursor(args, TWK_A, &tile), b = twk_start_cursor(args, TWK_B, &tile);
        TWK_ROLLED
        for (twk_u32 step = tile.steps; step > 0; step--) {
            twk_mbarrier_wait(twk_empty(ring.stage), ring.parity);
            if (warp == PRODUCER_WARPS - 1 && !args->input[TWK_A].piece_bytes)
                twk_load_boxes(args, TWK_A, &a, ring.stage, 0, 0);
            if (warp == PRODUCER_WARPS - 1 && !args->input[TWK_B].piece_bytes)
                twk_load_boxes(args, TWK_B, &b, ring.stage, 0, 0);
            TWK_ROLLED
            for (twk_u32 side = args->input[TWK_A].piece_bytes ? TWK_A : TWK_B;
                 side <= TWK_B && args->input[side].piece_bytes; side++) {
                const twk_cursor cursor = side == TWK_A ? a : b;
                twk_gather_boxes(args, side, &cursor, ring.stage, warp);
            }
            twk_ring_step(args, &ring);
            twk_cursor_step(args, &args->input[TWK_A], &a);
            twk_cursor_step(args, &args->input[TWK_B], &b);
        }
    }
    twk_await_pieces();
}

TWK_FN void twk_produce(const twk_wgmma_args *args, twk_u32 warp) {
    if (twk_gathers(args)) twk_produce_by_gather(args, warp);
    else if (warp == 0) twk_produce_by_tma(args, TWK_A);
    else if (warp == 1) twk_produce_by_tma(args, TWK_B);
    else if (warp == 2) twk_prefetch_inputs(args);
    else if (twk_has_ds(&args->output)) twk_prefetch_ds(args);
}

#endif

/* The producer for lines that are aligned to 4 or 8 bytes. All its threads copy the boxes by cp.async, but leave out
 * the lines that only feed unused accumulators. */
#ifndef TWK_WGMMA_LOAD_GATHER_H
#define TWK_WGMMA_LOAD_GATHER_H

#include "wgmma/load_tma.h"

/* A thread copies the same piece of every fourth or eighth line. This is its first in a step. */
typedef struct twk_gatherer {
    const twk_u8 *from;
    twk_u32 to;           /* in a stage */
    twk_i32 lines, bytes; /* that the plane has from there on */
} twk_gatherer;

TWK_FN twk_u32 twk_own_line(twk_u32 piece_bytes) { return twk_thread() / (piece_bytes == 8 ? 16 : 32); }

TWK_FN twk_gatherer twk_start_gatherer(const twk_wgmma_input *input, const twk_box_coord *coord, int element_bytes) {
    const twk_u32 line = twk_own_line(input->piece_bytes),
                  byte = twk_thread() * input->piece_bytes % TWK_WGMMA_LINE_BYTES;
    const twk_gatherer gatherer = {twk_box_address(input, coord, element_bytes) + line * input->line_stride + byte,
                                   input->stage_offset + twk_swizzled(line, byte),
                                   (twk_i32)(input->lines - coord->line - line),
                                   twk_bytes_left(input, coord, element_bytes) - (twk_i32)byte};
    return gatherer;
}

TWK_FN void twk_gather_pieces(twk_gatherer box, twk_i64 line_stride, const twk_u32 piece_bytes) {
    enum { UNROLLED_LINES = 64 };
    const int spacing = TWK_PRODUCER_THREADS * piece_bytes / TWK_WGMMA_LINE_BYTES;
    if (box.bytes > 0 && box.bytes < piece_bytes) {
        TWK_ROLLED
        for (int line = 0; line < box.lines; line += spacing, box.from += spacing * line_stride)
            twk_cp_async_partial(twk_line_further(box.to, line), box.from, box.bytes, piece_bytes);
        return;
    }
    TWK_ROLLED
    for (; box.lines > 0; box.lines -= UNROLLED_LINES, box.to += UNROLLED_LINES * TWK_WGMMA_LINE_BYTES) {
        TWK_UNROLL
        for (int line = 0; line < UNROLLED_LINES; line += spacing) {
            twk_cp_async_if(line < box.lines, twk_line_further(box.to, line), box.from, box.bytes <= 0, piece_bytes);
            box.from += spacing * line_stride;
            asm volatile("" : "+l"(box.from)); /* or the compiler would multiply out every address */
        }
    }
}

/* For a box whose lines count along K, and go past its end. */
TWK_FN void twk_clear_lines(const twk_wgmma_input *input, const twk_tile_shape shape, twk_shared box, twk_u32 first) {
    TWK_ROLLED
    for (twk_u32 byte = first * TWK_WGMMA_LINE_BYTES + 4 * twk_thread(); byte < shape.k * TWK_WGMMA_LINE_BYTES;
         byte += 4 * TWK_PRODUCER_THREADS)
        twk_cp_async_if(true, box + byte, input->base, true, 4);
}

/* Copies one step's boxes, and moves on to the next step. */
TWK_FN void twk_gather_boxes(const twk_wgmma_input *input, const twk_tile_shape shape, twk_gatherer *gatherer,
                             const twk_producer_state *state) {
    const twk_u32 own_line = twk_own_line(input->piece_bytes);
    const twk_i32 lines = twk_min_i32(gatherer->lines + own_line, input->box_lines);
    twk_gatherer box = {gatherer->from, state->data + gatherer->to, (twk_i32)(lines - own_line), gatherer->bytes};
    twk_u32 left = input->boxes;
    TWK_ROLLED
    do {
        if (input->piece_bytes == 8) twk_gather_pieces(box, input->line_stride, 8);
        else twk_gather_pieces(box, input->line_stride, 4);
        if (shape.element_bytes == 2 && !input->k_major && lines < shape.k)
            twk_clear_lines(input, shape, box.to - gatherer->to + input->stage_offset, lines);
        box.from += TWK_WGMMA_LINE_BYTES;
        box.bytes -= TWK_WGMMA_LINE_BYTES;
        box.to += input->box_lines * TWK_WGMMA_LINE_BYTES;
    } while (--left);
    twk_cp_async_arrive(state->full);
    gatherer->from += input->step_stride;
    gatherer->lines -= input->step_lines;
    gatherer->bytes -= input->step_elements * shape.element_bytes;
}

/* All four warps gather the input `side`. The other is gathered too, or else the last warp loads it by TMA. */
TWK_FN void twk_produce_by_gather(const twk_wgmma_args *args, const twk_tile_shape shape, twk_u32 warp,
                                  const twk_u32 side) {
    const twk_wgmma_scheduler *scheduler = &args->scheduler;
    const twk_wgmma_input *input = &args->input[side], *other = &args->input[side ^ 1];
    const bool gathers_both = side == TWK_A && other->piece_bytes;
    twk_producer_state state = twk_producer_state_at(args, {0, 1});
    twk_pipeline_init_wait(args);
    twk_grid_dependency_wait();
    for (twk_u32 work = twk_first_work(scheduler); work < scheduler->work_count; work += scheduler->clusters) {
        twk_tile tile = twk_tile_of(scheduler, shape, work);
        TWK_ROLLED
        do {
            twk_k_segment segment = twk_take_k_segment(scheduler, &tile);
            twk_box_coord coord = twk_box_coord_of(args, shape, side, &tile, &segment);
            twk_gatherer gatherer = twk_start_gatherer(input, &coord, shape.element_bytes), second = {};
            coord = twk_box_coord_of(args, shape, side ^ 1, &tile, &segment);
            const twk_transaction loads = twk_transaction_of(args, shape, side ^ 1, &tile, 0);
            if (gathers_both) second = twk_start_gatherer(other, &coord, shape.element_bytes);
            TWK_ROLLED
            do {
                twk_producer_acquire(&state);
                if (gathers_both) twk_gather_boxes(other, shape, &second, &state);
                else if (warp == TWK_PRODUCER_WARPS - 1 && twk_elect())
                    twk_load_boxes(args, shape, side ^ 1, &loads, &coord, &state, {0, other->stage_offset}, false);
                twk_gather_boxes(input, shape, &gatherer, &state);
                twk_advance_coord(other, &coord);
                twk_producer_advance(args, &state);
            } while (--segment.steps);
        } while (tile.steps > 0);
    }
    twk_cp_async_wait_all();
}

#endif

/* The wgmma family's way to load lines that are aligned to 4 or 8 bytes. All of the producer's threads copy the boxes
 * by cp.async, but leave out the lines that only feed sums which nobody uses. */
#ifndef TWK_WGMMA_GATHER_H
#define TWK_WGMMA_GATHER_H

#include "wgmma/loader.h"

/* A thread copies the same piece of every fourth or eighth line. This is its first in a step. */
typedef struct twk_gatherer {
    const twk_u8 *from;
    twk_u32 to;           /* in a stage */
    twk_i32 lines, bytes; /* that the plane has from there on */
} twk_gatherer;

TWK_FN twk_u32 twk_own_line(twk_u32 piece_bytes) { return twk_thread() / (piece_bytes == 8 ? 16 : 32); }

TWK_FN twk_gatherer twk_start_gatherer(const twk_wgmma_input *input, const twk_corner *corner) {
    const twk_u32 line = twk_own_line(input->piece_bytes),
                  byte = twk_thread() * input->piece_bytes % TWK_WGMMA_LINE_BYTES;
    const twk_gatherer gatherer = {twk_corner_address(input, corner) + line * input->line_stride + byte,
                                   input->stage_offset + twk_swizzled(line, byte),
                                   (twk_i32)(input->lines - corner->line - line),
                                   twk_bytes_left(input, corner) - (twk_i32)byte};
    return gatherer;
}

TWK_FN void twk_gather_pieces(twk_gatherer box, twk_i64 line_stride, const twk_u32 piece_bytes) {
    enum { UNROLLED_LINES = 64 };
    const int spacing = PRODUCER_THREADS * piece_bytes / TWK_WGMMA_LINE_BYTES;
    if (box.bytes > 0 && box.bytes < piece_bytes) {
        TWK_ROLLED
        for (int line = 0; line < box.lines; line += spacing, box.from += spacing * line_stride)
            twk_copy_part(twk_line_further(box.to, line), box.from, box.bytes, piece_bytes);
        return;
    }
    TWK_ROLLED
    for (; box.lines > 0; box.lines -= UNROLLED_LINES, box.to += UNROLLED_LINES * TWK_WGMMA_LINE_BYTES) {
        TWK_UNROLL
        for (int line = 0; line < UNROLLED_LINES; line += spacing) {
            twk_copy_piece_if(line < box.lines, twk_line_further(box.to, line), box.from, box.bytes <= 0, piece_bytes);
            box.from += spacing * line_stride;
            asm volatile("" : "+l"(box.from)); /* or the compiler would multiply out every address */
        }
    }
}

/* For a box whose lines count along K, and go past its end. */
TWK_FN void twk_clear_lines(const twk_wgmma_input *input, twk_shared box, twk_u32 first) {
    TWK_ROLLED
    for (twk_u32 byte = first * TWK_WGMMA_LINE_BYTES + 4 * twk_thread(); byte < TILE_K * TWK_WGMMA_LINE_BYTES;
         byte += 4 * PRODUCER_THREADS)
        twk_copy_piece_if(true, box + byte, input->base, true, 4);
}

/* Copies one step's boxes, and moves on to the next step. */
TWK_FN void twk_gather_boxes(const twk_wgmma_input *input, twk_gatherer *gatherer, const twk_slot *slot) {
    const twk_u32 own_line = twk_own_line(input->piece_bytes);
    const twk_i32 lines = twk_min_i32(gatherer->lines + own_line, input->box_lines);
    twk_gatherer box = {gatherer->from, slot->data + gatherer->to, (twk_i32)(lines - own_line), gatherer->bytes};
    twk_u32 left = input->boxes;
    TWK_ROLLED
    do {
        if (input->piece_bytes == 8) twk_gather_pieces(box, input->line_stride, 8);
        else twk_gather_pieces(box, input->line_stride, 4);
        if (!input->k_major && lines < TILE_K)
            twk_clear_lines(input, box.to - gatherer->to + input->stage_offset, lines);
        box.from += TWK_WGMMA_LINE_BYTES;
        box.bytes -= TWK_WGMMA_LINE_BYTES;
        box.to += input->box_lines * TWK_WGMMA_LINE_BYTES;
    } while (--left);
    twk_arrive_after_pieces(slot->full);
    gatherer->from += input->step_stride;
    gatherer->lines -= input->step_lines;
    gatherer->bytes -= input->step_elements * ELEMENT_BYTES;
}

/* All four warps gather the input `side`. The other is gathered too, or else the last warp loads it by TMA. */
TWK_FN void twk_produce_by_gather(const twk_wgmma_args *args, twk_u32 warp, const twk_u32 side) {
    const twk_wgmma_input *input = &args->input[side], *other = &args->input[side ^ 1];
    const bool gathers_both = side == TWK_A && other->piece_bytes;
    twk_slot slot = twk_slot_of(args, {0, 1});
    twk_await_pipeline(args);
    twk_grid_dependency_wait();
    for (twk_u32 job = twk_find_place(&args->walk).cluster; job < args->walk.jobs; job += args->walk.clusters) {
        twk_tile tile = twk_find_tile(&args->walk, job);
        TWK_ROLLED
        do {
            twk_stretch stretch = twk_take_stretch(&args->walk, &tile);
            twk_corner corner = twk_find_corner(args, side, &tile, &stretch);
            twk_gatherer gatherer = twk_start_gatherer(input, &corner), second = {};
            corner = twk_find_corner(args, side ^ 1, &tile, &stretch);
            const twk_haul haul = twk_find_haul(args, side ^ 1, &tile, 0);
            if (gathers_both) second = twk_start_gatherer(other, &corner);
            TWK_ROLLED
            do {
                twk_await_slot(&slot);
                if (gathers_both) twk_gather_boxes(other, &second, &slot);
                else if (warp == PRODUCER_WARPS - 1 && twk_elect())
                    twk_load_boxes(args, side ^ 1, &haul, &corner, &slot, other->stage_offset, false, 0);
                twk_gather_boxes(input, &gatherer, &slot);
                twk_step_corner(other, &corner);
                twk_step_slot(args, &slot);
            } while (--stretch.steps);
        } while (tile.steps > 0);
    }
    twk_await_pieces();
}

#endif

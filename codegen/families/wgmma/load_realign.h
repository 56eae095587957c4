/* The producer for lines that are aligned to just 2 bytes, which is less than cp.async takes.
 *
 * Every eighth line starts at the same place within 16 bytes, so each such class of lines is one box of aligned pieces.
 * Its first warp fetches those raw boxes, and the other three shift them into the layout that wgmma reads.
 * They read no further outside the input than the 16 bytes that hold its first or its last. */
#ifndef TWK_WGMMA_LOAD_REALIGN_H
#define TWK_WGMMA_LOAD_REALIGN_H

#include "common/lanes.h"
#include "wgmma/load_tma.h"

/* A raw box's tensor map is as large as the box, and has a third dimension that moves it in steps of 16 bytes. */
typedef struct twk_raw_boxes {
    twk_u32 piece, shift; /* where the first line starts: that coordinate, and the bytes after it */
    twk_i32 lines, bytes; /* that the plane has from there on */
} twk_raw_boxes;

TWK_FN twk_raw_boxes twk_start_raw_boxes(const twk_wgmma_input *input, const twk_box_coord *coord, int element_bytes) {
    const twk_u64 address = (twk_u64)twk_box_address(input, coord, element_bytes);
    const twk_raw_boxes raw = {(twk_u32)(address / 16 - (twk_u64)(input->base - input->raw_origin) / 16),
                               (twk_u32)address % 16, (twk_i32)(input->lines - coord->line),
                               twk_bytes_left(input, coord, element_bytes)};
    return raw;
}

TWK_FN void twk_advance_raw_boxes(const twk_wgmma_input *input, twk_raw_boxes *raw, int element_bytes) {
    raw->piece += (twk_u32)((twk_u64)input->step_stride / 16);
    raw->lines -= input->step_lines;
    raw->bytes -= input->step_elements * element_bytes;
}

/* TMA is slow to clip lines, so only boxes that could reach past the input are clipped. To leave out what the
 * plane lacks, one starts that many pieces and lines before its map, and has its data at its end. */
TWK_FN bool twk_is_clipped(const twk_wgmma_input *input, const twk_raw_boxes *raw) {
    return raw->piece >= input->first_clipped_piece;
}

TWK_FN twk_u32 twk_class_shift(const twk_wgmma_input *input, const twk_raw_boxes *raw, twk_u32 line) {
    return (raw->shift + line * (twk_u32)input->line_stride) % 16;
}

TWK_FN twk_u32 twk_lacking_pieces(const twk_wgmma_input *input, const twk_raw_boxes *raw, twk_u32 line) {
    const twk_i32 bytes = raw->bytes > 0 ? raw->bytes + twk_class_shift(input, raw, line) : 0;
    return twk_max_i32(input->raw_pitch - bytes, 0) / 16;
}

TWK_FN twk_u32 twk_lacking_lines(const twk_wgmma_input *input, const twk_raw_boxes *raw, twk_u32 line) {
    return twk_max_i32(input->box_lines - twk_max_i32(raw->lines - line, 0), 0) / TWK_WGMMA_LINE_CLASSES;
}

/* The first eight lanes fetch a class each. */
TWK_FN void twk_fetch_classes(const twk_wgmma_args *args, const twk_u32 side, const twk_raw_boxes *raw,
                              const twk_producer_state *state) {
    const twk_wgmma_input *input = &args->input[side];
    const twk_u32 line = twk_lane();
    twk_u32 x = 0, y = 0, z = raw->piece + (twk_u32)((raw->shift + line * (twk_u64)input->line_stride) / 16);
    if (twk_is_clipped(input, raw)) {
        x = 0 - 4 * twk_lacking_pieces(input, raw, line);
        y = 0 - twk_lacking_lines(input, raw, line);
        if ((twk_i32)line >= raw->lines || raw->bytes <= 0) z = 0;
    }
    if (line < TWK_WGMMA_LINE_CLASSES)
        twk_tma_load(state->data + input->raw_offset + line * input->raw_class_bytes, &args->input_map[side], x, y, z,
                     twk_raw_full(state));
    __syncwarp();
}

/* An input that TMA can take as it is goes straight to its place. */
TWK_FN void twk_fetch_segment(const twk_wgmma_args *args, const twk_tile_shape shape, const twk_tile *tile,
                              twk_k_segment segment, twk_raw_boxes raw[2], twk_producer_state *state) {
    const twk_u32 aligned = args->input[TWK_A].piece_bytes ? TWK_B : TWK_A;
    const twk_multicast multicast = twk_multicast_of(args, aligned);
    const twk_transaction transaction = twk_transaction_of(args, shape, aligned, tile, multicast.line);
    twk_box_coord coord = twk_box_coord_of(args, shape, aligned, tile, &segment);
    coord.line += multicast.line;
    TWK_ROLLED
    do {
        twk_producer_acquire(state);
        if (twk_elect()) twk_mbarrier_arrive_expect_tx(twk_raw_full(state), args->raw_bytes);
        TWK_UNROLL
        for (int side = TWK_A; side <= TWK_B; side++) {
            const twk_wgmma_input *input = &args->input[side];
            if (input->piece_bytes) twk_fetch_classes(args, side, &raw[side], state);
            else if (twk_elect())
                twk_load_boxes(args, shape, side, &transaction, &coord, state, multicast, multicast.mask);
            twk_advance_raw_boxes(input, &raw[side], shape.element_bytes);
        }
        twk_advance_coord(&args->input[aligned], &coord);
        twk_producer_advance(args, state);
    } while (--segment.steps);
}

/* A thread takes one piece of every twelfth line, and so of two classes in turn. */
enum { TWK_LINE_SPACING = 4 * TWK_SHIFTING_WARPS };

typedef struct twk_class_piece {
    twk_shared from, to;
    twk_u32 shift;
} twk_class_piece;

/* Selects are faster here than a branch for each shift. */
template <int IN_FLIGHT>
TWK_FN void twk_shift_pieces(twk_class_piece first, twk_class_piece second, twk_u32 pitch, twk_i32 lines,
                             twk_u32x4 kept) {
    twk_class_piece of[2] = {first, second};
    TWK_ROLLED
    for (; lines > 0; lines -= IN_FLIGHT * TWK_LINE_SPACING) {
        twk_u32x4 low[IN_FLIGHT], high[IN_FLIGHT];
        TWK_UNROLL
        for (int i = 0; i < IN_FLIGHT; i++) {
            low[i] = twk_load_shared(of[i % 2].from);
            high[i] = twk_load_shared(of[i % 2].from + 16);
            of[i % 2].from += 2 * TWK_LINE_SPACING / TWK_WGMMA_LINE_CLASSES * pitch;
        }
        TWK_UNROLL
        for (int i = 0; i < IN_FLIGHT; i++) {
            twk_u32x4 piece = twk_shift_lanes(low[i], high[i], 16, of[i % 2].shift);
            TWK_UNROLL
            for (int w = 0; w < 4; w++) piece[w] &= kept[w];
            twk_store_shared_if(i * TWK_LINE_SPACING < lines, of[i % 2].to, piece);
            of[i % 2].to += 2 * TWK_LINE_SPACING * TWK_WGMMA_LINE_BYTES;
        }
    }
}

/* For a box whose lines count along K, and go past its end. `piece` is the lane's in the box's first line. */
TWK_FN void twk_clear_last_lines(const twk_tile_shape shape, twk_shared piece, twk_u32 line) {
    TWK_ROLLED
    for (; line < shape.k; line += TWK_LINE_SPACING)
        twk_store_shared_if(true, piece + line * TWK_WGMMA_LINE_BYTES, twk_word(0));
}

/* What lies past the end of a line becomes zero. */
template <int IN_FLIGHT>
TWK_FN void twk_shift_boxes(const twk_wgmma_input *input, const twk_tile_shape shape, const twk_raw_boxes *raw,
                            const twk_producer_state *state, twk_u32 thread) {
    const twk_u32 own_line = thread / 8, own_byte = thread % 8 * 16, pitch = input->raw_pitch;
    const twk_i32 lines = twk_min_i32(raw->lines, input->box_lines);
    twk_shared box = state->data + input->stage_offset + own_byte;
    twk_class_piece of[2];
    TWK_UNROLL
    for (int i = 0; i < 2; i++) {
        const twk_u32 line = own_line + i * TWK_LINE_SPACING, line_class = line % TWK_WGMMA_LINE_CLASSES;
        of[i].from = state->data + input->raw_offset + line_class * input->raw_class_bytes +
                     line / TWK_WGMMA_LINE_CLASSES * pitch + own_byte;
        of[i].to = twk_line_further(box, line);
        of[i].shift = twk_class_shift(input, raw, line);
    }
    if (twk_is_clipped(input, raw)) {
        TWK_UNROLL
        for (int i = 0; i < 2; i++) {
            const twk_u32 line_class = (own_line + i * TWK_LINE_SPACING) % TWK_WGMMA_LINE_CLASSES;
            of[i].from +=
                16 * twk_lacking_pieces(input, raw, line_class) + pitch * twk_lacking_lines(input, raw, line_class);
            asm volatile("" : "+r"(of[i].from)); /* keeps it a branch */
        }
    }
    twk_i32 bytes = raw->bytes - own_byte;
    TWK_ROLLED
    for (twk_u32 left = input->boxes;; bytes -= TWK_WGMMA_LINE_BYTES) {
        twk_u32x4 kept;
        TWK_UNROLL
        for (int w = 0; w < 4; w++)
            kept[w] = __funnelshift_lc(~0U, 0, 8 * twk_max_i32(twk_min_i32(bytes, 16) - 4 * w, 0));
        twk_shift_pieces<IN_FLIGHT>(of[0], of[1], pitch, lines - own_line, kept);
        if (shape.element_bytes == 2 && !input->k_major && lines < shape.k)
            twk_clear_last_lines(shape, box, lines + own_line);
        if (--left == 0) return;
        box += input->box_lines * TWK_WGMMA_LINE_BYTES;
        TWK_UNROLL
        for (int i = 0; i < 2; i++) {
            of[i].from += TWK_WGMMA_LINE_BYTES;
            of[i].to += input->box_lines * TWK_WGMMA_LINE_BYTES;
        }
    }
}

template <int IN_FLIGHT>
TWK_FN void twk_shift_segment(const twk_wgmma_args *args, const twk_tile_shape shape, twk_k_segment segment,
                              twk_raw_boxes raw[2], twk_producer_state *state, twk_u32 thread) {
    TWK_ROLLED
    do {
        twk_mbarrier_wait(twk_raw_full(state), state->phase ^ 1);
        TWK_UNROLL
        for (int side = TWK_A; side <= TWK_B; side++) {
            if (!args->input[side].piece_bytes) continue;
            twk_shift_boxes<IN_FLIGHT>(&args->input[side], shape, &raw[side], state, thread);
            twk_advance_raw_boxes(&args->input[side], &raw[side], shape.element_bytes);
        }
        twk_fence_async_proxy();
        __syncwarp();
        if (twk_lane() == 0) twk_mbarrier_arrive(state->full);
        twk_producer_advance(args, state);
    } while (--segment.steps);
}

/* IN_FLIGHT is how many pieces a thread shifts at once. Each role has a copy of the loops, since the two together
 * would spill registers. */
template <int IN_FLIGHT>
TWK_FN void twk_produce_by_realigning(const twk_wgmma_args *args, const twk_tile_shape shape, const bool fetches) {
    const twk_wgmma_scheduler *scheduler = &args->scheduler;
    twk_producer_state state = twk_producer_state_at(args, {0, 1});
    twk_pipeline_init_wait(args);
    if (fetches) twk_grid_dependency_wait();
    for (twk_u32 work = twk_first_work(scheduler); work < scheduler->work_count; work += scheduler->clusters) {
        twk_tile tile = twk_tile_of(scheduler, shape, work);
        TWK_ROLLED
        do {
            const twk_k_segment segment = twk_take_k_segment(scheduler, &tile);
            twk_raw_boxes raw[2] = {};
            TWK_UNROLL
            for (int side = TWK_A; side <= TWK_B; side++) {
                if (!args->input[side].piece_bytes) continue;
                const twk_box_coord coord = twk_box_coord_of(args, shape, side, &tile, &segment);
                raw[side] = twk_start_raw_boxes(&args->input[side], &coord, shape.element_bytes);
            }
            if (fetches) twk_fetch_segment(args, shape, &tile, segment, raw, &state);
            else twk_shift_segment<IN_FLIGHT>(args, shape, segment, raw, &state, twk_thread() - 32);
        } while (tile.steps > 0);
    }
    if (fetches) twk_producer_tail(args, state);
}

#endif

/* The wgmma family's way through K, and its loads by TMA.
 *
 * One warp alone issues an instruction only every five cycles or so, and a small tile's step takes 250. So the producer
 * divides a tile's steps into stretches, within which a step only adds to a few registers. */
#ifndef TWK_WGMMA_LOADER_H
#define TWK_WGMMA_LOADER_H

#include "wgmma/pipeline.h"

enum { LONGEST_STRETCH = 1 << 16, MOST_BYTES_LEFT = 1 << 30 }; /* so that 32 bits count its bytes along a line */

/* Steps that lie in one plane of each input. */
typedef struct twk_stretch {
    twk_u32 inner_step, outer_step, steps;
} twk_stretch;

/* Takes the next one off the front of a tile's steps. */
TWK_FN twk_stretch twk_take_stretch(const twk_wgmma_walk *walk, twk_tile *tile) {
    twk_stretch stretch;
    stretch.outer_step = tile->first_step;
    stretch.inner_step = twk_take_digit(&stretch.outer_step, walk->inner_steps);
    stretch.steps =
        twk_min_u32(twk_min_u32(tile->steps, LONGEST_STRETCH), walk->inner_steps.value - stretch.inner_step);
    tile->first_step += stretch.steps;
    tile->steps -= stretch.steps;
    return stretch;
}

/* Where an input's boxes for one step start. */
typedef struct twk_corner {
    twk_u32 element, line;
    twk_i64 plane;
} twk_corner;

TWK_FN twk_corner twk_find_corner(const twk_wgmma_args *args, const twk_u32 side, const twk_tile *tile,
                                  const twk_stretch *stretch) {
    const twk_wgmma_input *input = &args->input[side];
    const twk_u32 free = side == TWK_A ? tile->row : tile->column, k = stretch->inner_step * TILE_K;
    const twk_corner corner = {input->k_major ? k : free, input->k_major ? free : k,
                               input->first_plane + twk_offset(&args->output.batch, input->batch_planes, tile->batch) +
                                   twk_offset(&args->walk.depth, input->depth_planes, stretch->outer_step)};
    return corner;
}

TWK_FN void twk_step_corner(const twk_wgmma_input *input, twk_corner *corner) {
    corner->element += input->step_elements;
    corner->line += input->step_lines;
}

TWK_FN const twk_u8 *twk_corner_address(const twk_wgmma_input *input, const twk_corner *corner) {
    return input->base + corner->plane * input->plane_stride + corner->line * input->line_stride +
           (twk_i64)corner->element * ELEMENT_BYTES;
}

TWK_FN twk_i32 twk_bytes_left(const twk_wgmma_input *input, const twk_corner *corner) {
    return (twk_i32)twk_min_i64(input->line_length - (twk_i64)corner->element * ELEMENT_BYTES, MOST_BYTES_LEFT);
}

/* The same place in a box, `line` lines further on. That shares no bit with the line that it is in. */
TWK_FN twk_shared twk_line_further(twk_shared to, twk_u32 line) {
    return (to ^ line % 8 * 16) + line * TWK_WGMMA_LINE_BYTES;
}

/* The stage that a producer fills next. */
typedef struct twk_slot {
    twk_shared data, full;
    twk_u32 before_lap, parity;
} twk_slot;

TWK_FN twk_slot twk_slot_of(const twk_wgmma_args *args, twk_ring ring) {
    const twk_slot slot = {twk_stage_address(args, ring.stage), twk_full(ring.stage), args->stages.value - ring.stage,
                           ring.parity};
    return slot;
}

/* A stage's other barriers lie at fixed distances from its `full` one. */
TWK_FN twk_shared twk_landed(const twk_slot *slot) { return slot->full + 2 * 8 * TWK_WGMMA_MAX_STAGES; }

TWK_FN void twk_await_slot(const twk_slot *slot) {
    twk_mbarrier_wait(slot->full + 8 * TWK_WGMMA_MAX_STAGES, slot->parity);
}

TWK_FN void twk_step_slot(const twk_wgmma_args *args, twk_slot *slot) {
    slot->data += args->stage_bytes;
    slot->full += 8;
    if (--slot->before_lap > 0) return;
    slot->data -= args->stages.value * args->stage_bytes;
    slot->full -= args->stages.value * 8;
    slot->before_lap = args->stages.value;
    slot->parity ^= 1;
}

/* The other blocks' consumers signal this block's barriers, so it must not end before they have. */
TWK_FN void twk_drain(const twk_wgmma_args *args, twk_slot slot) {
    if (args->releasers == 1) return;
    TWK_ROLLED
    for (twk_u32 stage = 0; stage < args->stages.value; stage++, twk_step_slot(args, &slot)) twk_await_slot(&slot);
}

/* Of each box, a block loads one part, for all the blocks that share it. */
typedef struct twk_part {
    twk_u32 line, offset; /* where it starts, in the box and in the stage */
    twk_u32 sharers;      /* as bits, or 0 for no multicast */
} twk_part;

TWK_FN twk_part twk_find_part(const twk_wgmma_args *args, twk_u32 side) {
    const twk_wgmma_input *input = &args->input[side];
    const twk_place place = twk_find_place(&args->walk);
    const twk_u32 line = (side == TWK_A ? place.n : place.m) * input->part_lines;
    const twk_part part = {line, input->stage_offset + line * TWK_WGMMA_LINE_BYTES,
                           input->sharers << (side == TWK_A ? place.m : place.n * args->walk.cluster_m.value)};
    return part;
}

/* What each step of one tile loads. TMA takes several times as long to fill a line with zeros as to load it, so a tile
 * at the edge leaves out the lines, or else the boxes, that the input lacks. They only feed sums which nobody uses. */
typedef struct twk_haul {
    const twk_tensor_map *map;
    twk_u32 boxes; /* of which this block loads a part */
    twk_u32 bytes; /* that land in a stage, from all the sharers */
} twk_haul;

TWK_FN twk_haul twk_find_haul(const twk_wgmma_args *args, const twk_u32 side, const twk_tile *tile, twk_u32 part_line) {
    const twk_wgmma_input *input = &args->input[side];
    const twk_u32 left = twk_max_i32(input->extent - (side == TWK_A ? tile->row : tile->column), 0);
    if (ELEMENT_BYTES == 2 && !input->k_major) {
        const twk_u32 boxes = twk_min_u32((left + LINE_ELEMENTS - 1) / LINE_ELEMENTS, input->boxes);
        return {&args->input_map[side], boxes, boxes * TILE_K * TWK_WGMMA_LINE_BYTES};
    }
    return {left < part_line + input->part_lines ? &args->edge_map[side] : &args->input_map[side],
            left > part_line ? input->boxes : 0, twk_min_u32(left, input->box_lines) * TILE_K * ELEMENT_BYTES};
}

/* One thread loads this block's part of each box, which starts `offset` bytes into the stage, for all in `sharers`. */
TWK_FN void twk_load_boxes(const twk_wgmma_args *args, const twk_u32 side, const twk_haul *haul,
                           const twk_corner *corner, const twk_slot *slot, twk_u32 offset, const bool multicasts,
                           twk_u32 sharers) {
    enum { LINE_BOXES = TILE_K / LINE_ELEMENTS };
    const int free_boxes =
        ELEMENT_BYTES == 2 ? ((side == TWK_A ? TILE_M : TILE_N) + LINE_ELEMENTS - 1) / LINE_ELEMENTS : 0;
    const twk_wgmma_input *input = &args->input[side];
    twk_mbarrier_arrive_expecting(slot->full, haul->bytes);
    TWK_UNROLL
    for (int box = 0; box < twk_max_i32(LINE_BOXES, free_boxes); box++) {
        if (box >= haul->boxes) break;
        const twk_shared to = slot->data + offset + box * input->box_lines * TWK_WGMMA_LINE_BYTES;
        const twk_u32 x = corner->element + box * LINE_ELEMENTS;
        if (multicasts) twk_tma_multicast(to, haul->map, x, corner->line, corner->plane, slot->full, sharers);
        else twk_tma_load(to, haul->map, x, corner->line, corner->plane, slot->full);
    }
}

#endif

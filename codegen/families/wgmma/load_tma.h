/* Where an input's boxes lie for one step of K, and their loads by TMA. */
#ifndef TWK_WGMMA_LOAD_TMA_H
#define TWK_WGMMA_LOAD_TMA_H

#include "wgmma/pipeline.h"
#include "wgmma/scheduler.h"

/* Where the first box starts. */
typedef struct twk_box_coord {
    twk_u32 element, line;
    twk_i64 plane;
} twk_box_coord;

TWK_FN twk_box_coord twk_box_coord_of(const twk_wgmma_args *args, const twk_tile_shape shape, const twk_u32 side,
                                      const twk_tile *tile, const twk_k_segment *segment) {
    const twk_wgmma_input *input = &args->input[side];
    const twk_u32 free = side == TWK_A ? tile->row : tile->column, k = segment->inner_step * shape.k;
    return {input->k_major ? k : free, input->k_major ? free : k,
            input->first_plane + twk_offset(&args->epilogue.batch, side, tile->batch) +
                twk_offset(&args->scheduler.outer_k, side, segment->outer_step)};
}

TWK_FN void twk_advance_coord(const twk_wgmma_input *input, twk_box_coord *coord) {
    coord->element += input->step_elements;
    coord->line += input->step_lines;
}

TWK_FN const twk_u8 *twk_box_address(const twk_wgmma_input *input, const twk_box_coord *coord, int element_bytes) {
    return input->base + coord->plane * input->plane_stride + coord->line * input->line_stride +
           (twk_i64)coord->element * element_bytes;
}

/* In its line, or else more than a segment takes. */
TWK_FN twk_i32 twk_bytes_left(const twk_wgmma_input *input, const twk_box_coord *coord, int element_bytes) {
    return (twk_i32)twk_min_i64(input->line_length - (twk_i64)coord->element * element_bytes, 1 << 30);
}

/* The same place in a box, `line` lines further on. That shares no bit with the line that it is in. */
TWK_FN twk_shared twk_line_further(twk_shared to, twk_u32 line) {
    return (to ^ line % 8 * 16) + line * TWK_WGMMA_LINE_BYTES;
}

/* Of each box, a block loads one part, for all the blocks that share it. */
typedef struct twk_multicast {
    twk_u32 line, offset; /* where the part starts, in the box and in the stage */
    twk_u32 mask;         /* of those blocks, or 0 */
} twk_multicast;

TWK_FN twk_multicast twk_multicast_of(const twk_wgmma_args *args, twk_u32 side) {
    const twk_wgmma_input *input = &args->input[side];
    const twk_block_coord block = twk_block_coord_of(&args->scheduler);
    const twk_u32 line = (side == TWK_A ? block.n : block.m) * input->part_lines;
    return {line, input->stage_offset + line * TWK_WGMMA_LINE_BYTES,
            input->multicast_mask << (side == TWK_A ? block.m : block.n * args->scheduler.cluster_m.value)};
}

/* What each step of one tile loads. TMA takes several times as long to fill a line with zeros as to load it, so a tile
 * at the edge leaves out the lines, or else the boxes, that the input lacks. They only feed unused accumulators. */
typedef struct twk_transaction {
    const twk_tensor_map *map;
    twk_u32 boxes; /* of which this block loads a part */
    twk_u32 bytes; /* that land in a stage, from all the blocks */
} twk_transaction;

TWK_FN twk_transaction twk_transaction_of(const twk_wgmma_args *args, const twk_tile_shape shape, const twk_u32 side,
                                          const twk_tile *tile, twk_u32 part_line) {
    const twk_wgmma_input *input = &args->input[side];
    const twk_u32 left = twk_max_i32(input->extent - (side == TWK_A ? tile->row : tile->column), 0);
    if (shape.element_bytes == 2 && !input->k_major) {
        enum { LINE_ELEMENTS = TWK_WGMMA_LINE_BYTES / 2 };
        const twk_u32 boxes = twk_min_u32((left + LINE_ELEMENTS - 1) / LINE_ELEMENTS, input->boxes);
        return {&args->input_map[side], boxes, boxes * shape.k * TWK_WGMMA_LINE_BYTES};
    }
    return {left < part_line + input->part_lines ? &args->edge_map[side] : &args->input_map[side],
            left > part_line ? input->boxes : 0, twk_min_u32(left, input->box_lines) * shape.k * shape.element_bytes};
}

/* One thread loads this block's part of each box. */
TWK_FN void twk_load_boxes(const twk_wgmma_args *args, const twk_tile_shape shape, const twk_u32 side,
                           const twk_transaction *transaction, const twk_box_coord *coord,
                           const twk_producer_state *state, twk_multicast multicast, const bool multicasts) {
    const int line_elements = TWK_WGMMA_LINE_BYTES / shape.element_bytes;
    const int longest_line = twk_max_i32(shape.k, shape.element_bytes != 2 ? 0 : side == TWK_A ? shape.m : shape.n);
    twk_mbarrier_arrive_expect_tx(state->full, transaction->bytes);
    TWK_UNROLL
    for (int box = 0; box * line_elements < longest_line; box++) {
        if (box >= transaction->boxes) break;
        const twk_shared to = state->data + multicast.offset + box * args->input[side].box_lines * TWK_WGMMA_LINE_BYTES;
        const twk_u32 x = coord->element + box * line_elements;
        if (multicasts)
            twk_tma_multicast(to, transaction->map, x, coord->line, coord->plane, state->full, multicast.mask);
        else twk_tma_load(to, transaction->map, x, coord->line, coord->plane, state->full);
    }
}

TWK_FN void twk_load_segment(const twk_wgmma_args *args, const twk_tile_shape shape, const twk_u32 side,
                             const twk_transaction *transaction, twk_box_coord coord, twk_u32 steps,
                             twk_producer_state state, twk_multicast multicast, const bool multicasts) {
    TWK_ROLLED
    do {
        twk_producer_acquire(&state);
        twk_load_boxes(args, shape, side, transaction, &coord, &state, multicast, multicasts);
        twk_producer_advance(args, &state);
        twk_advance_coord(&args->input[side], &coord);
    } while (--steps);
}

#endif

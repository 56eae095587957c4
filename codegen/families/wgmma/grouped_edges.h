/* The edges of a group, which a tensor map does not know of. Ragged columns are loaded in small boxes, as many as a
 * tile needs. The steps at the ends of a ragged K are loaded whole, and the consumers zero what is not the group's. */
#ifndef TWK_WGMMA_GROUPED_EDGES_H
#define TWK_WGMMA_GROUPED_EDGES_H

#include "common/lanes.h"
#include "wgmma/grouped_scheduler.h"
#include "wgmma/load_tma.h"

/* For one thread. A box has two granules, by the edge map, but for a last one that needs only one. The blocks of a
 * cluster take the boxes in turn. Where a stage has room for only part of the last, it overlaps the one before. */
TWK_FN void twk_load_ragged_columns(const twk_wgmma_args *args, const twk_tile_shape shape,
                                    const twk_grouped_tile *tile, twk_box_coord coord, twk_producer_state state,
                                    const bool multicasts) {
    const twk_wgmma_input *input = &args->input[TWK_B];
    const twk_u32 tall = input->edge_lines, line_elements = TWK_WGMMA_LINE_BYTES / shape.element_bytes;
    const twk_u32 last = (tile->columns - 1) / tall * tall;
    const twk_u32 last_lines = tile->columns - last > input->part_lines ? tall : input->part_lines;
    const twk_tensor_map *last_map = last_lines == tall ? &args->edge_map[TWK_B] : &args->input_map[TWK_B];
    const twk_u32 last_line = twk_min_u32(last, input->box_lines - last_lines);
    const twk_u32 own_line = twk_block_coord_of(&args->scheduler).m * tall, stride = args->multicast_blocks * tall;
    const auto load = [&](const twk_tensor_map *map, twk_u32 line) {
        TWK_UNROLL
        for (twk_u32 box = 0; box * line_elements < shape.k; box++) {
            const twk_shared to =
                state.data + input->stage_offset + (box * input->box_lines + line) * TWK_WGMMA_LINE_BYTES;
            const twk_u32 x = coord.element + box * line_elements, y = coord.line + line;
            if (multicasts) twk_tma_multicast(to, map, x, y, coord.plane, state.full, input->multicast_mask);
            else twk_tma_load(to, map, x, y, coord.plane, state.full);
        }
    };
    TWK_ROLLED
    for (twk_u32 step = 0; step < tile->steps; step++, coord.element += shape.k) {
        twk_producer_acquire(&state);
        twk_mbarrier_arrive_expect_tx(state.full, (last + last_lines) * shape.k * shape.element_bytes);
        twk_u32 line = own_line;
        TWK_ROLLED
        for (; line < last; line += stride) load(&args->edge_map[TWK_B], line);
        if (line == last) load(last_map, last_line);
        twk_producer_advance(args, &state);
    }
}

/* Keeps the 16-bit elements from `low` to before `high` of the eight. */
TWK_FN twk_u32x4 twk_keep_halves(twk_u32x4 halves, twk_i32 low, twk_i32 high) {
    TWK_UNROLL
    for (int i = 0; i < 8; i++)
        if (i < low || i >= high) halves[i / 2] &= i % 2 ? 0x0000ffffU : 0xffff0000U;
    return halves;
}

/* Zeros all of an input in a stage but K from `low` to before `high`. Both inputs need it, since 0 * NaN is NaN. */
TWK_FN void twk_trim_input(const twk_wgmma_input *input, const twk_tile_shape shape, twk_u8 *stage, twk_i32 low,
                           twk_i32 high, twk_u32 thread, const twk_u32 threads) {
    enum { LINE_VECTORS = TWK_WGMMA_LINE_BYTES / 16 };
    TWK_ROLLED
    for (twk_u32 box = 0; box < input->boxes; box++) {
        twk_u32x4 *vectors = (twk_u32x4 *)(stage + input->stage_offset) + box * input->box_lines * LINE_VECTORS;
        if (!input->k_major) {
            TWK_UNROLL
            for (twk_u32 i = 0; i < shape.k * LINE_VECTORS; i += threads) {
                const twk_i32 k = (i + thread) / LINE_VECTORS;
                if (k < low || k >= high) vectors[i + thread] = twk_word(0);
            }
            continue;
        }
        /* A thread's vectors all have one place in the swizzle's pattern, and so one k. */
        const twk_i32 k = 8 * (box * LINE_VECTORS + (thread ^ thread / LINE_VECTORS) % LINE_VECTORS);
        if (k >= low && k + 8 <= high) continue;
        const twk_u32x4 mask = twk_keep_halves(twk_words(~0U, ~0U, ~0U, ~0U), low - k, high - k);
        TWK_ROLLED
        for (twk_u32 i = thread; i < input->box_lines * LINE_VECTORS; i += threads) {
            const twk_u32x4 x = vectors[i];
            vectors[i] = twk_words(x[0] & mask[0], x[1] & mask[1], x[2] & mask[2], x[3] & mask[3]);
        }
    }
}

/* A tile's last step comes first, and then the others in order, so both edges are in the ring before the main loop
 * starts. `thread` counts the `threads` that share the tile, and `barrier` is theirs alone. */
TWK_FN void twk_trim_edges(const twk_wgmma_args *args, const twk_tile_shape shape, const twk_grouped_tile *tile,
                           twk_pipeline_state state, twk_u32 thread, const twk_u32 threads, twk_u32 barrier) {
    if (tile->head == 0 && tile->spare == 0) return;
    const twk_u32 edges = tile->head > 0 && tile->steps > 1 ? 2 : 1;
    TWK_ROLLED
    for (twk_u32 edge = 0; edge < edges; edge++, twk_advance(args, &state)) {
        twk_u8 *stage = twk_shared_memory + TWK_WGMMA_HEADER_BYTES + state.stage * args->stage_bytes;
        const twk_i32 low = edge == edges - 1 ? tile->head : 0, high = shape.k - (edge == 0 ? tile->spare : 0);
        twk_mbarrier_wait(twk_barrier_at(twk_header()->full, state.stage), state.phase);
        TWK_ROLLED
        for (int side = TWK_A; side <= TWK_B; side++)
            twk_trim_input(&args->input[side], shape, stage, low, high, thread, threads);
    }
    twk_fence_async_proxy();
    asm volatile("bar.sync %0, %1;" ::"r"(barrier), "r"(threads) : "memory");
}

#endif

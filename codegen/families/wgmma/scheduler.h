/* The common tile scheduler, for clusters: which tile, and which steps of K, a block takes of each unit of work. */
#ifndef TWK_WGMMA_SCHEDULER_H
#define TWK_WGMMA_SCHEDULER_H

#include "wgmma/args.h"

/* An instance's tile. Every function that takes one is given a constant. */
typedef struct twk_tile_shape {
    int m, n, k, element_bytes;
} twk_tile_shape;

/* Most tables have one mode or none, and for a lone warp a loop's chain of loads is slow. */
template <typename Table> TWK_FN twk_i64 twk_offset(const Table *modes, int tensor, twk_u32 index) {
    return modes->count <= 1 ? index * modes->stride[tensor][0] : twk_wrapped_offset(modes, tensor, index);
}

/* This block's place in its cluster, and the cluster's in the grid, which is also its first unit of work. */
typedef struct twk_block_coord {
    twk_u32 m, n, k, cluster;
} twk_block_coord;

TWK_FN twk_block_coord twk_block_coord_of(const twk_wgmma_scheduler *scheduler) {
    twk_block_coord block;
    block.cluster = twk_block_x();
    block.m = twk_take_digit(&block.cluster, scheduler->cluster_m);
    block.n = twk_take_digit(&block.cluster, scheduler->cluster_n);
    block.k = twk_take_digit(&block.cluster, scheduler->cluster_k);
    return block;
}

TWK_FN twk_u32 twk_first_work(const twk_wgmma_scheduler *scheduler) { return twk_block_coord_of(scheduler).cluster; }

typedef struct twk_tile {
    twk_u32 row, column, batch, slice;
    twk_u32 first_step, steps;
} twk_tile;

TWK_FN twk_tile twk_tile_of(const twk_wgmma_scheduler *scheduler, const twk_tile_shape shape, twk_u32 index) {
    const twk_block_coord block = twk_block_coord_of(scheduler);
    const twk_work_tile work = twk_schedule_tile(&scheduler->tiles, index, TWK_RASTER_SERPENTINE);
    const twk_u32 first_step = (work.slice * scheduler->cluster_k.value + block.k) * scheduler->slice_steps;
    return {(work.row * scheduler->cluster_m.value + block.m) * shape.m,
            (work.column * scheduler->cluster_n.value + block.n) * shape.n,
            work.batch,
            work.slice,
            first_step,
            twk_min_u32(scheduler->slice_steps, scheduler->steps - first_step)};
}

/* Steps that lie in one plane of each input. One warp alone issues an instruction only every five cycles or so, and a
 * small tile's step takes 250. So the producer goes by segments, within which a step only adds to a few registers. */
typedef struct twk_k_segment {
    twk_u32 inner_step, outer_step, steps;
} twk_k_segment;

/* Takes the next one off the front of a tile's steps. */
TWK_FN twk_k_segment twk_take_k_segment(const twk_wgmma_scheduler *scheduler, twk_tile *tile) {
    enum { MAX_STEPS = 1 << 16 }; /* so that 32 bits count its bytes along a line */
    twk_k_segment segment;
    segment.outer_step = tile->first_step;
    segment.inner_step = twk_take_digit(&segment.outer_step, scheduler->inner_steps);
    segment.steps = twk_min_u32(twk_min_u32(tile->steps, MAX_STEPS), scheduler->inner_steps.value - segment.inner_step);
    tile->first_step += segment.steps;
    tile->steps -= segment.steps;
    return segment;
}

#endif

/* The tile scheduler of a grouped kernel. One warp reads the offsets and works out the block's tiles, a few ahead of
 * the warps that load and multiply them, which take them from a queue in shared memory. */
#ifndef TWK_WGMMA_GROUPED_SCHEDULER_H
#define TWK_WGMMA_GROUPED_SCHEDULER_H

#include "wgmma/grouped_args.h"
#include "wgmma/pipeline.h"
#include "wgmma/scheduler.h"

enum { TWK_QUEUE_SLOTS = 4, TWK_LOADING_WARPS = 2 };

/* Its steps start at `first_k`. The first `head` elements of them, and the last `spare`, belong to other groups. */
typedef struct twk_grouped_tile {
    twk_u32 row, column, group, columns;
    twk_u32 first_k, steps, head, spare; /* with no steps, the block's work is over */
} twk_grouped_tile;

typedef struct twk_tile_queue {
    twk_u64 full[TWK_QUEUE_SLOTS], empty[TWK_QUEUE_SLOTS];
    twk_grouped_tile tile[TWK_QUEUE_SLOTS];
} twk_tile_queue;

static_assert(sizeof(twk_shared_header) + sizeof(twk_tile_queue) <= TWK_WGMMA_HEADER_BYTES, "the queue must fit");

TWK_FN twk_tile_queue *twk_queue(void) { return (twk_tile_queue *)(twk_header() + 1); }

/* For one thread. */
TWK_FN void twk_init_queue(twk_u32 consumer_warps) {
    twk_init_barriers(twk_queue()->full, TWK_QUEUE_SLOTS, 1);
    twk_init_barriers(twk_queue()->empty, TWK_QUEUE_SLOTS, TWK_LOADING_WARPS + consumer_warps);
    twk_fence_mbarrier_init();
}

/* `turn` counts the block's tiles. */
TWK_FN void twk_push_tile(twk_u32 turn, const twk_grouped_tile *tile) {
    const twk_u32 slot = turn % TWK_QUEUE_SLOTS;
    twk_mbarrier_wait(twk_barrier_at(twk_queue()->empty, slot), turn / TWK_QUEUE_SLOTS % 2 ^ 1);
    if (twk_lane() == 0) {
        twk_queue()->tile[slot] = *tile;
        twk_mbarrier_arrive(twk_barrier_at(twk_queue()->full, slot));
    }
    __syncwarp();
}

/* The shuffles tell the compiler that each field is the same in every lane. */
TWK_FN twk_grouped_tile twk_pop_tile(twk_u32 turn) {
    const twk_u32 slot = turn % TWK_QUEUE_SLOTS;
    twk_mbarrier_wait(twk_barrier_at(twk_queue()->full, slot), turn / TWK_QUEUE_SLOTS % 2);
    const twk_u32 own = ((const twk_any_u32 *)&twk_queue()->tile[slot])[twk_lane() % 8];
    const auto field = [=](int index) { return __shfl_sync(0xffffffffU, own, index); };
    const twk_grouped_tile tile = {field(0), field(1), field(2), field(3), field(4), field(5), field(6), field(7)};
    __syncwarp();
    if (twk_lane() == 0) twk_mbarrier_arrive(twk_barrier_at(twk_queue()->empty, slot));
    return tile;
}

/* An empty group still takes a step, all of which is spare. */
TWK_FN twk_grouped_tile twk_tile_along_k(const twk_wgmma_grouped_args *args, const twk_tile_shape shape,
                                         const twk_group *group, twk_u32 work) {
    const twk_tile tile = twk_tile_of(&args->dense.scheduler, shape, work);
    const twk_u32 head = group->begin & (args->k_granule - 1), length = head + group->end - group->begin;
    const twk_u32 steps = length ? (length - 1) / shape.k + 1 : 1;
    const twk_u32 columns = twk_min_u32(twk_max_i32(args->dense.epilogue.n - tile.column, 0), shape.n);
    return {tile.row, tile.column, group->number, columns, group->begin - head, steps, head, steps * shape.k - length};
}

/* A group's strips are as even as whole granules allow. */
TWK_FN twk_grouped_tile twk_tile_along_columns(const twk_wgmma_grouped_args *args, const twk_tile_shape shape,
                                               const twk_u32 granule, const twk_group *group, twk_u32 work) {
    const twk_wgmma_scheduler *scheduler = &args->dense.scheduler;
    const twk_u32 size = group->end - group->begin, strips = twk_strips_of(&args->offsets, size);
    const twk_group_tile at = twk_schedule_in_group(&args->offsets, group, work, args->strip_work, args->band_strips);
    twk_u32 first = 0, granules = (size + granule - 1) / granule;
    if (strips > 1) {
        const twk_u32 each = granules / strips, extra = granules % strips;
        first = (at.strip * each + twk_min_u32(at.strip, extra)) * granule;
        granules = each + (at.strip < extra);
    }
    const twk_u32 row = (at.across * scheduler->cluster_m.value + twk_block_coord_of(scheduler).m) * shape.m;
    return {row, group->begin + first, group->number, twk_min_u32(granules * granule, size - first),
            0,   scheduler->steps};
}

TWK_FN void twk_schedule_groups(const twk_wgmma_grouped_args *args, const twk_tile_shape shape, const twk_u32 granule,
                                const bool may_have_ragged_k) {
    const twk_wgmma_scheduler *scheduler = &args->dense.scheduler;
    const twk_group_index index = twk_index_groups(&args->offsets);
    TWK_ROLLED
    for (twk_u32 turn = 0, work = twk_first_work(scheduler);; turn++, work += scheduler->clusters) {
        const twk_u32 strip = twk_divide(work, args->strip_work);
        twk_grouped_tile tile = {};
        if (strip < index.strips) {
            const twk_group group = twk_find_group(&args->offsets, &index, strip);
            tile = may_have_ragged_k && args->has_ragged_k ? twk_tile_along_k(args, shape, &group, work)
                                                           : twk_tile_along_columns(args, shape, granule, &group, work);
        }
        twk_push_tile(turn, &tile);
        if (tile.steps == 0) return;
    }
}

#endif

/* The wgmma family's walk over tiles and its ring of stages.
 *
 * The kernel first defines TILE_M, TILE_N, TILE_K, ELEMENT_BYTES, WARPGROUPS, TEAMS and PIECE_BYTES, which are as in
 * twk_wgmma_needs. */
#ifndef TWK_WGMMA_PIPELINE_H
#define TWK_WGMMA_PIPELINE_H

#include "wgmma/args.h"
#include "wgmma/ptx.h"

enum {
    LINE_ELEMENTS = TWK_WGMMA_LINE_BYTES / ELEMENT_BYTES,
    TEAM_WARPS = 4 * WARPGROUPS,
    CONSUMER_WARPS = TEAMS * TEAM_WARPS,
    PRODUCER_WARPS = 4,
    PRODUCER_THREADS = 32 * PRODUCER_WARPS,
    SHIFTING_WARPS = PRODUCER_WARPS - 1
};

typedef struct twk_shared_header {
    twk_u64 full[TWK_WGMMA_MAX_STAGES], empty[TWK_WGMMA_MAX_STAGES], landed[TWK_WGMMA_MAX_STAGES];
    twk_u64 turn[2], delivered[CONSUMER_WARPS];
    twk_u8 *row_address[CONSUMER_WARPS][TWK_WGMMA_WARP_ROWS];
} twk_shared_header;

/* The header, then the stages, then each consumer warp's strips, then the inbox. */
extern __shared__ TWK_ALIGNED(1024) twk_u8 twk_shared_memory[];

TWK_FN twk_shared_header *twk_header(void) { return (twk_shared_header *)twk_shared_memory; }
TWK_FN twk_shared twk_full(twk_u32 stage) { return twk_shared_address(twk_header()->full) + 8 * stage; }
TWK_FN twk_shared twk_empty(twk_u32 stage) { return twk_shared_address(twk_header()->empty) + 8 * stage; }
TWK_FN twk_shared twk_turn(twk_u32 team) { return twk_shared_address(twk_header()->turn) + 8 * team; }
TWK_FN twk_shared twk_delivered(twk_u32 warp) { return twk_shared_address(twk_header()->delivered) + 8 * warp; }

TWK_FN twk_shared twk_stage_address(const twk_wgmma_args *args, twk_u32 stage) {
    return twk_shared_address(twk_shared_memory) + TWK_WGMMA_HEADER_BYTES + stage * args->stage_bytes;
}

TWK_FN bool twk_gathers(const twk_wgmma_args *args) { return PIECE_BYTES < 16 && args->loading == TWK_LOAD_GATHERED; }
TWK_FN bool twk_realigns(const twk_wgmma_args *args) { return PIECE_BYTES < 16 && args->loading == TWK_LOAD_REALIGNED; }

typedef struct twk_ring {
    twk_u32 stage, parity;
} twk_ring;

TWK_FN void twk_ring_step(const twk_wgmma_args *args, twk_ring *ring) {
    if (++ring->stage < args->stages.value) return;
    ring->stage = 0;
    ring->parity ^= 1;
}

TWK_FN void twk_ring_skip(const twk_wgmma_args *args, twk_ring *ring, twk_u32 steps) {
    twk_u32 laps = ring->stage + steps;
    ring->stage = twk_take_digit(&laps, args->stages);
    ring->parity ^= laps & 1;
}

TWK_FN twk_i64 twk_offset(const twk_wgmma_modes *modes, const twk_i64 *strides, twk_u32 index) {
    if (modes->count == 1) return index * strides[0];
    twk_i64 offset = 0;
    twk_u32 i = 0;
    TWK_ROLLED
    do offset += twk_take_digit(&index, modes->length[i]) * strides[i];
    while (++i < modes->count);
    return offset;
}

TWK_FN const twk_u8 *twk_d_address(const twk_wgmma_output *output, const twk_wgmma_tensor *d, twk_u32 batch,
                                   twk_u32 row, twk_u32 column) {
    return d->base + twk_offset(&output->batch, d->batch, batch) + twk_offset(&output->rows, d->row, row) +
           column * d->column[0];
}

TWK_FN bool twk_has_ds(const twk_wgmma_output *output) { return output->tile_d_count + output->chunk_d_count > 0; }

/* This block's place in its cluster, and the cluster's in the grid. */
typedef struct twk_place {
    twk_u32 m, n, k, cluster;
} twk_place;

TWK_FN twk_place twk_find_place(const twk_wgmma_walk *walk) {
    twk_place place;
    place.cluster = twk_block_x();
    place.m = twk_take_digit(&place.cluster, walk->cluster_m);
    place.n = twk_take_digit(&place.cluster, walk->cluster_n);
    place.k = twk_take_digit(&place.cluster, walk->cluster_k);
    return place;
}

typedef struct twk_tile {
    twk_u32 row, column, batch, split;
    twk_u32 first_step, steps;
} twk_tile;

/* Every other band is crossed backwards, so that it starts on the columns that are still in L2. */
TWK_FN twk_tile twk_find_tile(const twk_wgmma_walk *walk, twk_u32 job) {
    const twk_place place = twk_find_place(walk);
    twk_tile tile;
    twk_u32 band = twk_take_digit(&job, walk->matrix_jobs);
    tile.batch = twk_take_digit(&job, walk->batches);
    tile.split = job;
    twk_u32 across = twk_take_digit(&band, walk->band_jobs);
    const twk_u32 down = twk_take_digit(&across, band == walk->last_band ? walk->last_band_height : walk->band_height);
    if (band % 2) across = walk->jobs_across - 1 - across;
    tile.row = ((band * walk->band_height.value + down) * walk->cluster_m.value + place.m) * TILE_M;
    tile.column = (across * walk->cluster_n.value + place.n) * TILE_N;
    tile.first_step = (tile.split * walk->cluster_k.value + place.k) * walk->slice_steps;
    tile.steps = twk_min_u32(walk->slice_steps, walk->steps - tile.first_step);
    return tile;
}

TWK_FN void twk_init_barriers(const twk_u64 *barriers, const int count, twk_u32 arrivals) {
    TWK_UNROLL
    for (int i = 0; i < count; i++) twk_mbarrier_init(twk_shared_address(barriers) + 8 * i, arrivals);
}

/* One thread does each part. Lanes that each initialised a barrier would take turns, at 50 cycles a turn. */
TWK_FN void twk_init_part(const twk_wgmma_args *args, twk_u32 part) {
    const twk_shared_header *header = twk_header();
    const twk_u32 odd_inputs = !!args->input[TWK_A].piece_bytes + !!args->input[TWK_B].piece_bytes;
    if (part == 0) {
        twk_init_barriers(header->full, TWK_WGMMA_MAX_STAGES,
                          2 - odd_inputs + (twk_realigns(args) ? SHIFTING_WARPS : odd_inputs * PRODUCER_THREADS));
    } else if (part == 1) {
        twk_init_barriers(header->empty, TWK_WGMMA_MAX_STAGES, args->releasers * TEAM_WARPS);
    } else if (part == 2) {
        if (TEAMS > 1) twk_init_barriers(header->turn, TEAMS, TEAM_WARPS);
        else twk_init_barriers(header->delivered, CONSUMER_WARPS, 1);
        if (twk_realigns(args)) twk_init_barriers(header->landed, TWK_WGMMA_MAX_STAGES, 1);
    }
    twk_mbarrier_publish();
}

TWK_FN void twk_prefetch_maps(const twk_wgmma_args *args) {
    TWK_UNROLL
    for (int side = TWK_A; side <= TWK_B; side++) {
        if (twk_realigns(args) || !args->input[side].piece_bytes) twk_prefetch_map(&args->input_map[side]);
        if (args->input[side].edge_lines) twk_prefetch_map(&args->edge_map[side]);
    }
    if (args->output.by_tma) twk_prefetch_map(&args->e_map);
}

TWK_FN bool twk_is_clustered(const twk_wgmma_args *args) { return args->releasers * args->walk.cluster_k.value > 1; }

/* Called by every thread. The consumers set up the barriers while the producer works out its first loads. */
TWK_FN void twk_start_pipeline(const twk_wgmma_args *args, twk_u32 warp) {
    if (warp >= PRODUCER_WARPS && twk_elect()) {
        if (warp == PRODUCER_WARPS + 3) twk_prefetch_maps(args);
        else twk_init_part(args, warp - PRODUCER_WARPS);
    }
    __syncwarp();
    if (twk_is_clustered(args)) twk_cluster_arrive();
}

/* Called once by every thread, before it uses a barrier. */
TWK_FN void twk_await_pipeline(const twk_wgmma_args *args) {
    if (twk_is_clustered(args)) twk_cluster_wait();
    else asm volatile("barrier.sync 0;" ::: "memory");
}

#endif

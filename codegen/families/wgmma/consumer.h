/* The wgmma family's consumers. The kernel first defines what wgmma/multiply.h needs, PLAIN_DTYPE and SWAPS. */
#ifndef TWK_WGMMA_CONSUMER_H
#define TWK_WGMMA_CONSUMER_H

#include "wgmma/odd_store.h"
#include "wgmma/split.h"
#include "wgmma/turned_store.h"

/* Registers cannot be indexed, so the loop over chunks always works on the first, and the others move there in turn. */
TWK_FN void twk_move_to_front(float x[SLABS][SLAB_SUMS], const int index) {
    const int first = index % SLAB_CHUNKS * CHUNK_VALUES;
    TWK_UNROLL
    for (int v = 0; v < CHUNK_VALUES; v++) {
        x[0][v] = first + v < SLAB_SUMS ? x[index / SLAB_CHUNKS][first + v] : 0;
        asm volatile("" : "+f"(x[0][v])); /* keeps it a branch, and not a select among all the chunks */
    }
}

TWK_FN void twk_bring_chunk(float x[SLABS][SLAB_SUMS], twk_u32 index) {
    static_assert(CHUNKS <= 8, "a chunk has no branch");
    if (CHUNKS > 2 && index == 1) twk_move_to_front(x, 1);
    else if (CHUNKS > 3 && index == 2) twk_move_to_front(x, 2);
    else if (CHUNKS > 4 && index == 3) twk_move_to_front(x, 3);
    else if (CHUNKS > 5 && index == 4) twk_move_to_front(x, 4);
    else if (CHUNKS > 6 && index == 5) twk_move_to_front(x, 5);
    else if (CHUNKS > 7 && index == 6) twk_move_to_front(x, 6);
    else twk_move_to_front(x, CHUNKS - 1);
}

/* The general epilogue. It is a rolled loop, so its many branches are compiled once. */
TWK_FN void twk_finish_chunks(const twk_wgmma_args *args, twk_consumer *consumer, const twk_share *share,
                              bool is_applied, float x[SLABS][SLAB_SUMS]) {
    const twk_wgmma_output *output = &args->output;
    TWK_ROLLED
    for (twk_u32 index = 0;;) {
        const twk_u32 row = share->row + index / SLAB_CHUNKS * SLAB_ROWS;
        const twk_u32 skipped = index % SLAB_CHUNKS * TWK_WGMMA_CHUNK_COLUMNS;
        if (row >= output->m) return;
        if (skipped < share->columns) {
            const twk_chunk chunk = {row,
                                     share->column + skipped,
                                     share->batch,
                                     twk_min_u32(TWK_WGMMA_WARP_ROWS, output->m - row),
                                     twk_min_u32(TWK_WGMMA_CHUNK_COLUMNS, share->columns - skipped),
                                     share->e_offset};
            const bool fills_box = TILE_N % TWK_WGMMA_CHUNK_COLUMNS == 0 || chunk.columns == TWK_WGMMA_CHUNK_COLUMNS;
            if (!is_applied) twk_apply_epilogue(output, &chunk, x[0]);
            if (SWAPS && output->e_kind == TWK_E_TURNED_HALVES)
                twk_turn_chunk(args, consumer, &chunk, x[0], CHUNK_VALUES);
            else if (!SWAPS && output->e_kind == TWK_E_PLAIN_HALVES && fills_box)
                twk_store_box(args, consumer, row, chunk.column, chunk.e_offset, x[0], TWK_E_PLAIN_HALVES);
            else twk_store_chunk(args, consumer, chunk, x[0]);
        }
        if (++index == CHUNKS) return;
        twk_bring_chunk(x, index);
    }
}

TWK_FN void twk_finish_share(const twk_wgmma_args *args, twk_consumer *consumer, const twk_share *share,
                             twk_sum sums[SLABS][SLAB_SUMS]) {
    const twk_wgmma_output *output = &args->output;
    float x[SLABS][SLAB_SUMS];
    if (TEAMS == 1 && args->walk.cluster_k.value > 1 && !twk_add_in_cluster(args, consumer->warp, sums)) return;
    twk_scale_sums(&output->ops, sums, x);
    twk_apply_tile_ds(args, consumer, share, x);
    const bool is_applied = twk_try_to_activate(output, x);
    const bool is_odd = TILE_N >= TWK_WGMMA_CHUNK_COLUMNS && output->e_kind == TWK_E_ODD_HALVES;
    if (!is_applied || output->e_kind == TWK_E_GENERAL || (is_odd && share->columns < TILE_N))
        twk_finish_chunks(args, consumer, share, is_applied, x);
    else if (SWAPS) twk_store_turned(args, consumer, share, x);
    else if (output->e_kind == TWK_E_PLAIN_HALVES) twk_store_plainly(args, consumer, share, x, TWK_E_PLAIN_HALVES);
    else if (output->e_kind == TWK_E_PLAIN_WORDS) twk_store_plainly(args, consumer, share, x, TWK_E_PLAIN_WORDS);
    else if (is_odd) twk_store_oddly(args, consumer, share, x);
    else twk_scatter_halves(args, consumer, share, x);
}

TWK_FN twk_share twk_find_share(const twk_wgmma_output *output, const twk_consumer *consumer, const twk_tile *tile) {
    twk_share share;
    share.row = tile->row + twk_first_slab(consumer) * SLAB_ROWS + consumer->warp % 4 * TWK_WGMMA_WARP_ROWS;
    share.column = tile->column;
    share.batch = tile->batch;
    share.columns =
        share.row < output->m && share.column < output->n ? twk_min_u32(TILE_N, output->n - share.column) : 0;
    share.e_offset = twk_offset(&output->batch, output->e.batch, tile->batch) + tile->split * output->split_stride;
    return share;
}

/* Under ping-pong the teams take every other tile of the block, and each waits for the other's turn to end. */
TWK_FN void twk_consume(const twk_wgmma_args *args, twk_u32 warp) {
    const twk_wgmma_walk *walk = &args->walk;
    twk_consumer consumer = {warp, {0, 0}, 0};
    const twk_u32 team = twk_team(&consumer), first_job = twk_find_place(walk).cluster + team * walk->clusters;
    twk_u32 turn_parity = team ^ 1;
    if (team > 0 && first_job >= walk->jobs) twk_await_pipeline(args);
    if (team > 0) twk_ring_skip(args, &consumer.ring, walk->steps);
    for (twk_u32 job = first_job; job < walk->jobs; job += TEAMS * walk->clusters, turn_parity ^= 1) {
        const twk_tile tile = twk_find_tile(walk, job);
        const twk_share share = twk_find_share(&args->output, &consumer, &tile);
        twk_sum sums[SLABS][SLAB_SUMS];

        twk_clear(sums);
        if (job == first_job) {
            twk_await_pipeline(args);
            twk_grid_dependency_wait();
            twk_launch_dependent_grids();
        }
        if (TEAMS > 1) twk_mbarrier_wait(twk_turn(team), turn_parity);
        twk_multiply(args, &consumer, tile.steps, sums);
        if (TEAMS > 1) twk_ring_skip(args, &consumer.ring, walk->steps);
        if (share.columns > 0) twk_finish_share(args, &consumer, &share, sums);
    }
    twk_tma_await_reads(0);
}

#endif

/* The cost model of the mma.sync and FMA contractions, in cycles of one multiprocessor. */
#include "families/common/cost.h"
#include "base/dtype.h"
#include "families/mma_sync/tiling.h"

enum { WIDE_COPY_BYTES = 16, WORD_BYTES = 4, WARP_LANES = 32 };

/* Fitted. Bandwidths are multiples of a copy's through the cache, and trips are idle memory's latencies. */
static const double LOAD_BANDWIDTH = 1.849, STORE_BANDWIDTH = 1.233;
static const double BLOCK_TRIPS = 5.28, PERSISTENT_BLOCK_TRIPS = 2.11, STAGE_TRIPS = 1.48, REDUCTION_TRIPS = 7.66;
static const double READ_START_BYTES = 12, WRITE_START_BYTES = 24;      /* what starting a run costs memory */
static const double COPIES_PER_CYCLE = 12, NARROW_COPIES_PER_CYCLE = 2; /* those cannot hide behind multiplications */
static const double STORE_CYCLES = 0.2, EPILOGUE_CYCLES = 0.4, D_CYCLES = 0.2, ACCUMULATOR_CYCLES = 0.04;
static const double BLOCK_CYCLES = 300, MAINLOOP_FACTOR = 1.02, FRAGMENT_ROWS = 3; /* loading them is worth this many */
static const double NARROW_TYPE_FACTOR = 1.35; /* their own instructions, not memory, set the pace */
static const double EXPOSED = 0.2, WAVE_OVERLAP = 1.1;

/* Estimates, from the kernels' instructions: shifting an input into place, the branches of a main loop that skips rows,
 * and copying an aligned input by elements. */
static const double SHIFTED_BYTES_PER_CYCLE = 48, SKIPPING_FACTOR = 1.06, ELEMENT_COPY_FACTOR = 1.05;
static const double SHIFT_TRIPS = 1.5;                         /* a shifted input is loaded while its block waits */
static const double RUN_STAGING_CYCLES = 0.05, RUN_CYCLES = 8; /* for each element, and for each run's ends */

/* What memory loses where a store ends inside a sector: the cost that was fitted for wgmma, less WRITE_START_BYTES. */
static const double TORN_SECTOR_BYTES = 41;

/* The L2 cache's work in moving pieces of this size, relative to whole lines: a unit for each sector and each line. */
static double cache_waste(double piece_bytes) {
    const double work = ceil(piece_bytes / TWI_SECTOR_BYTES) + ceil(piece_bytes / TWI_GPU_LINE_BYTES);
    return work / (piece_bytes * (1.0 / TWI_SECTOR_BYTES + 1.0 / TWI_GPU_LINE_BYTES));
}

/* Of a tile's side, on average, with the padding that it does not skip. */
static double multiplied_rows(const twi_tiling *tiling, int s) {
    const twi_tiled_side *side = &tiling->side[s];
    const int step = tiling->needs->row_step[s];
    const bool is_along_x = side->height == 1;
    const int64_t length = is_along_x ? side->x.size : side->y.size, extent = is_along_x ? side->run : side->height;
    const int64_t rows = is_along_x ? 1 : side->run, tiles = twi_ceil_div(length, extent);
    const int64_t last = length - (tiles - 1) * extent;
    return (double)((tiles - 1) * twi_round_up(extent * rows, step) + twi_round_up(last * rows, step)) / (double)tiles;
}

/* For each element. */
static double store_cycles(const twi_tiling *tiling, const twk_mma_sync_store *store, int64_t piece) {
    if (store->kind == TWK_MMA_SYNC_EPILOGUE) return EPILOGUE_CYCLES + D_CYCLES * tiling->folded->d_count;
    const double runs = store->kind == TWK_MMA_SYNC_RUNS ? RUN_STAGING_CYCLES + RUN_CYCLES / (double)piece : 0;
    return STORE_CYCLES / store->vector + runs;
}

/* For each byte of an unaligned E. Unless it is stored in runs, each of a warp's stores has ends of its own. */
static double torn_bytes(const twk_mma_sync_store *store, int64_t piece, double e_bytes) {
    if (store->kind == TWK_MMA_SYNC_RUNS) return TORN_SECTOR_BYTES / ((double)piece * e_bytes);
    if (store->kind == TWK_MMA_SYNC_EPILOGUE || store->vector * e_bytes >= WIDE_COPY_BYTES) return 0;
    return TORN_SECTOR_BYTES / ((double)twi_min(piece, (int64_t)WARP_LANES * store->vector) * e_bytes);
}

double twi_tiling_seconds(const twi_tiling *tiling, const twi_target *target, int splits, bool persistent) {
    const twi_folded *folded = tiling->folded;
    const twk_mma_sync_needs *needs = tiling->needs;
    const int *tile = tiling->instance->tile;
    const int64_t k = twi_min(twi_tiling_slices(tiling, splits).length, tiling->k.size);
    int64_t store_piece = 0;
    const twk_mma_sync_store store = twi_plan_store(tiling, splits > 1, &store_piece);
    const double e_bytes = (double)tw_dtype_size(folded->dtype[TWK_E]);
    const double cache_rate = twi_cache_bytes_per_cycle(target), latency = twi_latency_cycles(target);
    const bool is_narrow = needs->element_bytes < WORD_BYTES;

    double rows[2], loading = 0, memory_bytes = 0, slowdown = needs->row_step[0] < tile[0] ? SKIPPING_FACTOR : 1;
    for (int s = 0; s < 2; s++) {
        const twi_tiled_side *side = &tiling->side[s];
        rows[s] = (double)(side->x.size * side->y.size) / (double)side->tiles;
        const double bytes = rows[s] * (double)k * needs->element_bytes;
        const double piece = (double)side->load_piece * needs->element_bytes;
        if (side->is_aligned && side->copy_bytes < WIDE_COPY_BYTES) slowdown *= ELEMENT_COPY_FACTOR;
        const double copy_rate =
            is_narrow && side->copy_bytes < WIDE_COPY_BYTES ? NARROW_COPIES_PER_CYCLE : COPIES_PER_CYCLE;
        loading += bytes * cache_waste(piece) / (LOAD_BANDWIDTH * cache_rate) +
                   bytes / (side->is_shifted ? SHIFTED_BYTES_PER_CYCLE : side->copy_bytes * copy_rate);
        memory_bytes += (double)twi_elements(folded, s) * needs->element_bytes * (1 + READ_START_BYTES / piece);
    }
    const double e_piece = (double)store_piece * e_bytes;
    const double element_cycles = store_cycles(tiling, &store, store_piece);
    const double storing =
        rows[0] * rows[1] * (e_bytes * cache_waste(e_piece) / (STORE_BANDWIDTH * cache_rate) + element_cycles) +
        ACCUMULATOR_CYCLES * tile[0] * tile[1];
    memory_bytes += (double)twi_elements(folded, TWK_E) * e_bytes *
                    (1 + folded->d_count + WRITE_START_BYTES / e_piece + torn_bytes(&store, store_piece, e_bytes));
    const double flops =
        2 * multiplied_rows(tiling, 0) * multiplied_rows(tiling, 1) * (double)twi_round_up(k, needs->k_step);
    const double math = flops / needs->flops_per_cycle * twi_math_slowdown(target, twi_storage(folded->compute)) *
                        (MAINLOOP_FACTOR + FRAGMENT_ROWS / tile[0] + FRAGMENT_ROWS / tile[1]);

    /* A block keeps its multiprocessor busy for so long, and takes so long from start to end. */
    const double busy = twi_overlap(math, loading + storing, EXPOSED) + BLOCK_CYCLES;
    const double waiting = (double)twi_ceil_div(k, tile[2]) * STAGE_TRIPS * latency / (needs->stages - 1);
    const double shifting = (double)twi_ceil_div(k, tile[2]) * SHIFT_TRIPS * latency *
                            (tiling->side[0].is_shifted + tiling->side[1].is_shifted);
    const double alone = (persistent ? PERSISTENT_BLOCK_TRIPS : BLOCK_TRIPS) * latency + storing + shifting +
                         fmax(twi_overlap(math, loading, EXPOSED), waiting);

    const int64_t blocks = twi_tile_count(tiling) * splits;
    const int resident = twi_resident_blocks(tiling, target, twi_tiling_shared_bytes(tiling, &store, k, persistent));
    const double cycles =
        twi_overlap(twi_waves(target, blocks, 1) * busy, twi_waves(target, blocks, resident) * alone, EXPOSED) *
        slowdown / WAVE_OVERLAP;
    const bool is_paced_by_runs = store.kind == TWK_MMA_SYNC_RUNS && k <= TWI_MMA_SYNC_SHORT_K; /* counted above */
    const double pace = is_narrow && !is_paced_by_runs ? NARROW_TYPE_FACTOR : 1;
    const double memory = twi_memory_seconds(target, memory_bytes);
    const double seconds =
        twi_launch_seconds(target, TWI_PROLOGUE_TRIPS) + twi_overlap(cycles / target->clock_hz, memory, EXPOSED);
    const double reduction = twi_launch_seconds(target, REDUCTION_TRIPS) +
                             twi_memory_seconds(target, 2.0 * (double)blocks * store.staging_bytes);
    return seconds * pace + (splits > 1 ? reduction : 0);
}

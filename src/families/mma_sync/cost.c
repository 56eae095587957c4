/* The cost model of the mma.sync and FMA contractions, in cycles of one multiprocessor. */
#include "families/common/cost.h"
#include "base/dtype.h"
#include "families/mma_sync/tiling.h"

enum { WIDE_COPY_BYTES = 16, WORD_BYTES = 4, WARP_LANES = 32 };

/* Fitted. Bandwidths are multiples of a copy's through the cache, and trips are idle memory's latencies. */
static const double LOAD_BANDWIDTH = 3.4, STORE_BANDWIDTH = 2.96;
static const double BLOCK_TRIPS = 5.93, PERSISTENT_BLOCK_TRIPS = 4.86, STAGE_TRIPS = 4.59, REDUCTION_TRIPS = 7.02;
static const double STORE_CYCLES = 0.122, EPILOGUE_CYCLES = 0.4, D_CYCLES = 0.2, ACCUMULATOR_CYCLES = 0.0649;
static const double BLOCK_CYCLES = 193, MAINLOOP_FACTOR = 0.569, SKIPPING_FACTOR = 1.09;
static const double COPIES_PER_CYCLE = 9.62, NARROW_COPIES_PER_CYCLE = 4.79, SHIFTED_BYTES_PER_CYCLE = 45.4;
static const double READ_START_BYTES = 10.9, WRITE_START_BYTES = 27.4; /* what starting a run costs memory */
static const double FRAGMENT_ROWS = 5.11, WIDENING_ROWS = 0.978;       /* loading and widening, as rows multiplied */
static const double EXPOSED = 0.554, MEMORY_EXPOSED = 0.226;           /* of the shorter of two times that overlap */
static const double RUN_STAGING_CYCLES = 0.0639, RUN_CYCLES = 4.13;    /* for each element, and for each run's ends */

static const double LOOP_COPY_CYCLES = 0.111;  /* for each piece that a loop copies, while the products wait */
static const double SHIFT_TRIPS = 1.86;        /* a shifted input loads while its block waits */
static const double MISALIGNED_BYTES = 7.21;   /* that the cache also moves for a piece that is not aligned */
static const double PART_SECTOR_SHARE = 0.392; /* of the rest of a sector, which memory moves again */
static const double FULL_TILE_WAVES = 1.29;    /* the waves that take as long as their fullest tile */

/* What memory loses where a store ends inside a sector, and further if that sector is finished much later. */
static const double TORN_SECTOR_BYTES = 27.9, SCATTERED_SECTOR_BYTES = 203, SCATTERED_RUN_BYTES = 32.2;

/* The L2 cache's work in moving pieces of this size, relative to whole lines: a unit for each sector and each line. */
static double cache_waste(double piece_bytes) {
    const double work = ceil(piece_bytes / TWI_SECTOR_BYTES) + ceil(piece_bytes / TWI_GPU_LINE_BYTES);
    return work / (piece_bytes * (1.0 / TWI_SECTOR_BYTES + 1.0 / TWI_GPU_LINE_BYTES));
}

/* Of a tile's side, on average, with the padding that it does not skip. */
static double multiplied_rows(const twi_tiling *tiling, int s, double waves) {
    const twi_tiled_side *side = &tiling->side[s];
    const int step = tiling->needs->row_step[s];
    const bool is_along_x = side->height == 1;
    const int64_t length = is_along_x ? side->x.size : side->y.size, extent = is_along_x ? side->run : side->height;
    const int64_t rows = is_along_x ? 1 : side->run, tiles = twi_ceil_div(length, extent);
    const int64_t last = length - (tiles - 1) * extent;
    const double least = (double)twi_round_up(last * rows, step);
    const double most = tiles > 1 ? (double)twi_round_up(extent * rows, step) : least;
    return most - (most - least) / (double)tiles * fmax(0, 1 - FULL_TILE_WAVES / waves);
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

/* For each byte of E, if a tile's lines follow the input and not E. */
static double scattered_bytes(const twi_tiling *tiling, double run_bytes) {
    if (tiling->side[!tiling->store_side].run == 1) return 0;
    return (SCATTERED_RUN_BYTES + (fmod(run_bytes, TWI_SECTOR_BYTES) ? SCATTERED_SECTOR_BYTES : 0)) / run_bytes;
}

/* What a block costs its multiprocessor, in cycles, and what all blocks move in memory. */
typedef struct tile_work {
    double loading, copying, storing;
    double memory_bytes;
} tile_work;

static double rows_of(const twi_tiled_side *side) {
    return (double)(side->x.size * side->y.size) / (double)side->tiles;
}

static void add_loads(tile_work *work, const twi_tiling *tiling, const twi_target *target, int s, int64_t k) {
    const twk_mma_sync_needs *needs = tiling->needs;
    const twi_tiled_side *side = &tiling->side[s];
    const double bytes = rows_of(side) * (double)k * needs->element_bytes;
    const double piece = (double)side->load_piece * needs->element_bytes;
    const bool is_narrow = needs->element_bytes < WORD_BYTES && side->copy_bytes < WIDE_COPY_BYTES;
    const double copy_rate = side->copy_bytes * (is_narrow ? NARROW_COPIES_PER_CYCLE : COPIES_PER_CYCLE);
    const double waste = cache_waste(piece) + (side->is_aligned ? 0 : MISALIGNED_BYTES / piece);
    const bool is_in_loops = !side->is_shifted && side->copy_bytes * 2 <= needs->copy_widths[s];
    if (is_in_loops) work->copying += LOOP_COPY_CYCLES * bytes / side->copy_bytes;
    work->loading += bytes * waste / (LOAD_BANDWIDTH * twi_cache_bytes_per_cycle(target)) +
                     bytes / (side->is_shifted ? SHIFTED_BYTES_PER_CYCLE : copy_rate);
    work->memory_bytes += (double)twi_elements(tiling->folded, s) * needs->element_bytes *
                          (1 + READ_START_BYTES / piece + PART_SECTOR_SHARE * fmax(0, TWI_SECTOR_BYTES / piece - 1));
}

static void add_stores(tile_work *work, const twi_tiling *tiling, const twi_target *target,
                       const twk_mma_sync_store *store, int64_t piece) {
    const twi_folded *folded = tiling->folded;
    const int *tile = tiling->instance->tile;
    const double bytes = (double)tw_dtype_size(folded->dtype[TWK_E]), piece_bytes = (double)piece * bytes;
    const double element = bytes * cache_waste(piece_bytes) / (STORE_BANDWIDTH * twi_cache_bytes_per_cycle(target)) +
                           store_cycles(tiling, store, piece);
    work->storing +=
        rows_of(&tiling->side[0]) * rows_of(&tiling->side[1]) * element + ACCUMULATOR_CYCLES * tile[0] * tile[1];
    work->memory_bytes += (double)twi_elements(folded, TWK_E) * bytes *
                          (1 + folded->d_count + WRITE_START_BYTES / piece_bytes + torn_bytes(store, piece, bytes) +
                           scattered_bytes(tiling, piece_bytes));
}

static double mainloop_cycles(const twi_tiling *tiling, const twi_target *target, int64_t k, double waves) {
    const twk_mma_sync_needs *needs = tiling->needs;
    const tw_dtype compute = tiling->folded->compute;
    const int *tile = tiling->instance->tile;
    const double fragment_rows = FRAGMENT_ROWS + (twi_rate_of(compute) == TWI_UNIT_F32_FLOPS ? WIDENING_ROWS : 0);
    const double flops = 2 * multiplied_rows(tiling, 0, waves) * multiplied_rows(tiling, 1, waves) *
                         (double)twi_round_up(k, needs->k_step);
    return flops / needs->flops_per_cycle * twi_math_slowdown(target, twi_storage(compute)) *
           (MAINLOOP_FACTOR + fragment_rows / tile[0] + fragment_rows / tile[1]);
}

double twi_tiling_seconds(const twi_tiling *tiling, const twi_target *target, int splits, bool persistent) {
    const twk_mma_sync_needs *needs = tiling->needs;
    const int *tile = tiling->instance->tile;
    const int64_t k = twi_min(twi_tiling_slices(tiling, splits).length, tiling->k.size);
    int64_t store_piece = 0;
    const twk_mma_sync_store store = twi_plan_store(tiling, splits > 1, &store_piece);
    const int64_t blocks = twi_tile_count(tiling) * splits;
    const int resident = twi_resident_blocks(tiling, target, twi_tiling_shared_bytes(tiling, &store, k, persistent));
    const double waves = twi_waves(target, blocks, resident);

    tile_work work = {0};
    for (int s = 0; s < 2; s++) add_loads(&work, tiling, target, s, k);
    add_stores(&work, tiling, target, &store, store_piece);
    const double math = mainloop_cycles(tiling, target, k, waves) + work.copying;

    /* A block keeps its multiprocessor busy for so long, and takes so long from start to end. */
    const double busy = twi_overlap(math, work.loading + work.storing, EXPOSED) + BLOCK_CYCLES;
    const double latency = twi_latency_cycles(target), steps = (double)twi_ceil_div(k, tile[2]);
    const double waiting = steps * STAGE_TRIPS * latency / (needs->stages - 1);
    const double shifting = steps * SHIFT_TRIPS * latency * (tiling->side[0].is_shifted + tiling->side[1].is_shifted);
    const double alone = (persistent ? PERSISTENT_BLOCK_TRIPS : BLOCK_TRIPS) * latency + work.storing + shifting +
                         fmax(twi_overlap(math, work.loading, EXPOSED), waiting);

    const double slowdown = needs->row_step[0] < tile[0] ? SKIPPING_FACTOR : 1;
    const double cycles = twi_overlap(twi_waves(target, blocks, 1) * busy, waves * alone, EXPOSED) * slowdown;
    const double memory = twi_memory_seconds(target, work.memory_bytes);
    const double seconds =
        twi_launch_seconds(target, TWI_PROLOGUE_TRIPS) + twi_overlap(cycles / target->clock_hz, memory, MEMORY_EXPOSED);
    const double reduction = twi_launch_seconds(target, REDUCTION_TRIPS) +
                             twi_memory_seconds(target, 2.0 * (double)blocks * store.staging_bytes);
    return seconds + (splits > 1 ? reduction : 0);
}

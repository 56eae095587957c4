/* The cost model of the grouped wgmma kernels, in cycles of one multiprocessor at its highest clock. */
#include "families/common/cost.h"
#include "families/common/grouped.h"
#include "families/wgmma/grouped.h"

enum { PRODUCTS_PER_CYCLE = 2048, SHARED_BYTES_PER_CYCLE = 128 };

/* Trips are idle memory's latencies, and bandwidths are multiples of a copy's through the cache. */
static const double PROLOGUE_TRIPS = 7, STAGE_TRIPS = 4, TILE_TRIPS = 1.5;
static const double UNIT_LOAD_BANDWIDTH = 3.4, L2_BANDWIDTH = 1.7;
static const double STORE_CYCLES = 0.17, TRIM_CYCLES = 400, CLUSTER_CYCLES = 800;

/* Of one tile, on average. */
typedef struct tile_work {
    double count;
    double width; /* the columns that it loads */
    double steps;
} tile_work;

static tile_work typical_tile(const tw_instance *instance, const twi_folded *folded,
                              const twi_wgmma_schedule *schedule) {
    const twk_wgmma_needs *needs = instance->needs;
    const double strips = twi_likely_strips(folded, instance->tile[1]);
    const double count = strips * (double)schedule->work_rows * schedule->cluster_size;
    if (folded->ragged == TWI_K)
        return (tile_work){count * (double)schedule->work_columns, instance->tile[1],
                           fmax(1, (double)twi_typical_sizes(folded).of[TWI_K] / instance->tile[2] + 0.5)};
    const double padding = needs->granule / 2.0 * twi_likely_strips(folded, INT32_MAX);
    const double width = fmax(needs->granule, ((double)folded->group[TWI_N].size + padding) / strips);
    return (tile_work){count, fmin(width, instance->tile[1]), (double)schedule->steps};
}

double twi_wgmma_grouped_seconds(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                                 const twi_wgmma_schedule *schedule) {
    const twk_wgmma_needs *needs = instance->needs;
    const tile_work tile = typical_tile(instance, folded, schedule);
    const double rows = instance->tile[0], line_bytes = (double)instance->tile[2] * needs->element_bytes;
    const double multiplied = needs->swaps ? tile.width : instance->tile[1];
    const double turns = ceil(tile.count / target->units), sharing = fmin(turns, schedule->resident);
    const double latency = twi_latency_cycles(target), cache_rate = twi_cache_bytes_per_cycle(target);

    const double fetched = (rows / schedule->cluster_n + tile.width / schedule->cluster_m) * line_bytes;
    const double step = twi_soft_max(
        rows * multiplied * instance->tile[2] / PRODUCTS_PER_CYCLE * twi_math_slowdown(target, folded->compute),
        rows / TWK_WGMMA_ATOM_ROWS * (TWK_WGMMA_ATOM_ROWS + multiplied) * line_bytes / SHARED_BYTES_PER_CYCLE,
        fetched / (UNIT_LOAD_BANDWIDTH * cache_rate), STAGE_TRIPS * latency / (schedule->stages * sharing));
    const double loop = tile.steps * step + (folded->ragged == TWI_K ? TRIM_CYCLES : 0);
    const double epilogue =
        TILE_TRIPS * latency + (1 + folded->d_count) * STORE_CYCLES * rows * tile.width / needs->warpgroups;
    const bool overlaps = needs->pingpong || sharing > 1;
    const double processor =
        overlaps ? turns * fmax(loop, (loop + epilogue) / 2) + epilogue : turns * (loop + epilogue);

    const double l2 = tile.count * tile.steps * fetched / (L2_BANDWIDTH * cache_rate * target->units);
    const double memory = twi_memory_seconds(target, twi_likely_bytes(folded)) * target->clock_hz;
    const double cycles = twi_soft_max(processor, l2, memory, 0) + CLUSTER_CYCLES * (schedule->cluster_size - 1);
    return twi_launch_seconds(target, PROLOGUE_TRIPS) + cycles / target->clock_hz;
}

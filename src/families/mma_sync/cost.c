/* The cost model of the mma.sync and FMA contractions, in cycles of one multiprocessor. */
#include <math.h>

#include "base/arith.h"
#include "families/mma_sync/tiling.h"

enum { SECTOR_BYTES = 32, LINE_BYTES = 128 };

/* The L2 cache's work in moving pieces of this size, relative to whole lines. */
static double cache_waste(double piece_bytes) {
    const double sectors = ceil(piece_bytes / SECTOR_BYTES);
    return (sectors + ceil(piece_bytes / LINE_BYTES)) * SECTOR_BYTES / (1.25 * piece_bytes);
}

static double smooth_max(double a, double b) { return fmax(a, b) + 0.2 * fmin(a, b); }

/* The copies of the narrow types cannot hide behind their multiplications. */
static double copies_per_cycle(const twk_mma_sync_needs *needs, const twi_tiled_side *side) {
    return side->copy_bytes < 16 && needs->element_bytes < 4 ? 2 : 12;
}

double twi_tiling_seconds(const twi_tiling *tiling, const twi_target *target, int splits, bool persistent) {
    const twi_folded *folded = tiling->folded;
    const twk_mma_sync_needs *needs = tiling->needs;
    const int *tile = tiling->instance->tile;
    const int64_t k = twi_min(twi_split_length(tiling, splits), tiling->sum.size);
    int64_t store_piece = 0;
    const twk_mma_sync_store store = twi_plan_store(tiling, splits > 1, &store_piece);
    const double e_bytes = (double)tw_dtype_size(folded->dtype[TWK_E]);

    double rows[2], moving = 0, memory_bytes = 0;
    for (int s = 0; s < 2; s++) {
        const twi_tiled_side *side = &tiling->side[s];
        rows[s] = (double)(side->x.size * side->y.size) / (double)side->tiles;
        const double bytes = rows[s] * (double)k * needs->element_bytes;
        const double piece = (double)side->load_piece * needs->element_bytes;
        moving += bytes * cache_waste(piece) / 48 + bytes / side->copy_bytes / copies_per_cycle(needs, side);
        memory_bytes += (double)twi_elements(folded, s ^ tiling->swapped) * needs->element_bytes * (1 + 12 / piece);
    }
    const double outputs = rows[0] * rows[1];
    const double storing =
        outputs * e_bytes * cache_waste((double)store_piece * e_bytes) / 32 +
        outputs * (store.way == TWK_MMA_SYNC_EPILOGUE ? 0.4 + 0.2 * folded->d_count : 0.2 / store.vector) +
        0.04 * tile[0] * tile[1];
    memory_bytes +=
        (double)twi_elements(folded, TWK_E) * e_bytes * (1 + folded->d_count + 24 / ((double)store_piece * e_bytes));
    const double columns = fmin(tile[1], ceil(rows[1] / needs->n_step) * needs->n_step);
    const double math = 2.0 * tile[0] * columns * (double)twi_round_up(k, needs->k_step) / needs->flops_per_cycle *
                        (1.02 + 3.0 / tile[0] + 3.0 / tile[1]);
    const double busy = smooth_max(math, moving + storing) + 300;
    const double alone = (persistent ? 1000 : 2500) + storing +
                         fmax(smooth_max(math, moving), (double)twi_ceil_div(k, tile[2]) * 700 / (needs->stages - 1));

    const int64_t blocks = twi_ceil_div(twi_tile_count(tiling) * splits, target->units);
    const int resident = twi_resident_blocks(tiling, target, twi_tiling_shared_bytes(tiling, &store, k, persistent));
    const double cycles = smooth_max((double)blocks * busy, (double)twi_ceil_div(blocks, resident) * alone) / 1.1;
    double seconds = 2e-6 + smooth_max(cycles / target->clock_hz, memory_bytes / target->bytes_per_second);
    if (needs->element_bytes < 4) seconds *= 1.35; /* its own instructions, not memory, set the pace of narrow types */
    if (splits > 1)
        seconds +=
            3e-6 + 2.0 * (double)twi_tile_count(tiling) * splits * store.staging_bytes / target->bytes_per_second;
    return seconds;
}

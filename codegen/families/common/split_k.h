/* Split-K through the workspace. A first launch stores the partial sums of each slice of K, and a second adds them in
 * the slices' order, so that the result does not depend on which block finished first.
 * The host's half is src/families/common/split_k.h. */
#ifndef TWK_COMMON_SPLIT_K_H
#define TWK_COMMON_SPLIT_K_H

#include "common/accumulator.h"
#include "common/tile_scheduler.h"

/* Where one of the `slices` partial tiles of `work` lies, counted in tiles: in the order of the first launch's work. */
TWK_FN twk_u64 twk_partial_tile(const twk_tile_scheduler *scheduler, twk_work_tile work, twk_u32 slice,
                                twk_u32 slices) {
    return ((twk_u64)work.batch * slices + slice) * scheduler->tiles.value + work.tile;
}

/* Adds to `total` the COUNT accumulators that each slice has at the same place, `stride` accumulators apart and aligned
 * to 16 bytes. The loads of IN_FLIGHT slices overlap. */
template <int IN_FLIGHT, int COUNT, typename Accumulator>
TWK_FN void twk_reduce_partials(Accumulator *total, const Accumulator *partial, twk_u64 stride, twk_u32 slices) {
    TWK_VECTOR(vector, Accumulator, 16 / sizeof(Accumulator));
    enum { LANES = 16 / sizeof(Accumulator), VECTORS = COUNT / LANES };
    static_assert(COUNT % LANES == 0, "partial sums move in whole vectors");
    TWK_ROLLED
    for (twk_u32 first = 0; first < slices; first += IN_FLIGHT) {
        vector loaded[IN_FLIGHT][VECTORS] = {};
        TWK_UNROLL
        for (twk_u32 i = 0; i < IN_FLIGHT; i++) {
            const vector *from = (const vector *)(partial + (first + i) * stride);
            TWK_UNROLL
            for (int v = 0; v < VECTORS; v++)
                if (i == 0 || first + i < slices) loaded[i][v] = from[v];
        }
        TWK_UNROLL
        for (int i = 0; i < IN_FLIGHT; i++) {
            TWK_UNROLL
            for (int v = 0; v < COUNT; v++) total[v] = twk_add(total[v], (Accumulator)loaded[i][v / LANES][v % LANES]);
        }
    }
}

#endif

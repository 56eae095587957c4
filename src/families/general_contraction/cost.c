#include "families/general_contraction/cost.h"

#include "families/common/cost.h"
#include "general_contraction/args.h"

enum { RESIDENT_BLOCKS = 4, INPUTS = 2, BLOCK_TRIPS = 2, OFFSET_TRIPS = 2, LANES_ADDED_IN_A_TRIP = 32 };

static const double PROLOGUE_TRIPS = 16, TRIP_LATENCIES = 1.27; /* fitted */

/* Each load waits for the one before it, so a block's time is a count of trips to memory. */
double twi_general_contraction_seconds(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                                       int64_t blocks, int lanes) {
    const int threads = ((const twk_general_contraction_needs *)instance->needs)->threads;
    const int64_t k = folded->group[TWI_K].size;
    const int *tile = instance->tile;
    const double loads =
        lanes ? INPUTS * (double)twi_ceil_div(k, lanes)
              : (double)twi_ceil_div(k, tile[2]) * (OFFSET_TRIPS + (double)INPUTS * tile[0] * tile[2] / threads);
    const double stores = (1 + folded->d_count) * (lanes ? 1 : (double)tile[0] * tile[1] / threads);
    const double trips = BLOCK_TRIPS + loads + stores + (double)lanes / LANES_ADDED_IN_A_TRIP;
    return twi_launch_seconds(target,
                              PROLOGUE_TRIPS + twi_waves(target, blocks, RESIDENT_BLOCKS) * trips * TRIP_LATENCIES) +
           twi_memory_seconds(target, twi_folded_bytes(folded));
}

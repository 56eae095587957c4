#include "families/general_contraction/cost.h"

#include "base/arith.h"
#include "general_contraction/args.h"

enum { BLOCKS_PER_UNIT = 4 };

/* Each load waits for the one before it, so a block's time is a count of trips to memory. */
double twi_general_contraction_seconds(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                                       int64_t blocks, int lanes) {
    const double launch_seconds = 5e-6;
    const double trip_cycles = 600;
    const int threads = ((const twk_general_contraction_needs *)instance->needs)->threads;
    const int64_t k = folded->group[TWI_K].size;
    const int *tile = instance->tile;
    const double load_trips = lanes ? 2.0 * (double)twi_ceil_div(k, lanes)
                                    : (double)twi_ceil_div(k, tile[2]) * (2 + 2.0 * tile[0] * tile[2] / threads);
    const double store_trips = (1 + folded->d_count) * (lanes ? 1 : (double)tile[0] * tile[1] / threads);
    const int64_t waves = twi_ceil_div(blocks, (int64_t)target->units * BLOCKS_PER_UNIT);
    return launch_seconds + twi_folded_bytes(folded) / target->bytes_per_second +
           (double)waves * (2 + load_trips + store_trips + lanes / 32.0) * trip_cycles / target->clock_hz;
}

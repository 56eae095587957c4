#include "families/matvec/cost.h"

#include <math.h>

#include "base/arith.h"
#include "matvec/args.h"

/* Memory, issuing the instructions, and the trips to memory that each block makes in turn overlap, but not perfectly.
 * The constants are a fit to an H100. */
double twi_matvec_seconds(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                          int64_t vectors, int64_t block_count, int lanes) {
    const double launch_seconds = 2.42e-6, trip_cycles = 834, instructions_per_cycle = 54.5;
    const int *tile = instance->tile;
    const double blocks = (double)twi_ceil_div(block_count, target->units);
    const double trips = (double)twi_ceil_div(folded->group[TWI_K].size, (int64_t)lanes * tile[2]),
                 sums = tile[0] * tile[1];
    const double instructions = 57.2 + 2 * sums * log2(lanes) + trips * (20 + tile[2] * (sums + tile[0] + tile[1]));
    const double issuing = blocks * TWK_MATVEC_THREADS * instructions / instructions_per_cycle;
    const double waiting = ceil(blocks / TWI_MATVEC_RESIDENT_BLOCKS) * (trips + 1) * trip_cycles;
    const double passes = (double)twi_ceil_div(vectors, tile[0]);
    const double moving = twi_folded_bytes(folded) / target->bytes_per_second *
                          (1.05 + 0.102 * (passes - 1) + 6.11 / (lanes * lanes) + 0.12 / lanes);
    return launch_seconds + sqrt(hypot(moving * moving, hypot(issuing * issuing, waiting * waiting) /
                                                            (target->clock_hz * target->clock_hz)));
}

#include "families/matvec/cost.h"

#include "families/common/cost.h"
#include "matvec/args.h"

enum { REDUCTION_INSTRUCTIONS = 2 }; /* a shuffle and an add, for each accumulator in each round */

/* Fitted. */
static const double PROLOGUE_TRIPS = 5.23, LOADED_LATENCY = 1.76; /* in idle memory's latencies */
static const double ISSUE_SHARE = 0.426, THREAD_INSTRUCTIONS = 57.2, TRIP_INSTRUCTIONS = 20;
static const double TRAFFIC = 1.05, PASS_TRAFFIC = 0.102; /* for each byte, and each further pass over the matrix */
static const double SECTOR_TRAFFIC = 6.11, LINE_TRAFFIC = 0.12; /* lost when few lanes share a row */

/* Memory, issuing the instructions, and the trips to memory that each block makes in turn. */
double twi_matvec_seconds(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                          int64_t vectors, int64_t block_count, int lanes) {
    const int *tile = instance->tile;
    const double trips = (double)twi_ceil_div(folded->group[TWI_K].size, (int64_t)lanes * tile[2]);
    const double accumulators = tile[0] * tile[1], passes = (double)twi_ceil_div(vectors, tile[0]);
    const double instructions = THREAD_INSTRUCTIONS + REDUCTION_INSTRUCTIONS * accumulators * log2(lanes) +
                                trips * (TRIP_INSTRUCTIONS + tile[2] * (accumulators + tile[0] + tile[1]));
    const double traffic = TRAFFIC + PASS_TRAFFIC * (passes - 1) + (SECTOR_TRAFFIC / lanes + LINE_TRAFFIC) / lanes;

    const double memory = twi_memory_seconds(target, twi_folded_bytes(folded) * traffic);
    const double issue =
        twi_waves(target, block_count, 1) * twi_issue_seconds(target, TWK_MATVEC_THREADS * instructions, ISSUE_SHARE);
    const double waiting = twi_waves(target, block_count, TWI_MATVEC_RESIDENT_BLOCKS) * (trips + 1) * LOADED_LATENCY *
                           target->figures[TWI_LATENCY_SECONDS];
    return twi_launch_seconds(target, PROLOGUE_TRIPS) + twi_soft_max(memory, issue, waiting, 0);
}

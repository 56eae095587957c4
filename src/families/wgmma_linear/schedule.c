#include "families/wgmma_linear/schedule.h"

#include "base/dtype.h"
#include "families/common/cost.h"
#include "fold/linear.h"

enum {
    RESERVED_BYTES = 1024 /* of a multiprocessor's shared memory, for each block */,
    PORTABLE_CLUSTER = 8,
    VECTOR_BYTES = 16
};

/* Whether one stride leads from each of A's rows to the next, as a tensor map needs. */
static bool has_even_rows(const twk_linear *linear) {
    const twk_i64 *stride = linear->operand[TWK_A].stride;
    for (int mode = 1; mode < (int)linear->row_modes; mode++)
        if (stride[mode] != stride[mode - 1] * twi_linear_length(linear, mode - 1)) return false;
    return stride[0] > 0 || linear->rows == 1;
}

bool twi_schedule_wgmma_linear(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                               const twi_choice *choice, twi_wgmma_linear_schedule *schedule) {
    const twk_wgmma_linear_needs *needs = instance->needs;
    const bool sorts = choice->value[TWI_WGMMA_LINEAR_SORT], multicasts = choice->value[TWI_WGMMA_LINEAR_MULTICAST];
    const int split = choice->value[TWI_WGMMA_LINEAR_SPLIT], cluster = split << multicasts;
    const int shared_bytes = (target->shared_bytes + RESERVED_BYTES) / needs->resident - RESERVED_BYTES;
    const int64_t steps = twi_ceil_div(folded->linear.k, instance->tile[2]),
                  slots = (int64_t)target->units * needs->resident;
    *schedule = (twi_wgmma_linear_schedule){
        .tiling = twi_fast_tiling(folded, instance->tile[0], instance->tile[1] << multicasts, sorts),
        .split = split,
        .stages = (int)twi_min((shared_bytes - needs->header_bytes) / needs->stage_bytes, TWK_WGMMA_LINEAR_MAX_STAGES),
        .multicasts = multicasts,
        .gathers = folded->linear.grouping == TWK_GROUP_BY_IDS || !has_even_rows(&folded->linear),
        .steps = steps,
        .slice_steps = twi_ceil_div(steps, split)};
    const int64_t work = twi_most_linear_work(folded, &schedule->tiling);
    const int64_t staged_sums = (int64_t)sizeof(float) * instance->tile[0] * (instance->tile[1] + 4);
    schedule->clusters = split > 1 ? work : twi_min(work, slots / cluster);
    if (!twi_may_sort(folded, sorts) ||
        cluster > twi_min(target->units, target->max_cluster ? target->max_cluster : PORTABLE_CLUSTER))
        return false;
    if (multicasts) return split == 1 && !schedule->gathers && folded->linear.n > (twk_u32)instance->tile[1];
    return split == 1 || (!folded->batch_invariant && (split - 1) * schedule->slice_steps < steps &&
                          work * split <= 3 * slots && staged_sums <= (int64_t)schedule->stages * needs->stage_bytes);
}

static bool has_plain_ops(const twi_folded *folded) {
    const twk_linear *linear = &folded->linear;
    const twk_i64 *d = linear->operand[TWK_D0].stride;
    const bool has_bias_at_most =
        folded->d_count == 0 || (folded->d_count == 1 && folded->step[0] == TWK_STEP_ADD && !d[0] && !d[1] && !d[2]);
    const bool has_sigmoid_gate = linear->gate == TWK_SILU || linear->gate == TWK_GPT_OSS_GATE;
    return has_bias_at_most && !folded->activation && !folded->e_op && (!linear->gate || has_sigmoid_gate) &&
           folded->dtype[TWK_E] == (folded->compute == TW_F16 ? TW_F16 : TW_BF16) &&
           linear->columns % (VECTOR_BYTES / 2) == 0;
}

bool twi_wgmma_linear_is_plain(const twi_folded *folded, const twk_linear_args *args) {
    const twk_linear_operand *e = &args->linear.operand[TWK_E];
    return has_plain_ops(folded) && args->stores_vectors && e->dtype == (int)folded->dtype[TWK_E] &&
           twi_rows_fit_32_bits(&args->linear, TWK_E);
}

/* Fitted on an H200: the trips to memory around the main loop, and the rates beside the device's figures. */
static const double PROLOGUE_TRIPS = 10.2, OFFSET_TRIPS = 5.53, SPLIT_TRIPS = 5.01, SLICE_TRIPS = 0.661;
static const double TRAFFIC = 1.08, MATH_GAIN = 1.08, CACHE_GAIN = 1.91, ISSUE_SHARE = 0.6;
static const double SWAPPED_PROMOTION = 1.72, PROMOTION = 1.03, GATHER_COST = 1.26, EXPOSED_WIDENING = 0.849;

/* Fitted on an H200: the cycles of a tile, of a step, and of each sum in the epilogue. A block with nothing beside it
 * also waits for each step's products, and a lone warpgroup for its own instructions. */
static const double TILE_CYCLES = 1930, STEP_CYCLES = 52.7, WAIT_CYCLES = 103, LONE_WIDENING = 1.47;
static const double PLAIN_CYCLES = 0.0661, GENERAL_CYCLES = 0.5, SPLIT_CYCLES = 0.3;

double twi_wgmma_linear_seconds(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                                const twi_wgmma_linear_schedule *schedule) {
    const twk_wgmma_linear_needs *needs = instance->needs;
    const twi_linear_load load = twi_likely_linear_load(folded, &schedule->tiling, target);
    const double granule = needs->granule * (needs->swaps ? 1 : 2), granules = load.strip_rows / granule;
    const double width =
        fmin(instance->tile[0], granule * (folded->grouping ? fmax(1, granules + 0.5) : ceil(granules)));
    const double steps = (double)schedule->slice_steps, k = steps * instance->tile[2], weights = instance->tile[1] * k;
    const double turns =
        ceil(load.units / (double)twi_clusters_at_once(target, schedule->split << schedule->multicasts));

    const double promotion = !needs->promotes ? 1 : needs->swaps ? SWAPPED_PROMOTION : PROMOTION;
    const double math = 2 * weights * width * promotion / (MATH_GAIN * target->figures[twi_rate_of(folded->compute)]);
    const double widening = weights * needs->weight_cycles / ISSUE_SHARE / target->clock_hz;
    const double bits = weights * twi_dtypes[folded->dtype[TWK_B]].bits +
                        width * k * twi_dtypes[folded->dtype[TWK_A]].bits / (1 + schedule->multicasts);
    const double cache = bits / 8 / (CACHE_GAIN * target->figures[TWI_UNIT_CACHE_BANDWIDTH]);
    const double busy = twi_soft_max(twi_overlap(math, widening, EXPOSED_WIDENING), cache, 0, 0) *
                            (schedule->gathers ? GATHER_COST : 1) +
                        STEP_CYCLES * steps / target->clock_hz;
    const double sum_cycles = (has_plain_ops(folded) ? PLAIN_CYCLES : GENERAL_CYCLES / schedule->split) +
                              (schedule->split > 1 ? SPLIT_CYCLES : 0);
    const double ending = (TILE_CYCLES + sum_cycles * width * instance->tile[1]) / target->clock_hz;
    const double alone = WAIT_CYCLES * steps / target->clock_hz + (needs->threads < 384 ? LONE_WIDENING * widening : 0);
    const double rounds = ceil(turns / needs->resident);
    const double working = twi_soft_max(turns * busy, rounds * alone, 0, 0) + rounds * ending;

    const double trips = PROLOGUE_TRIPS + (folded->grouping ? OFFSET_TRIPS : 0) +
                         (schedule->split > 1 ? SPLIT_TRIPS + SLICE_TRIPS * schedule->split : 0);
    return load.other_seconds + twi_launch_seconds(target, trips) +
           twi_soft_max(twi_memory_seconds(target, load.bytes * TRAFFIC), working, 0, 0);
}

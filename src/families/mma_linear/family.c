/* The host side of linear contractions on any GPU's matrix instructions. Its one choice is whether rows are sorted. */
#include "mma_linear/args.h"

#include "base/dtype.h"
#include "families/common/cost.h"
#include "families/common/linear.h"

typedef struct mma_linear_state {
    twi_linear_state common;
    uint32_t threads;
} mma_linear_state;

/* A lane has one scale of B for each run of its sums, which lie in one half of a fragment. */
static bool has_scales_by_half(const twk_linear *linear) {
    const twk_u32 block = linear->blocks[TWK_B].n.value, rows = TWK_HALF_ROWS * (1 + linear->is_interleaved);
    return block >= linear->n || (block % rows == 0 && (!linear->gate || linear->columns % TWK_HALF_ROWS == 0));
}

static bool supports(const tw_instance *instance, const twi_folded *folded, const twi_target *target, twi_reason *why) {
    const twk_mma_linear_needs *needs = instance->needs;
    const twk_linear *linear = &folded->linear;
    if (!twi_check_linear(&needs->traits, folded, why)) return false;
    if (needs->is_mx)
        return (linear->operand[TWK_A_SCALES].dtype == TW_E8M0 && linear->operand[TWK_B_SCALES].dtype == TW_E8M0) ||
               twi_decline(why, "A and B must both have scales of e8m0");
    const bool has_one_row_for_a_lane = target->best_built->backend == TWI_HIP;
    return needs->traits.a_dtype != TW_E4M3 || !has_one_row_for_a_lane || has_scales_by_half(linear) ||
           twi_has_late_scales(&needs->traits, folded, TWK_B) ||
           twi_decline(why, "B's blocks along N must hold whole runs of %d gates, ups or rows", TWK_HALF_ROWS);
}

/* Fitted on an H200. */
static const double PROLOGUE_TRIPS = 12.7, BLOCK_TRIPS = 5.66, OFFSET_TRIPS = 4.7, STEP_TRIPS = 2.5;
static const double TRAFFIC = 1.21, MATH_SHARE = 0.438, ISSUE_SHARE = 0.414, CACHE_GAIN = 1;

/* Memory, the caches, the instructions, and the trips to memory that each block makes in turn. */
static double estimate(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                       const twi_linear_tiling *tiling) {
    const twk_mma_linear_needs *needs = instance->needs;
    const twi_linear_load load = twi_likely_linear_load(folded, tiling, target);
    const double steps = ceil(folded->linear.k / (double)(instance->tile[2] * needs->split)),
                 k = steps * instance->tile[2] * needs->split;
    const double turns = ceil(load.units / target->units), weights = instance->tile[1] * k;
    const double math = 2 * weights * instance->tile[0] / needs->flops_per_cycle / MATH_SHARE *
                        twi_math_slowdown(target, folded->compute);
    const double issue = twi_overlap(math, weights * needs->weight_cycles / ISSUE_SHARE, 0.5) / target->clock_hz;
    const double block_bytes = (weights * twi_dtypes[folded->dtype[TWK_B]].bits +
                                load.strip_rows * k * twi_dtypes[folded->dtype[TWK_A]].bits) /
                               8;
    const double cache = block_bytes / (CACHE_GAIN * target->figures[TWI_UNIT_CACHE_BANDWIDTH]);
    const double trips = BLOCK_TRIPS + (folded->grouping ? OFFSET_TRIPS : 0) + STEP_TRIPS * steps;
    const double waiting =
        ceil(load.units / target->units / needs->resident) * trips * target->figures[TWI_LATENCY_SECONDS];
    return load.other_seconds + twi_launch_seconds(target, PROLOGUE_TRIPS) +
           twi_soft_max(twi_memory_seconds(target, load.bytes * TRAFFIC), turns * issue, turns * cache, waiting);
}

static int choices(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                   size_t workspace_limit, twi_choice choices[TWI_MAX_CHOICES]) {
    int count = 0;
    for (int sorts = 0; sorts <= 1; sorts++) {
        const twi_linear_tiling tiling = twi_fast_tiling(folded, instance->tile[0], instance->tile[1], sorts);
        const size_t workspace_bytes = twi_linear_workspace(folded, &tiling);
        if (twi_may_sort(folded, sorts) && workspace_bytes <= workspace_limit)
            choices[count++] =
                (twi_choice){{sorts}, workspace_bytes, .seconds = estimate(instance, folded, target, &tiling)};
    }
    return count;
}

static void prepare(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                    const twi_choice *choice, void *state) {
    (void)target;
    const twk_mma_linear_needs *needs = instance->needs;
    const twi_linear_tiling tiling = twi_fast_tiling(folded, instance->tile[0], instance->tile[1], choice->value[0]);
    mma_linear_state *prepared = state;
    twi_prepare_linear(folded, &tiling, &needs->traits, &prepared->common);
    prepared->threads = (uint32_t)needs->threads;
}

static tw_status run(const void *state, const twi_call *call) {
    const mma_linear_state *prepared = state;
    return twi_run_linear(&prepared->common, call, prepared->threads);
}

/* With one wave along K, the order is that of a row's chunks, whatever the tile. */
static uint32_t sum_order(const tw_instance *instance, const twi_folded *folded) {
    (void)folded;
    const twk_mma_linear_needs *needs = instance->needs;
    return needs->split == 1 ? TWI_FRAGMENT_ORDER + !needs->is_mx : 0;
}

const twi_family twi_mma_linear_family = {
    .supports = supports,
    .choices = choices,
    .sum_order = sum_order,
    .special_operands = TWI_LINEAR_OPERANDS,
    .is_only_linear = true,
    .choice_names = {"sort"},
    .state_bytes = sizeof(mma_linear_state),
    .prepare = prepare,
    .run = run,
};

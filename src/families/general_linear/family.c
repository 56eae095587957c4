/* The host side of the general linear contraction on GPUs. Its one choice is whether rows are sorted by their ids. */
#include "general_linear/args.h"

#include "families/common/cost.h"
#include "families/common/linear.h"

enum { RESIDENT_BLOCKS = 3, TRIPS_FOR_AN_ELEMENT = 2 };
static const double LOAD_INSTRUCTIONS = 120, ISSUE_SHARE = 0.4; /* counted from the kernel, and not fitted */

static twi_linear_tiling tiling_of(const tw_instance *instance, const twi_folded *folded, bool sorts) {
    return (twi_linear_tiling){instance->tile[0], instance->tile[1], sorts, .takes_tokens = true, folded->math};
}

static bool supports(const tw_instance *instance, const twi_folded *folded, const twi_target *target, twi_reason *why) {
    (void)target;
    const twi_linear_tiling tiling = tiling_of(instance, folded, false);
    return twi_most_linear_work(folded, &tiling) <= INT32_MAX / 2 || twi_decline(why, "E has more than 2^30 tiles");
}

static double estimate(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                       const twi_linear_tiling *tiling) {
    const twi_linear_load load = twi_likely_linear_load(folded, tiling, target);
    const double k = folded->linear.k, loads = (load.strip_rows + instance->tile[1]) * k;
    const double instructions = loads * LOAD_INSTRUCTIONS + 2 * (double)instance->tile[1] * load.strip_rows * k;
    const double trips =
        ceil(load.units / target->units / RESIDENT_BLOCKS) * TRIPS_FOR_AN_ELEMENT * loads / TWK_GENERAL_LINEAR_THREADS;
    return load.other_seconds + twi_launch_seconds(target, TWI_PROLOGUE_TRIPS + trips) +
           twi_memory_seconds(target, load.bytes) +
           twi_issue_seconds(target, ceil(load.units / target->units) * instructions, ISSUE_SHARE);
}

static int choices(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                   size_t workspace_limit, twi_choice choices[TWI_MAX_CHOICES]) {
    int count = 0;
    for (int sorts = 0; sorts <= twi_may_sort(folded, true); sorts++) {
        const twi_linear_tiling tiling = tiling_of(instance, folded, sorts);
        choices[count] = (twi_choice){
            {sorts}, twi_linear_workspace(folded, &tiling), .seconds = estimate(instance, folded, target, &tiling)};
        count += choices[count].workspace_bytes <= workspace_limit;
    }
    return count;
}

static void prepare(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                    const twi_choice *choice, void *state) {
    (void)target;
    const twi_linear_tiling tiling = tiling_of(instance, folded, choice->value[0]);
    twi_prepare_linear(folded, &tiling, NULL, state);
    ((twi_linear_state *)state)->overlaps = ((const twk_general_linear_needs *)instance->needs)->overlaps;
}

static tw_status run(const void *state, const twi_call *call) {
    return twi_run_linear(state, call, TWK_GENERAL_LINEAR_THREADS);
}

static uint32_t sum_order(const tw_instance *instance, const twi_folded *folded) {
    (void)instance, (void)folded;
    return TWI_GENERAL_ORDER;
}

const twi_family twi_general_linear_family = {
    .supports = supports,
    .choices = choices,
    .sum_order = sum_order,
    .special_operands = TWI_LINEAR_OPERANDS,
    .is_only_linear = true,
    .choice_names = {"sort"},
    .state_bytes = sizeof(twi_linear_state),
    .prepare = prepare,
    .run = run,
};

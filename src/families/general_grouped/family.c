/* The host side of the general grouped contraction on GPUs. It has no choices. */
#include "general_grouped/args.h"

#include "base/dtype.h"
#include "families/common/cost.h"
#include "families/common/grouped.h"
#include "families/common/swap.h"

enum { MAX_BLOCKS = 1 << 23, RESIDENT_BLOCKS = 3 };

/* Counted from the kernel. A step of K waits once for each input of the accumulator's type, or else for each element.
 */
enum { INDEX_TRIPS = 4, INPUTS = 2 };

static const double ISSUE_SHARE = 0.4; /* of a unit's instructions that are multiplications; not fitted */

_Static_assert((int)TWK_GROUPED_K == (int)TWI_K, "the kernel numbers the modes as the host does");

typedef struct grouped_state {
    twk_general_grouped_args args;
    uint32_t threads;
} grouped_state;

static int threads_of(const tw_instance *instance) {
    return ((const twk_general_grouped_needs *)instance->needs)->threads;
}

static int64_t tiles_along(const tw_instance *instance, const twi_folded *folded, twi_group_id side) {
    return side == folded->ragged ? 1 : twi_ceil_div(folded->group[side].size, instance->tile[0]);
}

static bool supports(const tw_instance *instance, const twi_folded *folded, const twi_target *target, twi_reason *why) {
    (void)instance, (void)target;
    return folded->grouping || twi_decline(why, "it is for grouped contractions");
}

static int choices(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                   size_t workspace_limit, twi_choice choices[TWI_MAX_CHOICES]) {
    (void)workspace_limit;
    const double threads = threads_of(instance), side = instance->tile[0], depth = instance->tile[2];
    const double tiles = twi_likely_strips(folded, instance->tile[0]) * (double)tiles_along(instance, folded, TWI_M) *
                         (double)tiles_along(instance, folded, TWI_N);
    const double steps = ceil((double)twi_typical_sizes(folded).of[TWI_K] / depth);
    const bool loads_at_once = twi_has_plain_inputs(folded) && folded->dtype[TWK_A] == twi_accumulator(folded->compute);
    const double trips = INDEX_TRIPS + steps * INPUTS * (loads_at_once ? 1 : side * depth / threads) +
                         (1 + folded->d_count) * side * side / threads;
    const double waves = ceil(tiles / target->units / RESIDENT_BLOCKS);
    choices[0].seconds =
        twi_launch_seconds(target, TWI_PROLOGUE_TRIPS + waves * trips) +
        twi_issue_seconds(target, ceil(tiles / target->units) * steps * side * side * depth, ISSUE_SHARE) +
        twi_memory_seconds(target, twi_likely_bytes(folded));
    return 1;
}

static void prepare(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                    const twi_choice *choice, void *state) {
    (void)target, (void)choice;
    grouped_state *prepared = state;
    const int64_t tiles_m = tiles_along(instance, folded, TWI_M), tiles_n = tiles_along(instance, folded, TWI_N);
    *prepared =
        (grouped_state){.threads = (uint32_t)threads_of(instance),
                        .args = {.offsets = twi_describe_offsets(folded, instance->tile[0]),
                                 .tail = twi_describe_tail(folded),
                                 .units = twi_max(twi_most_strips(folded, instance->tile[0]), 1) * tiles_m * tiles_n,
                                 .tiles_n = twk_make_divisor64((twk_u64)tiles_n),
                                 .tiles_m = twk_make_divisor64((twk_u64)tiles_m),
                                 .ragged = (twk_i32)folded->ragged}};
    for (twi_group_id id = TWI_G; id < TWI_GROUPS; id++) {
        prepared->args.length[id] = folded->group[id].size;
        for (int t = 0; t <= TWK_E; t++) prepared->args.stride[t][id] = twi_grouped_stride(folded, id, t);
    }
    for (int t = 0; t <= TWK_E; t++) prepared->args.pitch[t] = folded->pitch[t];
}

static tw_status run(const void *state, const twi_call *call) {
    const grouped_state *prepared = state;
    twk_general_grouped_args args = prepared->args;
    twi_bind_call(call, false, args.tensor, &args.ops);
    args.offsets.first = call->tensor[TWK_OFFSETS];
    args.sizes = call->sizes;
    for (; args.first_unit < args.units; args.first_unit += MAX_BLOCKS) {
        const twi_dispatch dispatch = {.kernel = call->code->kernel[0],
                                       .grid = {(uint32_t)twi_min(args.units - args.first_unit, MAX_BLOCKS), 1, 1},
                                       .threads = prepared->threads,
                                       .arguments = &args,
                                       .argument_bytes = sizeof args};
        TWI_TRY(call->backend->launch(&dispatch, call->stream));
    }
    return TW_OK;
}

static uint32_t sum_order(const tw_instance *instance, const twi_folded *folded) {
    (void)instance, (void)folded;
    return TWI_GENERAL_ORDER;
}

const twi_family twi_general_grouped_family = {
    .supports = supports,
    .choices = choices,
    .sum_order = sum_order,
    .special_operands = 1U << TWK_OFFSETS,
    .state_bytes = sizeof(grouped_state),
    .prepare = prepare,
    .run = run,
};

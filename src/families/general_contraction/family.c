/* The host side of the general GPU contraction. Its one choice, `lanes`, is 0 for tiles, or else the number of threads
 * that share each element's sum. */
#include "general_contraction/args.h"

#include <string.h>

#include "base/arith.h"
#include "families/common/cost.h"
#include "families/common/swap.h"

enum { MAX_BLOCKS = 1 << 23, MAX_ARGUMENT_BYTES = 4096 };

_Static_assert(sizeof(twk_general_contraction_args) <= MAX_ARGUMENT_BYTES, "the arguments fit a launch");
_Static_assert((int)TWK_GENERAL_MODES >= (int)TWI_MAX_FOLDED_MODES, "every folded mode has a place");
_Static_assert(TWK_GENERAL_OUTPUT_MODES >= TW_MAX_RANK + 2, "every mode of E has a place");

typedef struct general_state {
    twk_general_contraction_args args;
    int64_t units;
    uint32_t threads;
} general_state;

static int threads_of(const tw_instance *instance) {
    return ((const twk_general_contraction_needs *)instance->needs)->threads;
}

static int64_t output_size(const twi_folded *folded) {
    return folded->group[TWI_G].size * folded->group[TWI_M].size * folded->group[TWI_N].size;
}

static int64_t unit_count(const tw_instance *instance, const twi_folded *folded, int lanes) {
    if (lanes) return twi_ceil_div(output_size(folded), threads_of(instance) / lanes);
    return folded->group[TWI_G].size * twi_ceil_div(folded->group[TWI_M].size, instance->tile[0]) *
           twi_ceil_div(folded->group[TWI_N].size, instance->tile[1]);
}

enum { RESIDENT_BLOCKS = 4, INPUTS = 2, BLOCK_TRIPS = 2, OFFSET_TRIPS = 2, LANES_ADDED_IN_A_TRIP = 32 };

/* Fitted. An element is found by dividing its index into coordinates. */
static const double PROLOGUE_TRIPS = 12.7, TRIP_LATENCIES = 1.99, ELEMENT_INSTRUCTIONS = 57.3, MODE_INSTRUCTIONS = 9.56;

static const double MATH_SHARE =
    0.25; /* of a matrix product's rate, at most, for scalar code that reads shared memory */

static double math_seconds(const twi_folded *folded, const twi_target *target) {
    const bool is_double = twi_rate_of(folded->compute) == TWI_UNIT_F64_FLOPS;
    const double rate = target->figures[is_double ? TWI_UNIT_F64_FLOPS : TWI_UNIT_F32_FLOPS] * target->units;
    return twi_folded_flops(folded) / (MATH_SHARE * rate);
}

/* Each load waits for the one before it, so a block's time is a count of trips to memory. */
static double estimate(const tw_instance *instance, const twi_folded *folded, const twi_target *target, int lanes) {
    const int threads = threads_of(instance), *tile = instance->tile;
    const int64_t k = folded->group[TWI_K].size;
    const double loads =
        lanes ? INPUTS * (double)twi_ceil_div(k, lanes)
              : (double)twi_ceil_div(k, tile[2]) * (OFFSET_TRIPS + (double)INPUTS * tile[0] * tile[2] / threads);
    const double stores = (1 + folded->d_count) * (lanes ? 1 : (double)tile[0] * tile[1] / threads);
    const double trips = BLOCK_TRIPS + loads + stores + (double)lanes / LANES_ADDED_IN_A_TRIP;
    const double waves = twi_waves(target, unit_count(instance, folded, lanes), RESIDENT_BLOCKS);
    const double element = ELEMENT_INSTRUCTIONS + (lanes ? MODE_INSTRUCTIONS * folded->group[TWI_K].count : 0);
    const double issue = twi_waves(target, unit_count(instance, folded, lanes), 1) *
                         twi_issue_seconds(target, threads * (loads + stores) * element, 1);
    return twi_launch_seconds(target, PROLOGUE_TRIPS + waves * trips * TRIP_LATENCIES) +
           fmax(twi_memory_seconds(target, twi_folded_bytes(folded)), math_seconds(folded, target) + issue);
}

static int choices(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                   size_t workspace_limit, twi_choice choices[TWI_MAX_CHOICES]) {
    (void)workspace_limit;
    const int64_t most_lanes =
        folded->batch_invariant ? 1 : twi_min(threads_of(instance), twi_max(folded->group[TWI_K].size, 1));
    int count = 0;
    if (!twi_compares(folded)) choices[count++].seconds = estimate(instance, folded, target, 0);
    for (int lanes = 1; lanes <= most_lanes; lanes *= 16)
        choices[count++] = (twi_choice){.value = {lanes}, .seconds = estimate(instance, folded, target, lanes)};
    return count;
}

static twk_mode_group append_group(const twi_folded *folded, twi_group_id id, twi_mode *modes, int *count) {
    const twi_group *group = &folded->group[id];
    memcpy(modes + *count, twi_modes(folded, id), (size_t)group->count * sizeof *modes);
    *count += group->count;
    return (twk_mode_group){.first = *count - group->count, .end = *count, .size = group->size};
}

static void prepare(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                    const twi_choice *choice, void *state) {
    (void)target;
    general_state *general = state;
    *general = (general_state){.threads = (uint32_t)threads_of(instance)};
    twk_general_contraction_args *args = &general->args;
    args->lanes = (twk_u32)choice->value[0];
    general->units = unit_count(instance, folded, choice->value[0]);
    args->tiles_m = twk_make_divisor64((twk_u64)twi_ceil_div(folded->group[TWI_M].size, instance->tile[0]));
    args->tiles_n = twk_make_divisor64((twk_u64)twi_ceil_div(folded->group[TWI_N].size, instance->tile[1]));

    twi_mode modes[TWI_MAX_FOLDED_MODES];
    int count = 0;
    args->side[TWK_B] = append_group(folded, TWI_N, modes, &count);
    args->side[TWK_A] = append_group(folded, TWI_M, modes, &count);
    args->batch = append_group(folded, TWI_G, modes, &count);
    args->output = (twk_mode_group){.end = count, .size = output_size(folded)};
    if (args->lanes) twi_sort_modes(modes, count, TWK_E);
    args->k = append_group(folded, TWI_K, modes, &count);

    for (int i = 0; i < count; i++) {
        args->length[i] = twk_make_divisor64((twk_u64)twi_max(modes[i].length, 1));
        for (int t = TWK_A; t <= TWK_B; t++) args->input_stride[t][i] = modes[i].stride[t];
    }
    for (int i = 0; i < args->output.end; i++)
        for (int t = TWK_D0; t <= TWK_E; t++) args->output_stride[t - TWK_D0][i] = modes[i].stride[t];
}

static tw_status run(const void *state, const twi_call *call) {
    const general_state *general = state;
    twk_general_contraction_args args = general->args;
    twi_bind_call(call, false, args.tensor, &args.ops);
    twi_dispatch dispatch = {.kernel = call->code->kernel[0],
                             .grid = {0, 1, 1},
                             .threads = general->threads,
                             .arguments = &args,
                             .argument_bytes = sizeof args};
    for (; args.first_unit < general->units; args.first_unit += MAX_BLOCKS) {
        dispatch.grid[0] = (uint32_t)twi_min(general->units - args.first_unit, MAX_BLOCKS);
        TWI_TRY(call->backend->launch(&dispatch, call->stream));
    }
    return TW_OK;
}

static uint32_t sum_order(const tw_instance *instance, const twi_folded *folded) {
    (void)instance, (void)folded;
    return TWI_GENERAL_ORDER;
}

const twi_family twi_general_contraction_family = {
    .choices = choices,
    .sum_order = sum_order,
    .compares = true,
    .choice_names = {"lanes"},
    .state_bytes = sizeof(general_state),
    .prepare = prepare,
    .run = run,
};

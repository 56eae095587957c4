#include "families/common/partial_sums.h"

#include <string.h>

#include "families/common/cost.h"
#include "families/common/swap.h"

enum { SLICES_FOR_A_LANE = 4 };

/* Fitted. */
static const double PROLOGUE_TRIPS = 3.07, FINISH_TRIPS = 2.87, LOADED_LATENCY = 3.17; /* in idle memory's latencies */
static const double ISSUE_SHARE = 0.706, FINISH_INSTRUCTIONS = 116;

bool twi_check_reduced_input(const tw_instance *instance, const twi_folded *folded, int input, twi_reason *why) {
    const tw_dtype dtype = (tw_dtype)twi_traits(instance)->dtype;
    if (folded->dtype[input] != dtype)
        return twi_decline(why, "%s is %s; this instance needs %s", twi_input_name(folded, input),
                           tw_dtype_name(folded->dtype[input]), tw_dtype_name(dtype));
    return folded->alignment[input] >= twi_bytes_of(dtype, 1) ||
           twi_decline(why, "%s is aligned to %d bytes, less than an element", twi_input_name(folded, input),
                       folded->alignment[input]);
}

bool twi_check_partial_product(const tw_instance *instance, const twi_folded *folded, twi_reason *why) {
    if (!twi_check_reduced_input(instance, folded, TWK_A, why) ||
        !twi_check_reduced_input(instance, folded, TWK_B, why))
        return false;
    if (!twi_holds_input(folded, TWK_A)) return twi_decline(why, "the inputs would have to be rounded");
    if (folded->a_op != TWK_IDENTITY || folded->b_op != TWK_IDENTITY)
        return twi_decline(why, "A and B may have no element op");
    if (folded->group[TWI_K].size < 2) return twi_decline(why, "there is no sum");
    if (folded->group[TWI_K].first > TWK_PARTIAL_SUMS_MODES)
        return twi_decline(why, "E has more than %d modes", TWK_PARTIAL_SUMS_MODES);
    return twi_output_count(folded) <= TWI_MAX_REDUCTION_INDEX ||
           twi_decline(why, "E has more than %d elements", TWI_MAX_REDUCTION_INDEX);
}

static int64_t capacity_of(const tw_instance *instance, const twi_target *target) {
    return (int64_t)target->units * twi_traits(instance)->resident;
}

int twi_list_slices(const tw_instance *instance, const twi_target *target, int64_t blocks, int64_t steps,
                    int64_t slices[TWI_SLICE_COUNTS]) {
    static const int waves[TWI_SLICE_COUNTS - 1] = {1, 2, 6};
    int count = 0;
    slices[count++] = 1;
    for (size_t i = 0; i < TWI_COUNT(waves); i++) {
        const int64_t wanted = twi_min(waves[i] * capacity_of(instance, target) / blocks, steps);
        if (wanted > slices[count - 1]) slices[count++] = wanted;
    }
    return count;
}

size_t twi_partial_sums_bytes(const tw_instance *instance, int64_t outputs, int64_t slices) {
    size_t bytes;
    return __builtin_mul_overflow(outputs, slices * twi_accumulator_bytes(instance), &bytes) ? SIZE_MAX : bytes;
}

static double round_seconds(const tw_instance *instance, const twi_target *target, const twi_reduction_work *work,
                            int64_t blocks) {
    const double share = (double)blocks / (double)work->blocks, for_a_unit = twi_waves(target, blocks, 1);
    const double cache = work->cache_bytes / (double)work->blocks / target->figures[TWI_UNIT_CACHE_BANDWIDTH];
    const double waiting = twi_waves(target, blocks, twi_traits(instance)->resident) * work->trips * LOADED_LATENCY *
                           target->figures[TWI_LATENCY_SECONDS];
    return twi_soft_max(twi_memory_seconds(target, share * work->memory_bytes), waiting,
                        for_a_unit * twi_issue_seconds(target, TWK_REDUCTION_THREADS * work->instructions, ISSUE_SHARE),
                        for_a_unit * fmax(cache / 2, work->access_cycles / target->clock_hz));
}

/* The blocks that do not fill the device come last, and overlap nothing. */
double twi_reduction_seconds(const tw_instance *instance, const twi_target *target, const twi_reduction_work *work) {
    const int64_t last = work->blocks % capacity_of(instance, target);
    return twi_launch_seconds(target, PROLOGUE_TRIPS) + round_seconds(instance, target, work, work->blocks - last) +
           round_seconds(instance, target, work, last);
}

static twk_u32 log2_lanes_for(int64_t slices) {
    return twk_ceil_log2((twk_u64)twi_min(twi_ceil_div(slices, SLICES_FOR_A_LANE), TWK_REDUCTION_THREADS));
}

double twi_partial_sums_seconds(const tw_instance *instance, const twi_target *target, int64_t outputs,
                                int64_t slices) {
    const double threads = (double)(outputs << log2_lanes_for(slices));
    return twi_launch_seconds(target, FINISH_TRIPS) +
           twi_memory_seconds(target, 2 * (double)twi_partial_sums_bytes(instance, outputs, slices)) +
           twi_issue_seconds(target, threads * FINISH_INSTRUCTIONS / target->units, ISSUE_SHARE);
}

void twi_prepare_partial_sums(const tw_instance *instance, const twi_mode_list *outputs, int64_t slices,
                              twi_partial_sums *sums) {
    memset(sums, 0, sizeof *sums);
    sums->args.outputs = (twk_u32)outputs->size;
    sums->args.slices = (twk_u32)slices;
    sums->args.log2_lanes = log2_lanes_for(slices);
    twi_write_modes(TWI_MODE_TABLE(&sums->args.modes), outputs, NULL);
    sums->blocks = (uint32_t)twi_ceil_div(outputs->size, TWK_REDUCTION_THREADS >> sums->args.log2_lanes);
    sums->overlaps = twi_traits(instance)->overlaps;
}

tw_status twi_finish_partial_sums(const twi_partial_sums *sums, const twi_call *call) {
    twk_partial_sums_args args = sums->args;
    twi_bind_call(call, false, args.tensor, &args.ops);
    args.tensor[TWK_A] = call->workspace;
    const twi_dispatch dispatch = {.kernel = call->code->kernel[1],
                                   .grid = {sums->blocks, 1, 1},
                                   .threads = TWK_REDUCTION_THREADS,
                                   .overlap = sums->overlaps,
                                   .arguments = &args,
                                   .argument_bytes = sizeof args};
    return call->backend->launch(&dispatch, call->stream);
}

/* The host side of the GPU matrix-vector family. Its one choice, `lanes`, is how many threads go along a row together.
 * The input with more rows is the matrix. */
#include "matvec/args.h"

#include <string.h>

#include "families/common/cost.h"
#include "families/common/modes.h"
#include "families/common/support.h"
#include "families/common/swap.h"

enum { MAX_BLOCKS = 1 << 23, MAX_LENGTH = 1 << 30, RESIDENT_BLOCKS = 4 };
enum { EARLY_BYTES = 64 * 1024 }; /* for each multiprocessor: what memory can deliver between two kernels */

/* The modes point into the problem, which is oriented so that B is the matrix. */
typedef struct matvec_view {
    twi_folded room;
    bool swap;
    twi_mode_list modes; /* as in twk_matvec_args */
    int64_t vectors, rows, k;
} matvec_view;

typedef struct matvec_state {
    twk_matvec_args args;
    uint32_t blocks;
    bool swap, overlaps;
} matvec_state;

static bool check_inputs(const twi_folded *folded, twi_reason *why) {
    const twi_mode *k = twi_modes(folded, TWI_K);
    if (folded->group[TWI_K].count != 1 || k->length == 0 || k->stride[TWK_A] != 1 || k->stride[TWK_B] != 1)
        return twi_decline(why, "K must be one mode, along which both A and B are contiguous");
    for (int input = TWK_A; input <= TWK_B; input++) {
        int64_t bits = folded->alignment[input];
        for (const twi_mode *mode = folded->modes; mode < k; mode++)
            bits |= mode->stride[input] * (int64_t)tw_dtype_size(folded->dtype[input]);
        if (bits % TWK_MATVEC_PIECE_BYTES)
            return twi_decline(why, "%s's rows are not aligned to %d bytes", twi_input_name(folded, input),
                               TWK_MATVEC_PIECE_BYTES);
    }
    return true;
}

static int64_t block_count(const tw_instance *instance, const matvec_view *view, int lanes) {
    return view->modes.size / (view->vectors * view->rows) * twi_ceil_div(view->vectors, instance->tile[0]) *
           twi_ceil_div(view->rows, (int64_t)TWK_MATVEC_THREADS / lanes * instance->tile[1]);
}

static void list_modes(const twi_folded *folded, twi_mode_list *list) {
    static const twi_mode none = {.length = 1};
    twi_clear_modes(list);
    for (int input = TWK_A; input <= TWK_B; input++) {
        const twi_mode *longest = twi_longest_mode(folded, twi_free_group(input), 0);
        twi_append_mode(list, longest ? longest : &none);
    }
    for (const twi_mode *mode = folded->modes; mode < twi_modes(folded, TWI_K); mode++)
        if (mode != list->mode[TWK_MATVEC_VECTORS] && mode != list->mode[TWK_MATVEC_ROWS]) twi_append_mode(list, mode);
}

static bool make_view(const tw_instance *instance, const twi_folded *folded, matvec_view *view, twi_reason *why) {
    const twk_matvec_needs *needs = instance->needs;
    if (!twi_check_plain_inputs(folded, why) || !twi_check_real_epilogue(folded, (tw_dtype)needs->math_dtype, why) ||
        !check_inputs(folded, why))
        return false;
    view->swap = folded->group[TWI_M].size > folded->group[TWI_N].size;
    list_modes(twi_orient(folded, view->swap, &view->room), &view->modes);
    view->vectors = view->modes.mode[TWK_MATVEC_VECTORS]->length;
    view->rows = view->modes.mode[TWK_MATVEC_ROWS]->length;
    view->k = folded->group[TWI_K].size;
    if (view->modes.count > TWK_MATVEC_OUTER + TWK_MATVEC_OUTER_MODES)
        return twi_decline(why, "more than %d modes of E lie outside the rows and vectors", TWK_MATVEC_OUTER_MODES);
    if (view->k > MAX_LENGTH) return twi_decline(why, "k=%" PRId64 " is more than %d", view->k, MAX_LENGTH);
    if (block_count(instance, view, TWK_MATVEC_THREADS) > MAX_BLOCKS)
        return twi_decline(why, "E would take more than %d blocks", MAX_BLOCKS);
    return true;
}

static bool supports(const tw_instance *instance, const twi_folded *folded, const twi_target *target, twi_reason *why) {
    (void)target;
    matvec_view view;
    return make_view(instance, folded, &view, why);
}

enum { REDUCTION_INSTRUCTIONS = 2 }; /* a shuffle and an add, for each accumulator in each round */

/* Fitted. */
static const double PROLOGUE_TRIPS = 5.23, LOADED_LATENCY = 1.76; /* in idle memory's latencies */
static const double ISSUE_SHARE = 0.426, THREAD_INSTRUCTIONS = 57.2, TRIP_INSTRUCTIONS = 20;
static const double TRAFFIC = 1.05, PASS_TRAFFIC = 0.102; /* for each byte, and each further pass over the matrix */
static const double SECTOR_TRAFFIC = 6.11, LINE_TRAFFIC = 0.12; /* lost when few lanes share a row */

/* Memory, issuing the instructions, and the trips to memory that each block makes in turn. */
static double estimate(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                       const matvec_view *view, int lanes) {
    const int *tile = instance->tile;
    const int64_t blocks = block_count(instance, view, lanes);
    const double trips = (double)twi_ceil_div(view->k, (int64_t)lanes * tile[2]);
    const double accumulators = tile[0] * tile[1], passes = (double)twi_ceil_div(view->vectors, tile[0]);
    const double instructions = THREAD_INSTRUCTIONS + REDUCTION_INSTRUCTIONS * accumulators * log2(lanes) +
                                trips * (TRIP_INSTRUCTIONS + tile[2] * (accumulators + tile[0] + tile[1]));
    const double traffic = TRAFFIC + PASS_TRAFFIC * (passes - 1) + (SECTOR_TRAFFIC / lanes + LINE_TRAFFIC) / lanes;

    const double memory = twi_memory_seconds(target, twi_folded_bytes(folded) * traffic);
    const double issue =
        twi_waves(target, blocks, 1) * twi_issue_seconds(target, TWK_MATVEC_THREADS * instructions, ISSUE_SHARE);
    const double waiting = twi_waves(target, blocks, RESIDENT_BLOCKS) * (trips + 1) * LOADED_LATENCY *
                           target->figures[TWI_LATENCY_SECONDS];
    return twi_launch_seconds(target, PROLOGUE_TRIPS) + twi_soft_max(memory, issue, waiting, 0);
}

static int choices(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                   size_t workspace_limit, twi_choice list[TWI_MAX_CHOICES]) {
    (void)workspace_limit;
    matvec_view view;
    if (!make_view(instance, folded, &view, NULL)) return 0;
    const int64_t pieces = twi_ceil_div(view.k * (int64_t)tw_dtype_size(folded->dtype[TWK_A]), TWK_MATVEC_PIECE_BYTES);
    int count = 0;
    for (int lanes = TWK_MATVEC_FEWEST_LANES; lanes <= TWK_MATVEC_THREADS && (count == 0 || lanes <= pieces);
         lanes *= 2)
        list[count++] = (twi_choice){.value = {lanes}, .seconds = estimate(instance, folded, target, &view, lanes)};
    return count;
}

static void prepare(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                    const twi_choice *choice, void *state) {
    const twk_matvec_needs *needs = instance->needs;
    const int lanes = choice->value[0];
    matvec_state *prepared = memset(state, 0, sizeof *prepared);
    matvec_view view;
    if (!make_view(instance, folded, &view, NULL)) return;
    prepared->blocks = (uint32_t)block_count(instance, &view, lanes);
    prepared->swap = view.swap;
    prepared->overlaps = needs->overlaps;

    twk_matvec_args *args = &prepared->args;
    const int64_t block_rows = (int64_t)TWK_MATVEC_THREADS / lanes * instance->tile[1];
    args->k = (twk_u32)view.k;
    args->log2_lanes = twk_ceil_log2((twk_u64)lanes);
    args->vector_tiles = twi_divisor(twi_ceil_div(view.vectors, instance->tile[0]));
    args->row_blocks = twi_divisor(twi_ceil_div(view.rows, block_rows));
    twi_write_modes(TWI_MODE_TABLE(&args->modes), &view.modes, NULL);
    if (!needs->overlaps) return;
    args->early_blocks = (twk_u32)twi_min(prepared->blocks, (int64_t)target->units * RESIDENT_BLOCKS);
    args->early_bytes = (twk_u32)twi_min(view.k * needs->element_bytes,
                                         (int64_t)EARLY_BYTES * target->units / (args->early_blocks * block_rows));
}

static tw_status run(const void *state, const twi_call *call) {
    const matvec_state *prepared = state;
    twk_matvec_args args = prepared->args;
    twi_bind_call(call, prepared->swap, args.tensor, &args.ops);
    const twi_dispatch dispatch = {.kernel = call->code->kernel[0],
                                   .grid = {prepared->blocks, 1, 1},
                                   .threads = TWK_MATVEC_THREADS,
                                   .overlap = prepared->overlaps,
                                   .arguments = &args,
                                   .argument_bytes = sizeof args};
    return call->backend->launch(&dispatch, call->stream);
}

const twi_family twi_matvec_family = {
    .supports = supports,
    .choices = choices,
    .choices_check_support = true,
    .choice_names = {"lanes"},
    .state_bytes = sizeof(matvec_state),
    .prepare = prepare,
    .run = run,
};

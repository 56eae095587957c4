/* Prepares and launches AMD contraction kernels. */
#include "families/amd_gemm/view.h"

#include <string.h>

#include "base/arith.h"

typedef struct gemm_state {
    twk_amd_gemm_args args; /* of the first launch, less the pointers and ops */
    twk_amd_gemm_order reduce_order;
    uint32_t blocks, reduce_blocks, threads;
} gemm_state;

static twk_divisor divisor(int64_t value) { return twk_make_divisor((twk_u32)twi_max(value, 1)); }

static void start_group(twk_amd_gemm_group *group) {
    group->length[0] = divisor(1);
    group->size = 1;
}

static void add_mode(twk_amd_gemm_group *group, const twi_folded *folded, const twi_mode *mode, int64_t length) {
    for (int tensor = 0; tensor < TWK_TENSORS; tensor++)
        group->stride[tensor][group->count] = mode->stride[tensor] * (int64_t)tw_dtype_size(folded->dtype[tensor]);
    group->length[group->count++] = divisor(length);
    group->size *= (twk_u32)length;
}

static void add_modes_but(twk_amd_gemm_group *group, const twi_folded *folded, twi_group_id id, int left_out) {
    const twi_mode *modes = twi_modes(folded, id);
    for (int i = 0; i < folded->group[id].count; i++)
        if (i != left_out) add_mode(group, folded, &modes[i], modes[i].length);
}

static void describe_side(twk_amd_gemm_side *side, const twi_folded *folded, twi_group_id id,
                          const twi_amd_gemm_side *view) {
    start_group(&side->modes);
    side->first_length = 1;
    if (folded->group[id].count) {
        const twi_mode *first = twi_modes(folded, id) + view->first_mode;
        side->first_length = (twk_i32)first->length;
        add_mode(&side->modes, folded, first, view->padded_length);
        add_modes_but(&side->modes, folded, id, view->first_mode);
    }
    side->vector = view->vector;
    side->reach_back = (twk_u32)view->reach_back;
    side->buffer_bytes = (twk_i32)view->buffer_bytes;
    side->k_stride = (twk_u32)view->k_stride;
}

static twk_amd_gemm_order order_of(const twi_amd_gemm_view *view, const twi_target *target, int64_t band,
                                   int64_t slices) {
    const int64_t rows = view->side[TWK_A].tiles, columns = view->side[TWK_B].tiles;
    const int64_t blocks = view->tiles * slices, chiplets = twi_max(target->chiplets, 1);
    const int64_t band_rows = twi_min(band, rows), last_band = (rows - 1) / band_rows;
    return (twk_amd_gemm_order){
        .chiplets = divisor(chiplets),
        .chiplet_blocks = (twk_u32)(blocks / chiplets),
        .extra_blocks = (twk_u32)(blocks % chiplets),
        .tiles = divisor(rows * columns),
        .slices = divisor(slices),
        .band_tiles = divisor(band_rows * columns),
        .band_rows = divisor(band_rows),
        .last_band_rows = divisor(rows - last_band * band_rows),
        .last_band = (twk_u32)last_band,
    };
}

static void describe_k(twk_amd_gemm_args *args, const twi_amd_gemm_view *view, const twi_amd_gemm_split *split) {
    args->k = (twk_i32)view->k;
    args->slice_k = (twk_i32)split->k;
    args->k_step = view->runs > 1 ? 0 : args->slice_k;
    args->runs = (twk_u32)view->runs;
    args->slice_runs = (twk_u32)split->runs;
    args->run_step = view->runs > 1 ? args->slice_runs : 0;
    args->splits = (twk_i32)split->count;
    args->phase = split->count > 1 ? TWK_AMD_GEMM_PARTIAL : TWK_AMD_GEMM_WHOLE;
}

static bool supports(const tw_instance *instance, const twi_folded *folded, const twi_target *target, twi_reason *why) {
    (void)target;
    twi_amd_gemm_view view;
    return twi_amd_gemm_view_of(instance, folded, &view, why);
}

static void prepare(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                    const twi_choice *choice, void *opaque) {
    const twk_amd_gemm_needs *needs = instance->needs;
    gemm_state *state = opaque;
    twk_amd_gemm_args *args = &state->args;
    twi_amd_gemm_view view;
    memset(state, 0, sizeof *state);
    if (!twi_amd_gemm_view_of(instance, folded, &view, NULL)) return;

    for (int side = TWK_A; side <= TWK_B; side++) {
        describe_side(&args->side[side], folded, twi_amd_gemm_group(side), &view.side[side]);
        args->side[side].buffer_flags = needs->buffer_flags;
    }
    start_group(&args->outer);
    add_modes_but(&args->outer, folded, TWI_K, view.k_mode);
    add_modes_but(&args->outer, folded, TWI_G, -1);
    args->plain = twi_has_plain_store(folded);
    args->contiguous = view.contiguous;
    args->constant = view.constant;

    const twi_amd_gemm_split split = twi_amd_gemm_split_of(instance, &view, choice->value[TWI_AMD_GEMM_SPLIT_K]);
    describe_k(args, &view, &split);
    args->order = order_of(&view, target, choice->value[TWI_AMD_GEMM_BAND], split.count);
    state->reduce_order = order_of(&view, target, choice->value[TWI_AMD_GEMM_BAND], needs->passes);
    state->blocks = (uint32_t)(view.tiles * split.count);
    state->reduce_blocks = (uint32_t)(view.tiles * needs->passes);
    state->threads = (uint32_t)needs->threads;
}

static tw_status launch(const gemm_state *state, const twk_amd_gemm_args *args, uint32_t blocks, const twi_call *call) {
    const twi_dispatch dispatch = {.kernel = call->code->kernel[0],
                                   .grid = {blocks, 1, 1},
                                   .threads = state->threads,
                                   .arguments = args,
                                   .argument_bytes = sizeof *args};
    return call->backend->launch(&dispatch, call->stream);
}

/* The main loop has no way round it, so the reduction goes through it once, on empty buffers. */
static void turn_into_reduction(twk_amd_gemm_args *args, const gemm_state *state) {
    args->phase = TWK_AMD_GEMM_REDUCE;
    args->order = state->reduce_order;
    args->k_step = 0;
    args->slice_k = 1;
    args->run_step = 0;
    args->slice_runs = 1;
    for (int side = TWK_A; side <= TWK_B; side++) args->side[side].buffer_bytes = 0;
}

static tw_status run(const void *opaque, const twi_call *call) {
    const gemm_state *state = opaque;
    twk_amd_gemm_args args = state->args;
    for (int tensor = 0; tensor < TWK_TENSORS; tensor++) args.tensor[tensor] = call->tensor[tensor];
    args.partials = call->workspace;
    args.ops = call->ops;
    TWI_TRY(launch(state, &args, state->blocks, call));
    if (args.phase == TWK_AMD_GEMM_WHOLE) return TW_OK;
    turn_into_reduction(&args, state);
    return launch(state, &args, state->reduce_blocks, call);
}

const twi_family twi_amd_gemm_family = {
    .supports = supports,
    .choices = twi_amd_gemm_choices,
    .choice_names = {[TWI_AMD_GEMM_SPLIT_K] = "split_k", [TWI_AMD_GEMM_BAND] = "band"},
    .state_bytes = sizeof(gemm_state),
    .prepare = prepare,
    .run = run,
};

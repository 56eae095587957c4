/* Prepares and launches AMD contraction kernels. */
#include "families/amd_gemm/grouped.h"

#include <string.h>

#include "base/arith.h"
#include "base/text.h"
#include "families/common/swap.h"
#include "families/common/tile_scheduler.h"

typedef struct gemm_state {
    union { /* of the first launch, less the pointers and ops */
        twk_amd_gemm_args args;
        twk_amd_gemm_grouped_args grouped_args;
    };
    bool is_grouped;
    twk_chiplet_remap reduce_remap;
    twk_divisor reduce_slices;
    uint32_t blocks, reduce_blocks, threads;
} gemm_state;

static void describe_side(twk_amd_gemm_side *side, const twi_folded *folded, twi_group_id id,
                          const twi_amd_gemm_side *view) {
    const twi_mode *first = twi_modes(folded, id) + view->first_mode;
    twi_mode padded = folded->group[id].count ? *first : (twi_mode){.length = 1};
    side->first_length = (twk_i32)padded.length;
    padded.length = view->padded_length;
    twi_mode_list modes;
    twi_clear_modes(&modes);
    twi_append_mode(&modes, &padded);
    twi_append_group(&modes, folded, id, first);
    side->size = (twk_u32)twi_write_modes(TWI_MODE_TABLE(&side->modes), &modes, folded->dtype).size;
    side->vector = view->vector;
    side->reach_back = (twk_u32)view->reach_back;
    side->buffer_bytes = (twk_i32)view->buffer_bytes;
    side->k_stride = (twk_u32)view->k_stride;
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

/* Turns the launches for whole tiles into stream-K's. */
static void describe_stream(gemm_state *state, const twi_amd_gemm_stream *stream, const twi_target *target) {
    twk_amd_gemm_args *args = &state->args;
    args->phase = TWK_AMD_GEMM_PARTIAL;
    args->remap = twi_chiplet_remap(stream->whole_tiles, target->chiplets);
    args->stream = (twk_amd_gemm_stream){.whole_tiles = (twk_u32)stream->whole_tiles,
                                         .steps = (twk_u32)(stream->tiles * stream->tile_steps),
                                         .tile_steps = twi_divisor(stream->tile_steps),
                                         .share = twi_divisor(stream->share),
                                         .passes = state->reduce_slices,
                                         .remap = twi_chiplet_remap(stream->blocks, target->chiplets)};
    state->blocks = (uint32_t)(stream->whole_tiles + stream->blocks);
    state->reduce_blocks = (uint32_t)stream->tiles * state->reduce_slices.value;
    state->reduce_remap = twi_chiplet_remap(state->reduce_blocks, target->chiplets);
    state->reduce_slices = args->scheduler.slices;
}

static bool supports(const tw_instance *instance, const twi_folded *folded, const twi_target *target, twi_reason *why) {
    (void)target;
    twi_amd_gemm_view view;
    return twi_amd_gemm_suits_grouping(instance, folded, why) && twi_amd_gemm_view_of(instance, folded, &view, why);
}

static int choices(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                   size_t workspace_limit, twi_choice list[TWI_MAX_CHOICES]) {
    return folded->grouping
               ? twi_amd_gemm_grouped_choices(instance, folded, target, list)
               : twi_amd_gemm_choices(instance, folded, target, folded->batch_invariant ? 0 : workspace_limit, list);
}

/* The last tile of K goes first, so the order follows the tile's depth: that of most tiles is preferred. A last vector
 * that K does not fill moves back, unless neither input is loaded along K. */
static uint32_t sum_order(const tw_instance *instance, const twi_folded *folded) {
    enum { USUAL_DEPTH_BYTES = 128, NAME_BITS = 10 };
    const twk_amd_gemm_needs *needs = instance->needs;
    const int64_t bytes = (int64_t)tw_dtype_size((tw_dtype)needs->dtype), depth = instance->tile[2] * bytes;
    const bool moves_back = needs->k_contiguous[TWK_A] || needs->k_contiguous[TWK_B];
    if (needs->is_stream_k) return 0;
    if (!moves_back && folded->group[TWI_K].size % (TWK_AMD_GEMM_LOAD_BYTES / bytes)) return 0;
    const char *instruction = tw_instance_parameter(instance, "instruction");
    const int64_t distance = 2 * twi_abs(depth - USUAL_DEPTH_BYTES) + (depth > USUAL_DEPTH_BYTES);
    const bool is_exact_type = instance->dtypes >> folded->compute & 1; /* f32 also serves tf32 */
    return (tw_instance_parameter(instance, "mma") && is_exact_type ? TWI_FRAGMENT_ORDER : TWI_FMA_ORDER) +
           (uint32_t)((uint64_t)distance << NAME_BITS | twi_hash(instruction, strlen(instruction)) % (1U << NAME_BITS));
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
        describe_side(&args->side[side], folded, twi_free_group(side), &view.side[side]);
        args->side[side].buffer_flags = needs->buffer_flags;
    }
    twi_mode_list outer;
    twi_clear_modes(&outer);
    twi_append_group(&outer, folded, TWI_K, view.k_mode);
    twi_append_group(&outer, folded, TWI_G, NULL);
    twi_write_modes(TWI_MODE_TABLE(&args->outer), &outer, folded->dtype);
    args->plain = twi_has_plain_store(folded);
    args->contiguous = view.contiguous;
    args->constant = view.constant;

    const int32_t parts = choice->value[TWI_AMD_GEMM_SPLIT_K];
    const twi_amd_gemm_split split = twi_amd_gemm_split_of(instance, &view, needs->is_stream_k ? 1 : parts);
    describe_k(args, &view, &split);
    state->blocks = (uint32_t)(view.tiles * split.count);
    state->reduce_blocks = (uint32_t)(view.tiles * needs->passes);
    args->scheduler = twi_tile_scheduler(view.side[TWK_A].tiles, view.side[TWK_B].tiles,
                                         choice->value[TWI_AMD_GEMM_BAND], split.count);
    args->remap = twi_chiplet_remap(state->blocks, target->chiplets);
    state->reduce_remap = twi_chiplet_remap(state->reduce_blocks, target->chiplets);
    state->reduce_slices = twi_divisor(needs->passes);
    state->threads = (uint32_t)needs->threads;
    if (needs->is_stream_k && parts > 1) {
        const twi_amd_gemm_stream stream = twi_amd_gemm_stream_of(instance, &view, parts);
        describe_stream(state, &stream, target);
    }
    state->is_grouped = folded->grouping;
    if (state->is_grouped) twi_amd_gemm_describe_groups(instance, folded, &view, choice, &state->grouped_args);
}

static tw_status launch(const gemm_state *state, const twk_amd_gemm_args *args, uint32_t blocks, const twi_call *call) {
    const twi_dispatch dispatch = {.kernel = call->code->kernel[0],
                                   .grid = {blocks, 1, 1},
                                   .threads = state->threads,
                                   .arguments = args,
                                   .argument_bytes = state->is_grouped ? sizeof state->grouped_args : sizeof *args};
    return call->backend->launch(&dispatch, call->stream);
}

/* The main loop has no way round it, so the reduction goes through it once, on empty buffers. */
static void turn_into_reduction(twk_amd_gemm_args *args, const gemm_state *state) {
    args->phase = TWK_AMD_GEMM_REDUCE;
    args->remap = state->reduce_remap;
    args->scheduler.slices = state->reduce_slices;
    args->k_step = 0;
    args->slice_k = 1;
    args->run_step = 0;
    args->slice_runs = 1;
    for (int side = TWK_A; side <= TWK_B; side++) args->side[side].buffer_bytes = 0;
}

static tw_status run_grouped(const gemm_state *state, const twi_call *call) {
    twk_amd_gemm_grouped_args args = state->grouped_args;
    twi_bind_call(call, false, args.dense.tensor, &args.dense.ops);
    args.offsets.first = call->tensor[TWK_OFFSETS];
    return launch(state, &args.dense, args.blocks, call);
}

static tw_status run(const void *opaque, const twi_call *call) {
    const gemm_state *state = opaque;
    if (state->is_grouped) return run_grouped(state, call);
    twk_amd_gemm_args args = state->args;
    twi_bind_call(call, false, args.tensor, &args.ops);
    args.partials = call->workspace;
    TWI_TRY(launch(state, &args, state->blocks, call));
    if (args.phase == TWK_AMD_GEMM_WHOLE) return TW_OK;
    turn_into_reduction(&args, state);
    return launch(state, &args, state->reduce_blocks, call);
}

const twi_family twi_amd_gemm_family = {
    .supports = supports,
    .choices = choices,
    .sum_order = sum_order,
    .special_operands = 1U << TWK_OFFSETS,
    .choice_names = {[TWI_AMD_GEMM_SPLIT_K] = "split_k", [TWI_AMD_GEMM_BAND] = "band"},
    .state_bytes = sizeof(gemm_state),
    .prepare = prepare,
    .run = run,
};

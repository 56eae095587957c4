/* The host side of the GPU reduction family. Its choices are `lanes`, the threads that share a result; `keep`, whether
 * the loads that a thread has in flight belong to different results; and `split_k`. */
#include <string.h>

#include "families/common/swap.h"
#include "families/reduction/layout.h"

enum { LANES, KEEP, SPLIT_K };
enum { MOST_LANE_COUNTS = 12, MOST_LAYOUTS = TWI_MAX_CHOICES - TWI_SLICE_COUNTS + 1 };

typedef struct reduction_state {
    twk_reduction_args args;
    twi_partial_sums sums;
    uint32_t blocks, shared_bytes;
    tw_dtype accumulator;
    bool swap, overlaps;
} reduction_state;

static bool fits_indices(const twi_reduction_layout *layout) {
    return layout->terms <= TWI_MAX_REDUCTION_INDEX && layout->outputs <= TWI_MAX_REDUCTION_INDEX;
}

static bool supports(const tw_instance *instance, const twi_folded *folded, const twi_target *target, twi_reason *why) {
    (void)target;
    twi_reduction_view view;
    if (!twi_view_reduction(instance, folded, &view, why)) return false;
    twi_reduction_layout layout;
    for (int keep = 0; keep <= 1; keep++) {
        twi_lay_slots(&view, keep, &layout);
        if (fits_indices(&layout)) return true;
    }
    return twi_decline(why, "E or K has more than %d loads for each slot", TWI_MAX_REDUCTION_INDEX);
}

/* Powers of two, and the counts that make a block's threads cover whole rows. */
static int list_lanes(const twi_reduction_view *view, const twi_reduction_layout *layout,
                      int64_t lanes[MOST_LANE_COUNTS]) {
    const int64_t most = twi_min(layout->terms, TWK_REDUCTION_THREADS), row = layout->places[view->fastest];
    const int64_t fewest = twi_min(most, twi_max(TWK_REDUCTION_THREADS / layout->outputs, 1));
    const int64_t whole_rows[] = {fewest, most, view->fastest ? row : TWK_REDUCTION_THREADS / row};
    int count = 0;
    for (int i = 0; i < MOST_LANE_COUNTS; i++) {
        const int64_t next = i < 3 ? whole_rows[i] : INT64_C(1) << (i - 3);
        bool is_new = next >= fewest && next <= most;
        for (int j = 0; j < count; j++) is_new &= lanes[j] != next;
        if (is_new) lanes[count++] = next;
    }
    return count;
}

typedef struct search {
    const tw_instance *instance;
    const twi_folded *folded;
    const twi_target *target;
    size_t workspace_limit;
    twi_reduction_view view;
} search;

/* Keeps the list in order, the best first, and drops the worst from a full one. Returns its new count. */
static int insert_choice(twi_choice *list, int count, int capacity, const twi_choice *choice) {
    if (count == capacity && choice->seconds >= list[count - 1].seconds) return count;
    int at = count < capacity ? count++ : count - 1;
    for (; at > 0 && list[at - 1].seconds > choice->seconds; at--) list[at] = list[at - 1];
    list[at] = *choice;
    return count;
}

/* Writes a choice for each count of slices that fits, the best first, and returns how many. */
static int split_layout(const search *s, const twi_reduction_layout *layout, twi_choice list[TWI_SLICE_COUNTS]) {
    twi_reduction_work step, block;
    twi_count_reduction(s->instance, s->folded, &s->view, layout, &step, &block);
    if (block.blocks > TWI_MAX_REDUCTION_BLOCKS) return 0;
    const int64_t steps = twi_ceil_div(layout->terms, layout->lanes), outputs = twi_output_count(s->folded);
    const int together = s->view.term >= TWK_TERM_MAPPED ? 2 : 1; /* steps whose loads overlap */
    int64_t slices[TWI_SLICE_COUNTS];
    const bool may_split = s->view.first_k_mode <= TWK_PARTIAL_SUMS_MODES;
    const int splits = twi_list_slices(s->instance, s->target, block.blocks, may_split ? steps : 1, slices);
    int count = 0;
    for (int i = 0; i < splits; i++) {
        const size_t bytes = i ? twi_partial_sums_bytes(s->instance, outputs, slices[i]) : 0;
        if (bytes > s->workspace_limit) break;
        const double own_steps = (double)twi_round_up(twi_ceil_div(steps, slices[i]), together);
        const twi_reduction_work work = {.blocks = block.blocks * slices[i],
                                         .memory_bytes = block.memory_bytes,
                                         .cache_bytes = (double)block.blocks *
                                                        ((double)steps * step.cache_bytes + block.cache_bytes),
                                         .trips = block.trips + own_steps * step.trips / together,
                                         .instructions = block.instructions + own_steps * step.instructions,
                                         .access_cycles = block.access_cycles + own_steps * step.access_cycles};
        const twi_choice choice = {
            .value = {(int32_t)layout->lanes, twi_keeps_mode(&s->view, layout->slot_mode), (int32_t)slices[i]},
            .workspace_bytes = bytes,
            .seconds = twi_reduction_seconds(s->instance, s->target, &work) +
                       (i ? twi_partial_sums_seconds(s->instance, s->target, outputs, slices[i]) : 0)};
        count = insert_choice(list, count, TWI_SLICE_COUNTS, &choice);
    }
    return count;
}

/* The best split of each of the best few layouts, and the other splits of the very best. */
static int choices(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                   size_t workspace_limit, twi_choice list[TWI_MAX_CHOICES]) {
    search s;
    s.instance = instance, s.folded = folded, s.target = target, s.workspace_limit = workspace_limit;
    if (!twi_view_reduction(instance, folded, &s.view, NULL)) return 0;
    twi_reduction_layout layout;
    twi_choice splits[TWI_SLICE_COUNTS];
    int count = 0;
    for (int keep = 0; keep <= 1; keep++) {
        twi_lay_slots(&s.view, keep, &layout);
        int64_t lanes[MOST_LANE_COUNTS];
        for (int i = fits_indices(&layout) ? list_lanes(&s.view, &layout, lanes) : 0; i-- > 0;) {
            twi_set_lanes(&layout, lanes[i]);
            if (split_layout(&s, &layout, splits)) count = insert_choice(list, count, MOST_LAYOUTS, splits);
        }
    }
    if (count == 0) return 0;
    twi_lay_slots(&s.view, list->value[KEEP], &layout);
    twi_set_lanes(&layout, list->value[LANES]);
    for (int i = split_layout(&s, &layout, splits) - 1; i > 0; i--) list[count++] = splits[i];
    return count;
}

/* Sends the first launch's results to the workspace, in the order of the view's modes. */
static void store_partial_sums(const tw_instance *instance, twi_reduction_view *view, reduction_state *state) {
    twi_mode_list outputs;
    twi_clear_modes(&outputs);
    for (int i = 0; i < view->first_k_mode; i++) twi_append_mode(&outputs, &view->modes[i]);
    twi_prepare_partial_sums(instance, &outputs, state->args.slices, &state->sums);
    int64_t stride = 1;
    for (int i = 0; i < view->first_k_mode; stride *= view->modes[i++].length) view->modes[i].stride[TWK_E] = stride;
    state->args.slice_stride = stride;
    state->args.d_count = state->args.stores_vectors = 0;
}

static void write_modes(twi_reduction_view *view, const twi_reduction_layout *layout, twk_reduction_args *args) {
    twi_mode *along_vector = &view->modes[view->fastest];
    const int64_t places = layout->places[layout->slot_mode], vectors = twi_vector_count(view, layout->slot_mode);
    args->slot_mode = layout->slot_mode;
    args->whole_slots = (twk_u32)(vectors / places);
    args->longer = (twk_u32)(vectors % places);
    args->tail = (twk_u32)(along_vector->length % view->vector);
    args->tail_offset = along_vector->length - args->tail;
    for (int t = 0; t < TWK_TENSORS; t++) {
        args->vector_stride[t] = along_vector->stride[t];
        along_vector->stride[t] *= view->vector;
        args->slot_stride[t] = view->modes[layout->slot_mode].stride[t] * places;
    }
    twi_mode_list list;
    twi_clear_modes(&list);
    for (int i = 0; i < view->count; i++) {
        view->modes[i].length = layout->places[i];
        twi_append_mode(&list, &view->modes[i]);
    }
    args->first_k_mode = view->first_k_mode;
    twi_write_modes(TWI_MODE_TABLE(&args->modes), &list, NULL);
}

static void prepare(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                    const twi_choice *choice, void *state) {
    (void)target;
    reduction_state *prepared = memset(state, 0, sizeof *prepared);
    twi_reduction_view view;
    if (!twi_view_reduction(instance, folded, &view, NULL)) return;
    twi_reduction_layout layout;
    twi_lay_slots(&view, choice->value[KEEP], &layout);
    twi_set_lanes(&layout, choice->value[LANES]);
    const int64_t output_blocks = twi_ceil_div(layout.outputs, layout.teams);
    prepared->args = (twk_reduction_args){.term = view.term,
                                          .d_count = folded->d_count,
                                          .lanes_are_adjacent = !twi_keeps_mode(&view, view.fastest),
                                          .lanes = twi_divisor(layout.lanes),
                                          .teams = twi_divisor(layout.teams),
                                          .output_blocks = twi_divisor(output_blocks),
                                          .outputs = (twk_u32)layout.outputs,
                                          .terms = (twk_u32)layout.terms,
                                          .slices = (twk_u32)choice->value[SPLIT_K],
                                          .keeps_slots = choice->value[KEEP],
                                          .keeps_vector = twi_keeps_mode(&view, view.fastest),
                                          .stores_vectors = twi_stores_vectors(instance, folded, &view)};
    prepared->blocks = (uint32_t)(output_blocks * choice->value[SPLIT_K]);
    prepared->shared_bytes =
        (uint32_t)(twi_accumulator_bytes(instance) * twi_kept_values(&view, &layout) * TWK_REDUCTION_PITCH);
    prepared->accumulator = (tw_dtype)twi_traits(instance)->accumulator;
    prepared->swap = view.swap;
    prepared->overlaps = twi_traits(instance)->overlaps;
    if (prepared->args.slices > 1) store_partial_sums(instance, &view, prepared);
    write_modes(&view, &layout, &prepared->args);
}

static void drop_epilogue(twk_ops *ops, tw_dtype accumulator) {
    memset(ops->step, 0, sizeof ops->step);
    ops->activation = TWK_NO_ACTIVATION;
    ops->dtype[TWK_E] = (twk_i32)accumulator;
    ops->f64.alpha[0] = ops->f32.alpha[0] = 1;
    ops->f64.alpha[1] = ops->f32.alpha[1] = 0;
}

static tw_status run(const void *state, const twi_call *call) {
    const reduction_state *prepared = state;
    twk_reduction_args args = prepared->args;
    twi_bind_call(call, prepared->swap, args.tensor, &args.ops);
    if (args.slices > 1) {
        args.tensor[TWK_E] = call->workspace;
        drop_epilogue(&args.ops, prepared->accumulator);
    }
    const twi_dispatch dispatch = {.kernel = call->code->kernel[0],
                                   .grid = {prepared->blocks, 1, 1},
                                   .threads = TWK_REDUCTION_THREADS,
                                   .shared_bytes = prepared->shared_bytes,
                                   .overlap = prepared->overlaps,
                                   .arguments = &args,
                                   .argument_bytes = sizeof args};
    TWI_TRY(call->backend->launch(&dispatch, call->stream));
    return args.slices > 1 ? twi_finish_partial_sums(&prepared->sums, call) : TW_OK;
}

const twi_family twi_reduction_family = {
    .supports = supports,
    .choices = choices,
    .choices_check_support = true,
    .compares = true,
    .converts_i64 = true,
    .choice_names = {"lanes", "keep", "split_k"},
    .state_bytes = sizeof(reduction_state),
    .prepare = prepare,
    .run = run,
};

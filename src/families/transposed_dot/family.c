/* The host side of the GPU family for sums of products whose inputs are contiguous along different modes. Its one
 * choice is `split_k`. */
#include "transposed_dot/args.h"

#include <string.h>

#include "families/common/cost.h"
#include "families/common/partial_sums.h"
#include "families/common/swap.h"

/* The problem is oriented so that B's fastest mode, y, is summed. A's is x. */
typedef struct dot_view {
    twi_folded room;
    const twi_folded *folded;
    bool swap, keeps_x;
    const twi_mode *x, *y;
    int64_t blocks, tiles; /* for one slice, and along K for each block */
} dot_view;

typedef struct dot_state {
    twk_transposed_dot_args args;
    twi_partial_sums sums;
    uint32_t blocks;
    bool swap;
} dot_state;

/* Null if the input is a scalar. */
static const twi_mode *fastest_mode(const twi_folded *folded, int input) {
    const twi_mode *fastest = NULL;
    for (const twi_mode *mode = folded->modes; mode < folded->modes + twi_mode_count(folded); mode++)
        if (mode->stride[input] && (!fastest || twi_abs(mode->stride[input]) < twi_abs(fastest->stride[input])))
            fastest = mode;
    return fastest;
}

static bool is_summed(const twi_mode *mode) { return mode->stride[TWK_E] == 0; }

static bool make_view(const tw_instance *instance, const twi_folded *folded, dot_view *view, twi_reason *why) {
    const twi_mode *x = fastest_mode(folded, TWK_A), *y = fastest_mode(folded, TWK_B);
    if (!x || !y || x == y || !x->stride[TWK_B] || !y->stride[TWK_A] || !(is_summed(x) || is_summed(y)))
        return twi_decline(why,
                           "A and B must each have the other's fastest mode; the two must differ, and one be summed");
    if (!twi_check_partial_product(instance, folded, why)) return false;
    if (twi_mode_count(folded) > TWK_TRANSPOSED_DOT_MODES)
        return twi_decline(why, "there are more than %d modes", TWK_TRANSPOSED_DOT_MODES);
    view->swap = !is_summed(y);
    view->folded = folded = twi_orient(folded, view->swap, &view->room);
    view->x = x = fastest_mode(folded, TWK_A);
    view->y = y = fastest_mode(folded, TWK_B);
    view->keeps_x = !is_summed(x);
    view->blocks = twi_output_count(folded);
    view->tiles = folded->group[TWI_K].size / y->length * twi_ceil_div(y->length, instance->tile[2]);
    int64_t *with_x = view->keeps_x ? &view->blocks : &view->tiles;
    *with_x = *with_x / x->length * twi_ceil_div(x->length, instance->tile[0]);
    const bool fits = view->blocks <= TWI_MAX_REDUCTION_BLOCKS &&
                      twi_max(view->tiles, twi_max(x->length, y->length)) <= TWI_MAX_REDUCTION_INDEX;
    return fits || twi_decline(why, "E or K is too long for its 32-bit counts");
}

static bool supports(const tw_instance *instance, const twi_folded *folded, const twi_target *target, twi_reason *why) {
    (void)target;
    dot_view view;
    return make_view(instance, folded, &view, why);
}

/* Counted from the kernel. */
enum { BLOCK_INSTRUCTIONS = 150, MODE_INSTRUCTIONS = 25, TERM_INSTRUCTIONS = 15, TERM_CYCLES = 5 };

/* Fitted. */
static const double TRAFFIC = 1.05, RUN_TRAFFIC_BYTES = 14.1, BLOCK_TRIPS = 1.21, TILE_TRIPS = 1.21;

static double estimate(const tw_instance *instance, const twi_target *target, const dot_view *view, int64_t slices) {
    const twi_folded *folded = view->folded;
    const double tiles = (double)twi_ceil_div(view->tiles, slices), terms = instance->tile[0] * instance->tile[2];
    const double element_bytes = (double)twi_bytes_of(folded->dtype[TWK_A], 1);
    const double all_terms = (double)twi_output_count(folded) * (double)folded->group[TWI_K].size;
    const double run =
        (double)twi_min(twi_min(view->x->length, instance->tile[0]), twi_min(view->y->length, instance->tile[2]));
    const double waste = 1 + RUN_TRAFFIC_BYTES / (run * element_bytes);
    const twi_reduction_work work = {
        .blocks = view->blocks * slices,
        .memory_bytes = twi_folded_bytes(folded) * TRAFFIC * fmin(waste, 2),
        .cache_bytes = 2 * all_terms * element_bytes * waste,
        .trips = BLOCK_TRIPS + tiles * TILE_TRIPS,
        .instructions = BLOCK_INSTRUCTIONS + tiles * (MODE_INSTRUCTIONS * folded->group[TWI_K].count +
                                                      TERM_INSTRUCTIONS * terms / TWK_REDUCTION_THREADS),
        .access_cycles = tiles * terms / instance->arch->wave_size * TERM_CYCLES * fmax(element_bytes / 4, 1)};
    return twi_reduction_seconds(instance, target, &work) +
           twi_partial_sums_seconds(instance, target, twi_output_count(folded), slices);
}

static int choices(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                   size_t workspace_limit, twi_choice list[TWI_MAX_CHOICES]) {
    dot_view view;
    if (!make_view(instance, folded, &view, NULL)) return 0;
    int64_t slices[TWI_SLICE_COUNTS];
    const int splits = twi_list_slices(instance, target, view.blocks, view.tiles, slices);
    int count = 0;
    for (int i = 0; i < splits; i++) {
        const size_t bytes = twi_partial_sums_bytes(instance, twi_output_count(folded), slices[i]);
        if (bytes > workspace_limit) break;
        list[count++] = (twi_choice){.value = {(int32_t)slices[i]},
                                     .workspace_bytes = bytes,
                                     .seconds = estimate(instance, target, &view, slices[i])};
    }
    return count;
}

/* Writes the listed modes with x and y counted in tiles, and with the partial sums' strides in place of E's. */
static twk_mode_group write_tiled(const tw_instance *instance, const dot_view *view, const twi_mode_list *list,
                                  twk_transposed_dot_args *args) {
    twi_mode tiled[TWK_TRANSPOSED_DOT_MODES];
    twi_mode_list written;
    twi_clear_modes(&written);
    int64_t elements = 1;
    for (int i = 0; i < list->count; elements *= list->mode[i++]->length) {
        const twi_mode *mode = list->mode[i];
        const int tile = mode == view->x ? instance->tile[0] : mode == view->y ? instance->tile[2] : 1;
        if (mode == view->x) args->x_mode = args->modes.count + i;
        if (mode == view->y) args->y_mode = args->modes.count + i;
        tiled[i] = (twi_mode){
            twi_ceil_div(mode->length, tile),
            {mode->stride[TWK_A] * tile, mode->stride[TWK_B] * tile, [TWK_E] = is_summed(mode) ? 0 : elements * tile}};
        twi_append_mode(&written, &tiled[i]);
    }
    return twi_write_modes(TWI_MODE_TABLE(&args->modes), &written, NULL);
}

static void prepare(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                    const twi_choice *choice, void *state) {
    (void)target;
    dot_state *prepared = memset(state, 0, sizeof *prepared);
    dot_view view;
    if (!make_view(instance, folded, &view, NULL)) return;
    twk_transposed_dot_args *args = &prepared->args;
    *args = (twk_transposed_dot_args){.slices = twi_divisor(choice->value[0]),
                                      .outputs = twi_output_count(folded),
                                      .x_length = (twk_u32)view.x->length,
                                      .y_length = (twk_u32)view.y->length,
                                      .x_stride = {view.x->stride[TWK_A], view.x->stride[TWK_B]},
                                      .y_stride = {view.y->stride[TWK_A], view.y->stride[TWK_B]}};
    twi_mode_list list;
    twi_clear_modes(&list);
    if (view.keeps_x) twi_append_mode(&list, view.x);
    for (twi_group_id group = TWI_G; group < TWI_K; group++) twi_append_group(&list, view.folded, group, view.x);
    twi_prepare_partial_sums(instance, &list, choice->value[0], &prepared->sums);
    args->kept = write_tiled(instance, &view, &list, args);
    twi_clear_modes(&list);
    twi_append_group(&list, view.folded, TWI_K, NULL);
    args->k = write_tiled(instance, &view, &list, args);
    prepared->blocks = (uint32_t)(view.blocks * choice->value[0]);
    prepared->swap = view.swap;
}

static tw_status run(const void *state, const twi_call *call) {
    const dot_state *prepared = state;
    twk_transposed_dot_args args = prepared->args;
    twi_bind_call(call, prepared->swap, args.tensor, &args.ops);
    args.tensor[TWK_E] = call->workspace;
    const twi_dispatch dispatch = {.kernel = call->code->kernel[0],
                                   .grid = {prepared->blocks, 1, 1},
                                   .threads = TWK_REDUCTION_THREADS,
                                   .overlap = prepared->sums.overlaps,
                                   .arguments = &args,
                                   .argument_bytes = sizeof args};
    TWI_TRY(call->backend->launch(&dispatch, call->stream));
    return twi_finish_partial_sums(&prepared->sums, call);
}

const twi_family twi_transposed_dot_family = {
    .supports = supports,
    .choices = choices,
    .choices_check_support = true,
    .converts_i64 = true,
    .choice_names = {"split_k"},
    .state_bytes = sizeof(dot_state),
    .prepare = prepare,
    .run = run,
};

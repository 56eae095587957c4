/* The host side of the GPU family for long sums into small matrices. Its choices are `split_k`, and `prefetch`: whether
 * it asks the cache for the chunk after the one that it is loading. */
#include "gram/args.h"

#include <string.h>

#include "families/common/cost.h"
#include "families/common/partial_sums.h"

enum { SPLIT_K, PREFETCH };
enum { LAYERS_BYTES = 40 * 1024, SHORTEST_SUM = 64 };

typedef struct gram_view {
    const twi_mode *along; /* the mode of K that is cut into chunks */
    int64_t rows[2], tiles[2], lanes;
    int64_t b_start, pitch, layers, depth;
    int64_t chunks_along, chunks;
} gram_view;

typedef struct gram_state {
    twk_gram_args args;
    twi_partial_sums sums;
    uint32_t blocks, shared_bytes;
} gram_state;

static int64_t piece_of(const tw_instance *instance) { return TWK_GRAM_PIECE_BYTES / twi_accumulator_bytes(instance); }

/* The fastest that is long enough to fill chunks, or else the longest. */
static const twi_mode *chunked_mode(const twi_folded *folded) {
    const twi_mode *fastest = twi_modes(folded, TWI_K);
    return fastest->length >= SHORTEST_SUM ? fastest : twi_longest_mode(folded, TWI_K, 0);
}

static bool check_offsets(const twi_folded *folded, const gram_view *view, int input, twi_reason *why) {
    const twi_group_id group = twi_free_group(input);
    double span = (double)view->depth * (double)twi_abs(view->along->stride[input]);
    for (int i = 0; i < folded->group[group].count; i++)
        span += (double)twi_modes(folded, group)[i].length * (double)twi_abs(twi_modes(folded, group)[i].stride[input]);
    return span < INT32_MAX ||
           twi_decline(why, "%s's rows span more than 2^31 elements", twi_input_name(folded, input));
}

static bool make_view(const tw_instance *instance, const twi_folded *folded, gram_view *view, twi_reason *why) {
    for (int t = TWK_A; t <= TWK_B; t++) {
        view->rows[t] = folded->group[twi_free_group(t)].size;
        view->tiles[t] = twi_ceil_div(view->rows[t], instance->tile[t]);
    }
    const int64_t piece = piece_of(instance), loaded = TWK_REDUCTION_THREADS * (instance->tile[2] / piece);
    view->lanes = TWK_REDUCTION_THREADS / (view->tiles[TWK_A] * view->tiles[TWK_B]);
    view->layers = loaded / twi_max(view->rows[TWK_A], view->rows[TWK_B]);
    if (view->lanes == 0 || view->layers == 0)
        return twi_decline(why, "a result of %" PRId64 " x %" PRId64 " is more than one block holds", view->rows[TWK_A],
                           view->rows[TWK_B]);
    if (twi_min(view->rows[TWK_A], view->rows[TWK_B]) < 2 || folded->group[TWI_K].size < SHORTEST_SUM)
        return twi_decline(why, "m and n must each be 2 or more, and k %d or more", SHORTEST_SUM);
    if (!twi_check_partial_product(instance, folded, why)) return false;
    if (twi_mode_count(folded) > TWK_GRAM_MODES)
        return twi_decline(why, "there are more than %d modes", TWK_GRAM_MODES);

    view->b_start = view->tiles[TWK_A] * (instance->tile[0] + 1) - 1;
    view->pitch = (view->b_start + view->tiles[TWK_B] * (instance->tile[1] + 1) - 1) | 1;
    view->layers = twi_min(view->layers, twi_max(LAYERS_BYTES / TWK_GRAM_PIECE_BYTES / view->pitch, 1));
    if (view->layers > view->lanes) view->layers -= view->layers % view->lanes;
    view->along = chunked_mode(folded);
    view->chunks_along = twi_ceil_div(view->along->length, view->layers * piece);
    view->layers = twi_ceil_div(view->along->length, view->chunks_along * piece);
    view->depth = view->layers * piece;
    view->chunks = folded->group[TWI_K].size / view->along->length * view->chunks_along;
    if (twi_max(view->chunks, view->along->length) > TWI_MAX_REDUCTION_INDEX ||
        folded->group[TWI_G].size > TWI_MAX_REDUCTION_BLOCKS)
        return twi_decline(why, "k or the batch is too long for its 32-bit counts");
    return check_offsets(folded, view, TWK_A, why) && check_offsets(folded, view, TWK_B, why);
}

static bool supports(const tw_instance *instance, const twi_folded *folded, const twi_target *target, twi_reason *why) {
    (void)target;
    gram_view view;
    return make_view(instance, folded, &view, why);
}

/* The smallest stride among the input's rows. */
static int64_t row_stride(const twi_folded *folded, int input) {
    return twi_abs(twi_modes(folded, twi_free_group(input))->stride[input]);
}

static bool k_is_fastest(const twi_folded *folded, const gram_view *view, int input) {
    return twi_abs(view->along->stride[input]) < row_stride(folded, input);
}

/* The bytes that neighbouring threads load together. */
static double run_bytes(const twi_folded *folded, const gram_view *view, int input) {
    const int64_t k_stride = twi_abs(view->along->stride[input]);
    const int64_t first = twi_modes(folded, twi_free_group(input))->length;
    const int64_t run = k_stride == 1                    ? view->depth
                        : row_stride(folded, input) != 1 ? 1
                        : k_stride == first              ? first * view->depth
                                                         : first;
    return (double)twi_bytes_of(folded->dtype[input], run);
}

/* Counted from the kernel. */
enum { CHUNK_INSTRUCTIONS = 90, LOAD_INSTRUCTIONS = 6, BLOCK_INSTRUCTIONS = 500, JOIN_INSTRUCTIONS = 20 };

/* Fitted. */
static const double TRAFFIC = 1.05, RUN_TRAFFIC_BYTES = 15.5, BLOCK_TRIPS = 2.58, PREFETCHED_TRIP = 0.89,
                    PIECE_CYCLES = 2.56;

static double estimate(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                       const gram_view *view, int64_t slices, bool prefetches) {
    const int *tile = instance->tile;
    const tw_dtype accumulator = twi_accumulator(folded->compute);
    const double chunks = (double)twi_ceil_div(view->chunks, slices),
                 waves = (double)TWK_REDUCTION_THREADS / instance->arch->wave_size;
    const double layers = (double)twi_ceil_div(view->layers, view->lanes);
    const double products = (double)piece_of(instance) * tile[0] * tile[1] * (twi_is_complex(accumulator) ? 4 : 1) *
                            (twi_needs_f64(accumulator) ? 2 : 1);
    const double loads = 2 * tile[2] * (LOAD_INSTRUCTIONS + prefetches);
    twi_reduction_work work = {.blocks = folded->group[TWI_G].size * slices,
                               .trips = BLOCK_TRIPS + chunks * (prefetches ? PREFETCHED_TRIP : 1),
                               .instructions =
                                   BLOCK_INSTRUCTIONS + JOIN_INSTRUCTIONS * tile[0] * tile[1] +
                                   chunks * (CHUNK_INSTRUCTIONS + loads + layers * (products + tile[0] + tile[1])),
                               .access_cycles = chunks * waves * layers * (tile[0] + tile[1]) * PIECE_CYCLES};
    for (int t = TWK_A; t <= TWK_B; t++) {
        const double run = run_bytes(folded, view, t), bytes = twi_tensor_bytes(folded, t);
        work.memory_bytes += bytes * (TRAFFIC + RUN_TRAFFIC_BYTES / fmax(run, TWI_SECTOR_BYTES));
        work.cache_bytes += bytes * fmax(TWI_SECTOR_BYTES, run + RUN_TRAFFIC_BYTES) / run;
        work.access_cycles += chunks * waves * tile[2] *
                              (1 + fmax(1.5, instance->arch->wave_size * (double)twi_bytes_of(folded->dtype[t], 1) /
                                                 fmin(run, TWI_GPU_LINE_BYTES)));
    }
    return twi_reduction_seconds(instance, target, &work) +
           twi_partial_sums_seconds(instance, target, twi_output_count(folded), slices);
}

static int choices(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                   size_t workspace_limit, twi_choice list[TWI_MAX_CHOICES]) {
    gram_view view;
    if (!make_view(instance, folded, &view, NULL)) return 0;
    int64_t slices[TWI_SLICE_COUNTS];
    const int splits = twi_list_slices(instance, target, folded->group[TWI_G].size, view.chunks, slices);
    int count = 0;
    for (int i = 0; i < splits; i++) {
        const size_t bytes = twi_partial_sums_bytes(instance, twi_output_count(folded), slices[i]);
        const bool may_prefetch = instance->arch->backend == TWI_CUDA && view.chunks > 2 * slices[i];
        for (int prefetch = 0; bytes <= workspace_limit && prefetch <= may_prefetch; prefetch++)
            list[count++] = (twi_choice){.value = {(int32_t)slices[i], prefetch},
                                         .workspace_bytes = bytes,
                                         .seconds = estimate(instance, folded, target, &view, slices[i], prefetch)};
    }
    return count;
}

static twk_mode_group write_group(twk_gram_args *args, const twi_folded *folded, twi_group_id group) {
    twi_mode_list list;
    twi_clear_modes(&list);
    twi_append_group(&list, folded, group, NULL);
    return twi_write_modes(TWI_MODE_TABLE(&args->modes), &list, NULL);
}

static void prepare(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                    const twi_choice *choice, void *state) {
    (void)target;
    gram_state *prepared = memset(state, 0, sizeof *prepared);
    gram_view view;
    if (!make_view(instance, folded, &view, NULL)) return;
    twk_gram_args *args = &prepared->args;
    *args = (twk_gram_args){.column_tiles = twi_divisor(view.tiles[TWK_B]),
                            .tiles = twi_divisor(view.tiles[TWK_A] * view.tiles[TWK_B]),
                            .layers = twi_divisor(view.layers),
                            .slices = twi_divisor(choice->value[SPLIT_K]),
                            .lanes = (twk_u32)view.lanes,
                            .pitch = (twk_u32)view.pitch,
                            .prefetches = choice->value[PREFETCH],
                            .k_length = (twk_u32)view.along->length,
                            .chunks = (twk_u32)view.chunks};
    twi_mode chunked = {.length = view.chunks_along};
    for (int t = TWK_A; t <= TWK_B; t++) {
        args->input[t] = (twk_gram_input){.modes = write_group(args, folded, twi_free_group(t)),
                                          .rows = twi_divisor(view.rows[t]),
                                          .k_is_fastest = k_is_fastest(folded, &view, t),
                                          .k_stride = (twk_i32)view.along->stride[t],
                                          .start = t == TWK_A ? 0 : (twk_u32)view.b_start};
        chunked.stride[t] = view.along->stride[t] * view.depth;
    }
    args->batch = write_group(args, folded, TWI_G);
    twi_mode_list list;
    twi_clear_modes(&list);
    twi_append_mode(&list, &chunked);
    twi_append_group(&list, folded, TWI_K, view.along);
    args->k = twi_write_modes(TWI_MODE_TABLE(&args->modes), &list, NULL);

    twi_clear_modes(&list);
    for (int group = TWI_N; group >= TWI_G; group--) twi_append_group(&list, folded, (twi_group_id)group, NULL);
    twi_prepare_partial_sums(instance, &list, choice->value[SPLIT_K], &prepared->sums);
    prepared->blocks = (uint32_t)(folded->group[TWI_G].size * choice->value[SPLIT_K]);
    prepared->shared_bytes = (uint32_t)twi_max(view.layers * view.pitch * TWK_GRAM_PIECE_BYTES, TWK_GRAM_JOINED_BYTES);
}

static tw_status run(const void *state, const twi_call *call) {
    const gram_state *prepared = state;
    twk_gram_args args = prepared->args;
    for (int t = TWK_A; t <= TWK_B; t++) args.input[t].tensor = call->tensor[t];
    args.partial = call->workspace;
    args.ops = call->ops;
    const twi_dispatch dispatch = {.kernel = call->code->kernel[0],
                                   .grid = {prepared->blocks, 1, 1},
                                   .threads = TWK_REDUCTION_THREADS,
                                   .shared_bytes = prepared->shared_bytes,
                                   .overlap = prepared->sums.overlaps,
                                   .arguments = &args,
                                   .argument_bytes = sizeof args};
    TWI_TRY(call->backend->launch(&dispatch, call->stream));
    return twi_finish_partial_sums(&prepared->sums, call);
}

const twi_family twi_gram_family = {
    .supports = supports,
    .choices = choices,
    .choices_check_support = true,
    .converts_i64 = true,
    .choice_names = {"split_k", "prefetch"},
    .state_bytes = sizeof(gram_state),
    .prepare = prepare,
    .run = run,
};

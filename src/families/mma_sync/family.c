/* The host side of the mma.sync and FMA contractions: what they take, the plan's choices, and their launches. */
#include <math.h>
#include <string.h>

#include "base/arith.h"
#include "base/dtype.h"
#include "families/mma_sync/tiling.h"

enum { SPLIT_K, SWAP, M_RUN, N_RUN, PERSISTENT }; /* a choice's values; the runs are those of the kernel's sides */

enum {
    MAX_INDEX = INT32_MAX - 4096, /* of a group or a grid; the rest is room for a tile past its end */
    MAX_SPLITS = 512,
    MAX_SPLIT_WAVES = 4,
    KEPT_CHOICES = 10
};

typedef struct mma_sync_state {
    twk_mma_sync_args args;
    twk_mma_sync_store last_store; /* of the launch that writes E */
    uint32_t tiles, threads, shared_bytes;
    uint32_t reduce_parts, reduce_lines, reduce_shared_bytes;
    bool swapped, overlaps;
} mma_sync_state;

static bool supports_types(const twk_mma_sync_needs *needs, const twi_folded *folded, twi_reason *why) {
    if (!twi_has_plain_inputs(folded))
        return twi_decline(why, "A and B must be stored as %s, with no input op", tw_dtype_name(folded->compute));
    for (int t = TWK_D0; t <= TWK_E; t++)
        if (twi_is_complex(folded->dtype[t])) return twi_decline(why, "E and the D tensors must be real");
    if (folded->math != TW_F32 && !(folded->math == TW_F64 && needs->takes_f64_math))
        return twi_decline(why, "its epilogue does not work in %s", tw_dtype_name(folded->math));
    return true;
}

static bool supports_sizes(const twi_folded *folded, twi_reason *why) {
    const int most_modes = TWK_MMA_SYNC_MODES - TWI_MMA_SYNC_EXTRA_MODES;
    if (twi_mode_count(folded) > most_modes)
        return twi_decline(why, "%d modes are left after merging; it takes %d", twi_mode_count(folded), most_modes);
    if (folded->group[TWI_K].size == 0) return twi_decline(why, "k=0 leaves nothing to multiply");
    const char *const names[TWI_GROUPS] = {"g", twi_side_name(folded, TWK_A), twi_side_name(folded, TWK_B), "k"};
    for (int id = 0; id < TWI_GROUPS; id++)
        if (folded->group[id].size > MAX_INDEX)
            return twi_decline(why, "%s=%" PRId64 " is more than %d", names[id], folded->group[id].size, MAX_INDEX);
    return true;
}

static bool supports(const tw_instance *instance, const twi_folded *folded, const twi_target *target, twi_reason *why) {
    if (!supports_types(instance->needs, folded, why) || !supports_sizes(folded, why)) return false;
    const int shared_bytes = twi_most_shared_bytes(instance, folded->d_count);
    if (shared_bytes > target->shared_bytes)
        return twi_decline(why, "it needs %d bytes of shared memory; a block has %d", shared_bytes,
                           target->shared_bytes);
    if (twi_tiling_suits(instance, folded, false) || twi_tiling_suits(instance, folded, true)) return true;
    return twi_decline(why, "the inputs' layout is %s_%s",
                       twi_is_k_major(folded, TWK_A ^ folded->swapped) ? "mk" : "km",
                       twi_is_k_major(folded, TWK_B ^ folded->swapped) ? "nk" : "kn");
}

/* The best choices so far, best first. */
typedef struct shortlist {
    twi_choice *choices;
    int count;
} shortlist;

static void consider(shortlist *list, twi_choice choice) {
    if (list->count == KEPT_CHOICES && choice.seconds >= list->choices[KEPT_CHOICES - 1].seconds) return;
    int at = list->count < KEPT_CHOICES ? list->count++ : KEPT_CHOICES - 1;
    for (; at > 0 && choice.seconds < list->choices[at - 1].seconds; at--) list->choices[at] = list->choices[at - 1];
    list->choices[at] = choice;
}

static twi_choice make_choice(const twi_tiling *tiling, const twi_target *target, int splits, bool persistent) {
    return (twi_choice){.value = {splits, tiling->swapped, tiling->side[0].run, tiling->side[1].run, persistent},
                        .seconds = twi_tiling_seconds(tiling, target, splits, persistent)};
}

/* Leaves `tiling` with the best runs, or returns false if every grid would be too large. */
static bool consider_runs(shortlist *list, twi_tiling *tiling, const twi_target *target) {
    twi_choice best = {.seconds = INFINITY};
    int runs[2][TWI_MOST_RUNS];
    const int counts[] = {twi_list_runs(tiling, 0, runs[0]), twi_list_runs(tiling, 1, runs[1])};
    for (int m = 0; m < counts[0]; m++) {
        twi_tile_side(tiling, 0, runs[0][m]);
        for (int n = 0; n < counts[1]; n++) {
            if (m == 0 || counts[1] > 1) twi_tile_side(tiling, 1, runs[1][n]);
            if (twi_tile_count(tiling) > MAX_INDEX) continue;
            const twi_choice choice = make_choice(tiling, target, 1, false);
            consider(list, choice);
            if (twi_can_persist(tiling, target)) consider(list, make_choice(tiling, target, 1, true));
            if (choice.seconds < best.seconds) best = choice;
        }
    }
    if (best.seconds == INFINITY) return false;
    for (int s = 0; s < 2; s++)
        if (tiling->side[s].run != best.value[M_RUN + s]) twi_tile_side(tiling, s, best.value[M_RUN + s]);
    return true;
}

/* Split counts that fill each multiprocessor a whole number of times. */
static void consider_splits(shortlist *list, const twi_tiling *tiling, const twi_target *target,
                            size_t workspace_limit) {
    const int64_t tiles = twi_tile_count(tiling);
    const int64_t most = twi_min(MAX_SPLITS, tiling->sum.size / (2 * tiling->instance->tile[2]));
    if (most < 2 || tiles > (int64_t)target->units * tiling->needs->resident * MAX_SPLIT_WAVES / 2) return;
    int64_t piece = 0;
    const twk_mma_sync_store store = twi_plan_store(tiling, true, &piece);
    const int resident =
        twi_resident_blocks(tiling, target, twi_tiling_shared_bytes(tiling, &store, tiling->sum.size, false));
    int64_t previous = 1;
    for (int fill = 1; fill <= resident * MAX_SPLIT_WAVES; fill += fill < resident ? 1 : resident) {
        const int64_t wanted = twi_max(1, twi_min(most, (int64_t)fill * target->units / tiles));
        const int64_t splits = twi_ceil_div(tiling->sum.size, twi_split_length(tiling, wanted));
        const size_t workspace_bytes = (size_t)(tiles * splits * store.staging_bytes);
        if (splits == previous || workspace_bytes > workspace_limit) continue;
        twi_choice choice = make_choice(tiling, target, (int)splits, false);
        choice.workspace_bytes = workspace_bytes;
        consider(list, choice);
        previous = splits;
    }
}

static int choices(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                   size_t workspace_limit, twi_choice choices[TWI_MAX_CHOICES]) {
    shortlist list = {choices, 0};
    for (int swapped = 0; swapped < 2; swapped++) {
        if (!twi_tiling_suits(instance, folded, swapped)) continue;
        twi_tiling tiling;
        twi_start_tiling(instance, folded, swapped, &tiling);
        if (consider_runs(&list, &tiling, target)) consider_splits(&list, &tiling, target, workspace_limit);
        if (instance->tile[0] == instance->tile[1]) break; /* swapping would give the same tiles */
    }
    return list.count;
}

static twk_mma_sync_group append_modes(const twi_mode_order *order, bool swapped, twk_mma_sync_args *args, int *count) {
    for (int i = 0; i < order->count; i++) {
        twk_mma_sync_mode *mode = &args->modes[(*count)++];
        mode->length = twk_make_divisor((twk_u32)order->mode[i]->length);
        for (int t = 0; t < TWK_TENSORS; t++) mode->stride[t] = order->mode[i]->stride[t <= TWK_B ? t ^ swapped : t];
    }
    return (twk_mma_sync_group){*count - order->count, *count, (twk_i32)order->size};
}

static void describe_modes(const twi_tiling *tiling, twk_mma_sync_args *args) {
    int count = 0;
    for (int s = 0; s < 2; s++) {
        const twi_tiled_side *side = &tiling->side[s];
        args->side[s].x = append_modes(&side->x, tiling->swapped, args, &count);
        args->side[s].y = append_modes(&side->y, tiling->swapped, args, &count);
        args->side[s].run = twk_make_divisor((twk_u32)side->run);
        args->side[s].x_tiles = twk_make_divisor((twk_u32)side->x_tiles);
        args->side[s].height = side->height;
        args->side[s].copy_bytes = side->copy_bytes;
        args->side[s].staging_stride = s == args->store.side ? 1 : args->store.pitch;
    }
    args->sum = append_modes(&tiling->sum, tiling->swapped, args, &count);
    twi_mode_order batch = {.count = tiling->folded->group[TWI_G].count, .size = tiling->folded->group[TWI_G].size};
    for (int i = 0; i < batch.count; i++) batch.mode[i] = twi_modes(tiling->folded, TWI_G) + i;
    args->batch = append_modes(&batch, tiling->swapped, args, &count);
}

/* The tiles that run at once should form a square, to share their inputs in the L2 cache. If the inputs stay there in
 * any case, the tiles follow E instead. */
static void order_tiles(const twi_tiling *tiling, const twi_target *target, twk_mma_sync_args *args) {
    const int *tile = tiling->instance->tile;
    const int64_t rows = tiling->side[0].tiles;
    const int64_t columns = tiling->side[1].tiles;
    const twi_group *group = tiling->folded->group;
    const double input_bytes =
        (double)(group[TWI_M].size + group[TWI_N].size) * (double)group[TWI_K].size * tiling->needs->element_bytes;
    int64_t band = lround(sqrt((double)target->units * tiling->needs->resident * tile[1] / tile[0]));
    if (input_bytes < (double)target->cache_bytes / 8) band = tiling->store_side == 1 ? 1 : rows;
    band = twi_max(1, twi_min(band, rows));
    args->tiles = twk_make_divisor((twk_u32)(rows * columns));
    args->band = twk_make_divisor((twk_u32)band);
    args->band_tiles = twk_make_divisor((twk_u32)(band * columns));
    args->last_band_start = (twk_i32)((rows - 1) / band * band);
    args->last_band = twk_make_divisor((twk_u32)(rows - args->last_band_start));
}

/* As many blocks as run at once take turns at the tiles. */
static void plan_rounds(const twi_tiling *tiling, const twi_target *target, mma_sync_state *state) {
    twk_mma_sync_args *args = &state->args;
    const int resident = twi_resident_blocks(tiling, target, (int)state->shared_bytes);
    args->blocks = (twk_u32)twi_min(args->units, (int64_t)target->units * resident);
    args->staging_start = (twk_u32)twi_stages_bytes(tiling, tiling->sum.size);
    args->second_table = state->shared_bytes - (twk_u32)tiling->needs->table_bytes;
    args->fixed_tables = tiling->sum.size <= tiling->needs->k_table_length ? TWK_MMA_SYNC_K_TABLE : 0;
    for (int s = 0; s < 2; s++) args->fixed_tables |= (tiling->side[s].tiles == 1 && args->batch.size == 1) << s;
}

/* The second launch shares each tile's lines among enough blocks to fill the device. */
static void plan_reduction(const twi_tiling *tiling, const twi_target *target, mma_sync_state *state) {
    const twi_tiled_side *across = &tiling->side[!tiling->store_side];
    const int lines = across->run * across->height;
    const int64_t wanted = twi_max(1, (int64_t)target->units * tiling->needs->resident / state->tiles);
    state->reduce_lines = (uint32_t)twi_ceil_div(lines, wanted);
    state->reduce_parts = (uint32_t)twi_ceil_div(lines, state->reduce_lines);
    state->reduce_shared_bytes = (uint32_t)twi_tiling_shared_bytes(tiling, &state->last_store, 0, false);
    state->args.store.way = TWK_MMA_SYNC_PARTIAL;
}

static void prepare(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                    const twi_choice *choice, void *memory) {
    twi_tiling tiling;
    twi_start_tiling(instance, folded, choice->value[SWAP], &tiling);
    for (int s = 0; s < 2; s++) twi_tile_side(&tiling, s, choice->value[M_RUN + s]);
    const int64_t part_size = twi_split_length(&tiling, choice->value[SPLIT_K]);
    const int splits = (int)twi_ceil_div(tiling.sum.size, part_size);

    const bool persistent = choice->value[PERSISTENT];

    mma_sync_state *state = memory;
    *state = (mma_sync_state){.tiles = (uint32_t)twi_tile_count(&tiling),
                              .threads = (uint32_t)tiling.needs->threads,
                              .swapped = tiling.swapped,
                              .overlaps = tiling.needs->overlaps};
    int64_t piece = 0;
    state->last_store = twi_plan_store(&tiling, splits > 1, &piece);
    state->last_store.run = twk_make_divisor(state->last_store.run.value);
    state->shared_bytes = (uint32_t)twi_tiling_shared_bytes(&tiling, &state->last_store, part_size, persistent);

    twk_mma_sync_args *args = &state->args;
    args->store = state->last_store;
    args->splits = splits;
    args->parts = twk_make_divisor((twk_u32)splits);
    args->part_size = (twk_i32)part_size;
    args->d_count = folded->d_count;
    describe_modes(&tiling, args);
    order_tiles(&tiling, target, args);
    args->blocks = args->units = state->tiles * (uint32_t)splits;
    if (persistent) plan_rounds(&tiling, target, state);
    if (splits > 1) plan_reduction(&tiling, target, state);
}

static tw_status run(const void *memory, const twi_call *call) {
    const mma_sync_state *state = memory;
    twk_mma_sync_args args = state->args;
    for (int t = 0; t < TWK_TENSORS; t++) args.tensor[t] = call->tensor[t <= TWK_B ? t ^ state->swapped : t];
    args.workspace = call->workspace;
    args.ops = call->ops;
    twi_dispatch dispatch = {.kernel = call->code->kernel[0],
                             .grid = {args.blocks, 1, 1},
                             .threads = state->threads,
                             .shared_bytes = state->shared_bytes,
                             .overlap = state->overlaps,
                             .arguments = &args,
                             .argument_bytes = sizeof args};
    TWI_TRY(call->backend->launch(&dispatch, call->stream));
    if (args.splits == 1) return TW_OK;

    args.reduces = true;
    args.store = state->last_store;
    args.parts = twk_make_divisor(state->reduce_parts);
    args.part_size = (twk_i32)state->reduce_lines;
    dispatch.grid[0] = args.blocks = args.units = state->tiles * state->reduce_parts;
    dispatch.shared_bytes = state->reduce_shared_bytes;
    return call->backend->launch(&dispatch, call->stream);
}

static void resources(const tw_instance *instance, tw_instance_resources *resources) {
    resources->shared_bytes = twi_most_shared_bytes(instance, 0);
}

const twi_family twi_mma_sync_family = {
    .supports = supports,
    .choices = choices,
    .choice_names = {"split_k", "swap", "m_run", "n_run", "persistent"},
    .state_bytes = sizeof(mma_sync_state),
    .prepare = prepare,
    .run = run,
    .resources = resources,
};

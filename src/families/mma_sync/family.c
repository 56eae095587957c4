/* The host side of the mma.sync and FMA contractions: what they take, the plan's choices, and their launches. */
#include <math.h>

#include "base/arith.h"
#include "families/common/complex.h"
#include "families/common/support.h"
#include "families/common/swap.h"
#include "families/common/tile_scheduler.h"
#include "families/mma_sync/tiling.h"

enum { SPLIT_K, SWAP, M_RUN, N_RUN, PERSISTENT }; /* a choice's values; the runs are those of the kernel's sides */

enum { MAX_INDEX = TWI_MMA_SYNC_MAX_INDEX, MAX_SPLITS = 512, MAX_SPLIT_WAVES = 4, KEPT_CHOICES = 10 };

typedef struct mma_sync_state {
    twk_mma_sync_args args;
    twk_mma_sync_store last_store; /* of the launch that writes E */
    uint32_t tiles, threads, shared_bytes;
    uint32_t reduce_slices, reduce_lines, reduce_shared_bytes;
    bool swap, overlaps;
} mma_sync_state;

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

static bool supports_types(const twk_mma_sync_needs *needs, const twi_folded *folded, twi_reason *why) {
    if (!twi_is_complex(folded->compute))
        return twi_check_plain_inputs(folded, why) && twi_check_real_epilogue(folded, (tw_dtype)needs->math, why);
    if (!twi_check_complex_operands(folded, why)) return false;
    for (int input = TWK_A; input <= TWK_B; input++)
        if (folded->alignment[input] < needs->element_bytes)
            return twi_decline(why, "%s is aligned to %d bytes; this instance needs %d", twi_input_name(folded, input),
                               folded->alignment[input], needs->element_bytes);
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
    return (twi_choice){.value = {splits, tiling->swap, tiling->side[0].run, tiling->side[1].run, persistent},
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
    const int64_t most = twi_min(MAX_SPLITS, tiling->k.size / (2 * tiling->instance->tile[2]));
    if (most < 2 || tiles > (int64_t)target->units * tiling->needs->resident * MAX_SPLIT_WAVES / 2) return;
    int64_t piece = 0;
    const twk_mma_sync_store store = twi_plan_store(tiling, true, &piece);
    const int resident =
        twi_resident_blocks(tiling, target, twi_tiling_shared_bytes(tiling, &store, tiling->k.size, false));
    int64_t previous = 1;
    for (int fill = 1; fill <= resident * MAX_SPLIT_WAVES; fill += fill < resident ? 1 : resident) {
        const int64_t wanted = twi_max(1, twi_min(most, (int64_t)fill * target->units / tiles));
        const int64_t splits = twi_tiling_slices(tiling, wanted).count;
        const size_t workspace_bytes = twi_split_k_workspace(splits, tiles, store.staging_bytes);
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
    for (int swap = 0; swap < 2; swap++) {
        if (!twi_tiling_suits(instance, folded, swap)) continue;
        twi_folded room;
        twi_tiling tiling;
        twi_start_tiling(instance, twi_orient(folded, swap, &room), swap, &tiling);
        if (consider_runs(&list, &tiling, target) && !folded->batch_invariant)
            consider_splits(&list, &tiling, target, workspace_limit);
        if (instance->tile[0] == instance->tile[1]) break; /* swapping would give the same tiles */
    }
    return list.count;
}

/* An f64 instruction of any depth is a chain of FMAs. The others add all of their products at once. */
static uint32_t sum_order(const tw_instance *instance, const twi_folded *folded) {
    (void)folded;
    const twk_mma_sync_needs *needs = instance->needs;
    if (!tw_instance_parameter(instance, "mma")) return TWI_FMA_ORDER;
    return TWI_FRAGMENT_ORDER + (needs->element_bytes >= (int)sizeof(float) ? 0 : (uint32_t)needs->k_step);
}

static void describe_span(const twi_tiling *tiling, int input, twk_mma_sync_side *side) {
    const int64_t size = tiling->needs->element_bytes, pair_bytes = 32;
    int64_t bytes = size;
    for (int i = 0; i < twi_mode_count(tiling->folded); i++) {
        const twi_mode *mode = &tiling->folded->modes[i];
        const int64_t reach = (mode->length - 1) * mode->stride[input] * size;
        side->lowest += twi_min(reach, 0);
        bytes += twi_abs(reach);
    }
    side->pair_starts = (twk_u64)twi_max(bytes - pair_bytes + 1, 0);
}

static void describe_modes(const twi_tiling *tiling, twk_mma_sync_args *args) {
    const twi_mode_table table = TWI_MODE_TABLE(&args->modes);
    for (int s = 0; s < 2; s++) {
        const twi_tiled_side *side = &tiling->side[s];
        args->side[s].x = twi_write_modes(table, &side->x, NULL);
        args->side[s].y = twi_write_modes(table, &side->y, NULL);
        args->side[s].run = twi_divisor(side->run);
        args->side[s].x_tiles = twi_divisor(side->x_tiles);
        args->side[s].height = side->height;
        args->side[s].copy_bytes = side->is_shifted ? 0 : side->copy_bytes;
        args->side[s].first_length = (twk_i32)side->first_length;
        describe_span(tiling, s, &args->side[s]);
        args->side[s].staging_stride = s == args->store.side ? 1 : args->store.pitch;
    }
    if (args->store.kind == TWK_MMA_SYNC_RUNS) twi_describe_segments(tiling, args->side);
    args->k = twi_write_modes(table, &tiling->k, NULL);
    twi_mode_list batch;
    twi_clear_modes(&batch);
    twi_append_group(&batch, tiling->folded, TWI_G, NULL);
    args->batch = twi_write_modes(table, &batch, NULL);
}

/* The tiles that run at once should form a square, to share their inputs in the L2 cache. If the inputs stay there in
 * any case, the tiles follow E instead. */
static int64_t band_rows(const twi_tiling *tiling, const twi_target *target) {
    const int *tile = tiling->instance->tile;
    const twi_group *group = tiling->folded->group;
    const double input_bytes =
        (double)(group[TWI_M].size + group[TWI_N].size) * (double)group[TWI_K].size * tiling->needs->element_bytes;
    if (input_bytes < (double)target->cache_bytes / 8) return tiling->store_side == 1 ? 1 : tiling->side[0].tiles;
    return lround(sqrt((double)target->units * tiling->needs->resident * tile[1] / tile[0]));
}

/* As many blocks as run at once take turns at the tiles. */
static void plan_rounds(const twi_tiling *tiling, const twi_target *target, mma_sync_state *state) {
    twk_mma_sync_args *args = &state->args;
    const int resident = twi_resident_blocks(tiling, target, (int)state->shared_bytes);
    args->blocks = (twk_u32)twi_min(args->units, (int64_t)target->units * resident);
    args->staging_start = (twk_u32)twi_stages_bytes(tiling, tiling->k.size);
    args->second_table = state->shared_bytes - (twk_u32)tiling->needs->table_bytes;
    args->fixed_tables = tiling->k.size <= tiling->needs->k_table_length ? TWK_MMA_SYNC_K_TABLE : 0;
    for (int s = 0; s < 2; s++) args->fixed_tables |= (tiling->side[s].tiles == 1 && args->batch.size == 1) << s;
}

/* The second launch shares each tile's lines among enough blocks to fill the device. */
static void plan_reduction(const twi_tiling *tiling, const twi_target *target, mma_sync_state *state) {
    const twi_tiled_side *across = &tiling->side[!tiling->store_side];
    const int lines = across->run * across->height;
    const int64_t wanted = twi_max(1, (int64_t)target->units * tiling->needs->resident / state->tiles);
    state->reduce_lines = (uint32_t)twi_ceil_div(lines, wanted);
    state->reduce_slices = (uint32_t)twi_ceil_div(lines, state->reduce_lines);
    state->reduce_shared_bytes = (uint32_t)twi_tiling_shared_bytes(tiling, &state->last_store, 0, false);
    state->args.store.kind = TWK_MMA_SYNC_PARTIAL;
}

static void prepare(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                    const twi_choice *choice, void *memory) {
    twi_folded room;
    twi_tiling tiling;
    twi_start_tiling(instance, twi_orient(folded, choice->value[SWAP], &room), choice->value[SWAP], &tiling);
    for (int s = 0; s < 2; s++) twi_tile_side(&tiling, s, choice->value[M_RUN + s]);
    const twi_slices slices = twi_tiling_slices(&tiling, choice->value[SPLIT_K]);
    const int splits = (int)slices.count;
    const bool persistent = choice->value[PERSISTENT];

    mma_sync_state *state = memory;
    *state = (mma_sync_state){.tiles = (uint32_t)twi_tile_count(&tiling),
                              .threads = (uint32_t)tiling.needs->threads,
                              .swap = tiling.swap,
                              .overlaps = tiling.needs->overlaps};
    int64_t piece = 0;
    state->last_store = twi_plan_store(&tiling, splits > 1, &piece);
    state->last_store.run = twk_make_divisor(state->last_store.run.value);
    state->shared_bytes = (uint32_t)twi_tiling_shared_bytes(&tiling, &state->last_store, slices.length, persistent);

    twk_mma_sync_args *args = &state->args;
    args->store = state->last_store;
    args->splits = splits;
    args->slice_size = (twk_i32)slices.length;
    args->d_count = folded->d_count;
    describe_modes(&tiling, args);
    args->scheduler =
        twi_tile_scheduler(tiling.side[0].tiles, tiling.side[1].tiles, band_rows(&tiling, target), splits);
    args->blocks = args->units = state->tiles * (uint32_t)splits;
    if (persistent) plan_rounds(&tiling, target, state);
    if (splits > 1) plan_reduction(&tiling, target, state);
}

static tw_status run(const void *memory, const twi_call *call) {
    const mma_sync_state *state = memory;
    twk_mma_sync_args args = state->args;
    twi_bind_call(call, state->swap, args.tensor, &args.ops);
    args.workspace = call->workspace;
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
    args.scheduler.slices = twk_make_divisor(state->reduce_slices);
    args.slice_size = (twk_i32)state->reduce_lines;
    dispatch.grid[0] = args.blocks = args.units = state->tiles * state->reduce_slices;
    dispatch.shared_bytes = state->reduce_shared_bytes;
    return call->backend->launch(&dispatch, call->stream);
}

static void resources(const tw_instance *instance, tw_instance_resources *resources) {
    resources->shared_bytes = twi_most_shared_bytes(instance, 0);
}

const twi_family twi_mma_sync_family = {
    .supports = supports,
    .choices = choices,
    .sum_order = sum_order,
    .choice_names = {"split_k", "swap", "m_run", "n_run", "persistent"},
    .state_bytes = sizeof(mma_sync_state),
    .prepare = prepare,
    .run = run,
    .resources = resources,
};

#include "families/wgmma/schedule.h"

#include "families/common/cost.h"
#include "families/common/split_k.h"

enum {
    SWIZZLE_LINES = 8,
    ACCUMULATOR_BYTES = 4,
    RESERVED_SHARED_BYTES = 1024, /* by the driver, for each block */
    GATHERING_SHARED_BYTES = 195 * 1024,
    PREFETCHED_CACHE_PARTS = 4,
    AMPLE_STAGES = 5,
    LONG_LOOP_STEPS = 12,
    FEWEST_RESIDENT_STAGES = 3,
    SHIFTED_LINES = 12,       /* of a class, that are read at once */
    STAGED_ROW_COLUMNS = 128, /* of an unaligned E, that fit one staging buffer */
    MAX_RAW_PITCH = 1024      /* a box has at most 256 elements each way */
};

static const int64_t MAX_COUNT = (INT64_C(1) << 31) - (INT64_C(1) << 16);

/* A tile that is larger than the input has room only for what there is. wgmma then reads other data for the rest, whose
 * products nobody uses. */
static twi_wgmma_boxes plan_boxes(const tw_instance *instance, const twi_wgmma_view *view, int side, int multicast) {
    const twk_wgmma_needs *needs = instance->needs;
    const twi_wgmma_input *input = &view->input[side];
    const int line_elements = TWK_WGMMA_LINE_BYTES / needs->element_bytes;
    const int extent = instance->tile[side], depth = instance->tile[2];
    if (!input->k_major)
        return (twi_wgmma_boxes){(int)twi_ceil_div(twi_min(extent, input->line_length), line_elements), depth,
                                 multicast, 0};
    const int64_t lines = twi_min(extent, twi_round_up(input->lines, (int64_t)SWIZZLE_LINES * multicast));
    return (twi_wgmma_boxes){depth / line_elements, (int)lines, multicast, 0};
}

/* How far past the end of a stage wgmma, or a warp that realigns, may read. */
static int overrun_bytes(const tw_instance *instance, const twi_wgmma_view *view, const twi_wgmma_schedule *schedule) {
    int most = 0;
    for (int side = TWK_A; side <= TWK_B; side++) {
        const twi_wgmma_boxes *boxes = &schedule->boxes[side];
        const int extent = instance->tile[side];
        const int lines =
            view->input[side].k_major
                ? extent - boxes->lines
                : ((extent + TWK_WGMMA_ATOM_ROWS - 1) / TWK_WGMMA_ATOM_ROWS - boxes->count) * boxes->lines;
        most = (int)twi_max(most - twi_wgmma_bytes(boxes), (int64_t)lines * TWK_WGMMA_LINE_BYTES);
    }
    for (int side = TWK_A; side <= TWK_B; side++) {
        const twi_wgmma_boxes *boxes = &schedule->boxes[side];
        most =
            (int)twi_max(most, (int64_t)(boxes->lines / TWK_WGMMA_LINE_CLASSES + SHIFTED_LINES + 1) * boxes->raw_pitch);
    }
    return most;
}

/* Each warp that has rows has a part of the tile, and a block has a slot for each sender of each part that it owns. */
static int reduction_bytes(const tw_instance *instance, const twi_wgmma_view *view, int cluster_k) {
    const twk_wgmma_needs *needs = instance->needs;
    const int warps = 4 * needs->warpgroups;
    const int64_t parts = twi_min(warps, twi_ceil_div(view->rows.size, TWK_WGMMA_WARP_ROWS));
    return (int)twi_ceil_div(parts, cluster_k) * (cluster_k - 1) *
           (instance->tile[0] * instance->tile[1] * ACCUMULATOR_BYTES / warps);
}

static int staging_bytes(const twk_wgmma_needs *needs, int staging_buffers) {
    return 4 * needs->consumers * staging_buffers * TWK_WGMMA_STAGING_BYTES;
}

/* Each gathered piece holds a line of L1 while it is on its way, and L1 is what shared memory leaves. */
static int shared_memory_budget(const twi_target *target, const twi_wgmma_schedule *schedule) {
    const bool leaves_room = schedule->load == TWK_LOAD_GATHERED &&
                             (FEWEST_RESIDENT_STAGES + 1) * schedule->stage_bytes <= GATHERING_SHARED_BYTES;
    const int bytes = (int)twi_min(target->shared_bytes, leaves_room ? GATHERING_SHARED_BYTES : INT32_MAX);
    return schedule->resident == 1 ? bytes : (bytes - RESERVED_SHARED_BYTES) / 2;
}

/* A second staging buffer for each warp is given up only for a stage that a long loop needs more. */
static bool divide_shared_memory(const tw_instance *instance, const twi_wgmma_view *view, const twi_target *target,
                                 twi_wgmma_schedule *schedule) {
    const twk_wgmma_needs *needs = instance->needs;
    const int reduction = reduction_bytes(instance, view, schedule->cluster_k),
              overrun = overrun_bytes(instance, view, schedule);
    int tail[3], stages[3];
    for (int side = TWK_A; side <= TWK_B; side++)
        schedule->stage_bytes += twi_wgmma_bytes(&schedule->boxes[side]) + twi_wgmma_raw_bytes(&schedule->boxes[side]);
    const int whole = shared_memory_budget(target, schedule);
    for (int buffers = 1; buffers <= 2; buffers++) {
        tail[buffers] = (int)twi_max(staging_bytes(needs, buffers) + reduction, overrun);
        stages[buffers] =
            (int)twi_min(needs->stages, (whole - TWK_WGMMA_HEADER_BYTES - tail[buffers]) / schedule->stage_bytes);
    }
    const bool wants_stage = stages[2] < 2 || (stages[2] < AMPLE_STAGES && schedule->slice_steps >= LONG_LOOP_STEPS);
    const bool needs_both = schedule->store == TWK_STORE_UNALIGNED && instance->tile[1] > STAGED_ROW_COLUMNS;
    schedule->staging_buffers = stages[1] > stages[2] && wants_stage && !needs_both ? 1 : 2;
    schedule->stages = stages[schedule->staging_buffers];
    const int ring_end = TWK_WGMMA_HEADER_BYTES + schedule->stages * schedule->stage_bytes;
    schedule->reduction_offset = ring_end + staging_bytes(needs, schedule->staging_buffers);
    schedule->shared_bytes = ring_end + tail[schedule->staging_buffers];
    return schedule->stages >= (schedule->resident > 1 ? FEWEST_RESIDENT_STAGES : 2);
}

/* No slice may be empty. */
static bool slice_k(const tw_instance *instance, const twi_wgmma_view *view, twi_wgmma_schedule *schedule) {
    const twk_wgmma_needs *needs = instance->needs;
    const int64_t wanted = (int64_t)schedule->cluster_k * schedule->splits;
    schedule->inner_steps = twi_ceil_div(view->inner->length, instance->tile[2]);
    schedule->steps = schedule->inner_steps * view->outer_k.size;
    const twi_slices slices = twi_split_k(schedule->steps, wanted, 1);
    schedule->slice_steps = slices.length;
    if (slices.count != wanted || (wanted > 1 && needs->pingpong)) return false;
    if (schedule->splits == 1) return true;
    if (needs->swaps) return false; /* the second kernel would scatter its elements */
    schedule->partial_pitch = twi_round_up(view->columns.size, TWI_TMA_ALIGNMENT / ACCUMULATOR_BYTES);
    const double partials =
        (double)schedule->splits * (double)view->batch.size * (double)view->rows.size * (double)schedule->partial_pitch;
    schedule->workspace_bytes = partials < (double)MAX_COUNT ? (size_t)partials * ACCUMULATOR_BYTES : 0;
    return schedule->workspace_bytes > 0;
}

static bool can_multicast(const twi_wgmma_view *view, const twi_wgmma_schedule *schedule) {
    for (int side = TWK_A; side <= TWK_B; side++) {
        const twi_wgmma_boxes *boxes = &schedule->boxes[side];
        if ((view->input[side].piece_bytes && boxes->multicast > 1) ||
            boxes->lines % (SWIZZLE_LINES * boxes->multicast) != 0)
            return false;
    }
    return schedule->cluster_k == 1 && schedule->load != TWK_LOAD_GATHERED;
}

/* Gathering is the faster where it can take both inputs. */
static bool choose_load(const twi_wgmma_view *view, twi_wgmma_schedule *schedule) {
    const int pieces = view->input[TWK_A].piece_bytes | view->input[TWK_B].piece_bytes;
    schedule->load = !pieces                             ? TWK_LOAD_TMA
                     : pieces % TWI_LEAST_GATHERED_BYTES ? TWK_LOAD_REALIGNED
                                                         : TWK_LOAD_GATHERED;
    for (int side = TWK_A; side <= TWK_B && schedule->load == TWK_LOAD_REALIGNED; side++) {
        twi_wgmma_boxes *boxes = &schedule->boxes[side];
        if (!view->input[side].piece_bytes) continue;
        boxes->raw_pitch = boxes->count * TWK_WGMMA_LINE_BYTES + TWI_TMA_ALIGNMENT;
        if (!view->input[side].can_realign || boxes->raw_pitch > MAX_RAW_PITCH) return false;
    }
    return true;
}

/* A tile that is narrower than a box must have all the columns. */
static bool fills_boxes(const tw_instance *instance, const twi_wgmma_view *view, int element_bytes) {
    return instance->tile[1] >= twi_min(TWK_WGMMA_LINE_BYTES / element_bytes, view->columns.size);
}

int twi_wgmma_choose_store(const tw_instance *instance, const twi_wgmma_view *view) {
    const twk_wgmma_needs *needs = instance->needs;
    if (needs->swaps)
        return view->can_transpose_e && (int)view->e_dtype == needs->half_dtype ? TWK_STORE_TRANSPOSED
                                                                                : TWK_STORE_GENERAL;
    const bool is_matrix =
        view->rows.count <= 1 && view->columns.count == 1 && fills_boxes(instance, view, view->e_bytes);
    const bool is_unaligned = is_matrix && (int)view->e_dtype == needs->half_dtype &&
                              instance->tile[1] >= TWK_WGMMA_SUBTILE_COLUMNS &&
                              twi_wgmma_first_stride(&view->columns, TWK_E) == 1;
    if (!view->stores_by_tma) return is_unaligned ? TWK_STORE_UNALIGNED : TWK_STORE_GENERAL;
    if ((int)view->e_dtype == needs->half_dtype) return is_matrix ? TWK_STORE_TMA_16BIT : TWK_STORE_SCATTERED;
    return is_matrix && view->e_bytes == ACCUMULATOR_BYTES ? TWK_STORE_TMA_32BIT : TWK_STORE_GENERAL;
}

bool twi_wgmma_has_small_inputs(const twi_wgmma_view *view, const twi_target *target) {
    return view->input_bytes <= (double)target->cache_bytes / PREFETCHED_CACHE_PARTS;
}

bool twi_wgmma_make_schedule(const tw_instance *instance, const twi_wgmma_view *view, const twi_target *target,
                             const int32_t values[TWI_CHOICE_VALUES], twi_wgmma_schedule *schedule) {
    const int cluster_m = values[TWI_CLUSTER_M], cluster_n = values[TWI_CLUSTER_N], cluster_k = values[TWI_CLUSTER_K];
    *schedule = (twi_wgmma_schedule){
        .cluster_m = cluster_m,
        .cluster_n = cluster_n,
        .cluster_k = cluster_k,
        .splits = values[TWI_SPLIT_K],
        .resident = values[TWI_RESIDENT],
        .cluster_size = cluster_m * cluster_n * cluster_k,
        .work_rows = twi_ceil_div(view->rows.size, (int64_t)instance->tile[0] * cluster_m),
        .work_columns = twi_ceil_div(view->columns.size, (int64_t)instance->tile[1] * cluster_n),
        .boxes = {plan_boxes(instance, view, TWK_A, cluster_n), plan_boxes(instance, view, TWK_B, cluster_m)},
    };
    if (schedule->cluster_size > twi_wgmma_largest_cluster(target) || !choose_load(view, schedule)) return false;
    if (cluster_m * cluster_n > 1 && !can_multicast(view, schedule)) return false;
    if (schedule->splits == 1) schedule->store = twi_wgmma_choose_store(instance, view);
    else schedule->store = fills_boxes(instance, view, ACCUMULATOR_BYTES) ? TWK_STORE_TMA_32BIT : TWK_STORE_GENERAL;
    if (!slice_k(instance, view, schedule) || !divide_shared_memory(instance, view, target, schedule)) return false;
    schedule->work_count = schedule->work_rows * schedule->work_columns * view->batch.size * schedule->splits;
    const int64_t room = twi_clusters_at_once(target, schedule->cluster_size) * schedule->resident;
    schedule->clusters = cluster_k > 1 ? schedule->work_count : twi_min(schedule->work_count, room);
    return schedule->work_count < MAX_COUNT / schedule->cluster_size;
}

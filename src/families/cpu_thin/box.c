#include "families/cpu_thin/box.h"

enum {
    LINE = TWK_CPU_LINE_BYTES,
    MAX_REACH = 0x7ff00000,
    ENOUGH_VECTORS = 4,
    SHORTEST_DENSE_BYTES = 4096,
    DENSE_BYTES = 256 * 1024,
    FEWEST_DENSE_BOXES = 64,
    MOST_DENSE_ROWS = 32,
    SHORT_SUM = 128,         /* needs no totals to stay accurate */
    ENOUGH_BYTES = 12 * 1024 /* a box of this size grows further only for a good gain */
};

/* Fitted. Gains are in bytes from memory. */
static const double RESTART_BYTES = 256; /* what starting a run costs */
static const double REVISIT_SHARE = 0.4; /* what meeting an input's element again costs, of fetching it */
static const double GOOD_GAIN = 0.15;    /* as a share of the problem's bytes */

static void list_modes(twi_thin_setting *setting, int tensor) {
    twi_thin_order *order = &setting->order[tensor];
    order->count = 0;
    setting->elements[tensor] = setting->size[tensor] > 0;
    for (int mode = 0; mode < setting->count && setting->size[tensor]; mode++) {
        const int64_t stride = twi_abs(setting->modes[mode].stride[tensor]);
        if (stride == 0) continue;
        int at = order->count++;
        for (; at > 0 && stride < twi_abs(setting->modes[order->mode[at - 1]].stride[tensor]); at--)
            order->mode[at] = order->mode[at - 1];
        order->mode[at] = (uint8_t)mode;
        setting->elements[tensor] *= (double)setting->modes[mode].length;
    }
}

void twi_thin_set_up(const struct tw_instance *instance, const twi_folded *folded, twi_thin_setting *setting) {
    const twk_cpu_thin_needs *needs = instance->needs;
    setting->instance = instance;
    setting->needs = needs;
    setting->bytes = 0;
    setting->sum_size = twk_dtype_bytes(needs->dtype);
    setting->depth = folded->group[TWI_K].size;
    setting->is_empty = setting->depth == 0;
    setting->has_plain_store = twi_thin_has_plain_store(folded);
    setting->count = setting->is_empty ? folded->group[TWI_K].first : twi_mode_count(folded);
    memcpy(setting->modes, folded->modes, (size_t)setting->count * sizeof *folded->modes);
    const int one = folded->times_one ? TWK_B - folded->swapped : -1;
    for (int t = 0; t < TWK_TENSORS; t++) {
        const bool is_read = folded->dtype[t] && t != one && (t > TWK_B || !setting->is_empty);
        setting->dtype[t] = folded->dtype[t];
        setting->size[t] = is_read ? twk_dtype_bytes(folded->dtype[t]) : 0;
        setting->converts[t] =
            is_read && t <= TWK_B && needs->dtype != TWK_I64 && !twi_cpu_is_as_stored(folded, t, needs->dtype);
        list_modes(setting, t);
        setting->bytes += setting->elements[t] * setting->size[t];
    }
    setting->converts[TWK_E] = !setting->has_plain_store || (int)folded->dtype[TWK_E] != needs->dtype;
}

static int heavier(const twi_thin_setting *setting, int one, int other) {
    return setting->elements[other] > setting->elements[one] ? other : one;
}

static int leading_tensor(const twi_thin_setting *setting, twi_thin_lanes source) {
    switch (source) {
    case TWI_LANES_OF_E: return TWK_E;
    case TWI_LANES_OF_G: return heavier(setting, TWK_E, heavier(setting, TWK_A, TWK_B));
    case TWI_LANES_OF_M: return heavier(setting, TWK_E, TWK_A);
    case TWI_LANES_OF_N: return heavier(setting, TWK_E, TWK_B);
    case TWI_LANES_OF_A:
    case TWI_LANES_OF_K_IN_A: return TWK_A;
    default: return TWK_B;
    }
}

static bool may_be_lane(const twi_mode *mode, twi_thin_lanes source) {
    if (twi_thin_is_summed(mode) != (source >= TWI_LANES_OF_K_IN_A)) return false;
    if (source == TWI_LANES_OF_G) return mode->stride[TWK_A] && mode->stride[TWK_B];
    if (source == TWI_LANES_OF_M) return !mode->stride[TWK_B];
    return source != TWI_LANES_OF_N || !mode->stride[TWK_A];
}

void twi_thin_start_box(twi_thin_box *box, const twi_thin_setting *setting, twi_thin_lanes source, int vectors) {
    const twi_thin_order *order = &setting->order[leading_tensor(setting, source)];
    bool has_lanes[2] = {false, false};
    double lanes = 1;
    box->lanes.count = 0;
    for (int i = 0; i < order->count && (lanes == 1 || lanes < vectors * setting->needs->lanes); i++) {
        const twi_mode *mode = &setting->modes[order->mode[i]];
        if (!may_be_lane(mode, source)) continue;
        box->lanes.mode[box->lanes.count++] = order->mode[i];
        lanes *= (double)mode->length;
        for (int t = TWK_A; t <= TWK_B; t++) has_lanes[t] |= mode->stride[t] && setting->size[t];
    }
    box->sums_lanes = source >= TWI_LANES_OF_K_IN_A && box->lanes.count > 0;
    box->left = has_lanes[TWK_A] == has_lanes[TWK_B] ? heavier(setting, TWK_A, TWK_B) : has_lanes[TWK_B];
    box->right = TWK_A + TWK_B - box->left;
    box->right_has_lanes = has_lanes[box->right];
    box->has_columns = false;
    for (const twi_mode *mode = setting->modes; mode < setting->modes + setting->count; mode++)
        box->has_columns |= mode->stride[TWK_E] && mode->stride[box->right] && !mode->stride[box->left];
}

/* What a box holds, kept up to date as it grows. Slots are the steps of the modes that are not lanes. */
typedef struct tally {
    int64_t lanes, steps, reach;
    int64_t slots[TWK_TENSORS];
} tally;

static bool is_lane(const twi_thin_box *box, int mode) {
    return memchr(box->lanes.mode, mode, (size_t)box->lanes.count);
}

/* A D takes E's shape. */
static bool has_mode(const twi_mode *mode, int tensor) { return mode->stride[tensor <= TWK_B ? tensor : TWK_E] != 0; }

static void count_growth(tally *all, const twi_mode *mode, bool is_a_lane, int64_t from, int64_t to) {
    int64_t widest = 0;
    for (int t = 0; t < TWK_TENSORS; t++) widest = twi_max(widest, twi_min(twi_abs(mode->stride[t]), MAX_REACH));
    all->reach += widest * (to - from);
    if (is_a_lane) {
        all->lanes = (int32_t)all->lanes / (int32_t)from * to;
        return;
    }
    if (twi_thin_is_summed(mode)) all->steps = (int32_t)all->steps / (int32_t)from * to;
    for (int t = TWK_A; t <= TWK_E; t += t == TWK_B ? TWK_E - TWK_B : 1)
        if (has_mode(mode, t)) all->slots[t] = (int32_t)all->slots[t] / (int32_t)from * to;
}

static tally tally_of(const twi_thin_box *box, const twi_thin_setting *setting) {
    tally all = {.lanes = 1, .steps = 1, .slots = {[TWK_A] = 1, [TWK_B] = 1, [TWK_E] = 1}};
    for (int mode = 0; mode < setting->count; mode++)
        if (box->extent[mode] > 1) count_growth(&all, &setting->modes[mode], is_lane(box, mode), 1, box->extent[mode]);
    return all;
}

/* Lanes that do not fill a vector are padded to one. */
static int64_t bytes_in(const tally *all, const twi_thin_box *box, const twi_thin_setting *setting, int tensor) {
    if (!setting->size[tensor]) return 0;
    int64_t lanes = twi_max(all->lanes, setting->needs->lanes);
    if (tensor == box->right && !box->right_has_lanes) lanes = 1;
    if (tensor > TWK_B && box->sums_lanes) lanes = tensor == TWK_E ? setting->needs->lanes : 1;
    return lanes * all->slots[tensor <= TWK_B ? tensor : TWK_E] * twi_max(setting->size[tensor], setting->sum_size);
}

static bool needs_buffer(const twi_thin_box *box, const twi_thin_setting *setting, int tensor) {
    return tensor != box->right || box->right_has_lanes || setting->converts[tensor];
}

/* All the bytes of the box's buffers, or INT32_MAX if one is too large, or INT64_MAX if no room would help. */
static int64_t box_bytes(const tally *all, const twi_thin_box *box, const twi_thin_setting *setting) {
    const int64_t steps = all->steps * (box->sums_lanes ? twi_ceil_div(all->lanes, setting->needs->lanes) : 1);
    const bool is_short = !box->sums_lanes && setting->depth <= SHORT_SUM;
    if (all->reach >= MAX_REACH ||
        steps > (box->has_columns && !is_short ? setting->instance->tile[2] : TWI_THIN_MAX_STEPS))
        return INT64_MAX;
    int64_t total = 0;
    for (int t = 0; t < TWK_TENSORS; t++) {
        const int64_t bytes = bytes_in(all, box, setting, t);
        if (bytes > (int64_t)box->scale * TWI_THIN_TENSOR_BYTES) return INT32_MAX;
        if (needs_buffer(box, setting, t)) total += bytes;
    }
    return total;
}

twi_thin_runs twi_thin_runs_in(const twi_thin_box *box, const twi_thin_setting *setting, int tensor) {
    const twi_thin_order *order = &setting->order[tensor];
    twi_thin_runs runs = {0, 1, 1};
    while (runs.modes < order->count) {
        const int mode = order->mode[runs.modes];
        const int64_t stride = twi_abs(setting->modes[mode].stride[tensor]);
        if (stride - runs.span >= LINE >> __builtin_ctz((unsigned)setting->size[tensor])) break;
        runs.modes++;
        runs.span += (box->extent[mode] - 1) * stride;
        runs.elements *= box->extent[mode];
        if (box->extent[mode] < setting->modes[mode].length) break;
    }
    return runs;
}

/* What doubling each mode's extent would save. A mode that is further along a tensor's order gains a little too, so
 * that a box whose runs can grow no more still grows nearby. */
static void add_gains(double *gains, const twi_thin_box *box, const twi_thin_setting *setting, int tensor) {
    const twi_thin_order *order = &setting->order[tensor];
    const double bytes = setting->elements[tensor] * setting->size[tensor];
    double lacked = 1, covered = 1;
    for (int mode = 0; mode < setting->count; mode++) {
        if (setting->modes[mode].stride[tensor]) continue;
        lacked *= (double)setting->modes[mode].length;
        covered *= box->extent[mode];
    }
    const double revisits = (tensor == TWK_E ? 1 : REVISIT_SHARE) * setting->elements[tensor] * setting->sum_size *
                            (tensor == TWK_E && box->sums_lanes ? setting->needs->lanes : 1) * lacked / covered;
    for (int mode = 0; mode < setting->count; mode++)
        if (!setting->modes[mode].stride[tensor]) gains[mode] += revisits;
    const twi_thin_runs runs = twi_thin_runs_in(box, setting, tensor);
    double gain = bytes * RESTART_BYTES / (double)(runs.elements * setting->size[tensor]);
    for (int i = 0; i < order->count; i++) {
        if (box->extent[order->mode[i]] == setting->modes[order->mode[i]].length) continue;
        gains[order->mode[i]] += i < runs.modes ? gain : (gain /= 16);
    }
}

static int best_mode(const twi_thin_box *box, const twi_thin_setting *setting, const tally *all, uint64_t finished,
                     double *gain) {
    *gain = INFINITY;
    for (int i = 0; i < box->lanes.count; i++) {
        const bool is_needed = i + 1 < box->lanes.count || all->lanes < (int64_t)ENOUGH_VECTORS * setting->needs->lanes;
        if (is_needed && !(finished >> box->lanes.mode[i] & 1)) return box->lanes.mode[i];
    }
    double gains[TWI_MAX_FOLDED_MODES];
    memset(gains, 0, (size_t)setting->count * sizeof *gains);
    for (int t = TWK_A; t <= TWK_E; t += t == TWK_B ? TWK_E - TWK_B : 1)
        if (setting->size[t]) add_gains(gains, box, setting, t);
    int best = -1;
    for (int mode = 0; mode < setting->count; mode++)
        if (!(finished >> mode & 1) && (best < 0 || gains[mode] > gains[best])) best = mode;
    if (best >= 0) *gain = gains[best];
    return best;
}

/* So that the last box along each mode is nearly whole. An extent stays a multiple of a line's elements if it was. */
static void even_out(twi_thin_box *box, const twi_thin_setting *setting) {
    for (int mode = 0; mode < setting->count; mode++) {
        const int64_t length = setting->modes[mode].length, extent = box->extent[mode];
        if (extent == 1 || extent == length) continue;
        const int64_t even = twi_ceil_div(length, twi_ceil_div(length, extent));
        int64_t granule = 1;
        for (int t = 0; t < TWK_TENSORS; t++) {
            const int64_t stride = twi_abs(setting->modes[mode].stride[t]);
            if (stride && setting->size[t] && stride < LINE) granule = LINE / setting->sum_size;
        }
        if (is_lane(box, mode)) granule = twi_max(granule, setting->needs->lanes);
        box->extent[mode] = (int32_t)twi_min(extent, twi_round_up(even, granule));
    }
}

static void order_grid(twi_thin_box *box, const twi_thin_setting *setting) {
    twi_thin_order *order = &box->grid;
    const int input = heavier(setting, TWK_A, TWK_B);
    const int lead = heavier(setting, TWK_E, input);
    uint64_t keys[TWI_MAX_FOLDED_MODES];
    order->count = 0;
    for (int mode = 0; mode < setting->count; mode++) {
        const int64_t *stride = setting->modes[mode].stride;
        if (box->extent[mode] == setting->modes[mode].length) continue;
        const bool is_summed = twi_thin_is_summed(&setting->modes[mode]);
        keys[mode] = (uint64_t)!is_summed << 63 | (uint64_t)twi_abs(stride[is_summed ? input : lead]);
        int at = order->count++;
        for (; at > 0 && keys[mode] < keys[order->mode[at - 1]]; at--) order->mode[at] = order->mode[at - 1];
        order->mode[at] = (uint8_t)mode;
    }
}

static bool grow_by_gains(twi_thin_box *box, const twi_thin_setting *setting) {
    double gain = 0;
    tally all = tally_of(box, setting);
    uint64_t finished = 0;
    int64_t bytes = 0;
    bool is_cramped = false;
    for (int mode = 0; (mode = best_mode(box, setting, &all, finished, &gain)) >= 0;) {
        if (bytes >= ENOUGH_BYTES && gain < GOOD_GAIN * setting->bytes) break;
        const int64_t length = setting->modes[mode].length, extent = box->extent[mode];
        const int64_t tries[] = {length <= 3 * extent ? length : 2 * extent, 2 * extent, extent + extent / 2};
        finished |= 1ULL << mode;
        for (size_t i = 0; i < TWI_COUNT(tries); i++) {
            if (tries[i] > length || tries[i] == extent) continue;
            tally grown = all;
            count_growth(&grown, &setting->modes[mode], is_lane(box, mode), extent, tries[i]);
            const int64_t grown_bytes = box_bytes(&grown, box, setting);
            if (grown_bytes > (int64_t)box->scale * TWI_THIN_BOX_BYTES) {
                is_cramped |= grown_bytes < INT64_MAX && gain >= GOOD_GAIN * setting->bytes;
                continue;
            }
            all = grown;
            bytes = grown_bytes;
            box->extent[mode] = (int32_t)tries[i];
            if (i == 0 && tries[i] < length) finished ^= 1ULL << mode;
            break;
        }
    }
    return is_cramped;
}

static bool is_dense(const twi_thin_box *box, const twi_thin_setting *setting) {
    if (!box->sums_lanes || box->lanes.count > 1 || box->has_columns) return false;
    const twi_mode *row = &setting->modes[box->lanes.mode[0]];
    for (int t = TWK_A; t <= TWK_B; t++)
        if (setting->size[t] && (row->stride[t] != 1 || setting->converts[t])) return false;
    return row->length >= SHORTEST_DENSE_BYTES / setting->sum_size;
}

/* A part of a row, or some whole ones. It leaves enough boxes to share among threads. */
static void grow_densely(twi_thin_box *box, const twi_thin_setting *setting) {
    const twi_thin_order *order = &setting->order[box->left];
    const double bytes = fmin(DENSE_BYTES, fmax(TWI_THIN_TENSOR_BYTES, setting->bytes / FEWEST_DENSE_BOXES));
    const int64_t elements = twi_round_up((int64_t)bytes, SHORTEST_DENSE_BYTES) / setting->sum_size;
    const int64_t row = twi_min(elements, setting->modes[box->lanes.mode[0]].length);
    box->extent[box->lanes.mode[0]] = (int32_t)row;
    if (order->count == 1 || twi_thin_is_summed(&setting->modes[order->mode[1]])) return;
    const twi_mode *next = &setting->modes[order->mode[1]];
    box->extent[order->mode[1]] = (int32_t)twi_min(twi_min(next->length, elements / row), MOST_DENSE_ROWS);
    if (tally_of(box, setting).reach >= MAX_REACH) box->extent[order->mode[1]] = 1;
}

bool twi_thin_grow_box(twi_thin_box *box, const twi_thin_setting *setting, int scale) {
    box->scale = scale;
    box->is_dense = is_dense(box, setting);
    for (int mode = 0; mode < setting->count; mode++) box->extent[mode] = 1;
    if (box->is_dense) grow_densely(box, setting);
    const bool is_cramped = !box->is_dense && grow_by_gains(box, setting);
    even_out(box, setting);
    order_grid(box, setting);
    tally all = tally_of(box, setting);
    if (box->is_dense) all.lanes = 1; /* only a row's end that is shorter than a vector is staged */
    for (int t = 0; t < TWK_TENSORS; t++)
        box->buffer_bytes[t] = needs_buffer(box, setting, t) ? (int32_t)bytes_in(&all, box, setting, t) : 0;
    return is_cramped;
}

double twi_thin_reuses(const twi_thin_setting *setting, const twi_thin_box *box, int tensor) {
    double boxes = 1;
    for (int i = 0; i < box->grid.count && setting->modes[box->grid.mode[i]].stride[tensor] == 0; i++)
        boxes *= (double)setting->modes[box->grid.mode[i]].length / box->extent[box->grid.mode[i]];
    return boxes;
}

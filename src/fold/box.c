#include "fold/box.h"

#include "base/arith.h"

enum {
    LINE_BYTES = 64,        /* runs are cut at multiples of this where they can be */
    SMALL_INPUT_RATIO = 16, /* an input this much smaller than E stays in cache, whatever its layout */
    MAX_REACH = 0x7ff00000  /* the largest offset within a box, leaving room for a vector's overhang */
};

/* Zero wraps round to the largest key. */
static uint64_t stride_key(int64_t stride) { return (uint64_t)twi_abs(stride) - 1; }

static void insert_sorted(twi_mode_order *order, int count, int mode, const uint64_t *keys) {
    int at = count;
    for (; at > 0 && keys[mode] < keys[order->mode[at - 1]]; at--) order->mode[at] = order->mode[at - 1];
    order->mode[at] = (uint8_t)mode;
}

twi_mode_order twi_box_order(const twi_box *box, int tensor) {
    twi_mode_order order = {{0}};
    uint64_t keys[TWK_MAP_MAX_MODES];
    for (int i = 0; i < box->count; i++) {
        keys[i] = stride_key(box->modes[i].stride[tensor]);
        insert_sorted(&order, i, i, keys);
    }
    return order;
}

bool twi_box_is_contiguous(const twi_box *box, int tensor, int mode, twi_reason *why) {
    const int64_t stride = box->modes[mode].stride[tensor];
    return stride == 1 || twi_decline(why, "%c's fastest mode has stride %" PRId64 "; this instance needs 1",
                                      twi_map_letter(tensor), stride);
}

static bool is_unlike_e(const twi_box *box, int tensor) {
    int64_t previous = 0;
    for (int i = 0; i < box->count; i++) {
        const int64_t stride = twi_abs(box->modes[i].stride[tensor]);
        if (stride && stride < previous) return true;
        if (stride) previous = stride;
    }
    return false;
}

static int find_lead(const twi_box *box, const twi_folded *folded) {
    int lead = TWK_MAP_E;
    int64_t largest = folded->group[TWI_G].size / SMALL_INPUT_RATIO;
    for (int t = TWK_MAP_A; t <= TWK_MAP_B; t++) {
        if (!is_unlike_e(box, t) || twi_elements(folded, t) <= largest) continue;
        lead = t;
        largest = twi_elements(folded, t);
    }
    return lead;
}

void twi_box_start(twi_box *box, const twi_folded *folded) {
    const twi_mode *modes = twi_modes(folded, TWI_G);
    box->modes[0] = (twi_box_mode){1, 1, {1, 1, 1}};
    box->count = (int)twi_max(folded->group[TWI_G].count, 1);
    for (int i = 0; i < folded->group[TWI_G].count; i++) {
        const int64_t *stride = modes[i].stride;
        box->modes[i] = (twi_box_mode){modes[i].length, 1, {stride[TWK_A], stride[TWK_B], stride[TWK_E]}};
    }
    for (int t = 0; t < TWK_MAP_TENSORS; t++) box->bytes[t] = (int)tw_dtype_size(folded->dtype[twi_map_tensor(t)]);
    box->lead = find_lead(box, folded);
    box->lead_order = twi_box_order(box, box->lead);
}

void twi_box_coarsen(twi_box *box, int mode, int64_t factor) {
    box->modes[mode].length /= factor;
    for (int t = 0; t < TWK_MAP_TENSORS; t++) box->modes[mode].stride[t] *= factor;
}

/* The box as one tensor sees it while it grows. */
typedef struct side {
    const twi_mode_order *order; /* null for E's own */
    int64_t bytes;
    int next;      /* in that order, the first mode that is not covered */
    int64_t whole; /* the product of the lengths before it */
    bool full;
} side;

static twi_box_mode *growing_mode(twi_box *box, side *s) {
    for (; s->next < box->count; s->next++) {
        twi_box_mode *mode = &box->modes[s->order ? s->order->mode[s->next] : s->next];
        if (mode->extent < mode->length) return mode;
        s->whole *= mode->length;
    }
    s->full = true;
    return NULL;
}

static int64_t widest_stride(const twi_box_mode *mode) {
    int64_t widest = 1;
    for (int t = 0; t < TWK_MAP_TENSORS; t++) widest = twi_max(widest, twi_abs(mode->stride[t]));
    return widest;
}

/* At most `most`, and such that the mode's boxes are nearly equal and start on a line. */
static int64_t even_extent(int64_t length, int64_t most, int64_t step_bytes) {
    if (most >= length) return length;
    const int64_t granule = LINE_BYTES / twi_min(step_bytes & -step_bytes, LINE_BYTES);
    if (most < granule) return most;
    most &= -granule;
    return most > length / most + 1 ? (twi_ceil_div(length, twi_ceil_div(length, most)) + granule - 1) & -granule
                                    : most;
}

void twi_box_grow(twi_box *box, int64_t volume, int64_t e_run) {
    side e = {.bytes = box->bytes[TWK_MAP_E], .whole = 1};
    side lead = {.order = &box->lead_order, .bytes = box->bytes[box->lead], .whole = 1, .full = box->lead == TWK_MAP_E};
    int64_t covered = 1;
    int64_t reach = 0;
    for (;;) {
        twi_box_mode *e_mode = e.full ? NULL : growing_mode(box, &e);
        twi_box_mode *lead_mode = lead.full ? NULL : growing_mode(box, &lead);
        if (!e_mode && !lead_mode) return;
        const bool grows_e = !lead_mode || (e_mode && e.whole * e_mode->extent * volume <=
                                                          lead.whole * lead_mode->extent * e_run * e_run);
        side *s = grows_e ? &e : &lead;
        twi_box_mode *mode = grows_e ? e_mode : lead_mode;
        const int64_t others = covered / mode->extent;
        int64_t most = twi_min(volume / others, mode->extent + (MAX_REACH - reach) / widest_stride(mode));
        if (e_mode && lead_mode) most = twi_min(most, 2 * mode->extent);
        const int64_t extent = even_extent(mode->length, most, s->whole * s->bytes);
        s->full = extent <= mode->extent;
        if (s->full) continue;
        reach += (extent - mode->extent) * widest_stride(mode);
        covered = others * extent;
        mode->extent = extent;
    }
}

int64_t twi_box_volume(const twi_box *box) {
    int64_t volume = 1;
    for (int i = 0; i < box->count; i++) volume *= box->modes[i].extent;
    return volume;
}

int64_t twi_box_count(const twi_box *box) {
    int64_t count = 1;
    for (int i = 0; i < box->count; i++) count *= twi_ceil_div(box->modes[i].length, box->modes[i].extent);
    return count;
}

twi_runs twi_box_runs(const twi_box *box, int tensor) {
    int64_t run = 1;
    int64_t steps = 0;
    for (int i = 0; i < box->count; i++) {
        const twi_box_mode *mode = &box->modes[tensor == TWK_MAP_E ? i : box->lead_order.mode[i]];
        const int64_t stride = twi_abs(mode->stride[tensor]);
        if (stride == run && !steps) {
            run *= mode->extent;
            if (mode->extent < mode->length) steps = run;
        } else if (mode->length > 1) {
            steps |= stride | run;
        }
    }
    steps |= run;
    return (twi_runs){run * box->bytes[tensor], (steps & -steps) * box->bytes[tensor]};
}

int twi_box_grid_order(const twi_box *box, twi_box_path path, twi_mode_order *order) {
    uint64_t keys[TWK_MAP_MAX_MODES];
    int count = 0;
    for (int i = 0; i < box->count; i++) {
        const twi_box_mode *mode = &box->modes[i];
        if (mode->extent == mode->length) continue;
        const uint64_t in_e = stride_key(mode->stride[TWK_MAP_E]);
        const uint64_t in_lead = stride_key(mode->stride[box->lead]);
        keys[i] = path == TWI_ALONG_E || (path == TWI_ALONG_BOTH && in_e < in_lead) ? in_e : in_lead;
        insert_sorted(order, count++, i, keys);
    }
    return count;
}

#include "families/small_product/box.h"

#include "base/arith.h"
#include "families/common/cost.h"

enum { E = TWK_SMALL_E, NO_MODE = -1 };
enum { WHOLE_SIDE = 64, RESIDENT_BYTES = 32 * 1024 }; /* the most for a side that no box cuts, and for its input */
enum { SOME_REUSE = 16, FULL_REUSE = 64 };            /* lines of M and of N */
enum { LINE_INSTRUCTIONS = 2, LOOP_INSTRUCTIONS = 12 };
enum { GOOD_RUN_BYTES = 256, LARGEST_GRANULE = 32 };

int64_t twi_small_tiles(const twi_small_box *box, int mode) {
    return twi_ceil_div(box->extent[mode], box->tile_extent[mode]);
}

void twi_small_start_box(twi_small_box *box, const twi_folded *folded) {
    box->folded = folded;
    for (int t = 0; t < TWK_SMALL_STAGED; t++) {
        twi_small_order *order = &box->order[t];
        order->count = 0;
        for (int mode = 0; mode < twi_mode_count(folded); mode++) {
            const int64_t stride = twi_abs(twi_small_stride(box, mode, t));
            if (stride == 0) continue;
            int at = order->count++;
            for (; at > 0 && twi_abs(twi_small_stride(box, order->mode[at - 1], t)) > stride; at--)
                order->mode[at] = order->mode[at - 1];
            order->mode[at] = mode;
        }
    }
}

static bool is_whole(const twi_small_box *box, int mode) { return box->extent[mode] == twi_small_length(box, mode); }

static bool is_in(const twi_small_box *box, twi_group_id id, int mode) {
    const twi_group *group = &box->folded->group[id];
    return mode >= group->first && mode < group->first + group->count;
}

static int64_t side_lines(const twi_small_box *box, int input) {
    const twi_group *group = &box->folded->group[twi_free_group(input)];
    int64_t lines = 1;
    for (int i = 0; i < group->count; i++) lines *= box->extent[group->first + i];
    return lines;
}

static void set_extent(twi_small_box *box, int mode, int64_t extent) {
    for (int t = 0; t < TWK_SMALL_STAGED; t++)
        if (twi_small_stride(box, mode, t)) box->elements[t] = box->elements[t] / box->extent[mode] * extent;
    box->extent[mode] = extent;
}

/* Doubles an extent, or takes as much more as fits. Returns whether it grew. */
static bool grow(twi_small_box *box, int mode, int64_t bytes) {
    if (mode == NO_MODE) return false;
    int64_t growing = 0;
    for (int t = 0; t < TWK_SMALL_STAGED; t++) {
        const int64_t held = box->resident[t] ? 0 : box->elements[t] * box->element_bytes[t];
        if (twi_small_stride(box, mode, t)) growing += held;
        else bytes -= held;
    }
    const int64_t extent = box->extent[mode], fitting = growing ? bytes * extent / growing : INT64_MAX;
    const int64_t wanted = twi_min(twi_min(2 * extent, twi_small_length(box, mode)), fitting);
    if (wanted <= extent) return false;
    set_extent(box, mode, wanted);
    return true;
}

/* The mode that lengthens a tensor's runs, and their elements so far, gaps aside. */
static int next_in_run(const twi_small_box *box, int tensor, int64_t *run) {
    *run = 1;
    for (int i = 0; i < box->order[tensor].count; i++) {
        const int mode = box->order[tensor].mode[i];
        *run *= box->extent[mode];
        if (!is_whole(box, mode)) return mode;
    }
    return NO_MODE;
}

/* The tensor with the most runs goes first. */
static void lengthen_runs(twi_small_box *box, int64_t run_bytes, int64_t bytes) {
    for (;;) {
        int chosen = NO_MODE;
        int64_t most_runs = 0;
        for (int t = E; t >= 0; t--) {
            int64_t run;
            const int mode = next_in_run(box, t, &run);
            if (mode == NO_MODE || run * box->element_bytes[t] >= run_bytes || box->elements[t] <= most_runs * run)
                continue;
            chosen = mode;
            most_runs = box->elements[t] / run;
        }
        if (!grow(box, chosen, bytes)) return;
    }
}

static int next_in_side(const twi_small_box *box, int input) {
    for (int i = 0; i < box->order[E].count; i++) {
        const int mode = box->order[E].mode[i];
        if (is_in(box, twi_free_group(input), mode) && !is_whole(box, mode)) return mode;
    }
    return NO_MODE;
}

/* Each line of M or N shares the loads of the other input, unless that is resident. The shorter side goes first. */
static void widen_sides(twi_small_box *box, int64_t lines, int64_t bytes) {
    for (;;) {
        int chosen = NO_MODE;
        int64_t fewest = lines;
        for (int input = TWK_A; input <= TWK_B; input++) {
            const int mode = box->resident[!input] ? NO_MODE : next_in_side(box, input);
            if (mode == NO_MODE || side_lines(box, input) >= fewest) continue;
            chosen = mode;
            fewest = side_lines(box, input);
        }
        if (!grow(box, chosen, bytes)) return;
    }
}

static void take_small_side(twi_small_box *box, int64_t bytes) {
    const twi_folded *folded = box->folded;
    const int input = folded->group[TWI_M].size < folded->group[TWI_N].size ? TWK_A : TWK_B;
    if (folded->group[twi_free_group(input)].size > WHOLE_SIDE) return;
    box->resident[input] = folded->group[TWI_G].count == 0 && twi_tensor_bytes(folded, input) <= RESIDENT_BYTES;
    while (grow(box, next_in_side(box, input), bytes)) continue;
    box->resident[input] &= next_in_side(box, input) == NO_MODE;
}

static int64_t power_of_two_within(int64_t n) { return (int64_t)1 << (63 - __builtin_clzll((uint64_t)twi_max(n, 1))); }

/* Cuts a mode into boxes that are nearly equal, and start at round addresses. */
static void even_out(twi_small_box *box, int mode) {
    const int64_t extent = box->extent[mode], length = twi_small_length(box, mode);
    int64_t granule = twi_min(power_of_two_within(extent / 4), LARGEST_GRANULE);
    for (int t = 0; t < TWK_SMALL_STAGED; t++) {
        const int64_t step_bytes = twi_abs(twi_small_stride(box, mode, t)) * box->element_bytes[t];
        granule = twi_max(
            granule, twi_min(power_of_two_within(extent), TWI_SECTOR_BYTES / twi_gcd(step_bytes, TWI_SECTOR_BYTES)));
    }
    const int64_t boxes = twi_ceil_div(length, extent / granule * granule);
    set_extent(box, mode, twi_round_up(twi_ceil_div(length, boxes), granule));
}

void twi_small_shape_box(twi_small_box *box, int64_t bytes, tw_dtype staged_e) {
    const int count = twi_mode_count(box->folded);
    for (int t = 0; t < TWK_SMALL_STAGED; t++) {
        box->element_bytes[t] = (int)tw_dtype_size(t == E ? staged_e : box->folded->dtype[t]);
        box->elements[t] = 1;
        box->resident[t] = false;
    }
    for (int mode = 0; mode < count; mode++) {
        box->extent[mode] = 1;
        if (is_in(box, TWI_K, mode)) set_extent(box, mode, twi_small_length(box, mode));
    }
    lengthen_runs(box, TWI_SECTOR_BYTES, bytes);
    take_small_side(box, bytes);
    widen_sides(box, SOME_REUSE, bytes);
    lengthen_runs(box, GOOD_RUN_BYTES, bytes);
    widen_sides(box, FULL_REUSE, bytes);
    lengthen_runs(box, INT64_MAX, bytes);
    for (int mode = 0; mode < count; mode++)
        if (!is_whole(box, mode)) even_out(box, mode);
    for (int input = TWK_A; input <= TWK_B; input++) {
        int64_t run;
        box->resident[input] = next_in_run(box, input, &run) == NO_MODE;
    }
}

/* A tile has at most `most` lines of a side: exact factors of several modes or, if it gives more, a part of one. It
 * prefers the slowest modes, and leaves the fastest to neighbouring threads. */
static void spread_lines(twi_small_box *box, int input, int most) {
    const twi_group *group = &box->folded->group[twi_free_group(input)];
    int exact = 1, single = NO_MODE;
    for (int mode = group->first + group->count - 1; mode >= group->first; mode--) {
        box->tile_extent[mode] = (int)twi_gcd(box->extent[mode], most / exact);
        exact *= box->tile_extent[mode];
    }
    double best = exact;
    for (int mode = group->first + group->count - 1; mode >= group->first; mode--) {
        const double lines = (double)box->extent[mode] / (double)twi_ceil_div(box->extent[mode], most);
        if (lines <= best) continue;
        best = lines;
        single = mode;
    }
    box->tile[input] = exact;
    if (single != NO_MODE) {
        for (int i = 0; i < group->count; i++) box->tile_extent[group->first + i] = 1;
        const int64_t extent = box->extent[single];
        box->tile[input] = box->tile_extent[single] = (int)twi_ceil_div(extent, twi_ceil_div(extent, most));
    }
}

/* Returns about how many instructions the box then takes for each k. */
static int64_t give_rows_to(twi_small_box *box, const struct tw_instance *instance, int input) {
    const int *tile = box->tile, *most = instance->tile;
    spread_lines(box, input, most[0]);
    spread_lines(box, !input, most[1]);
    if (tile[input] > TWK_SMALL_EVERY_TILE && tile[input] < most[0] && tile[!input] < most[1])
        spread_lines(box, input, TWK_SMALL_EVERY_TILE);
    int64_t instructions =
        tile[TWK_A] * tile[TWK_B] + LINE_INSTRUCTIONS * (tile[TWK_A] + tile[TWK_B]) + LOOP_INSTRUCTIONS;
    for (int i = 0; i < box->order[E].count; i++) instructions *= twi_small_tiles(box, box->order[E].mode[i]);
    return instructions;
}

void twi_small_choose_tile(twi_small_box *box, const struct tw_instance *instance) {
    const twk_small_product_needs *needs = instance->needs;
    int longer = side_lines(box, TWK_A) >= side_lines(box, TWK_B) ? TWK_A : TWK_B;
    for (int mode = 0; mode < twi_mode_count(box->folded); mode++) box->tile_extent[mode] = 1;
    const int64_t turned = instance->tile[0] > instance->tile[1] ? give_rows_to(box, instance, !longer) : INT64_MAX;
    if (give_rows_to(box, instance, longer) > turned) give_rows_to(box, instance, longer = !longer);
    while (box->elements[E] < box->tile[TWK_A] * box->tile[TWK_B] * needs->threads / 2) {
        const int input = box->tile[longer] >= box->tile[!longer] ? longer : !longer;
        if (box->tile[input] <= 2) return;
        spread_lines(box, input, (box->tile[input] + 1) / 2);
    }
}

/* The work of a GPU's linear contraction: which rows a block takes, and the sort that brings a group's rows together.
 */
#ifndef TWK_COMMON_LINEAR_WORK_H
#define TWK_COMMON_LINEAR_WORK_H

#include "common/linear.h"
#include "common/linear_args.h"
#include "common/stream.h"

/* `first` counts in the order of the sorted rows. With no rows there is nothing to do. */
typedef struct twk_strip {
    twk_u32 group, first, rows;
    twk_u32 across; /* which tile of B's rows */
} twk_strip;

TWK_FN bool twk_has_offsets(const twk_linear_args *args) {
    return args->linear.grouping == TWK_GROUP_BY_OFFSETS || args->order;
}

/* All the lanes of a wave call this and the next. */
TWK_FN twk_group_index twk_index_strips(const twk_linear_args *args) {
    return twk_has_offsets(args) ? twk_index_groups(&args->offsets) : twk_group_index{0, 0, 0, ~0U};
}

/* A group's strips are as even as whole granules allow. */
TWK_FN twk_strip twk_find_strip(const twk_linear_args *args, const twk_group_index *index, twk_u32 work,
                                const twk_u32 granule) {
    const twk_linear *linear = &args->linear;
    twk_u32 strip = work;
    const twk_u32 across = twk_take_digit(&strip, args->strip_work);
    if (strip >= index->strips) return {};
    twk_group group;
    if (twk_has_offsets(args)) {
        group = twk_find_group(&args->offsets, index, strip);
    } else if (linear->grouping == TWK_EVERY_GROUP) {
        const twk_u32 number = twk_divide(strip, args->group_strips);
        group = {number, 0, linear->rows, number * args->group_strips.value};
    } else {
        const twk_u32 id = twk_id_of(linear, args->operand[TWK_IDS], strip);
        return {id, strip, id < linear->groups, across};
    }
    const twk_u32 size = group.end - group.begin, strips = twk_strips_of(&args->offsets, size);
    const twk_group_tile at = twk_schedule_in_group(&args->offsets, &group, work, args->strip_work, args->band);
    if (strips == 1) return {group.number, group.begin, size, at.across};
    const twk_u32 granules = (size + granule - 1) / granule, each = granules / strips, extra = granules % strips;
    const twk_u32 first = (at.strip * each + twk_min_u32(at.strip, extra)) * granule;
    return {group.number, group.begin + first, twk_min_u32((each + (at.strip < extra)) * granule, size - first),
            at.across};
}

/* The strip's row `i` or, past its end, its last. */
TWK_FN twk_u32 twk_row_in(const twk_linear_args *args, const twk_strip *strip, twk_u32 i) {
    const twk_u32 place = strip->first + twk_min_u32(i, strip->rows - 1);
    return args->order ? args->order[place] : place;
}

/* The index along N of what a kernel counts as B's row `place` or, past the end, of some row. */
TWK_FN twk_u32 twk_n_at(const twk_linear *linear, twk_u32 place) {
    const twk_u32 column = linear->gate ? place / TWK_FRAGMENT_ROWS * TWK_HALF_ROWS + place % TWK_HALF_ROWS : place;
    return twk_n_of(linear, twk_min_u32(column, linear->columns - 1), linear->gate ? place / TWK_HALF_ROWS % 2 : 0);
}

/* The other way: the place of a column's gate, or only sum. Its up is TWK_HALF_ROWS further on. */
TWK_FN twk_u32 twk_place_of(const twk_linear *linear, twk_u32 column) {
    return linear->gate ? column / TWK_HALF_ROWS * TWK_FRAGMENT_ROWS + column % TWK_HALF_ROWS : column;
}

/* How many columns of E so many whole fragments' rows give. */
TWK_FN twk_u32 twk_columns_of(const twk_linear *linear, twk_u32 rows) { return linear->gate ? rows / 2 : rows; }

/* Calls visit(row, id) for each of this thread's rows. Several loads are in flight at once. */
template <typename Visit> TWK_FN void twk_walk_ids(const twk_linear_args *args, Visit visit) {
    enum { LOADS = 8 };
    const twk_u32 rows = args->linear.rows;
    TWK_ROLLED
    for (twk_u32 first = twk_thread(); first < rows; first += LOADS * TWK_SORT_THREADS) {
        twk_u32 ids[LOADS];
        TWK_UNROLL
        for (twk_u32 i = 0; i < LOADS; i++)
            ids[i] =
                twk_id_of(&args->linear, args->operand[TWK_IDS], twk_min_u32(first + i * TWK_SORT_THREADS, rows - 1));
        TWK_UNROLL
        for (twk_u32 i = 0; i < LOADS; i++)
            if (first + i * TWK_SORT_THREADS < rows) visit(first + i * TWK_SORT_THREADS, ids[i]);
    }
}

/* A block reads all the ids and places the rows of one group, so it needs no atomics and no other block. */
TWK_FN void twk_sort_rows(const twk_linear_args *args) {
    enum { TEAMS = TWK_SORT_THREADS / TWK_GROUP_LANES };
    TWK_SHARED twk_u32 team_earlier[TEAMS], team_own[TEAMS];
    const twk_u32 group = twk_block_x(), team = twk_thread() / TWK_GROUP_LANES;
    twk_grid_dependency_wait();
    twk_launch_dependent_grids();
    twk_u32 earlier = 0, own = 0, place, unused;
    twk_walk_ids(args, [&](twk_u32, twk_u32 id) { earlier += id < group, own += id == group; });
    const auto add = [](twk_u32 x, twk_u32 y) { return x + y; };
    const twk_u32 all_earlier = twk_scan_lanes(earlier, &unused, add), all_own = twk_scan_lanes(own, &place, add);
    if (twk_thread() % TWK_GROUP_LANES == 0) team_earlier[team] = all_earlier, team_own[team] = all_own;
    twk_barrier();
    TWK_UNROLL
    for (twk_u32 other = 0; other < TEAMS; other++) place += team_earlier[other] + (other < team ? team_own[other] : 0);
    if (twk_thread() == TWK_SORT_THREADS - 1) ((twk_u32 *)args->offsets.first)[group] = place + own;
    if (own == 0) return;
    twk_walk_ids(args, [&](twk_u32 row, twk_u32 id) {
        if (id == group) args->order[place++] = row;
    });
}

#endif

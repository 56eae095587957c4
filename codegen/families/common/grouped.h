/* The tile scheduler of a grouped contraction, whose offsets only the device reads.
 * The host's half is src/families/common/grouped.h. */
#ifndef TWK_COMMON_GROUPED_H
#define TWK_COMMON_GROUPED_H

#include "common/abi/divisor.h"

enum { TWK_GROUP_LANES = 32 }; /* that share out the offsets; a wave of 64 does it twice */

/* An offset counts as no less than the one before it, and no more than `length`, so the groups never overlap and never
 * leave the tensors. Each is cut into strips of `strip` rows, and the strips of all the groups are numbered in turn. */
typedef struct twk_offsets {
    const twk_i32 *first;
    twk_i64 stride;
    twk_u32 count, lane_count; /* of groups in all, and for each lane */
    twk_u32 length;
    twk_divisor strip;
    twk_u32 empty_strips; /* of an empty group: 1 if it is K that is ragged, and then every group has one */
} twk_offsets;

/* E, as rows along the ragged mode. There is nothing to zero if `pieces` is 0. */
typedef struct twk_tail {
    twk_i64 row_stride, piece_stride; /* in bytes */
    twk_i64 pieces;                   /* in a row: elements or, where they allow it, vectors */
    twk_u32 piece_bytes;
    twk_u32 is_vector, is_transposed; /* the latter if the rows are closer together than the pieces */
} twk_tail;

#ifdef __cplusplus
#include "common/gpu.h"

/* What a lane knows of the groups. All the lanes of a wave call the functions that make or take one. */
typedef struct twk_group_index {
    twk_u32 begin, first_strip; /* of its own groups */
    twk_u32 end, strips;        /* of all */
} twk_group_index;

typedef struct twk_group {
    twk_u32 number, begin, end, first_strip;
} twk_group;

/* Returns the lanes' values combined, and leaves those of the lanes before this one in `before`. */
template <typename Combine> TWK_FN twk_u32 twk_scan_lanes(twk_u32 value, twk_u32 *before, Combine combine) {
    *before = 0;
    TWK_UNROLL
    for (twk_u32 distance = 1; distance < TWK_GROUP_LANES; distance *= 2) {
        const twk_u32 other = twk_exchange(value, distance);
        if (twk_thread() & distance) *before = combine(*before, other);
        value = combine(value, other);
    }
    return value;
}

TWK_FN twk_u32 twk_strips_of(const twk_offsets *offsets, twk_u32 rows) {
    return rows ? twk_divide(rows - 1, offsets->strip) + 1 : offsets->empty_strips;
}

/* Calls visit(group) for each of this lane's groups, and returns the empty group after them. Several loads are in
 * flight at once. */
template <typename Visit> TWK_FN twk_group twk_walk_groups(const twk_offsets *offsets, twk_group group, Visit visit) {
    enum { LOADS = 4 };
    group.number = twk_thread() % TWK_GROUP_LANES * offsets->lane_count;
    const twk_u32 past = twk_min_u32(group.number + offsets->lane_count, offsets->count);
    TWK_ROLLED
    while (group.number < past) {
        twk_i32 ends[LOADS];
        TWK_UNROLL
        for (twk_u32 i = 0; i < LOADS; i++)
            ends[i] = offsets->first[twk_min_u32(group.number + i, past - 1) * offsets->stride];
        TWK_UNROLL
        for (twk_u32 i = 0; i < LOADS; i++) {
            if (group.number >= past) break;
            group.end = twk_min_u32(twk_max_i32(ends[i], (twk_i32)group.begin), offsets->length);
            const twk_u32 strips = twk_strips_of(offsets, group.end - group.begin);
            visit(group, strips);
            group = {group.number + 1, group.end, group.end, group.first_strip + strips};
        }
    }
    return group;
}

TWK_FN twk_group_index twk_index_groups(const twk_offsets *offsets) {
    const auto pass = [](twk_group, twk_u32) {};
    twk_group_index index;
    index.end = twk_scan_lanes(twk_walk_groups(offsets, {}, pass).begin, &index.begin,
                               [](twk_u32 x, twk_u32 y) { return x > y ? x : y; });
    index.strips = twk_scan_lanes(twk_walk_groups(offsets, {0, index.begin, 0, 0}, pass).first_strip,
                                  &index.first_strip, [](twk_u32 x, twk_u32 y) { return x + y; });
    return index;
}

/* The group that has this strip, which is less than `index->strips`. */
TWK_FN twk_group twk_find_group(const twk_offsets *offsets, const twk_group_index *index, twk_u32 strip) {
    twk_group found = {};
    twk_walk_groups(offsets, {0, index->begin, 0, index->first_strip}, [&](twk_group group, twk_u32 strips) {
        if (strip >= group.first_strip && strip < group.first_strip + strips) found = group;
    });
    const auto share = [](twk_u32 value) {
        twk_u32 unused;
        return twk_uniform(twk_scan_lanes(value, &unused, [](twk_u32 x, twk_u32 y) { return x | y; }));
    };
    return {share(found.number), share(found.begin), share(found.end), share(found.first_strip)};
}

/* Of a group with several strips: which of them, and which tile across it. */
typedef struct twk_group_tile {
    twk_u32 strip, across;
} twk_group_tile;

/* `work` counts through the strips of all the groups, each of which has `strip_work` tiles. A group's strips are taken
 * in bands, a column at a time, so that a band stays in L2 while the group's own matrix streams past it. */
TWK_FN twk_group_tile twk_schedule_in_group(const twk_offsets *offsets, const twk_group *group, twk_u32 work,
                                            twk_divisor strip_work, twk_u32 band) {
    const twk_u32 strips = twk_strips_of(offsets, group->end - group->begin);
    twk_u32 index = work - group->first_strip * strip_work.value;
    if (strips == 1) return {0, index};
    const twk_u32 first = twk_divide(index, strip_work) / band * band, height = twk_min_u32(band, strips - first);
    index -= first * strip_work.value;
    return {first + index % height, index / height};
}

/* This thread's part, in block `block` of `blocks`, of zeroing the rows of E from `begin` to `end`. */
TWK_FN void twk_zero_tail(const twk_tail *tail, void *e, twk_i64 begin, twk_i64 end, twk_i64 block, twk_i64 blocks,
                          twk_u32 thread, twk_u32 threads) {
    const bool turned = tail->is_transposed;
    const twk_i64 lines = turned ? tail->pieces : end - begin, length = turned ? end - begin : tail->pieces;
    TWK_ROLLED
    for (twk_i64 line = block; line < lines && length > 0; line += blocks) {
        TWK_ROLLED
        for (twk_i64 i = thread; i < length; i += threads) {
            twk_u8 *piece = (twk_u8 *)e + (begin + (turned ? i : line)) * tail->row_stride +
                            (turned ? line : i) * tail->piece_stride;
            if (tail->is_vector) *(twk_u32x4 *)piece = twk_u32x4{};
            TWK_ROLLED
            for (twk_u32 byte = 0; !tail->is_vector && byte < tail->piece_bytes; byte++) piece[byte] = 0;
        }
    }
}
#endif

#endif

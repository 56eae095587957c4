/* Addressing by modes: from an index that counts through several modes, fastest first, to an offset in a tensor.
 * The host's half is src/families/common/modes.h. */
#ifndef TWK_COMMON_MODES_H
#define TWK_COMMON_MODES_H

#include "common/abi/divisor.h"

/* The modes' lengths, and a row of strides for each of the first `tensors` operands. Arguments are limited to 4 KiB and
 * their size costs launch time, so each family says how much it needs. */
#define TWK_MODE_TABLE(capacity, tensors)  \
    struct {                               \
        twk_i32 count;                     \
        twk_divisor length[capacity];      \
        twk_i64 stride[tensors][capacity]; \
    }

/* Where several indices share a table, each has the modes from `first` to before `end`. */
typedef struct twk_mode_group {
    twk_i32 first, end;
    twk_i64 size;
} twk_mode_group;

#ifdef __cplusplus
#include "common/gpu.h"

/* Calls visit(mode, coordinate) for each mode, and returns what is left of the index. The index and the lengths have 32
 * bits, or both 64. */
template <typename Divisor, typename Index, typename Visit>
TWK_FN Index twk_for_each_coordinate(const Divisor *length, int first, int end, Index index, Visit visit) {
    TWK_ROLLED
    for (int mode = first; mode < end; mode++) visit(mode, twk_take_digit(&index, length[mode]));
    return index;
}

/* The slowest mode takes what the others leave, so one mode needs no division. */
template <typename Divisor, typename Index>
TWK_FN twk_i64 twk_group_offset(const Divisor *length, const twk_i64 *stride, int first, int end, Index index) {
    if (first == end) return 0;
    twk_i64 offset = 0;
    index = twk_for_each_coordinate(length, first, end - 1, index,
                                    [&](int mode, Index coordinate) { offset += (twk_i64)coordinate * stride[mode]; });
    return offset + (twk_i64)index * stride[end - 1];
}

/* For an index that counts through the whole table, and wraps round past its end. It divides once more than
 * twk_group_offset, and takes less code and fewer registers. */
template <typename Table> TWK_FN twk_i64 twk_wrapped_offset(const Table *modes, int tensor, twk_u32 index) {
    twk_i64 offset = 0;
    twk_for_each_coordinate(modes->length, 0, modes->count, index,
                            [&](int mode, twk_u32 coordinate) { offset += coordinate * modes->stride[tensor][mode]; });
    return offset;
}
#endif

#endif

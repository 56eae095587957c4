#include "families/common/modes.h"

const twi_mode *twi_longest_mode(const twi_folded *folded, twi_group_id group, unsigned contiguous) {
    const twi_mode *modes = twi_modes(folded, group), *longest = NULL;
    for (int i = 0; i < folded->group[group].count; i++) {
        bool suits = !longest || modes[i].length > longest->length;
        for (unsigned rest = contiguous; rest; rest &= rest - 1) suits &= modes[i].stride[__builtin_ctz(rest)] == 1;
        if (suits) longest = &modes[i];
    }
    return longest;
}

twk_mode_group twi_write_modes(twi_mode_table table, const twi_mode_list *list, const tw_dtype *dtype) {
    const int first = *table.count;
    for (int i = 0; i < list->count; i++) table.length[first + i] = twi_divisor(list->mode[i]->length);
    for (int t = 0; t < table.tensors; t++) {
        const int64_t unit = dtype ? (int64_t)tw_dtype_size(dtype[t]) : 1;
        for (int i = 0; i < list->count; i++)
            table.stride[t * table.capacity + first + i] = list->mode[i]->stride[t] * unit;
    }
    *table.count += list->count;
    return (twk_mode_group){first, *table.count, list->size};
}

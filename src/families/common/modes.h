/* Addressing by modes: the order in which a kernel walks a problem's modes, and the tables of common/modes.h. */
#ifndef TWI_FAMILIES_COMMON_MODES_H
#define TWI_FAMILIES_COMMON_MODES_H

#include "base/arith.h"
#include "common/modes.h"
#include "fold/fold.h"

/* Modes in the order that an index counts through them, fastest first. It points to them. It is large, so a support
 * check should clear it with twi_clear_modes, and not copy it. */
typedef struct twi_mode_list {
    int count;
    int64_t size; /* the product of their lengths */
    const twi_mode *mode[TWI_MAX_FOLDED_MODES];
} twi_mode_list;

static inline void twi_clear_modes(twi_mode_list *list) {
    list->count = 0;
    list->size = 1;
}

static inline void twi_append_mode(twi_mode_list *list, const twi_mode *mode) {
    list->mode[list->count++] = mode;
    list->size *= mode->length;
}

/* Appends the group's modes but `except`, which may be null. */
static inline void twi_append_group(twi_mode_list *list, const twi_folded *folded, twi_group_id group,
                                    const twi_mode *except) {
    const twi_mode *modes = twi_modes(folded, group);
    for (int i = 0; i < folded->group[group].count; i++)
        if (&modes[i] != except) twi_append_mode(list, &modes[i]);
}

/* The longest of the group's modes that has stride 1 in each tensor whose bit is set in `contiguous`, or null. */
const twi_mode *twi_longest_mode(const twi_folded *folded, twi_group_id group, unsigned contiguous);

/* For a count below 2^31. One of 0 becomes 1. */
static inline twk_divisor twi_divisor(int64_t count) { return twk_make_divisor((twk_u32)twi_max(count, 1)); }

/* Any TWK_MODE_TABLE, as TWI_MODE_TABLE(&table) describes it. */
typedef struct twi_mode_table {
    twk_i32 *count;
    twk_divisor *length;
    twk_i64 *stride;
    int capacity, tensors;
} twi_mode_table;

#define TWI_MODE_TABLE(table)                                                                                   \
    ((twi_mode_table){&(table)->count, (table)->length, (twk_i64 *)(table)->stride, TWI_COUNT((table)->length), \
                      TWI_COUNT((table)->stride)})

/* Appends the list to a table that started as zeros and has room. Strides count bytes if `dtype` gives each tensor's
 * type, and elements if it is null. */
twk_mode_group twi_write_modes(twi_mode_table table, const twi_mode_list *list, const tw_dtype *dtype);

#endif

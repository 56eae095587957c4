#include "registry/sum_order.h"

#include <string.h>

#include "base/scratch.h"
#include "fold/linear.h"

enum { TABLE_BITS = 16, STANDARD_LENGTH = 256, LOAD_BYTES = 16 };

/* A GPU's fast instances load whole vectors along K. Their order would follow a group's offset along K, and that of a
 * complex product would follow which input is the tile's rows. */
static bool needs_general_instance(const tw_device *device, const twi_folded *folded) {
    if (device->kind == TWI_CPU || folded->is_linear) return false;
    const bool has_odd_groups = folded->grouping && (folded->ragged == TWI_K || folded->group[TWI_G].size == 0);
    return folded->group[TWI_K].size < LOAD_BYTES || has_odd_groups || twi_is_complex(folded->compute);
}

/* A GPU's fast instances also pad or reorder the modes of K, so it must have one. Each arch has its own compiled
 * arithmetic. */
uint64_t twi_sum_order(const tw_device *device, const tw_instance *instance, const twi_folded *folded) {
    if (!instance->family->sum_order) return 0;
    const bool is_fast_on_gpu = !instance->general && device->kind != TWI_CPU;
    if (is_fast_on_gpu && (folded->group[TWI_K].count > 1 || needs_general_instance(device, folded))) return 0;
    const uint64_t order = instance->family->sum_order(instance, folded);
    uint64_t table = 0;
    while (device->tables[table]->arch != instance->arch) table++;
    return order ? order << TABLE_BITS | table : 0;
}

/* A linear problem keeps its N and K, and the layout of B's codes. */
static void standardize_linear(const twi_folded *folded, twi_folded *standard) {
    *standard = *folded;
    standard->linear.rows = standard->linear.tokens = STANDARD_LENGTH;
    standard->linear.slots = 1;
    for (int mode = 0; mode < TWK_ROW_MODES; mode++) {
        if (mode < TWK_ROW_MODES - 1) standard->linear.row_length[mode] = twk_make_divisor(mode ? 1 : STANDARD_LENGTH);
        standard->linear.operand[TWK_A].stride[mode] = mode == 0;
    }
    for (int input = TWK_A; input <= TWK_B; input++) {
        const bool is_codes = twi_dtypes[folded->dtype[input]].bits <= 8;
        if (input == TWK_A || !is_codes)
            twi_align_rows(standard, input, is_codes ? TW_DTYPE_DEFAULT : twi_storage(folded->compute));
    }
    twi_finish_linear(standard);
}

/* The plainest problem of the same kind, into which the routes can turn any other: packed matrices of the compute
 * type, with K contiguous. */
static void standardize(const twi_folded *folded, twi_folded *standard) {
    memcpy(standard, folded, offsetof(twi_folded, modes));
    standard->dtype[TWK_A] = standard->dtype[TWK_B] = twi_storage(folded->compute);
    standard->a_op = standard->b_op = TWK_IDENTITY;
    standard->conjugate = 0;
    standard->times_one = standard->is_linear = false;
    if (folded->was_plain) standard->special_operands = 0;
    twi_mode *modes = standard->modes;
    for (twi_group_id id = TWI_G; id < TWI_GROUPS; id++) {
        standard->group[id] = (twi_group){.first = (int)id, .count = 1, .size = STANDARD_LENGTH};
        modes[id] = (twi_mode){.length = STANDARD_LENGTH};
    }
    for (int t = 0; t <= TWK_E; t++) {
        if (!standard->dtype[t]) continue;
        const twi_group_id outer = t == TWK_B ? TWI_N : TWI_M, inner = t <= TWK_B ? TWI_K : TWI_N;
        const bool is_cut = folded->grouping == TWI_BY_OFFSETS && (folded->ragged == outer || folded->ragged == inner);
        standard->alignment[t] = LOAD_BYTES;
        modes[inner].stride[t] = 1;
        modes[outer].stride[t] = STANDARD_LENGTH;
        modes[TWI_G].stride[t] = is_cut ? 0 : STANDARD_LENGTH * STANDARD_LENGTH;
    }
}

uint64_t twi_invariant_order(const tw_device *device, const twi_folded *folded) {
    TWI_SCRATCH(twi_folded, standard);
    (folded->is_linear && !folded->was_plain ? standardize_linear : standardize)(folded, standard);
    const bool general_only = needs_general_instance(device, folded);
    uint64_t least = UINT64_MAX;
    for (int t = 0; t < device->table_count; t++) {
        const twi_arch_table *table = device->tables[t];
        for (const tw_instance *instance = table->instances; instance < table->instances + table->count; instance++) {
            if (!twi_may_serve(instance, standard) || (general_only && !instance->general)) continue;
            const uint64_t order = twi_sum_order(device, instance, standard);
            if (order && order < least && twi_supports(instance, standard, &device->target, NULL)) least = order;
        }
    }
    return least;
}

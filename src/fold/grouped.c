#include "fold/grouped.h"

#include <string.h>

#include "base/arith.h"
#include "base/dtype.h"
#include "problem/problem.h"

/* A packed matrix's rows are as far apart as its last mode is long. */
static twi_group_id pitch_of(const tw_problem *problem, const twi_tensor *tensor) {
    for (twi_group_id id = TWI_M; id <= TWI_K && tensor->packed && tensor->rank == 3; id++)
        if (tensor->mode[2] == problem->groups.mode[id]) return id;
    return TWI_G;
}

void twi_fold_groups(const tw_problem *problem, const twi_mode *modes, twi_folded *folded) {
    const twi_groups *groups = &problem->groups;
    folded->grouping = groups->kind;
    folded->special_operands = 1U << TWK_OFFSETS;
    folded->ragged = groups->ragged;
    folded->keeps_tail = groups->keeps_tail;
    int used = 0;
    for (twi_group_id id = TWI_G; id < TWI_GROUPS; id++) {
        const twi_mode *mode = &modes[groups->mode[id]];
        folded->group[id] = (twi_group){.first = used, .count = mode->length != 1, .size = mode->length};
        if (mode->length != 1) folded->modes[used++] = *mode;
    }
    for (int t = 0; t < TWK_TENSORS && groups->kind == TWI_BY_POINTERS; t++)
        folded->pitch[t] = (uint8_t)pitch_of(problem, &problem->tensor[t]);
}

twi_sizes twi_largest_sizes(const twi_folded *folded) {
    return (twi_sizes){{1, folded->group[TWI_M].size, folded->group[TWI_N].size, folded->group[TWI_K].size}};
}

twi_sizes twi_typical_sizes(const twi_folded *folded) {
    twi_sizes sizes = twi_largest_sizes(folded);
    sizes.of[TWI_G] = twi_max(folded->group[TWI_G].size, 1);
    if (folded->grouping == TWI_BY_POINTERS) return sizes;
    int64_t *ragged = &sizes.of[folded->ragged];
    if (folded->ragged != TWI_K) sizes.of[TWI_G] = twi_min(sizes.of[TWI_G], *ragged);
    *ragged = twi_ceil_div(*ragged, sizes.of[TWI_G]);
    return sizes;
}

void twi_fold_product(const twi_folded *folded, const twi_sizes *sizes, twi_folded *product) {
    memcpy(product, folded, offsetof(twi_folded, modes));
    product->grouping = TWI_UNGROUPED;
    product->dtype[TWK_OFFSETS] = TW_DTYPE_DEFAULT;
    twi_mode modes[TWI_GROUPS] = {{.length = 1}};
    for (twi_group_id id = TWI_M; id <= TWI_K; id++) {
        modes[id].length = sizes->of[id];
        for (int t = 0; t <= TWK_E && sizes->of[id] > 1; t++) {
            const twi_group_id pitch = folded->pitch[t];
            const int64_t stride = twi_grouped_stride(folded, id, t);
            modes[id].stride[t] = stride && pitch != TWI_G && pitch != id ? sizes->of[pitch] : stride;
        }
    }
    for (int t = 0; t <= TWK_E; t++) product->alignment[t] = (int)twi_natural_alignment(folded->dtype[t]);
    twi_fold_modes(product, modes, TWI_GROUPS);
}

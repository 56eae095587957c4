#include "families/amd_gemm/grouped.h"

#include "families/common/grouped.h"
#include "families/common/modes.h"

bool twi_amd_gemm_suits_grouping(const tw_instance *instance, const twi_folded *folded, twi_reason *why) {
    const twk_amd_gemm_needs *needs = instance->needs;
    if (!needs->is_grouped) return !folded->grouping || twi_decline(why, "it is not a grouped instance");
    if (folded->grouping != TWI_BY_OFFSETS) return twi_decline(why, "it is for contractions with offsets");
    if (folded->group[TWI_G].size == 0) return twi_decline(why, "there are no groups");
    for (int side = TWK_A; side <= TWK_B; side++)
        if (folded->ragged == (needs->k_contiguous[side] ? TWI_K : twi_free_group(side)))
            return twi_decline(why, "it loads %s in vectors along the mode that the offsets cut",
                               twi_input_name(folded, side));
    return true;
}

/* Those of a batch of products of the typical size, with K whole. */
int twi_amd_gemm_grouped_choices(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                                 twi_choice choices[TWI_MAX_CHOICES]) {
    const twi_sizes sizes = twi_typical_sizes(folded);
    twi_folded batch = *folded;
    batch.grouping = TWI_UNGROUPED;
    for (twi_group_id id = TWI_G; id < TWI_GROUPS; id++) {
        batch.group[id].size = sizes.of[id];
        if (batch.group[id].count) batch.modes[batch.group[id].first].length = sizes.of[id];
    }
    for (int t = 0; t <= TWK_E && batch.group[TWI_G].count; t++)
        batch.modes[batch.group[TWI_G].first].stride[t] |= twi_grouped_stride(folded, folded->ragged, t);
    return twi_amd_gemm_choices(instance, &batch, target, 0, choices);
}

void twi_amd_gemm_describe_groups(const tw_instance *instance, const twi_folded *folded, const twi_amd_gemm_view *view,
                                  const twi_choice *choice, twk_amd_gemm_grouped_args *args) {
    const int side = folded->ragged == TWI_M ? TWK_A : TWK_B;
    const bool cuts_k = folded->ragged == TWI_K;
    args->offsets = twi_describe_offsets(folded, instance->tile[side]);
    args->tail = twi_describe_tail(folded);
    args->strip_work = cuts_k ? args->dense.scheduler.tiles : twi_divisor(view->side[!side].tiles);
    args->ragged = (twk_u32)(cuts_k ? TWK_AMD_GEMM_RAGGED_K : side);
    args->band = (twk_u32)choice->value[TWI_AMD_GEMM_BAND];
    args->blocks = (twk_u32)view->tiles;
}

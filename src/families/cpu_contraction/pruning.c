#include "families/cpu_contraction/pruning.h"

#include "families/common/cpu.h"

enum { DEEPEST_SHALLOW_TILE = 16, WIDEST_FOR_DOTS = 96, WIDEST_FOR_SHALLOW_TILES = 16 };

bool twi_cpu_is_skinny(const tw_instance *instance) {
    const twk_cpu_contraction_needs *needs = instance->needs;
    return needs->kind == TWK_CPU_DOT || instance->tile[2] <= DEEPEST_SHALLOW_TILE;
}

static bool has_older_instructions(const tw_instance *instance, const twi_folded *folded, const twi_target *target) {
    if (instance->arch == target->best_built) return false;
    if (twi_cpu_has_wider_vectors(instance, target)) return true;
    return (folded->compute == TW_BF16 || folded->compute == TW_I8) && !twi_cpu_is_skinny(instance);
}

bool twi_cpu_is_dominated(const tw_instance *instance, const twi_folded *folded, const twi_target *target) {
    const twk_cpu_contraction_needs *needs = instance->needs;
    const int64_t shorter_side = twi_min(folded->group[TWI_M].size, folded->group[TWI_N].size);
    const int64_t widest = needs->kind == TWK_CPU_DOT ? WIDEST_FOR_DOTS : WIDEST_FOR_SHALLOW_TILES;
    if (twi_cpu_is_skinny(instance) && shorter_side > widest) return true;
    return has_older_instructions(instance, folded, target);
}

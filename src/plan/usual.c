#include "plan/usual.h"

#include <string.h>

#include "base/process.h"
#include "base/scratch.h"
#include "fold/typical.h"

enum { SETS = 1024, WAYS = 4 };

/* Of a problem's modes together. With more it is never short, and its typical problem's strides could overflow. */
static const double most_cpu_steps = 0x1p22, most_gpu_steps = 0x1p36;

/* TWI_CACHE_LOCK guards them. In each set, the latest is first. */
static struct memo {
    uint64_t signature;
    twi_candidate candidate;
} memos[SETS][WAYS];

bool twi_has_typical(const twi_request *request, const twi_folded *folded) {
    double steps = 1;
    for (const twi_group *group = folded->group; group < folded->group + TWI_GROUPS; group++)
        steps *= group->size ? (double)group->size : 1;
    return !folded->special_operands && !folded->batch_invariant &&
           steps <= (request->device->kind == TWI_CPU ? most_cpu_steps : most_gpu_steps);
}

bool twi_recall_usual(uint64_t signature, twi_candidate *candidate) {
    TWI_LOCK(TWI_CACHE_LOCK);
    for (const struct memo *set = memos[signature % SETS], *memo = set; memo < set + WAYS; memo++) {
        if (memo->signature != signature) continue;
        *candidate = memo->candidate;
        return true;
    }
    return false;
}

void twi_remember_usual(uint64_t signature, const twi_candidate *candidate) {
    TWI_LOCK(TWI_CACHE_LOCK);
    struct memo *set = memos[signature % SETS];
    memmove(set + 1, set, (WAYS - 1) * sizeof *set);
    set[0] = (struct memo){signature, *candidate};
}

bool twi_pick_as_usual(const twi_request *request, const twi_folded *folded, twi_candidate *pick) {
    if (!twi_has_typical(request, folded)) return false;
    TWI_SCRATCH(twi_folded, typical);
    const uint64_t words[] = {(uintptr_t)request->device->tables[0],
                              (uint64_t)request->device->table_count,
                              (uint64_t)request->target.units,
                              (uint64_t)request->target.max_cluster,
                              (uint64_t)request->device->ordinal,
                              request->workspace_limit,
                              request->nondeterministic};
    const uint64_t signature =
        twi_typify(folded, request->device->kind == TWI_CPU ? TWI_BY_SIZE : TWI_BY_ALIGNMENT, typical) +
        twi_hash_words(words, sizeof words) + twi_hash_words(request->target.figures, sizeof request->target.figures);
    twi_candidate usual;
    if (!twi_recall_usual(signature, &usual)) {
        if (twi_rank_best(request, typical, &usual) != TW_OK) return false;
        twi_remember_usual(signature, &usual);
    }
    return twi_rank_like(request, folded, &usual, pick);
}

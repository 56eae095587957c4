#include "cache/silence.h"

#include <math.h>

#include "base/scratch.h"
#include "cache/cache.h"
#include "fold/typical.h"

enum { MEMOS = 256 };

/* For the problems of one kind, as the cache was in one version. TWI_CACHE_LOCK guards them. */
static struct memo {
    uint64_t signature;
    double least_volume;
} memos[MEMOS];

/* Of all that a key's kind depends on. */
static uint64_t signature_of(const twi_request *request, const twi_folded *folded) {
    TWI_SCRATCH(twi_folded, typical);
    const uint64_t words[] = {(uintptr_t)request->device->tables[0], (uint64_t)request->device->ordinal,
                              (uint64_t)request->target.units, request->alignment, request->workspace_limit};
    return twi_typify(folded, TWI_BY_LAYOUT, typical) + twi_hash(words, sizeof words);
}

static double least_volume(const twi_request *request, const twi_folded *folded) {
    TWI_SCRATCH(twi_cache_key, key);
    twi_make_key(request, folded, key);
    const double timed = fmin(twi_cache_least_volume(key->index.kind), twi_cache_least_volume(key->twin.kind));
    twi_make_fault_key(request, folded, key);
    return fmin(timed, twi_cache_least_volume(key->index.kind));
}

bool twi_cache_is_silent(const twi_request *request, const twi_folded *folded) {
    if (folded->is_linear) return false;
    int64_t sizes[TWI_GROUPS];
    for (int group = 0; group < TWI_GROUPS; group++) sizes[group] = folded->group[group].size;
    uint64_t signature = signature_of(request, folded);
    TWI_LOCK(TWI_CACHE_LOCK);
    signature += twi_cache_follow_roots();
    struct memo *memo = &memos[signature % MEMOS];
    if (memo->signature != signature) *memo = (struct memo){signature, least_volume(request, folded)};
    return twi_cache_volume(sizes) < memo->least_volume;
}

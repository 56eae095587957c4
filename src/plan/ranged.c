/* Runs a plan with a range, at one length. Its variants compete, each by its estimate there, scaled as timing showed.
 */
#include <stdlib.h>

#include "base/arith.h"
#include "base/scratch.h"
#include "plan/plan.h"
#include "plan/tuning.h"

enum { MAX_MEMOS = 8192, VARIANT_BITS = 12 }; /* a memo is the length over the count, plus 1, and then a variant */

/* A variant that was timed only at distant lengths must promise this much more. */
static const double distant_margin = 1.08;

typedef struct selection {
    const tw_plan *plan;
    twi_request request;
    twi_folded folded;
    const twi_variant *best;
    double best_seconds;
} selection;

tw_status twi_allocate_memos(tw_plan *plan) {
    plan->memo_count = (size_t)twi_min(twi_longest(&plan->problem) + 1, MAX_MEMOS);
    plan->memos = calloc(plan->memo_count, sizeof *plan->memos);
    return plan->memos ? TW_OK : twi_fail_memory();
}

static void consider(selection *s, const twi_variant *variant, double calibration) {
    TWI_SCRATCH(twi_route, route);
    double seconds;
    if (!twi_recipe_adapt(variant->recipe, &s->request, &s->folded, route, &seconds)) return;
    if (s->best && seconds * calibration >= s->best_seconds) return;
    s->best = variant;
    s->best_seconds = seconds * calibration;
}

static bool is_among(const twi_variant *variant, const twi_variant *first, const twi_variant *end) {
    for (const twi_variant *other = first; other < end; other++)
        if (twi_is_same_way(twi_recipe_candidate(other->recipe), twi_recipe_candidate(variant->recipe))) return true;
    return false;
}

/* The first variant of the shortest bucket that holds `length`. */
static const twi_variant *find_bucket(const tw_plan *plan, int64_t length) {
    const twi_variant *first = plan->variants;
    for (const twi_variant *variant = first; !variant->is_fallback && variant->length >= length; variant++)
        if (variant->length < first->length) first = variant;
    return first;
}

/* The buckets on both sides go first. Other buckets' kernels may fill the device's last wave better at this length.
 * Failing them all, the fallbacks compete. */
static void select_variant(selection *s, int64_t length) {
    const twi_variant *const all = s->plan->variants, *const near = find_bucket(s->plan, length);
    const int64_t below = near->length == length ? length : twi_next_bucket(&s->plan->problem, near->length);
    const twi_variant *near_end = near, *variant = all;
    double calibrations = 0;
    for (; !near_end->is_fallback && near_end->length >= below; near_end++) {
        consider(s, near_end, near_end->calibration);
        calibrations += near_end->calibration;
    }
    const double usual = distant_margin * calibrations / (double)(near_end - near);
    const bool was_timed_here = near->length == length && s->best;
    for (; !variant->is_fallback; variant++)
        if (!was_timed_here && !is_among(variant, near, near_end) && !is_among(variant, all, variant))
            consider(s, variant, usual);
    if (s->best) return;
    for (; variant < all + s->plan->variant_count; variant++) consider(s, variant, 1);
}

/* Threads that race for a memo would all write the same winner for the same length. */
static const twi_variant *remembered_winner(selection *s, int64_t length) {
    const tw_plan *plan = s->plan;
    _Atomic uint64_t *slot = &plan->memos[(uint64_t)length % plan->memo_count];
    const uint64_t key = (uint64_t)length / plan->memo_count + 1,
                   memo = atomic_load_explicit(slot, memory_order_relaxed);
    if (memo >> VARIANT_BITS == key) return &plan->variants[memo % (1U << VARIANT_BITS)];
    select_variant(s, length);
    if (s->best)
        atomic_store_explicit(slot, key << VARIANT_BITS | (uint64_t)(s->best - plan->variants), memory_order_relaxed);
    return s->best;
}

tw_status twi_run_ranged(const tw_plan *plan, const twi_arguments *arguments, size_t workspace_bytes) {
    const int64_t length = twi_longest(arguments->problem);
    const bool is_aligned = arguments->alignment >= plan->request.alignment;
    selection s;
    s.plan = plan;
    s.best = NULL;
    s.request = plan->request;
    s.request.workspace_limit = workspace_bytes;
    twi_fold(arguments->problem, is_aligned ? plan->request.alignment : arguments->alignment, &s.folded);
    if (is_aligned && workspace_bytes == plan->workspace_bytes) s.best = remembered_winner(&s, length);
    else select_variant(&s, length);
    TWI_SCRATCH(twi_route, route);
    double seconds;
    if (!s.best || !twi_recipe_adapt(s.best->recipe, &s.request, &s.folded, route, &seconds))
        return twi_fail(TW_ERROR_UNSUPPORTED, "no instance of this plan takes the length %" PRId64, length);
    return twi_recipe_run_adapted(s.best->recipe, &s.request, route, arguments);
}

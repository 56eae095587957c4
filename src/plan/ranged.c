/* Runs a plan with ranges, at one length of each. Its variants compete, each by its estimate there, scaled as timing
 * showed. */
#include <stdlib.h>

#include "base/arith.h"
#include "base/scratch.h"
#include "plan/plan.h"

/* A memo is the lengths' place over the count, plus 1, and then a variant. */
enum { MAX_MEMOS = 8192, VARIANT_BITS = 12 };

/* A variant that was timed only at distant lengths must promise this much more. */
static const double distant_margin = 1.08;

typedef struct selection {
    const tw_plan *plan;
    twi_request request;
    twi_lengths lengths;
    twi_folded folded;
    const twi_variant *best;
    double best_seconds;
} selection;

/* Among all the lengths up to the longest. It wraps only for ranges too long to run. */
static uint64_t place_of(const tw_problem *problem, const twi_lengths *lengths) {
    uint64_t place = 0;
    for (int r = 0; r < problem->range_count; r++)
        place = place * ((uint64_t)problem->length[problem->range[r].mode] + 1) + (uint64_t)lengths->of[r];
    return place;
}

tw_status twi_allocate_memos(tw_plan *plan) {
    const twi_lengths longest = twi_longest(&plan->problem);
    const uint64_t last = place_of(&plan->problem, &longest);
    plan->memo_count = last < MAX_MEMOS ? (size_t)last + 1 : MAX_MEMOS;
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

static bool is_at_most(const tw_plan *plan, const twi_lengths *x, const twi_lengths *y) {
    for (int r = 0; r < plan->problem.range_count; r++)
        if (x->of[r] > y->of[r]) return false;
    return true;
}

static bool is_of_a_bucket(const tw_plan *plan, const twi_variant *variant) {
    return variant < plan->variants + plan->variant_count && !variant->is_fallback;
}

/* The lengths of the shortest bucket that holds these. */
static const twi_lengths *find_bucket(const tw_plan *plan, const twi_lengths *lengths) {
    const twi_lengths *found = &plan->variants->lengths;
    for (const twi_variant *variant = plan->variants; is_of_a_bucket(plan, variant); variant++)
        if (is_at_most(plan, lengths, &variant->lengths)) found = &variant->lengths;
    return found;
}

/* The buckets on all sides go first. Other buckets' kernels may fill the device's last wave better at these lengths.
 * Failing them all, the fallbacks compete. */
static void select_variant(selection *s) {
    const tw_plan *plan = s->plan;
    const twi_lengths *above = find_bucket(plan, &s->lengths);
    twi_lengths below = *above;
    for (int r = 0; r < plan->problem.range_count; r++)
        if (above->of[r] > s->lengths.of[r]) below.of[r] = twi_length_below(&plan->problem, r, above->of[r]);
    uint64_t near_ways[(1 << VARIANT_BITS) / 64] = {0};
    double calibrations = 0, near_count = 0;
    const twi_variant *variant;
    for (variant = plan->variants; is_of_a_bucket(plan, variant); variant++) {
        if (!is_at_most(plan, &below, &variant->lengths) || !is_at_most(plan, &variant->lengths, above)) continue;
        consider(s, variant, variant->calibration);
        calibrations += variant->calibration;
        near_count++;
        near_ways[variant->way / 64] |= UINT64_C(1) << variant->way % 64;
    }
    const bool was_timed_here = is_at_most(plan, above, &s->lengths) && s->best;
    for (size_t i = 0; !was_timed_here && is_of_a_bucket(plan, &plan->variants[i]); i++)
        if (plan->variants[i].way == i && !(near_ways[i / 64] >> i % 64 & 1))
            consider(s, &plan->variants[i], distant_margin * calibrations / near_count);
    if (s->best) return;
    for (; variant < plan->variants + plan->variant_count; variant++) consider(s, variant, 1);
}

/* Threads that race for a memo would all write the same winner for the same lengths. */
static const twi_variant *remembered_winner(selection *s) {
    const tw_plan *plan = s->plan;
    const uint64_t place = place_of(&plan->problem, &s->lengths), key = place / plan->memo_count + 1;
    _Atomic uint64_t *slot = &plan->memos[place % plan->memo_count];
    const uint64_t memo = atomic_load_explicit(slot, memory_order_relaxed);
    if (memo >> VARIANT_BITS == key) return &plan->variants[memo % (1U << VARIANT_BITS)];
    select_variant(s);
    if (s->best)
        atomic_store_explicit(slot, key << VARIANT_BITS | (uint64_t)(s->best - plan->variants), memory_order_relaxed);
    return s->best;
}

tw_status twi_run_ranged(const tw_plan *plan, const twi_arguments *arguments, size_t workspace_bytes) {
    const bool is_aligned = arguments->alignment >= plan->request.alignment;
    selection s;
    s.plan = plan;
    s.best = NULL;
    s.lengths = twi_longest(arguments->problem);
    s.request = plan->request;
    s.request.workspace_limit = workspace_bytes;
    twi_fold(arguments->problem, is_aligned ? plan->request.alignment : arguments->alignment, &s.folded);
    if (is_aligned && workspace_bytes == plan->workspace_bytes) s.best = remembered_winner(&s);
    else select_variant(&s);
    TWI_SCRATCH(twi_route, route);
    double seconds;
    if (!s.best || !twi_recipe_adapt(s.best->recipe, &s.request, &s.folded, route, &seconds))
        return twi_plan_and_run(plan, arguments, workspace_bytes);
    return twi_recipe_run_adapted(s.best->recipe, &s.request, route, arguments);
}

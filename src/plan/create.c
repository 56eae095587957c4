#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "base/process.h"
#include "base/scratch.h"
#include "cache/silence.h"
#include "plan/pick.h"
#include "plan/plan.h"
#include "plan/tuning.h"
#include "plan/usual.h"
#include "problem/layout.h"

static tw_status add_variant(tw_plan *plan, const twi_folded *folded, const twi_pick *pick, twi_variant variant) {
    twi_variant *grown = realloc(plan->variants, (plan->variant_count + 1) * sizeof *grown);
    if (!grown) return twi_fail_memory();
    plan->variants = grown;
    const twi_candidate *candidate = &pick->candidate;
    variant.calibration =
        pick->measured_seconds > 0 && candidate->seconds > 0 ? pick->measured_seconds / candidate->seconds : 1;
    TWI_TRY(twi_recipe_create(&plan->request, folded, candidate, &variant.recipe));
    while (variant.way < plan->variant_count &&
           !twi_is_same_way(twi_recipe_candidate(plan->variants[variant.way].recipe), candidate))
        variant.way++;
    plan->variants[plan->variant_count++] = variant;
    if (candidate->workspace_bytes > plan->workspace_bytes) plan->workspace_bytes = candidate->workspace_bytes;
    return TW_OK;
}

static void fold_at(const tw_plan *plan, const twi_lengths *lengths, size_t alignment, twi_folded *folded) {
    tw_problem scratch;
    twi_fold(twi_at_lengths(&plan->problem, lengths, &scratch), alignment, folded);
}

static tw_status add_picks(tw_plan *plan, const tw_plan_options *options, const twi_folded *folded,
                           const twi_lengths *lengths, int wanted) {
    twi_pick picks[TWI_MAX_PICKS];
    int count;
    TWI_TRY(twi_pick_candidates(&plan->request, options, folded, picks, wanted, &count));
    for (int i = 0; i < count; i++)
        TWI_TRY(add_variant(plan, folded, &picks[i],
                            (twi_variant){.alignment = plan->request.alignment, .lengths = *lengths}));
    return TW_OK;
}

/* Where a length sets a stride, an odd one may need other instances than the bucket's own. */
static tw_status add_bucket(tw_plan *plan, const tw_plan_options *options, const twi_lengths *lengths) {
    const size_t first = plan->variant_count;
    twi_folded folded;
    fold_at(plan, lengths, plan->request.alignment, &folded);
    TWI_TRY(add_picks(plan, options, &folded, lengths, TWI_MAX_PICKS));
    twi_lengths odd = *lengths;
    for (int r = 0; r < plan->problem.range_count; r++)
        odd.of[r] -= odd.of[r] % 2 == 0 && odd.of[r] > plan->problem.range[r].shortest;
    if (memcmp(&odd, lengths, sizeof odd) == 0) return TW_OK;
    fold_at(plan, &odd, plan->request.alignment, &folded);
    TWI_SCRATCH(twi_route, route);
    double seconds;
    if (twi_recipe_adapt(plan->variants[first].recipe, &plan->request, &folded, route, &seconds)) return TW_OK;
    return add_picks(plan, options, &folded, lengths, 1);
}

static tw_status add_buckets(tw_plan *plan, const tw_plan_options *options) {
    twi_lengths lengths = twi_longest(&plan->problem);
    do {
        const tw_status status = add_bucket(plan, options, &lengths);
        const bool named_but_declined = status == TW_ERROR_UNSUPPORTED && plan->variant_count > 0;
        if (status != TW_OK && !named_but_declined) return status;
    } while (twi_next_bucket(&plan->problem, &lengths));
    return TW_OK;
}

/* A way to run with no workspace and with pointers of this alignment. Unless it must be a general instance, it is the
 * plan's own if that can do it, which saves ranking them all again and loading more code. */
static tw_status add_fallback(tw_plan *plan, size_t alignment, bool general) {
    twi_request request = plan->request;
    request.workspace_limit = 0;
    request.general_only = general;
    request.instance = tw_plan_instance(plan);
    twi_folded folded;
    twi_fold(&plan->problem, alignment, &folded);
    twi_pick pick = {0};
    const bool keeps_instance = !general && twi_supports(request.instance, &folded, &request.target, NULL) &&
                                twi_rank_best(&request, &folded, &pick.candidate) == TW_OK;
    request.instance = NULL;
    if (!keeps_instance) TWI_TRY(twi_rank_best(&request, &folded, &pick.candidate));
    return add_variant(plan, &folded, &pick, (twi_variant){.alignment = alignment, .is_fallback = true});
}

/* What failed at any length of a range is used at none. */
static tw_status bar_failures(tw_plan *plan) {
    const tw_problem *problem = &plan->problem;
    TWI_SCRATCH(twi_folded, shortest);
    twi_folded folded;
    twi_lengths lengths = twi_longest(problem), least = lengths;
    do {
        for (int r = 0; r < problem->range_count; r++) {
            const int64_t below = twi_length_below(problem, r, lengths.of[r]);
            least.of[r] = below < 0 ? twi_max(problem->range[r].shortest, 1) : below + 1;
        }
        fold_at(plan, &lengths, plan->request.alignment, &folded);
        fold_at(plan, &least, plan->request.alignment, shortest);
        TWI_TRY(twi_bar_failures(&plan->request, shortest, &folded));
    } while (twi_next_bucket(problem, &lengths));
    return TW_OK;
}

static tw_status add_only_pick(tw_plan *plan, tw_plan_options options) {
    twi_folded folded;
    twi_fold(&plan->problem, plan->request.alignment, &folded);
    if (twi_cache_is_silent(&plan->request, &folded)) {
        twi_pick pick = {0};
        if ((options.flags & TW_PLAN_QUICK) && !plan->request.instance &&
            twi_pick_as_usual(&plan->request, &folded, &pick.candidate))
            return add_variant(plan, &folded, &pick, (twi_variant){.alignment = plan->request.alignment});
        options.tuning = TW_TUNING_MODEL;
    } else {
        TWI_TRY(twi_bar_failures(&plan->request, NULL, &folded));
    }
    return add_picks(plan, &options, &folded, &(twi_lengths){{0}}, 1);
}

static tw_status add_variants(tw_plan *plan, const tw_plan_options *options) {
    const size_t alignment = plan->request.alignment;
    const bool ranged = plan->problem.range_count > 0;
    if (ranged) {
        TWI_TRY(bar_failures(plan));
        TWI_TRY(twi_allocate_memos(plan));
        TWI_TRY(add_buckets(plan, options));
    } else {
        TWI_TRY(add_only_pick(plan, *options));
    }
    if (plan->problem.batch_invariant || (!ranged && (options->flags & TW_PLAN_QUICK))) return TW_OK;
    const bool alignment_matters = alignment > 1 && plan->request.device->kind != TWI_CPU;
    if (plan->workspace_bytes > 0 && alignment_matters) TWI_TRY(add_fallback(plan, alignment, false));
    if (plan->workspace_bytes > 0 || alignment > 1) TWI_TRY(add_fallback(plan, 1, false));
    return ranged ? add_fallback(plan, 1, true) : TW_OK;
}

tw_status tw_plan_create(tw_device *device, const tw_problem *problem, const tw_plan_options *options, tw_plan **plan) {
    TWI_CLEAR_RESULT(plan);
    if (!problem) return twi_fail_null("problem");
    tw_plan_options ours;
    twi_request request;
    TWI_TRY(twi_read_options(device, options, &ours, &request));
    TWI_TRY(twi_check_runnable(device));
    if (ours.tuning == TW_TUNING_ON && !request.instance)
        twi_tune_problems(&request, &ours, &problem, 1, false); /* or do without */
    tw_plan *made = calloc(1, sizeof *made);
    if (!made) return twi_fail_memory();
    made->request = request;
    made->problem = *problem;
    twi_device_retain(device);
    const tw_status status = twi_is_empty(problem, TWK_E) ? TW_OK : add_variants(made, &ours);
    if (status == TW_OK) *plan = made;
    else tw_plan_destroy(made);
    return status;
}

tw_status tw_plan_create_like(tw_device *device, const tw_problem *like, const int64_t *layouts,
                              const tw_plan_options *options, tw_plan **plan) {
    TWI_CLEAR_RESULT(plan);
    if (!like || !layouts) return twi_fail_null(like ? "layouts" : "like");
    twi_layout by_tensor[TWK_TENSORS];
    for (int t = 0; t < TWK_TENSORS; t++) {
        const twi_tensor *tensor = &like->tensor[t];
        if (tensor->is_e) continue;
        by_tensor[t] = (twi_layout){layouts, tensor->packed ? NULL : layouts + tensor->rank};
        layouts += tensor->packed ? tensor->rank : 2 * tensor->rank;
    }
    TWI_SCRATCH(tw_problem, problem);
    TWI_TRY(twi_lay_out(like, by_tensor, problem));
    return tw_plan_create(device, problem, options, plan);
}

size_t tw_plan_workspace_size(const tw_plan *plan) { return plan ? plan->workspace_bytes : 0; }

const tw_instance *tw_plan_instance(const tw_plan *plan) {
    return plan && plan->variant_count ? twi_recipe_candidate(plan->variants[0].recipe)->instance : NULL;
}

/* Few ask for it, and writing it takes a tenth of a quick plan's time. */
const char *tw_plan_choice(const tw_plan *plan) {
    if (!plan) return NULL;
    TWI_LOCK(TWI_DEVICE_LOCK);
    if (plan->variant_count && !*plan->choice)
        twi_format_choice(twi_recipe_candidate(plan->variants[0].recipe), ((tw_plan *)plan)->choice);
    return plan->choice;
}

void tw_plan_destroy(tw_plan *plan) {
    if (!plan) return;
    for (size_t i = 0; i < plan->variant_count; i++) free(plan->variants[i].recipe);
    free(plan->variants);
    free(plan->request.barred);
    free((void *)plan->memos);
    tw_device_close(plan->request.device);
    free(plan);
}

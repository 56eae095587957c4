#include "plan/log.h"
#include "plan/plan.h"
#include "plan/tuning.h"

static tw_status run_fixed(const tw_plan *plan, const twi_arguments *arguments, size_t workspace_bytes) {
    const twi_variant *variant = plan->variants;
    while (variant->alignment > arguments->alignment ||
           twi_recipe_candidate(variant->recipe)->workspace_bytes > workspace_bytes)
        variant++;
    return twi_recipe_run(variant->recipe, arguments);
}

/* The first variant of the shortest bucket that holds `length`. */
static size_t find_bucket(const tw_plan *plan, int64_t length) {
    size_t first = 0;
    for (size_t i = 1; !plan->variants[i].is_fallback && plan->variants[i].length >= length; i++)
        if (plan->variants[i].length < plan->variants[first].length) first = i;
    return first;
}

/* The picks of the buckets on both sides of a length compete, each by its estimate there, scaled as its timing showed.
 * Failing them all, the fallbacks do. */
static tw_status run_ranged(const tw_plan *plan, const twi_arguments *arguments, size_t workspace_bytes) {
    const int64_t length = twi_longest(arguments->problem);
    twi_request request = plan->request;
    request.workspace_limit = workspace_bytes;
    twi_folded folded;
    twi_fold(arguments->problem, arguments->alignment < request.alignment ? arguments->alignment : request.alignment,
             &folded);

    const size_t first = find_bucket(plan, length);
    const int64_t above = plan->variants[first].length;
    const int64_t below = above == length ? length : twi_next_bucket(&plan->problem, above);
    const twi_variant *best = NULL, *adapted = NULL;
    double best_seconds = 0, seconds;
    twi_route route;
    for (const twi_variant *variant = plan->variants + first; variant < plan->variants + plan->variant_count;
         variant++) {
        if (variant->is_fallback && best && !best->is_fallback) break;
        if (!variant->is_fallback && variant->length < below) continue;
        adapted = variant;
        if (!twi_recipe_adapt(variant->recipe, &request, &folded, &route, &seconds)) continue;
        if (best && seconds * variant->calibration >= best_seconds) continue;
        best = variant;
        best_seconds = seconds * variant->calibration;
    }
    if (!best || (best != adapted && !twi_recipe_adapt(best->recipe, &request, &folded, &route, &seconds)))
        return twi_fail(TW_ERROR_UNSUPPORTED, "no instance of this plan takes the length %" PRId64, length);
    return twi_recipe_run_adapted(best->recipe, &request, &route, arguments);
}

tw_status twi_run_plan(const tw_plan *plan, const twi_arguments *arguments) {
    const size_t given = arguments->given.workspace_size;
    const size_t usable = given < plan->workspace_bytes ? given : plan->workspace_bytes;
    return plan->problem.range_mode == TWI_NO_RANGE ? run_fixed(plan, arguments, usable)
                                                    : run_ranged(plan, arguments, usable);
}

static tw_status check_workspace(const tw_run_args *args) {
    if (args->workspace_size > 0 && !args->workspace)
        return twi_fail(TW_ERROR_ARGUMENT, "workspace is null, but workspace_size is %zu", args->workspace_size);
    return TW_OK;
}

tw_status tw_plan_run(const tw_plan *plan, const tw_run_args *args) {
    if (!plan) return twi_fail_null("plan");
    tw_problem scratch;
    twi_arguments arguments;
    TWI_TRY(twi_read_arguments(&plan->problem, args, &scratch, &arguments));
    if (arguments.empty) return TW_OK;
    TWI_TRY(check_workspace(&arguments.given));
    twi_log_once((tw_plan *)plan);
    intptr_t previous;
    TWI_TRY(twi_device_enter(plan->request.device, &previous));
    const tw_status status = twi_run_plan(plan, &arguments);
    twi_device_leave(plan->request.device, previous);
    return status;
}

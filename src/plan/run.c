#include <stdlib.h>

#include "base/scratch.h"
#include "plan/plan.h"
#include "problem/grouped.h"

tw_status twi_plan_and_run(const tw_plan *plan, const twi_arguments *arguments, size_t workspace_bytes) {
    twi_request request = plan->request;
    request.workspace_limit = workspace_bytes;
    request.instance = NULL;
    TWI_SCRATCH(twi_folded, folded);
    twi_fold(arguments->problem, arguments->alignment, folded);
    twi_candidate candidate;
    twi_recipe *recipe;
    TWI_TRY(twi_rank_best(&request, folded, &candidate));
    TWI_TRY(twi_recipe_create(&request, folded, &candidate, &recipe));
    const tw_status status = twi_recipe_run(recipe, arguments);
    free(recipe);
    return status;
}

static tw_status run_fixed(const tw_plan *plan, const twi_arguments *arguments, size_t workspace_bytes) {
    for (const twi_variant *variant = plan->variants; variant < plan->variants + plan->variant_count; variant++)
        if (variant->alignment <= arguments->alignment &&
            twi_recipe_candidate(variant->recipe)->workspace_bytes <= workspace_bytes)
            return twi_recipe_run(variant->recipe, arguments);
    return twi_plan_and_run(plan, arguments, workspace_bytes);
}

tw_status twi_run_plan(const tw_plan *plan, const twi_arguments *arguments) {
    const size_t given = arguments->given.workspace_size;
    const size_t usable = given < plan->workspace_bytes ? given : plan->workspace_bytes;
    return plan->problem.range_count ? twi_run_ranged(plan, arguments, usable) : run_fixed(plan, arguments, usable);
}

tw_status tw_plan_run(const tw_plan *plan, const tw_run_args *args) {
    if (!plan) return twi_fail_null("plan");
    tw_problem scratch;
    twi_arguments arguments;
    TWI_TRY(twi_read_arguments(&plan->problem, args, &scratch, &arguments));
    if ((plan->problem.groups.kind || plan->problem.linear.is_linear) && plan->request.device->kind == TWI_CPU)
        TWI_TRY(twi_check_groups(arguments.problem, &arguments.given));
    if (arguments.empty) return TW_OK;
    if (arguments.given.workspace_size > 0 && !arguments.given.workspace)
        return twi_fail(TW_ERROR_ARGUMENT, "workspace is null, but workspace_size is %zu",
                        arguments.given.workspace_size);
    twi_log_once((tw_plan *)plan);
    TWI_ENTER(plan->request.device);
    return twi_run_plan(plan, &arguments);
}

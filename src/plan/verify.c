#include <math.h>
#include <tilewright/tune.h>

#include "plan/plan.h"
#include "tune/checker.h"

static tw_status run_and_compare(const tw_plan *plan, twi_testbed *bed, twi_checker *checker) {
    TWI_TRY(twi_checker_init(checker, bed, TWI_DEEP_CHECK));
    TWI_TRY(twi_testbed_reserve(bed, plan->workspace_bytes));
    TWI_TRY(twi_run_plan(plan, twi_testbed_first(bed)));
    return twi_checker_compare(checker);
}

tw_status tw_plan_verify(const tw_plan *plan) {
    if (!plan) return twi_fail_null("plan");
    if (twi_is_empty(&plan->problem, TWK_E)) return TW_OK;
    intptr_t previous;
    TWI_TRY(twi_device_enter(plan->request.device, &previous));
    twi_testbed *bed = NULL;
    twi_checker checker = {0};
    tw_status status = twi_testbed_create(&plan->request, &plan->problem, NULL, false, INFINITY, &bed);
    if (status == TW_OK) status = run_and_compare(plan, bed, &checker);
    twi_checker_release(&checker);
    twi_testbed_destroy(bed);
    twi_device_leave(plan->request.device, previous);
    return status;
}

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <tilewright/tune.h>

#include "base/dtype.h"
#include "plan/plan.h"
#include "reference/numbers.h"
#include "reference/reporter.h"
#include "tune/checker.h"

enum { MOST_POISONED_ELEMENTS = 1 << 22 };

/* Puts NaN around an input's elements and in its gaps. A kernel that reads a number there and multiplies it by 0 would
 * otherwise pass. */
static tw_status poison_gaps(const twi_testbed *bed, int input) {
    const twi_tensor *tensor = &bed->problem.tensor[input];
    const twi_region *region = &bed->region[input];
    if (!region->start || twi_is_integer(tensor->dtype) || tensor->dtype == TW_E2M1) return TW_OK;
    const int64_t size = (int64_t)tw_dtype_size(tensor->dtype), slot_elements = region->slot_bytes / size;
    double elements = 1;
    for (int i = 0; i < tensor->rank; i++) elements *= (double)bed->problem.length[tensor->mode[i]];
    if (fmax(elements, (double)slot_elements) > MOST_POISONED_ELEMENTS) return TW_OK;

    char *image = malloc((size_t)region->slot_bytes);
    if (!image) return twi_fail_memory();
    twi_store_number(tensor->dtype, (tw_scalar){NAN, NAN}, image);
    for (int64_t at = 1; at < slot_elements; at++) memcpy(image + at * size, image, (size_t)size);
    for (int64_t element = 0; element < (int64_t)elements; element++) {
        int64_t at = region->origin_phase, rest = element;
        for (int i = tensor->rank - 1; i >= 0; i--) {
            at += rest % bed->problem.length[tensor->mode[i]] * tensor->stride[i];
            rest /= bed->problem.length[tensor->mode[i]];
        }
        memcpy(image + at * size, region->pattern + at % TWI_PATTERN_PERIOD * size, (size_t)size);
    }
    const tw_status status =
        twi_copy_and_wait(bed->device->backend, region->start, image, (size_t)region->slot_bytes, bed->stream);
    free(image);
    return status;
}

static tw_status run_and_compare(const tw_plan *plan, twi_testbed *bed, twi_checker *checker) {
    for (int input = TWK_A; input <= TWK_B; input++) TWI_TRY(poison_gaps(bed, input));
    TWI_TRY(twi_checker_init(checker, bed, TWI_DEEP_CHECK));
    TWI_TRY(twi_testbed_reserve(bed, plan->workspace_bytes));
    TWI_TRY(twi_run_plan(plan, twi_testbed_first(bed)));
    return twi_checker_compare(checker);
}

/* It runs on a stream of its own: any of the caller's, and so the default one, may be part of a capture. */
tw_status tw_plan_verify_with_progress(const tw_plan *plan, tw_progress_callback progress, void *user_data) {
    if (!plan) return twi_fail_null("plan");
    if (twi_is_empty(&plan->problem, TWK_E)) return TW_OK;
    TWI_ENTER(plan->request.device);
    twi_reporter reporter = {.progress = progress, .user_data = user_data};
    const twi_heartbeat heartbeat = {progress ? twi_report : NULL, &reporter};
    const twi_backend *backend = plan->request.device->backend;
    void *stream = NULL;
    if (backend->stream_create) TWI_TRY(backend->stream_create(&stream));
    twi_testbed *bed = NULL;
    twi_checker checker = {0};
    tw_status status = twi_testbed_create(&plan->request, &plan->problem, stream, false, heartbeat, &bed);
    if (status == TW_OK) status = run_and_compare(plan, bed, &checker);
    twi_checker_release(&checker);
    twi_testbed_destroy(bed);
    if (stream) backend->stream_destroy(stream);
    return status;
}

tw_status tw_plan_verify(const tw_plan *plan) { return tw_plan_verify_with_progress(plan, NULL, NULL); }

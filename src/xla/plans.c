#include "xla/plans.h"

#include <pthread.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/dtype.h"
#include "base/error.h"
#include "problem/operands.h"
#include "problem/problem.h"

enum { KEPT_PLANS = 4096 };

typedef struct kept_plan {
    char device[32];
    twi_xla_string problem;
    tw_plan *plan;
    tw_dtype dtype[TWK_TENSORS]; /* 0 for a tensor that is absent */
    twi_span span[TWK_TENSORS];
    char text[];
} kept_plan;

/* Runs share the lock, so that no plan is destroyed while it is in use. */
static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
static void *plans;
static int plan_count;

static int compare(const void *first, const void *second) {
    const kept_plan *x = first, *y = second;
    if (x->problem.len != y->problem.len) return x->problem.len < y->problem.len ? -1 : 1;
    const int order = strcmp(x->device, y->device);
    return order ? order : memcmp(x->problem.ptr, y->problem.ptr, x->problem.len);
}

static void destroy(void *each) {
    tw_plan_destroy(((kept_plan *)each)->plan);
    free(each);
}

/* The device stays open, since a command buffer may use its code at any time. */
static tw_status make_plan(kept_plan *made, void *stream) {
    tw_device *device;
    tw_problem *problem;
    TWI_TRY(tw_device_open(made->device, &device));
    TWI_TRY(tw_problem_parse(made->text, &problem));
    for (int t = 0; t < TWK_TENSORS; t++)
        if ((made->dtype[t] = problem->tensor[t].dtype)) made->span[t] = twi_tensor_span(problem, t);
    const tw_plan_options options = {.struct_size = sizeof options, .stream = stream};
    const tw_status status = tw_plan_create(device, problem, &options, &made->plan);
    tw_problem_destroy(problem);
    return status;
}

/* Takes `made` over. Another thread may have added the same problem meanwhile. */
static tw_status keep(kept_plan *made) {
    pthread_rwlock_wrlock(&lock);
    if (plan_count == KEPT_PLANS) {
        tdestroy(plans, destroy);
        plans = NULL, plan_count = 0;
    }
    kept_plan **kept = tsearch(made, &plans, compare);
    if (kept && *kept == made) plan_count++;
    else destroy(made);
    pthread_rwlock_unlock(&lock);
    return kept ? TW_OK : twi_fail_memory();
}

static tw_status add(const kept_plan *key, void *stream) {
    kept_plan *made = calloc(1, sizeof *made + key->problem.len + 1);
    if (!made) return twi_fail_memory();
    *made = *key;
    made->problem.ptr = memcpy(made->text, key->problem.ptr, key->problem.len);
    const tw_status status = make_plan(made, stream);
    if (status == TW_OK) return keep(made);
    free(made);
    return status;
}

static tw_status bind_buffer(const kept_plan *found, int tensor, const twi_xla_buffer *buffer, tw_run_args *args) {
    if (!buffer) return twi_fail(TW_ERROR_ARGUMENT, "the custom call has no buffer for %s", twi_tensor_name(tensor));
    int64_t elements = 1;
    for (int64_t i = 0; i < buffer->rank; i++) elements *= buffer->dims[i];
    const twi_span span = found->span[tensor];
    if (span.begin < 0 || span.end > twi_bytes_of(found->dtype[tensor], elements))
        return twi_fail(TW_ERROR_ARGUMENT, "%s does not fit in its buffer of %" PRId64 " elements",
                        twi_tensor_name(tensor), elements);
    *twi_run_pointer(args, tensor) = buffer->data;
    return TW_OK;
}

static tw_status run(const kept_plan *found, const twi_xla_buffers *inputs, const twi_xla_buffer *result,
                     tw_run_args *args) {
    for (int t = 0, next = 0; t < TWK_TENSORS; t++) {
        if (!found->dtype[t]) continue;
        const twi_xla_buffer *buffer = t == TWK_E ? result : next < inputs->size ? inputs->buffers[next++] : NULL;
        TWI_TRY(bind_buffer(found, t, buffer, args));
    }
    return tw_plan_run(found->plan, args);
}

tw_status twi_xla_run(const char *device, twi_xla_string problem, const twi_xla_buffers *inputs,
                      const twi_xla_buffer *result, tw_run_args *args) {
    kept_plan key = {.problem = problem};
    snprintf(key.device, sizeof key.device, "%s", device);
    for (;;) {
        pthread_rwlock_rdlock(&lock);
        kept_plan **found = tfind(&key, &plans, compare);
        const tw_status status = found ? run(*found, inputs, result, args) : TW_OK;
        pthread_rwlock_unlock(&lock);
        if (found) return status;
        TWI_TRY(add(&key, args->stream));
    }
}

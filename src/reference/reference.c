#include <setjmp.h>
#include <stdatomic.h>
#include <string.h>
#include <tilewright/reference.h>

#include "base/parallel.h"
#include "base/scratch.h"
#include "problem/grouped.h"
#include "reference/grouped.h"
#include "reference/numbers.h"
#include "reference/quantize.h"
#include "reference/reporter.h"

enum { WORK_FOR_THREADS = 1 << 16 };

typedef struct job {
    twi_reference reference;
    twi_reporter *reporter;
    atomic_bool is_stopped;
} job;

typedef struct worker {
    job *job;
    bool reports; /* the first does, which is the caller's thread */
    uint64_t loads;
    jmp_buf escape; /* from the middle of a sum */
} worker;

static char *address(const twi_arguments *arguments, int tensor, int64_t offset) {
    return (char *)arguments->tensor[tensor] +
           offset * (int64_t)tw_dtype_size(arguments->problem->tensor[tensor].dtype);
}

static twi_number load_from_memory(const void *context, int tensor, int64_t offset) {
    worker *w = (worker *)context;
    if (++w->loads % TWI_LOADS_PER_HEARTBEAT == 0) {
        if (w->reports && twi_report(w->job->reporter) != TW_OK) w->job->is_stopped = true;
        if (w->job->is_stopped) longjmp(w->escape, 1);
    }
    const twi_arguments *arguments = w->job->reference.arguments;
    const tw_dtype dtype = arguments->problem->tensor[tensor].dtype;
    const bool exact = dtype == TW_I64;
    return (twi_number){twi_load_at(dtype, arguments->tensor[tensor], offset), exact,
                        exact ? (__uint128_t)((const int64_t *)arguments->tensor[tensor])[offset] : 0};
}

static void store(tw_dtype dtype, twi_number x, void *element) {
    if (dtype == TW_I64 && x.exact) *(int64_t *)element = (int64_t)(uint64_t)x.bits;
    else twi_store_number(dtype, x.value, element);
}

static bool keeps_every_bit(const tw_problem *problem) {
    const twi_tensor *a = &problem->tensor[TWK_A];
    return problem->op == TW_TRANSPOSE && a->dtype == problem->tensor[TWK_E].dtype && !a->conjugate &&
           problem->ops.a_op == TWK_IDENTITY;
}

static void compute_share(const twi_reference *reference, int index, int count) {
    const twi_arguments *arguments = reference->arguments;
    const tw_dtype dtype = arguments->problem->tensor[TWK_E].dtype;
    const int64_t share = reference->elements / count + 1;
    for (int64_t element = index * share; element < (index + 1) * share && element < reference->elements; element++) {
        int64_t offset[TWK_TENSORS];
        twi_reference_locate(reference, element, offset);
        if (twi_is_in_tail(offset) && arguments->problem->groups.keeps_tail) continue;
        char *e = address(arguments, TWK_E, offset[TWK_E]);
        double largest;
        const twi_number sum = twi_reference_sum(reference, offset).value;
        if (keeps_every_bit(arguments->problem))
            memcpy(e, address(arguments, TWK_A, offset[TWK_A]), tw_dtype_size(dtype));
        else store(dtype, twi_reference_finish(reference, offset, sum, &largest), e);
    }
}

static double linear_value(const twi_reference *reference, twi_place place) {
    const tw_problem *problem = reference->arguments->problem;
    if (problem->op == TW_TRANSPOSE) return (float)twi_widened_at(reference, TWK_A, &place);
    double total = 0, largest;
    for (int64_t slot = 0; slot < twi_count_slots(problem); slot++) {
        if (!twi_choose_slot(reference, slot, &place)) continue;
        twi_sum sums[2];
        twi_linear_sums(reference, &place, sums);
        total += twi_linear_term(reference, &place, (double[]){sums[0].value.value.real, sums[1].value.value.real},
                                 &largest);
    }
    return total;
}

static void store_at(const twi_arguments *arguments, int tensor, const twi_place *place, double value) {
    const tw_dtype dtype = arguments->problem->tensor[tensor].dtype;
    if (dtype)
        twi_store_at(dtype, (tw_scalar){value, 0}, arguments->tensor[tensor],
                     twi_offset_at(arguments->problem, tensor, place));
}

/* A share is even, so that no two threads write one byte. */
static void compute_linear_share(const twi_reference *reference, int index, int count) {
    const twi_arguments *arguments = reference->arguments;
    const tw_problem *problem = arguments->problem;
    const bool quantizes = problem->tensor[TWK_E_SCALES].dtype;
    const int64_t share = reference->elements / count / 2 * 2 + 2;
    twi_block_scale block = {.offset = INT64_MIN};
    for (int64_t element = index * share; element < (index + 1) * share && element < reference->elements; element++) {
        const twi_place place = twi_place_of(problem, element);
        if (twi_is_kept(reference, place)) continue;
        store_at(arguments, TWK_E, &place,
                 quantizes ? twi_reference_code(reference, &place, &block) : linear_value(reference, place));
        if (!quantizes || !twi_starts_block(problem, &place)) continue;
        store_at(arguments, TWK_E_SCALES, &place, block.scale);
        store_at(arguments, TWK_E_ZEROS, &place, block.zero);
    }
}

static void work(void *context, int index, int count) {
    worker w = {.job = context, .reports = index == 0};
    twi_reference reference = w.job->reference;
    reference.load = load_from_memory;
    reference.context = &w;
    if (setjmp(w.escape) == 0)
        (reference.arguments->problem->linear.is_linear ? compute_linear_share : compute_share)(&reference, index,
                                                                                                count);
}

static tw_status compute(const twi_arguments *arguments, twi_reporter *reporter) {
    job j = {.reporter = reporter};
    twi_reference_init(&j.reference, arguments);
    const bool large = (double)j.reference.elements * (double)(j.reference.terms + 1) > WORK_FOR_THREADS;
    twi_parallel(large ? twi_default_threads() : 1, work, &j);
    return j.is_stopped ? twi_fail_stopped() : TW_OK;
}

static tw_status compute_products(const twi_arguments *arrays, twi_reporter *reporter) {
    TWI_SCRATCH(tw_problem, product);
    twi_arguments arguments = *arrays;
    arguments.problem = product;
    for (int64_t g = 0; g < arrays->problem->length[arrays->problem->groups.mode[TWI_G]]; g++) {
        twi_product_problem(arrays->problem, arrays->given.sizes + 3 * g, product);
        for (int t = 0; t <= TWK_E; t++)
            if (arrays->tensor[t]) arguments.tensor[t] = ((void **)arrays->tensor[t])[g];
        TWI_TRY(compute(&arguments, reporter));
        TWI_TRY(twi_report(reporter));
    }
    return TW_OK;
}

tw_status tw_reference_run(const tw_problem *problem, const tw_run_args *args) {
    return tw_reference_run_with_progress(problem, args, NULL, NULL);
}

tw_status tw_reference_run_with_progress(const tw_problem *problem, const tw_run_args *args,
                                         tw_progress_callback progress, void *user_data) {
    if (!problem) return twi_fail_null("problem");
    tw_problem scratch;
    twi_arguments arguments;
    TWI_TRY(twi_read_arguments(problem, args, &scratch, &arguments));
    TWI_TRY(twi_check_groups(arguments.problem, &arguments.given));
    if (arguments.empty) return TW_OK;
    twi_reporter reporter = {.progress = progress, .user_data = user_data};
    return (problem->groups.kind == TWI_BY_POINTERS ? compute_products : compute)(&arguments, &reporter);
}

#include <string.h>
#include <tilewright/reference.h>

#include "base/parallel.h"
#include "reference/element.h"
#include "reference/numbers.h"

enum { WORK_FOR_THREADS = 1 << 16 };

static char *address(const twi_arguments *arguments, int tensor, int64_t offset) {
    return (char *)arguments->tensor[tensor] +
           offset * (int64_t)tw_dtype_size(arguments->problem->tensor[tensor].dtype);
}

static tw_scalar load_from_memory(const void *context, int tensor, int64_t offset) {
    const twi_arguments *arguments = context;
    return twi_load_number(arguments->problem->tensor[tensor].dtype, address(arguments, tensor, offset));
}

static bool keeps_every_bit(const tw_problem *problem) {
    const twi_tensor *a = &problem->tensor[TWK_A];
    return problem->op == TW_TRANSPOSE && a->dtype == problem->tensor[TWK_E].dtype && !a->conjugate &&
           problem->ops.a_op == TWK_IDENTITY;
}

static void compute_share(void *context, int index, int count) {
    const twi_reference *reference = context;
    const twi_arguments *arguments = reference->arguments;
    const tw_dtype dtype = arguments->problem->tensor[TWK_E].dtype;
    const int64_t share = reference->elements / count + 1;
    for (int64_t element = index * share; element < (index + 1) * share && element < reference->elements; element++) {
        int64_t offset[TWK_TENSORS];
        twi_reference_locate(reference, element, offset);
        char *e = address(arguments, TWK_E, offset[TWK_E]);
        double largest;
        if (keeps_every_bit(arguments->problem))
            memcpy(e, address(arguments, TWK_A, offset[TWK_A]), tw_dtype_size(dtype));
        else
            twi_store_number(
                dtype, twi_reference_finish(reference, offset, twi_reference_sum(reference, offset).value, &largest),
                e);
    }
}

tw_status tw_reference_run(const tw_problem *problem, const tw_run_args *args) {
    if (!problem) return twi_fail_null("problem");
    tw_problem scratch;
    twi_arguments arguments;
    TWI_TRY(twi_read_arguments(problem, args, &scratch, &arguments));
    if (arguments.empty) return TW_OK;
    twi_reference reference;
    twi_reference_init(&reference, &arguments);
    reference.load = load_from_memory;
    reference.context = &arguments;
    const bool large = (double)reference.elements * (double)(reference.terms + 1) > WORK_FOR_THREADS;
    twi_parallel(large ? twi_default_threads() : 1, compute_share, &reference);
    return TW_OK;
}

#include "problem/arguments.h"

#include <math.h>
#include <string.h>

#include "base/dtype.h"
#include "base/sized.h"
#include "problem/overlap.h"
#include "problem/ranges.h"

static tw_status read_lengths(const tw_problem *problem, const int64_t *given, tw_problem *scratch,
                              const tw_problem **at) {
    *at = problem;
    if (!given) return TW_OK;
    if (problem->range_count == 0)
        return twi_fail(TW_ERROR_ARGUMENT, "a length is given, but no mode of the problem is a range");
    twi_lengths lengths;
    for (int r = 0; r < problem->range_count; r++) {
        const twi_range *range = &problem->range[r];
        lengths.of[r] = given[r];
        if (given[r] < range->shortest || given[r] > problem->length[range->mode])
            return twi_fail(TW_ERROR_ARGUMENT, "%s=%" PRId64 " is outside the range %" PRId64 "..%" PRId64,
                            twi_label(problem->label[range->mode]).text, given[r], range->shortest,
                            problem->length[range->mode]);
    }
    *at = twi_at_lengths(problem, &lengths, scratch);
    return TW_OK;
}

static bool has_yaml_scalar(const twi_element_ops *ops, const char *name) {
    const int codes[] = {ops->a_op, ops->b_op, ops->e_op};
    for (int role = 0; role < 3; role++) {
        const twi_yaml_op *op = twi_yaml_op_of(codes[role]);
        for (int i = 0; op && i < op->scalar_count; i++)
            if (strcmp(op->scalar_names[i], name) == 0) return true;
    }
    return false;
}

/* The beta that describes what a problem without one does; NaN if none does. */
static double implied_beta(const tw_problem *problem) {
    if (problem->op == TW_ELEMENTWISE) return problem->ops.e_op == TWK_ADD ? 1 : NAN;
    return problem->d_count == 0 ? 0 : problem->ops.step[0] == TWK_STEP_ADD ? 1 : NAN;
}

/* A scalar that nothing uses is refused, unless it has a value at which it would change nothing. */
static tw_status read_scalar(const tw_problem *problem, const tw_scalar *given, const char *name, bool used,
                             tw_scalar *value) {
    *value = given && used ? *given : (tw_scalar){1, 0};
    if (!given) return TW_OK;
    if (given->imag != 0 && !twi_is_complex(problem->tensor[TWK_E].dtype))
        return twi_fail(TW_ERROR_ARGUMENT, "%s has an imaginary part, but the problem is real", name);
    if (used || (given->imag == 0 && given->real == (strcmp(name, "beta") == 0 ? implied_beta(problem) : 1)) ||
        has_yaml_scalar(&problem->ops, name))
        return TW_OK;
    return twi_fail(TW_ERROR_ARGUMENT, "%s is given, but the problem has no op, such as %s, that uses it", name,
                    strcmp(name, "beta") == 0 ? "bilinear" : "scale");
}

static double size_of(tw_scalar x) { return fmax(fabs(x.real), fabs(x.imag)); }

/* A contraction's kernels get one factor for alpha and both scales. */
static tw_status check_scalar_range(const twi_arguments *arguments) {
    const double limit = twi_dtypes[arguments->problem->math].largest;
    double alpha = size_of(arguments->alpha), scales[] = {size_of(arguments->a_scale), size_of(arguments->b_scale)};
    if (twi_reduces(arguments->problem->op)) alpha *= scales[0] * scales[1], scales[0] = scales[1] = 0;
    const double largest = fmax(fmax(alpha, size_of(arguments->beta)), fmax(scales[0], scales[1]));
    if (largest <= limit || isinf(largest)) return TW_OK;
    return twi_fail(TW_ERROR_ARGUMENT, "a scalar of %g is past the range of this problem's arithmetic, f32; give %s",
                    largest, arguments->problem->op == TW_TRANSPOSE ? "E a wider type" : "compute a wider type");
}

static tw_status read_scalars(twi_arguments *arguments) {
    const tw_problem *problem = arguments->problem;
    const tw_run_args *given = &arguments->given;
    const twi_element_ops *ops = &problem->ops;
    const bool bilinear = twi_is_bilinear(ops);
    TWI_TRY(read_scalar(problem, given->alpha, "alpha", bilinear || ops->uses_alpha, &arguments->alpha));
    TWI_TRY(read_scalar(problem, given->beta, "beta", bilinear, &arguments->beta));
    TWI_TRY(read_scalar(problem, given->a_scale, "a_scale", ops->a_op == TWK_SCALE, &arguments->a_scale));
    TWI_TRY(read_scalar(problem, given->b_scale, "b_scale", ops->b_op == TWK_SCALE, &arguments->b_scale));
    if (given->scalar_count > 0 && !given->scalars) return twi_fail_null("scalars");
    for (size_t i = 0; i < given->scalar_count; i++) {
        const char *name = given->scalars[i].name;
        if (!name) return twi_fail_null("a scalar's name");
        if (!has_yaml_scalar(ops, name))
            return twi_fail(TW_ERROR_ARGUMENT, "no op of this problem has a scalar called '%.40s'", name);
    }
    return check_scalar_range(arguments);
}

/* A real D0 that beta = 0 leaves unread. */
static bool may_be_null(const twi_arguments *arguments, int tensor) {
    const tw_problem *problem = arguments->problem;
    return tensor == TWK_D0 && problem->ops.step[0] == TWK_STEP_ADD_BETA && arguments->beta.real == 0 &&
           !twi_is_complex(problem->compute);
}

static tw_status read_pointer(twi_arguments *arguments, int tensor, const void *pointer) {
    const twi_tensor *t = &arguments->problem->tensor[tensor];
    if (t->is_e && !pointer) pointer = arguments->given.e;
    if (t->is_e && pointer != arguments->given.e)
        return twi_fail(TW_ERROR_ARGUMENT, "%s is marked as E itself, but has another pointer",
                        twi_tensor_name(tensor));
    if (!pointer) return twi_fail(TW_ERROR_ARGUMENT, "the pointer to %s is null", twi_tensor_name(tensor));
    const uintptr_t address = (uintptr_t)pointer;
    const bool is_array = arguments->problem->groups.kind == TWI_BY_POINTERS;
    if (address & ((is_array ? sizeof(void *) : twi_natural_alignment(t->dtype)) - 1))
        return twi_fail(TW_ERROR_ARGUMENT, "the pointer to %s is not aligned to its %s elements",
                        twi_tensor_name(tensor), is_array ? "pointer" : tw_dtype_name(t->dtype));
    while (tensor < TWK_OFFSETS && !is_array && address & (arguments->alignment - 1)) arguments->alignment /= 2;
    arguments->tensor[tensor] = (void *)pointer;
    return TW_OK;
}

static tw_status check_apart(const twi_arguments *arguments, int output) {
    const tw_problem *problem = arguments->problem;
    const twi_span written = twi_tensor_span(problem, output);
    for (int t = 0; t < (problem->linear.is_linear ? TWK_OPERANDS : TWK_TENSORS); t++) {
        if (t == output || !arguments->tensor[t]) continue;
        const twi_span span = twi_tensor_span(problem, t);
        const int64_t distance = (int64_t)((uintptr_t)arguments->tensor[t] - (uintptr_t)arguments->tensor[output]);
        if (distance < written.end - span.begin && distance > written.begin - span.end)
            TWI_TRY(twi_check_apart(problem, output, t, distance));
    }
    return TW_OK;
}

static tw_status read_tensors(twi_arguments *arguments) {
    const tw_problem *problem = arguments->problem;
    const tw_run_args *given = &arguments->given;
    const bool has_arrays = problem->groups.kind == TWI_BY_POINTERS;
    if (has_arrays && (!given->sizes || (uintptr_t)given->sizes % sizeof *given->sizes != 0))
        return twi_fail(TW_ERROR_ARGUMENT, "sizes is null or misaligned, and this problem has arrays of pointers");
    if (given->sizes && !has_arrays) return twi_fail(TW_ERROR_ARGUMENT, "sizes are given, but the problem has none");
    arguments->alignment = 16;
    TWI_TRY(read_pointer(arguments, TWK_E, given->e));
    for (int t = 0; t < TWK_OPERANDS; t++) {
        if (t == TWK_E) continue;
        const void *pointer = *twi_run_pointer(&arguments->given, t);
        arguments->tensor[t] = NULL;
        if (!problem->tensor[t].dtype && pointer && t > TWK_E)
            return twi_fail(TW_ERROR_ARGUMENT, "%s are given, but the problem has none", twi_tensor_name(t));
        if (!problem->tensor[t].dtype || twi_is_empty(problem, t)) continue;
        if (pointer || !may_be_null(arguments, t)) TWI_TRY(read_pointer(arguments, t, pointer));
    }
    for (int t = TWK_E_SCALES; t <= TWK_E_ZEROS && arguments->tensor[t]; t++) TWI_TRY(check_apart(arguments, t));
    return has_arrays ? TW_OK : check_apart(arguments, TWK_E);
}

tw_status twi_read_arguments(const tw_problem *problem, const tw_run_args *args, tw_problem *scratch,
                             twi_arguments *arguments) {
    if (!args) return twi_fail_null("args");
    TWI_TRY(twi_read_sized(&arguments->given, sizeof arguments->given, args, "tw_run_args"));
    TWI_TRY(read_lengths(problem, arguments->given.length, scratch, &arguments->problem));
    arguments->empty = twi_is_empty(arguments->problem, TWK_E);
    if (arguments->empty) return TW_OK;
    TWI_TRY(read_scalars(arguments));
    return read_tensors(arguments);
}

void twi_yaml_scalars(const twi_arguments *arguments, int op, double values[TWK_MAX_SCALARS]) {
    const twi_yaml_op *yaml = twi_yaml_op_of(op);
    const tw_run_args *given = &arguments->given;
    for (int i = 0; yaml && i < yaml->scalar_count; i++) {
        const char *name = yaml->scalar_names[i];
        values[i] = yaml->scalar_defaults[i];
        if (given->alpha && strcmp(name, "alpha") == 0) values[i] = given->alpha->real;
        if (given->beta && strcmp(name, "beta") == 0) values[i] = given->beta->real;
        for (size_t j = 0; j < given->scalar_count; j++)
            if (strcmp(name, given->scalars[j].name) == 0) values[i] = given->scalars[j].value;
    }
}

#include "problem/precision.h"

#include <math.h>

#include "base/dtype.h"
#include "problem/linear.h"

static const double i32_limit = 0x1p31, f64_integer_limit = 0x1p53;
static const double whole_scalar_limit = 0x1p20; /* past this, a wrapped result may lack its low bits */

static bool has_wide_output(const tw_problem *problem) {
    bool wide = twi_needs_f64(problem->tensor[TWK_E].dtype);
    for (int d = 0; d < problem->d_count; d++) wide |= twi_needs_f64(problem->tensor[TWK_D0 + d].dtype);
    return wide;
}

/* As a compute type it takes integers of any size, and as E's it keeps their low bits. */
static bool is_wide_integer(tw_dtype dtype) { return dtype == TW_I32 || dtype == TW_I64; }

/* Whether it reads integers that f64 cannot hold, as a D or as an input. */
static bool has_i64_among(const tw_problem *problem, int first, int end) {
    for (int t = first; t < end; t++)
        if (problem->tensor[t].dtype == TW_I64) return true;
    return false;
}

static bool square_outgrows_f32(tw_dtype dtype) { return twi_dtypes[dtype].largest > sqrt(twi_dtypes[TW_F32].largest); }

/* A type for what the op makes of an input. */
static tw_dtype after_op(tw_dtype dtype, int op, bool integers) {
    if (op >= TWK_YAML_OP) return twi_common_dtype(dtype, TW_F32);
    if (integers) return op == TWK_SQUARE || op == TWK_ABS ? twi_common_dtype(dtype, TW_I32) : dtype;
    if (op != TWK_SQUARE) return dtype;
    if (square_outgrows_f32(dtype)) return twi_common_dtype(dtype, TW_F64);
    return twi_common_dtype(dtype, 2 * twi_dtypes[dtype].digits > twi_dtypes[TW_BF16].digits ? TW_F32 : TW_BF16);
}

/* Elementwise arithmetic is in f32 at least, and an infinite square loses a comparison as the true one would. */
static bool op_needs_room(const tw_problem *problem, int input) {
    if (twi_reduces(problem->op)) return true;
    return twi_input_op(&problem->ops, input) == TWK_SQUARE && square_outgrows_f32(problem->tensor[input].dtype) &&
           problem->ops.e_op != TWK_MIN && problem->ops.e_op != TWK_MAX;
}

tw_dtype twi_default_compute(const tw_problem *problem) {
    tw_dtype input[2] = {problem->tensor[TWK_A].dtype, problem->tensor[TWK_B].dtype};
    if (problem->op == TW_TRANSPOSE) return input[TWK_A];
    if (problem->linear.is_linear) return has_wide_output(problem) ? TW_F64 : twi_linear_compute(problem);
    const bool has_b = input[TWK_B];
    if (!has_b) input[TWK_B] = input[TWK_A];
    const bool complex_e = twi_is_complex(problem->tensor[TWK_E].dtype);
    const bool integers = twi_is_integer(input[TWK_A]) && twi_is_integer(input[TWK_B]) && !complex_e &&
                          problem->ops.a_op < TWK_YAML_OP && problem->ops.b_op < TWK_YAML_OP;
    const bool square_is_the_product = !has_b && !integers && problem->ops.a_op == TWK_SQUARE;
    for (int t = TWK_A; t <= TWK_B; t++) {
        if (square_is_the_product) input[t] = twi_common_dtype(input[t], TW_F32);
        else if (op_needs_room(problem, t)) input[t] = after_op(input[t], twi_input_op(&problem->ops, t), integers);
    }
    tw_dtype compute = twi_common_dtype(input[TWK_A], input[TWK_B]);
    if (complex_e) compute = twi_common_dtype(compute, TW_C64);
    return !twi_is_integer(compute) && has_wide_output(problem) ? twi_common_dtype(compute, TW_F64) : compute;
}

tw_dtype twi_conversion_math(tw_dtype from, tw_dtype to) {
    return twi_common_dtype(twi_common_dtype(from, TW_F32), to);
}

static double magnitude(tw_dtype integer) { return twi_dtypes[integer].largest + 1; }

/* The most that an integer input's magnitude can be, after its op. */
static double input_bound(const tw_problem *problem, int input) {
    const int op = twi_input_op(&problem->ops, input);
    const double stored = magnitude(problem->tensor[input].dtype);
    return op >= TWK_YAML_OP ? INFINITY : op == TWK_SQUARE ? stored * stored : stored;
}

static bool is_scaled(const twi_element_ops *ops) {
    return ops->uses_alpha || ops->a_op == TWK_SCALE || ops->b_op == TWK_SCALE;
}

/* The same for an integer sum, once the epilogue has added and multiplied its integer Ds. */
static double epilogue_bound(const tw_problem *problem, double sum) {
    if (is_scaled(&problem->ops) && is_wide_integer(problem->tensor[TWK_E].dtype)) sum *= whole_scalar_limit;
    for (int d = 0; d < problem->d_count; d++) {
        const tw_dtype dtype = problem->tensor[TWK_D0 + d].dtype;
        if (!twi_is_integer(dtype)) continue;
        const int step = problem->ops.step[d];
        const double term = magnitude(dtype) * (step == TWK_STEP_ADD_BETA ? whole_scalar_limit : 1);
        sum = step == TWK_STEP_MULTIPLY ? sum * term : sum + term;
    }
    return sum;
}

/* Whether E depends on no more than the low 32 bits of the sum. */
static bool sum_may_wrap(const tw_problem *problem) {
    const twi_element_ops *ops = &problem->ops;
    for (int d = 0; d < problem->d_count; d++)
        if (ops->step[d] == TWK_STEP_MULTIPLY && !twi_is_integer(problem->tensor[TWK_D0 + d].dtype)) return false;
    return problem->tensor[TWK_E].dtype == TW_I32 && !is_scaled(ops) && !ops->activation && !ops->e_op;
}

/* Integers are summed in the fastest of i32, f64 and bigint in which no values of their types can go wrong. */
static void choose_for_integer_sums(tw_problem *problem) {
    double sum = 1, widest_input = 0;
    bool cut = false; /* the caller named a compute type that saturates an input */
    for (int t = TWK_A; t <= TWK_B && problem->tensor[t].dtype; t++) {
        const bool saturates = !is_wide_integer(problem->compute);
        const double bound = input_bound(problem, t), kept = saturates ? magnitude(problem->compute) : bound;
        cut |= saturates && (bound > kept || twi_input_op(&problem->ops, t) == TWK_ABS);
        widest_input = fmax(widest_input, kept);
        sum *= kept;
    }
    const bool selects = twi_finds_extremum(problem);
    for (int mode = problem->tensor[TWK_E].rank; !selects && mode < problem->mode_count; mode++)
        if (!twi_counts_groups(problem, mode)) sum *= fmax((double)problem->length[mode], 1);
    const bool needs_low_bits = is_wide_integer(problem->tensor[TWK_E].dtype) || has_i64_among(problem, TWK_D0, TWK_E);
    const bool keeps_low_bits = !needs_low_bits || epilogue_bound(problem, fmin(sum, i32_limit)) <= f64_integer_limit;
    const bool fits = sum < i32_limit || (selects ? problem->ops.a_op != TWK_ABS : sum_may_wrap(problem));
    if (widest_input <= i32_limit && fits && keeps_low_bits) problem->math = has_wide_output(problem) ? TW_F64 : TW_F32;
    else if (!cut && epilogue_bound(problem, sum) <= f64_integer_limit)
        problem->math = problem->kernel_compute = TW_F64;
    else problem->math = TWI_BIGINT;
}

static tw_dtype integer_elementwise_math(const tw_problem *problem) {
    const twi_element_ops *ops = &problem->ops;
    if (ops->e_op == TWK_DIVIDE || ops->e_op >= TWK_YAML_OP || ops->a_op >= TWK_YAML_OP || ops->b_op >= TWK_YAML_OP)
        return TW_F64;
    const bool compares = ops->e_op == TWK_MIN || ops->e_op == TWK_MAX;
    const tw_dtype e = problem->tensor[TWK_E].dtype;
    if (has_i64_among(problem, TWK_A, TWK_D0)) return TWI_BIGINT;
    double bound[2];
    for (int t = TWK_A; t <= TWK_B; t++)
        bound[t] = input_bound(problem, t) * (twi_input_op(&problem->ops, t) == TWK_SCALE ? whole_scalar_limit : 1);
    const double result = ops->e_op == TWK_MULTIPLY
                              ? bound[TWK_A] * bound[TWK_B]
                              : (bound[TWK_A] + bound[TWK_B]) * (ops->e_op == TWK_BILINEAR ? whole_scalar_limit : 1);
    const bool fits = result < i32_limit || (compares ? !ops->a_op && !ops->b_op : e == TW_I32);
    if (fits && ops->e_op != TWK_BILINEAR && !is_scaled(ops)) return TW_I32;
    return (is_wide_integer(e) ? result : fmax(bound[TWK_A], bound[TWK_B])) > f64_integer_limit ? TWI_BIGINT : TW_F64;
}

static tw_dtype transpose_math(const tw_problem *problem) {
    const tw_dtype a = problem->tensor[TWK_A].dtype, e = problem->tensor[TWK_E].dtype;
    const int op = problem->ops.a_op;
    if (!is_wide_integer(a) || !is_wide_integer(e) || op >= TWK_YAML_OP) return twi_conversion_math(a, e);
    if (a == TW_I64 && (op != TWK_IDENTITY || e != a)) return TWI_BIGINT;
    return op != TWK_SQUARE ? TW_F64 : e == TW_I32 ? TW_I32 : TWI_BIGINT;
}

static void choose_for_linear(tw_problem *problem) {
    if (problem->op == TW_TRANSPOSE) problem->kernel_compute = TW_F32;
    problem->math = problem->kernel_compute == TW_F64 ? TW_F64 : TW_F32;
}

void twi_choose_precision(tw_problem *problem) {
    problem->kernel_compute = problem->compute == TW_I64 && problem->op != TW_TRANSPOSE ? TW_I32 : problem->compute;
    if (problem->linear.is_linear) choose_for_linear(problem);
    else if (problem->op == TW_TRANSPOSE) problem->math = transpose_math(problem);
    else if (!twi_is_integer(problem->compute)) problem->math = twi_accumulator(problem->compute);
    else if (problem->op == TW_ELEMENTWISE) problem->math = integer_elementwise_math(problem);
    else choose_for_integer_sums(problem);
}

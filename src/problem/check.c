/* The rules that make a problem valid. */
#include "base/arith.h"
#include "base/dtype.h"
#include "problem/linear.h"
#include "problem/overlap.h"

static twi_label_text mode_name(const tw_problem *problem, int mode) { return twi_label(problem->label[mode]); }

static tw_status check_modes(const tw_problem *problem) {
    const twi_tensor *e = &problem->tensor[TWK_E];
    for (int i = 0; i < e->rank; i++) {
        if (e->mode[i] != i)
            return twi_fail(TW_ERROR_PROBLEM, "mode %s appears twice in E", mode_name(problem, e->mode[i]).text);
        bool supplied = problem->op == TW_ELEMENTWISE;
        for (int t = 0; t < TWK_OPERANDS; t++) supplied |= t != TWK_E && twi_has_mode(&problem->tensor[t], i);
        if (!supplied) return twi_fail(TW_ERROR_PROBLEM, "mode %s of E is in no input", mode_name(problem, i).text);
    }
    for (int t = 0; t < TWK_OPERANDS; t++) {
        if (t == TWK_E || t == TWK_OFFSETS || t == TWK_IDS || (twi_reduces(problem->op) && twi_has_role(t, TWI_INPUT)))
            continue;
        const twi_tensor *tensor = &problem->tensor[t];
        const int target = twi_broadcast_target(t);
        for (int i = 0; i < tensor->rank; i++)
            if (!twi_has_mode(&problem->tensor[target], tensor->mode[i]) &&
                !(t < TWK_E && problem->op == TW_CONTRACTION &&
                  (problem->linear.is_linear || twi_counts_groups(problem, tensor->mode[i]))))
                return twi_fail(TW_ERROR_PROBLEM, "mode %s of %s is not in %s",
                                mode_name(problem, tensor->mode[i]).text, twi_tensor_name(t), twi_tensor_name(target));
    }
    return TW_OK;
}

static tw_status check_span(const tw_problem *problem, int tensor) {
    const twi_tensor *t = &problem->tensor[tensor];
    const int64_t limit = TWI_MAX_SPAN_BYTES / twi_bytes_of(t->dtype, 1);
    int64_t span = 1;
    for (int i = t->rank - 1; i >= 0; i--) {
        const int64_t steps = twi_axis_length(problem, t, i) - 1;
        if (steps <= 0) continue;
        if (t->stride[i] == INT64_MIN || twi_abs(t->stride[i]) > (limit - span) / steps)
            return twi_fail(TW_ERROR_PROBLEM, "%s's size overflows at mode %s: a tensor spans at most 2^60 bytes",
                            twi_tensor_name(tensor), mode_name(problem, t->mode[i]).text);
        span += steps * twi_abs(t->stride[i]);
    }
    return TW_OK;
}

/* Strides of 0 let a problem have more steps than any of its tensors has elements. */
static tw_status check_counts(const tw_problem *problem) {
    int64_t count[2] = {1, 1};
    for (int mode = 0; mode < problem->mode_count; mode++) {
        const bool in_e = mode < problem->tensor[TWK_E].rank;
        const int64_t length = twi_max(problem->length[mode], 1);
        if (length > TWI_MAX_SPAN_BYTES / count[in_e])
            return twi_fail(TW_ERROR_PROBLEM, "%s overflows at mode %s: the limit is 2^60",
                            in_e ? "E's count of elements" : "the count of terms in the sum",
                            mode_name(problem, mode).text);
        count[in_e] *= length;
    }
    return TW_OK;
}

static tw_status check_complex_ops(const tw_problem *problem) {
    const twi_element_ops *ops = &problem->ops;
    for (int t = TWK_A; t <= TWK_B; t++) {
        const int op = twi_input_op(ops, t);
        if (op == TWK_ABS || op == TWK_INPUT_RELU || op >= TWK_YAML_OP)
            return twi_fail(TW_ERROR_PROBLEM, "%s's op %s is not defined on complex numbers", twi_tensor_name(t),
                            twi_input_op_name(op));
    }
    if (ops->activation) return twi_fail(TW_ERROR_PROBLEM, "activations are not defined on complex numbers");
    if (ops->e_op == TWK_MIN || ops->e_op == TWK_MAX || ops->e_op >= TWK_YAML_OP)
        return twi_fail(TW_ERROR_PROBLEM, "%s is not defined on complex numbers", twi_elementwise_op_name(ops->e_op));
    return TW_OK;
}

static tw_status check_compute(const tw_problem *problem) {
    const tw_dtype compute = problem->compute, e = problem->tensor[TWK_E].dtype;
    const char *name = tw_dtype_name(compute);
    if (!name) return twi_fail(TW_ERROR_PROBLEM, "the compute type, %d, is not a tw_dtype", (int)compute);
    if (problem->op == TW_TRANSPOSE) {
        if (compute == problem->tensor[TWK_A].dtype) return TW_OK;
        return twi_fail(TW_ERROR_PROBLEM, "a transpose has no compute type; give E the type %s to convert", name);
    }
    if (problem->linear.is_linear) return twi_check_linear_compute(problem);
    if (twi_is_only_quantized(compute)) return twi_fail(TW_ERROR_PROBLEM, "nothing is computed in %s", name);
    if (compute == TW_TF32 && !twi_reduces(problem->op))
        return twi_fail(TW_ERROR_PROBLEM, "compute=tf32 is for contractions");
    if (twi_is_complex(compute) != twi_is_complex(e))
        return twi_fail(TW_ERROR_PROBLEM, "compute=%s and E's type %s must be both real or both complex", name,
                        tw_dtype_name(e));
    for (int t = TWK_A; t <= TWK_B; t++)
        if (twi_is_integer(compute) && problem->tensor[t].dtype && !twi_is_integer(problem->tensor[t].dtype))
            return twi_fail(TW_ERROR_PROBLEM, "compute=%s needs integer inputs, and %s is %s", name, twi_tensor_name(t),
                            tw_dtype_name(problem->tensor[t].dtype));
    return TW_OK;
}

static tw_status check_dtypes(const tw_problem *problem) {
    const tw_dtype e = problem->tensor[TWK_E].dtype;
    for (int t = 0; t < TWK_OPERANDS; t++)
        if (twi_is_complex(problem->tensor[t].dtype) && !twi_is_complex(e))
            return twi_fail(TW_ERROR_PROBLEM, "%s is complex, so E cannot be %s", twi_tensor_name(t), tw_dtype_name(e));
    TWI_TRY(check_compute(problem));
    return twi_is_complex(e) ? check_complex_ops(problem) : TW_OK;
}

tw_status twi_check_has_terms(const tw_problem *problem, int mode, int64_t length) {
    if (length > 0 || mode < problem->tensor[TWK_E].rank || !twi_finds_extremum(problem)) return TW_OK;
    return twi_fail(TW_ERROR_PROBLEM, "mode %s may not have length 0: the %s of no elements is not defined",
                    mode_name(problem, mode).text, twi_reduction_name(problem->ops.e_op));
}

tw_status twi_check_problem(const tw_problem *problem) {
    TWI_TRY(check_modes(problem));
    for (int mode = 0; mode < problem->mode_count; mode++)
        TWI_TRY(twi_check_has_terms(problem, mode, problem->length[mode]));
    TWI_TRY(check_dtypes(problem));
    for (int t = 0; t < TWK_OPERANDS; t++)
        if (problem->tensor[t].dtype) TWI_TRY(check_span(problem, t));
    TWI_TRY(check_counts(problem));
    return twi_check_output_distinct(problem);
}

/* Questions about a problem. */
#include "problem/problem.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/arith.h"
#include "base/dtype.h"
#include "base/sized.h"
#include "problem/grouped.h"

static const char *const op_names[] = {[TW_CONTRACTION] = "contraction",
                                       [TW_TRANSPOSE] = "transpose",
                                       [TW_ELEMENTWISE] = "elementwise",
                                       [TW_REDUCE] = "reduce"};

const char *tw_op_name(tw_op op) { return (size_t)op < TWI_COUNT(op_names) ? op_names[op] : NULL; }

tw_status tw_op_parse(const char *name, tw_op *op) {
    if (!name || !op) return twi_fail_null(name ? "op" : "name");
    const int found = twi_find_word(name, op_names, TWI_COUNT(op_names));
    if (found < 0)
        return twi_fail(TW_ERROR_NOT_FOUND,
                        "'%.40s' is not an operation; use contraction, transpose, elementwise or reduce", name);
    *op = (tw_op)found;
    return TW_OK;
}

twi_label_text twi_label(int32_t label) {
    twi_label_text shown;
    snprintf(shown.text, sizeof shown.text, twi_is_letter(label) ? "%c" : "%d", (int)label);
    return shown;
}

bool twi_has_mode(const twi_tensor *tensor, int mode) {
    for (int i = 0; i < tensor->rank; i++)
        if (tensor->mode[i] == mode) return true;
    return false;
}

bool twi_is_empty(const tw_problem *problem, int tensor) {
    const twi_tensor *t = &problem->tensor[tensor];
    for (int i = 0; i < t->rank; i++)
        if (problem->length[t->mode[i]] == 0) return true;
    return false;
}

bool twi_pack_strides(const tw_problem *problem, twi_tensor *tensor) {
    int64_t stride = 1;
    for (int i = tensor->rank - 1; i >= 0; i--) {
        tensor->stride[i] = stride;
        if (i > 0 && __builtin_mul_overflow(stride, twi_max(twi_axis_length(problem, tensor, i), 1), &stride))
            return false;
    }
    return true;
}

void twi_order_by_stride(twi_tensor *tensor) {
    for (int i = 1; i < tensor->rank; i++) {
        const int64_t stride = tensor->stride[i];
        const uint8_t mode = tensor->mode[i];
        int at = i;
        for (; at > 0 && tensor->stride[at - 1] < stride; at--) {
            tensor->stride[at] = tensor->stride[at - 1];
            tensor->mode[at] = tensor->mode[at - 1];
        }
        tensor->stride[at] = stride;
        tensor->mode[at] = mode;
    }
}

twi_span twi_tensor_span(const tw_problem *problem, int tensor) {
    const twi_tensor *t = &problem->tensor[tensor];
    if (!t->dtype || twi_is_empty(problem, tensor)) return (twi_span){0, 0};
    int64_t before = 0, from_origin = 1; /* elements */
    for (int i = 0; i < t->rank; i++)
        *(t->stride[i] < 0 ? &before : &from_origin) += twi_abs((twi_axis_length(problem, t, i) - 1) * t->stride[i]);
    return (twi_span){-twi_bytes_of(t->dtype, before), twi_bytes_of(t->dtype, from_origin)};
}

static double distinct_elements(const tw_problem *problem, const twi_tensor *tensor) {
    double count = 1;
    for (int mode = 0; mode < problem->mode_count; mode++) {
        int64_t length = 1;
        for (int i = 0; i < tensor->rank; i++)
            if (tensor->mode[i] == mode && (tensor->stride[i] != 0 || problem->length[mode] == 0))
                length = twi_axis_length(problem, tensor, i);
        count *= (double)length;
    }
    return count;
}

tw_status tw_problem_get_info(const tw_problem *problem, tw_problem_info *info) {
    if (!problem) return twi_fail_null("problem");
    tw_problem_info ours = {.op = problem->op, .compute = problem->compute, .d_count = problem->d_count};
    if (problem->range_count > 0) {
        ours.range_mode = problem->label[problem->range->mode];
        ours.range_shortest = problem->range->shortest;
        ours.range_longest = problem->length[problem->range->mode];
    }
    const bool is_complex = twi_is_complex(problem->compute);
    if (twi_reduces(problem->op) && !problem->tensor[TWK_B].dtype) ours.flops = is_complex ? 2 : 1;
    else if (problem->op == TW_CONTRACTION) ours.flops = is_complex ? 8 : 2;
    else ours.flops = problem->op == TW_ELEMENTWISE;
    for (int mode = 0; mode < problem->mode_count; mode++) ours.flops *= (double)problem->length[mode];
    ours.flops *= twi_groups_share_of_work(problem);
    for (int t = 0; t < TWK_OPERANDS; t++)
        ours.bytes += distinct_elements(problem, &problem->tensor[t]) * twi_groups_share_of_tensor(problem, t) *
                      twi_dtypes[problem->tensor[t].dtype].bits / 8;
    return twi_write_sized(info, &ours, sizeof ours, "tw_problem_info");
}

tw_status tw_problem_get_tensor(const tw_problem *problem, tw_tensor_id tensor, tw_tensor_info *info) {
    if (!problem) return twi_fail_null("problem");
    if ((unsigned)tensor >= TWK_OPERANDS) return twi_fail(TW_ERROR_ARGUMENT, "%d is not a tw_tensor_id", (int)tensor);
    const twi_tensor *t = &problem->tensor[tensor];
    if (!t->dtype) return twi_fail(TW_ERROR_NOT_FOUND, "the problem has no tensor %s", twi_tensor_name(tensor));
    const twi_span span = twi_tensor_span(problem, tensor);
    tw_tensor_info ours = {.dtype = t->dtype,
                           .rank = t->rank,
                           .flags = (t->conjugate ? TW_TENSOR_CONJUGATE : 0) | (t->is_e ? TW_TENSOR_IS_E : 0),
                           .span_bytes = (size_t)(span.end - span.begin),
                           .origin_bytes = (size_t)-span.begin};
    for (int i = 0; i < t->rank; i++) {
        ours.modes[i] = problem->label[t->mode[i]];
        ours.lengths[i] = twi_axis_length(problem, t, i);
        ours.blocks[i] = twi_block_of(t, i);
        ours.strides[i] = t->stride[i];
    }
    return twi_write_sized(info, &ours, sizeof ours, "tw_tensor_info");
}

void tw_problem_destroy(tw_problem *problem) { free(problem); }

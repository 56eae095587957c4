/* Writes the text form, leaving out every default. */
#include <string.h>

#include "problem/precision.h"

/* The caller's labels if they are all letters, and otherwise the alphabet. */
static void choose_letters(const tw_problem *problem, char letters[TW_MAX_MODES]) {
    bool own = true;
    for (int mode = 0; mode < problem->mode_count; mode++) own &= twi_is_letter(problem->label[mode]);
    for (int mode = 0; mode < problem->mode_count; mode++)
        letters[mode] = (char)(own ? problem->label[mode] : mode < 26 ? 'a' + mode : 'A' + mode - 26);
}

static void append_modes(twi_text *text, const char *before, const twi_tensor *tensor, const char *letters) {
    char modes[TW_MAX_RANK + 1] = {0};
    for (int i = 0; i < tensor->rank; i++) modes[i] = letters[tensor->mode[i]];
    twi_append(text, "%s%s", before, modes);
}

/* E's modes in the order that the inputs bring them in, and then the summed ones. */
static void append_lengths(twi_text *text, const tw_problem *problem, const char *letters) {
    bool written[TW_MAX_MODES] = {false};
    for (int pass = 0; pass < 2 * TWK_OPERANDS; pass++) {
        const twi_tensor *tensor = &problem->tensor[pass % TWK_OPERANDS];
        for (int i = 0; i < tensor->rank; i++) {
            const int mode = tensor->mode[i];
            if (written[mode] || (pass < TWK_OPERANDS && !twi_has_mode(&problem->tensor[TWK_E], mode))) continue;
            written[mode] = true;
            twi_append(text, " %c=", letters[mode]);
            for (int r = 0; r < problem->range_count; r++)
                if (problem->range[r].mode == mode) twi_append(text, "%" PRId64 "..", problem->range[r].shortest);
            twi_append(text, "%" PRId64, problem->length[mode]);
        }
    }
}

/* With a range, given strides differ from packed ones even where the numbers agree: they stay fixed. */
static bool has_own_strides(const tw_problem *problem, const twi_tensor *tensor) {
    if (tensor->packed || tensor->is_e) return false;
    twi_tensor packed = *tensor;
    return problem->range_count > 0 || !twi_pack_strides(problem, &packed) ||
           memcmp(packed.stride, tensor->stride, (size_t)tensor->rank * sizeof(int64_t)) != 0;
}

static void append_properties(twi_text *text, const tw_problem *problem, int tensor) {
    const twi_tensor *t = &problem->tensor[tensor];
    const char *key = twi_tensor_key(tensor);
    if (t->is_e) twi_append(text, " %s.alias=e", key);
    else if ((int)t->dtype !=
             (tensor > TWK_E ? twi_own_default_dtype(tensor) : (int)problem->tensor[twi_operands[tensor].parent].dtype))
        twi_append(text, " %s.dtype=%s", key, tw_dtype_name(t->dtype));
    if (has_own_strides(problem, t)) {
        twi_append(text, " %s.strides=", key);
        for (int i = 0; i < t->rank; i++) twi_append(text, "%s%" PRId64, i ? "," : "", t->stride[i]);
    }
    bool has_blocks = false;
    for (int i = 0; i < t->rank && tensor != TWK_E; i++) has_blocks |= twi_block_of(t, i) > 1;
    if (has_blocks) twi_append(text, " %s.blocks=", key);
    for (int i = 0; has_blocks && i < t->rank; i++) twi_append(text, "%s%" PRId64, i ? "," : "", twi_block_of(t, i));
    const int op = tensor == TWK_A ? problem->ops.a_op : tensor == TWK_B ? problem->ops.b_op : TWK_IDENTITY;
    if (op != TWK_IDENTITY) twi_append(text, " %s.op=%s", key, twi_input_op_name(op));
    if (t->conjugate) twi_append(text, " %s.conj=1", key);
}

static void append_element_op(twi_text *text, const tw_problem *problem) {
    const twi_element_ops *ops = &problem->ops;
    if (problem->op == TW_ELEMENTWISE) {
        twi_append(text, " op=%s", twi_elementwise_op_name(ops->e_op));
    } else if (problem->op == TW_REDUCE) {
        twi_append(text, " op=%s", twi_reduction_name(ops->e_op));
    } else if (ops->uses_alpha || (ops->e_op && !ops->gate) || ops->activation || problem->d_count > 0) {
        twi_append(text, " epilogue=");
        twi_append_epilogue(text, ops);
    }
    if (ops->gate) twi_append(text, " gate=%s", twi_gate_name(ops->gate, ops->e_op));
    if (ops->is_interleaved) twi_append(text, " interleaved=1");
}

size_t twi_format_problem(const tw_problem *problem, tw_dtype implied_compute, char *text, size_t size) {
    twi_text out = twi_text_in(text, text ? size : 0);
    if (!problem) return 0;
    char letters[TW_MAX_MODES] = {0};
    choose_letters(problem, letters);
    twi_append(&out, "%s", tw_op_name(problem->op));
    append_modes(&out, " ", &problem->tensor[TWK_A], letters);
    if (problem->tensor[TWK_B].dtype) append_modes(&out, ",", &problem->tensor[TWK_B], letters);
    append_modes(&out, "->", &problem->tensor[TWK_E], letters);
    append_lengths(&out, problem, letters);
    twi_append(&out, " dtype=%s", tw_dtype_name(problem->tensor[TWK_A].dtype));
    if (problem->compute != implied_compute) twi_append(&out, " compute=%s", tw_dtype_name(problem->compute));
    for (int t = 0; t < TWK_OPERANDS; t++) {
        if (!problem->tensor[t].dtype) continue;
        if (!twi_has_role(t, TWI_INPUT) && t != TWK_E) {
            twi_append(&out, " %s", twi_tensor_key(t));
            append_modes(&out, "=", &problem->tensor[t], letters);
        }
        append_properties(&out, problem, t);
    }
    if (problem->groups.keeps_tail) twi_append(&out, " tail=keep");
    if (problem->groups.kind == TWI_BY_POINTERS) twi_append(&out, " pointers=%c", letters[0]);
    append_element_op(&out, problem);
    if (problem->batch_invariant) twi_append(&out, " batch_invariant=1");
    return out.length;
}

size_t tw_problem_format(const tw_problem *problem, char *text, size_t size) {
    return twi_format_problem(problem, problem ? twi_default_compute(problem) : TW_DTYPE_DEFAULT, text, size);
}

/* From the caller's descriptions of tensors to a problem. */
#include "problem/create.h"

#include <stdlib.h>

#include "base/arith.h"
#include "base/dtype.h"
#include "base/sized.h"
#include "problem/grouped.h"
#include "problem/linear.h"
#include "problem/precision.h"

static tw_status read_tensor(const tw_tensor_desc *theirs, int tensor, twi_draft *draft) {
    tw_tensor_desc *ours = &draft->tensor[tensor];
    const char *name = twi_tensor_name(tensor);
    draft->present[tensor] = theirs != NULL;
    const tw_status status = twi_read_sized(ours, sizeof *ours, theirs, "tw_tensor_desc");
    if (status != TW_OK) return twi_fail(status, "%s: %s", name, tw_last_error());
    if (ours->flags & ~(uint64_t)(TW_TENSOR_CONJUGATE | TW_TENSOR_IS_E))
        return twi_fail(TW_ERROR_ARGUMENT, "%s has unknown flags 0x%" PRIx64, name, ours->flags);
    if (ours->rank < 0 || ours->rank > TW_MAX_RANK)
        return twi_fail(TW_ERROR_PROBLEM, "%s has %d modes; a tensor has 0 to %d", name, ours->rank, TW_MAX_RANK);
    if (ours->rank > 0 && !ours->lengths && !(ours->flags & TW_TENSOR_IS_E))
        return twi_fail(TW_ERROR_ARGUMENT, "%s's lengths are null", name);
    return TW_OK;
}

tw_status twi_read_draft(const tw_problem_desc *desc, twi_draft *draft) {
    if (!desc) return twi_fail_null("desc");
    tw_problem_desc ours;
    TWI_TRY(twi_read_sized(&ours, sizeof ours, desc, "tw_problem_desc"));
    *draft = (twi_draft){.op = ours.op ? ours.op : TW_CONTRACTION,
                         .compute = ours.compute,
                         .element_op = ours.element_op,
                         .gate = ours.gate,
                         .flags = ours.flags};
    for (int t = 0; t < TWK_OPERANDS; t++)
        TWI_TRY(read_tensor(*(const tw_tensor_desc **)((char *)&ours + twi_operands[t].desc_field), t, draft));
    return TW_OK;
}

static tw_status check_roster(const twi_draft *draft) {
    const char *op = tw_op_name(draft->op);
    if (!op) return twi_fail(TW_ERROR_PROBLEM, "%d is not a tw_op", (int)draft->op);
    for (int t = 0; t < TWK_OPERANDS; t++) {
        const twi_operand *operand = &twi_operands[t];
        const char *name = operand->name;
        if (operand->required >> draft->op & 1 && !draft->present[t])
            return twi_fail(TW_ERROR_PROBLEM, "this %s lacks tensor %s", op, name);
        if (!draft->present[t]) continue;
        if (!(operand->allowed >> draft->op & 1))
            return twi_fail(TW_ERROR_PROBLEM, "%s is given, but %s problems have no such tensor", name, op);
        if (!draft->present[operand->needs])
            return twi_fail(TW_ERROR_PROBLEM, "%s is given without %s", name, twi_tensor_name(operand->needs));
        if (operand->role != TWI_INPUT && draft->tensor[t].op && *draft->tensor[t].op)
            return twi_fail(TW_ERROR_PROBLEM, "%s has an op; only A and B can", name);
        if (operand->role != TWI_BY_BLOCK && draft->tensor[t].blocks)
            return twi_fail(TW_ERROR_PROBLEM, "%s has blocks; only scales and zero points can", name);
    }
    return TW_OK;
}

// NOLINTNEXTLINE(misc-no-recursion): up the chain of parents, which ends at A
static tw_dtype drafted_dtype(const twi_draft *draft, int tensor) {
    const tw_tensor_desc *desc = &draft->tensor[tensor];
    if (desc->dtype) return desc->dtype;
    if ((desc->flags & TW_TENSOR_IS_E) && draft->tensor[TWK_E].dtype) return draft->tensor[TWK_E].dtype;
    if (tensor > TWK_E) return (tw_dtype)twi_own_default_dtype(tensor);
    return tensor == TWK_A ? TW_F32 : drafted_dtype(draft, twi_operands[tensor].parent);
}

/* E comes first, since the others broadcast against it. */
static int in_order(int index) { return index > TWK_E ? index : (index + TWK_E) % (TWK_E + 1); }

static tw_status set_dtypes(const twi_draft *draft, tw_problem *problem) {
    for (int i = 0; i <= TWK_OPERANDS; i++) {
        const int t = i == 0 ? TWK_A : in_order(i - 1); /* parents first, so that a fault is reported where it is */
        if (!draft->present[t]) continue;
        const tw_dtype dtype = drafted_dtype(draft, t);
        if (!tw_dtype_name(dtype))
            return twi_fail(TW_ERROR_PROBLEM, "%s's type, %d, is not a tw_dtype", twi_tensor_name(t), (int)dtype);
        if (dtype == TW_TF32)
            return twi_fail(TW_ERROR_PROBLEM, "%s cannot be stored as tf32; use f32, with compute=tf32",
                            twi_tensor_name(t));
        problem->tensor[t].dtype = dtype;
    }
    return TW_OK;
}

/* The tensor that gave a mode its length. */
static int first_holder(const tw_problem *problem, int mode) {
    for (int t = 0; t < TWK_OPERANDS && !twi_has_mode(&problem->tensor[TWK_E], mode); t++)
        if (twi_has_mode(&problem->tensor[t], mode)) return t;
    return TWK_E;
}

/* Gives the tensor its next mode, unless that mode is broadcast. */
static tw_status add_mode(tw_problem *problem, int tensor, int32_t label, int64_t length, int64_t stride) {
    const char *name = twi_tensor_name(tensor);
    if (length < 0)
        return twi_fail(TW_ERROR_PROBLEM, "mode %s of %s has the negative length %" PRId64, twi_label(label).text, name,
                        length);
    int mode = 0;
    while (mode < problem->mode_count && problem->label[mode] != label) mode++;
    if (mode == TW_MAX_MODES) return twi_fail(TW_ERROR_PROBLEM, "a problem has at most %d modes", TW_MAX_MODES);
    if (mode == problem->mode_count) {
        problem->label[mode] = label;
        problem->length[problem->mode_count++] = length;
    }
    if (length != problem->length[mode]) {
        const bool broadcasts = twi_is_broadcast(problem->op, tensor);
        if (broadcasts && length == 1) return TW_OK;
        return twi_fail(TW_ERROR_PROBLEM, "mode %s has length %" PRId64 " in %s but %" PRId64 " in %s%s",
                        twi_label(label).text, length, name, problem->length[mode],
                        twi_tensor_name(first_holder(problem, mode)), broadcasts ? ", and only 1 is broadcast" : "");
    }
    twi_tensor *t = &problem->tensor[tensor];
    t->mode[t->rank] = (uint8_t)mode;
    t->stride[t->rank++] = stride;
    return TW_OK;
}

/* The same for scales or zero points, whose lengths count blocks. */
static tw_status add_blocked_mode(tw_problem *problem, int tensor, int32_t label, int64_t length, int64_t stride,
                                  int64_t block) {
    const int parent = twi_operands[tensor].parent;
    const char *name = twi_tensor_name(tensor);
    twi_tensor *t = &problem->tensor[tensor];
    int mode = 0;
    while (mode < problem->mode_count && problem->label[mode] != label) mode++;
    if (!twi_has_mode(&problem->tensor[parent], mode) || t->rank == TWK_LINEAR_MODES)
        return twi_fail(TW_ERROR_PROBLEM, "mode %s of %s is not in %s, or is one too many", twi_label(label).text, name,
                        twi_tensor_name(parent));
    if (block < 1 || block > TWI_LONGEST_LINEAR)
        return twi_fail(TW_ERROR_PROBLEM, "%s has a block of %" PRId64 " along mode %s; a block is from 1 to 2^30",
                        name, block, twi_label(label).text);
    const int64_t blocks = twi_ceil_div(problem->length[mode], block);
    if (length == 1 && block == 1 && blocks != 1) return TW_OK;
    if (length != blocks)
        return twi_fail(
            TW_ERROR_PROBLEM,
            "mode %s has length %" PRId64 " in %s, but %s's %" PRId64 " make %" PRId64 " blocks of %" PRId64,
            twi_label(label).text, length, name, twi_tensor_name(parent), problem->length[mode], blocks, block);
    t->block[t->rank] = (int32_t)block;
    return add_mode(problem, tensor, label, problem->length[mode], stride);
}

static int axis_of(const tw_tensor_desc *desc, int32_t label) {
    for (int i = 0; desc->modes && i < desc->rank; i++)
        if (desc->modes[i] == label) return i;
    return -1;
}

int twi_gated_axis(const twi_draft *draft) {
    const tw_tensor_desc *b = &draft->tensor[TWK_B];
    twi_element_ops ops = {0};
    if (!draft->gate || twi_parse_gate(draft->gate, &ops) != TW_OK || !ops.gate) return -1;
    for (int i = b->rank - 1; b->modes && i >= 0; i--) {
        const int axis = axis_of(&draft->tensor[TWK_E], b->modes[i]);
        if (axis >= 0 && axis < TWK_LINEAR_MODES && axis_of(&draft->tensor[TWK_A], b->modes[i]) < 0) return axis;
    }
    return -1;
}

/* Gives E's gated mode its length in B, of which E has half. */
static tw_status add_gated_mode(const twi_draft *draft, int axis, int64_t stride, tw_problem *problem) {
    const tw_tensor_desc *e = &draft->tensor[TWK_E], *b = &draft->tensor[TWK_B];
    const int64_t whole = b->lengths[axis_of(b, e->modes[axis])];
    if (whole % 2 != 0 || whole / 2 != e->lengths[axis])
        return twi_fail(TW_ERROR_PROBLEM,
                        "a gate needs mode %s twice as long in B as in E, and it is %" PRId64 " in B and %" PRId64
                        " in E",
                        twi_label(e->modes[axis]).text, whole, e->lengths[axis]);
    problem->tensor[TWK_E].block[axis] = 2;
    return add_mode(problem, TWK_E, e->modes[axis], whole, stride);
}

static tw_status add_tensor(const twi_draft *draft, int tensor, tw_problem *problem) {
    const tw_tensor_desc *desc = &draft->tensor[tensor];
    const int gated_axis = tensor == TWK_E ? twi_gated_axis(draft) : -1;
    const int target = twi_broadcast_target(tensor);
    const twi_tensor *along = &problem->tensor[target];
    const char *name = twi_tensor_name(tensor);
    if (!desc->modes && desc->rank > 0) {
        if (twi_reduces(problem->op) && !twi_is_broadcast(problem->op, tensor))
            return twi_fail(TW_ERROR_PROBLEM, "%s's modes are null; a %s needs labels", name, tw_op_name(problem->op));
        if (tensor != TWK_E && desc->rank > along->rank)
            return twi_fail(TW_ERROR_PROBLEM, "%s has %d modes, which do not broadcast to %s's %d", name, desc->rank,
                            twi_tensor_name(target), along->rank);
    }
    for (int i = 0; i < desc->rank; i++) {
        int32_t label = i;
        if (desc->modes) label = desc->modes[i];
        else if (tensor != TWK_E) label = problem->label[along->mode[along->rank - desc->rank + i]];
        const int64_t length = desc->lengths[i], stride = desc->strides ? desc->strides[i] : 0;
        if (i == gated_axis) TWI_TRY(add_gated_mode(draft, i, stride, problem));
        else if (!twi_has_role(tensor, TWI_BY_BLOCK)) TWI_TRY(add_mode(problem, tensor, label, length, stride));
        else TWI_TRY(add_blocked_mode(problem, tensor, label, length, stride, desc->blocks ? desc->blocks[i] : 1));
    }
    twi_tensor *t = &problem->tensor[tensor];
    t->packed = !desc->strides || t->rank == 0;
    if (t->packed && !twi_pack_strides(problem, t))
        return twi_fail(TW_ERROR_PROBLEM, "%s's size overflows: the stride of mode %s does not fit 64 bits", name,
                        twi_label(problem->label[t->mode[0]]).text);
    return TW_OK;
}

static tw_status add_alias(const tw_tensor_desc *desc, int tensor, tw_problem *problem) {
    const twi_tensor *e = &problem->tensor[TWK_E];
    const char *name = twi_tensor_name(tensor);
    if (!twi_may_be_e(problem->op, tensor))
        return twi_fail(TW_ERROR_PROBLEM,
                        "%s of a %s cannot be marked as E: only a D or an elementwise input works in place", name,
                        tw_op_name(problem->op));
    bool same = problem->tensor[tensor].dtype == e->dtype && (desc->rank == 0 || desc->rank == e->rank);
    for (int i = 0; same && i < desc->rank; i++)
        same = (!desc->modes || desc->modes[i] == problem->label[e->mode[i]]) &&
               (!desc->lengths || desc->lengths[i] == problem->length[e->mode[i]]) &&
               (!desc->strides || desc->strides[i] == e->stride[i]);
    if (!same) return twi_fail(TW_ERROR_PROBLEM, "%s is E itself, so it needs E's type, modes and strides", name);
    problem->tensor[tensor] = *e;
    problem->tensor[tensor].is_e = true;
    return TW_OK;
}

static tw_status set_element_ops(const twi_draft *draft, tw_problem *problem) {
    twi_element_ops *ops = &problem->ops;
    TWI_TRY(twi_parse_input_op(draft->tensor[TWK_A].op, &ops->a_op));
    TWI_TRY(twi_parse_input_op(draft->tensor[TWK_B].op, &ops->b_op));
    if (problem->op == TW_CONTRACTION) TWI_TRY(twi_parse_epilogue(draft->element_op, problem->d_count, ops));
    TWI_TRY(twi_parse_gate(draft->gate, ops));
    ops->is_interleaved = draft->flags & TW_PROBLEM_INTERLEAVED;
    if (ops->is_interleaved && !ops->gate) return twi_fail(TW_ERROR_PROBLEM, "only a gate can be interleaved");
    if (problem->op == TW_CONTRACTION) return TW_OK;
    if (ops->gate) return twi_fail(TW_ERROR_PROBLEM, "only a contraction has a gate");
    if (problem->op == TW_ELEMENTWISE) return twi_parse_elementwise_op(draft->element_op, &ops->e_op);
    if (problem->op == TW_REDUCE) return twi_parse_reduction(draft->element_op, &ops->e_op);
    if (draft->element_op && *draft->element_op)
        return twi_fail(TW_ERROR_PROBLEM, "a transpose has no element op; give A the op '%.40s'", draft->element_op);
    return TW_OK;
}

static tw_status set_flags(tw_problem *problem, uint64_t flags) {
    if (flags &
        ~(uint64_t)(TW_PROBLEM_KEEP_TAIL | TW_PROBLEM_POINTERS | TW_PROBLEM_BATCH_INVARIANT | TW_PROBLEM_INTERLEAVED))
        return twi_fail(TW_ERROR_ARGUMENT, "the problem has unknown flags 0x%" PRIx64, flags);
    problem->batch_invariant = flags & TW_PROBLEM_BATCH_INVARIANT;
    if (problem->batch_invariant && !twi_reduces(problem->op))
        return twi_fail(TW_ERROR_PROBLEM, "batch_invariant fixes the order of sums, and this %s has none",
                        tw_op_name(problem->op));
    return twi_find_groups(problem, flags);
}

static tw_status build(const twi_draft *draft, tw_problem *problem) {
    TWI_TRY(check_roster(draft));
    TWI_TRY(set_dtypes(draft, problem));
    TWI_TRY(twi_parse_gate(draft->gate, &(twi_element_ops){0})); /* or a misspelt one would show as a wrong length */
    for (int i = 0; i < TWK_OPERANDS; i++) {
        const int t = in_order(i);
        const tw_tensor_desc *desc = &draft->tensor[t];
        if (!draft->present[t]) continue;
        TWI_TRY(desc->flags & TW_TENSOR_IS_E ? add_alias(desc, t, problem) : add_tensor(draft, t, problem));
        if (t == TWK_E && (desc->flags & TW_TENSOR_CONJUGATE))
            return twi_fail(TW_ERROR_PROBLEM, "E cannot be conjugated; conjugate the inputs and scalars instead");
        problem->tensor[t].conjugate = (desc->flags & TW_TENSOR_CONJUGATE) && twi_is_complex(problem->tensor[t].dtype);
        problem->d_count += twi_has_role(t, TWI_EPILOGUE);
    }
    TWI_TRY(set_flags(problem, draft->flags));
    TWI_TRY(set_element_ops(draft, problem));
    TWI_TRY(twi_find_linear(problem));
    problem->compute = draft->compute ? draft->compute : twi_default_compute(problem);
    TWI_TRY(twi_check_problem(problem));
    twi_choose_precision(problem);
    return TW_OK;
}

tw_status twi_create_from_draft(const twi_draft *draft, tw_problem **problem) {
    tw_problem built = {.op = draft->op};
    TWI_TRY(build(draft, &built));
    *problem = malloc(sizeof built);
    if (!*problem) return twi_fail_memory();
    **problem = built;
    return TW_OK;
}

tw_status tw_problem_create(const tw_problem_desc *desc, tw_problem **problem) {
    TWI_CLEAR_RESULT(problem);
    twi_draft draft;
    TWI_TRY(twi_read_draft(desc, &draft));
    return twi_create_from_draft(&draft, problem);
}

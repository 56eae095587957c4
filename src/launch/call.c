#include "launch/call.h"

#include <math.h>
#include <string.h>

void twi_outline_call(const twi_step *step, size_t workspace_offset, twi_call_outline *outline) {
    const twi_folded *folded = &step->folded;
    memcpy(outline->operand, step->operand, sizeof outline->operand);
    outline->factor = step->factor;
    outline->workspace_offset = workspace_offset;
    twk_ops *ops = &outline->call.ops;
    *ops = (twk_ops){.a_op = folded->a_op,
                     .b_op = folded->b_op,
                     .e_op = folded->e_op,
                     .activation = folded->activation,
                     .late_steps = folded->late_steps,
                     .compute = (twk_i32)folded->compute,
                     .math = (twk_i32)folded->math,
                     .conjugate = folded->conjugate};
    for (int d = 0; d < TW_MAX_D; d++) ops->step[d] = folded->step[d];
    for (int t = 0; t < TWK_TENSORS; t++) ops->dtype[t] = (twk_i32)folded->dtype[t];
}

/* A real factor is kept from meeting an infinity as a complex zero. */
static tw_scalar times(tw_scalar x, tw_scalar y) {
    if (x.imag == 0 && y.imag == 0) return (tw_scalar){x.real * y.real, 0};
    return (tw_scalar){x.real * y.real - x.imag * y.imag, x.real * y.imag + x.imag * y.real};
}

/* What a contraction multiplies its sums by. */
static tw_scalar whole_alpha(const twi_arguments *arguments) {
    const twi_element_ops *ops = &arguments->problem->ops;
    const tw_scalar sign = {(ops->a_op == TWK_NEGATE) != (ops->b_op == TWK_NEGATE) ? -1 : 1, 0};
    return times(times(arguments->alpha, sign), times(arguments->a_scale, arguments->b_scale));
}

static tw_scalar factor_value(const twi_factor *factor, const twi_arguments *arguments) {
    if (factor->alpha == TWI_NO_ALPHA) return factor->constant;
    const tw_scalar alpha = whole_alpha(arguments);
    if (factor->alpha == TWI_ALPHA) return times(alpha, factor->constant);
    const double magnitude = alpha.imag == 0 ? alpha.real : exp2(ceil(log2(hypot(alpha.real, alpha.imag))));
    if (factor->alpha == TWI_MAGNITUDE) return (tw_scalar){magnitude, 0};
    if (alpha.imag == 0) return factor->constant;
    const double imag = factor->alpha == TWI_PHASE ? alpha.imag : -alpha.imag;
    return times((tw_scalar){alpha.real / magnitude, imag / magnitude}, factor->constant);
}

static void set_pair(double wide[2], float narrow[2], tw_scalar value) {
    narrow[0] = (float)(wide[0] = value.real);
    narrow[1] = (float)(wide[1] = value.imag);
}

static void set_yaml_scalars(const twi_arguments *arguments, int op, double *wide, float *narrow) {
    if (op < TWK_YAML_OP) return;
    twi_yaml_scalars(arguments, op, wide);
    for (int i = 0; i < TWK_MAX_SCALARS; i++) narrow[i] = (float)wide[i];
}

static void set_scalars(const twi_call_outline *outline, const twi_arguments *arguments, twk_ops *ops) {
    tw_scalar alpha = arguments->alpha, a_scale = arguments->a_scale;
    if (twi_reduces(arguments->problem->op)) alpha = a_scale = factor_value(&outline->factor, arguments);
    if (twi_finds_extremum(arguments->problem) && alpha.real < 0 && ops->e_op != TWK_ADD)
        ops->e_op = ops->e_op == TWK_MAX ? TWK_MIN : TWK_MAX;
    set_pair(ops->f64.alpha, ops->f32.alpha, alpha);
    set_pair(ops->f64.beta, ops->f32.beta, arguments->beta);
    set_pair(ops->f64.a_scale, ops->f32.a_scale, a_scale);
    set_pair(ops->f64.b_scale, ops->f32.b_scale, arguments->b_scale);
    set_yaml_scalars(arguments, ops->a_op, ops->f64.a_yaml, ops->f32.a_yaml);
    set_yaml_scalars(arguments, ops->b_op, ops->f64.b_yaml, ops->f32.b_yaml);
    set_yaml_scalars(arguments, ops->e_op, ops->f64.e_yaml, ops->f32.e_yaml);
}

void twi_fill_call(const twi_call_outline *outline, const twi_arguments *arguments, twi_call *call) {
    *call = outline->call;
    const uintptr_t workspace =
        ((uintptr_t)arguments->given.workspace + TWI_WORKSPACE_ALIGNMENT - 1) & -(uintptr_t)TWI_WORKSPACE_ALIGNMENT;
    call->workspace = (void *)(workspace + outline->workspace_offset);
    call->operands = arguments->tensor;
    call->sizes = arguments->given.sizes;
    call->stream = arguments->given.stream;
    for (int t = 0; t < TWK_TENSORS; t++) {
        const twi_location *operand = &outline->operand[t];
        if (!call->ops.dtype[t]) call->tensor[t] = NULL;
        else if (operand->source == TWI_IN_WORKSPACE) call->tensor[t] = (void *)(workspace + operand->offset);
        else if (operand->source == TWI_THE_NUMBER_ONE) call->tensor[t] = outline->one;
        else call->tensor[t] = (void *)((uintptr_t)arguments->tensor[operand->source] + operand->offset);
    }
    set_scalars(outline, arguments, &call->ops);
    if (arguments->beta.real != 0 || arguments->beta.imag != 0) return;
    if (call->ops.step[0] == TWK_STEP_ADD_BETA) call->ops.step[0] = TWK_STEP_SKIP;
}

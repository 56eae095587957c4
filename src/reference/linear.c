#include "reference/linear.h"

#include <math.h>

#include "base/arith.h"
#include "base/dtype.h"
#include "reference/grouped.h"
#include "reference/numbers.h"

static const double gpt_oss_limit = 7, gpt_oss_slope = 1.702;

twi_place twi_place_of(const tw_problem *problem, int64_t element) {
    const twi_tensor *e = &problem->tensor[TWK_E];
    twi_place place = {{0}};
    for (int mode = TWK_LINEAR_MODES - 1; mode >= 0; mode--) {
        const int64_t length = mode < e->rank ? twi_axis_length(problem, e, mode) : 1;
        place.along[mode] = element % length;
        element /= length;
    }
    return place;
}

int64_t twi_offset_at(const tw_problem *problem, int operand, const twi_place *place) {
    const twi_tensor *tensor = &problem->tensor[operand];
    int64_t offset = 0;
    for (int i = 0; i < tensor->rank; i++)
        offset += place->along[tensor->mode[i]] / (operand == TWK_E ? 1 : twi_block_of(tensor, i)) * tensor->stride[i];
    return offset;
}

static double value_at(const twi_reference *reference, int operand, const twi_place *place, double if_absent) {
    const tw_problem *problem = reference->arguments->problem;
    if (!problem->tensor[operand].dtype) return if_absent;
    return reference->load(reference->context, operand, twi_offset_at(problem, operand, place)).value.real;
}

int64_t twi_count_slots(const tw_problem *problem) {
    return problem->linear.slot < 0 ? 1 : problem->length[problem->linear.slot];
}

bool twi_choose_slot(const twi_reference *reference, int64_t slot, twi_place *place) {
    const tw_problem *problem = reference->arguments->problem;
    const twi_linear_modes *modes = &problem->linear;
    if (modes->slot >= 0) place->along[modes->slot] = slot;
    if (modes->g < 0 || twi_has_mode(&problem->tensor[TWK_E], modes->g)) return true;
    const double group = problem->groups.kind ? (double)twi_reference_group_of(reference, place->along[modes->row[0]])
                                              : value_at(reference, TWK_IDS, place, 0);
    if (group < 0 || group >= (double)problem->length[modes->g]) return false;
    place->along[modes->g] = (int64_t)group;
    return true;
}

bool twi_is_kept(const twi_reference *reference, twi_place place) {
    const tw_problem *problem = reference->arguments->problem;
    return problem->groups.keeps_tail && twi_count_slots(problem) == 1 && !twi_choose_slot(reference, 0, &place);
}

/* Unsigned codes with no zero points are centred. */
static double zero_at(const twi_reference *reference, int input, const twi_place *place) {
    const tw_dtype dtype = reference->arguments->problem->tensor[input].dtype;
    return value_at(reference, TWK_ZEROS_OF(input), place, dtype == TW_U4 ? 8 : dtype == TW_U8 ? 128 : 0);
}

double twi_widened_at(const twi_reference *reference, int input, const twi_place *place) {
    return (value_at(reference, input, place, 0) - zero_at(reference, input, place)) *
           value_at(reference, TWK_SCALES_OF(input), place, 1);
}

/* Follows an input along K, and looks up a scale only where a block starts. */
typedef struct cursor {
    int input;
    int64_t offset, block, left_in_block;
    double zero, scale;
    bool is_rounded;
} cursor;

static cursor start_cursor(const twi_reference *reference, int input, const twi_place *place) {
    const tw_problem *problem = reference->arguments->problem;
    const twi_tensor *scales = &problem->tensor[TWK_SCALES_OF(input)];
    const tw_dtype dtype = problem->tensor[input].dtype;
    cursor c = {.input = input,
                .offset = twi_offset_at(problem, input, place),
                .block = INT64_MAX,
                .is_rounded = twi_dtypes[dtype].bits > 8 && dtype != twi_storage(problem->compute)};
    for (int i = 0; i < scales->rank; i++)
        if (scales->mode[i] == problem->linear.k) c.block = twi_block_of(scales, i);
    return c;
}

static double next_factor(const twi_reference *reference, cursor *c, const twi_place *place) {
    const tw_problem *problem = reference->arguments->problem;
    if (c->left_in_block-- == 0) {
        c->left_in_block = c->block - 1;
        c->zero = zero_at(reference, c->input, place);
        c->scale = value_at(reference, TWK_SCALES_OF(c->input), place, 1);
    }
    const tw_scalar stored = reference->load(reference->context, c->input, c->offset).value;
    c->offset += reference->stride[c->input][problem->linear.k];
    return c->is_rounded ? twi_round_number(twi_storage(problem->compute), stored).real
                         : (stored.real - c->zero) * c->scale;
}

/* Where B and the Ds have the gate, for `half` 0, or up. */
static twi_place place_of_half(const tw_problem *problem, twi_place place, int half) {
    int64_t *n = &place.along[problem->linear.n];
    if (problem->ops.is_interleaved) *n = 2 * *n + half;
    else *n += half * problem->length[problem->linear.n] / 2;
    return place;
}

void twi_linear_sums(const twi_reference *reference, const twi_place *place, twi_sum sums[2]) {
    const tw_problem *problem = reference->arguments->problem;
    sums[0] = sums[1] = (twi_sum){0};
    for (int half = 0; half <= (problem->ops.gate != 0); half++) {
        twi_place at = place_of_half(problem, *place, half);
        cursor a = start_cursor(reference, TWK_A, &at), b = start_cursor(reference, TWK_B, &at);
        for (int64_t *k = &at.along[problem->linear.k]; *k < problem->length[problem->linear.k]; ++*k) {
            const double product = next_factor(reference, &a, &at) * next_factor(reference, &b, &at);
            sums[half].value.value.real += product;
            sums[half].magnitude += fabs(product);
        }
    }
}

static double apply_gate(const twi_reference *reference, const double x[2]) {
    const twi_element_ops *ops = &reference->arguments->problem->ops;
    if (ops->gate == TWK_YAML_GATE)
        return twi_yaml_op_of(ops->e_op)->evaluate(x, reference->yaml_scalars[TWI_E_OP], reference->math == TW_F32);
    if (ops->gate != TWK_GPT_OSS_GATE) return twi_reference_activate(ops->gate, x[0]) * x[1];
    const double gate = x[0] > gpt_oss_limit ? gpt_oss_limit : x[0];
    const double up = x[1] > gpt_oss_limit ? gpt_oss_limit : x[1] < -gpt_oss_limit ? -gpt_oss_limit : x[1];
    return gate / (1 + exp(-gpt_oss_slope * gate)) * (up + 1);
}

double twi_linear_term(const twi_reference *reference, const twi_place *place, const double sums[2], double *largest) {
    const tw_problem *problem = reference->arguments->problem;
    double x[2] = {0, 0}, size[2] = {0, 0};
    for (int half = 0; half <= (problem->ops.gate != 0); half++) {
        const twi_place at = place_of_half(problem, *place, half);
        int64_t offset[TWK_TENSORS] = {0};
        for (int t = TWK_D0; t < TWK_E; t++) offset[t] = twi_offset_at(problem, t, &at);
        x[half] =
            twi_reference_epilogue(reference, offset, (twi_number){.value = {sums[half], 0}}, &size[half]).value.real;
    }
    const double weight = value_at(reference, TWK_WEIGHTS, place, 1),
                 result = problem->ops.gate ? apply_gate(reference, x) : x[0];
    *largest = fmax((size[0] + 1) * (size[1] + 1), fabs(result)) * fmax(fabs(weight), 1);
    return result * weight;
}

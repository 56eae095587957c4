#include "reference/element.h"

#include <math.h>
#include <string.h>

#include "base/dtype.h"
#include "reference/grouped.h"
#include "reference/numbers.h"

void twi_reference_init(twi_reference *reference, const twi_arguments *arguments) {
    const tw_problem *problem = arguments->problem;
    memset(reference, 0, sizeof *reference);
    reference->arguments = arguments;
    reference->offsets = arguments->tensor[TWK_OFFSETS];
    reference->math = problem->math == TWI_BIGINT ? TW_F64 : problem->math;
    reference->elements = reference->terms = 1;
    for (int mode = 0; mode < problem->mode_count; mode++)
        if (mode < problem->tensor[TWK_E].rank)
            reference->elements *= twi_axis_length(problem, &problem->tensor[TWK_E], mode);
        else if (!twi_counts_groups(problem, mode)) reference->terms *= problem->length[mode];
    for (int t = 0; t < TWK_TENSORS; t++) {
        const twi_tensor *tensor = &problem->tensor[t];
        for (int i = 0; i < tensor->rank; i++)
            if (problem->length[tensor->mode[i]] > 1) reference->stride[t][tensor->mode[i]] += tensor->stride[i];
    }
    twi_yaml_scalars(arguments, problem->ops.a_op, reference->yaml_scalars[TWK_A]);
    twi_yaml_scalars(arguments, problem->ops.b_op, reference->yaml_scalars[TWK_B]);
    twi_yaml_scalars(arguments, problem->ops.e_op, reference->yaml_scalars[TWI_E_OP]);
}

void twi_reference_locate(const twi_reference *reference, int64_t element, int64_t offset[TWK_TENSORS]) {
    const tw_problem *problem = reference->arguments->problem;
    memset(offset, 0, TWK_TENSORS * sizeof *offset);
    if (problem->groups.kind == TWI_BY_OFFSETS && !problem->linear.is_linear)
        twi_reference_find_group(reference, element, offset);
    for (int mode = problem->tensor[TWK_E].rank - 1; mode >= 0; mode--) {
        const int64_t length = twi_axis_length(problem, &problem->tensor[TWK_E], mode);
        for (int t = 0; t <= TWK_E; t++) offset[t] += element % length * reference->stride[t][mode];
        element /= length;
    }
}

static twi_number number(const twi_reference *reference, tw_scalar value) {
    return twi_number_of(value, twi_is_integer(reference->arguments->problem->compute));
}

static twi_number real(const twi_reference *reference, double value) {
    return number(reference, (tw_scalar){value, 0});
}
static double size_of(twi_number x) { return fabs(x.value.real) + fabs(x.value.imag); }

static twi_number scaled(const twi_reference *reference, tw_scalar scalar, twi_number x) {
    return twi_times(number(reference, scalar), x);
}

static twi_number evaluate(const twi_reference *reference, int op, int role, const double *inputs) {
    const bool single = reference->math == TW_F32;
    return real(reference, twi_yaml_op_of(op)->evaluate(inputs, reference->yaml_scalars[role], single));
}

static inline twi_number load(const twi_reference *reference, int tensor, int64_t offset) {
    const tw_problem *problem = reference->arguments->problem;
    twi_number x = reference->load(reference->context, tensor, offset);
    if (problem->tensor[tensor].conjugate) x.value.imag = -x.value.imag;
    return x.exact && twi_is_integer(problem->compute) ? x : number(reference, x.value);
}

static twi_number apply_input_op(const twi_reference *reference, int input, int op, twi_number x) {
    const twi_arguments *arguments = reference->arguments;
    switch (op) {
    case TWK_IDENTITY: return x;
    case TWK_SCALE: return scaled(reference, input == TWK_A ? arguments->a_scale : arguments->b_scale, x);
    case TWK_NEGATE: return twi_negated(x);
    case TWK_ABS:
        return x.exact && x.value.real < 0 ? twi_negated(x) : x.exact ? x : real(reference, fabs(x.value.real));
    case TWK_SQUARE: return twi_times(x, x);
    case TWK_INPUT_RELU: return x.value.real < 0 ? real(reference, 0) : x;
    default: return evaluate(reference, op, input, &x.value.real);
    }
}

static bool scales_the_sum(int op) { return op == TWK_SCALE || op == TWK_NEGATE; }

static bool is_plain_factor(const tw_problem *problem, int input) {
    const int op = twi_input_op(&problem->ops, input);
    return (op == TWK_IDENTITY || scales_the_sum(op)) && problem->tensor[input].dtype == twi_storage(problem->compute);
}

/* One factor of a contraction's term: rounded to the compute type, and not yet scaled. i32 and i64 take any integer. */
static twi_number factor(const twi_reference *reference, int input, int64_t offset) {
    const tw_problem *problem = reference->arguments->problem;
    const int op = twi_input_op(&problem->ops, input);
    const tw_dtype compute = twi_storage(problem->compute);
    twi_number x = load(reference, input, offset);
    if (is_plain_factor(problem, input)) return x;
    if (!scales_the_sum(op)) x = apply_input_op(reference, input, op, x);
    if ((compute == TW_I32 || compute == TW_I64) && isfinite(x.value.real))
        return x.exact ? x : real(reference, nearbyint(x.value.real));
    return number(reference, twi_round_number(compute, x.value));
}

static bool is_less(twi_number x, twi_number y) {
    return x.exact && y.exact ? twi_plus(x, twi_negated(y)).value.real < 0 : x.value.real < y.value.real;
}

static twi_number extremum(int op, twi_number x, twi_number y) {
    return isnan(x.value.real) || (op == TWK_MIN ? is_less(x, y) : is_less(y, x)) ? x : y;
}

/* Which term a max or a min needs, given that a scale or a negation comes afterwards. */
static int wanted_extremum(const twi_arguments *arguments) {
    const twi_element_ops *ops = &arguments->problem->ops;
    const bool reverses = ops->a_op == TWK_NEGATE || arguments->a_scale.real < 0;
    return (ops->e_op == TWK_MAX) != reverses ? TWK_MAX : TWK_MIN;
}

twi_sum twi_reference_sum(const twi_reference *reference, const int64_t offset[TWK_TENSORS]) {
    const tw_problem *problem = reference->arguments->problem;
    if (!twi_reduces(problem->op)) {
        const twi_number x = apply_input_op(reference, TWK_A, problem->ops.a_op, load(reference, TWK_A, offset[TWK_A]));
        return (twi_sum){x, size_of(x)};
    }
    int64_t index[TW_MAX_MODES] = {0}, a = offset[TWK_A], b = offset[TWK_B];
    const bool has_b = problem->tensor[TWK_B].dtype, selects = twi_finds_extremum(problem);
    const bool plain = is_plain_factor(problem, TWK_A) && (!has_b || is_plain_factor(problem, TWK_B));
    twi_sum sum = {.value = real(reference, 0)};
    const bool has_offsets = problem->groups.kind == TWI_BY_OFFSETS;
    const int64_t terms = has_offsets ? twi_reference_find_terms(reference, offset, &a, &b) : reference->terms;
    for (int64_t term = 0; term < terms; term++) {
        const twi_number x = plain ? load(reference, TWK_A, a) : factor(reference, TWK_A, a);
        if (selects) {
            sum.value = term == 0 ? x : extremum(wanted_extremum(reference->arguments), sum.value, x);
            sum.magnitude = fmax(sum.magnitude, size_of(x));
        } else {
            const twi_number y = !has_b  ? real(reference, 1)
                                 : plain ? load(reference, TWK_B, b)
                                         : factor(reference, TWK_B, b);
            sum.value = twi_plus(sum.value, twi_times(x, y));
            sum.magnitude += size_of(x) * size_of(y);
        }
        for (int mode = problem->mode_count - 1; mode >= problem->tensor[TWK_E].rank; mode--) {
            if (twi_counts_groups(problem, mode)) continue;
            const int64_t steps = ++index[mode] < problem->length[mode] ? 1 : 1 - problem->length[mode];
            a += steps * reference->stride[TWK_A][mode];
            b += steps * reference->stride[TWK_B][mode];
            if (steps == 1) break;
            index[mode] = 0;
        }
    }
    return sum;
}

double twi_reference_activate(int activation, double x) {
    if (activation != TWK_NO_ACTIVATION && x == -INFINITY) return 0;
    switch (activation) {
    case TWK_RELU: return x < 0 ? 0 : x;
    case TWK_GELU: return x / 2 * erfc(-x * M_SQRT1_2);
    case TWK_FAST_GELU: return x / (1 + exp(-2 * sqrt(M_2_PI) * (x + 0.044715 * x * x * x)));
    case TWK_SILU: return x / (1 + exp(-x));
    default: return x;
    }
}

static twi_number activated(const twi_reference *reference, twi_number x) {
    const int activation = reference->arguments->problem->ops.activation;
    const double value = twi_reference_activate(activation, x.value.real);
    return !activation || value == x.value.real ? x : real(reference, value);
}

static bool is_zero(tw_scalar x) { return x.real == 0 && x.imag == 0; }

twi_number twi_reference_epilogue(const twi_reference *reference, const int64_t offset[TWK_TENSORS], twi_number sum,
                                  double *largest) {
    twi_number x = sum;
    const twi_arguments *arguments = reference->arguments;
    const tw_problem *problem = arguments->problem;
    if (scales_the_sum(problem->ops.a_op)) x = apply_input_op(reference, TWK_A, problem->ops.a_op, x);
    if (scales_the_sum(problem->ops.b_op)) x = apply_input_op(reference, TWK_B, problem->ops.b_op, x);
    x = scaled(reference, arguments->alpha, x);
    double inputs[1 + TW_MAX_D] = {x.value.real};
    for (int d = 0; d < problem->d_count; d++) {
        const int step = problem->ops.step[d];
        *largest = fmax(*largest, size_of(x));
        const bool is_late = problem->ops.late_steps >> d & 1;
        if (is_late && d == __builtin_ctz(problem->ops.late_steps)) x = activated(reference, x);
        if (step == TWK_STEP_ADD_BETA && is_zero(arguments->beta)) continue;
        const twi_number y = load(reference, TWK_D0 + d, offset[TWK_D0 + d]);
        inputs[1 + d] = y.value.real;
        if (step == TWK_STEP_ADD) x = twi_plus(x, y);
        if (step == TWK_STEP_ADD_BETA) x = twi_plus(x, scaled(reference, arguments->beta, y));
        if (step == TWK_STEP_MULTIPLY) x = twi_times(x, y);
        if (step == TWK_STEP_MULTIPLY && is_late) *largest *= fmax(1, size_of(y)); /* as the activation's error grows */
    }
    *largest = fmax(*largest, size_of(x));
    if (twi_yaml_op_of(problem->ops.e_op) && !problem->ops.gate)
        return evaluate(reference, problem->ops.e_op, TWI_E_OP, inputs);
    return problem->ops.late_steps ? x : activated(reference, x);
}

static twi_number combine(const twi_reference *reference, twi_number x, twi_number y) {
    const twi_arguments *arguments = reference->arguments;
    const int op = arguments->problem->ops.e_op;
    switch (op) {
    case TWK_ADD: return twi_plus(x, y);
    case TWK_SUBTRACT: return twi_plus(x, twi_negated(y));
    case TWK_MULTIPLY: return twi_times(x, y);
    case TWK_DIVIDE: return twi_over(x, y);
    case TWK_MIN:
    case TWK_MAX: return extremum(op, x, y);
    case TWK_BILINEAR:
        x = scaled(reference, arguments->alpha, x);
        return is_zero(arguments->beta) ? x : twi_plus(x, scaled(reference, arguments->beta, y));
    default: return evaluate(reference, op, TWI_E_OP, (double[]){x.value.real, y.value.real});
    }
}

twi_number twi_reference_finish(const twi_reference *reference, const int64_t offset[TWK_TENSORS], twi_number sum,
                                double *largest) {
    const tw_problem *problem = reference->arguments->problem;
    twi_number x = sum;
    *largest = size_of(sum);
    if (twi_is_in_tail(offset)) return problem->groups.keeps_tail ? load(reference, TWK_E, offset[TWK_E]) : x;
    if (twi_reduces(problem->op)) x = twi_reference_epilogue(reference, offset, sum, largest);
    if (problem->op == TW_ELEMENTWISE)
        x = combine(reference, sum,
                    apply_input_op(reference, TWK_B, problem->ops.b_op, load(reference, TWK_B, offset[TWK_B])));
    *largest = fmax(*largest, size_of(x));
    if (x.exact && problem->tensor[TWK_E].dtype == TW_I32) x.value.real = (int32_t)(uint32_t)x.bits;
    if (x.exact && problem->tensor[TWK_E].dtype == TW_I64) x.value.real = (double)(int64_t)(uint64_t)x.bits;
    return x;
}

#include "reference/element.h"

#include <math.h>
#include <string.h>

#include "base/dtype.h"
#include "reference/numbers.h"

enum { E_OP = 2 };

void twi_reference_init(twi_reference *reference, const twi_arguments *arguments) {
    const tw_problem *problem = arguments->problem;
    memset(reference, 0, sizeof *reference);
    reference->arguments = arguments;
    reference->math = twi_math_dtype(problem->op, problem->compute, problem->tensor[TWK_E].dtype, problem->ops.a_op,
                                     problem->ops.b_op, problem->ops.e_op);
    reference->elements = reference->terms = 1;
    for (int mode = 0; mode < problem->mode_count; mode++)
        *(mode < problem->tensor[TWK_E].rank ? &reference->elements : &reference->terms) *= problem->length[mode];
    for (int t = 0; t < TWK_TENSORS; t++) {
        const twi_tensor *tensor = &problem->tensor[t];
        for (int i = 0; i < tensor->rank; i++)
            if (problem->length[tensor->mode[i]] > 1) reference->stride[t][tensor->mode[i]] += tensor->stride[i];
    }
    twi_yaml_scalars(arguments, problem->ops.a_op, reference->yaml_scalars[TWK_A]);
    twi_yaml_scalars(arguments, problem->ops.b_op, reference->yaml_scalars[TWK_B]);
    twi_yaml_scalars(arguments, problem->ops.e_op, reference->yaml_scalars[E_OP]);
}

void twi_reference_locate(const twi_reference *reference, int64_t element, int64_t offset[TWK_TENSORS]) {
    const tw_problem *problem = reference->arguments->problem;
    memset(offset, 0, TWK_TENSORS * sizeof *offset);
    for (int mode = problem->tensor[TWK_E].rank - 1; mode >= 0; mode--) {
        for (int t = 0; t < TWK_TENSORS; t++) offset[t] += element % problem->length[mode] * reference->stride[t][mode];
        element /= problem->length[mode];
    }
}

static tw_scalar real(double value) { return (tw_scalar){value, 0}; }
static tw_scalar plus(tw_scalar x, tw_scalar y) { return (tw_scalar){x.real + y.real, x.imag + y.imag}; }
static tw_scalar negated(tw_scalar x) { return (tw_scalar){-x.real, -x.imag}; }
static double size_of(tw_scalar x) { return fabs(x.real) + fabs(x.imag); }

static tw_scalar times(tw_scalar x, tw_scalar y) {
    if (x.imag == 0 && y.imag == 0) return real(x.real * y.real);
    return (tw_scalar){x.real * y.real - x.imag * y.imag, x.real * y.imag + x.imag * y.real};
}

static tw_scalar over(tw_scalar x, tw_scalar y) {
    if (y.imag == 0) return (tw_scalar){x.real / y.real, x.imag == 0 ? 0 : x.imag / y.real};
    const double norm = y.real * y.real + y.imag * y.imag;
    return times(x, (tw_scalar){y.real / norm, -y.imag / norm});
}

/* Integer arithmetic wraps at 32 bits. */
static uint32_t as_word(tw_scalar x) { return (uint32_t)(int64_t)x.real; }
static tw_scalar from_word(uint32_t word) { return real((int32_t)word); }

static double evaluate(const twi_reference *reference, int op, int role, const double *inputs) {
    const bool single = reference->math == TW_F32;
    return twi_yaml_op_of(op)->evaluate(inputs, reference->yaml_scalars[role], single);
}

static tw_scalar load(const twi_reference *reference, int tensor, int64_t offset) {
    tw_scalar x = reference->load(reference->context, tensor, offset);
    if (reference->arguments->problem->tensor[tensor].conjugate) x.imag = -x.imag;
    return x;
}

static tw_scalar apply_input_op(const twi_reference *reference, int input, int op, tw_scalar x) {
    const twi_arguments *arguments = reference->arguments;
    switch (op) {
    case TWK_IDENTITY: return x;
    case TWK_SCALE: return times(x, input == TWK_A ? arguments->a_scale : arguments->b_scale);
    case TWK_NEGATE: return negated(x);
    case TWK_ABS: return real(fabs(x.real));
    case TWK_SQUARE: return reference->math == TW_I32 ? from_word(as_word(x) * as_word(x)) : times(x, x);
    case TWK_INPUT_RELU: return x.real < 0 ? real(0) : x;
    default: return real(evaluate(reference, op, input, &x.real));
    }
}

static int input_op(const tw_problem *problem, int input) {
    return input == TWK_A ? problem->ops.a_op : problem->ops.b_op;
}

static bool scales_the_sum(int op) { return op == TWK_SCALE || op == TWK_NEGATE; }

/* One factor of a contraction's term: rounded to the compute type, and not yet scaled. */
static tw_scalar factor(const twi_reference *reference, int input, int64_t offset) {
    const tw_problem *problem = reference->arguments->problem;
    const int op = input_op(problem, input);
    const tw_dtype compute = twi_storage(problem->compute);
    const tw_scalar x = load(reference, input, offset);
    if (op != TWK_IDENTITY && !scales_the_sum(op))
        return twi_round_number(compute, apply_input_op(reference, input, op, x));
    return problem->tensor[input].dtype == compute ? x : twi_round_number(compute, x);
}

twi_sum twi_reference_sum(const twi_reference *reference, const int64_t offset[TWK_TENSORS]) {
    const tw_problem *problem = reference->arguments->problem;
    if (problem->op != TW_CONTRACTION) {
        const tw_scalar x = apply_input_op(reference, TWK_A, problem->ops.a_op, load(reference, TWK_A, offset[TWK_A]));
        return (twi_sum){x, size_of(x)};
    }
    const bool integer = twi_is_integer(problem->compute);
    int64_t index[TW_MAX_MODES] = {0}, a = offset[TWK_A], b = offset[TWK_B];
    twi_sum sum = {0};
    uint32_t word = 0;
    for (int64_t term = 0; term < reference->terms; term++) {
        const tw_scalar x = factor(reference, TWK_A, a), y = factor(reference, TWK_B, b);
        if (integer) word += as_word(x) * as_word(y);
        else sum.value = plus(sum.value, times(x, y));
        sum.magnitude += size_of(x) * size_of(y);
        for (int mode = problem->mode_count - 1; mode >= problem->tensor[TWK_E].rank; mode--) {
            const int64_t steps = ++index[mode] < problem->length[mode] ? 1 : 1 - problem->length[mode];
            a += steps * reference->stride[TWK_A][mode];
            b += steps * reference->stride[TWK_B][mode];
            if (steps == 1) break;
            index[mode] = 0;
        }
    }
    if (integer) sum.value = from_word(word);
    return sum;
}

static double activate(int activation, double x) {
    if (activation != TWK_NO_ACTIVATION && x == -INFINITY) return 0;
    switch (activation) {
    case TWK_RELU: return x < 0 ? 0 : x;
    case TWK_GELU: return x / 2 * erfc(-x * M_SQRT1_2);
    case TWK_FAST_GELU: return x / (1 + exp(-2 * sqrt(M_2_PI) * (x + 0.044715 * x * x * x)));
    case TWK_SILU: return x / (1 + exp(-x));
    default: return x;
    }
}

static bool is_zero(tw_scalar x) { return x.real == 0 && x.imag == 0; }

static tw_scalar apply_epilogue(const twi_reference *reference, const int64_t *offset, tw_scalar x, double *largest) {
    const twi_arguments *arguments = reference->arguments;
    const tw_problem *problem = arguments->problem;
    for (int input = TWK_A; input <= TWK_B; input++)
        if (scales_the_sum(input_op(problem, input))) x = apply_input_op(reference, input, input_op(problem, input), x);
    x = times(arguments->alpha, x);
    double inputs[1 + TW_MAX_D] = {x.real};
    for (int d = 0; d < problem->d_count; d++) {
        const int step = problem->ops.step[d];
        *largest = fmax(*largest, size_of(x));
        if (step == TWK_STEP_ADD_BETA && is_zero(arguments->beta)) continue;
        const tw_scalar y = load(reference, TWK_D0 + d, offset[TWK_D0 + d]);
        inputs[1 + d] = y.real;
        if (step == TWK_STEP_ADD) x = plus(x, y);
        if (step == TWK_STEP_ADD_BETA) x = plus(x, times(arguments->beta, y));
        if (step == TWK_STEP_MULTIPLY) x = times(x, y);
    }
    *largest = fmax(*largest, size_of(x));
    const int op = problem->ops.e_op;
    x.real = twi_yaml_op_of(op) ? evaluate(reference, op, E_OP, inputs) : activate(problem->ops.activation, x.real);
    return x;
}

static tw_scalar combine(const twi_reference *reference, tw_scalar x, tw_scalar y) {
    const twi_arguments *arguments = reference->arguments;
    const int op = arguments->problem->ops.e_op;
    const bool integer = reference->math == TW_I32;
    if (integer) x = from_word(as_word(x));
    if (integer) y = from_word(as_word(y));
    switch (op) {
    case TWK_ADD: return integer ? from_word(as_word(x) + as_word(y)) : plus(x, y);
    case TWK_SUBTRACT: return integer ? from_word(as_word(x) - as_word(y)) : plus(x, negated(y));
    case TWK_MULTIPLY: return integer ? from_word(as_word(x) * as_word(y)) : times(x, y);
    case TWK_DIVIDE: return over(x, y);
    case TWK_MIN: return isnan(x.real) || x.real < y.real ? x : y;
    case TWK_MAX: return isnan(x.real) || x.real > y.real ? x : y;
    case TWK_BILINEAR:
        x = times(arguments->alpha, x);
        return is_zero(arguments->beta) ? x : plus(x, times(arguments->beta, y));
    default: return real(evaluate(reference, op, E_OP, (double[]){x.real, y.real}));
    }
}

tw_scalar twi_reference_finish(const twi_reference *reference, const int64_t offset[TWK_TENSORS], tw_scalar sum,
                               double *largest) {
    const tw_problem *problem = reference->arguments->problem;
    tw_scalar x = sum;
    *largest = size_of(sum);
    if (problem->op == TW_CONTRACTION) x = apply_epilogue(reference, offset, sum, largest);
    if (problem->op == TW_ELEMENTWISE)
        x = combine(reference, sum,
                    apply_input_op(reference, TWK_B, problem->ops.b_op, load(reference, TWK_B, offset[TWK_B])));
    *largest = fmax(*largest, size_of(x));
    return x;
}

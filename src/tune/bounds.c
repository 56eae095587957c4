#include "tune/bounds.h"

#include <math.h>

#include "base/dtype.h"
#include "reference/numbers.h"
#include "reference/quantize.h"

/* The roundings that an activation or a YAML op may add up to; docs/accuracy.md has each function's share. */
enum { FUNCTION_ROUNDINGS = 64 };

/* Whether every integer up to `size` is a value of the type. */
static bool holds_integers(tw_dtype dtype, double size) { return size * twi_unit_roundoff(dtype) < 1; }

/* RDNA's 16-bit dot products and WMMA can be inexact even on small integers. */
static bool has_loose_products(const twi_arch *arch, tw_dtype compute) {
    return arch->backend == TWI_HIP && arch->wave_size == 32 && (compute == TW_F16 || compute == TW_BF16);
}

static bool has_yaml_input(const twi_element_ops *ops) { return ops->a_op >= TWK_YAML_OP || ops->b_op >= TWK_YAML_OP; }

static double sum_error(const twi_reference *reference, const twi_arch *arch, const twi_sum *sum) {
    const tw_problem *problem = reference->arguments->problem;
    if (!twi_reduces(problem->op)) return 0;
    const tw_dtype accumulator = twi_accumulator(problem->compute);
    const double roundoff = twi_unit_roundoff(accumulator), adding = 2 * (double)reference->terms * roundoff;
    if (has_yaml_input(&problem->ops))
        return sum->magnitude * (adding + 4 * twi_unit_roundoff(problem->compute) + 2 * FUNCTION_ROUNDINGS * roundoff);
    const bool exact = holds_integers(accumulator, sum->magnitude) && !has_loose_products(arch, problem->compute);
    return exact ? 0 : sum->magnitude * adding;
}

static double finish_error(const twi_reference *reference, double largest) {
    const twi_element_ops *ops = &reference->arguments->problem->ops;
    const tw_dtype math = reference->math;
    const bool whole =
        ops->activation <= TWK_RELU && ops->e_op != TWK_DIVIDE && ops->e_op < TWK_YAML_OP && !has_yaml_input(ops);
    if (!isfinite(largest) || (whole && holds_integers(math, largest))) return 0;
    return FUNCTION_ROUNDINGS * twi_unit_roundoff(math) * (largest + 1);
}

static void widen(twi_bounds *bounds, tw_scalar value, double error) {
    bounds->low = (tw_scalar){fmin(bounds->low.real, value.real - error), fmin(bounds->low.imag, value.imag - error)};
    bounds->high =
        (tw_scalar){fmax(bounds->high.real, value.real + error), fmax(bounds->high.imag, value.imag + error)};
}

/* The testbed's scales and codes make every product a multiple of this. */
static const double finest_product = 1.0 / 64;

static double linear_sum_error(const twi_reference *reference, const twi_arch *arch, const twi_sum *sum) {
    const tw_problem *problem = reference->arguments->problem;
    const bool is_loose = arch->backend == TWI_HIP && arch->wave_size == 32;
    if (holds_integers(reference->math, sum->magnitude / finest_product) && !is_loose) return 0;
    return sum->magnitude * 2 * (double)problem->length[problem->linear.k] * twi_unit_roundoff(reference->math);
}

static twi_bounds bound_term(const twi_reference *reference, const twi_arch *arch, const twi_place *place) {
    const tw_problem *problem = reference->arguments->problem;
    twi_sum sums[2];
    twi_linear_sums(reference, place, sums);
    const double errors[] = {linear_sum_error(reference, arch, &sums[0]), linear_sum_error(reference, arch, &sums[1])};
    static const double corners[][2] = {{0, 0}, {-1, -1}, {1, 1}, {-1, 1}, {1, -1}};
    twi_bounds term = {.low = {NAN, 0}, .high = {NAN, 0}};
    for (int i = 0; i < (errors[0] + errors[1] == 0 ? 1 : 5); i++) {
        const double moved[] = {sums[0].value.value.real + corners[i][0] * errors[0],
                                sums[1].value.value.real + corners[i][1] * errors[1]};
        double largest;
        const double value = twi_linear_term(reference, place, moved, &largest);
        widen(&term, (tw_scalar){value, 0},
              problem->ops.gate > TWK_RELU ? FUNCTION_ROUNDINGS * twi_unit_roundoff(reference->math) * largest
                                           : finish_error(reference, largest / finest_product / finest_product) *
                                                 finest_product * finest_product);
    }
    if (problem->linear.slot < 0 || problem->tensor[TWK_E].dtype != TW_BF16) return term;
    widen(&term, twi_round_number(TW_BF16, term.low), 0);
    widen(&term, twi_round_number(TW_BF16, term.high), 0);
    return term;
}

static void bound_linear(const twi_reference *reference, const twi_arch *arch, twi_bounds *bounds) {
    const tw_problem *problem = reference->arguments->problem;
    twi_place place = twi_place_of(problem, bounds->element);
    double *low = &bounds->low.real, *high = &bounds->high.real, size = 0;
    bounds->offset = twi_offset_at(problem, TWK_E, &place);
    if (problem->tensor[TWK_E_SCALES].dtype) {
        *low = *high = twi_reference_code(reference, &place, &(twi_block_scale){.offset = INT64_MIN});
    } else if (problem->op == TW_TRANSPOSE) {
        *low = *high = twi_widened_at(reference, TWK_A, &place);
    } else if (twi_is_kept(reference, place)) {
        *low = *high = reference->load(reference->context, TWK_E, bounds->offset).value.real;
    } else {
        for (int64_t slot = 0; slot < twi_count_slots(problem); slot++) {
            if (!twi_choose_slot(reference, slot, &place)) continue;
            const twi_bounds term = bound_term(reference, arch, &place);
            size += fmax(fabs(term.low.real), fabs(term.high.real));
            const double adding = slot == 0 ? 0 : size * twi_unit_roundoff(reference->math);
            *low += term.low.real - adding;
            *high += term.high.real + adding;
        }
    }
}

static void bound_plain(const twi_reference *reference, const twi_arch *arch, twi_bounds *bounds) {
    const tw_problem *problem = reference->arguments->problem;
    int64_t offset[TWK_TENSORS];
    twi_reference_locate(reference, bounds->element, offset);
    const twi_sum sum = twi_reference_sum(reference, offset);
    const double error = sum_error(reference, arch, &sum);
    static const tw_scalar corners[] = {{0, 0}, {-1, -1}, {1, 1}, {-1, 1}, {1, -1}};
    const bool complex_sum = twi_is_complex(problem->compute);
    *bounds = (twi_bounds){bounds->element, offset[TWK_E], {NAN, NAN}, {NAN, NAN}};
    for (int i = 0; i < (error == 0 ? 1 : complex_sum ? 5 : 3); i++) {
        twi_number moved = sum.value;
        moved.value.real += corners[i].real * error;
        moved.value.imag += corners[i].imag * error * complex_sum;
        double largest;
        const tw_scalar value = twi_reference_finish(reference, offset, moved, &largest).value;
        widen(bounds, value, finish_error(reference, largest));
    }
}

twi_bounds twi_element_bounds(const twi_reference *reference, const twi_arch *arch, int64_t element) {
    const tw_problem *problem = reference->arguments->problem;
    twi_bounds bounds = {.element = element};
    (problem->linear.is_linear ? bound_linear : bound_plain)(reference, arch, &bounds);
    bounds.low = twi_round_number(problem->tensor[TWK_E].dtype, bounds.low);
    bounds.high = twi_round_number(problem->tensor[TWK_E].dtype, bounds.high);
    return bounds;
}

static bool between(double low, double value, double high) {
    return isnan(low) ? isnan(value) : low <= value && value <= high;
}

bool twi_within(const twi_bounds *bounds, tw_scalar value) {
    return between(bounds->low.real, value.real, bounds->high.real) &&
           between(bounds->low.imag, value.imag, bounds->high.imag);
}

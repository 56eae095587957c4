#include "reference/quantize.h"

#include <float.h>
#include <math.h>

#include "base/arith.h"
#include "base/dtype.h"
#include "reference/numbers.h"

static int64_t block_along(const tw_problem *problem, int mode) {
    const twi_tensor *scales = &problem->tensor[TWK_E_SCALES];
    int64_t block = mode < 0 ? 1 : problem->length[mode];
    for (int i = 0; i < scales->rank; i++)
        if (scales->mode[i] == mode) block = twi_min(block, twi_block_of(scales, i));
    return block;
}

int64_t twi_block_elements(const tw_problem *problem) {
    return block_along(problem, problem->linear.n) * block_along(problem, problem->linear.k);
}

bool twi_starts_block(const tw_problem *problem, const twi_place *place) {
    const int n = problem->linear.n, k = problem->linear.k;
    return place->along[k] % block_along(problem, k) == 0 && (n < 0 || place->along[n] % block_along(problem, n) == 0);
}

static float input_at(const twi_reference *reference, const twi_place *place) {
    return (float)twi_widened_at(reference, TWK_A, place);
}

/* The range always has 0. Both ends are NaN if an element is not finite. */
static void find_range(const twi_reference *reference, const twi_place *place, float *low, float *high) {
    const tw_problem *problem = reference->arguments->problem;
    const int n = problem->linear.n, k = problem->linear.k;
    const int64_t width = block_along(problem, k), height = block_along(problem, n);
    *low = *high = 0;
    for (int64_t i = 0; i < width * height && !isnan(*low); i++) {
        twi_place at = *place;
        at.along[k] += i % width - at.along[k] % width;
        if (n >= 0) at.along[n] += i / width - at.along[n] % height;
        if (at.along[k] >= problem->length[k] || (n >= 0 && at.along[n] >= problem->length[n])) continue;
        const float x = input_at(reference, &at);
        *low = isfinite(x) ? fminf(*low, x) : NAN;
        *high = isfinite(x) ? fmaxf(*high, x) : NAN;
    }
}

/* The least value of the type that is at least `wanted`. */
static float round_up_to(tw_dtype dtype, float wanted) {
    int exponent;
    frexpf(wanted, &exponent);
    const double step = fmax(ldexp(1, exponent - twi_dtypes[dtype].digits), dtype == TW_F16 ? 0x1p-24 : 0);
    const double rounded = ceil(wanted / step) * step;
    return (float)fmin(rounded, twi_dtypes[dtype].largest);
}

static twi_block_scale find_scale(const twi_reference *reference, const twi_place *place) {
    const tw_problem *problem = reference->arguments->problem;
    const tw_dtype codes = problem->tensor[TWK_E].dtype, scales = problem->tensor[TWK_E_SCALES].dtype;
    const bool is_unsigned = codes == TW_U4 || codes == TW_U8, has_zeros = problem->tensor[TWK_E_ZEROS].dtype;
    const float largest = (float)twi_dtypes[codes].largest, middle = is_unsigned ? (largest + 1) / 2 : 0;
    twi_block_scale block = {twi_offset_at(problem, TWK_E_SCALES, place), NAN, middle};
    float low, high;
    find_range(reference, place, &low, &high);
    if (isnan(low)) return block;
    const float size = fmaxf(-low, high);
    float wanted = has_zeros ? (high / 2 - low / 2) / (largest / 2) : size / (largest - middle);
    if (codes == TW_E2M1 && scales == TW_E8M0) wanted = size > 0 ? ldexpf(1, ilogbf(size) - 2) : 0; /* OCP's rule */
    block.scale = round_up_to(scales, fmaxf(wanted, FLT_MIN));
    if (has_zeros) block.zero = fminf(rintf(-low / block.scale), largest);
    return block;
}

double twi_reference_code(const twi_reference *reference, const twi_place *place, twi_block_scale *block) {
    const tw_problem *problem = reference->arguments->problem;
    if (block->offset != twi_offset_at(problem, TWK_E_SCALES, place)) *block = find_scale(reference, place);
    if (isnan(block->scale)) return block->zero;
    const float ratio = input_at(reference, place) / block->scale;
    return twi_is_integer(problem->tensor[TWK_E].dtype) ? rintf(ratio) + block->zero : ratio;
}

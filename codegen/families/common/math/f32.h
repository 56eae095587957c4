/* The f32 functions of common/math.h. A polynomial lists its highest power first. The rarer functions work in f64. */
#ifndef TWK_COMMON_MATH_F32_H
#define TWK_COMMON_MATH_F32_H

#include "common/math/f64.h"

/* Adding this rounds a value below 2^22 to an integer, which is left in the sum's low bits. */
#define TWK_ROUNDER_F32 0x1.8p23F

TWK_FN float twk_polynomial_f32(float x, const float *terms, int count) {
    float sum = terms[0];
    TWK_UNROLL
    for (int i = 1; i < count; i++) sum = twk_mad_f32(sum, x, terms[i]);
    return sum;
}

TWK_FN float twk_nearest_f32(float x) { return (x + TWK_ROUNDER_F32) - TWK_ROUNDER_F32; }

/* 2^n, for an integer from -126 to 127; 0 for -127 and infinity for 128. */
TWK_FN float twk_power_of_two_f32(float n) {
    return twk_f32_from_bits((twk_f32_bits(n + TWK_ROUNDER_F32) + 127) << 23);
}

/* x * 2^n, for an integer within 252 of 0. */
TWK_FN float twk_scale_f32(float x, float n) {
    const float half = twk_nearest_f32(0.5F * n);
    return x * twk_power_of_two_f32(half) * twk_power_of_two_f32(n - half);
}

/* For |r| <= ln(2) / 2. */
TWK_FN float twk_small_expm1_f32(float r) {
    const float terms[] = {0.000198927305F, 0.00139345452F, 0.00833330911F, 0.0416664568F, 0.166666667F, 0.5F};
    return twk_mad_f32(r * r, twk_polynomial_f32(r, terms, 6), r);
}

/* For |r| <= 1/2. */
TWK_FN float twk_small_exp2_f32(float r) {
    const float terms[] = {
        0.00015453632F, 0.00133908753F, 0.00961808139F, 0.0555035709F, 0.240226508F, 0.693147188F, 1};
    return twk_polynomial_f32(r, terms, 7);
}

TWK_FN float twk_minus_ln2s_f32(float x, float n) {
    return twk_mad_f32(n, -1.42860677e-6F, twk_mad_f32(n, -0x1.62e4p-1F, x));
}

TWK_FN float twk_exp_f32(float x) {
    const float bounded = twk_clamp_f32(x, -110, 90);
    const float n = twk_nearest_f32(bounded * (float)TWK_LOG2_E);
    return twk_scale_f32(1 + twk_small_expm1_f32(twk_minus_ln2s_f32(bounded, n)), n);
}

TWK_FN float twk_exp2_f32(float x) {
    const float bounded = twk_clamp_f32(x, -160, 130);
    const float n = twk_nearest_f32(bounded);
    return twk_scale_f32(twk_small_exp2_f32(bounded - n), n);
}

TWK_FN float twk_expm1_f32(float x) {
    const float bounded = twk_clamp_f32(x, -20, 89);
    const float n = twk_nearest_f32(bounded * (float)TWK_LOG2_E);
    const float small = twk_small_expm1_f32(twk_minus_ln2s_f32(bounded, n));
    const float half_scale = twk_power_of_two_f32(n - 1);
    return n == 0 ? twk_copysign_f32(small, x) : 2 * twk_mad_f32(small, half_scale, half_scale - 0.5F);
}

/* exp2 and 1 / x for activations: one instruction on a GPU. Results near the ends of the range may be 0 or infinite. */
#if defined(TWK_CUDA)
TWK_FN float twk_quick_exp2(float x) {
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}
TWK_FN float twk_quick_reciprocal(float x) {
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}
#elif defined(TWK_AMD)
TWK_FN float twk_quick_exp2(float x) { return __builtin_exp2f(x); }
TWK_FN float twk_quick_reciprocal(float x) { return __builtin_amdgcn_rcpf(x); }
#else
TWK_FN float twk_quick_exp2(float x) {
    const float bounded = twk_clamp_f32(x, -127, 128);
    const float n = twk_nearest_f32(bounded);
    return twk_small_exp2_f32(bounded - n) * twk_power_of_two_f32(n);
}
TWK_FN float twk_quick_reciprocal(float x) { return 1 / x; }
#endif

/* exponent * log_of_two + log(m) * log_of_e, where x = 2^exponent * m. */
TWK_FN float twk_logarithm_f32(float x, float log_of_two, float log_of_e) {
    const float terms[] = {2.0F / 9, 2.0F / 7, 2.0F / 5, 2.0F / 3};
    const twk_u32 sqrt_half = 0x3f3504f3U;
    const twk_u32 bits = twk_f32_bits(x < 0x1p-126F ? x * 0x1p25F : x) + (twk_f32_bits(1) - sqrt_half);
    const float exponent = (float)(twk_i32)(bits >> 23) - (x < 0x1p-126F ? 152.0F : 127.0F);
    const float f = twk_f32_from_bits((bits & 0x7fffffU) + sqrt_half) - 1;
    const float s = f / (2 + f);
    const float rest = twk_mad_f32(s, s * s * twk_polynomial_f32(s * s, terms, 4) - f, f);
    const float positive = x == (float)twk_infinity() ? x : twk_mad_f32(exponent, log_of_two, rest * log_of_e);
    const float not_positive = x == 0 ? (float)-twk_infinity() : (float)twk_nan();
    return x > 0 ? positive : not_positive;
}

TWK_FN float twk_log_f32(float x) { return twk_logarithm_f32(x, (float)TWK_LN2, 1); }
TWK_FN float twk_log2_f32(float x) { return twk_logarithm_f32(x, 1, (float)TWK_LOG2_E); }

TWK_FN float twk_log1p_f32(float x) {
    const float sum = 1 + x;
    const float correction = ((sum > 0) & (sum < 0x1p24F)) ? (x - (sum - 1)) / sum : 0;
    return sum == 1 ? x : twk_log_f32(sum) + correction;
}

TWK_FN float twk_pow_f32(float x, float y) {
    return (float)twk_pow_limits(x, y, twk_exp_f64(y * twk_log_f64(twk_fabs_f32(x))));
}

TWK_FN float twk_sin_f32(float x) { return (float)twk_sin_f64(x); }
TWK_FN float twk_cos_f32(float x) { return (float)twk_cos_f64(x); }
TWK_FN float twk_erfc_f32(float x) { return (float)twk_erfc_f64(x); }
TWK_FN float twk_sigmoid_f32(float x) {
    const float small = twk_exp_f32(-twk_fabs_f32(x));
    return (x < 0 ? small : 1) / (1 + small);
}

TWK_FN float twk_tanh_f32(float x) {
    const float grown = twk_expm1_f32(2 * twk_clamp_f32(twk_fabs_f32(x), 0, 10));
    return twk_copysign_f32(grown / (grown + 2), x);
}

TWK_FN float twk_erf_f32(float x) {
    const float small_terms[] = {7.87587506e-05F, -0.000801686429F, 0.00518908742F, -0.026854212F,
                                 0.112835947F,    -0.376126267F,    1.12837917F};
    const float log2_erfc_terms[] = {-1.91479706e-05F, 0.000323207677F, -0.00261048287F, 0.0140410843F,
                                     -0.0595996577F,   -1.21648645F,    -3.80720509F,    -2.66841717F};
    const float a = twk_clamp_f32(twk_fabs_f32(x), 0, 4);
    const float small = a * twk_polynomial_f32(a * a, small_terms, 7);
    const float large = 1 - twk_quick_exp2(twk_polynomial_f32(a - 1, log2_erfc_terms, 8));
    return twk_copysign_f32(a < 1 ? small : large, x);
}

TWK_FN float twk_relu_f32(float x) { return x < 0 ? 0 : x; }

/* relu(x) - |x| * Phi(-|x|), with a fit of log2(Phi): one exp2 and no division. */
TWK_FN float twk_gelu_f32(float x) {
    const float terms[] = {
        2.80058884e-05F, -0.000711733951F, 0.00786473588F, -0.0530590214F, -0.45903197F, -1.15112272F, -1};
    const float a = twk_fmin_f32(twk_fabs_f32(x), 14);
    return twk_mad_f32(-a, twk_quick_exp2(twk_polynomial_f32(a, terms, 7)), twk_relu_f32(x));
}

TWK_FN float twk_silu_f32(float x) { return x * twk_quick_reciprocal(1 + twk_quick_exp2(x * (float)-TWK_LOG2_E)); }

/* x * sigmoid(2 u), which equals x * (1 + tanh(u)) / 2. */
TWK_FN float twk_fast_gelu_f32(float x) {
    return x * twk_quick_reciprocal(1 + twk_quick_exp2(x * twk_mad_f32(x * x, -0.102943240F, -2.30220820F)));
}

#endif

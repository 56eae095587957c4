/* The functions of common/math.h that are an instruction or little more. */
#ifndef TWK_COMMON_MATH_BASIC_H
#define TWK_COMMON_MATH_BASIC_H

#include "common/portable.h"

TWK_FN float twk_fabs_f32(float x) { return __builtin_fabsf(x); }
TWK_FN float twk_floor_f32(float x) { return __builtin_floorf(x); }
TWK_FN float twk_ceil_f32(float x) { return __builtin_ceilf(x); }
TWK_FN float twk_trunc_f32(float x) { return __builtin_truncf(x); }
TWK_FN float twk_rint_f32(float x) { return __builtin_rintf(x); }
TWK_FN float twk_copysign_f32(float x, float sign) { return __builtin_copysignf(x, sign); }
TWK_FN float twk_fma_f32(float a, float b, float c) { return __builtin_fmaf(a, b, c); }

TWK_FN double twk_fabs_f64(double x) { return __builtin_fabs(x); }
TWK_FN double twk_floor_f64(double x) { return __builtin_floor(x); }
TWK_FN double twk_ceil_f64(double x) { return __builtin_ceil(x); }
TWK_FN double twk_trunc_f64(double x) { return __builtin_trunc(x); }
TWK_FN double twk_rint_f64(double x) { return __builtin_rint(x); }
TWK_FN double twk_copysign_f64(double x, double sign) { return __builtin_copysign(x, sign); }
TWK_FN double twk_fma_f64(double a, double b, double c) { return __builtin_fma(a, b, c); }

#if defined(TWK_CUDA) || defined(TWK_AMD)
TWK_FN float twk_fmin_f32(float a, float b) { return __builtin_fminf(a, b); }
TWK_FN float twk_fmax_f32(float a, float b) { return __builtin_fmaxf(a, b); }
#else
TWK_FN float twk_fmin_f32(float a, float b) { return ((a < b) | (b != b)) ? a : b; }
TWK_FN float twk_fmax_f32(float a, float b) { return ((a > b) | (b != b)) ? a : b; }
#endif
TWK_FN double twk_fmin_f64(double a, double b) { return ((a < b) | (b != b)) ? a : b; }
TWK_FN double twk_fmax_f64(double a, double b) { return ((a > b) | (b != b)) ? a : b; }

/* a * b + c, fused only where that is fast. */
#if defined(TWK_CUDA) || defined(TWK_AMD) || defined(__FMA__) || defined(__ARM_FEATURE_FMA)
TWK_FN float twk_mad_f32(float a, float b, float c) { return twk_fma_f32(a, b, c); }
TWK_FN double twk_mad_f64(double a, double b, double c) { return twk_fma_f64(a, b, c); }
#else
TWK_FN float twk_mad_f32(float a, float b, float c) { return a * b + c; }
TWK_FN double twk_mad_f64(double a, double b, double c) { return a * b + c; }
#endif

/* These keep NaN. */
TWK_FN float twk_clamp_f32(float x, float low, float high) {
    const float raised = x < low ? low : x;
    return raised > high ? high : raised;
}

TWK_FN double twk_clamp_f64(double x, double low, double high) {
    const double raised = x < low ? low : x;
    return raised > high ? high : raised;
}

TWK_FN double twk_infinity(void) { return twk_f64_from_bits(0x7ff0000000000000ULL); }
TWK_FN double twk_nan(void) { return twk_f64_from_bits(0x7ff8000000000000ULL); }

#if defined(TWK_AMD) && __clang_major__ < 18
/* These compilers emit the bare instructions, which are rough in f64 and flush subnormals in f32. */
TWK_FN double twk_sqrt_f64(double x) {
    const double scaled = x < 0x1p-500 ? x * 0x1p600 : x;
    const double estimate = __builtin_amdgcn_rsq(scaled);
    const double error = twk_fma_f64(-scaled * estimate, 0.5 * estimate, 0.5);
    const double half_inverse = 0.5 * twk_fma_f64(estimate, error, estimate);
    double root = 2 * half_inverse * scaled;
    root = twk_fma_f64(twk_fma_f64(-root, root, scaled), half_inverse, root);
    root = twk_fma_f64(twk_fma_f64(-root, root, scaled), half_inverse, root);
    return x == 0 || x == twk_infinity() ? x : x < 0x1p-500 ? root * 0x1p-300 : root;
}
TWK_FN float twk_sqrt_f32(float x) {
    return x < 0x1p-96F ? __builtin_sqrtf(x * 0x1p32F) * 0x1p-16F : __builtin_sqrtf(x);
}
#else
TWK_FN double twk_sqrt_f64(double x) { return __builtin_sqrt(x); }
TWK_FN float twk_sqrt_f32(float x) { return __builtin_sqrtf(x); }
#endif

TWK_FN float twk_rsqrt_f32(float x) { return 1 / twk_sqrt_f32(x); }
TWK_FN double twk_rsqrt_f64(double x) { return 1 / twk_sqrt_f64(x); }

#endif

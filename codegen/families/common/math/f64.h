/* The f64 functions of common/math.h. A polynomial lists its highest power first. Those of erf and erfc are Chebyshev
 * fits, and the rest are Taylor series. */
#ifndef TWK_COMMON_MATH_F64_H
#define TWK_COMMON_MATH_F64_H

#include "common/math/basic.h"

#define TWK_LOG2_E 1.4426950408889634
#define TWK_LN2 0.6931471805599453
#define TWK_LN2_HIGH 0x1.62e42feep-1 /* its product with an exponent is exact */
#define TWK_LN2_LOW 1.9082149292705877e-10

/* Adding this rounds a value below 2^51 to an integer, which is left in the sum's low bits. */
#define TWK_ROUNDER_F64 0x1.8p52

/* The unevaluated sum of two doubles. */
typedef struct twk_wide {
    double high, low;
} twk_wide;

/* Exact if |large| >= |small|, or large is 0. */
TWK_FN twk_wide twk_wide_sum(double large, double small) {
    const twk_wide sum = {large + small, (large - (large + small)) + small};
    return sum;
}

TWK_FN double twk_polynomial_f64(double x, const double *terms, int count) {
    double sum = terms[0];
    TWK_UNROLL
    for (int i = 1; i < count; i++) {
        double term = terms[i];
#ifdef TWK_AMD /* Ties it to its use, or the compiler holds every term in registers throughout the caller's loops. */
        __asm("" : "+s"(term) : "v"(sum));
#endif
        sum = twk_mad_f64(sum, x, term);
    }
    return sum;
}

TWK_FN double twk_nearest_f64(double x) { return (x + TWK_ROUNDER_F64) - TWK_ROUNDER_F64; }

/* 2^n, for an integer from -1022 to 1023. */
TWK_FN double twk_power_of_two_f64(double n) {
    return twk_f64_from_bits((twk_f64_bits(n + TWK_ROUNDER_F64) + 1023) << 52);
}

/* x * 2^n, for an integer within 2044 of 0. */
TWK_FN double twk_scale_f64(double x, double n) {
    const double half = twk_nearest_f64(0.5 * n);
    return x * twk_power_of_two_f64(half) * twk_power_of_two_f64(n - half);
}

/* For |r| <= ln(2) / 2. */
TWK_FN double twk_small_expm1_f64(double r) {
    const double terms[] = {1.0 / 6227020800, 1.0 / 479001600, 1.0 / 39916800, 1.0 / 3628800, 1.0 / 362880, 1.0 / 40320,
                            1.0 / 5040,       1.0 / 720,       1.0 / 120,      1.0 / 24,      1.0 / 6,      1.0 / 2};
    return twk_mad_f64(r * r, twk_polynomial_f64(r, terms, 12), r);
}

TWK_FN double twk_minus_ln2s_f64(double x, double n) {
    return twk_mad_f64(n, -TWK_LN2_LOW, twk_mad_f64(n, -TWK_LN2_HIGH, x));
}

/* exp(high + low), where low is tiny. */
TWK_FN double twk_wide_exp(double high, double low) {
    const double x = twk_clamp_f64(high, -750, 750);
    const double n = twk_nearest_f64(x * TWK_LOG2_E);
    return twk_scale_f64(1 + twk_small_expm1_f64(twk_minus_ln2s_f64(x, n) + (x == high ? low : 0)), n);
}

TWK_FN double twk_exp_f64(double x) { return twk_wide_exp(x, 0); }

TWK_FN double twk_exp2_f64(double x) {
    const double bounded = twk_clamp_f64(x, -1100, 1100);
    const double n = twk_nearest_f64(bounded);
    return twk_scale_f64(1 + twk_small_expm1_f64((bounded - n) * TWK_LN2), n);
}

TWK_FN double twk_expm1_f64(double x) {
    const double bounded = twk_clamp_f64(x, -40, 710);
    const double n = twk_nearest_f64(bounded * TWK_LOG2_E);
    const double small = twk_small_expm1_f64(twk_minus_ln2s_f64(bounded, n));
    const double half_scale = twk_power_of_two_f64(n - 1);
    return n == 0 ? twk_copysign_f64(small, x) : 2 * twk_mad_f64(small, half_scale, half_scale - 0.5);
}

/* Splits a positive, finite x into 2^exponent * m, with m between sqrt(1/2) and sqrt(2), and returns m. */
TWK_FN double twk_split_f64(double x, double *exponent) {
    const twk_u64 sqrt_half = 0x3fe6a09e667f3bcdULL;
    const twk_u64 bits = twk_f64_bits(x < 0x1p-1022 ? x * 0x1p54 : x) + (twk_f64_bits(1) - sqrt_half);
    *exponent = twk_f64_from_bits(twk_f64_bits(0x1p52) | bits >> 52) - 0x1p52 - (x < 0x1p-1022 ? 1077.0 : 1023.0);
    return twk_f64_from_bits((bits & 0xfffffffffffffULL) + sqrt_half);
}

/* log((1 + s) / (1 - s)) = 2 s + 2 s^3 / 3 + s^5 * this. */
TWK_FN double twk_log_tail_f64(double s2) {
    const double terms[] = {2.0 / 25, 2.0 / 23, 2.0 / 21, 2.0 / 19, 2.0 / 17, 2.0 / 15,
                            2.0 / 13, 2.0 / 11, 2.0 / 9,  2.0 / 7,  2.0 / 5};
    return twk_polynomial_f64(s2, terms, 11);
}

TWK_FN double twk_log_near_one_f64(double m) {
    const double s = (m - 1) / (m + 1);
    const double s2 = s * s;
    return twk_mad_f64(s, s2 * twk_mad_f64(s2, twk_log_tail_f64(s2), 2.0 / 3) - (m - 1), m - 1);
}

/* `result` for a positive, finite x, and otherwise what every logarithm gives. */
TWK_FN double twk_log_limits_f64(double x, double result) {
    const double not_positive = x == 0 ? -twk_infinity() : twk_nan();
    const double positive = x == twk_infinity() ? x : result;
    return x > 0 ? positive : not_positive;
}

TWK_FN double twk_log_f64(double x) {
    double exponent = 0;
    const double rest = twk_log_near_one_f64(twk_split_f64(x, &exponent));
    return twk_log_limits_f64(x, twk_mad_f64(exponent, TWK_LN2_HIGH, twk_mad_f64(exponent, TWK_LN2_LOW, rest)));
}

TWK_FN double twk_log2_f64(double x) {
    double exponent = 0;
    const double rest = twk_log_near_one_f64(twk_split_f64(x, &exponent));
    return twk_log_limits_f64(x, twk_mad_f64(rest, TWK_LOG2_E, exponent));
}

TWK_FN double twk_log1p_f64(double x) {
    const double sum = 1 + x;
    const double correction = (x - (sum - 1)) / sum;
    return sum == 1 ? x : twk_log_limits_f64(sum, twk_log_f64(sum) + correction);
}

/* The logarithm of a positive, finite x to about 64 bits, since pow magnifies its error up to 700 times. */
TWK_FN twk_wide twk_wide_log(double x) {
    double exponent = 0;
    const double f = twk_split_f64(x, &exponent) - 1;
    const double s = f / (2 + f);
    const double s_low = twk_fma_f64(-s, f, f - 2 * s) / (2 + f);
    const double s2 = twk_fma_f64(s, s, 0);
    const double s3 = twk_fma_f64(s2, s, 0);
    const double s3_low = twk_fma_f64(s2, s, -s3) + s * twk_fma_f64(s, s, -s2) + 3 * s2 * s_low;
    const double third = s3 / 3;
    const double third_low = (twk_fma_f64(-3, third, s3) + s3_low) / 3;
    const twk_wide series = twk_wide_sum(2 * s, 2 * third);
    const twk_wide whole = twk_wide_sum(exponent * TWK_LN2_HIGH, series.high);
    const double rest = 2 * (s_low + third_low) + s3 * s2 * twk_log_tail_f64(s2) + exponent * TWK_LN2_LOW;
    return twk_wide_sum(whole.high, whole.low + series.low + rest);
}

/* pow(x, y), given pow(|x|, y). */
TWK_FN double twk_pow_limits(double x, double y, double magnitude) {
    const int whole = twk_trunc_f64(y) == y;
    const int odd = whole & (twk_trunc_f64(0.5 * y) != 0.5 * y);
    const int no_root = (x < 0) & (x > -twk_infinity()) & !whole;
    const int one = (y == 0) | (x == 1) | ((x == -1) & (twk_fabs_f64(y) == twk_infinity()));
    const double with_sign = odd ? twk_copysign_f64(magnitude, x) : magnitude;
    const double result = no_root ? twk_nan() : with_sign;
    return one ? 1 : result;
}

TWK_FN double twk_pow_f64(double x, double y) {
    const twk_wide logarithm = twk_wide_log(twk_fabs_f64(x));
    const double high = twk_fma_f64(y, twk_log_limits_f64(twk_fabs_f64(x), logarithm.high), 0);
    return twk_pow_limits(x, y, twk_wide_exp(high, twk_fma_f64(y, logarithm.high, -high) + y * logarithm.low));
}

/* sin(x + quarter_turns * pi / 2). NaN from |x| = 2^48 up, where three terms of pi no longer reduce x. */
TWK_FN double twk_turned_sin(double x, twk_u64 quarter_turns) {
    const double sin_terms[] = {1.0 / 355687428096000, -1.0 / 1307674368000, 1.0 / 6227020800, -1.0 / 39916800,
                                1.0 / 362880,          -1.0 / 5040,          1.0 / 120,        -1.0 / 6};
    const double cos_terms[] = {1.0 / 20922789888000,
                                -1.0 / 87178291200,
                                1.0 / 479001600,
                                -1.0 / 3628800,
                                1.0 / 40320,
                                -1.0 / 720,
                                1.0 / 24,
                                -1.0 / 2,
                                1};
    const double n = twk_nearest_f64(x * 0.6366197723675814);
    const twk_u64 quadrant = twk_f64_bits(n + TWK_ROUNDER_F64) + quarter_turns;
    const double rough = twk_fma_f64(n, -1.5707963267948966, x);
    const double r = twk_fma_f64(n, 1.4973849048591698e-33, twk_fma_f64(n, -6.123233995736766e-17, rough));
    const double sine = twk_mad_f64(r * r * r, twk_polynomial_f64(r * r, sin_terms, 8), r);
    const double cosine = twk_polynomial_f64(r * r, cos_terms, 9);
    const double result = twk_f64_from_bits(twk_f64_bits(quadrant & 1 ? cosine : sine) ^ (quadrant & 2) << 62);
    return twk_fabs_f64(x) < 0x1p48 ? result : twk_nan();
}

TWK_FN double twk_sin_f64(double x) { return x == 0 ? x : twk_turned_sin(x, 0); }
TWK_FN double twk_cos_f64(double x) { return twk_turned_sin(x, 1); }

TWK_FN double twk_tanh_f64(double x) {
    const double grown = twk_expm1_f64(2 * twk_clamp_f64(twk_fabs_f64(x), 0, 20));
    return twk_copysign_f64(grown / (grown + 2), x);
}

TWK_FN double twk_sigmoid_f64(double x) {
    const double small = twk_exp_f64(-twk_fabs_f64(x));
    return (x < 0 ? small : 1) / (1 + small);
}

TWK_FN double twk_erfc_f64(double x) {
    const double terms[] = {
        -8.9062086639346217e-09, -9.4562715249156918e-09, 1.0181247475149971e-07,  5.8832306329144349e-08,
        -8.1876625629157859e-07, 3.0994402010831546e-07,  5.706827475068264e-06,   -1.1232086023404734e-05,
        -2.4398609353512906e-05, 0.00015062567141369432,  -0.00019925669640425623, -0.00075777430616933707,
        0.0050319699523291529,   -0.016197733895959854,   0.037167515542420759,    -0.066330365827292792,
        0.093732834997984626,    -0.10103906603558063,    0.068097054254702125,    0.015379652102606133,
        -0.13962111684056255,    1.2329951186255526};
    const double a = twk_clamp_f64(twk_fabs_f64(x), 0, 28);
    const double head = twk_f64_from_bits(twk_f64_bits(a) & 0xfffffffff8000000ULL); /* its square is exact */
    const twk_wide exponent = twk_wide_sum(-head * head, (head - a) * (head + a));
    const double scaled = twk_polynomial_f64((a - 4) / (a + 4), terms, 22) / (1 + 2 * a);
    const double tail = scaled * twk_wide_exp(exponent.high, exponent.low);
    return x < 0 ? 2 - tail : tail;
}

TWK_FN double twk_erf_f64(double x) {
    const double terms[] = {-7.7958988270021425e-10, 1.3720064546777686e-08,  -1.6208483801871705e-07,
                            1.6447424703317362e-06,  -1.4924736907419661e-05, 0.00012055294904839707,
                            -0.00085483259753896918, 0.0052239776071164225,   -0.02686617064323777,
                            0.11283791670945006,     -0.37612638903183543,    1.1283791670955126};
    const double small = x * twk_polynomial_f64(x * x, terms, 12);
    const double large = twk_copysign_f64(1 - twk_erfc_f64(twk_fabs_f64(x)), x);
    return twk_fabs_f64(x) < 1 ? small : large;
}

TWK_FN double twk_relu_f64(double x) { return x < 0 ? 0 : x; }
TWK_FN double twk_gelu_f64(double x) { return 0.5 * x * twk_erfc_f64(x * -0.7071067811865476); }
TWK_FN double twk_silu_f64(double x) { return x * twk_sigmoid_f64(x); }

TWK_FN double twk_fast_gelu_f64(double x) {
    return x * twk_sigmoid_f64(1.5957691216057308 * x * twk_mad_f64(0.044715 * x, x, 1));
}

#endif

/* The kernels' maths functions against the C library's, within the errors that docs/accuracy.md states. */
#include <check.h>
#include <float.h>
#include <math.h>

#include "base/arith.h"
#include "common/math.h"

enum { SAMPLES = 20000 };

static long double rsqrtl(long double x) { return 1 / sqrtl(x); }
static long double sigmoidl(long double x) { return 1 / (1 + expl(-x)); }
static long double gelul(long double x) { return x / 2 * erfcl(-x / sqrtl(2)); }
static long double silul(long double x) { return x * sigmoidl(x); }
static long double fast_gelul(long double x) {
    return x * sigmoidl(sqrtl(8 / acosl(-1)) * (x + 0.044715L * x * x * x));
}

typedef struct function {
    const char *name;
    float (*f32)(float);
    double (*f64)(double);
    long double (*exact)(long double);
    double f32_ulps, f64_ulps;
    double largest; /* argument */
} function;

#define FUNCTION(name, f32_ulps, f64_ulps, largest) \
    { #name, twk_##name##_f32, twk_##name##_f64, name##l, f32_ulps, f64_ulps, largest }

static const function functions[] = {
    FUNCTION(sqrt, 0.51, 0.51, INFINITY), FUNCTION(rsqrt, 2, 2, INFINITY),  FUNCTION(exp, 2, 2, INFINITY),
    FUNCTION(exp2, 2, 2, INFINITY),       FUNCTION(expm1, 3, 3, INFINITY),  FUNCTION(log, 2, 2, INFINITY),
    FUNCTION(log2, 3, 3, INFINITY),       FUNCTION(log1p, 3, 3, INFINITY),  FUNCTION(sin, 1, 3, 0x1p47),
    FUNCTION(cos, 1, 3, 0x1p47),          FUNCTION(tanh, 4, 4, INFINITY),   FUNCTION(erf, 3, 3, INFINITY),
    FUNCTION(erfc, 1, 6, INFINITY),       FUNCTION(sigmoid, 4, 4, INFINITY)};

/* An activation's error is stated in units of |x| times the type's epsilon. */
static const function activations[] = {FUNCTION(gelu, 3, 3, 0x1p100), FUNCTION(fast_gelu, 3, 3, 0x1p100),
                                       FUNCTION(silu, 3, 3, 0x1p100)};

static const double specials[] = {0,       -0.0,     1,         -1,       2,        -2,        3,    -3,    0.5,
                                  -0.5,    0x1p-149, 0x1p-1074, 12,       -12,      100,       -100, 60000, -60000,
                                  FLT_MAX, -FLT_MAX, DBL_MAX,   -DBL_MAX, INFINITY, -INFINITY, NAN};

/* Spread evenly over [0, 1), with no pattern in its low bits. */
static double fraction(int i, double step) { return fmod(i * step, 1); }

/* The special values, then by turns near 0, across each exponential's range, and of any size. */
static double sample(int i) {
    if (i < (int)TWI_COUNT(specials)) return specials[i];
    const double unit = 2 * fraction(i, 0.6180339887498949) - 1;
    const double spans[] = {1, 6, 30, 110, 750};
    const int kind = i % 7;
    return kind < 5 ? unit * spans[kind]
                    : ldexp(unit, (int)((fraction(i, 0.7548776662466927) - 0.5) * (kind == 5 ? 300 : 2100)));
}

/* Infinite unless NaN, infinities and the sign of zero are as they should be. */
static double ulps(long double got, long double exact, long double rounded, int digits, int least_exponent) {
    if (isnan(exact) || isinf(rounded)) return got == rounded || (isnan(got) && isnan(exact)) ? 0 : INFINITY;
    if (exact == 0) return got == 0 && !signbit(got) == !signbit(exact) ? 0 : INFINITY;
    const double error =
        (double)(fabsl(got - exact) / ldexpl(1, (int)twi_max(ilogbl(exact) + 1, least_exponent) - digits));
    return isnan(error) ? INFINITY : error;
}

static double ulps_f32(float got, long double exact) {
    return ulps(got, exact, (float)exact, FLT_MANT_DIG, FLT_MIN_EXP);
}
static double ulps_f64(double got, long double exact) {
    return ulps(got, exact, (double)exact, DBL_MANT_DIG, DBL_MIN_EXP);
}

static void expect(const char *name, double x, double error, double limit) {
    if (!(error <= limit)) ck_abort_msg("%s at %a is off by %g, over the limit of %g", name, x, error, limit);
}

START_TEST(functions_are_within_their_stated_ulps) {
    const function *f = &functions[_i];
    for (int i = 0; i < SAMPLES; i++) {
        const double x = sample(i);
        if (isfinite(x) && fabs(x) > f->largest) continue;
        expect(f->name, x, ulps_f64(f->f64(x), f->exact(x)), f->f64_ulps);
        expect(f->name, (float)x, ulps_f32(f->f32((float)x), f->exact((float)x)), f->f32_ulps);
    }
}
END_TEST

START_TEST(activations_are_within_their_stated_errors) {
    const function *f = &activations[_i];
    ck_assert(isnan(f->f32(NAN)) && isnan(f->f64(NAN)));
    ck_assert(f->f32(INFINITY) == INFINITY && f->f64(INFINITY) == INFINITY);
    for (int i = 0; i < SAMPLES; i++) {
        const float x = (float)sample(i);
        if (!(fabsf(x) <= f->largest)) continue;
        const double size = fmaxf(fabsf(x), FLT_MIN);
        expect(f->name, x, (double)fabsl(f->f32(x) - f->exact(x)) / (size * FLT_EPSILON), f->f32_ulps);
        expect(f->name, x, (double)fabsl(f->f64(x) - f->exact(x)) / (size * DBL_EPSILON), f->f64_ulps);
    }
}
END_TEST

static void check_pow(double x, double y) {
    expect("pow", x, ulps_f64(twk_pow_f64(x, y), powl(x, y)), 3);
    expect("pow", (float)x, ulps_f32(twk_pow_f32((float)x, (float)y), powl((float)x, (float)y)), 1);
}

START_TEST(pow_is_within_its_stated_ulps) {
    for (size_t i = 0; i < TWI_COUNT(specials); i++)
        for (size_t j = 0; j < TWI_COUNT(specials); j++) check_pow(specials[i], specials[j]);
    for (int i = (int)TWI_COUNT(specials); i < SAMPLES; i++) {
        const double x = sample(i);
        const double y = (fraction(i, 0.5698402909980532) - 0.5) * (i % 2 ? 1400 : 170) / log(fabs(x));
        check_pow(x, x < 0 ? rint(y) : y);
    }
}
END_TEST

START_TEST(sine_and_cosine_give_nan_past_their_range) {
    ck_assert(isnan(twk_sin_f64(0x1p48)) && isnan(twk_cos_f32(-0x1p48F)));
    ck_assert_double_eq_tol(twk_sin_f64(0x1p48 - 1), sin(0x1p48 - 1), 1e-15);
}
END_TEST

START_TEST(fmin_and_fmax_ignore_nan) {
    ck_assert(twk_fmin_f32(NAN, 2) == 2 && twk_fmin_f32(2, NAN) == 2 && twk_fmin_f32(1, 2) == 1);
    ck_assert(twk_fmax_f64(NAN, 2) == 2 && twk_fmax_f64(2, NAN) == 2 && twk_fmax_f64(1, 2) == 2);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("kernel maths");
    TCase *tests = tcase_create("against libm");
    tcase_add_loop_test(tests, functions_are_within_their_stated_ulps, 0, TWI_COUNT(functions));
    tcase_add_loop_test(tests, activations_are_within_their_stated_errors, 0, TWI_COUNT(activations));
    tcase_add_test(tests, pow_is_within_its_stated_ulps);
    tcase_add_test(tests, sine_and_cosine_give_nan_past_their_range);
    tcase_add_test(tests, fmin_and_fmax_ignore_nan);
    suite_add_tcase(suite, tests);
    return suite;
}

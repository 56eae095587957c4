/* The kernels' conversions, against each format's definition. */
#include <check.h>
#include <math.h>

#include "base/arith.h"
#include "base/dtype.h"
#include "common/convert.h"

typedef struct format {
    int dtype, bits, mantissa, bias;
    unsigned largest; /* the bits of the largest finite value */
    bool saturates, has_negative_zero;
} format;

static const format formats[] = {
    {TWK_F16, 16, 10, 15, 0x7bff, false, true}, {TWK_BF16, 16, 7, 127, 0x7f7f, false, true},
    {TWK_E4M3, 8, 3, 7, 0x7e, true, true},      {TWK_E5M2, 8, 2, 15, 0x7b, true, true},
    {TWK_E4M3FNUZ, 8, 3, 8, 0x7f, true, false}, {TWK_E5M2FNUZ, 8, 2, 16, 0x7f, true, false}};

static double value_of(const format *f, unsigned bits) {
    const unsigned exponent = bits >> f->mantissa, fraction = bits & ((1U << f->mantissa) - 1);
    return ldexp(fraction + (exponent ? 1U << f->mantissa : 0), (int)twi_max(exponent, 1) - f->bias - f->mantissa);
}

static void expect_encoding(const format *f, double x, unsigned bits) {
    const unsigned negative = bits | (bits || f->has_negative_zero ? 1U << (f->bits - 1) : 0);
    const bool is_f32 = (float)x == x;
    if (twk_encode_f64(x, f->dtype) != bits || twk_encode_f64(-x, f->dtype) != negative ||
        (is_f32 && (twk_encode((float)x, f->dtype) != bits || twk_encode((float)-x, f->dtype) != negative)))
        ck_abort_msg("%a as %s should be %#x", x, tw_dtype_name(f->dtype), bits);
}

START_TEST(every_value_and_every_tie_converts_exactly) {
    const format *f = &formats[_i];
    for (unsigned bits = 0; bits <= f->largest; bits++) {
        const double x = value_of(f, bits), tie = (x + value_of(f, bits + 1)) / 2;
        const unsigned next = bits + (bits < f->largest || !f->saturates);
        if (twk_decode(bits, f->dtype) != x || (bits && twk_decode(bits | 1U << (f->bits - 1), f->dtype) != -x))
            ck_abort_msg("%#x as %s should be %a", bits, tw_dtype_name(f->dtype), x);
        expect_encoding(f, x, bits);
        expect_encoding(f, tie, bits % 2 ? next : bits);
        expect_encoding(f, nextafter(tie, 0), bits); /* which two roundings would get wrong */
        expect_encoding(f, nextafter(tie, INFINITY), next);
    }
}
END_TEST

START_TEST(overflow_saturates_or_is_infinite_and_nan_stays) {
    const format *f = &formats[_i];
    expect_encoding(f, 1e300, f->largest + !f->saturates);
    expect_encoding(f, INFINITY, f->largest + (!f->saturates || f->dtype == TWK_E5M2));
    expect_encoding(f, 1e-300, 0);
    ck_assert(isnan(twk_round_f32(twk_f32_from_bits(0x7f800001), f->dtype)));
    ck_assert(isnan(twk_round_f32(twk_f32_from_bits(0xffffffff), f->dtype)));
    ck_assert(isnan(twk_round_f64(NAN, f->dtype)));
}
END_TEST

START_TEST(integers_round_to_even_and_saturate_or_wrap) {
    ck_assert_int_eq(twk_f32_to_i8(2.5F), 2);
    ck_assert_int_eq(twk_f32_to_i8(-3.5F), -4);
    ck_assert_int_eq(twk_f32_to_i8(127.5F), 127);
    ck_assert_int_eq(twk_f32_to_i8(-INFINITY), -128);
    ck_assert_int_eq(twk_f32_to_i8(NAN), 0);
    ck_assert_int_eq(twk_f32_to_i32(0x1p31F), INT32_MIN);
    ck_assert_int_eq(twk_f32_to_i32(-0x1p32F - 512), -512);
    ck_assert_int_eq(twk_f32_to_i32(INFINITY), INT32_MAX);
    ck_assert_int_eq(twk_f32_to_i32(0x1p31F - 128), INT32_MAX - 127);
    ck_assert_int_eq(twk_f32_to_i32(NAN), 0);
    ck_assert_int_eq(twk_f64_to_i32(-0x1p40 - 2.5), -2);
    ck_assert_int_eq(twk_f64_to_i32(-INFINITY), INT32_MIN);
    ck_assert_double_eq(twk_round_f64(16790289, TWK_I32), 16790289);
    ck_assert_double_eq(twk_round_f64(2.5 + 1e-12, TWK_I8), 3);
}
END_TEST

START_TEST(sizes_are_the_librarys) {
    for (int dtype = TWK_F64; dtype <= TWK_TF32; dtype++)
        ck_assert_uint_eq(twk_dtype_bytes(dtype), tw_dtype_size(dtype));
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("kernel formats");
    TCase *tests = tcase_create("conversions");
    tcase_add_loop_test(tests, every_value_and_every_tie_converts_exactly, 0, TWI_COUNT(formats));
    tcase_add_loop_test(tests, overflow_saturates_or_is_infinite_and_nan_stays, 0, TWI_COUNT(formats));
    tcase_add_test(tests, integers_round_to_even_and_saturate_or_wrap);
    tcase_add_test(tests, sizes_are_the_librarys);
    suite_add_tcase(suite, tests);
    return suite;
}

/* The matrix instruction selector. */
#include <check.h>
#include <string.h>
#include <tilewright/mma.h>

#include "base/arith.h"

static tw_mma_query query_of(const char *arch, tw_dtype a, int m, int n, int k) {
    return (tw_mma_query){.struct_size = sizeof(tw_mma_query), .arch = arch, .a = a, .m = m, .n = n, .k = k};
}

static const char *name_of(tw_mma_query query) {
    tw_mma_info info = {.struct_size = sizeof info};
    ck_assert_msg(tw_mma_select(&query, &info) == TW_OK, "%s", tw_last_error());
    return info.name;
}

static void expect_refusal(tw_mma_query query, tw_status status, const char *text) {
    tw_mma_info info = {.struct_size = sizeof info};
    ck_assert_int_eq(tw_mma_select(&query, &info), status);
    ck_assert_str_eq(tw_last_error(), text);
    ck_assert_ptr_null(info.name);
}

static const struct selection {
    const char *arch;
    tw_dtype a;
    int m, n, k;
    const char *name;
} selections[] = {
    /* Exactly its M and N, with the longest K that fits. */
    {"gfx942", TW_F16, 32, 32, 64, "v_mfma_f32_32x32x8_f16"},
    {"gfx950", TW_F16, 16, 16, 64, "v_mfma_f32_16x16x32_f16"},
    {"gfx950", TW_F16, 16, 16, 48, "v_mfma_f32_16x16x16_f16"},
    {"gfx90a", TW_BF16, 16, 16, 8, "v_mfma_f32_16x16x8bf16"},
    {"sm_90a", TW_F64, 16, 8, 16, "mma.sync.aligned.m16n8k16.row.col.f64.f64.f64.f64"},
    {"sm_90a", TW_BF16, 64, 72, 32, "wgmma.mma_async.sync.aligned.m64n72k16.f32.bf16.bf16"},
    /* Otherwise the highest rate, and 16x16 before 32x32. */
    {"gfx942", TW_F16, 64, 64, 32, "v_mfma_f32_16x16x16_f16"},
    {"gfx942", TW_F16, 64, 64, 8, "v_mfma_f32_32x32x8_f16"},
    {"gfx950", TW_F16, 64, 64, 16, "v_mfma_f32_32x32x16_f16"},
    {"gfx90a", TW_BF16, 64, 32, 16, "v_mfma_f32_16x16x16bf16_1k"},
    {"gfx942", TW_TF32, 48, 16, 8, "v_mfma_f32_16x16x8_xf32"},
    {"gfx1101", TW_I8, 32, 64, 32, "v_wmma_i32_16x16x16_iu8"},
    {"sm_80", TW_I8, 64, 64, 64, "mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32"},
    {"sm_80", TW_F64, 32, 32, 16, "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64"},
    {"sm_90a", TW_F16, 32, 32, 16, "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32"},
    {"sm_90a", TW_F16, 128, 256, 64, "wgmma.mma_async.sync.aligned.m64n256k16.f32.f16.f16"},
};

START_TEST(picks_the_best_instruction_that_tiles_the_fragment) {
    const struct selection *each = &selections[_i];
    ck_assert_str_eq(name_of(query_of(each->arch, each->a, each->m, each->n, each->k)), each->name);
}
END_TEST

START_TEST(b_and_the_accumulator_may_have_types_of_their_own) {
    tw_mma_query mixed = query_of("gfx1201", TW_E4M3, 16, 16, 16);
    mixed.b = TW_E5M2;
    ck_assert_str_eq(name_of(mixed), "v_wmma_f32_16x16x16_fp8_bf8");
    tw_mma_query narrow = query_of("gfx1100", TW_F16, 16, 16, 16);
    narrow.accumulator = TW_F16;
    ck_assert_str_eq(name_of(narrow), "v_wmma_f16_16x16x16_f16");
}
END_TEST

START_TEST(says_when_no_instruction_serves) {
    expect_refusal(query_of("gfx1030", TW_F16, 16, 16, 16), TW_ERROR_UNSUPPORTED,
                   "gfx1030 has no matrix instruction for f16 times f16 into f32; use plain FMAs");
    expect_refusal(query_of("gfx942", TW_E4M3, 16, 16, 32), TW_ERROR_UNSUPPORTED,
                   "gfx942 has no matrix instruction for e4m3 times e4m3 into f32; use plain FMAs");
    expect_refusal(query_of("gfx942", TW_F16, 24, 16, 16), TW_ERROR_UNSUPPORTED,
                   "no matrix instruction of gfx942 tiles a 24x16x16 fragment of f16; the smallest is 16x16x16");
}
END_TEST

START_TEST(a_bad_query_is_refused_with_its_fault) {
    expect_refusal(query_of("gfx9000", TW_F16, 16, 16, 16), TW_ERROR_NOT_FOUND, "no arch is called \"gfx9000\"");
    expect_refusal(query_of(NULL, TW_F16, 16, 16, 16), TW_ERROR_ARGUMENT, "the query's arch is null");
    expect_refusal(query_of("gfx942", TW_F16, 16, 0, 16), TW_ERROR_ARGUMENT,
                   "a fragment's m, n and k must be positive, not 16x0x16");
    expect_refusal(query_of("gfx942", TW_DTYPE_DEFAULT, 16, 16, 16), TW_ERROR_ARGUMENT,
                   "the query's a is 0, which is not a type");
    const tw_mma_query query = query_of("gfx942", TW_F16, 16, 16, 16);
    ck_assert_int_eq(tw_mma_select(&query, NULL), TW_ERROR_ARGUMENT);
    ck_assert_int_eq(tw_mma_select(NULL, &(tw_mma_info){.struct_size = sizeof(tw_mma_info)}), TW_ERROR_ARGUMENT);
}
END_TEST

START_TEST(every_row_is_the_answer_for_its_own_shape) {
    tw_mma_info row = {.struct_size = sizeof row};
    ck_assert_uint_gt(tw_mma_count(), 80);
    for (size_t i = 0; i < tw_mma_count(); i++) {
        ck_assert_int_eq(tw_mma_get(i, &row), TW_OK);
        tw_mma_query query = query_of(row.arch, row.a, row.m, row.n, row.k);
        query.b = row.b;
        query.accumulator = row.accumulator;
        ck_assert_str_eq(name_of(query), row.name);
    }
    ck_assert_int_eq(tw_mma_get(tw_mma_count(), &row), TW_ERROR_ARGUMENT);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("mma");
    TCase *tests = tcase_create("selector");
    tcase_add_loop_test(tests, picks_the_best_instruction_that_tiles_the_fragment, 0, TWI_COUNT(selections));
    tcase_add_test(tests, b_and_the_accumulator_may_have_types_of_their_own);
    tcase_add_test(tests, says_when_no_instruction_serves);
    tcase_add_test(tests, a_bad_query_is_refused_with_its_fault);
    tcase_add_test(tests, every_row_is_the_answer_for_its_own_shape);
    suite_add_tcase(suite, tests);
    return suite;
}

/* What small integers cannot show of the CPU's vector kernels: long sums, NaN and infinity. Each problem runs in every
 * way that the instances in question offer. */
#include <math.h>

#include "support/support.h"

typedef void checker(const void *e, const char *way);

/* Runs the direct candidates whose names have `word`, on up to three threads. */
static void check_each_way(const char *text, const char *word, tw_run_args args, size_t e_bytes, checker *check) {
    tw_device *cpu;
    tw_ranking *ranking;
    tw_problem *problem = parsed(text);
    tw_plan_options options = {.struct_size = sizeof options, .threads = 3, .tuning = TW_TUNING_MODEL};
    assert_ok(tw_device_open("cpu", &cpu));
    assert_ok(tw_rank(cpu, problem, &options, &ranking));
    int runs = 0;
    for (size_t i = 0; i < tw_ranking_count(ranking); i++) {
        tw_candidate candidate = {.struct_size = sizeof candidate};
        assert_ok(tw_ranking_get(ranking, i, &candidate));
        options.instance = tw_instance_name(candidate.instance);
        options.choice = candidate.choice;
        if (!strstr(options.instance, word) || strstr(options.choice, "route=")) continue;
        tw_plan *plan;
        assert_ok(tw_plan_create(cpu, problem, &options, &plan));
        args.struct_size = sizeof args;
        args.workspace_size = tw_plan_workspace_size(plan);
        args.workspace = malloc(args.workspace_size + 1);
        args.e = memset(malloc(e_bytes), 0x55, e_bytes);
        assert_ok(tw_plan_run(plan, &args));
        char way[400];
        (void)snprintf(way, sizeof way, "%s on %s %s", text, options.instance, options.choice);
        check(args.e, way);
        free(args.e);
        free(args.workspace);
        tw_plan_destroy(plan);
        runs++;
    }
    ck_assert_int_gt(runs, 0);
    tw_ranking_destroy(ranking);
    tw_problem_destroy(problem);
    tw_device_close(cpu);
}

enum { TERMS = 400001, SUMS = 3 };

/* Equal terms are the worst for a chain of additions, since its errors all lean one way. The chains of 16 in NumPy's
 * pairwise sum are off by a few units of roundoff, and one chain of them all by thousands. */
static const double ROUNDOFFS = 6;

static void check_f32_sums(const void *e, const char *way) {
    for (int i = 0; i < SUMS; i++)
        ck_assert_msg(fabs(((const float *)e)[i] / (TERMS * (double)0.1F) - 1) <= ROUNDOFFS * 0x1p-24, "%s", way);
}

static void check_f64_sums(const void *e, const char *way) {
    for (int i = 0; i < SUMS; i++)
        ck_assert_msg(fabsl(((const double *)e)[i] / (TERMS * (long double)0.1) - 1) <= ROUNDOFFS * 0x1p-53, "%s", way);
}

static const char *const long_sums[] = {"reduce sk->s", "reduce ks->s", "reduce sk->s a.strides=0,0"};

START_TEST(long_sums_are_as_accurate_as_pairwise_ones) {
    static float singles[SUMS * TERMS];
    static double doubles[SUMS * TERMS];
    for (int i = 0; i < SUMS * TERMS; i++) singles[i] = (float)(doubles[i] = 0.1);
    char text[100];
    (void)snprintf(text, sizeof text, "%s s=%d k=%d dtype=f32", long_sums[_i], SUMS, TERMS);
    check_each_way(text, "thin", (tw_run_args){.a = singles}, SUMS * sizeof(float), check_f32_sums);
    (void)snprintf(text, sizeof text, "%s s=%d k=%d dtype=f64", long_sums[_i], SUMS, TERMS);
    check_each_way(text, "thin", (tw_run_args){.a = doubles}, SUMS * sizeof(double), check_f64_sums);
}
END_TEST

enum { PERIOD = 1009, PERIODS = 600 };

static void check_sum_of_squares(const void *e, const char *way) {
    ck_assert_msg(*(const double *)e == PERIODS * ((PERIOD - 1.0) * PERIOD * (2 * PERIOD - 1) / 6), "%s", way);
}

START_TEST(a_row_that_is_read_in_several_streams_counts_each_term_once) {
    static double a[PERIOD * PERIODS];
    for (int i = 0; i < PERIOD * PERIODS; i++) a[i] = i % PERIOD;
    check_each_way("contraction k,k-> k=605400 dtype=f64", "thin", (tw_run_args){.a = a, .b = a}, sizeof *a,
                   check_sum_of_squares);
}
END_TEST

START_TEST(a_dot_kernel_leaves_long_f32_sums_to_others) {
    tw_device *cpu;
    assert_ok(tw_device_open("cpu", &cpu));
    tw_problem *longest = parsed("reduce sk->s s=9 k=8192"), *longer = parsed("reduce sk->s s=9 k=8193");
    int dots = 0;
    for (size_t i = 0; i < tw_instance_count(); i++) {
        const tw_instance *instance = tw_instance_at(i);
        if (!strstr(tw_instance_name(instance), "_dot_f32") || tw_instance_supports(instance, cpu, longest, NULL))
            continue;
        assert_fails(tw_instance_supports(instance, cpu, longer, NULL), TW_ERROR_UNSUPPORTED,
                     "an f32 reduction of more than 8192 terms would lose digits");
        dots++;
    }
    if (dots == 0) puts("skipped: this processor runs no f32 dot instance of this build");
    tw_problem_destroy(longest);
    tw_problem_destroy(longer);
    tw_device_close(cpu);
}
END_TEST

enum { ROWS = 5, LENGTH = 9001 };

static const struct {
    const char *op;
    double expected[ROWS];
} reductions[] = {
    {"max", {-1, NAN, INFINITY, -2, -INFINITY}},
    {"min", {-2, NAN, -2, -7, -INFINITY}},
    {"sum", {-2 * LENGTH + 1, NAN, INFINITY, -2 * LENGTH - 5, -INFINITY}},
};

static const double *expected;

static void check_reduction(const void *e, const char *way) {
    for (int i = 0; i < ROWS; i++) {
        const double x = ((const double *)e)[i];
        ck_assert_msg(isnan(expected[i]) ? isnan(x) : x == expected[i], "row %d is %g: %s", i, x, way);
    }
}

START_TEST(a_reduction_sees_one_odd_element_anywhere) {
    static const int places[] = {0, 4100, LENGTH - 1};
    static const double odd[ROWS] = {-1, NAN, INFINITY, -7, -INFINITY};
    static double a[ROWS][LENGTH];
    char text[100];
    (void)snprintf(text, sizeof text, "reduce rk->r r=%d k=%d dtype=f64 op=%s", ROWS, LENGTH, reductions[_i].op);
    expected = reductions[_i].expected;
    for (size_t p = 0; p < TWI_COUNT(places); p++) {
        for (int row = 0; row < ROWS; row++)
            for (int k = 0; k < LENGTH; k++) a[row][k] = k == places[p] || row == ROWS - 1 ? odd[row] : -2;
        check_each_way(text, "thin", (tw_run_args){.a = a}, ROWS * sizeof(double), check_reduction);
    }
}
END_TEST

enum { SIDE = 9 };

static void check_infinite_real_parts(const void *e, const char *way) {
    const float *parts = e;
    for (int i = 0; i < 2 * SIDE * SIDE; i += 2)
        ck_assert_msg(parts[i] == INFINITY && parts[i + 1] == 6 * SIDE, "%s", way);
}

START_TEST(a_real_factor_keeps_an_infinite_part_from_the_other) {
    float reals[SIDE * SIDE], complexes[SIDE * SIDE][2];
    for (int i = 0; i < SIDE * SIDE; i++) reals[i] = 2, complexes[i][0] = INFINITY, complexes[i][1] = 3;
    check_each_way("contraction mk,kn->mn m=9 n=9 k=9 dtype=c64 a.dtype=f32", "c64",
                   (tw_run_args){.a = reals, .b = complexes}, sizeof complexes, check_infinite_real_parts);
    check_each_way("contraction mk,kn->mn m=9 n=9 k=9 dtype=c64 b.dtype=f32", "c64",
                   (tw_run_args){.a = complexes, .b = reals}, sizeof complexes, check_infinite_real_parts);
}
END_TEST

enum { CODES = 256 };

static const char *const byte_floats[] = {"e4m3", "e5m2", "e4m3fnuz", "e5m2fnuz"};
static float decoded[CODES];

static void check_decoded(const void *e, const char *way) {
    for (int code = 0; code < CODES; code++) {
        const float x = ((const float *)e)[code];
        ck_assert_msg(isnan(decoded[code]) ? isnan(x) : x == decoded[code], "code %d is %g: %s", code, x, way);
    }
}

START_TEST(every_8_bit_float_is_read_as_the_reference_reads_it) {
    unsigned char codes[CODES];
    for (int code = 0; code < CODES; code++) codes[code] = (unsigned char)code;
    char text[100];
    (void)snprintf(text, sizeof text, "contraction a->a a=%d dtype=%s e.dtype=f32", CODES, byte_floats[_i]);
    tw_problem *problem = parsed(text);
    assert_ok(tw_reference_run(problem, &(tw_run_args){.struct_size = sizeof(tw_run_args), .a = codes, .e = decoded}));
    tw_problem_destroy(problem);
    check_each_way(text, "_f32_", (tw_run_args){.a = codes}, sizeof decoded, check_decoded);
}
END_TEST

enum { FACTORS = 1003 };

static void check_wrapped(const void *e, const char *way) {
    ck_assert_msg(*(const uint64_t *)e == FACTORS * (0x123456789abcdefU * (uint64_t)-0x100000003), "%s", way);
}

START_TEST(sums_of_i64_products_keep_their_low_bits) {
    int64_t a[FACTORS], b[FACTORS];
    for (int i = 0; i < FACTORS; i++) a[i] = 0x123456789abcdef, b[i] = -0x100000003;
    check_each_way("contraction k,k-> k=1003 dtype=i64", "", (tw_run_args){.a = a, .b = b}, sizeof *a, check_wrapped);
}
END_TEST

Suite *test_suite(void) {
    TCase *tests;
    Suite *suite = scratch_suite("cpu_numbers", &tests);
    tcase_set_timeout(tests, 60);
    add_table_test(tests, long_sums_are_as_accurate_as_pairwise_ones, long_sums);
    add_table_test(tests, a_reduction_sees_one_odd_element_anywhere, reductions);
    tcase_add_test(tests, a_row_that_is_read_in_several_streams_counts_each_term_once);
    tcase_add_test(tests, a_dot_kernel_leaves_long_f32_sums_to_others);
    tcase_add_test(tests, a_real_factor_keeps_an_infinite_part_from_the_other);
    add_table_test(tests, every_8_bit_float_is_read_as_the_reference_reads_it, byte_floats);
    tcase_add_test(tests, sums_of_i64_products_keep_their_low_bits);
    return suite;
}

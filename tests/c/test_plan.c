/* The registry and plans, through the public API on the CPU. */
#include "support/support.h"

static tw_device *cpu;
static tw_plan *plan;

static void open_cpu(void) { assert_ok(tw_device_open("cpu", &cpu)); }

static void close_cpu(void) {
    tw_plan_destroy(plan);
    tw_device_close(cpu);
}

static tw_status make_plan(const char *text, tw_plan_options options) {
    tw_problem *problem = parsed(text);
    options.struct_size = sizeof options;
    tw_plan_destroy(plan);
    const tw_status status = tw_plan_create(cpu, problem, &options, &plan);
    tw_problem_destroy(problem);
    return status;
}

#define PLAN(text, ...) make_plan(text, (tw_plan_options){.struct_size = 0, __VA_ARGS__})
#define RUN(...) tw_plan_run(plan, &(tw_run_args){.struct_size = sizeof(tw_run_args), __VA_ARGS__})

static const tw_instance *first_instance(tw_op op, tw_dtype dtype) {
    const tw_instance_filter filter = {sizeof filter, op, dtype, "generic", NULL};
    const tw_instance *instances[2];
    size_t count;
    assert_ok(tw_instance_list(&filter, instances, 2, &count));
    ck_assert_uint_gt(count, 1);
    return instances[strcmp(tw_instance_parameter(instances[0], "family"), "extremum") == 0]; /* which sums nothing */
}

START_TEST(every_instance_is_found_by_its_own_name) {
    ck_assert_uint_gt(tw_instance_count(), 0);
    for (size_t i = 0; i < tw_instance_count(); i++) {
        const tw_instance *instance = tw_instance_at(i), *found;
        assert_ok(tw_instance_find(tw_instance_name(instance), &found));
        ck_assert_ptr_eq(found, instance);
        const char *const keys[] = {"op", "arch", "family", "dtype", "tile"};
        for (size_t k = 0; k < TWI_COUNT(keys); k++) ck_assert_ptr_nonnull(tw_instance_parameter(instance, keys[k]));
    }
    ck_assert_ptr_null(tw_instance_at(tw_instance_count()));
}
END_TEST

START_TEST(filters_narrow_the_list_and_refuse_unknown_values) {
    const tw_instance *instance = first_instance(TW_CONTRACTION, TW_F64);
    ck_assert_str_eq(tw_instance_parameter(instance, "dtype"), "f64");
    ck_assert_str_eq(tw_instance_parameter(instance, "arch"), "generic");
    size_t count;
    assert_fails(tw_instance_list(&(tw_instance_filter){sizeof(tw_instance_filter), .layout = "nn"}, NULL, 0, &count),
                 TW_ERROR_NOT_FOUND, "'nn' is not a layout; use mk_nk, mk_kn, km_nk or km_kn");
    assert_fails(
        tw_instance_list(&(tw_instance_filter){sizeof(tw_instance_filter), .arch = "gfx1031"}, NULL, 0, &count),
        TW_ERROR_NOT_FOUND,
        "this build has no instances for gfx1031; configure with -DTW_ARCHS=gfx1031, or load the pack of "
        "`tilewright-codegen build --arch gfx1031`");
}
END_TEST

START_TEST(an_instance_says_why_it_declines) {
    const tw_instance *instance = first_instance(TW_CONTRACTION, TW_F64);
    tw_problem *f64 = parsed("contraction mk,kn->mn m=4 n=5 k=6 dtype=f64"), *f32 = parsed("contraction k,k-> k=6");
    assert_ok(tw_instance_supports(instance, cpu, f64, NULL));
    assert_fails(tw_instance_supports(instance, cpu, f32, NULL), TW_ERROR_UNSUPPORTED, "its type is f64, not f32");
    assert_fails(tw_instance_supports(first_instance(TW_TRANSPOSE, TW_F32), cpu, f32, NULL), TW_ERROR_UNSUPPORTED,
                 "its op is transpose, not contraction");
    tw_problem_destroy(f64);
    tw_problem_destroy(f32);
}
END_TEST

START_TEST(a_plan_by_name_uses_that_instance) {
    const tw_instance *instance = first_instance(TW_CONTRACTION, TW_F64);
    assert_ok(PLAN("contraction mk,kn->mn m=40 n=50 k=60 dtype=f64", .instance = tw_instance_name(instance)));
    ck_assert_ptr_eq(tw_plan_instance(plan), instance);
    ck_assert_int_eq(PLAN("contraction k,k-> k=6", .instance = tw_instance_name(instance)), TW_ERROR_UNSUPPORTED);
    ck_assert_int_eq(PLAN("contraction k,k-> k=6 dtype=f64", .instance = tw_instance_name(instance), .choice = "x=1"),
                     TW_ERROR_UNSUPPORTED);
    assert_fails(PLAN("contraction k,k-> k=6", .instance = "nope"), TW_ERROR_NOT_FOUND,
                 "no instance in this build is called 'nope'");
    ck_assert_ptr_null(plan);
}
END_TEST

START_TEST(bad_arguments_leave_e_as_it_was) {
    float a[2][3] = {{1, 2, 3}, {4, 5, 6}}, b[4] = {1, 10, 100}, e[2] = {7, 7};
    assert_ok(PLAN("contraction mk,k->m m=2 k=3"));
    assert_fails(RUN(.a = a, .e = e), TW_ERROR_ARGUMENT, "the pointer to B is null");
    assert_fails(RUN(.a = a, .b = (char *)b + 1, .e = e), TW_ERROR_ARGUMENT,
                 "the pointer to B is not aligned to its f32 elements");
    assert_fails(RUN(.a = a, .b = b, .e = a[1]), TW_ERROR_ARGUMENT, "E overlaps A; only a D can be E itself");
    assert_fails(RUN(.a = a, .b = b, .e = e, .alpha = &(tw_scalar){2, 0}), TW_ERROR_ARGUMENT,
                 "alpha is given, but the problem has no op, such as scale, that uses it");
    assert_fails(RUN(.a = a, .b = b, .e = e, .length = &(int64_t){2}), TW_ERROR_ARGUMENT,
                 "a length is given, but no mode of the problem is a range");
    assert_fails(RUN(.a = a, .b = b, .e = e, .workspace_size = 8), TW_ERROR_ARGUMENT,
                 "workspace is null, but workspace_size is 8");
    ck_assert(e[0] == 7 && e[1] == 7 && a[1][0] == 4);
    assert_ok(RUN(.a = a, .b = b, .e = e));
    ck_assert(e[0] == 321 && e[1] == 654);
}
END_TEST

START_TEST(a_missing_device_is_explained) {
    tw_device *device;
    assert_fails(tw_device_open("tpu:0", &device), TW_ERROR_NOT_FOUND,
                 "'tpu:0' is not a device; use cpu, hip:N or cuda:N");
    ck_assert_int_eq(tw_device_open("cuda:63", &device), TW_ERROR_NO_DEVICE);
    ck_assert_int_eq(tw_device_open("hip:63", &device), TW_ERROR_NO_DEVICE);
    ck_assert_ptr_null(device);
}
END_TEST

START_TEST(a_stand_in_ranks_but_does_not_plan) {
    tw_device *device;
    tw_ranking *ranking;
    tw_problem *problem = parsed("contraction mk,kn->mn m=40 n=50 k=60");
    assert_ok(tw_device_open_arch("generic", &device));
    assert_ok(tw_rank(device, problem, NULL, &ranking));
    ck_assert_uint_gt(tw_ranking_count(ranking), 0);
    assert_fails(tw_plan_create(device, problem, NULL, &plan), TW_ERROR_NO_DEVICE,
                 "the stand-in for generic ranks instances, but cannot run them");
    tw_ranking_destroy(ranking);
    tw_problem_destroy(problem);
    tw_device_close(device);
}
END_TEST

START_TEST(workspace_stays_within_its_limit) {
    assert_ok(PLAN("contraction mk,kn->mn m=300 n=300 k=300 dtype=c64"));
    const size_t unlimited = tw_plan_workspace_size(plan), limits[] = {unlimited - 1, 1000, 0};
    ck_assert_uint_gt(unlimited, 1000);
    for (size_t i = 0; i < TWI_COUNT(limits); i++) {
        assert_ok(PLAN("contraction mk,kn->mn m=300 n=300 k=300 dtype=c64", .workspace_limit = &limits[i]));
        ck_assert_uint_le(tw_plan_workspace_size(plan), limits[i]);
    }
}
END_TEST

static const char *const ranges[] = {
    "contraction bmk,bkn->bmn b=2 m=0..100 n=9 k=7 d0=m epilogue=add",
    "contraction km,kn->mn m=5 n=9 k=0..100",
    "contraction km,nk->nm m=0..100 n=5 k=3 dtype=c64 a.strides=100,1",
    "contraction im,mk->k i=0..100 m=4 k=5",
    "transpose hw->wh h=0..100 w=11",
    "elementwise mn,m->mn m=0..100 n=3",
};

START_TEST(a_range_takes_every_length) {
    enum { ELEMENTS = 2048 };
    static float in[ELEMENTS], e[ELEMENTS], expected[ELEMENTS];
    uint64_t seed = 1;
    for (int i = 0; i < ELEMENTS; i++) in[i] = (float)draw(&seed, 7) - 3;
    assert_ok(PLAN(ranges[_i]));
    tw_problem *problem = parsed(ranges[_i]);
    char *workspace = malloc(tw_plan_workspace_size(plan) + 1);
    for (int64_t length = 0; length <= 100; length++) {
        for (int i = 0; i < ELEMENTS; i++) e[i] = expected[i] = 99;
        tw_run_args args = {.struct_size = sizeof args,
                            .a = in,
                            .b = in + 64 + length % 3,
                            .d = {in},
                            .e = expected,
                            .length = &length};
        assert_ok(tw_reference_run(problem, &args));
        args.e = e;
        args.workspace = workspace + 1;
        args.workspace_size = length % 5 ? tw_plan_workspace_size(plan) : 0;
        assert_ok(tw_plan_run(plan, &args));
        int wrong = 0;
        for (int i = 0; i < ELEMENTS; i++) wrong += e[i] != expected[i];
        ck_assert_msg(wrong == 0, "%d elements differ at length %d", wrong, (int)length);
    }
    ck_assert_int_eq(RUN(.a = in, .b = in, .d = {in}, .e = e, .length = &(int64_t){101}), TW_ERROR_ARGUMENT);
    ck_assert_ptr_nonnull(strstr(tw_last_error(), "=101 is outside the range 0..100"));
    free(workspace);
    tw_problem_destroy(problem);
}
END_TEST

/* The short lengths share their memos with long ones, whose winners need not take them. */
START_TEST(a_long_range_remembers_each_length_apart) {
    enum { LONGEST = 20000, DEPTH = 16 };
    static float a[LONGEST * DEPTH], e[LONGEST];
    for (int i = 0; i < LONGEST * DEPTH; i++) a[i] = 1;
    assert_ok(PLAN("contraction mk,k->m m=1..20000 k=16"));
    const int64_t lengths[] = {1, 8193, 1, 16385, 8193, 8193, 8192, LONGEST, 3616};
    void *workspace = malloc(tw_plan_workspace_size(plan) + 1);
    for (size_t i = 0; i < sizeof lengths / sizeof *lengths; i++) {
        memset(e, 0, sizeof e);
        assert_ok(RUN(.a = a, .b = a, .e = e, .length = &lengths[i], .workspace = workspace,
                      .workspace_size = tw_plan_workspace_size(plan)));
        int wrong = 0;
        for (int m = 0; m < LONGEST; m++) wrong += e[m] != (m < lengths[i] ? (float)DEPTH : 0);
        ck_assert_int_eq(wrong, 0);
    }
    free(workspace);
}
END_TEST

START_TEST(the_log_has_each_problem_that_ran_once) {
    float a[8] = {0}, e[8];
    setenv("TW_LOG", scratch_path("log.txt"), 1);
    assert_ok(PLAN("transpose a->a a=7"));
    for (int i = 0; i < 4; i++) {
        assert_ok(PLAN(i % 2 ? "transpose a->a a=1..8" : "transpose ab->ba a=2 b=3", .alignment = i % 2 ? 4 : 0,
                       .threads = 1 + i % 2));
        assert_ok(RUN(.a = a, .e = e));
    }
    char text[256] = {0};
    FILE *log = fopen(scratch_path("log.txt"), "r");
    ck_assert_uint_gt(fread(text, 1, sizeof text - 1, log), 0);
    fclose(log);
    ck_assert_str_eq(text, "transpose ab->ba a=2 b=3 dtype=f32  # tune with --threads 1\n"
                           "transpose a->a a=1..8 dtype=f32  # tune with --threads 2 --alignment 4\n");
}
END_TEST

Suite *test_suite(void) {
    TCase *tests;
    Suite *suite = scratch_suite("plan", &tests);
    tcase_add_checked_fixture(tests, open_cpu, close_cpu);
    tcase_add_test(tests, every_instance_is_found_by_its_own_name);
    tcase_add_test(tests, filters_narrow_the_list_and_refuse_unknown_values);
    tcase_add_test(tests, an_instance_says_why_it_declines);
    tcase_add_test(tests, a_plan_by_name_uses_that_instance);
    tcase_add_test(tests, bad_arguments_leave_e_as_it_was);
    tcase_add_test(tests, a_missing_device_is_explained);
    tcase_add_test(tests, a_stand_in_ranks_but_does_not_plan);
    tcase_add_test(tests, workspace_stays_within_its_limit);
    add_table_test(tests, a_range_takes_every_length, ranges);
    tcase_add_test(tests, a_long_range_remembers_each_length_apart);
    tcase_add_test(tests, the_log_has_each_problem_that_ran_once);
    return suite;
}

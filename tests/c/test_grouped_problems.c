/* Stating grouped contractions, and the checks of their runs. */
#include "support/support.h"

static tw_tensor_desc tensor(int32_t rank, const int64_t *lengths) {
    return (tw_tensor_desc){.struct_size = sizeof(tw_tensor_desc), .rank = rank, .lengths = lengths};
}

START_TEST(the_ranks_give_the_form) {
    const int64_t gmk[] = {2, 3, 5}, gkn[] = {2, 5, 4}, gmn[] = {2, 3, 4}, bias[] = {2, 1, 4};
    const tw_tensor_desc a = tensor(2, gmk + 1), b = tensor(2, gkn + 1), e = tensor(2, gmn + 1), d = tensor(3, bias);
    const tw_tensor_desc as = tensor(3, gmk), bs = tensor(3, gkn), es = tensor(3, gmn), offsets = tensor(1, gmk);
    const struct {
        tw_problem_desc desc;
        const char *text;
    } forms[] = {
        {{.a = &a, .b = &bs, .d = {&d}, .e = &e, .offsets = &offsets, .element_op = "add"},
         "contraction mk,gkn->mn m=3 n=4 k=5 g=2 dtype=f32 d0=gn offsets=g epilogue=add"},
        {{.a = &a, .b = &b, .e = &es, .offsets = &offsets},
         "contraction mk,kn->gmn m=3 n=4 g=2 k=5 dtype=f32 offsets=g"},
        {{.a = &as, .b = &b, .e = &e, .offsets = &offsets, .flags = TW_PROBLEM_KEEP_TAIL},
         "contraction gmk,kn->mn m=3 n=4 g=2 k=5 dtype=f32 offsets=g tail=keep"},
        {{.a = &as, .b = &bs, .e = &es, .flags = TW_PROBLEM_POINTERS},
         "contraction gmk,gkn->gmn g=2 m=3 n=4 k=5 dtype=f32 pointers=g"},
    };
    tw_problem_desc desc = forms[_i].desc;
    desc.struct_size = sizeof desc;
    tw_problem *problem;
    tw_problem_info info = {.struct_size = sizeof info};
    assert_ok(tw_problem_create_grouped(&desc, &problem));
    assert_ok(tw_problem_get_info(problem, &info));
    ck_assert_double_eq(info.flops, desc.offsets ? 120 : 240);
    ck_assert_str_eq(formatted(problem), forms[_i].text);
    ck_assert_str_eq(formatted(parsed(forms[_i].text)), forms[_i].text);
}
END_TEST

static const char *const refusals[][2] = {
    {"gmk,gkn->gmn g=2 offsets=g",
     "with offsets=g, a contraction is mk,gkn->mn, mk,kn->gmn or gmk,kn->mn, with each tensor's modes in any order"},
    {"mk,gkn->mn g=2 offsets=g offsets.dtype=i64", "the offsets are i64, and must be i32"},
    {"mk,gkn->mn g=2 offsets=gm", "the offsets have 2 modes, not one"},
    {"mk,gkn->mn g=65537 offsets=g", "g=65537 is more than 65536, the limit in a grouped contraction"},
    {"mk,kn->mn tail=keep", "only a contraction with offsets or ids has a tail to keep"},
    {"mk,gkn->mn g=2 offsets=g tail=drop", "tail=drop must be zero or keep"},
    {"gmk,gkn->gmn g=2 pointers=m", "pointers=m must name the first mode of E"},
    {"gmk,gkn->gmn g=2 pointers=g offsets=g", "a contraction has offsets or arrays of pointers, not both"},
    {"gmk,gkn->gmn g=2 pointers=g d0=n epilogue=add",
     "arrays of pointers need a contraction like gmk,gkn->gmn, in which every tensor, and so each D, starts with the "
     "mode g"},
};

START_TEST(a_problem_that_is_not_grouped_rightly_is_refused) {
    char text[128];
    tw_problem *problem;
    snprintf(text, sizeof text, "contraction %s m=3 n=4 k=5", refusals[_i][0]);
    assert_fails(tw_problem_parse(text, &problem), TW_ERROR_PROBLEM, refusals[_i][1]);
}
END_TEST

static tw_plan *planned(const tw_problem *problem) {
    tw_device *cpu;
    tw_plan *plan;
    assert_ok(tw_device_open("cpu", &cpu));
    assert_ok(tw_plan_create(cpu, problem, NULL, &plan));
    tw_device_close(cpu);
    return plan;
}

START_TEST(products_have_their_own_sizes_and_bad_ones_are_refused) {
    tw_problem *problem = parsed("contraction gmk,gkn->gmn g=1..9 m=2 n=2 k=3 pointers=g");
    tw_plan *plan = planned(problem);
    float x[] = {1, 2, 3, 4, 5, 6}, first = 0, second[2] = {0};
    const void *inputs[] = {x, x + 1};
    void *outputs[] = {&first, second};
    int32_t sizes[] = {1, 1, 3, 2, 1, 2};
    tw_run_args args = {.struct_size = sizeof args, .a = inputs, .b = inputs, .e = outputs, .length = &(int64_t){2}};
    assert_fails(tw_plan_run(plan, &args), TW_ERROR_ARGUMENT,
                 "sizes is null or misaligned, and this problem has arrays of pointers");
    args.sizes = sizes;
    assert_ok(_i ? tw_reference_run(problem, &args) : tw_plan_run(plan, &args));
    ck_assert(first == 14 && second[0] == 13 && second[1] == 23);

    first = 0;
    sizes[4] = 3;
    assert_fails(tw_plan_run(plan, &args), TW_ERROR_ARGUMENT, "product 1 has n=3, which is not from 0 to 2");
    sizes[4] = 1;
    outputs[1] = NULL;
    assert_fails(tw_plan_run(plan, &args), TW_ERROR_ARGUMENT, "product 1's pointer to E is null");
    ck_assert(first == 0);
    tw_plan_destroy(plan);
    tw_problem_destroy(problem);
}
END_TEST

START_TEST(each_form_is_tuned_and_remembered_apart) {
    tw_problem *problems[] = {parsed("contraction mk,gkn->mn g=3 m=1 n=1 k=9 offsets=g"),
                              parsed("contraction gmk,gkn->gmn g=3 m=8 n=8 k=9 pointers=g"),
                              parsed("contraction mk,gkn->mn g=3 m=1 n=1 k=9")};
    tw_device *cpu;
    assert_ok(tw_device_open("cpu", &cpu));
    const tw_plan_options options = {.struct_size = sizeof options, .threads = 1};
    assert_ok(tw_tune(cpu, (const tw_problem *const *)problems, 2, &options));
    for (int i = 0; i < 3; i++) {
        tw_ranking *ranking;
        tw_candidate best = {.struct_size = sizeof best};
        assert_ok(tw_rank(cpu, problems[i], &options, &ranking));
        assert_ok(tw_ranking_get(ranking, 0, &best));
        ck_assert_int_eq(best.measured_seconds > 0, i < 2);
        tw_ranking_destroy(ranking);
        tw_problem_destroy(problems[i]);
    }
    tw_device_close(cpu);
}
END_TEST

Suite *test_suite(void) {
    TCase *tests;
    Suite *suite = scratch_suite("grouped problems", &tests);
    tcase_set_timeout(tests, 60);
    tcase_add_loop_test(tests, the_ranks_give_the_form, 0, 4);
    add_table_test(tests, a_problem_that_is_not_grouped_rightly_is_refused, refusals);
    tcase_add_loop_test(tests, products_have_their_own_sizes_and_bad_ones_are_refused, 0, 2);
    tcase_add_test(tests, each_form_is_tuned_and_remembered_apart);
    return suite;
}

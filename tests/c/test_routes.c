/* Every route that a problem can take gives the reference's result, whether or not the CPU would choose it. */
#include "problem/problem.h"
#include "rank/rank.h"
#include "support/support.h"

static const struct {
    const char *text;
    int routes;
} problems[] = {
    {"contraction bmk,bkn->mnb b=3 m=9 n=7 k=11", 8},
    {"contraction pmqk,nkq->nmp p=3 m=5 n=7 k=6 q=4 dtype=f16 a.op=square b.op=negate d0=m d1.alias=e "
     "epilogue=add_multiply_relu",
     8},
    {"contraction mk,kn->mn m=9 n=7 k=11 dtype=e4m3 e.dtype=f32 a.strides=-13,1 e.strides=-16,2", 16},
    {"contraction mk,kn->mn m=9 n=7 k=11 dtype=f32 b.dtype=i8 compute=bf16 a.op=scale b.op=abs", 8},
    {"contraction ij,jk->k i=9 j=20 k=7 dtype=bf16 b.op=square epilogue=scale", 16},
    {"contraction imk,jkn->nm i=3 j=4 m=5 n=6 k=7 dtype=i8 e.dtype=i32 d0=n epilogue=add", 16},
    {"contraction i,j-> i=5 j=6 dtype=f64", 16},
    {"contraction mk,kn->mn m=9 n=7 k=11 dtype=c64 epilogue=scale", 16},
    {"contraction km,nk->nm m=9 n=7 k=11 dtype=c128 a.conj=1 a.op=scale", 16},
    {"contraction bmk,bkn->bmn b=2 m=9 n=7 k=11 dtype=c64 a.conj=1 b.conj=1 d0.alias=e epilogue=bilinear", 16},
    {"contraction k,kn->n n=17 k=11 dtype=c64 b.conj=1 e.dtype=c128 epilogue=scale", 16},
    {"contraction imk,kn->mn i=3 m=4 n=5 k=6 dtype=c128 b.conj=1 d0=n d0.conj=1 d1=m d1.dtype=f32 d2= d3.alias=e "
     "epilogue=bilinear_multiply_add_add",
     32},
    {"contraction mk,kn->mn m=9 n=7 k=11 dtype=c64 b.dtype=f16 b.op=square", 16},
    {"contraction imk,kn->nm i=3 m=9 n=7 k=11 dtype=c128 a.dtype=f64 b.conj=1 d0.alias=e epilogue=bilinear", 40},
    {"contraction ab->a a=9 b=7 dtype=c64 a.op=scale", 16},
    {"contraction ab,ba->ab a=9 b=7 dtype=f16 a.op=square", 9},
    {"contraction a,b->ba a=9 b=7 dtype=i8 e.dtype=i32", 9},
    {"contraction ab,b->ab a=9 b=7 dtype=c64 b.dtype=f32 a.conj=1", 18},
    {"contraction ab,b->ab a=9 b=7 compute=bf16", 8},
    {"reduce ab->ba a=9 b=7 op=min a.op=abs", 2},
};

/* The cost model's pick among the candidates of one route. */
static bool pick_on_route(const twi_request *request, const twi_folded *folded, unsigned parts,
                          twi_candidate *candidate) {
    twi_route route;
    twi_request bare = *request;
    bare.workspace_limit = 0;
    if (!twi_build_route(folded, parts, &route)) return false;
    twi_candidate *all;
    size_t count, direct = 0;
    assert_ok(twi_rank_all(&bare, &route.steps[route.main].folded, &all, &count));
    while (all[direct].route) direct++;
    *candidate = all[direct];
    free(all);
    candidate->route = parts;
    return true;
}

START_TEST(every_route_agrees_with_the_reference) {
    tw_device *cpu;
    assert_ok(tw_device_open("cpu", &cpu));
    tw_problem *problem = parsed(problems[_i].text);
    tw_plan_options options;
    twi_request request;
    assert_ok(twi_read_request(cpu, NULL, &options, &request));
    twi_folded folded;
    twi_fold(problem, 16, &folded);
    int taken = 0;
    for (unsigned parts = 0; parts < 2 * TWI_STAGE_E; parts++) {
        twi_candidate candidate;
        if (!pick_on_route(&request, &folded, parts, &candidate)) continue;
        char choice[TWI_CHOICE_TEXT_BYTES];
        twi_route route;
        twi_choice choices[TWI_MAX_CHOICES];
        ck_assert(twi_build_route(&folded, parts, &route));
        ck_assert_int_gt(twi_step_choices(&request, &route.steps[route.main].folded, candidate.instance,
                                          route.scratch_bytes, choices),
                         0);
        candidate.choice = choices[0];
        twi_format_choice(&candidate, choice);
        options =
            (tw_plan_options){.struct_size = sizeof options, .instance = candidate.instance->name, .choice = choice};
        tw_plan *plan;
        assert_ok(tw_plan_create(cpu, problem, &options, &plan));
        ck_assert_str_eq(tw_plan_choice(plan), choice);
        ck_assert_msg(tw_plan_verify(plan) == TW_OK, "%s: %s", choice, tw_last_error());
        tw_plan_destroy(plan);
        taken++;
    }
    ck_assert_int_eq(taken, problems[_i].routes);
    tw_problem_destroy(problem);
    tw_device_close(cpu);
}
END_TEST

START_TEST(a_mode_of_one_input_is_summed_first) {
    tw_device *cpu;
    tw_plan *plan;
    assert_ok(tw_device_open("cpu", &cpu));
    tw_problem *problem = parsed("contraction ij,jk->k i=4096 j=4096 k=4096");
    assert_ok(tw_plan_create(cpu, problem, NULL, &plan));
    ck_assert_ptr_nonnull(strstr(tw_plan_choice(plan), "route=sum_first"));
    tw_plan_destroy(plan);
    tw_problem_destroy(problem);
    tw_device_close(cpu);
}
END_TEST

static const struct {
    const char *text, *route;
} recognised[] = {
    {"contraction ij,ji->ij i=2000 j=2000", "route=as_map"},
    {"contraction mk,kn->mn m=500 n=500 k=500 dtype=c64 a.dtype=f32", "route=by_parts"},
};

START_TEST(a_problem_that_is_really_a_simpler_one_runs_as_that_with_no_workspace) {
    tw_device *cpu;
    tw_plan *plan;
    assert_ok(tw_device_open("cpu", &cpu));
    tw_problem *problem = parsed(recognised[_i].text);
    const tw_plan_options options = {.struct_size = sizeof options, .workspace_limit = &(size_t){0}};
    assert_ok(tw_plan_create(cpu, problem, &options, &plan));
    ck_assert_ptr_nonnull(strstr(tw_plan_choice(plan), recognised[_i].route));
    tw_plan_destroy(plan);
    tw_problem_destroy(problem);
    tw_device_close(cpu);
}
END_TEST

START_TEST(a_special_operand_is_offered_only_to_a_family_that_lists_it) {
    tw_problem *problem;
    assert_ok(tw_problem_parse("contraction mk,kn->mn m=4 n=4 k=4", &problem));
    twi_folded folded;
    twi_fold(problem, 16, &folded);
    const tw_instance *built;
    assert_ok(tw_instance_find("contraction_generic_outer_f32_4x8x384", &built));
    twi_family family = *built->family;
    tw_instance instance = *built;
    instance.family = &family;
    twi_reason why;
    ck_assert(twi_matches(&instance, &folded, &why));
    folded.special_operands = 1U << TWK_OFFSETS;
    ck_assert(!twi_matches(&instance, &folded, &why));
    ck_assert_str_eq(why.text, "it is not a grouped instance");
    family.special_operands = 1U << TWK_OFFSETS;
    ck_assert(twi_matches(&instance, &folded, &why));
    tw_problem_destroy(problem);
}
END_TEST

Suite *test_suite(void) {
    TCase *tests;
    Suite *suite = scratch_suite("routes", &tests);
    add_table_test(tests, every_route_agrees_with_the_reference, problems);
    tcase_add_test(tests, a_mode_of_one_input_is_summed_first);
    add_table_test(tests, a_problem_that_is_really_a_simpler_one_runs_as_that_with_no_workspace, recognised);
    tcase_add_test(tests, a_special_operand_is_offered_only_to_a_family_that_lists_it);
    return suite;
}

/* The stack that calls need, which docs/api.md states. */
#include <pthread.h>

#include "base/error.h"
#include "base/scratch.h"
#include "support/support.h"

enum { STATED_BYTES = 80 << 10, STACK_BYTES = 256 << 10, PAINT = 0xa5, TENSOR_BYTES = 1 << 20 };

static const char *const problems[] = {
    "contraction mk,kn->mn m=1..40 n=33 k=70",
    "contraction mk,nk->mn m=70 n=33 k=130 dtype=bf16 d0=n epilogue=add_gelu",
    "contraction mk,nk->mn m=40 n=33 k=130 dtype=i8 e.dtype=i32",
    "contraction ij,kl->ik i=1..9 j=40 k=8 l=33",
    "contraction mkx,kny->mn m=1..9 n=7 k=5 x=3 y=2 dtype=c128 d0=mn d1=n d2=m d3=mn epilogue=add_add_multiply_add",
    "transpose abc->cab a=1..40 b=33 c=17 dtype=f16",
    "elementwise mn,nm->mn m=70 n=1..90 dtype=f64",
};

static tw_status use_plan(tw_device *cpu, const tw_problem *problem, const tw_plan_options *options,
                          const tw_run_args *args) {
    tw_plan *plan;
    TWI_TRY(tw_plan_create(cpu, problem, options, &plan));
    tw_status status = tw_plan_run(plan, args);
    if (status == TW_OK) status = tw_plan_verify(plan);
    tw_plan_destroy(plan);
    return status;
}

static tw_status use_everything(const char *text) {
    static _Alignas(64) char zeros[TENSOR_BYTES], e[TENSOR_BYTES], workspace[TENSOR_BYTES];
    const bool has_b = text[0] != 't';
    const void *d0 = strstr(text, "d0") ? zeros : NULL, *d = strstr(text, "d3") ? zeros : NULL;
    const tw_run_args args = {.struct_size = sizeof args,
                              .a = zeros,
                              .b = has_b ? zeros : NULL,
                              .d = {d0, d, d, d},
                              .e = e,
                              .length = strstr(text, "..") ? &(int64_t){7} : NULL,
                              .workspace = workspace,
                              .workspace_size = sizeof workspace};
    tw_plan_options options = {.struct_size = sizeof options, .tuning = TW_TUNING_ON, .budget_seconds = 0.1};
    tw_device *cpu;
    tw_problem *problem;
    tw_ranking *ranking;
    TWI_TRY(tw_device_open("cpu", &cpu));
    TWI_TRY(tw_problem_parse(text, &problem));
    TWI_TRY(tw_reference_run(problem, &args));
    TWI_TRY(use_plan(cpu, problem, &options, &args));
    TWI_TRY(tw_tune(cpu, (const tw_problem *[]){problem}, 1, &options));
    TWI_TRY(tw_rank(cpu, problem, &options, &ranking));
    options.tuning = TW_TUNING_MODEL;
    for (size_t i = 0; i < tw_ranking_count(ranking); i++) {
        tw_candidate candidate = {.struct_size = sizeof candidate};
        TWI_TRY(tw_ranking_get(ranking, i, &candidate));
        options.instance = tw_instance_name(candidate.instance);
        options.choice = candidate.choice;
        TWI_TRY(use_plan(cpu, problem, &options, &args));
    }
    tw_ranking_destroy(ranking);
    tw_problem_destroy(problem);
    tw_device_close(cpu);
    return TW_OK;
}

static twi_reason fault;

static void *work(void *text) {
    if (use_everything(text) != TW_OK) twi_set_reason(&fault, "%s", tw_last_error());
    return NULL;
}

START_TEST(calls_stay_within_the_stated_stack) {
    static _Alignas(4096) unsigned char stack[STACK_BYTES];
    setenv("TW_LOG", scratch_path("log.txt"), 1);
    memset(stack, PAINT, sizeof stack);
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    ck_assert_int_eq(pthread_attr_setstack(&attributes, stack, sizeof stack), 0);
    ck_assert_int_eq(pthread_create(&thread, &attributes, work, (void *)problems[_i]), 0);
    pthread_join(thread, NULL);
    ck_assert_str_eq(fault.text, "");
    size_t untouched = 0;
    while (stack[untouched] == PAINT) untouched++;
    ck_assert_uint_le(sizeof stack - untouched, STATED_BYTES);
}
END_TEST

START_TEST(scratch_memory_is_never_lent_twice_even_when_it_runs_out) {
    static void *borrowed[1100];
    for (size_t i = 0; i < TWI_COUNT(borrowed); i++) *(size_t *)(borrowed[i] = twi_borrow_scratch()) = i;
    for (size_t i = 0; i < TWI_COUNT(borrowed); i++) {
        ck_assert_uint_eq(*(size_t *)borrowed[i], i);
        twi_return_scratch(&borrowed[i]);
    }
}
END_TEST

Suite *test_suite(void) {
    TCase *tests;
    Suite *suite = scratch_suite("stacks", &tests);
    add_table_test(tests, calls_stay_within_the_stated_stack, problems);
    tcase_add_test(tests, scratch_memory_is_never_lent_twice_even_when_it_runs_out);
    return suite;
}

/* Threads that share a device, plans and the cache, and load a pack meanwhile. Each plan has one thread, so
 * ThreadSanitizer can judge this. */
#include <pthread.h>

#include "base/error.h"
#include "support/support.h"

#ifndef TW_TEST_PACK
#define TW_TEST_PACK "mine.twpack"
#endif

enum { THREADS = 8, ROUNDS = 40, SIZE = 24, PACK_ROUND = 9 };

static tw_plan *shared_plan;

static tw_status multiply_ones(const tw_plan *plan, const int64_t *rows, float wanted) {
    float ones[SIZE * SIZE], e[SIZE * SIZE] = {0};
    for (int i = 0; i < SIZE * SIZE; i++) ones[i] = 1;
    TWI_TRY(tw_plan_run(
        plan, &(tw_run_args){.struct_size = sizeof(tw_run_args), .a = ones, .b = ones, .e = e, .length = rows}));
    return e[0] == wanted ? TW_OK : twi_fail(TW_ERROR_WRONG_RESULT, "E[0] is %g", e[0]);
}

static tw_status plan_and_run(int round) {
    const bool is_shifted = round > PACK_ROUND && round % 2;
    char text[96];
    snprintf(text, sizeof text, "contraction mk,kn->mn m=%d n=%d k=%d%s", 1 + round % 5, SIZE, SIZE,
             is_shifted ? " a.op=shift" : "");
    const tw_plan_options options = {
        .struct_size = sizeof options, .threads = 1, .tuning = round % 8 ? TW_TUNING_AUTO : TW_TUNING_ON};
    tw_device *cpu = NULL;
    tw_problem *problem = NULL;
    tw_plan *plan = NULL;
    tw_status status = tw_device_open("cpu", &cpu);
    if (status == TW_OK) status = tw_problem_parse(text, &problem);
    if (status == TW_OK) status = tw_plan_create(cpu, problem, &options, &plan);
    tw_device_close(cpu);
    if (status == TW_OK) status = multiply_ones(plan, NULL, is_shifted ? 4 * SIZE : SIZE);
    tw_plan_destroy(plan);
    tw_problem_destroy(problem);
    return status;
}

static void *work(void *fault) {
    for (int round = 0; round < ROUNDS; round++) {
        tw_device_info info = {.struct_size = sizeof info};
        tw_status status = plan_and_run(round);
        if (status == TW_OK) status = multiply_ones(shared_plan, &(int64_t){1 + round % SIZE}, SIZE);
        if (status == TW_OK) status = tw_device_query(0, &info);
        if (status == TW_OK && round == PACK_ROUND) status = tw_pack_load(TW_TEST_PACK);
        if (status == TW_OK && !tw_instance_at(tw_instance_count() - 1)) status = TW_ERROR_NOT_FOUND;
        if (status == TW_OK && round == ROUNDS / 2) status = tw_cache_clear(NULL);
        if (status != TW_OK) twi_set_reason(fault, "%s", tw_last_error());
    }
    return NULL;
}

START_TEST(threads_share_devices_plans_and_the_cache) {
    setenv("TW_LOG", scratch_path("log.txt"), 1);
    tw_device *cpu;
    assert_ok(tw_device_open("cpu", &cpu));
    tw_problem *problem = parsed("contraction mk,kn->mn m=1..24 n=24 k=24");
    assert_ok(tw_plan_create(cpu, problem, &(tw_plan_options){.struct_size = sizeof(tw_plan_options), .threads = 1},
                             &shared_plan));
    pthread_t threads[THREADS];
    twi_reason faults[THREADS] = {0};
    for (int i = 0; i < THREADS; i++) ck_assert_int_eq(pthread_create(&threads[i], NULL, work, &faults[i]), 0);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    for (int i = 0; i < THREADS; i++) ck_assert_str_eq(faults[i].text, "");
    tw_plan_destroy(shared_plan);
    tw_problem_destroy(problem);
    tw_device_close(cpu);
}
END_TEST

Suite *test_suite(void) {
    TCase *tests;
    Suite *suite = scratch_suite("threads", &tests);
    tcase_add_test(tests, threads_share_devices_plans_and_the_cache);
    return suite;
}

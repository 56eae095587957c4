#include "support/fake_device.h"

static fake_kernel kernels[] = {
    {.name = "favourite", .estimate = 1.0, .seconds = 0.0120}, {.name = "close", .estimate = 1.1, .seconds = 0.0101},
    {.name = "fastest", .estimate = 1.12, .seconds = 0.0100},  {.name = "loser", .estimate = 1.15, .seconds = 0.0300},
    {.name = "hopeless", .estimate = 9.0, .seconds = 0.0900},
};
enum { FAVOURITE, CLOSE, FASTEST, LOSER, HOPELESS, KERNELS };

static void restart(void) { fake_restart(kernels, KERNELS); }

START_TEST(the_model_picks_until_timing_is_asked_for) {
    ck_assert_str_eq(fake_pick(FAKE_PROBLEM), "favourite");
    ck_assert_int_eq(fake_runs(), 0);
    ck_assert_str_eq(fake_tune(), "fastest");
    ck_assert_str_eq(fake_pick(FAKE_PROBLEM), "fastest");
    ck_assert_str_eq(fake_pick(FAKE_PROBLEM, .tuning = TW_TUNING_MODEL), "favourite");
}
END_TEST

START_TEST(losers_are_dropped_early) {
    fake_tune();
    ck_assert_int_eq(kernels[FASTEST].runs, 5);
    ck_assert_int_eq(kernels[LOSER].runs, 1);
    ck_assert_int_eq(kernels[HOPELESS].runs, 0);
    restart();
    fake_tune(.flags = TW_PLAN_EXHAUSTIVE);
    ck_assert_int_eq(kernels[LOSER].runs, 7);
    ck_assert_int_eq(kernels[HOPELESS].runs, 1);
}
END_TEST

START_TEST(the_environment_turns_timing_on_and_off) {
    setenv("TW_TUNE", "Frozen", 1);
    ck_assert_str_eq(fake_tune(), "favourite");
    assert_fails(tw_tune(&fake.device, NULL, 0, NULL), TW_ERROR_UNSUPPORTED,
                 "nothing is timed when TW_TUNE, or the options' tuning, is frozen");
    ck_assert_int_eq(fake_runs(), 0);
    setenv("TW_TUNE", "on", 1);
    ck_assert_str_eq(fake_pick(FAKE_PROBLEM), "fastest");
    setenv("TW_TUNE", "frozen", 1);
    ck_assert_str_eq(fake_pick(FAKE_PROBLEM), "fastest");
    setenv("TW_TUNE", "yes", 1);
    assert_fails(tw_tune(&fake.device, NULL, 0, NULL), TW_ERROR_ARGUMENT, "TW_TUNE is 'yes'; use auto, on or frozen");
}
END_TEST

START_TEST(nothing_is_timed_during_capture) {
    fake.capturing = true;
    ck_assert_str_eq(fake_tune(.stream = &fake), "favourite");
    ck_assert_int_eq(fake_runs(), 0);
}
END_TEST

static bool note_faults(const tw_progress *progress, void *text) {
    if (progress->fault) twi_append(text, "%s: %s; ", tw_instance_name(progress->instance), progress->fault);
    return true;
}

START_TEST(faulty_candidates_are_dropped_and_reported) {
    kernels[CLOSE].conduct = DOES_NOT_LAUNCH;
    kernels[FASTEST].conduct = WRONG;
    char faults[512];
    twi_text text = twi_text_in(faults, sizeof faults);
    ck_assert_str_eq(fake_tune(.progress = note_faults, .user_data = &text), "favourite");
    ck_assert_ptr_eq(strstr(faults, "close: too many resources; fastest: E[a=999] is 100, and the reference gives "),
                     faults);
}
END_TEST

static void run_at(const char *text, int64_t length, tw_plan_options options) {
    static float a[1000], e[1000];
    tw_problem *problem = parsed(text);
    tw_plan *plan;
    options.struct_size = sizeof options;
    assert_ok(tw_plan_create(&fake.device, problem, &options, &plan));
    assert_ok(tw_plan_run(
        plan, &(tw_run_args){.struct_size = sizeof(tw_run_args), .a = a, .e = e, .length = length ? &length : NULL}));
    tw_plan_destroy(plan);
    tw_problem_destroy(problem);
}

START_TEST(a_wrong_candidate_is_never_used_again) {
    kernels[FAVOURITE].conduct = WRONG;
    kernels[FASTEST].workspace_bytes = 64;
    kernels[FASTEST].seconds = 0.009;
    ck_assert_str_eq(fake_tune(), "fastest");
    restart();
    ck_assert_str_eq(fake_pick(FAKE_PROBLEM, .tuning = TW_TUNING_MODEL), "close");
    ck_assert_str_eq(fake_pick(FAKE_PROBLEM, .alignment = 4), "close");
    ck_assert_str_eq(fake_pick(FAKE_PROBLEM, .threads = 3), "close");
    run_at(FAKE_PROBLEM, 0, (tw_plan_options){0}); /* with no workspace, so on the fallback */
    run_at("transpose a->a a=1..5000", 1000, (tw_plan_options){0});
    ck_assert_int_eq(fake_runs(), 2);
    fake_tune(.flags = TW_PLAN_AGAIN);
    fake_tune(.workspace_limit = &(size_t){0});
    ck_assert_int_eq(kernels[FAVOURITE].runs, 0);
    ck_assert_str_eq(fake_pick("transpose a->a a=5000"), "favourite");
}
END_TEST

static bool stop_at_a_fault(const tw_progress *progress, void *unused) {
    (void)unused;
    return !progress->fault;
}

START_TEST(a_close_shapes_winner_is_not_taken_where_it_was_wrong) {
    fake_pick("transpose a->a a=1100", .tuning = TW_TUNING_ON);
    kernels[FASTEST].conduct = WRONG;
    ck_assert_str_eq(fake_tune(.progress = stop_at_a_fault), "close");
    restart();
    ck_assert_str_eq(fake_pick(FAKE_PROBLEM), "close");
    ck_assert_str_eq(fake_pick("transpose a->a a=1100"), "fastest");
}
END_TEST

START_TEST(with_only_wrong_candidates_there_is_no_plan) {
    kernels[FAVOURITE].conduct = WRONG;
    fake_restart(kernels, 1);
    tw_problem *problem = parsed(FAKE_PROBLEM);
    tw_plan *plan;
    const tw_plan_options options = {.struct_size = sizeof options, .tuning = TW_TUNING_ON};
    ck_assert_int_eq(tw_plan_create(&fake.device, problem, &options, &plan), TW_ERROR_UNSUPPORTED);
    ck_assert_ptr_nonnull(strstr(tw_last_error(), "failed when it was tuned"));
    tw_problem_destroy(problem);
}
END_TEST

static const struct {
    double seconds, noise;
    const char *winner;
} leads[] = {{0.0119, 0, "favourite"}, {0.0115, 0, "close"}, {0.0115, 0.1, "favourite"}, {0.0100, 0.1, "close"}};

START_TEST(a_winner_beats_the_models_pick_by_more_than_the_noise) {
    kernels[CLOSE].seconds = leads[_i].seconds;
    kernels[CLOSE].noise[2] = kernels[CLOSE].noise[3] = kernels[CLOSE].noise[0] = leads[_i].noise;
    fake_restart(kernels, FASTEST);
    ck_assert_str_eq(fake_tune(), leads[_i].winner);
    fake_restart(kernels, FASTEST);
    ck_assert_str_eq(fake_tune(), leads[_i].winner);
    ck_assert_int_eq(fake_runs(), 0);
}
END_TEST

static bool count_disturbed(const tw_progress *progress, void *count) {
    *(uint64_t *)count += progress->disturbed;
    return true;
}

static void set_noise(double noise) {
    for (int i = 0; i < KERNELS; i++) kernels[i].noise[1] = kernels[i].noise[2] = noise;
}

START_TEST(disturbed_timings_are_reported_and_not_final) {
    set_noise(2);
    uint64_t disturbed = 0;
    ck_assert_str_eq(fake_tune(.progress = count_disturbed, .user_data = &disturbed), "favourite");
    ck_assert_uint_eq(disturbed, 1);
    const int runs = fake_runs();
    ck_assert_str_eq(fake_tune(), "favourite");
    ck_assert_int_eq(fake_runs(), runs); /* a process tries once for its plans */
    set_noise(0);
    if (_i) {
        restart();
        ck_assert_str_eq(fake_pick(FAKE_PROBLEM), "favourite");
        fake_tune();
    } else {
        tw_problem *problem = parsed(FAKE_PROBLEM);
        assert_ok(tw_tune(&fake.device, (const tw_problem *[]){problem}, 1, NULL));
        tw_problem_destroy(problem);
    }
    ck_assert_str_eq(fake_pick(FAKE_PROBLEM), "fastest");
}
END_TEST

START_TEST(timing_again_replaces_the_times_unless_it_is_disturbed) {
    fake_tune();
    kernels[FASTEST].seconds = 0.02;
    set_noise(2);
    restart();
    ck_assert_str_eq(fake_tune(.flags = TW_PLAN_AGAIN), "fastest");
    set_noise(0);
    restart();
    ck_assert_str_eq(fake_tune(), "fastest");
    ck_assert_str_eq(fake_tune(.flags = TW_PLAN_AGAIN), "close");
    restart();
    ck_assert_str_eq(fake_tune(), "close");
    ck_assert_int_eq(fake_runs(), 0);
}
END_TEST

static bool stop(const tw_progress *progress, void *instance) {
    *(const tw_instance **)instance = progress->instance;
    return false;
}

static tw_status slow_copy(void *to, const void *from, size_t bytes, void *stream) {
    usleep(30000);
    return twi_cpu_backend.copy(to, from, bytes, stream);
}

START_TEST(tuning_can_be_stopped_while_the_buffers_are_filled) {
    fake.backend.copy = slow_copy;
    const tw_instance *instance = fake.instances;
    ck_assert_str_eq(
        fake_pick("transpose a->a a=1000000", .tuning = TW_TUNING_ON, .progress = stop, .user_data = &instance),
        "favourite");
    ck_assert_ptr_null(instance);
    ck_assert_int_eq(fake_runs(), 0);
}
END_TEST

START_TEST(tuning_can_be_stopped_inside_a_long_sum_of_the_reference) {
    tw_device *cpu;
    assert_ok(tw_device_open("cpu", &cpu));
    tw_problem *problem = parsed("contraction ij,ji-> i=200000 j=200000 a.strides=1,0 b.strides=1,0");
    const tw_instance *instance = fake.instances;
    const tw_plan_options options = {.struct_size = sizeof options, .progress = stop, .user_data = &instance};
    ck_assert_int_eq(tw_tune(cpu, (const tw_problem *[]){problem}, 1, &options), TW_ERROR_CANCELLED);
    ck_assert_ptr_null(instance);
    tw_problem_destroy(problem);
    tw_device_close(cpu);
}
END_TEST

START_TEST(verification_sees_a_write_past_e) {
    kernels[FAVOURITE].conduct = WRITES_PAST_E;
    tw_problem *problem = parsed(FAKE_PROBLEM);
    tw_plan *plan;
    assert_ok(tw_plan_create(&fake.device, problem, NULL, &plan));
    assert_fails(tw_plan_verify(plan), TW_ERROR_WRONG_RESULT,
                 "the byte at +4002 from E's pointer was written, and is not part of E");
    tw_plan_destroy(plan);
    tw_problem_destroy(problem);
}
END_TEST

static bool stop_after_two(const tw_progress *progress, void *calls) {
    return !progress->instance || ++*(int *)calls < 2;
}

START_TEST(cancelling_keeps_what_was_measured) {
    int calls = 0;
    ck_assert_str_eq(fake_tune(.progress = stop_after_two, .user_data = &calls), "close");
    ck_assert_int_eq(calls, 2);
    restart();
    ck_assert_str_eq(fake_pick(FAKE_PROBLEM), "close");
    ck_assert_str_eq(fake_tune(), "fastest");
}
END_TEST

enum { MANY = 200 };

/* The model sees little between them. The first takes 1.5 s, the winner 0.9 s and the rest 3 s. */
static fake_kernel *many_alike(int winner) {
    static fake_kernel slow[MANY];
    static char names[MANY][8];
    for (int i = 0; i < MANY; i++) {
        snprintf(names[i], sizeof names[i], "k%d", i);
        slow[i] = (fake_kernel){.name = names[i], .estimate = 1 + i / 10000.0, .seconds = i == winner ? 0.9 : 3};
    }
    slow[0].seconds = 1.5;
    fake_restart(slow, MANY);
    return slow;
}

START_TEST(the_heats_end_after_twelve_in_a_row_gain_nothing) {
    const fake_kernel *slow = many_alike(12);
    ck_assert_str_eq(fake_tune(), "k12");
    ck_assert_int_eq(slow[24].runs, 1);
    ck_assert_int_eq(slow[25].runs, 0);
}
END_TEST

START_TEST(the_best_of_another_family_is_tried_after_the_patience_has_ended) {
    fake_kernel *slow = many_alike(20);
    slow[20].is_of_second_family = true;
    fake_restart(slow, MANY);
    ck_assert_str_eq(fake_tune(), "k20");
    ck_assert_int_eq(slow[19].runs, 0);
}
END_TEST

START_TEST(a_family_is_not_judged_by_the_error_of_anothers_model) {
    fake_kernel *slow = many_alike(20);
    for (int i = 20; i < MANY; i++) slow[i].estimate = 1.3;
    slow[20].is_of_second_family = true;
    fake_restart(slow, MANY);
    ck_assert_str_eq(fake_tune(), "k20");
}
END_TEST

START_TEST(a_short_budget_ends_after_one_run_and_a_longer_one_carries_on) {
    fake_kernel *slow = many_alike(10);
    fake.sleeps = true;
    ck_assert_str_eq(fake_tune(.budget_seconds = 1), "k0");
    ck_assert_int_eq(fake_runs(), 1);
    fake.sleeps = false;
    fake_restart(slow, MANY);
    ck_assert_str_eq(fake_tune(.budget_seconds = 100), "k10");
    ck_assert_int_eq(slow[0].runs, 1); /* only to see whether its first run was cold */
}
END_TEST

START_TEST(with_no_memory_for_buffers_the_model_picks) {
    fake.device.target.memory_bytes = 1000;
    ck_assert_str_eq(fake_tune(), "favourite");
    ck_assert_int_eq(fake_runs(), 0);
}
END_TEST

static bool note_first(const tw_progress *progress, void *name) {
    if (!progress->instance) return true;
    *(const char **)name = tw_instance_name(progress->instance);
    return false;
}

START_TEST(a_close_shape_starts_from_its_neighbours_winner) {
    fake_tune();
    restart();
    ck_assert_str_eq(fake_pick("transpose a->a a=1100"), "fastest");
    ck_assert_str_eq(fake_pick("transpose a->a a=1100", .tuning = TW_TUNING_FROZEN), "favourite");
    ck_assert_str_eq(fake_pick("transpose a->a a=2000"), "favourite");
    const char *first = NULL;
    fake_pick("transpose a->a a=1100", .tuning = TW_TUNING_ON, .progress = note_first, .user_data = &first);
    ck_assert_str_eq(first, "fastest");
}
END_TEST

static bool count_winners(const tw_cache_entry *entry, void *count) {
    *(int *)count += entry->rank == 0;
    return true;
}

START_TEST(a_range_is_tuned_in_buckets) {
    ck_assert_str_eq(fake_pick("transpose a->a a=20..200", .tuning = TW_TUNING_ON), "fastest");
    int records = 0;
    assert_ok(tw_cache_visit(count_winners, &records));
    ck_assert_int_eq(records, 7); /* 200, 192, 128, 96, 64, 48 and 32 */

    restart();
    float a[200] = {0}, e[200];
    tw_problem *problem = parsed("transpose a->a a=20..200");
    tw_plan *plan;
    assert_ok(tw_plan_create(&fake.device, problem, NULL, &plan));
    assert_ok(tw_plan_run(
        plan, &(tw_run_args){.struct_size = sizeof(tw_run_args), .a = a, .e = e, .length = &(int64_t){77}}));
    ck_assert(fake_runs() == 1 && kernels[FASTEST].runs == 1);
    tw_plan_destroy(plan);
    tw_problem_destroy(problem);
}
END_TEST

static const char *const in_place[] = {"contraction mk,kn->mn m=64 n=64 k=64 d0=mn d0.alias=e epilogue=add",
                                       "elementwise mn,mn->mn m=64 n=64 b.alias=e"};

START_TEST(an_update_in_place_happens_once_on_a_cold_or_warm_cache) {
    static float ones[64 * 64], e[64 * 64];
    tw_device *cpu;
    assert_ok(tw_device_open("cpu", &cpu));
    tw_problem *problem = parsed(in_place[_i]);
    for (int warm = 0; warm < 2; warm++) {
        for (int i = 0; i < 64 * 64; i++) ones[i] = e[i] = 1;
        tw_plan *plan;
        assert_ok(tw_plan_create(
            cpu, problem,
            &(tw_plan_options){.struct_size = sizeof(tw_plan_options), .tuning = TW_TUNING_ON, .threads = 1}, &plan));
        assert_ok(tw_plan_run(
            plan, &(tw_run_args){.struct_size = sizeof(tw_run_args), .a = ones, .b = _i ? e : ones, .e = e}));
        ck_assert_float_eq(e[64 * 64 - 1], _i ? 2 : 65);
        tw_plan_destroy(plan);
    }
    tw_problem_destroy(problem);
    tw_device_close(cpu);
}
END_TEST

static const char *const strides[] = {"1024,16,1", "0,0,1", "-1024,16,-1"};

START_TEST(buffers_are_sized_by_span) {
    char text[128];
    snprintf(text, sizeof text, "contraction bmk,bnk->bmn b=8 m=32 n=64 k=16 a.strides=%s", strides[_i]);
    tw_device *cpu;
    tw_ranking *ranking;
    assert_ok(tw_device_open("cpu", &cpu));
    tw_problem *problem = parsed(text);
    assert_ok(tw_rank(cpu, problem,
                      &(tw_plan_options){.struct_size = sizeof(tw_plan_options), .tuning = TW_TUNING_ON, .threads = 1},
                      &ranking));
    tw_candidate first = {.struct_size = sizeof first}, last = first;
    assert_ok(tw_ranking_get(ranking, 0, &first));
    assert_ok(tw_ranking_get(ranking, tw_ranking_count(ranking) - 1, &last));
    ck_assert_double_gt(first.measured_seconds, 0);
    ck_assert_pstr_eq(last.fault, NULL);
    tw_ranking_destroy(ranking);
    tw_problem_destroy(problem);
    tw_device_close(cpu);
}
END_TEST

Suite *test_suite(void) {
    TCase *tests;
    Suite *suite = scratch_suite("tuning", &tests);
    tcase_add_checked_fixture(tests, restart, NULL);
    tcase_add_test(tests, the_model_picks_until_timing_is_asked_for);
    tcase_add_test(tests, losers_are_dropped_early);
    tcase_add_test(tests, the_heats_end_after_twelve_in_a_row_gain_nothing);
    tcase_add_test(tests, the_best_of_another_family_is_tried_after_the_patience_has_ended);
    tcase_add_test(tests, a_family_is_not_judged_by_the_error_of_anothers_model);
    tcase_add_test(tests, the_environment_turns_timing_on_and_off);
    tcase_add_test(tests, nothing_is_timed_during_capture);
    tcase_add_test(tests, faulty_candidates_are_dropped_and_reported);
    tcase_add_test(tests, a_wrong_candidate_is_never_used_again);
    tcase_add_test(tests, a_close_shapes_winner_is_not_taken_where_it_was_wrong);
    tcase_add_test(tests, with_only_wrong_candidates_there_is_no_plan);
    tcase_add_test(tests, timing_again_replaces_the_times_unless_it_is_disturbed);
    tcase_add_test(tests, tuning_can_be_stopped_while_the_buffers_are_filled);
    tcase_add_test(tests, tuning_can_be_stopped_inside_a_long_sum_of_the_reference);
    add_table_test(tests, a_winner_beats_the_models_pick_by_more_than_the_noise, leads);
    tcase_add_loop_test(tests, disturbed_timings_are_reported_and_not_final, 0, 2);
    tcase_add_test(tests, verification_sees_a_write_past_e);
    tcase_add_test(tests, cancelling_keeps_what_was_measured);
    tcase_add_test(tests, a_short_budget_ends_after_one_run_and_a_longer_one_carries_on);
    tcase_add_test(tests, with_no_memory_for_buffers_the_model_picks);
    tcase_add_test(tests, a_close_shape_starts_from_its_neighbours_winner);
    tcase_add_test(tests, a_range_is_tuned_in_buckets);
    add_table_test(tests, an_update_in_place_happens_once_on_a_cold_or_warm_cache, in_place);
    add_table_test(tests, buffers_are_sized_by_span, strides);
    return suite;
}

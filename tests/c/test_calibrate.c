#include <glob.h>
#include <math.h>

#include "cache/figures.h"
#include "support/fake_device.h"

enum { CACHE_BYTES = 96 * 1024, UNITS = 4 };

/* So slow a device that every probe stays small. It has no threads, and no instance for f64. */
static const double shipped[TWI_FIGURES] = {
    [TWI_LAUNCH_SECONDS] = 1e-5,       [TWI_LATENCY_SECONDS] = 1e-5,     [TWI_MEMORY_BANDWIDTH] = 2e7,
    [TWI_UNIT_MEMORY_BANDWIDTH] = 1e7, [TWI_UNIT_CACHE_BANDWIDTH] = 1e7, [TWI_UNIT_F64_FLOPS] = 1e7,
    [TWI_UNIT_F32_FLOPS] = 1e7};
static double truth[TWI_FIGURES];
static double drift; /* by which each plan runs slower than the one before */
static double slowness, hiccup;

/* One instance launches twice, and the other moves its bytes twice. */
static fake_kernel kernels[] = {{.name = "one_launch"}, {.name = "one_pass"}, {.name = "product"}};
enum { ONE_LAUNCH, ONE_PASS, PRODUCT };

/* Each copy offers the choice 0, and the choice 1 too if it takes launches to be quick. */
static int choices(const tw_instance *instance, const twi_folded *folded, const twi_target *target, size_t limit,
                   twi_choice *list) {
    (void)limit;
    const double launch = target->figures[TWI_LAUNCH_SECONDS];
    const double pass = twi_folded_bytes(folded) / target->figures[TWI_MEMORY_BANDWIDTH];
    list[0].seconds = launch + pass + (instance == &fake.instances[ONE_PASS] ? launch : pass);
    list[1] = (twi_choice){.value = {1}, .seconds = 1.01 * list[0].seconds};
    return instance->op == TW_CONTRACTION || launch < 1e-4 ? 2 : 1;
}

static double true_seconds(const twi_folded *folded, int units) {
    const double bytes = twi_folded_bytes(folded);
    if (folded->op == TW_TRANSPOSE && bytes < 4096) return 0;
    if (folded->op == TW_TRANSPOSE && bytes < CACHE_BYTES / 2.0) return bytes / truth[TWI_UNIT_CACHE_BANDWIDTH];
    if (folded->op == TW_TRANSPOSE) return bytes / truth[units > 1 ? TWI_MEMORY_BANDWIDTH : TWI_UNIT_MEMORY_BANDWIDTH];
    if (folded->group[TWI_M].size > 1) return twi_folded_flops(folded) / (units * truth[TWI_UNIT_F32_FLOPS]);
    const bool misses = twi_modes(folded, TWI_K)->stride[TWK_A] > 1;
    return 2 * (double)folded->group[TWI_K].size * (1e-5 + misses * truth[TWI_LATENCY_SECONDS]);
}

typedef struct state {
    double seconds;
    size_t bytes;
} state;

static void prepare(const tw_instance *instance, const twi_folded *folded, const twi_target *target,
                    const twi_choice *choice, void *memory) {
    const bool is_copy = instance->op == TW_TRANSPOSE;
    const double saving = is_copy && choice->value[0] ? 0.5 : 1;
    slowness *= drift;
    *(state *)memory = (state){saving * slowness * (truth[TWI_LAUNCH_SECONDS] + true_seconds(folded, target->units)),
                               is_copy ? (size_t)folded->group[TWI_G].size * sizeof(float) : 0};
}

static tw_status run(const void *memory, const twi_call *call) {
    const state *s = memory;
    memcpy(call->tensor[TWK_E], call->tensor[TWK_A], s->bytes);
    fake.clock += s->seconds * (++kernels[0].runs % 3 ? 1 : hiccup);
    return TW_OK;
}

static void restart(void) {
    static const twi_family family = {.supports = fake_supports,
                                      .choices = choices,
                                      .choice_names = {"lanes"},
                                      .state_bytes = sizeof(state),
                                      .prepare = prepare,
                                      .run = run};
    twi_target *target = &fake_restart(kernels, TWI_COUNT(kernels))->target;
    for (size_t i = 0; i < TWI_COUNT(kernels); i++) fake.instances[i].family = &family;
    fake.instances[ONE_LAUNCH].general = fake.instances[ONE_PASS].general = false;
    fake.instances[PRODUCT].op = TW_CONTRACTION;
    target->units = UNITS;
    target->cache_bytes = target->l2_bytes = CACHE_BYTES;
    memcpy(target->figures, shipped, sizeof shipped);
}

static void set_up(void) {
    static const double real[TWI_FIGURES] = {
        [TWI_LAUNCH_SECONDS] = 1e-3,       [TWI_LATENCY_SECONDS] = 3e-5,     [TWI_MEMORY_BANDWIDTH] = 1.5e7,
        [TWI_UNIT_MEMORY_BANDWIDTH] = 5e6, [TWI_UNIT_CACHE_BANDWIDTH] = 8e6, [TWI_UNIT_F32_FLOPS] = 4e6};
    memcpy(truth, real, sizeof truth);
    drift = slowness = hiccup = 1;
    restart();
}

#define calibrate() tw_calibrate(&fake.device, NULL, NULL)
#define pick(...) fake_pick(FAKE_PROBLEM, __VA_ARGS__)

static const char *stored_file(void) {
    static char path[256];
    glob_t found = {0};
    ck_assert_int_eq(glob(scratch_path("cache/figures/*"), 0, NULL, &found), 0);
    ck_assert_uint_eq(found.gl_pathc, 1);
    snprintf(path, sizeof path, "%s", found.gl_pathv[0]);
    globfree(&found);
    return path;
}

static void check_figure(const tw_figure *figure, void *count) {
    const int f = twi_find_word(figure->name, twi_figure_names, TWI_FIGURES);
    ck_assert_ptr_null(figure->fault);
    ck_assert_double_eq(figure->shipped, shipped[f]);
    ck_assert_int_eq(figure->measured, truth[f] > 0);
    ck_assert_double_eq_tol(figure->value / (truth[f] > 0 ? truth[f] : shipped[f]), 1, 1e-6);
    ++*(int *)count;
}

START_TEST(known_figures_are_recovered_and_read_back) {
    int count = 0;
    assert_ok(tw_calibrate(&fake.device, check_figure, &count));
    ck_assert_int_eq(count, 7);
    restart();
    double figures[TWI_FIGURES] = {0};
    twi_recall_figures(&fake.device, figures);
    for (twi_figure f = 0; f < TWI_FIGURES; f++)
        ck_assert_double_eq_tol(figures[f], truth[f] > 0 ? truth[f] : shipped[f], 1e-9 * figures[f] + 1e-30);
}
END_TEST

START_TEST(memory_bandwidth_follows_a_later_count_of_threads) {
    assert_ok(calibrate());
    restart();
    fake.device.target.units = _i ? 2 * UNITS : 1;
    double figures[TWI_FIGURES] = {0};
    twi_recall_figures(&fake.device, figures);
    ck_assert_double_eq(figures[TWI_MEMORY_BANDWIDTH], _i ? 2e7 : 5e6);
}
END_TEST

START_TEST(dear_launches_change_the_pick_unless_frozen) {
    ck_assert_str_eq(pick(), "one_pass");
    assert_ok(calibrate());
    ck_assert_str_eq(pick(), "one_launch");
    restart();
    assert_ok(tw_cache_clear(NULL));
    ck_assert_str_eq(pick(), "one_launch");
    ck_assert_str_eq(pick(.tuning = TW_TUNING_MODEL), "one_launch");
    ck_assert_str_eq(pick(.tuning = TW_TUNING_FROZEN), "one_pass");
    setenv("TW_TUNE", "frozen", 1);
    ck_assert_str_eq(pick(.tuning = TW_TUNING_MODEL), "one_pass");
    assert_fails(calibrate(), TW_ERROR_UNSUPPORTED, "nothing is timed when TW_TUNE is frozen");
}
END_TEST

START_TEST(a_winner_stands_whose_choice_the_new_figures_do_not_offer) {
    tw_problem *problem = parsed(FAKE_PROBLEM);
    if (_i) assert_ok(calibrate());
    assert_ok(tw_tune(&fake.device, (const tw_problem *[]){problem}, 1, NULL));
    if (!_i) assert_ok(calibrate());
    restart();
    tw_plan *plan;
    assert_ok(tw_plan_create(&fake.device, problem, NULL, &plan));
    ck_assert_str_eq(tw_plan_choice(plan), "lanes=1");
    tw_plan_destroy(plan);
    tw_problem_destroy(problem);
}
END_TEST

START_TEST(a_sites_figures_serve_only_their_own_model) {
    assert_ok(calibrate());
    setenv("TW_SITE_CACHE_DIR", scratch_path("cache"), 1);
    setenv("TW_CACHE_DIR", scratch_path("empty"), 1);
    ck_assert_str_eq(pick(), "one_launch");
    restart();
    fake.device.target.model[0] = 'C';
    ck_assert_str_eq(pick(), "one_pass");
}
END_TEST

START_TEST(a_disturbed_or_absurd_device_leaves_the_old_figures) {
    assert_ok(calibrate());
    truth[TWI_LAUNCH_SECONDS] = _i == 2 ? 1e-2 : 1e-5;
    if (_i == 0) hiccup = 4;
    if (_i == 1) drift = 1.01;
    ck_assert_int_eq(calibrate(), TW_ERROR_UNSUPPORTED);
    ck_assert_ptr_nonnull(strstr(tw_last_error(), _i == 2 ? "launch_seconds is too far" : "did not hold steady"));
    restart();
    ck_assert_str_eq(pick(), "one_launch");
}
END_TEST

START_TEST(a_damaged_or_absurd_file_is_ignored) {
    assert_ok(calibrate());
    char text[1024] = {0};
    FILE *file = fopen(stored_file(), "rb");
    const size_t length = fread(text, 1, sizeof text - 1, file);
    fclose(file);
    char *digit = strstr(text, "latency_seconds ") + strlen("latency_seconds ");
    *digit += _i == 0;
    if (_i < 3) write_text(stored_file(), text, _i == 0 ? length : _i == 1 ? length / 2 : 0);
    truth[TWI_LATENCY_SECONDS] = 1e9;
    if (_i == 3) assert_ok(twi_store_figures(&fake.device, truth));
    restart();
    ck_assert_str_eq(pick(), "one_pass");
}
END_TEST

START_TEST(a_file_that_an_editor_saved_is_read) {
    assert_ok(calibrate());
    char text[1024] = "\xef\xbb\xbf", *at = text + 3;
    FILE *file = fopen(stored_file(), "rb");
    for (int c; (c = fgetc(file)) != EOF; *at++ = (char)c)
        if (c == '\n') *at++ = '\r';
    fclose(file);
    write_text(stored_file(), text, strlen(text));
    restart();
    ck_assert_str_eq(pick(), "one_launch");
}
END_TEST

START_TEST(a_stand_in_cannot_be_calibrated) {
    tw_device *device;
    assert_ok(tw_device_open_arch("generic", &device));
    assert_fails(tw_calibrate(device, NULL, NULL), TW_ERROR_NO_DEVICE,
                 "the stand-in for generic ranks instances, but cannot run them");
    tw_device_close(device);
    ck_assert_int_eq(tw_calibrate(NULL, NULL, NULL), TW_ERROR_ARGUMENT);
}
END_TEST

Suite *test_suite(void) {
    TCase *tests;
    Suite *suite = scratch_suite("calibrate", &tests);
    tcase_add_checked_fixture(tests, set_up, NULL);
    tcase_add_test(tests, known_figures_are_recovered_and_read_back);
    tcase_add_loop_test(tests, memory_bandwidth_follows_a_later_count_of_threads, 0, 2);
    tcase_add_test(tests, dear_launches_change_the_pick_unless_frozen);
    tcase_add_loop_test(tests, a_winner_stands_whose_choice_the_new_figures_do_not_offer, 0, 2);
    tcase_add_test(tests, a_sites_figures_serve_only_their_own_model);
    tcase_add_loop_test(tests, a_disturbed_or_absurd_device_leaves_the_old_figures, 0, 3);
    tcase_add_loop_test(tests, a_damaged_or_absurd_file_is_ignored, 0, 4);
    tcase_add_test(tests, a_file_that_an_editor_saved_is_read);
    tcase_add_test(tests, a_stand_in_cannot_be_calibrated);
    return suite;
}

/* What a quick plan picks among the shipped gfx942 instances, beside the pick of a full ranking. */
#include <check.h>
#include <stdio.h>

#include "fold/typical.h"
#include "plan/usual.h"

#define OK(call) ck_assert_msg((call) == TW_OK, "%s", tw_last_error())

static twi_request full, quick;

static void open_gfx942(void) {
    tw_device *device;
    tw_plan_options options;
    OK(tw_device_open_arch("gfx942", &device));
    OK(twi_read_request(device, NULL, &options, &full));
    OK(twi_read_request(device, &(tw_plan_options){sizeof options, .flags = TW_PLAN_QUICK}, &options, &quick));
}

static void close_gfx942(void) { tw_device_close(full.device); }

static twi_folded product(int m, int n, int k, const char *more) {
    char text[128];
    (void)snprintf(text, sizeof text, "contraction mk,kn->mn m=%d n=%d k=%d dtype=f16 %s", m, n, k, more);
    tw_problem *problem;
    twi_folded folded;
    OK(tw_problem_parse(text, &problem));
    twi_fold(problem, 16, &folded);
    tw_problem_destroy(problem);
    return folded;
}

static double loss(twi_folded folded) {
    twi_candidate best, pick;
    OK(twi_rank_best(&full, &folded, &best));
    if (!twi_pick_as_usual(&quick, &folded, &pick)) OK(twi_rank_best(&quick, &folded, &pick));
    return pick.seconds / best.seconds;
}

static uint64_t class_of(twi_folded folded, twi_likeness likeness) {
    twi_folded typical;
    return twi_typify(&folded, likeness, &typical);
}

START_TEST(quick_picks_are_estimated_within_two_percent_on_average) {
    const int lengths[] = {8, 23, 72, 200, 515, 1280, 3000};
    double total = 0;
    for (int i = 0; i < 7 * 7 * 7; i++) total += loss(product(lengths[i % 7], lengths[i / 7 % 7], lengths[i / 49], ""));
    ck_assert_double_lt(total / (7 * 7 * 7), 1.02);
}
END_TEST

START_TEST(a_long_problem_is_ranked_in_full) {
    for (int side = 4001; side < 9000; side += 499) ck_assert_double_eq(loss(product(side, 13000 - side, 4100, "")), 1);
}
END_TEST

START_TEST(a_typical_problem_keeps_what_it_is_asked_to) {
    const twi_folded base = product(40, 48, 56, "");
    const struct {
        twi_folded other;
        int differs_from; /* the least likeness that tells them apart */
    } cases[] = {{product(64, 40, 64, ""), TWI_BY_ALIGNMENT + 1},
                 {product(41, 48, 56, ""), TWI_BY_ALIGNMENT + 1},
                 {product(40, 49, 56, ""), TWI_BY_ALIGNMENT},
                 {product(65, 48, 56, ""), TWI_BY_SIZE},
                 {product(40, 48, 56, "a.strides=64,1"), TWI_BY_LAYOUT},
                 {product(40, 48, 56, "a.strides=1,40"), TWI_BY_LAYOUT},
                 {product(40, 48, 56, "a.strides=-56,1"), TWI_BY_LAYOUT},
                 {product(40, 48, 56, "e.dtype=f32"), TWI_BY_LAYOUT}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        for (twi_likeness likeness = TWI_BY_LAYOUT; likeness <= TWI_BY_ALIGNMENT; likeness++)
            ck_assert_msg((class_of(base, likeness) != class_of(cases[i].other, likeness)) ==
                              ((int)likeness >= cases[i].differs_from),
                          "case %zu at likeness %d", i, (int)likeness);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("quick ranking");
    TCase *tests = tcase_create("quick ranking");
    tcase_add_checked_fixture(tests, open_gfx942, close_gfx942);
    tcase_add_test(tests, quick_picks_are_estimated_within_two_percent_on_average);
    tcase_add_test(tests, a_long_problem_is_ranked_in_full);
    tcase_add_test(tests, a_typical_problem_keeps_what_it_is_asked_to);
    suite_add_tcase(suite, tests);
    return suite;
}

/* The overlap search, against marking every byte. */
#include "problem/overlap.h"
#include "support/support.h"

enum { ARENA = 8192, ORIGIN = ARENA / 2, TRIALS = 4000 };

/* Returns whether any byte was marked already with one of `clashes`. */
static bool mark(unsigned char *arena, int origin, int size, const int lengths[3], const int strides[3], int bit,
                 int clashes) {
    bool clash = false;
    for (int i = 0; i < lengths[0] * lengths[1] * lengths[2]; i++) {
        const int offset = i % lengths[0] * strides[0] + i / lengths[0] % lengths[1] * strides[1] +
                           i / lengths[0] / lengths[1] * strides[2];
        for (int byte = 0; byte < size; byte++) {
            clash |= arena[origin + offset * size + byte] & clashes;
            arena[origin + offset * size + byte] |= bit;
        }
    }
    return clash;
}

START_TEST(overlap_is_decided_exactly) {
    uint64_t seed = 1;
    int outcomes[3] = {0};
    for (int trial = 0; trial < TRIALS; trial++) {
        int lengths[3], a[3], e[3];
        for (int i = 0; i < 3; i++)
            lengths[i] = 1 + draw(&seed, 4), a[i] = draw(&seed, 41) - 20, e[i] = draw(&seed, 41) - 20;
        char text[256];
        snprintf(text, sizeof text,
                 "transpose xyz->xyz x=%d y=%d z=%d dtype=f16 e.dtype=f32 a.strides=%d,%d,%d e.strides=%d,%d,%d",
                 lengths[0], lengths[1], lengths[2], a[0], a[1], a[2], e[0], e[1], e[2]);
        unsigned char arena[ARENA] = {0};
        const bool self = mark(arena, ORIGIN, 4, lengths, e, 1, 1);
        tw_problem *problem;
        ck_assert_msg((tw_problem_parse(text, &problem) != TW_OK) == self, "%s", text);
        const int distance = 2 * (draw(&seed, 101) - 50);
        const bool shared = mark(arena, ORIGIN + distance, 2, lengths, a, 2, 1);
        if (!self)
            ck_assert_msg((twi_check_apart(problem, TWK_E, TWK_A, distance) != TW_OK) == shared, "%s at %d", text,
                          distance);
        outcomes[self ? 0 : 1 + shared]++;
        tw_problem_destroy(problem);
    }
    for (int i = 0; i < 3; i++) ck_assert_int_gt(outcomes[i], TRIALS / 10);
}
END_TEST

START_TEST(large_interleaved_views_are_apart) {
    tw_problem *problem =
        parsed("transpose mn->mn m=3000000 n=1000000 dtype=i8 a.strides=2000000,2 e.strides=2000000,2");
    assert_ok(twi_check_apart(problem, TWK_E, TWK_A, 1));
    assert_fails(twi_check_apart(problem, TWK_E, TWK_A, 2), TW_ERROR_ARGUMENT,
                 "E overlaps A; a transpose cannot work in place");
    tw_problem_destroy(problem);
}
END_TEST

Suite *test_suite(void) {
    TCase *tests;
    Suite *suite = scratch_suite("overlap", &tests);
    tcase_add_test(tests, overlap_is_decided_exactly);
    tcase_add_test(tests, large_interleaved_views_are_apart);
    return suite;
}

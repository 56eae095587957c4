/* What the suites of the core share. */
#ifndef TESTS_SUPPORT_H
#define TESTS_SUPPORT_H

#include <check.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tilewright/tilewright.h>

#include "base/arith.h"

#define assert_ok(call) ck_assert_msg((call) == TW_OK, "%s: %s", #call, tw_last_error())

/* The call fails with this status and this very sentence. */
#define assert_fails(call, status, sentence)             \
    do {                                                 \
        ck_assert_str_eq(tw_status_name(call), #status); \
        ck_assert_str_eq(tw_last_error(), sentence);     \
    } while (0)

static inline tw_problem *parsed(const char *text) {
    tw_problem *problem;
    ck_assert_msg(tw_problem_parse(text, &problem) == TW_OK, "%s: %s", text, tw_last_error());
    return problem;
}

/* The text is valid until the next call. It destroys the problem. */
static inline const char *formatted(tw_problem *problem) {
    static char text[8192];
    ck_assert_uint_lt(tw_problem_format(problem, text, sizeof text), sizeof text);
    tw_problem_destroy(problem);
    return text;
}

/* From 0 to `count - 1`. */
static inline int draw(uint64_t *seed, int count) {
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (int)((*seed >> 33) % (uint64_t)count);
}

static inline char *scratch_folder(void) {
    static char path[64];
    return path;
}

/* Valid until the next call. */
static inline const char *scratch_path(const char *name) {
    static char path[256];
    snprintf(path, sizeof path, "%s/%s", scratch_folder(), name);
    return path;
}

static inline void write_text(const char *path, const char *text, size_t length) {
    FILE *file = fopen(path, "wb");
    ck_assert_ptr_nonnull(file);
    ck_assert_uint_eq(fwrite(text, 1, length, file), length);
    fclose(file);
}

static inline int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

/* A fixture: an empty folder that holds the tuning cache, and a clean environment. */
static inline void make_scratch(void) {
    snprintf(scratch_folder(), 64, "/tmp/tilewright-test-XXXXXX");
    ck_assert_ptr_nonnull(mkdtemp(scratch_folder()));
    setenv("TW_CACHE_DIR", scratch_path("cache"), 1);
    unsetenv("TW_SITE_CACHE_DIR");
    unsetenv("TW_TUNE");
    unsetenv("TW_LOG");
}

static inline void remove_scratch(void) { nftw(scratch_folder(), remove_entry, 16, FTW_DEPTH | FTW_PHYS); }

/* A suite of one case, to which the caller adds its tests. */
static inline Suite *scratch_suite(const char *name, TCase **tests) {
    Suite *suite = suite_create(name);
    *tests = tcase_create(name);
    tcase_add_checked_fixture(*tests, make_scratch, remove_scratch);
    suite_add_tcase(suite, *tests);
    return suite;
}

#define add_table_test(tests, test, table) tcase_add_loop_test(tests, test, 0, (int)TWI_COUNT(table))

#endif

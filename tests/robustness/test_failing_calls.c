/* Fails each allocation, and each call to the file system, in turn. */
#include <dirent.h>
#include <errno.h>

#include "cache/cache.h"
#include "support/support.h"

static enum { NOTHING, MEMORY, FILES } failing;
static long calls_left, live_blocks, listings;
static int file_error;

static bool fails(unsigned kind) {
    if (failing != kind || calls_left-- != 0) return false;
    errno = kind == MEMORY ? ENOMEM : file_error;
    return true;
}

static void *counted(void *block) {
    live_blocks += block != NULL;
    return block;
}

#define WRAP(type, name, parameters, body) \
    type __real_##name parameters;         \
    type __wrap_##name parameters;         \
    type __wrap_##name parameters { body; }

// clang-format off
WRAP(void *, malloc, (size_t n), return fails(MEMORY) ? NULL : counted(__real_malloc(n)))
WRAP(void *, calloc, (size_t n, size_t size), return fails(MEMORY) ? NULL : counted(__real_calloc(n, size)))
WRAP(void *, aligned_alloc, (size_t to, size_t n), return fails(MEMORY) ? NULL : counted(__real_aligned_alloc(to, n)))
WRAP(char *, strdup, (const char *text), return fails(MEMORY) ? NULL : counted(__real_strdup(text)))
WRAP(void *, realloc, (void *old, size_t n),
     return fails(MEMORY) ? NULL : old ? __real_realloc(old, n) : counted(__real_realloc(old, n)))
WRAP(int, posix_memalign, (void **block, size_t to, size_t n),
     if (fails(MEMORY)) return ENOMEM; live_blocks++; return __real_posix_memalign(block, to, n))
WRAP(void, free, (void *block), live_blocks -= block != NULL; __real_free(block))
WRAP(int, open, (const char *path, int flags, int mode), return fails(FILES) ? -1 : __real_open(path, flags, mode))
WRAP(ssize_t, read, (int file, void *to, size_t n), return fails(FILES) ? -1 : __real_read(file, to, n))
WRAP(ssize_t, write, (int file, const void *from, size_t n), return fails(FILES) ? -1 : __real_write(file, from, n))
WRAP(int, rename, (const char *from, const char *to), return fails(FILES) ? -1 : __real_rename(from, to))
WRAP(int, fsync, (int file), (void)file; return fails(FILES) ? -1 : 0)
WRAP(DIR *, opendir, (const char *path), listings++; return fails(FILES) ? NULL : __real_opendir(path))
// clang-format on

static tw_device *cpu;
static const tw_plan_options untimed = {.struct_size = sizeof untimed, .threads = 1};
static const tw_plan_options timed = {.struct_size = sizeof timed, .threads = 1, .tuning = TW_TUNING_ON};

static tw_status plan_and_verify(const char *text, const tw_plan_options *options) {
    tw_problem *problem = NULL;
    tw_plan *plan = NULL;
    tw_status status = tw_problem_parse(text, &problem);
    if (status == TW_OK) status = tw_plan_create(cpu, problem, options, &plan);
    if (status == TW_OK) status = tw_plan_verify(plan);
    tw_plan_destroy(plan);
    tw_problem_destroy(problem);
    return status;
}

static tw_status plan_a_range(void) {
    return plan_and_verify("contraction imk,kn->mn i=2 m=1..4 n=3 k=5 dtype=c64", &untimed);
}

/* Cold, and then from the disk. */
static tw_status tune_twice(void) {
    TWI_TRY(plan_and_verify("transpose a->a a=9 dtype=c128", &timed));
    twi_cache_forget();
    return plan_and_verify("transpose a->a a=9 dtype=c128", &timed);
}

static tw_status rank_a_workload(void) {
    tw_workload *workload = NULL;
    tw_device *device = NULL;
    tw_ranking *ranking = NULL;
    tw_timer *timer = NULL;
    tw_status status = tw_workload_load(TW_SOURCE_DIR "/bench/workloads/fused.txt", TW_F32, &workload);
    if (status == TW_OK) status = tw_device_open_arch("generic", &device);
    if (status == TW_OK) status = tw_rank(device, tw_workload_problems(workload)[0], NULL, &ranking);
    if (status == TW_OK) status = tw_timer_create(cpu, &timer);
    tw_timer_destroy(timer);
    tw_ranking_destroy(ranking);
    tw_device_close(device);
    tw_workload_destroy(workload);
    return status;
}

static tw_status move_records(void) {
    TWI_TRY(tw_cache_merge(TW_SOURCE_DIR "/tests/compatibility/cache-v1.txt", NULL));
    return tw_cache_export(scratch_path("all.txt"), NULL);
}

static tw_status (*const scenarios[])(void) = {plan_a_range, tune_twice, rank_a_workload, move_records};

/* Returns how many calls it failed. */
static long fail_each_call(tw_status (*scenario)(void), unsigned kind, tw_status allowed) {
    assert_ok(tw_device_open("cpu", &cpu));
    assert_ok(scenario()); /* what an open device keeps is no leak */
    for (long call = 0;; call++) {
        assert_ok(tw_cache_clear(NULL));
        const long before = live_blocks;
        calls_left = call;
        failing = kind;
        const tw_status status = scenario();
        failing = NOTHING;
        const bool reached = calls_left < 0;
        ck_assert_msg(status == TW_OK || (reached && status == allowed), "call %ld: %s", call, tw_last_error());
        assert_ok(scenario());
        twi_cache_forget();
        ck_assert_msg(live_blocks == before, "failing call %ld leaks %ld blocks", call, live_blocks - before);
        if (!reached) return call;
    }
}

START_TEST(a_failed_allocation_is_a_status_and_no_leak) {
    ck_assert_int_gt(fail_each_call(scenarios[_i], MEMORY, TW_ERROR_MEMORY), 10);
}
END_TEST

static const int file_errors[] = {ESTALE, EBUSY, ENOENT, ENOSPC, EROFS};

START_TEST(a_failing_file_system_never_fails_a_plan) {
    file_error = file_errors[_i];
    ck_assert_int_gt(fail_each_call(tune_twice, FILES, TW_OK), 8);
}
END_TEST

START_TEST(a_failing_file_system_fails_an_export_or_a_merge) {
    file_error = ESTALE;
    ck_assert_int_gt(fail_each_call(move_records, FILES, TW_ERROR_IO), 8);
}
END_TEST

/* Listing a folder for each record would make it quadratic. */
START_TEST(a_merge_lists_the_cache_once) {
    size_t records;
    listings = 0;
    assert_ok(tw_cache_merge(TW_SOURCE_DIR "/tests/compatibility/cache-v1-winners.txt", &records));
    ck_assert_uint_gt(records, 1);
    ck_assert_int_eq(listings, 1);
}
END_TEST

Suite *test_suite(void) {
    TCase *tests;
    Suite *suite = scratch_suite("failing calls", &tests);
    add_table_test(tests, a_failed_allocation_is_a_status_and_no_leak, scenarios);
    add_table_test(tests, a_failing_file_system_never_fails_a_plan, file_errors);
    tcase_add_test(tests, a_failing_file_system_fails_an_export_or_a_merge);
    tcase_add_test(tests, a_merge_lists_the_cache_once);
    return suite;
}

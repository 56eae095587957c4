#include <glob.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/file.h"
#include "cache/disk.h"
#include "support/fake_device.h"

static fake_kernel kernels[] = {
    {.name = "favourite", .estimate = 1.0, .seconds = 0.012},
    {.name = "second", .estimate = 1.1, .seconds = 0.011},
    {.name = "fastest", .estimate = 1.1, .seconds = 0.010},
    {.name = "newcomer", .estimate = 50, .seconds = 0.005},
};
enum { FAVOURITE, SECOND, FASTEST, NEWCOMER };

static void restart(void) { fake_restart(kernels, NEWCOMER); }

static void tune_and_restart(void) {
    ck_assert_str_eq(fake_tune(), "fastest");
    restart();
}

/* How many record files there are, and the path of the last. */
static size_t find_records(char path[TWI_PATH_BYTES]) {
    glob_t found = {0};
    glob(scratch_path("cache/v1/*/*.tuning"), 0, NULL, &found);
    const size_t count = found.gl_pathc;
    if (count > 0) snprintf(path, TWI_PATH_BYTES, "%s", found.gl_pathv[count - 1]);
    globfree(&found);
    return count;
}

START_TEST(a_result_survives_a_restart) {
    tune_and_restart();
    ck_assert_str_eq(fake_tune(), "fastest");
    ck_assert_str_eq(fake_pick("transpose xy->xy x=10 y=100", .tuning = TW_TUNING_FROZEN),
                     "fastest"); /* it folds alike */
    ck_assert_int_eq(fake_runs(), 0);
}
END_TEST

START_TEST(options_and_units_are_part_of_the_key) {
    tune_and_restart();
    ck_assert_str_eq(fake_pick(FAKE_PROBLEM, .alignment = 4), "favourite");
    ck_assert_str_eq(fake_pick(FAKE_PROBLEM, .workspace_limit = &(size_t){0}), "favourite");
    fake.device.target.units = 38;
    ck_assert_str_eq(fake_pick(FAKE_PROBLEM), "favourite");
}
END_TEST

START_TEST(a_new_instance_alone_is_timed) {
    tune_and_restart();
    fake_restart(kernels, NEWCOMER + 1);
    ck_assert_str_eq(fake_pick(FAKE_PROBLEM), "fastest");
    ck_assert_str_eq(fake_tune(), "newcomer");
    ck_assert_int_eq(fake_runs(), kernels[NEWCOMER].runs);
    restart(); /* the older build still has its own answer */
    ck_assert_str_eq(fake_tune(), "fastest");
    ck_assert_int_eq(fake_runs(), 0);
}
END_TEST

START_TEST(a_changed_winner_is_tuned_again) {
    tune_and_restart();
    kernels[FASTEST].version++;
    kernels[FASTEST].seconds = 0.02;
    restart();
    ck_assert_str_eq(fake_tune(), "second");
    ck_assert(kernels[FASTEST].runs > 0 && kernels[SECOND].runs > 0);
}
END_TEST

static void change_all_code(void) {
    for (int i = 0; i < NEWCOMER; i++) kernels[i].version++;
    restart();
}

static bool stop_after_one(const tw_progress *progress, void *unused) {
    (void)unused;
    return !progress->instance;
}

START_TEST(a_winner_keeps_its_place_by_name_until_it_is_timed_again) {
    tune_and_restart();
    fake_pick("transpose a->a a=20..64", .tuning = TW_TUNING_ON);
    kernels[FASTEST].estimate = 1.14;
    kernels[FASTEST].seconds = 0.02;
    change_all_code();
    ck_assert_str_eq(fake_pick(FAKE_PROBLEM), "fastest");
    ck_assert_str_eq(fake_pick(FAKE_PROBLEM, .tuning = TW_TUNING_FROZEN), "fastest");
    ck_assert_str_eq(fake_pick("transpose a->a a=1100"), "fastest");
    ck_assert_str_eq(fake_pick("transpose a->a a=20..64", .tuning = TW_TUNING_FROZEN), "fastest");
    ck_assert_str_eq(fake_tune(.progress = stop_after_one), "fastest");
    ck_assert_int_eq(kernels[FASTEST].runs, 0);
    ck_assert_str_eq(fake_tune(), "second");
    restart();
    ck_assert_str_eq(fake_tune(), "second");
    ck_assert_int_eq(fake_runs(), 0);
}
END_TEST

START_TEST(a_wrong_candidate_whose_code_changed_waits_to_be_checked) {
    kernels[FAVOURITE].conduct = WRONG;
    tune_and_restart();
    kernels[FAVOURITE].conduct = RIGHT;
    kernels[FAVOURITE].seconds = 0.005;
    change_all_code();
    ck_assert_str_eq(fake_pick(FAKE_PROBLEM, .tuning = TW_TUNING_MODEL), "second");
    ck_assert_str_eq(fake_tune(), "favourite");
}
END_TEST

START_TEST(allowing_any_order_of_sums_does_not_change_the_key) {
    tune_and_restart();
    ck_assert_str_eq(fake_tune(.flags = TW_PLAN_NONDETERMINISTIC), "fastest");
    ck_assert_int_eq(fake_runs(), 0);
}
END_TEST

static int permissions(const char *name) {
    struct stat status;
    ck_assert_int_eq(stat(scratch_path(name), &status), 0);
    return (int)(status.st_mode & 0777);
}

START_TEST(a_relative_xdg_folder_is_ignored_and_a_new_cache_is_private) {
    umask(022);
    ck_assert_int_eq(chdir(scratch_folder()), 0);
    unsetenv("TW_CACHE_DIR");
    setenv("XDG_CACHE_HOME", "relative", 1);
    setenv("HOME", scratch_folder(), 1);
    ck_assert_str_eq(tw_cache_directory(), scratch_path(".cache/tilewright"));
    fake_tune();
    ck_assert_int_eq(permissions(".cache"), 0700);
    ck_assert_int_eq(permissions(".cache/tilewright"), 0700);
    ck_assert_int_eq(permissions(".cache/tilewright/v1"), 0700);
    mkdir(scratch_path("shared"), 0755);
    setenv("TW_CACHE_DIR", scratch_path("shared"), 1);
    fake_tune();
    ck_assert_int_eq(permissions("shared/v1"), 0755);
}
END_TEST

START_TEST(a_winner_that_left_is_tuned_again) {
    tune_and_restart();
    fake_restart(kernels, FASTEST);
    ck_assert_str_eq(fake_tune(), "second");
    ck_assert_int_gt(kernels[SECOND].runs, 0);
}
END_TEST

enum { EMPTY, CUT_SHORT, ZEROED, ONE_DIGIT, DAMAGES };

START_TEST(a_damaged_record_is_skipped_and_replaced) {
    tune_and_restart();
    char path[TWI_PATH_BYTES], *text;
    size_t length;
    ck_assert_uint_eq(find_records(path), 1);
    assert_ok(twi_read_file(path, 1 << 20, &text, &length));
    if (_i == ZEROED) memset(text, 0, length);
    if (_i == ONE_DIGIT) strstr(text, " 10000000 ")[2] = '1';
    write_text(path, text, _i == EMPTY ? 0 : _i == CUT_SHORT ? length - 5 : length);
    free(text);
    ck_assert_str_eq(fake_pick(FAKE_PROBLEM), "favourite");
    tune_and_restart();
    ck_assert_str_eq(fake_pick(FAKE_PROBLEM), "fastest");
    ck_assert_uint_eq(find_records(path), 1);
}
END_TEST

enum { NO_HOME, HOME_IS_MISSING, HOME_IS_ANOTHERS, FOLDER_IS_A_FILE, NO_FOLDERS };

START_TEST(with_no_folder_results_last_for_the_process) {
    unsetenv("TW_CACHE_DIR");
    unsetenv("XDG_CACHE_HOME");
    unsetenv("HOME");
    if (_i == HOME_IS_MISSING) setenv("HOME", scratch_path("nowhere"), 1);
    if (_i == HOME_IS_ANOTHERS)
        setenv("HOME", chown(scratch_folder(), geteuid() + 1, (gid_t)-1) == 0 ? scratch_folder() : "/", 1);
    if (_i == FOLDER_IS_A_FILE) setenv("TW_CACHE_DIR", "/dev/null/cache", 1);
    else ck_assert_pstr_eq(tw_cache_directory(), NULL);
    ck_assert_str_eq(fake_tune(), "fastest");
    const int runs = fake_runs();
    ck_assert_str_eq(fake_tune(), "fastest");
    ck_assert_str_eq(fake_pick("transpose a->a a=1001"), "fastest");
    ck_assert_int_eq(fake_runs(), runs);
}
END_TEST

START_TEST(a_site_cache_stands_behind_the_users) {
    tune_and_restart();
    setenv("TW_SITE_CACHE_DIR", scratch_path("cache"), 1);
    setenv("TW_CACHE_DIR", scratch_path("mine"), 1);
    ck_assert_str_eq(fake_tune(), "fastest");
    ck_assert_int_eq(fake_runs(), 0);
    fake_restart(kernels, NEWCOMER + 1);
    ck_assert_str_eq(fake_tune(), "newcomer");
    size_t count;
    assert_ok(tw_cache_clear(&count));
    ck_assert_uint_eq(count, 1);
    ck_assert_str_eq(fake_pick(FAKE_PROBLEM), "fastest");
}
END_TEST

START_TEST(records_move_by_export_and_merge) {
    tune_and_restart();
    size_t count;
    assert_ok(tw_cache_export(scratch_path("all.txt"), &count));
    ck_assert_uint_eq(count, 1);
    write_text(scratch_path("cache/v1/notes.txt"), "mine", 4);
    assert_ok(tw_cache_clear(&count));
    ck_assert_int_eq(access(scratch_path("cache/v1/notes.txt"), F_OK), 0);
    ck_assert_str_eq(fake_pick(FAKE_PROBLEM), "favourite");
    assert_ok(tw_cache_merge(scratch_path("all.txt"), &count));
    ck_assert_str_eq(fake_pick(FAKE_PROBLEM), "fastest");
    setenv("TW_CACHE_DIR", scratch_path("other"), 1);
    assert_ok(tw_cache_merge(scratch_path("cache"), &count));
    restart();
    ck_assert_str_eq(fake_pick(FAKE_PROBLEM), "fastest");
}
END_TEST

enum { WRITERS = 16, LENGTHS = 12 };

/* Each writer has instances of its own, so every one adds to the records that the others are rewriting. */
static void start_writer(int writer) {
    static char name[16];
    static fake_kernel own;
    snprintf(name, sizeof name, "writer%d", writer);
    own = (fake_kernel){.name = name, .estimate = 1, .seconds = 0.01};
    fake_restart(&own, 1);
}

static bool tune_length(int index, tw_tuning tuning) {
    char text[64];
    snprintf(text, sizeof text, "transpose a->a a=%d", 100 + index);
    const int before = fake_runs();
    fake_pick(text, .tuning = tuning);
    return fake_runs() > before;
}

START_TEST(sixteen_writers_some_killed_lose_nothing) {
    volatile int *finished =
        mmap(NULL, WRITERS * sizeof(int), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t writers[WRITERS];
    for (int w = 0; w < WRITERS; w++) {
        writers[w] = fork();
        if (writers[w] != 0) continue;
        start_writer(w);
        for (; finished[w] < LENGTHS; finished[w] = finished[w] + 1) tune_length(finished[w], TW_TUNING_ON);
        _exit(0);
    }
    uint64_t seed = (uint64_t)_i;
    for (int w = 1; w < WRITERS; w += 2) {
        while (finished[w] < w / 2) usleep(100);
        usleep((useconds_t)draw(&seed, 5000));
        kill(writers[w], SIGKILL);
    }
    for (int w = 0; w < WRITERS; w++) waitpid(writers[w], NULL, 0);

    twi_file_list list = {0};
    assert_ok(twi_list_files(tw_cache_directory(), TWI_USER_ROOT, NULL, &list));
    for (size_t i = 0; i < list.count; i++) {
        twi_record *record = NULL;
        assert_ok(twi_read_record_file(tw_cache_directory(), &list.files[i], &record));
        twi_record_destroy(record);
    }
    free(list.files);
    for (int w = 0; w < WRITERS; w++) {
        if (w % 2 == 0) ck_assert_int_eq(finished[w], LENGTHS);
        start_writer(w);
        for (int i = 0; i < finished[w]; i++)
            ck_assert_msg(!tune_length(i, TW_TUNING_ON), "writer %d lost record %d", w, i);
    }
}
END_TEST

Suite *test_suite(void) {
    TCase *tests;
    Suite *suite = scratch_suite("cache", &tests);
    tcase_add_checked_fixture(tests, restart, NULL);
    tcase_add_test(tests, a_result_survives_a_restart);
    tcase_add_test(tests, options_and_units_are_part_of_the_key);
    tcase_add_test(tests, a_new_instance_alone_is_timed);
    tcase_add_test(tests, a_changed_winner_is_tuned_again);
    tcase_add_test(tests, a_winner_keeps_its_place_by_name_until_it_is_timed_again);
    tcase_add_test(tests, a_wrong_candidate_whose_code_changed_waits_to_be_checked);
    tcase_add_test(tests, allowing_any_order_of_sums_does_not_change_the_key);
    tcase_add_test(tests, a_relative_xdg_folder_is_ignored_and_a_new_cache_is_private);
    tcase_add_test(tests, a_winner_that_left_is_tuned_again);
    tcase_add_loop_test(tests, a_damaged_record_is_skipped_and_replaced, 0, DAMAGES);
    tcase_add_loop_test(tests, with_no_folder_results_last_for_the_process, 0, NO_FOLDERS);
    tcase_add_test(tests, a_site_cache_stands_behind_the_users);
    tcase_add_test(tests, records_move_by_export_and_merge);
    tcase_add_loop_test(tests, sixteen_writers_some_killed_lose_nothing, 0, 2);
    return suite;
}

/* Memory stays bounded however long a process runs. Under a sanitizer, whose own allocator hides the figures, these run
 * fewer rounds and leave finding leaks to it. */
#include <malloc.h>

#include "cache/cache.h"
#include "support/support.h"

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
enum { PLANS = 10000, RECORDS = 1000 };
#else
enum { PLANS = 1000000, RECORDS = 40000 };
#endif

static size_t heap_bytes(void) {
    const struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

START_TEST(a_million_plans_do_not_grow_memory) {
    tw_device *cpu;
    assert_ok(tw_device_open("cpu", &cpu));
    size_t settled = 0;
    int failures = 0;
    for (int i = 0; i < PLANS; i++) {
        const tw_gemm_permute_desc gemm = {.struct_size = sizeof gemm,
                                           .g0 = 1,
                                           .g1 = 1,
                                           .m = 2 + i % 1000,
                                           .n = 2 + i / 1000,
                                           .k = 8,
                                           .a_dtype = TW_I8};
        tw_problem *problem = NULL;
        tw_plan *plan = NULL;
        failures += tw_problem_create_gemm_permute(&gemm, &problem) != TW_OK ||
                    tw_plan_create(cpu, problem, NULL, &plan) != TW_OK;
        tw_plan_destroy(plan);
        tw_problem_destroy(problem);
        if (i == PLANS / 100) settled = heap_bytes();
    }
    ck_assert_uint_le(heap_bytes(), settled + 4096);
    ck_assert_int_eq(failures, 0);
    tw_device_close(cpu);
}
END_TEST

START_TEST(the_records_in_memory_are_bounded) {
    setenv("TW_CACHE_DIR", "/dev/null/cache", 1);
    size_t settled = 0;
    for (uint64_t i = 0; i < RECORDS; i++) {
        twi_record *record = twi_record_create(&(twi_cache_index){.key = i, .kind = i / 4}, "a key");
        twi_cache_save(record);
        twi_record_destroy(record);
        if (i == RECORDS / 2) settled = heap_bytes();
    }
    ck_assert_uint_le(heap_bytes(), settled + 4096);
}
END_TEST

Suite *test_suite(void) {
    TCase *tests;
    Suite *suite = scratch_suite("endurance", &tests);
    tcase_add_test(tests, a_million_plans_do_not_grow_memory);
    tcase_add_test(tests, the_records_in_memory_are_bounded);
    return suite;
}

# The library's own calls to these go through the test, which makes them fail.
tw_add_check_suite(test_failing_calls test_failing_calls.c)
foreach(function malloc calloc realloc aligned_alloc posix_memalign strdup free open read write rename fsync opendir)
    target_link_options(test_failing_calls PRIVATE "LINKER:--wrap=${function}")
endforeach()

find_package(Threads REQUIRED)
tw_add_check_suite(test_threads test_threads.c)
target_link_libraries(test_threads PRIVATE Threads::Threads)
tw_add_check_suite(test_endurance test_endurance.c)

# The library's own calls to these go through the test, which makes them fail.
tw_add_check_suite(test_failing_calls test_failing_calls.c)
foreach(function malloc calloc realloc aligned_alloc posix_memalign strdup free open read write rename fsync opendir)
    target_link_options(test_failing_calls PRIVATE "LINKER:--wrap=${function}")
endforeach()

find_package(Threads REQUIRED)
tw_add_check_suite(test_threads test_threads.c)
target_link_libraries(test_threads PRIVATE Threads::Threads)
set(pack "${CMAKE_CURRENT_BINARY_DIR}/mine.twpack")
add_custom_command(
    OUTPUT "${pack}"
    COMMAND "${CMAKE_COMMAND}" -E env "CC=${CMAKE_C_COMPILER}" CFLAGS=-O0
            "${Python3_EXECUTABLE}" -m codegen build tests/packs/mine.yaml --arch generic -o "${pack}"
    DEPENDS ../packs/mine.yaml "${PROJECT_BINARY_DIR}/tilewright_kernels/abi.c"
    WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
    VERBATIM)
target_sources(test_threads PRIVATE "${pack}")
target_compile_definitions(test_threads PRIVATE "TW_TEST_PACK=\"${pack}\"")
if(NOT TW_SANITIZE) # a sanitizer's frames are several times as large
    tw_add_check_suite(test_stacks test_stacks.c)
endif()
tw_add_check_suite(test_endurance test_endurance.c)

# Few machines have AMX, so its kernels are also tested with their tile and AVX-512 instructions done in software.
# Under the sanitizers, that is a slow test.
if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64" OR (TW_SANITIZE AND NOT "$ENV{TW_SLOW_TESTS}"))
    return()
endif()

set(TW_GENERIC_FLAGS -O0 -fno-sanitize=all) # test_cpu_contraction checks those
tw_add_kernels(soft_amx_kernels INSTANCES "${CMAKE_CURRENT_SOURCE_DIR}/built_in.yaml" ARCHS amx)
set_target_properties(soft_amx_kernels PROPERTIES EXCLUDE_FROM_ALL ON)
target_compile_options(soft_amx_kernels PRIVATE -O1)
get_target_property(generated soft_amx_kernels TW_GENERATED_DIR)
file(GLOB sources "${generated}/amx/contraction_*.c")
set_property(SOURCE ${sources} APPEND PROPERTY COMPILE_OPTIONS
    -mno-avx512f -Wno-psabi -include "${CMAKE_CURRENT_SOURCE_DIR}/soft_tiles.h")

# Its own objects come before the archive of internals, so its tables are the ones that it links.
tw_add_check_suite(test_soft_amx ../c/test_cpu_contraction.c $<TARGET_OBJECTS:soft_amx_kernels>)
target_compile_definitions(test_soft_amx PRIVATE TW_SOFT_AMX)

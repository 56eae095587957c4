# The shipped gfx942 rows with no code behind them, which is enough for support checks and the cost model.
set(TW_GENERIC_FLAGS -O0 -fno-sanitize=all) # none of them runs here
tw_add_kernels(gfx942_rows INSTANCES "${PROJECT_SOURCE_DIR}/instances.yaml" ARCHS gfx942 WITHOUT_GPU_CODE)
tw_add_library(tilewright_gfx942_rows STATIC gfx942_rows)

foreach(name IN ITEMS test_amd_gemm test_quick_ranking)
    add_executable(${name} ${name}.c)
    tw_configure_target(${name})
    target_compile_definitions(${name} PRIVATE "TW_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\"")
    target_link_libraries(${name} PRIVATE tilewright_test_main tilewright_gfx942_rows)
    add_dependencies(tilewright_suites ${name})
    add_test(NAME ${name} COMMAND ${name})
    set_tests_properties(${name} PROPERTIES LABELS c ENVIRONMENT "${TW_TEST_ENVIRONMENT}")
endforeach()

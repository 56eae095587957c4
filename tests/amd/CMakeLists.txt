# The shipped gfx942 rows with no code behind them, which is enough for support checks and the cost model.
tw_add_kernels(gfx942_rows INSTANCES "${PROJECT_SOURCE_DIR}/instances.yaml" ARCHS gfx942 WITHOUT_GPU_CODE)
tw_add_library(tilewright_gfx942_rows STATIC gfx942_rows)

add_executable(test_amd_gemm test_amd_gemm.c)
tw_configure_target(test_amd_gemm)
target_compile_definitions(test_amd_gemm PRIVATE "TW_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\"")
target_link_libraries(test_amd_gemm PRIVATE tilewright_test_main tilewright_gfx942_rows)
add_dependencies(tilewright_suites test_amd_gemm)
add_test(NAME test_amd_gemm COMMAND test_amd_gemm)
set_tests_properties(test_amd_gemm PROPERTIES LABELS c ENVIRONMENT "${TW_TEST_ENVIRONMENT}")

add_executable(bench_tuning latency.c main.c picks.c track.c)
tw_configure_program(bench_tuning)
target_link_libraries(bench_tuning PRIVATE tilewright m ${CMAKE_DL_LIBS})
set_target_properties(bench_tuning PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")

# Built only by scripts/fuzz, with clang.
if(NOT TW_SANITIZE MATCHES "fuzzer-no-link")
    return()
endif()

foreach(name fuzz_problem fuzz_record)
    add_executable(${name} ${name}.c)
    tw_configure_target(${name})
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
    target_link_libraries(${name} PRIVATE tilewright_internals)
endforeach()

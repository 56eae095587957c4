# One CTest test for each Check program (label "c") and each pytest file (label "python").

find_package(PkgConfig QUIET)
if(PKG_CONFIG_FOUND)
    pkg_check_modules(check QUIET IMPORTED_TARGET check)
endif()
if(NOT check_FOUND)
    message(STATUS "Tilewright: the tests are left out, since Check was not found; scripts/test installs it")
    return()
endif()

set(TW_TEST_ENVIRONMENT
    "TW_BUILD_DIR=${PROJECT_BINARY_DIR}"
    "TW_GENERATED_DIR=${TW_GENERATED_DIR}"
    "TW_LIBRARY=$<TARGET_FILE:tilewright>"
    "TW_COMMAND=${PROJECT_BINARY_DIR}/tilewright"
    "TW_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/tuning-cache")

add_library(tilewright_test_main OBJECT c/main.c)
tw_configure_target(tilewright_test_main)
target_link_libraries(tilewright_test_main PUBLIC PkgConfig::check)

# An archive, so that a test links only the objects that it reaches.
tw_add_library(tilewright_internals STATIC tilewright_kernels)

add_custom_target(tilewright_suites COMMENT "The Check programs")

# tw_add_check_suite(<name> <source>...): a program that defines test_suite() and can reach the library's internals.
function(tw_add_check_suite name)
    add_executable(${name} ${ARGN})
    tw_configure_target(${name})
    target_include_directories(${name} PRIVATE "${PROJECT_SOURCE_DIR}/tests")
    target_compile_definitions(${name} PRIVATE "TW_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\"")
    target_link_libraries(${name} PRIVATE tilewright_test_main tilewright_internals)
    add_dependencies(tilewright_suites ${name})
    add_test(NAME ${name} COMMAND ${name})
    set_tests_properties(${name} PROPERTIES LABELS c ENVIRONMENT "${TW_TEST_ENVIRONMENT}")
endfunction()

file(GLOB suites CONFIGURE_DEPENDS c/test_*.c)
foreach(source IN LISTS suites)
    cmake_path(GET source STEM name)
    tw_add_check_suite(${name} "${source}")
endforeach()

file(GLOB_RECURSE modules CONFIGURE_DEPENDS test_*.py)
foreach(module IN LISTS modules)
    cmake_path(GET module FILENAME name)
    add_test(NAME ${name} COMMAND "${Python3_EXECUTABLE}" -m pytest -p no:cacheprovider "${module}"
             WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
    # pytest exits with 5 when a whole file is skipped.
    set_tests_properties(${name} PROPERTIES LABELS python ENVIRONMENT "${TW_TEST_ENVIRONMENT}" SKIP_RETURN_CODE 5)
endforeach()

file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(folder IN LISTS folders)
    cmake_path(GET folder PARENT_PATH folder)
    add_subdirectory("${folder}")
endforeach()

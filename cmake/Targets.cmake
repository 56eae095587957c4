# The settings that the project's targets share.

find_package(OpenMP REQUIRED COMPONENTS C)
set(THREADS_PREFER_PTHREAD_FLAG ON)
find_package(Threads REQUIRED)

# Warnings and sanitizers, for any of the project's programs.
function(tw_configure_program target)
    set_target_properties(${target} PROPERTIES C_STANDARD 11 C_STANDARD_REQUIRED ON C_EXTENSIONS OFF)
    target_compile_definitions(${target} PRIVATE _GNU_SOURCE)
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:C,CXX>:-Wall -Wextra $<$<BOOL:${TW_WERROR}>:-Werror>>)
    if(TW_SANITIZE)
        list(JOIN TW_SANITIZE "," sanitizers)
        target_compile_options(${target} PRIVATE
            -fsanitize=${sanitizers} -fno-sanitize-recover=all -fno-omit-frame-pointer -g1)
        target_link_options(${target} PUBLIC -fsanitize=${sanitizers})
    endif()
endfunction()

# For code that sees the library's internals.
function(tw_configure_target target)
    tw_configure_program(${target})
    set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
    target_include_directories(${target} PRIVATE
        "${tilewright_SOURCE_DIR}/include" "${tilewright_SOURCE_DIR}/src" "${tilewright_SOURCE_DIR}/codegen/families")
    target_link_libraries(${target} PRIVATE OpenMP::OpenMP_C Threads::Threads ${CMAKE_DL_LIBS} m)
endfunction()

# tw_add_library(<target> <SHARED|STATIC> <kernels>): the library's objects and a target from tw_add_kernels.
function(tw_add_library target kind kernels)
    add_library(${target} ${kind} $<TARGET_OBJECTS:tilewright_objects> $<TARGET_OBJECTS:${kernels}>)
    tw_configure_target(${target})
    target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${tilewright_SOURCE_DIR}/include>)
    if(kind STREQUAL "SHARED")
        # GCC's OpenMP crashes if it is unloaded while its threads live.
        target_link_options(${target} PRIVATE LINKER:-z,nodelete)
    endif()
endfunction()

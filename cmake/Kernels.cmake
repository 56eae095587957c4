# Runs the generator and turns its output into build rules.

# tw_add_kernels(<target> INSTANCES <yaml> ARCHS <list> [OUTPUT <folder>] [WITHOUT_GPU_CODE])
#
# Defines an object library of the kernels and the registry's tables. Its properties are TW_ARCHS (those built),
# TW_GENERATED_DIR (the sources) and TW_MANIFEST (a JSON list of the kernels).
function(tw_add_kernels target)
    cmake_parse_arguments(PARSE_ARGV 1 arg "WITHOUT_GPU_CODE" "INSTANCES;OUTPUT" "ARCHS")
    set(rules_dir "${CMAKE_CURRENT_BINARY_DIR}/${target}")
    set(generated_dir "${rules_dir}/generated")
    if(arg_OUTPUT)
        set(generated_dir "${arg_OUTPUT}")
    endif()
    set(header_dir "${tilewright_SOURCE_DIR}/codegen/families")
    _tw_run_generator()

    add_library(${target} OBJECT "${rules_dir}/index.c" "${rules_dir}/abi.c")
    tw_configure_target(${target})
    # A table knows a CPU kernel only by its address, and the assembler must see its .incbin lines.
    set_target_properties(${target} PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)
    target_compile_options(${target} PRIVATE -fno-lto)
    include("${rules_dir}/rules.cmake")
    set_target_properties(${target} PROPERTIES
        TW_ARCHS "${built_arches}" TW_GENERATED_DIR "${generated_dir}" TW_MANIFEST "${rules_dir}/manifest.json")

    set(generator "${tilewright_SOURCE_DIR}/codegen")
    file(GLOB_RECURSE own_files CONFIGURE_DEPENDS "${generator}/*.py" "${generator}/*.h" "${generator}/*.j2"
         "${generator}/*.toml")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${generator_inputs} ${own_files})
endfunction()

# The functions below read the variables of tw_add_kernels, and those that rules.cmake sets before each call.

function(_tw_run_generator)
    string(TOUPPER "${CMAKE_BUILD_TYPE}" type)
    list(JOIN arg_ARCHS "," arches)
    set(c_compiler "${CMAKE_C_COMPILER_ID} ${CMAKE_C_COMPILER_VERSION} ${CMAKE_C_FLAGS} ${CMAKE_C_FLAGS_${type}}")
    if(arg_WITHOUT_GPU_CODE)
        set(without_code --no-gpu-code)
    endif()
    execute_process(
        COMMAND "${Python3_EXECUTABLE}" -m codegen configure "${arg_INSTANCES}" "--arch=${arches}"
                "--out=${generated_dir}" "--rules=${rules_dir}" "--machine=${CMAKE_SYSTEM_PROCESSOR}"
                "--c-compiler=${c_compiler} ${TW_SANITIZE}" "--hip-compiler=${TW_HIP_COMPILER}"
                "--cuda-compiler=${TW_CUDA_COMPILER}" ${without_code}
        WORKING_DIRECTORY "${tilewright_SOURCE_DIR}"
        RESULT_VARIABLE failed
        OUTPUT_VARIABLE summary OUTPUT_STRIP_TRAILING_WHITESPACE)
    if(failed)
        message(FATAL_ERROR "The generator stopped, for the reason above.")
    endif()
    if(target STREQUAL "tilewright_kernels") # the others belong to tests
        string(REPLACE "\n" "\n-- Tilewright: " summary "${summary}")
        message(STATUS "Tilewright: ${summary}")
    endif()
endfunction()

function(_tw_add_cpu_kernels)
    list(TRANSFORM ARGN PREPEND "${generated_dir}/${arch}/" OUTPUT_VARIABLE sources)
    target_sources(${target} PRIVATE ${sources})
    if(arch STREQUAL "generic")
        list(APPEND flags ${TW_GENERIC_FLAGS})
    endif()
    set_property(SOURCE ${sources} PROPERTY COMPILE_OPTIONS ${compile} ${flags})
endfunction()

function(_tw_add_gpu_kernels)
    if(arg_WITHOUT_GPU_CODE)
        return()
    endif()
    file(MAKE_DIRECTORY "${rules_dir}/${arch}")
    file(CONFIGURE OUTPUT "${rules_dir}/${arch}/compiler-hash" CONTENT "${compiler_hash}\n")
    list(TRANSFORM headers PREPEND "${header_dir}/")
    set(report_flags -Xptxas=-v)
    if(backend STREQUAL "hip")
        set(report_flags -Rpass-analysis=kernel-resource-usage -fno-caret-diagnostics)
    endif()
    foreach(file IN LISTS ARGN)
        cmake_path(GET file STEM name)
        set(source "${generated_dir}/${arch}/${file}")
        set(code "${rules_dir}/${arch}/${name}.co")
        set(report "${rules_dir}/${arch}/${name}.report")
        add_custom_command(
            OUTPUT "${code}" "${report}"
            COMMAND sh "${tilewright_SOURCE_DIR}/cmake/compile-kernel.sh" "${report}"
                    ${CMAKE_C_COMPILER_LAUNCHER} ${compile} ${flags} ${report_flags} "-I${header_dir}" "${source}"
                    -o "${code}"
            DEPENDS "${source}" ${headers} "${rules_dir}/${arch}/compiler-hash"
            COMMENT "Building kernel ${name}"
            VERBATIM)
        list(APPEND code_objects "${code}")
    endforeach()
    set(code_objects "${code_objects}" PARENT_SCOPE)
endfunction()

function(_tw_add_table)
    set(table "${generated_dir}/${arch}/table.c")
    target_sources(${target} PRIVATE "${table}")
    set_property(SOURCE "${table}" PROPERTY COMPILE_DEFINITIONS
        "TWK_COMPILER_HASH=${compiler_hash}ULL" $<$<BOOL:${arg_WITHOUT_GPU_CODE}>:TWK_WITHOUT_CODE>)
    if(code_objects)
        set(folder "${rules_dir}/${arch}")
        add_custom_command(
            OUTPUT "${folder}/resources.h"
            COMMAND "${Python3_EXECUTABLE}" -m codegen.toolchain.resources "${folder}"
            DEPENDS ${code_objects} "${tilewright_SOURCE_DIR}/codegen/toolchain/resources.py"
            WORKING_DIRECTORY "${tilewright_SOURCE_DIR}"
            COMMENT "Recording the resources of ${arch}'s kernels"
            VERBATIM)
        set_property(SOURCE "${table}" PROPERTY COMPILE_OPTIONS -Xassembler "-I${folder}")
        set_property(SOURCE "${table}" PROPERTY INCLUDE_DIRECTORIES "${folder}")
        set_property(SOURCE "${table}" PROPERTY OBJECT_DEPENDS ${code_objects} "${folder}/resources.h")
    endif()
endfunction()

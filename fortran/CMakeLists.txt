# Defines tilewright::fortran. A module file suits only the compiler that wrote it, so this folder is installed as it
# is, and built by each project that uses it. C and Fortran must be enabled.

# The Fortran compiler's own header, which a C compiler of another make does not have, or has in another form.
cmake_path(GET CMAKE_Fortran_COMPILER PARENT_PATH programs)
list(TRANSFORM CMAKE_Fortran_IMPLICIT_INCLUDE_DIRECTORIES APPEND /../include OUTPUT_VARIABLE siblings)
find_file(TW_FORTRAN_BINDING_HEADER ISO_Fortran_binding.h
          HINTS ${siblings} ${CMAKE_Fortran_IMPLICIT_INCLUDE_DIRECTORIES} "${programs}/../include"
          PATH_SUFFIXES flang NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH)
mark_as_advanced(TW_FORTRAN_BINDING_HEADER)

add_library(tilewright_fortran STATIC EXCLUDE_FROM_ALL tilewright.f90 descriptors.c)
add_library(tilewright::fortran ALIAS tilewright_fortran)
set_target_properties(tilewright_fortran PROPERTIES
    C_STANDARD 11 POSITION_INDEPENDENT_CODE ON Fortran_MODULE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
target_include_directories(tilewright_fortran INTERFACE "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(tilewright_fortran PUBLIC tilewright::tilewright)
if(TW_FORTRAN_BINDING_HEADER)
    set_property(SOURCE descriptors.c PROPERTY COMPILE_DEFINITIONS
        "TW_FORTRAN_BINDING_HEADER=\"${TW_FORTRAN_BINDING_HEADER}\"")
endif()

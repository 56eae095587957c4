# The installed tree. Each part finds the others by relative paths, so the tree can be moved.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/tilewright")
set(data_dir "${CMAKE_INSTALL_DATADIR}/tilewright")
file(RELATIVE_PATH bin_to_lib "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
file(RELATIVE_PATH bin_to_data "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_DATADIR}/tilewright")
file(RELATIVE_PATH package_to_data "${CMAKE_INSTALL_FULL_LIBDIR}/cmake/tilewright"
     "${CMAKE_INSTALL_FULL_DATADIR}/tilewright")
file(RELATIVE_PATH pkgconfig_to_include "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")

set_property(TARGET tilewright_cli APPEND PROPERTY INSTALL_RPATH "$ORIGIN/${bin_to_lib}")
install(TARGETS tilewright EXPORT tilewright INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(TARGETS tilewright_cli)
install(DIRECTORY include/tilewright TYPE INCLUDE)

install(DIRECTORY codegen fortran DESTINATION "${data_dir}" PATTERN __pycache__ EXCLUDE)
install(FILES instances.yaml "${PROJECT_BINARY_DIR}/tilewright_kernels/instances.schema.json" DESTINATION "${data_dir}")
get_target_property(built_arches tilewright_kernels TW_ARCHS)
list(JOIN built_arches "\n" built_arches)
file(CONFIGURE OUTPUT package/library-arches.txt CONTENT "${built_arches}\n")
install(FILES "${PROJECT_BINARY_DIR}/package/library-arches.txt" DESTINATION "${data_dir}")
if(SKBUILD)
    set(interpreter "python") # pip puts the environment's own in its place
    set(scripts_dir "${SKBUILD_SCRIPTS_DIR}")
else()
    set(interpreter "/usr/bin/env python3")
    set(scripts_dir "${CMAKE_INSTALL_BINDIR}")
endif()
configure_file(cmake/tilewright-codegen.in package/tilewright-codegen @ONLY)
install(PROGRAMS "${PROJECT_BINARY_DIR}/package/tilewright-codegen" DESTINATION "${scripts_dir}")

install(EXPORT tilewright NAMESPACE tilewright:: FILE tilewright-targets.cmake DESTINATION "${package_dir}")
configure_file(cmake/tilewright-config.cmake.in package/tilewright-config.cmake @ONLY)
write_basic_package_version_file(package/tilewright-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES "${PROJECT_BINARY_DIR}/package/tilewright-config.cmake"
              "${PROJECT_BINARY_DIR}/package/tilewright-config-version.cmake" DESTINATION "${package_dir}")

set(system_libraries "${OpenMP_C_FLAGS} -pthread -ldl -lm")
if(library_kind STREQUAL "STATIC")
    set(always_linked "${system_libraries}")
endif()
configure_file(cmake/tilewright.pc.in package/tilewright.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/package/tilewright.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")

if(PROJECT_IS_TOP_LEVEL AND NOT SKBUILD)
    install(FILES README.md CHANGELOG.md LICENSE TYPE DOC OPTIONAL)
    install(DIRECTORY docs TYPE DOC OPTIONAL)
    set(CPACK_GENERATOR TGZ)
    set(CPACK_SYSTEM_NAME "${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR}")
    set(CPACK_SOURCE_GENERATOR "")
    include(CPack)
endif()

include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/axisfold)
install(EXPORT axisfold-targets NAMESPACE axisfold:: DESTINATION ${package_dir}
  FILE axisfold-config.cmake)
write_basic_package_version_file(${PROJECT_BINARY_DIR}/axisfold-config-version.cmake
  COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/axisfold-config-version.cmake DESTINATION ${package_dir})

if(NOT AXISFOLD_ENGINE)
  return()
endif()
install(TARGETS axisfold EXPORT axisfold-targets)
install(DIRECTORY include/axisfold TYPE INCLUDE FILES_MATCHING PATTERN "*.hpp" PATTERN cann EXCLUDE)

# Paths are relative to the file, so that the installed tree can move.
file(RELATIVE_PATH pc_to_include
  ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/axisfold.pc.in axisfold.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/axisfold.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# Installs all but the libraries: headers, licences, Python's start-up hooks, and the files by which
# CMake and pkg-config find the package. Those hold only relative paths, so a prefix can be moved.
include(CMakePackageConfigHelpers)

# Not GNUInstallDirs, which picks lib64 or lib/<triplet> on some systems.
if(NOT CMAKE_INSTALL_LIBDIR)
  set(CMAKE_INSTALL_LIBDIR lib)
endif()
if(NOT CMAKE_INSTALL_INCLUDEDIR)
  set(CMAKE_INSTALL_INCLUDEDIR include)
endif()

install(DIRECTORY include/ DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(FILES LICENSE-APACHE LICENSE-MIT DESTINATION share/doc/treadle)
install(DIRECTORY python/startup/ DESTINATION "${CMAKE_INSTALL_LIBDIR}/treadle/python-startup"
        PATTERN __pycache__ EXCLUDE)

set(staged "${PROJECT_BINARY_DIR}/package")
set(config_dir "${CMAKE_INSTALL_LIBDIR}/cmake/Treadle")
configure_package_config_file(cmake/TreadleConfig.cmake.in "${staged}/TreadleConfig.cmake"
  INSTALL_DESTINATION "${config_dir}" PATH_VARS CMAKE_INSTALL_LIBDIR CMAKE_INSTALL_INCLUDEDIR)
# Releases stay compatible within a major version, 0 included.
write_basic_package_version_file("${staged}/TreadleConfigVersion.cmake"
  COMPATIBILITY SameMajorVersion)
install(FILES "${staged}/TreadleConfig.cmake" "${staged}/TreadleConfigVersion.cmake"
  cmake/TreadleTargets.cmake DESTINATION "${config_dir}")

cmake_path(APPEND CMAKE_INSTALL_PREFIX "${CMAKE_INSTALL_LIBDIR}" OUTPUT_VARIABLE lib_dir)
cmake_path(APPEND CMAKE_INSTALL_PREFIX "${CMAKE_INSTALL_INCLUDEDIR}" OUTPUT_VARIABLE include_dir)
cmake_path(RELATIVE_PATH include_dir BASE_DIRECTORY "${lib_dir}" OUTPUT_VARIABLE include_from_lib)
configure_file(cmake/treadle.pc.in "${staged}/treadle.pc" @ONLY)
install(FILES "${staged}/treadle.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")

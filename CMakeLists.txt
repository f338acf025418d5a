# Builds Treadle with cargo, and installs it as a CMake and pkg-config package: docs/building.md.
cmake_minimum_required(VERSION 3.22...3.25)

include(cmake/Version.cmake)
treadle_read_version("${CMAKE_CURRENT_SOURCE_DIR}/Cargo.toml" treadle_version)
project(Treadle VERSION ${treadle_version} LANGUAGES NONE
        DESCRIPTION "One CPU thread pool for a whole process")

set(treadle_backends NATIVE SERIAL MOBILE OMP TBB)
set(TREADLE_DEFAULT_BACKEND NATIVE CACHE STRING "The backend when the environment names none")
set_property(CACHE TREADLE_DEFAULT_BACKEND PROPERTY STRINGS ${treadle_backends})
if(NOT TREADLE_DEFAULT_BACKEND IN_LIST treadle_backends)
  list(JOIN treadle_backends ", " choices)
  message(FATAL_ERROR
          "TREADLE_DEFAULT_BACKEND is '${TREADLE_DEFAULT_BACKEND}'; choose one of ${choices}.")
endif()

option(TREADLE_BUILD_OPENMP "Build the OpenMP runtime, libtreadle_omp.so" ON)
option(TREADLE_BUILD_ADAPTERS "Build the adapters for pthreadpool, TVM, OpenBLAS and OpenCV" ON)
option(TREADLE_BUILD_COMMAND "Build the treadle command" ${PROJECT_IS_TOP_LEVEL})
option(TREADLE_WHEEL "Lay the files out for a wheel; pyproject.toml sets this" OFF)
mark_as_advanced(TREADLE_WHEEL)

# The targets for add_subdirectory and FetchContent, from the file that find_package also uses.
set(Treadle_LIBRARY_DIR "${PROJECT_BINARY_DIR}/lib")
set(Treadle_INCLUDE_DIR "${PROJECT_SOURCE_DIR}/include")
set(Treadle_OpenMP_FOUND ${TREADLE_BUILD_OPENMP})
set(Treadle_Adapters_FOUND ${TREADLE_BUILD_ADAPTERS})
if(TREADLE_WHEEL)
  set(Treadle_FILE_VERSION ${PROJECT_VERSION_MAJOR})
  include(cmake/Wheel.cmake)
else()
  set(Treadle_FILE_VERSION ${PROJECT_VERSION})
endif()
include(cmake/TreadleTargets.cmake)

include(cmake/Package.cmake)
include(cmake/Cargo.cmake)

treadle_build_with_cargo(Treadle::treadle PACKAGE treadle-library LIBRARY treadle
                         ENVIRONMENT TREADLE_DEFAULT_BACKEND=${TREADLE_DEFAULT_BACKEND})
set_target_properties(Treadle::Eigen PROPERTIES IMPORTED_GLOBAL ON)
if(TREADLE_BUILD_OPENMP)
  treadle_build_with_cargo(Treadle::OpenMP PACKAGE treadle-openmp LIBRARY treadle_omp)
  install(FILES cmake/ReplaceOpenMP.cmake cmake/link-openmp.sh DESTINATION "${config_dir}")
endif()
if(TREADLE_BUILD_ADAPTERS)
  treadle_build_with_cargo(Treadle::pthreadpool PACKAGE treadle-pthreadpool
                           LIBRARY treadle_pthreadpool)
  treadle_build_with_cargo(Treadle::TVM PACKAGE treadle-tvm LIBRARY treadle_tvm)
  treadle_build_with_cargo(Treadle::OpenBLAS PACKAGE treadle-openblas LIBRARY treadle_openblas)
  treadle_build_with_cargo(Treadle::OpenCV PACKAGE treadle-opencv LIBRARY treadle_opencv)
endif()
if(TREADLE_BUILD_COMMAND)
  treadle_build_command()
endif()
if(PROJECT_IS_TOP_LEVEL AND NOT TREADLE_WHEEL)
  include(cmake/Archives.cmake)
endif()

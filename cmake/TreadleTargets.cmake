# Treadle's imported targets, alike in the build tree and in the installed package. The includer
# sets Treadle_LIBRARY_DIR, Treadle_INCLUDE_DIR, Treadle_FILE_VERSION, Treadle_VERSION_MAJOR,
# Treadle_OpenMP_FOUND and Treadle_Adapters_FOUND.

# _treadle_import(<target> <library> <file> [<property> <value>...]): the library's real file is
# lib<file>.so.<Treadle_FILE_VERSION>.
function(_treadle_import target library file)
  if(TARGET ${target})
    return()
  endif()
  add_library(${target} SHARED IMPORTED)
  set_target_properties(${target} PROPERTIES
    IMPORTED_LOCATION "${Treadle_LIBRARY_DIR}/lib${file}.so.${Treadle_FILE_VERSION}"
    IMPORTED_SONAME "lib${library}.so.${Treadle_VERSION_MAJOR}"
    INTERFACE_INCLUDE_DIRECTORIES "${Treadle_INCLUDE_DIR}"
    ${ARGN})
endfunction()

# The link option puts an adapter ahead of the library that it stands in for, and keeps it when only
# a dependency calls it.
function(_treadle_import_adapter target library file)
  set(path "${Treadle_LIBRARY_DIR}/lib${file}.so.${Treadle_FILE_VERSION}")
  _treadle_import(${ARGV}
    INTERFACE_LINK_OPTIONS "SHELL:-Wl,--push-state,--no-as-needed \"${path}\" -Wl,--pop-state"
    INTERFACE_LINK_LIBRARIES Treadle::treadle)
endfunction()

_treadle_import(Treadle::treadle treadle treadle)

if(NOT TARGET Treadle::Eigen)
  add_library(Treadle::Eigen INTERFACE IMPORTED)
  set_target_properties(Treadle::Eigen PROPERTIES
    INTERFACE_COMPILE_DEFINITIONS EIGEN_USE_THREADS
    INTERFACE_LINK_LIBRARIES "Treadle::treadle;$<TARGET_NAME_IF_EXISTS:Eigen3::Eigen>")
endif()

if(Treadle_OpenMP_FOUND)
  # threadpoolctl knows an OpenMP runtime by how the name of its real file starts. -fopenmp stays off
  # the link line, where it would add the compiler's own runtime.
  _treadle_import_adapter(Treadle::OpenMP treadle_omp gomp_treadle
    INTERFACE_COMPILE_OPTIONS "$<$<COMPILE_LANGUAGE:C,CXX,Fortran>:-fopenmp>")
endif()

if(Treadle_Adapters_FOUND)
  _treadle_import_adapter(Treadle::pthreadpool treadle_pthreadpool treadle_pthreadpool)
  _treadle_import_adapter(Treadle::TVM treadle_tvm treadle_tvm)
  _treadle_import_adapter(Treadle::OpenBLAS treadle_openblas treadle_openblas)
  # A plug-in, which OpenCV loads and nothing links.
  _treadle_import(Treadle::OpenCV treadle_opencv treadle_opencv)
endif()

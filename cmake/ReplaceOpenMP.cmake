# Makes an unmodified project's find_package(OpenMP) give Treadle's runtime:
#
#   cmake -DCMAKE_PROJECT_INCLUDE=<prefix>/lib/cmake/Treadle/ReplaceOpenMP.cmake ...
#
# It puts nothing in the cache, so -UCMAKE_PROJECT_INCLUDE undoes it.
include_guard(GLOBAL)

function(_treadle_replace_openmp)
  get_filename_component(library_dir "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../.." ABSOLUTE)
  set(library "${library_dir}/libtreadle_omp.so")
  if(EXISTS "${library_dir}/libgomp_treadle.so.0")
    # In a wheel the former is a linker script, which would not work through the links below.
    set(library "${library_dir}/libgomp_treadle.so.0")
  endif()
  message(STATUS "Treadle: OpenMP is ${library}, in place of the compiler's runtime")

  # FindOpenMP, and the copies of it that projects carry, look for nothing that is defined already.
  set(OpenMP_treadle_omp_LIBRARY "${library}" PARENT_SCOPE)
  foreach(language C CXX Fortran)
    set(OpenMP_${language}_FLAGS -fopenmp PARENT_SCOPE)
    set(OpenMP_${language}_LIB_NAMES treadle_omp PARENT_SCOPE)
    set(CMAKE_${language}_LINKER_LAUNCHER
        bash "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/link-openmp.sh" "${library}"
        ${CMAKE_${language}_LINKER_LAUNCHER} PARENT_SCOPE)
  endforeach()

  # Many projects also link with those flags, or with nothing else. The compiler then asks for its own
  # runtime by name, and finds these first.
  set(aliases "${CMAKE_BINARY_DIR}/CMakeFiles/TreadleOpenMP")
  file(MAKE_DIRECTORY "${aliases}")
  foreach(name gomp omp iomp5)
    file(CREATE_LINK "${library}" "${aliases}/lib${name}.so" SYMBOLIC)
  endforeach()
  add_link_options("-L${aliases}" "LINKER:-rpath,${library_dir}")
endfunction()

_treadle_replace_openmp()

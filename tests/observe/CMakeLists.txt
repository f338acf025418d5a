# Whole processes under TREADLE_TRACE and TREADLE_SUMMARY, with their files read by Python's JSON parser.
find_program(PYTHON python3)
if(NOT PYTHON)
  message(STATUS "Skipping tests/observe, which needs python3")
  return()
endif()

add_executable(observed observed.c)
target_compile_definitions(observed PRIVATE _GNU_SOURCE)
target_link_libraries(observed PRIVATE Treadle::treadle Threads::Threads ${CMAKE_DL_LIBS})

# libregions_gcc.so, libregions_gcc_stripped.so and so on.
foreach(compiler IN LISTS openmp_compilers)
  compile_openmp(${compiler} regions.cpp object ${options} -std=c++17)
  foreach(library regions_${compiler} regions_${compiler}_stripped)
    add_library(${library} MODULE "${object}")
    set_target_properties(${library} PROPERTIES LINKER_LANGUAGE CXX)
    target_link_libraries(${library} PRIVATE Treadle::OpenMP)
  endforeach()
  target_link_options(regions_${compiler}_stripped PRIVATE -s)
  # The two must not compile their shared object file at once.
  add_dependencies(regions_${compiler}_stripped regions_${compiler})
  add_dependencies(observed regions_${compiler}_stripped)
endforeach()

foreach(topic files names summary)
  treadle_test(observe/${topic} "BUILT=${CMAKE_CURRENT_BINARY_DIR}"
               "TREADLE=${TREADLE_COMMAND}"
               "${PYTHON}" -B "${CMAKE_CURRENT_SOURCE_DIR}/test_${topic}.py")
endforeach()

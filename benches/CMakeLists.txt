# Benchmarks, built against an installed Treadle. `scripts/bench` builds and runs them.
cmake_minimum_required(VERSION 3.22)
project(TreadleBenches LANGUAGES C CXX)

find_package(Treadle 0.1 REQUIRED COMPONENTS OpenMP)
find_package(TBB REQUIRED)
find_package(Threads REQUIRED)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
add_compile_options(-Wall -Wextra -Werror)

foreach(name elastic_scope footprint graph_nodes graph_work small_loops tasks)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE Treadle::treadle Threads::Threads)
endforeach()
target_link_libraries(tasks PRIVATE TBB::tbb)
target_sources(graph_work PRIVATE ../c_examples/inception/network.c)

find_package(OpenMP REQUIRED COMPONENTS CXX)
target_link_libraries(graph_nodes PRIVATE TBB::tbb OpenMP::OpenMP_CXX)
# Optional: set Taskflow_ROOT in the environment if it is not installed system-wide.
find_package(Taskflow QUIET)
if(Taskflow_FOUND)
  target_link_libraries(graph_nodes PRIVATE Taskflow::Taskflow)
  set_target_properties(graph_nodes PROPERTIES CXX_STANDARD 20)
endif()

# The constructs are modules that name no runtime, so that the benchmark can load any under them.
include(../cmake/OpenMPCompilers.cmake)
add_executable(openmp openmp.cpp)
target_link_libraries(openmp PRIVATE ${CMAKE_DL_LIBS})
foreach(compiler IN LISTS openmp_compilers)
  compile_openmp(${compiler} openmp_constructs.c object -O2 -Wall -Wextra -Werror)
  add_library(constructs_${compiler} MODULE "${object}")
  set_target_properties(constructs_${compiler} PROPERTIES LINKER_LANGUAGE C)
  add_dependencies(openmp constructs_${compiler})
endforeach()
find_libomp(LIBOMP)
target_compile_definitions(openmp PRIVATE
  GCC_CODE="$<TARGET_FILE:constructs_gcc>" CLANG_CODE="$<TARGET_FILE:constructs_clang>"
  LIBOMP="${LIBOMP}" TREADLE_LIBRARY="$<TARGET_FILE:Treadle::OpenMP>")

# Each folder with a list file of its own.
file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
list(FILTER lists EXCLUDE REGEX "/manycore/CMakeLists.txt$") # A project of its own.
foreach(list IN LISTS lists)
  cmake_path(GET list PARENT_PATH folder)
  add_subdirectory("${folder}")
endforeach()

# The simulator and its scenarios, built against an installed Treadle. build.sh configures it, and
# simulation.py builds the programs that a run needs.
cmake_minimum_required(VERSION 3.22)
project(TreadleManycore LANGUAGES CXX)

find_package(Treadle 0.1 REQUIRED COMPONENTS OpenMP)
find_package(TBB REQUIRED)
find_package(Threads REQUIRED)
include(../../cmake/OpenMPCompilers.cmake)
include(../rust/Rust.cmake)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
set(CMAKE_SKIP_BUILD_RPATH ON) # No path of this checkout may reach a program, and so its results.
set(options -O2 -Wall -Wextra -Werror)
add_compile_options(${options} -fPIE)
add_link_options(-pie)
link_libraries(Threads::Threads)

add_executable(simulate simulator/simulate.cpp)
target_include_directories(simulate SYSTEM PRIVATE "${UNICORN}/include")
target_link_libraries(simulate PRIVATE "${UNICORN}/lib/libunicorn.a")
target_link_options(simulate PRIVATE LINKER:--wrap=cpu_restore_state_x86_64)
add_executable(kernel_test simulator/kernel_test.cpp)

# add_build(<name> <definition> [<library>...]): a way to build scenarios, for one runtime.
function(add_build name definition)
  add_library(with_${name} INTERFACE)
  target_compile_definitions(with_${name} INTERFACE ${definition})
  target_link_libraries(with_${name} INTERFACE ${ARGN})
endfunction()

# add_scenarios(<program> <build>...): builds scenarios/<program>.cpp as each <program>_<build>.
function(add_scenarios program)
  foreach(build IN LISTS ARGN)
    set(source scenarios/${program}.cpp)
    if(build IN_LIST openmp_compilers)
      compile_openmp(${build} ${source} source -std=c++17 ${options})
    endif()
    add_executable(${program}_${build} "${source}")
    set_target_properties(${program}_${build} PROPERTIES LINKER_LANGUAGE CXX)
    target_link_libraries(${program}_${build} PRIVATE with_${build})
  endforeach()
endfunction()

find_libomp(LIBOMP)
cmake_path(GET LIBOMP PARENT_PATH libomp_folder)
add_build(gcc "" gomp)
add_build(clang "" "${LIBOMP}" "-Wl,-rpath,${libomp_folder}")
add_build(tbb USE_TBB TBB::tbb)
add_build(balanced USE_TREADLE=treadle_parallel_for_dynamic Treadle::treadle)
add_build(aten USE_TREADLE=treadle_parallel_for Treadle::treadle)
add_rust_library(rust)
add_build(rayon "USE_RUST=rayon_for_range;RUST_TWICE=rayon_twice" rust)
add_build(crate "USE_RUST=crate_for_range;RUST_TWICE=crate_twice" rust)

add_scenarios(loops gcc clang tbb balanced aten rayon crate)
add_scenarios(tasks gcc clang tbb balanced aten rayon crate)
add_scenarios(constructs gcc clang)
add_scenarios(elastic gcc aten)
add_scenarios(graphs tbb balanced)

find_package(Taskflow QUIET)
if(Taskflow_FOUND)
  add_build(taskflow USE_TASKFLOW Taskflow::Taskflow)
  target_compile_features(with_taskflow INTERFACE cxx_std_20)
  add_scenarios(graphs taskflow)
endif()

# Treadle's libraries, by the names under which the programs load them.
file(GENERATE OUTPUT libraries.json CONTENT "{
  \"$<TARGET_SONAME_FILE_NAME:Treadle::treadle>\": \"$<TARGET_FILE:Treadle::treadle>\",
  \"libtreadle_omp.so\": \"$<TARGET_FILE:Treadle::OpenMP>\"
}\n")

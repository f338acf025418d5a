# loop.cpp on each runtime, for loops.py and rules.py.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

# add_loop(<name> <definition> [<library>...])
function(add_loop name definition)
  add_executable(loop_${name} loop.cpp)
  target_compile_definitions(loop_${name} PRIVATE ${definition})
  target_link_libraries(loop_${name} PRIVATE Threads::Threads ${ARGN})
endfunction()

include(../rust/Rust.cmake)
add_rust_library(rayon --no-default-features)
find_library(PTHREADPOOL pthreadpool REQUIRED)

add_loop(serial USE_NOTHING)
add_loop(openmp USE_OPENMP OpenMP::OpenMP_CXX)
add_loop(tbb USE_TBB TBB::tbb)
add_loop(pthreadpool USE_PTHREADPOOL "${PTHREADPOOL}")
add_loop(rayon USE_RAYON rayon)
add_loop(balanced USE_TREADLE=treadle_parallel_for_dynamic Treadle::treadle)
add_loop(aten USE_TREADLE=treadle_parallel_for Treadle::treadle)
add_loop(task USE_ONE_TASK Treadle::treadle)
if(Taskflow_FOUND)
  add_loop(taskflow USE_TASKFLOW Taskflow::Taskflow)
  set_target_properties(loop_taskflow PROPERTIES CXX_STANDARD 20)
endif()

add_executable(round_trip round_trip.cpp)
target_link_libraries(round_trip PRIVATE Threads::Threads)

file(GENERATE OUTPUT libraries.json CONTENT
     "{\"libomp\": \"${LIBOMP}\", \"treadle\": \"$<TARGET_FILE:Treadle::OpenMP>\"}\n")

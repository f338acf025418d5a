# The C and C++ tests, as an outside project against the installed package. scripts/test runs it.
cmake_minimum_required(VERSION 3.22...3.25)
project(TreadleTests LANGUAGES C CXX)
enable_testing()

find_package(Treadle 0.1 REQUIRED COMPONENTS OpenMP)
find_package(Threads REQUIRED)
find_program(TREADLE_COMMAND treadle PATHS "${Treadle_LIBRARY_DIR}/../bin" NO_DEFAULT_PATH NO_CACHE
             NO_CMAKE_FIND_ROOT_PATH)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_ENABLE_EXPORTS ON)           # Tests interpose libc's functions, such as pthread_create.
set(CMAKE_NO_SYSTEM_FROM_IMPORTED ON)  # Warnings in Treadle's own headers count.
set(options -O2 -UNDEBUG -Wall -Wextra -Werror)
add_compile_options(${options})

cmake_path(GET PROJECT_SOURCE_DIR PARENT_PATH source_root)
include("${source_root}/cmake/OpenMPCompilers.cmake")

set(TEST_PROGRAMS "*/*" CACHE STRING "Patterns for the programs to build, such as c/contract_*")
set(TEST_FOLDERS "*" CACHE STRING "The folders to add, of those with a list file of their own")
set(TEST_BACKENDS serial mobile omp tbb CACHE STRING "The backends to test besides the native one")
set(TEST_LAUNCHER "${CMAKE_CROSSCOMPILING_EMULATOR}" CACHE STRING "What runs each test program")
set(TEST_TIME_OUT 300 CACHE STRING "The seconds that a test may take")

# compile_openmp calls compilers by itself, so it has to be told what CMake knows.
separate_arguments(openmp_options UNIX_COMMAND "${CMAKE_C_FLAGS}")
set(openmp_options_clang -fopenmp-version=51)
if(CMAKE_CROSSCOMPILING)
  list(APPEND openmp_options_clang --target=${CMAKE_SYSTEM_PROCESSOR}-linux-gnu)
endif()

# treadle_test(<name> [<variable=value>...] <command>...)
function(treadle_test name)
  add_test(NAME ${name} COMMAND "${source_root}/scripts/clean-env" ${ARGN})
  set_tests_properties(${name} PROPERTIES TIMEOUT ${TEST_TIME_OUT})
endfunction()

# treadle_program_test(<name> <target> [<variable=value>...])
function(treadle_program_test name program)
  treadle_test(${name} ${ARGN} ${TEST_LAUNCHER} $<TARGET_FILE:${program}>)
endfunction()

foreach(pattern IN LISTS TEST_PROGRAMS)
  file(GLOB matches CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}" ${pattern}.c*)
  if(NOT matches AND NOT pattern STREQUAL "none")
    message(FATAL_ERROR "No test program matches '${pattern}'")
  endif()
  list(APPEND programs ${matches})
endforeach()
list(REMOVE_DUPLICATES programs)

# Each file is one program: c/loops.c is the test c/loops, and the executable c_loops.
set(sources ${programs})
list(FILTER sources INCLUDE REGEX "^(c|cpp)/")
foreach(source IN LISTS sources)
  cmake_path(REMOVE_EXTENSION source OUTPUT_VARIABLE name)
  string(REPLACE "/" "_" program ${name})
  add_executable(${program} ${source})
  target_compile_definitions(${program} PRIVATE _GNU_SOURCE)
  target_link_libraries(${program} PRIVATE Threads::Threads m ${CMAKE_DL_LIBS})
  if(name MATCHES "^c/dlopen_")
    target_include_directories(${program} PRIVATE "${Treadle_INCLUDE_DIR}")
    target_compile_definitions(${program} PRIVATE
                               TREADLE_LIBRARY="$<TARGET_FILE:Treadle::treadle>")
  else()
    target_link_libraries(${program} PRIVATE Treadle::treadle)
  endif()

  treadle_program_test(${name} ${program})
  # What holds on every backend.
  if(name MATCHES "^(c/contract_|cpp/)")
    foreach(backend IN LISTS TEST_BACKENDS)
      treadle_program_test(${name}/${backend} ${program} TREADLE_THREADING=${backend}
                           GOMP_SPINCOUNT=0)
    endforeach()
  endif()
endforeach()

# openmp/teams.c is built by each compiler, as openmp_teams_gcc for one, and run in each mode, as the
# test openmp/teams/gcc/strict for one.
set(sources ${programs})
list(FILTER sources INCLUDE REGEX "^openmp/")
foreach(source IN LISTS sources)
  cmake_path(REMOVE_EXTENSION source OUTPUT_VARIABLE name)
  foreach(compiler IN LISTS openmp_compilers)
    string(REPLACE "/" "_" program ${name}/${compiler})
    compile_openmp(${compiler} ${source} object ${options} -std=gnu11 -D_GNU_SOURCE
                   ${openmp_options} ${openmp_options_${compiler}}
                   "-I${Treadle_INCLUDE_DIR}" "-DTREADLE_LIBRARY=\"$<TARGET_FILE:Treadle::OpenMP>\"")
    add_executable(${program} "${object}")
    set_target_properties(${program} PROPERTIES LINKER_LANGUAGE C)
    target_link_libraries(${program} PRIVATE Threads::Threads m atomic ${CMAKE_DL_LIBS})
    if(NOT name MATCHES "^openmp/dlopen_")
      target_link_libraries(${program} PRIVATE Treadle::OpenMP)
    endif()
    foreach(mode strict flexible)
      treadle_program_test(${name}/${compiler}/${mode} ${program} TREADLE_OMP_TEAMS=${mode})
    endforeach()
  endforeach()
endforeach()

# Each folder with a list file of its own.
list(TRANSFORM TEST_FOLDERS APPEND /CMakeLists.txt OUTPUT_VARIABLE patterns)
file(GLOB lists CONFIGURE_DEPENDS ${patterns})
foreach(list IN LISTS lists)
  cmake_path(GET list PARENT_PATH folder)
  add_subdirectory("${folder}")
endforeach()

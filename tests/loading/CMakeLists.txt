# Libraries that were built for a stock runtime, loaded into a Python that has Treadle preloaded.

find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)
find_libomp(LIBOMP)
if(NOT CMAKE_CROSSCOMPILING)
  treadle_test(openmp/loading "ADAPTER=$<TARGET_FILE:Treadle::OpenMP>" "GCC=${OPENMP_COMPILER_gcc}"
               "CLANG=${OPENMP_COMPILER_clang}" "LIBOMP=${LIBOMP}" PYTHONDONTWRITEBYTECODE=1
               "${Python3_EXECUTABLE}" "${CMAKE_CURRENT_SOURCE_DIR}/test_loading.py")
endif()

# An extension whose wheel shares the treadle package's pool: docs/building.md has the recipe.
cmake_minimum_required(VERSION 3.22...3.25)
project(Squares LANGUAGES C)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND "${Python_EXECUTABLE}" -c "import treadle; print(treadle.cmake_prefix_path)"
                OUTPUT_VARIABLE treadle_prefix OUTPUT_STRIP_TRAILING_WHITESPACE
                COMMAND_ERROR_IS_FATAL ANY)
find_package(Treadle 0.1 REQUIRED PATHS "${treadle_prefix}" NO_DEFAULT_PATH)

Python_add_library(_native MODULE WITH_SOABI native.c)
target_link_libraries(_native PRIVATE Treadle::treadle Treadle::OpenMP)
install(TARGETS _native DESTINATION squares)

# For the tests and benchmarks, which build OpenMP code with two compilers in one project: each calls
# the runtime through an ABI of its own.

set(openmp_compilers gcc clang)
find_program(OPENMP_COMPILER_gcc gcc REQUIRED)
find_program(OPENMP_COMPILER_clang NAMES clang-16 clang REQUIRED)

# compile_openmp(<compiler> <source> <output> [<option>...]): sets <output> to the object file.
function(compile_openmp compiler source output)
  string(MAKE_C_IDENTIFIER "${source}" name)
  set(object "${CMAKE_CURRENT_BINARY_DIR}/${name}.${compiler}.o")
  add_custom_command(OUTPUT "${object}"
    COMMAND "${OPENMP_COMPILER_${compiler}}" -fopenmp -fPIC ${ARGN} -MD -MF "${object}.d"
            -c "${CMAKE_CURRENT_SOURCE_DIR}/${source}" -o "${object}"
    DEPENDS "${source}" DEPFILE "${object}.d"
    COMMENT "Compiling ${source} with ${compiler}" VERBATIM)
  set(${output} "${object}" PARENT_SCOPE)
endfunction()

# find_libomp(<output>): Clang keeps its runtime two folders above its resources, where the loader
# may not look.
function(find_libomp output)
  execute_process(COMMAND "${OPENMP_COMPILER_clang}" -print-resource-dir OUTPUT_VARIABLE resources
                  OUTPUT_STRIP_TRAILING_WHITESPACE)
  find_library(${output} NAMES omp libomp.so.5 HINTS "${resources}/../.." REQUIRED)
endfunction()

# The installed treadle command, on programs that were built for GCC's own OpenMP runtime.

find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)

# fixture(<file> <compiler argument>...)
set(fixtures "")
function(fixture file)
  set(sources ${ARGN})
  list(FILTER sources INCLUDE REGEX "\\.c$")
  add_custom_command(OUTPUT ${file} DEPENDS ${sources} VERBATIM
    COMMAND "${OPENMP_COMPILER_gcc}" -Wall -Wextra -Werror -o ${file} ${ARGN})
  set(fixtures ${fixtures} ${file} PARENT_SCOPE)
endfunction()

set(here "${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
set(main "${source_root}/tests/package/openmp_app/main.c")
set(region "${source_root}/tests/package/openmp_app/region.c")
fixture(app -fopenmp "${main}" "${region}" -ldl)
fixture(app_asan -fopenmp -fsanitize=address "${main}" "${region}" -ldl)
fixture(app_own_runtime -fopenmp -s "${main}" "${region}" -l:libgomp.a -Wl,--as-needed -ldl)
fixture(app_no_plt -fopenmp -fno-plt "${main}" "${region}" -ldl)
fixture(static -static "${here}/nothing.c")
fixture(loader -D_GNU_SOURCE "${here}/loader.c" -ldl)
fixture(libregion.so -shared -fPIC -fopenmp "${region}")
fixture(liblacking.so -shared -fPIC -fopenmp "${region}" "${here}/lacking.c")
fixture(libstatic_tls.so -shared -fPIC "${here}/static_tls.c")
fixture(libown_pool.so -shared -fPIC "${here}/own_pool.c")
fixture(libsealed_pool.so -shared -fPIC -Wl,-Bsymbolic "${here}/own_pool.c")
fixture(libold_openblas.so -shared -fPIC "${here}/old_openblas.c")
fixture(librayon_user.so -shared -fPIC "${here}/rayon_user.c")
add_custom_target(command_fixtures ALL DEPENDS ${fixtures})

set(environment "EXECUTABLE=${TREADLE_COMMAND}" VERSION=${Treadle_VERSION} PYTHONDONTWRITEBYTECODE=1)
foreach(part arguments run layouts doctor compare compare_service summary)
  treadle_test(command/${part} ${environment} "${Python3_EXECUTABLE}"
               "${CMAKE_CURRENT_SOURCE_DIR}/test_${part}.py")
endforeach()

treadle_test(command/real_libraries ${environment} "${CMAKE_CURRENT_SOURCE_DIR}/real_libraries.sh")
# The first run installs the libraries.
set_tests_properties(command/real_libraries PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900)

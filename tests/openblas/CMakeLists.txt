# Finding and judging copies of OpenBLAS, on made-up ones. scripts/test-libraries runs real ones.
if(NOT TARGET Treadle::OpenBLAS)
  return()
endif()

# made_up_copy(<name> [<definition>...])
function(made_up_copy name)
  add_library(${name} MODULE made_up.c)
  target_compile_definitions(${name} PRIVATE ${ARGN})
  set_target_properties(${name} PROPERTIES PREFIX "")
  add_dependencies(openblas_attach ${name})
endfunction()

add_executable(openblas_attach attach.c)
target_compile_definitions(openblas_attach PRIVATE _GNU_SOURCE)
target_include_directories(openblas_attach PRIVATE "${Treadle_INCLUDE_DIR}")
target_link_libraries(openblas_attach PRIVATE Treadle::treadle Threads::Threads ${CMAKE_DL_LIBS})

made_up_copy(plain)
made_up_copy(renamed GET_CONFIG=scipy_openblas_get_config64_)
target_link_options(renamed PRIVATE LINKER:--hash-style=sysv,-z,relro,-z,now)
made_up_copy(nameless GET_CONFIG=something_else)
made_up_copy(old [[VERSION="0.3.21"]])
made_up_copy(untested [[VERSION="0.3.99"]])
made_up_copy(rearranged PADDING)

treadle_test(openblas/attach ADAPTER=$<TARGET_FILE:Treadle::OpenBLAS>
             COPIES=${CMAKE_CURRENT_BINARY_DIR} $<TARGET_FILE:openblas_attach>)
treadle_test(openblas/header_c99 "${CMAKE_C_COMPILER}" -std=c99 -fsyntax-only -pedantic-errors -Wall
             -Wextra -Wstrict-prototypes -Werror -x c "${Treadle_INCLUDE_DIR}/treadle/openblas.h")

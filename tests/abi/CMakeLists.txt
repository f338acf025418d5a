# What the installed libraries and header promise to linkers, loaders and strict compilers.

set(checks symbols dynamic_section)
foreach(check IN LISTS checks)
  treadle_test(abi/${check} "${CMAKE_CURRENT_SOURCE_DIR}/${check}.sh"
               $<TARGET_FILE:Treadle::treadle>)
endforeach()
foreach(adapter OpenMP pthreadpool TVM OpenBLAS OpenCV)
  string(TOLOWER ${adapter} name)
  foreach(check IN LISTS checks ITEMS one_scheduler)
    treadle_test(abi/${name}_${check} "${CMAKE_CURRENT_SOURCE_DIR}/${check}.sh"
                 $<TARGET_FILE:Treadle::${adapter}>)
  endforeach()
endforeach()

treadle_test(abi/interface "${CMAKE_CURRENT_SOURCE_DIR}/interface.sh" "${OPENMP_COMPILER_clang}"
             "${Treadle_INCLUDE_DIR}")

set(strict -fsyntax-only -pedantic-errors -Wall -Wextra -Wundef -Werror)
treadle_test(abi/header_c99 "${CMAKE_C_COMPILER}" -std=c99 -Wstrict-prototypes ${strict}
             -x c "${Treadle_INCLUDE_DIR}/treadle.h")
treadle_test(abi/header_cxx17 "${CMAKE_CXX_COMPILER}" -std=c++17 ${strict}
             -x c++ "${Treadle_INCLUDE_DIR}/treadle.h")

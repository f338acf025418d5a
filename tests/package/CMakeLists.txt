# Each way to consume Treadle, as a user would, and what its build refuses.

set(TREADLE_CARGO_TARGET_DIR "${CMAKE_CURRENT_BINARY_DIR}/cargo" CACHE PATH
    "Where the tests that build Treadle let cargo build; one with a release build saves time")

foreach(check find_package pkg_config add_subdirectory fetch_content configure_errors
              openmp_preload openmp_target openmp_replace adapter_targets)
  treadle_test(package/${check} "LIBRARY_DIR=${Treadle_LIBRARY_DIR}" VERSION=${Treadle_VERSION}
               "CARGO_TARGET=${TREADLE_CARGO_TARGET_DIR}" "CC=${CMAKE_C_COMPILER}"
               "CXX=${CMAKE_CXX_COMPILER}"
               "GCC=${OPENMP_COMPILER_gcc}" "CLANG=${OPENMP_COMPILER_clang}"
               "${CMAKE_CURRENT_SOURCE_DIR}/${check}.sh")
endforeach()

set_tests_properties(package/add_subdirectory package/fetch_content PROPERTIES
                     RESOURCE_LOCK cargo TIMEOUT 600 COST 100)
set_tests_properties(package/fetch_content PROPERTIES DEPENDS package/add_subdirectory)

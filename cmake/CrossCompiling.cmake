# Tells cargo what a toolchain file has told CMake. Cargo.cmake includes it.

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
  message(FATAL_ERROR "Treadle runs on Linux only, and CMAKE_SYSTEM_NAME is '${CMAKE_SYSTEM_NAME}'.")
endif()
string(TOLOWER "${CMAKE_SYSTEM_PROCESSOR}" processor)
if(processor MATCHES "^(aarch64|arm64)$")
  set(processor aarch64)
elseif(processor MATCHES "^(x86_64|amd64)$")
  set(processor x86_64)
else()
  message(FATAL_ERROR "Treadle runs on x86_64 and aarch64 only, and CMAKE_SYSTEM_PROCESSOR is "
                      "'${CMAKE_SYSTEM_PROCESSOR}'.")
endif()
set(TREADLE_CARGO_TARGET ${processor}-unknown-linux-gnu CACHE STRING "Rust's name for the target")

# Cargo takes a linker without arguments, so a script adds the toolchain's.
enable_language(C)
set(words "${CMAKE_C_COMPILER}")
if(CMAKE_C_COMPILER_TARGET AND CMAKE_C_COMPILE_OPTIONS_TARGET)
  list(APPEND words "${CMAKE_C_COMPILE_OPTIONS_TARGET}${CMAKE_C_COMPILER_TARGET}")
endif()
if(CMAKE_C_COMPILER_EXTERNAL_TOOLCHAIN AND CMAKE_C_COMPILE_OPTIONS_EXTERNAL_TOOLCHAIN)
  list(APPEND words
       "${CMAKE_C_COMPILE_OPTIONS_EXTERNAL_TOOLCHAIN}${CMAKE_C_COMPILER_EXTERNAL_TOOLCHAIN}")
endif()
if(CMAKE_SYSROOT)
  list(APPEND words "--sysroot=${CMAKE_SYSROOT}")
endif()
list(TRANSFORM words REPLACE "'" "'\\\\''")
list(JOIN words "' '" words)
# Cargo rebuilds everything when the path changes, so build trees that share its folder share the script.
string(SHA1 key "${words} ${CMAKE_C_COMPILER_ARG1} ${CMAKE_C_FLAGS} ${CMAKE_SHARED_LINKER_FLAGS}")
set(compiler "${TREADLE_CARGO_TARGET_DIR}/target-cc-${key}")
file(CONFIGURE OUTPUT "${compiler}" @ONLY CONTENT [[#!/bin/sh
exec '@words@' @CMAKE_C_COMPILER_ARG1@ @CMAKE_C_FLAGS@ @CMAKE_SHARED_LINKER_FLAGS@ "$@"
]])
file(CHMOD "${compiler}" PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)

string(MAKE_C_IDENTIFIER ${TREADLE_CARGO_TARGET} target_name)
string(TOUPPER ${target_name} upper_name)
set(cargo_cross_environment
    "CARGO_TARGET_${upper_name}_LINKER=${compiler}" "CC_${target_name}=${compiler}")
set(cargo_cross_options --target ${TREADLE_CARGO_TARGET})
set(cargo_output_dir "${TREADLE_CARGO_TARGET_DIR}/${TREADLE_CARGO_TARGET}/release")

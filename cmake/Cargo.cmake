# Builds and installs the Rust libraries.

find_program(TREADLE_CARGO cargo PATHS "$ENV{CARGO_HOME}/bin" "$ENV{HOME}/.cargo/bin"
             DOC "The cargo that builds Treadle" NO_CMAKE_FIND_ROOT_PATH)
if(NOT TREADLE_CARGO)
  message(FATAL_ERROR "Treadle is written in Rust, and cargo was not found. Install Rust "
                      "(https://rustup.rs), or pass -DTREADLE_CARGO=/path/to/cargo.")
endif()
set(TREADLE_CARGO_TARGET_DIR "${PROJECT_BINARY_DIR}/cargo" CACHE PATH "Where cargo builds")

set(cargo_output_dir "${TREADLE_CARGO_TARGET_DIR}/release")
set(cargo_cross_environment "")
set(cargo_cross_options "")
if(CMAKE_CROSSCOMPILING)
  include("${CMAKE_CURRENT_LIST_DIR}/CrossCompiling.cmake")
endif()

# Inside another project, a library is built and installed only if that links it, or asks for the command.
if(PROJECT_IS_TOP_LEVEL OR TREADLE_BUILD_COMMAND)
  set(in_all ALL)
  set(if_built "")
else()
  set(in_all "")
  set(if_built OPTIONAL)
endif()

# treadle_cargo_command(<output> <package> [<name=value>...])
#
# Cargo knows best what is stale, so it always runs; dependants relink only if the file changed.
# MAKEFLAGS would name a job server whose pipe make keeps from us, and CARGO_BUILD_TARGET would move
# the output. rustc links with cc whatever CC says, and pip's setting it would rebuild the adapters.
function(treadle_cargo_command output package)
  set(${output} "${CMAKE_COMMAND}" -E env --unset=MAKEFLAGS --unset=CARGO_BUILD_TARGET --unset=CC
      ${cargo_cross_environment} ${ARGN} "${TREADLE_CARGO}" build --locked --release
      --package ${package} --no-default-features ${cargo_cross_options}
      --target-dir "${TREADLE_CARGO_TARGET_DIR}" PARENT_SCOPE)
endfunction()

# treadle_build_with_cargo(<target> PACKAGE <name> LIBRARY <name> [ENVIRONMENT <name=value>...])
#
# Builds a cargo package's cdylib, lib<LIBRARY>.so, as the file of a target in TreadleTargets.cmake,
# and installs it with its two other names.
function(treadle_build_with_cargo target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "PACKAGE;LIBRARY" ENVIRONMENT)
  get_target_property(file ${target} IMPORTED_LOCATION)
  get_target_property(soname ${target} IMPORTED_SONAME)
  cmake_path(GET file FILENAME file_name)
  set(link_name "lib${arg_LIBRARY}.so")
  if(TREADLE_WHEEL)
    set(links "")
    set(make_links "")
    treadle_install_wheel_names(${link_name} ${soname} ${file_name})
  else()
    set(links "${Treadle_LIBRARY_DIR}/${soname}" "${Treadle_LIBRARY_DIR}/${link_name}")
    set(make_links
      COMMAND "${CMAKE_COMMAND}" -E create_symlink ${file_name} "${Treadle_LIBRARY_DIR}/${soname}"
      COMMAND "${CMAKE_COMMAND}" -E create_symlink ${soname} "${Treadle_LIBRARY_DIR}/${link_name}")
  endif()

  treadle_cargo_command(cargo ${arg_PACKAGE} ${arg_ENVIRONMENT})
  add_custom_target(${arg_LIBRARY}_cargo ${in_all}
    COMMAND ${cargo}
    COMMAND "${CMAKE_COMMAND}" -E make_directory "${Treadle_LIBRARY_DIR}"
    COMMAND "${CMAKE_COMMAND}" -E copy_if_different
            "${cargo_output_dir}/${link_name}" "${file}"
    ${make_links}
    BYPRODUCTS "${file}" ${links}
    WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
    COMMENT "Building ${link_name} with cargo"
    USES_TERMINAL VERBATIM)
  add_dependencies(${target} ${arg_LIBRARY}_cargo)
  set_target_properties(${target} PROPERTIES IMPORTED_GLOBAL ON)
  install(FILES "${file}" ${links} DESTINATION "${CMAKE_INSTALL_LIBDIR}" ${if_built})
endfunction()

# Builds bin/treadle, and tells it where the libraries will be from there.
function(treadle_build_command)
  cmake_path(APPEND CMAKE_INSTALL_PREFIX "${CMAKE_INSTALL_LIBDIR}" OUTPUT_VARIABLE lib_from_bin)
  cmake_path(RELATIVE_PATH lib_from_bin BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}/bin")
  set(file "${PROJECT_BINARY_DIR}/bin/treadle")
  treadle_cargo_command(cargo treadle-cli "TREADLE_LIB_FROM_BIN=${lib_from_bin}")
  add_custom_target(treadle_command_cargo ALL
    COMMAND ${cargo}
    COMMAND "${CMAKE_COMMAND}" -E make_directory "${PROJECT_BINARY_DIR}/bin"
    COMMAND "${CMAKE_COMMAND}" -E copy_if_different
            "${cargo_output_dir}/treadle" "${file}"
    BYPRODUCTS "${file}"
    WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
    COMMENT "Building the treadle command with cargo"
    USES_TERMINAL VERBATIM)
  install(PROGRAMS "${file}" DESTINATION bin)
  if(TREADLE_WHEEL)
    # The program itself goes in PATH: a Python launcher would take several times as long to start.
    install(PROGRAMS "${file}" DESTINATION "${SKBUILD_SCRIPTS_DIR}")
  endif()
endfunction()

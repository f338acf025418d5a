# add_rust_library(<target> [<cargo option>...]): src/lib.rs as a static library, built when it is linked.
function(add_rust_library target)
  set(folder "${CMAKE_BINARY_DIR}/cargo")
  add_custom_target(${target}_cargo
    COMMAND "${CMAKE_COMMAND}" -E env --unset=MAKEFLAGS cargo build --quiet --locked --release --lib
            --target-dir "${folder}" ${ARGN}
    BYPRODUCTS "${folder}/release/libtreadle_benches.a"
    WORKING_DIRECTORY "${CMAKE_CURRENT_FUNCTION_LIST_DIR}" VERBATIM)
  add_library(${target} INTERFACE)
  add_dependencies(${target} ${target}_cargo)
  target_link_libraries(${target} INTERFACE "${folder}/release/libtreadle_benches.a" ${CMAKE_DL_LIBS})
endfunction()

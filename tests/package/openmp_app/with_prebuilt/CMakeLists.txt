# A project that has never heard of Treadle, and links PREBUILT: region.c as a library, and what that needs.
cmake_minimum_required(VERSION 3.10)
project(WithPrebuilt LANGUAGES C)

add_executable(app ../main.c)
target_link_libraries(app PRIVATE ${PREBUILT} ${CMAKE_DL_LIBS} pthread)

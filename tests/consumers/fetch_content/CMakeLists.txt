# A parent whose own settings would all be wrong for Turnpike.
cmake_minimum_required(VERSION 3.22)
project(parent C CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-O0 -ffast-math -Wall -Wextra -Wpedantic -Wshadow -Werror
  "$<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions;-fno-rtti>")

include(FetchContent)
FetchContent_Declare(turnpike GIT_REPOSITORY "${URL}" GIT_TAG "${REVISION}")
FetchContent_MakeAvailable(turnpike)

add_executable(consumer "${turnpike_SOURCE_DIR}/tests/consumers/consumer.cc")
add_executable(c_consumer "${turnpike_SOURCE_DIR}/examples/from_c.c")
target_link_libraries(consumer PRIVATE turnpike::turnpike)
target_link_libraries(c_consumer PRIVATE turnpike::turnpike)
add_subdirectory("${turnpike_SOURCE_DIR}/examples/plugin" plugin)

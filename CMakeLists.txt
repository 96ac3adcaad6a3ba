# Builds the library, and nothing else, for FetchContent and add_subdirectory. Meson is the
# project's own build, and this one reads its version, its lists and its pins.
cmake_minimum_required(VERSION 3.22...4.1)

# CMake's own message, when it comes to link, does not say this.
if(PROJECT_NAME AND NOT CMAKE_CXX_COMPILER_LOADED)
  message(FATAL_ERROR "Turnpike needs C++ enabled in its parent, as in project(${PROJECT_NAME} C CXX)")
endif()

file(STRINGS meson.build version REGEX "^  version: ")
string(REGEX MATCH "[0-9.]+" version "${version}")
project(turnpike VERSION ${version} LANGUAGES CXX)

include(CheckCXXSourceCompiles)
include(cmake/dependencies.cmake)
include(cmake/lists.cmake)

# These are local to this folder, and hold for the checks below too.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
set(CMAKE_REQUIRED_QUIET ON)
foreach(setting DEFINITIONS FLAGS INCLUDES LIBRARIES)
  set(CMAKE_REQUIRED_${setting} "")
endforeach()

# Asks the compiler, which alone knows of -m32, or of a macOS build for two architectures.
function(turnpike_check result condition)
  check_cxx_source_compiles("#if !(${condition})\n#error\n#endif" ${result})
endfunction()
turnpike_check(_turnpike_x86_64 "defined(__x86_64__) || (defined(_M_X64) && !defined(_M_ARM64EC))")
turnpike_check(_turnpike_i386 "defined(__i386__)")

# Whether generated code may run on macOS is up to the host program: see docs/building.md.
set(jit_by_default OFF)
if(_turnpike_x86_64 AND NOT APPLE)
  set(jit_by_default ON)
endif()
option(TURNPIKE_JIT "Generate x86-64 kernels at run time (needs xbyak)" ${jit_by_default})
option(TURNPIKE_MODELS "Load and run model files (needs nlohmann JSON and protozero)" ON)
foreach(name TURNPIKE_JIT TURNPIKE_MODELS)
  # CMake would take Meson's "disabled" for true.
  string(TOUPPER "${${name}}" value)
  if(NOT value MATCHES "^(ON|OFF|TRUE|FALSE|YES|NO|Y|N|1|0)$")
    message(FATAL_ERROR "${name}: got \"${${name}}\", expected ON or OFF")
  endif()
endforeach()
if(TURNPIKE_JIT AND NOT _turnpike_x86_64)
  message(FATAL_ERROR "TURNPIKE_JIT: the JIT needs a build for x86-64 alone")
endif()
message(STATUS "Turnpike ${version}: JIT ${TURNPIKE_JIT}, models ${TURNPIKE_MODELS}")

add_library(turnpike)
add_library(turnpike::turnpike ALIAS turnpike)
target_include_directories(turnpike SYSTEM INTERFACE "${PROJECT_SOURCE_DIR}/lib/include")
target_include_directories(turnpike BEFORE PRIVATE lib/include lib .)
target_compile_features(turnpike PUBLIC cxx_std_20)
target_compile_definitions(turnpike PRIVATE "TURNPIKE_VERSION=\"${version}\"")
set_target_properties(turnpike PROPERTIES
  POSITION_INDEPENDENT_CODE ON
  CXX_VISIBILITY_PRESET hidden
  VISIBILITY_INLINES_HIDDEN ON
  DEFINE_SYMBOL TURNPIKE_BUILDING_SHARED
  # Only the files that are given a group are joined.
  UNITY_BUILD ON
  UNITY_BUILD_MODE GROUP
  VERSION ${version}
  SOVERSION 0)

turnpike_add_sources("always")
turnpike_add_sources("c api")
turnpike_use_headers(highway hwy/highway.h .
  "HWY_MAJOR * 10000 + HWY_MINOR * 100 + HWY_PATCH >= 10003")
if(TURNPIKE_JIT)
  turnpike_add_sources("jit")
  turnpike_use_headers(xbyak xbyak/xbyak.h . "Xbyak::VERSION >= 0x6680")
else()
  turnpike_add_sources("no jit")
endif()
if(TURNPIKE_MODELS)
  turnpike_add_sources("models")
  turnpike_add_sources("onnx" AS_ONE_UNIT)
  turnpike_add_sources("tensors" AS_ONE_UNIT)
  if(TURNPIKE_JIT)
    turnpike_add_sources("models and jit")
  endif()
  turnpike_use_headers(nlohmann_json nlohmann/json.hpp single_include
    "NLOHMANN_JSON_VERSION_MAJOR * 100 + NLOHMANN_JSON_VERSION_MINOR >= 310")
  turnpike_use_headers(protozero protozero/version.hpp include "PROTOZERO_VERSION_CODE >= 10700")
else()
  turnpike_add_sources("no models")
endif()

include(cmake/flags.cmake)

# How the library is compiled and linked. Its flags come after the parent's, and so win. Warnings
# are off, since a parent may turn on any, and make errors of them.

if(MSVC)
  # The run-time checks of a debug build cannot be combined with optimisation. These variables are
  # local to this folder.
  string(REGEX REPLACE "[/-](RTC[1csu]+|Od|Ob0|ZI)" "" CMAKE_CXX_FLAGS_DEBUG "${CMAKE_CXX_FLAGS_DEBUG}")
  set_target_properties(turnpike PROPERTIES MSVC_RUNTIME_CHECKS "")
  target_compile_options(turnpike PRIVATE /O2 /w)
  turnpike_add_flags("msvc flags")
else()
  string(TOUPPER "${CMAKE_BUILD_TYPE}" configuration)
  get_target_property(inherited turnpike COMPILE_OPTIONS)
  if("${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${configuration}} ${inherited}" MATCHES "-fsanitize=")
    target_compile_options(turnpike PRIVATE "SHELL:-O1 -w")
    turnpike_add_flags("sanitizer flags")
  else()
    target_compile_options(turnpike PRIVATE "SHELL:-O2 -w")
  endif()
  turnpike_add_flags("gcc or clang flags")
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    turnpike_add_flags("gcc flags")
  elseif(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    turnpike_add_flags("clang flags")
  endif()
  if(_turnpike_i386)
    turnpike_add_flags("32-bit x86 flags")
  endif()
endif()

# Without warnings, Clang would not show the message in hwy_kernels/targets.cc.
get_target_property(CMAKE_REQUIRED_INCLUDES turnpike INCLUDE_DIRECTORIES)
check_cxx_source_compiles([[
  #include "hwy_kernels/configuration.h"
  static_assert((HWY_TARGETS & (HWY_SSE4 | HWY_AVX2 | HWY_AVX3 | TURNPIKE_HWY_NEON)) != 0);
]] _turnpike_has_simd)
if(NOT _turnpike_has_simd)
  message(WARNING "Turnpike is built without SIMD, and will be slow. See its docs/building.md.")
endif()

# The standard library's templates have default visibility of their own, which only the linker can
# take away. The other link options are explained in lib/meson.build.
if(CMAKE_SYSTEM_NAME MATCHES "Linux|Android|BSD")
  target_compile_options(turnpike PRIVATE -ffunction-sections)
  if(BUILD_SHARED_LIBS)
    target_link_options(turnpike PRIVATE
      "LINKER:--version-script=${PROJECT_SOURCE_DIR}/lib/exports.map" LINKER:-z,now LINKER:--gc-sections)
  else()
    target_link_options(turnpike INTERFACE "LINKER:--exclude-libs=$<TARGET_FILE_NAME:turnpike>")
  endif()
endif()

# The parent's programs need a shared library where they are installed.
if(BUILD_SHARED_LIBS)
  install(TARGETS turnpike)
endif()

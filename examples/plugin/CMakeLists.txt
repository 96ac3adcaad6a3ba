# Builds the plugin with Turnpike inside it, as lv2/amp.lv2 in the build folder.
cmake_minimum_required(VERSION 3.22)
project(amp CXX)

# A project of your own would use FetchContent, as in docs/plugins.md.
if(NOT TARGET turnpike::turnpike)
  add_subdirectory(../.. turnpike)
endif()
find_path(LV2_INCLUDE_DIR lv2/core/lv2.h REQUIRED)

set(bundle "${CMAKE_BINARY_DIR}/lv2/amp.lv2")
add_library(amp MODULE amp.lv2/amp.cc)
target_include_directories(amp SYSTEM PRIVATE "${LV2_INCLUDE_DIR}")
target_link_libraries(amp PRIVATE turnpike::turnpike)
set_target_properties(amp PROPERTIES
  PREFIX ""
  CXX_VISIBILITY_PRESET hidden
  VISIBILITY_INLINES_HIDDEN ON
  # An expression here keeps Xcode and Visual Studio from adding a folder for the configuration.
  LIBRARY_OUTPUT_DIRECTORY "$<1:${bundle}>")

set(BINARY amp${CMAKE_SHARED_MODULE_SUFFIX})
configure_file(amp.lv2/manifest.ttl.in "${bundle}/manifest.ttl" @ONLY)
configure_file(../models/clipper.nam "${bundle}/model.nam" COPYONLY)


# This follows the CMake of docs/plugins.md.
add_executable(play play.cc)
target_include_directories(play SYSTEM PRIVATE $<TARGET_PROPERTY:amp,INCLUDE_DIRECTORIES>)
target_link_libraries(play PRIVATE amp turnpike::turnpike)

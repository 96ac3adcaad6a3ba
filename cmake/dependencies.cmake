# Finds the headers of the library's dependencies. Nothing of them is built or linked, and no
# target or download has a name that a parent would use for its own copy.
include(FetchContent)

# Downloads what subprojects/NAME.wrap pins, and gives the folder.
function(turnpike_fetch result name)
  set(wrap "${PROJECT_SOURCE_DIR}/subprojects/${name}.wrap")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${wrap}")
  foreach(key url revision source_url source_filename source_hash)
    file(STRINGS "${wrap}" line REGEX "^${key} = ")
    string(REPLACE "${key} = " "" ${key} "${line}")
  endforeach()

  if(source_url)
    set(cached "${PROJECT_SOURCE_DIR}/subprojects/packagecache/${source_filename}")
    if(EXISTS "${cached}")
      set(source_url "${cached}")
    endif()
    set(download URL "${source_url}" URL_HASH SHA256=${source_hash})
  else()
    # GIT_REPOSITORY would clone all of the history to get at one commit.
    find_package(Git REQUIRED)
    set(git "${GIT_EXECUTABLE}" -C <SOURCE_DIR>)
    set(download DOWNLOAD_COMMAND "${GIT_EXECUTABLE}" init --quiet <SOURCE_DIR>
                 COMMAND ${git} fetch --quiet --depth 1 "${url}" ${revision}
                 COMMAND ${git} checkout --quiet FETCH_HEAD)
  endif()
  # A folder that does not exist keeps the project's own CMakeLists.txt from being run.
  FetchContent_Declare(turnpike_${name} ${download} SOURCE_SUBDIR headers-only)
  FetchContent_MakeAvailable(turnpike_${name})
  set(${result} "${turnpike_${name}_SOURCE_DIR}" PARENT_SCOPE)
endfunction()

# Copies the folder that holds `header` to a place of its own, and gives that. As an include folder,
# the original would bring its neighbours along: another Highway, or the build machine's C library
# in a cross build.
function(turnpike_isolate result include_dir header)
  file(REAL_PATH "${include_dir}/${header}" original)
  cmake_path(GET original PARENT_PATH original)
  cmake_path(GET header PARENT_PATH folder)
  string(MD5 key "${original}")
  string(SUBSTRING ${key} 0 8 key)
  set(copy "${PROJECT_BINARY_DIR}/headers/${folder}-${key}")
  file(COPY "${original}/" DESTINATION "${copy}/${folder}" NO_SOURCE_PERMISSIONS)
  set(${result} "${copy}" PARENT_SCOPE)
endfunction()

# Takes the system's `header` if the C++ expression `is_recent` holds for it, or else the pinned one,
# which lies under `subdirectory` of its project.
function(turnpike_use_headers name header subdirectory is_recent)
  set(headers "")
  string(TOUPPER "FETCHCONTENT_SOURCE_DIR_turnpike_${name}" given)
  if(NOT ${given} AND NOT FETCHCONTENT_TRY_FIND_PACKAGE_MODE STREQUAL "NEVER")
    find_path(_turnpike_${name}_dir ${header} NO_CACHE)
    if(_turnpike_${name}_dir)
      turnpike_isolate(headers "${_turnpike_${name}_dir}" ${header})
      set(CMAKE_REQUIRED_INCLUDES "${headers}")
      # The answer is kept for as long as the header stays the same.
      file(MD5 "${headers}/${header}" key)
      # A parent's -Werror must not fail the check.
      set(CMAKE_REQUIRED_FLAGS -w)
      check_cxx_source_compiles("#include <${header}>\nstatic_assert(${is_recent});" _turnpike_${key})
      if(_turnpike_${key})
        message(STATUS "Turnpike takes ${name} from ${_turnpike_${name}_dir}")
      else()
        message(STATUS "Turnpike cannot use the ${name} in ${_turnpike_${name}_dir}")
        set(headers "")
      endif()
    endif()
  endif()
  if(NOT headers)
    message(STATUS "Turnpike takes ${name} as subprojects/${name}.wrap pins it")
    turnpike_fetch(source ${name})
    set(headers "${source}/${subdirectory}")
  endif()
  # Ahead of any folder that the parent gives to all that it builds.
  target_include_directories(turnpike BEFORE PRIVATE "${headers}")
endfunction()

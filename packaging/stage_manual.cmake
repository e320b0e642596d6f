# cmake -DSOURCE_DIRECTORY=PATH -DOUTPUT_DIRECTORY=PATH -P stage_manual.cmake
# Copies docs/ to OUTPUT_DIRECTORY so that its relative links work without the repository. A link
# target outside docs/ is copied to OUTPUT_DIRECTORY/source, and the link is rewritten.

cmake_minimum_required(VERSION 4.4)
if(NOT IS_DIRECTORY "${SOURCE_DIRECTORY}/docs" OR NOT IS_ABSOLUTE "${OUTPUT_DIRECTORY}")
  message(FATAL_ERROR "SOURCE_DIRECTORY must contain docs/, and OUTPUT_DIRECTORY must be absolute")
endif()

# Sets `result` to the staged location of `path`, which is relative to SOURCE_DIRECTORY.
function(get_staged_path path result)
  if(path MATCHES "^docs(/.*)?$")
    set(${result} "${OUTPUT_DIRECTORY}${CMAKE_MATCH_1}" PARENT_SCOPE)
  else()
    set(${result} "${OUTPUT_DIRECTORY}/source/${path}" PARENT_SCOPE)
  endif()
endfunction()

# Stages a file or directory, and the link targets of its Markdown pages, recursively.
function(stage_path path)
  get_staged_path("${path}" staged_path)
  get_property(is_staged GLOBAL PROPERTY "staged:${path}" SET)
  if(is_staged OR path MATCHES "(^|/)(node_modules|__pycache__|retrial-out|\\.mypy_cache)$")
    return()
  endif()
  set_property(GLOBAL PROPERTY "staged:${path}" TRUE)

  if(IS_DIRECTORY "${SOURCE_DIRECTORY}/${path}")
    file(GLOB children RELATIVE "${SOURCE_DIRECTORY}" "${SOURCE_DIRECTORY}/${path}/*")
    foreach(child IN LISTS children)
      stage_path("${child}")
    endforeach()
  elseif(path MATCHES "\\.md$")
    stage_page("${path}" "${staged_path}")
  else()
    cmake_path(GET staged_path PARENT_PATH staged_directory)
    file(COPY "${SOURCE_DIRECTORY}/${path}" DESTINATION "${staged_directory}")
  endif()
endfunction()

function(stage_page page staged_page)
  cmake_path(GET page PARENT_PATH page_directory)
  cmake_path(GET staged_page PARENT_PATH staged_directory)
  file(READ "${SOURCE_DIRECTORY}/${page}" text)
  # A CMake list cannot hold an unbalanced bracket, so a marker stands for "](" until the end.
  string(REPLACE "](" "<link>" text "${text}")
  string(REGEX MATCHALL "<link>[A-Za-z0-9_./-]+[#)]" links "${text}")
  foreach(link IN LISTS links)
    string(REGEX MATCH "^<link>(.*)(.)$" link "${link}")
    set(terminator "${CMAKE_MATCH_2}")
    cmake_path(APPEND page_directory "${CMAKE_MATCH_1}" OUTPUT_VARIABLE target)
    cmake_path(NORMAL_PATH target)
    string(REGEX REPLACE "/$" "" target "${target}")
    # The documentation tests report broken links. The repository root is never copied.
    if(target MATCHES "^(\\.|\\.\\.(/.*)?)$" OR NOT EXISTS "${SOURCE_DIRECTORY}/${target}")
      continue()
    endif()
    stage_path("${target}")
    get_staged_path("${target}" staged_target)
    cmake_path(RELATIVE_PATH staged_target BASE_DIRECTORY "${staged_directory}")
    string(REPLACE "${link}" "](${staged_target}${terminator}" text "${text}")
  endforeach()
  string(REPLACE "<link>" "](" text "${text}")
  file(WRITE "${staged_page}" "${text}")
endfunction()

file(REMOVE_RECURSE "${OUTPUT_DIRECTORY}")
stage_path(docs)

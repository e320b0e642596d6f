# cmake -DDIRECTORY=PATH -DALLOWED=base,journal -P check_includes.cmake
# Fails if a file under DIRECTORY includes a header from a directory that is not in ALLOWED.

cmake_minimum_required(VERSION 4.4)
if(NOT IS_DIRECTORY "${DIRECTORY}")
  message(FATAL_ERROR "DIRECTORY is '${DIRECTORY}', which is not a directory")
endif()
string(REPLACE "," ";" allowed_directories "${ALLOWED}")
file(GLOB_RECURSE files ${DIRECTORY}/*.cpp ${DIRECTORY}/*.h)
foreach(file IN LISTS files)
  file(STRINGS ${file} includes REGEX "^#include \"")
  foreach(include IN LISTS includes)
    string(REGEX REPLACE "^#include \"([^/\"]*).*" "\\1" included_directory "${include}")
    if(NOT included_directory IN_LIST allowed_directories)
      message(SEND_ERROR "${file}: ${include}\nThis directory may include only from ${ALLOWED}. "
        "Move the code to a common dependency, or link an earlier library in CMakeLists.txt.")
    endif()
  endforeach()
endforeach()

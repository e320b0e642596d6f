# retrial_library(NAME [DEPENDENCY...] [EXCLUDE SUBDIRECTORY]) defines retrial_NAME from the .cpp
# files in and below the current directory.
function(retrial_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" EXCLUDE "")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
  list(FILTER sources EXCLUDE REGEX "^${arg_EXCLUDE}/")
  add_library(retrial_${name} STATIC ${sources})
  target_link_libraries(retrial_${name} PUBLIC retrial_options ${arg_UNPARSED_ARGUMENTS})
  enforce_dependency_order(${name} ${arg_UNPARSED_ARGUMENTS})
endfunction()

# A library may link only libraries that precede it in the top-level CMakeLists.txt, and include
# headers only from those that it links, directly or transitively.
function(enforce_dependency_order name)
  set(allowed_directories ${name})
  list(FILTER ARGN INCLUDE REGEX "^retrial_")
  foreach(dependency IN LISTS ARGN)
    if(NOT TARGET ${dependency})
      message(FATAL_ERROR "${name}/ cannot link ${dependency}, which is defined after it")
    endif()
    get_target_property(transitive_directories ${dependency} RETRIAL_ALLOWED_DIRECTORIES)
    list(APPEND allowed_directories ${transitive_directories})
  endforeach()
  list(REMOVE_DUPLICATES allowed_directories)
  set_target_properties(retrial_${name} PROPERTIES
    RETRIAL_ALLOWED_DIRECTORIES "${allowed_directories}")

  list(JOIN allowed_directories "," allowed_directories)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS *.cpp *.h)
  set(script ${PROJECT_SOURCE_DIR}/cmake/check_includes.cmake)
  add_custom_command(OUTPUT includes.checked DEPENDS ${files} ${script}
    COMMAND ${CMAKE_COMMAND} -DDIRECTORY=${CMAKE_CURRENT_SOURCE_DIR}
      -DALLOWED=${allowed_directories} -P ${script}
    COMMAND ${CMAKE_COMMAND} -E touch includes.checked
    COMMENT "Checking the includes of ${name}/" VERBATIM)
  # As a source of the library, the stamp would delay compilation until its dependencies are linked.
  add_custom_target(${name}_includes DEPENDS includes.checked)
  add_dependencies(retrial_${name} ${name}_includes)
endfunction()

# retrial_embed(TARGET FUNCTION FILE...) embeds files in the binary. The target declares
# `std::span<const EmbeddedFile> FUNCTION();` in namespace retrial; see base/embedded.h.
function(retrial_embed target function)
  set(assembly "")
  set(declarations "")
  set(entries "")
  set(paths "")
  foreach(file IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH file OUTPUT_VARIABLE path)
    cmake_path(GET path FILENAME name)
    string(MAKE_C_IDENTIFIER "retrial_${function}_${name}" symbol)
    string(APPEND assembly "${symbol}: .incbin \"${path}\"\n${symbol}_end:\n")
    string(APPEND declarations "extern \"C\" const char ${symbol}[], ${symbol}_end[];\n")
    string(APPEND entries "      {\"${name}\", {${symbol}, ${symbol}_end}},\n")
    list(APPEND paths ${path})
  endforeach()
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp)
  configure_file(${PROJECT_SOURCE_DIR}/cmake/embedded.cpp.in ${source} @ONLY)
  # ccache does not cache a file with .incbin, so this one is excluded from the unity build.
  set_source_files_properties(${source} PROPERTIES
    OBJECT_DEPENDS "${paths}" SKIP_UNITY_BUILD_INCLUSION ON)
  target_sources(${target} PRIVATE ${source})
endfunction()

find_package(GTest REQUIRED)
include(GoogleTest)

add_custom_target(tests)

# The suite in tests/LEVEL/NAME has the CTest labels LEVEL and NAME.
macro(get_suite_name level_variable name_variable)
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME ${name_variable})
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR PARENT_PATH level_directory)
  cmake_path(GET level_directory FILENAME ${level_variable})
endmacro()

# retrial_test([DEPENDENCY...]) defines LEVEL_NAME_test from the current directory's .cpp files.
function(retrial_test)
  get_suite_name(level name)
  set(target ${level}_${name}_test)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${target} ${sources})
  target_link_libraries(${target} PRIVATE retrial_options GTest::gmock GTest::gtest_main ${ARGN})
  # Optimising test bodies would triple their compile time.
  target_compile_options(${target} PRIVATE -O0)
  target_compile_definitions(${target} PRIVATE RETRIAL_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  gtest_discover_tests(${target} DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES PROPERTIES TIMEOUT 300)
  set_property(DIRECTORY PROPERTY LABELS ${level} ${name})
  add_dependencies(tests ${target})
endfunction()

# retrial_python_tests(INTERPRETER) adds one test for each *_test.py of the current directory.
function(retrial_python_tests interpreter)
  get_suite_name(level name)
  set(environment RETRIAL=${PROJECT_BINARY_DIR}/retrial RETRIAL_BUILD=${PROJECT_BINARY_DIR}
    RETRIAL_SOURCE_DIR=${PROJECT_SOURCE_DIR})
  file(GLOB scripts CONFIGURE_DEPENDS *_test.py)
  foreach(script IN LISTS scripts)
    cmake_path(GET script STEM stem)
    add_test(NAME ${name}.${stem} COMMAND ${interpreter} -B ${script})
    set_tests_properties(${name}.${stem} PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 900)
  endforeach()
  set_property(DIRECTORY PROPERTY LABELS ${level} ${name})
endfunction()

add_subdirectory(support)
file(GLOB suite_files CONFIGURE_DEPENDS */*/CMakeLists.txt)
foreach(suite_file IN LISTS suite_files)
  cmake_path(GET suite_file PARENT_PATH suite_directory)
  add_subdirectory(${suite_directory})
endforeach()

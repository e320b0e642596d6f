# Each file is one libFuzzer program, which scripts/fuzz runs. Other builds only compile them with
# the tests, so that an API change cannot break them unnoticed.

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
set(libraries retrial_reports retrial_isolation)
if(NOT RETRIAL_FUZZ)
  add_library(fuzzers OBJECT ${sources})
  set_target_properties(fuzzers PROPERTIES UNITY_BUILD OFF)
  target_compile_options(fuzzers PRIVATE -O0)
  target_link_libraries(fuzzers PRIVATE ${libraries})
  add_dependencies(tests fuzzers)
  return()
endif()

add_custom_target(fuzzers)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(fuzz_${name} ${source})
  target_link_libraries(fuzz_${name} PRIVATE ${libraries})
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz_${name})
endforeach()

cmake_minimum_required(VERSION 4.4)
project(retrial VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

option(RETRIAL_WERROR "Treat compiler warnings as errors" OFF)
option(RETRIAL_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(RETRIAL_FUZZ "Instrument for libFuzzer, which needs clang" OFF)
option(RETRIAL_STATIC "Link every library but glibc into the binary" OFF)
option(RETRIAL_TESTS "Configure the tests, which the target `tests` builds" ON)

include(cmake/toolchain.cmake)
include(cmake/dependencies.cmake)
include(cmake/library.cmake)

# In dependency order: a directory may use only those listed before it.
set(source_directories
  base journal calls scenarios recordings mock net injector clock isolation runner checks reports
  gameday cli)
foreach(directory IN LISTS source_directories)
  add_subdirectory(${directory})
endforeach()

# GCC stops inlining when a translation unit exceeds inline-unit-growth, which in a unity build
# leaves even string comparisons as calls. These libraries are on the request path.
foreach(directory journal calls mock net injector)
  target_compile_options(retrial_${directory} PRIVATE
    $<$<CXX_COMPILER_ID:GNU>:--param=inline-unit-growth=100 --param=max-inline-insns-auto=30>)
endforeach()

add_subdirectory(packaging)

if(RETRIAL_TESTS)
  enable_testing()
  add_subdirectory(tests EXCLUDE_FROM_ALL)
  add_subdirectory(fuzz EXCLUDE_FROM_ALL)
endif()

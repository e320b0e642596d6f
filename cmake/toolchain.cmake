# Compiler and linker settings for every target.

set(found_compiler
  "${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
if(RETRIAL_FUZZ)
  if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang" OR CMAKE_CXX_COMPILER_VERSION VERSION_LESS 22)
    message(FATAL_ERROR "RETRIAL_FUZZ requires Clang 22 or later, but ${found_compiler}. "
      "Run scripts/fuzz, which installs and selects it.")
  endif()
elseif(NOT CMAKE_CXX_COMPILER_ID STREQUAL "GNU" OR CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "GCC 16 or later is required, but ${found_compiler}. "
    "Install it (see docs/install.md), then delete ${PROJECT_BINARY_DIR}, "
    "which caches the compiler's path.")
endif()

set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_CXX_FLAGS_DEBUG "-O0 -g1")
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

# Designated initialisers leave fields at their defaults on purpose.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # The first has false positives inside inlined library code. The second treats a source file of a
  # unity build as a header.
  add_compile_options(-Wno-maybe-uninitialized -Wno-subobject-linkage)
endif()
if(RETRIAL_WERROR)
  add_compile_options(-Werror)
endif()

# ccache and mold are optional: each is used if it is installed.
find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

include(CheckLinkerFlag)
check_linker_flag(CXX -fuse-ld=mold RETRIAL_HAS_MOLD)
if(RETRIAL_HAS_MOLD)
  add_link_options(-fuse-ld=mold)
endif()

# Options for code in the Retrial process. Code that is preloaded into the agent does not use them.
add_library(retrial_options INTERFACE)
target_include_directories(retrial_options INTERFACE ${PROJECT_SOURCE_DIR})
if(RETRIAL_SANITIZE)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=undefined)
  target_compile_options(retrial_options INTERFACE ${sanitizers} -fno-omit-frame-pointer)
  target_link_options(retrial_options INTERFACE ${sanitizers})
endif()
if(RETRIAL_FUZZ)
  target_compile_options(retrial_options INTERFACE -O1 -fsanitize=fuzzer-no-link)
endif()

# Third-party libraries. scripts/install-packages lists the Debian packages that provide them.

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(CLI11 REQUIRED)
if(RETRIAL_STATIC)
  set(Boost_USE_STATIC_LIBS ON)
endif()
find_package(Boost 1.81 REQUIRED CONFIG COMPONENTS json url)

# import_library(TARGET MODULE) defines TARGET from a pkg-config module. It omits the module's
# compiler options, because some releases of RE2 set -std=c++11.
function(import_library target module)
  string(MAKE_C_IDENTIFIER ${module} prefix)
  pkg_check_modules(${prefix} REQUIRED ${module})
  add_library(${target} INTERFACE IMPORTED)
  target_include_directories(${target} INTERFACE ${${prefix}_INCLUDE_DIRS})
  if(NOT RETRIAL_STATIC)
    target_link_libraries(${target} INTERFACE ${${prefix}_LINK_LIBRARIES})
    return()
  endif()
  target_link_directories(${target} INTERFACE ${${prefix}_STATIC_LIBRARY_DIRS})
  foreach(library IN LISTS ${prefix}_STATIC_LIBRARIES)
    if(NOT library MATCHES "^(:.*|dl|m|pthread|rt)$")  # glibc's libraries stay shared.
      set(library -l:lib${library}.a)
    endif()
    target_link_libraries(${target} INTERFACE ${library})
  endforeach()
endfunction()

import_library(OpenSSL::Crypto libcrypto>=3)
import_library(OpenSSL::SSL libssl)
target_link_libraries(OpenSSL::SSL INTERFACE OpenSSL::Crypto)
import_library(pugixml::pugixml pugixml)
import_library(ZLIB::ZLIB zlib)
import_library(PkgConfig::yaml yaml-cpp)
import_library(PkgConfig::re2 re2)
import_library(PkgConfig::seccomp libseccomp)
import_library(PkgConfig::brotli libbrotlidec)
import_library(PkgConfig::zstd libzstd)
import_library(PkgConfig::jemalloc jemalloc)
pkg_check_modules(xxhash REQUIRED libxxhash)  # Used header-only.

if(RETRIAL_STATIC)
  # Debian has no static libraries for fmt and spdlog.
  add_library(fmt::fmt INTERFACE IMPORTED)
  target_compile_definitions(fmt::fmt INTERFACE FMT_HEADER_ONLY)
  add_library(spdlog::spdlog INTERFACE IMPORTED)
  target_compile_definitions(spdlog::spdlog INTERFACE SPDLOG_FMT_EXTERNAL)
  target_link_libraries(spdlog::spdlog INTERFACE fmt::fmt)
  target_link_options(retrial_options INTERFACE
    -static-libstdc++ -static-libgcc LINKER:--gc-sections,--as-needed)
else()
  find_package(fmt REQUIRED)
  find_package(spdlog REQUIRED)
endif()

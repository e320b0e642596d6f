#pragma once

#include <span>
#include <string_view>

namespace retrial {

/// A file that the CMake function retrial_embed() compiled into the binary.
struct EmbeddedFile {
  std::string_view name;  ///< The file name, without its directory.
  std::string_view content;
};

}  // namespace retrial

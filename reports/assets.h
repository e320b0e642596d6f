#pragma once

#include <algorithm>

#include "base/embedded.h"

namespace retrial {

std::span<const EmbeddedFile> GetReportAssets();

/// `name` must be one of the files that this directory's CMakeLists.txt embeds.
inline std::string_view GetReportAsset(std::string_view name) {
  return std::ranges::find(GetReportAssets(), name, &EmbeddedFile::name)->content;
}

}  // namespace retrial

#pragma once

#include <utility>
#include <vector>

#include "base/files.h"

namespace retrial {

/// Writes each (path, content) to a temporary file, then renames them all, in order. If a write
/// fails, as on a full disk, it throws std::system_error and no path has changed.
void WriteFilesAtomically(const std::vector<std::pair<Path, std::string_view>>& files);

}  // namespace retrial

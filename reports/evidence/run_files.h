#pragma once

// Distinguishes a saved run's files from everything else in an output directory.

#include <vector>

#include "base/files.h"

namespace retrial {

enum class FileOrigin {
  kRetrial,
  kEdited,   ///< Listed in the run's SHA256SUMS, with another digest.
  kForeign,  ///< Not written by Retrial, or a symbolic link.
};

struct RunFile {
  Path path;
  FileOrigin origin = FileOrigin::kForeign;
};

/// The existing paths that a run would write, and symbolic links that would redirect its writes.
/// Reports come first; SHA256SUMS and audit.json, which identify the others, come last.
std::vector<RunFile> ListRunFiles(const Path& output_directory);

}  // namespace retrial

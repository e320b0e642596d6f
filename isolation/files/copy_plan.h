#pragma once

#include <vector>

#include "isolation/files/file_view.h"

namespace retrial {

/// How to create one entry of a CopyView.
struct CopyStep {
  enum Kind { kCreateDirectory, kCopyFile, kCreatePlaceholder };
  Kind kind;
  Path real_path;
};

/// Whether `directory` holds packages, an environment, a repository or a build cache. These are
/// large and rarely written.
bool IsDependencyDirectory(const Path& directory);

/// Returns the entries sorted by name, or none if `directory` is unreadable.
std::vector<Path> ListDirectoryEntries(const Path& directory);

/// Plans the copy of the working directory, breadth first. Entries beyond the count and size limits
/// become placeholders.
std::vector<CopyStep> ScanWorkingDirectory(const TrialPaths& paths);

/// The steps of ScanWorkingDirectory(), after steps that create the home directory and the
/// ancestors of both directories. The other entries of those become placeholders.
std::vector<CopyStep> PlanCopy(const TrialPaths& paths);

}  // namespace retrial

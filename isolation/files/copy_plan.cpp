#include "isolation/files/copy_plan.h"

#include <algorithm>
#include <deque>
#include <set>

#include "base/text.h"

namespace retrial {
namespace {

constexpr size_t kMaxCopiedEntries = 2000;
constexpr off_t kMaxCopiedFileBytes = 4 << 20;
constexpr off_t kMaxCopiedBytes = 32 << 20;

void AddWithAncestors(std::set<Path>& directories, Path directory) {
  while (!directory.empty() && directories.insert(directory).second) {
    directory = directory.parent_path();
  }
}

}  // namespace

bool IsDependencyDirectory(const Path& directory) {
  if (IsOneOf(directory.filename().native(),
              {"node_modules", ".git", ".venv", "site-packages", "__pycache__"})) {
    return true;
  }
  const auto contains_entry = [&](const char* marker) { return EntryExists(directory / marker); };
  return contains_entry("pyvenv.cfg") || contains_entry("conda-meta") ||
         contains_entry("CACHEDIR.TAG");
}

std::vector<Path> ListDirectoryEntries(const Path& directory) {
  std::vector<Path> entries;
  std::error_code ignored_error;
  std::filesystem::directory_iterator entry(directory, ignored_error);
  for (; entry != std::filesystem::directory_iterator(); entry.increment(ignored_error)) {
    entries.push_back(entry->path());
  }
  std::ranges::sort(entries, {}, &Path::native);
  return entries;
}

std::vector<CopyStep> ScanWorkingDirectory(const TrialPaths& paths) {
  std::vector<CopyStep> steps;
  off_t copied_bytes = 0;
  for (std::deque<Path> pending_directories = {paths.working_directory};
       !pending_directories.empty(); pending_directories.pop_front()) {
    const Path& directory = pending_directories.front();
    const bool is_working_directory = directory == paths.working_directory;
    const bool has_capacity = steps.size() < kMaxCopiedEntries;
    const std::vector<Path> entries = has_capacity || is_working_directory
                                          ? ListDirectoryEntries(directory)
                                          : std::vector<Path>();
    const bool is_within_limit =
        has_capacity &&
        steps.size() + pending_directories.size() + entries.size() <= kMaxCopiedEntries;
    if (!is_working_directory && !is_within_limit) {
      steps.push_back({CopyStep::kCreatePlaceholder, directory});
      continue;
    }
    steps.push_back({CopyStep::kCreateDirectory, directory});
    for (const Path& entry : entries) {
      const auto status = ReadFileStatus(entry);
      if (!status || entry == paths.output_directory || entry == paths.shared_directory) continue;
      // Hidden entries of the home directory are tools, caches and credentials, not project files.
      const bool is_home_dotfile =
          directory == paths.home_directory && entry.filename().native().starts_with('.');
      const bool is_project = !is_home_dotfile && !IsKernelPath(entry);
      const bool is_small = status->st_size <= kMaxCopiedFileBytes &&
                            copied_bytes + status->st_size <= kMaxCopiedBytes;
      if (is_project && S_ISDIR(status->st_mode) && !IsDependencyDirectory(entry)) {
        pending_directories.push_back(entry);
      } else if (is_project && S_ISREG(status->st_mode) && is_small) {
        copied_bytes += status->st_size;
        steps.push_back({CopyStep::kCopyFile, entry});
      } else {
        steps.push_back({CopyStep::kCreatePlaceholder, entry});
      }
    }
  }
  return steps;
}

std::vector<CopyStep> PlanCopy(const TrialPaths& paths) {
  std::set<Path> ancestors;
  AddWithAncestors(ancestors, paths.working_directory);
  AddWithAncestors(ancestors, paths.home_directory);

  std::vector<CopyStep> steps;
  for (const Path& directory : ancestors) {
    if (IsPathWithin(directory, paths.working_directory)) continue;
    steps.push_back({CopyStep::kCreateDirectory, directory});
    for (const Path& entry : ListDirectoryEntries(directory)) {
      const bool is_excluded = entry == paths.output_directory || entry == paths.shared_directory;
      if (!ancestors.contains(entry) && !is_excluded) {
        steps.push_back({CopyStep::kCreatePlaceholder, entry});
      }
    }
  }
  std::ranges::move(ScanWorkingDirectory(paths), std::back_inserter(steps));
  return steps;
}

}  // namespace retrial

#include "base/atomic_files.h"

#include <ranges>

namespace retrial {
namespace {

Path GetTemporaryPath(const Path& path) {
  return path.parent_path() / (".retrial-tmp." + path.filename().string());
}

}  // namespace

void WriteFilesAtomically(const std::vector<std::pair<Path, std::string_view>>& files) {
  try {
    for (const auto& [path, content] : files) WriteFile(GetTemporaryPath(path), content);
    for (const Path& path : std::views::keys(files)) {
      std::filesystem::rename(GetTemporaryPath(path), path);
    }
  } catch (const std::system_error&) {
    std::error_code ignored;
    for (const Path& path : std::views::keys(files)) {
      std::filesystem::remove(GetTemporaryPath(path), ignored);
    }
    throw;
  }
}

}  // namespace retrial

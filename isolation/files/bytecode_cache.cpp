#include "isolation/files/bytecode_cache.h"

#include "isolation/files/copy_plan.h"

namespace retrial {
namespace {

/// Switching to the cache costs one compilation per package, which fewer modules do not repay.
constexpr int kMinModulesToEnableCache = 8;

}  // namespace

void BytecodeCache::AddToEnvironment(Environment& environment) const {
  if (EntryExists(GetEnabledMarkerPath())) {
    environment.try_emplace("PYTHONPYCACHEPREFIX", directory_);
  }
}

bool BytecodeCache::IsRedirectedDirectory(const Path& path) const {
  return path.filename() == "__pycache__" &&
         IsExistingDirectory(view_.GetOriginalPath(path.parent_path()));
}

bool BytecodeCache::IsTemporaryBytecodeFile(const Path& path) {
  return path.stem().extension() == ".pyc";
}

std::optional<Path> BytecodeCache::RedirectFile(const Path& path) {
  if (!IsRedirectedDirectory(path.parent_path())) return std::nullopt;
  const Path cache_directory =
      PrependRoot(directory_, view_.ToRealPath(path.parent_path().parent_path()));
  CreateCacheDirectory(cache_directory);
  if (!IsTemporaryBytecodeFile(path) && ++compiled_module_count_ == kMinModulesToEnableCache) {
    CreateFile(GetEnabledMarkerPath());
  }
  return cache_directory / path.filename();
}

bool BytecodeCache::CreateCacheDirectory(const Path& path) const {
  if (!IsPathWithin(path, directory_)) return false;
  if (EntryExists(path)) return true;
  CreateCacheDirectory(path.parent_path());
  std::error_code ignored_error;  // Another trial may create the same entries concurrently.
  std::filesystem::create_directory(path, ignored_error);
  for (const Path& installed : ListDirectoryEntries(StripRoot(directory_, path) / "__pycache__")) {
    std::filesystem::create_symlink(installed, path / installed.filename(), ignored_error);
  }
  return true;
}

}  // namespace retrial

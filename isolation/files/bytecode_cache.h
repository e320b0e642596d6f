#pragma once

#include <optional>

#include "isolation/files/file_view.h"

namespace retrial {

/// Python bytecode that the trials of an audit share.
///
/// Python reads bytecode either from `__pycache__` or from PYTHONPYCACHEPREFIX, never both.
/// Commands therefore start without that variable and use the installed bytecode, while newly
/// compiled files are redirected to the cache. After kMinModulesToEnableCache modules, later
/// commands get the variable, and the cache has symbolic links to the installed bytecode of the
/// other modules.
class BytecodeCache {
 public:
  BytecodeCache(const Path& directory, const FileView& view) : directory_(directory), view_(view) {}

  void AddToEnvironment(Environment& environment) const;

  /// Whether `path` is a `__pycache__` beside real source files. Its mkdir() is skipped.
  bool IsRedirectedDirectory(const Path& path) const;

  /// Returns the cache path for a file in such a directory. Python writes a temporary file
  /// (NAME.pyc.ID) and then renames it.
  std::optional<Path> RedirectFile(const Path& path);
  static bool IsTemporaryBytecodeFile(const Path& path);

  /// If `path` is in the cache, creates that directory with its symbolic links and returns true.
  bool CreateCacheDirectory(const Path& path) const;

 private:
  Path GetEnabledMarkerPath() const { return directory_ / ".in-use"; }

  const Path& directory_;
  const FileView& view_;
  int compiled_module_count_ = 0;
};

}  // namespace retrial

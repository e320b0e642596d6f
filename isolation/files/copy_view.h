#pragma once

#include <span>

#include "isolation/files/copy_plan.h"
#include "isolation/files/file_view.h"

namespace retrial {

/// A view that needs no mounts: a private directory that mirrors the real tree and holds a copy of
/// the project. Every other entry is a placeholder, a symbolic link to the real entry that is
/// replaced by a copy before the agent changes it. Landlock denies writes anywhere else.
class CopyView : public FileView {
 public:
  CopyView(const TrialPaths& paths, std::span<const CopyStep> plan);

  const Path& private_directory() const override { return private_directory_; }
  void RewriteCommand(Command& command) const override;
  void ConfineProcess() const override;
  Path ToViewPath(const Path& real_path) const override;
  Path ToRealPath(const Path& path) const override;
  Path GetOriginalPath(const Path& path) const override;
  bool AllowsCrossDirectoryMoves() const override;
  Path ResolveViewSymlinks(const Path& path, bool should_follow_last) override;
  bool MakePrivate(const Path& path, PathAccess access) override;
  bool MayContainPlaceholders(const Path& path) const override { return IsPathWithin(path, root_); }
  std::optional<Path> FindPlaceholderTarget(const Path& path) const override;
  void PrepareDirectory(const Path& directory) override;

 private:
  void CreatePlaceholder(const Path& real_path, const Path& destination) const;
  bool MaterializePlaceholder(const Path& link, const Path& real_path) const;
  std::string RewritePaths(const std::string& text, bool should_rewrite_home) const;

  const TrialPaths& paths_;
  TemporaryDirectory directory_;
  Path root_ = directory_.path() / "r";  // Short, because `sun_path` holds only 107 bytes.
  Path temporary_directory_ = directory_.path() / "tmp";
  Path private_directory_ = directory_.path() / "trial";
};

}  // namespace retrial

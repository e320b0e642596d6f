#pragma once

#include <map>
#include <optional>
#include <set>

#include "isolation/files/file_view.h"

namespace retrial {

/// Host information for OverlayView. It is collected once, outside Retrial's user namespaces, where
/// file owners are not remapped.
struct OverlayPlan {
  OverlayPlan(const TrialPaths& paths, bool has_host_root_privileges);

  /// Only root in the initial user namespace can overlay a directory that contains mounts.
  bool is_host_root;
  std::set<Path> mount_points;
  /// Created in the upper layer in advance: an overlay cannot copy up an unmapped owner or group.
  std::set<Path> foreign_directories;
  /// Maps a path in the view to the real file that is bind-mounted on it.
  std::map<Path, Path> replacement_files;
};

/// A view in a mount namespace. Every real file is read-only at its usual path. Before the agent
/// writes in a directory, an overlay whose upper layer is in memory is mounted on it.
class OverlayView : public FileView {
 public:
  /// Changes the root of this process, which must be the only one in new mount and pid namespaces.
  OverlayView(const TrialPaths& paths, const OverlayPlan& plan);

  const Path& private_directory() const override { return private_directory_; }
  void RewriteCommand(Command& command) const override;
  Path GetOriginalPath(const Path& path) const override;
  bool MakePrivate(const Path& path, PathAccess access) override;
  bool ReachesRealMount(const Path& lookup_path) const override;
  void PrepareDirectory(const Path& directory) override;

 private:
  void EnterReadOnlyRoot();
  void CreateTrialDirectories();

  bool CanUserWrite(const Path& path) const;
  void MakeDirectoryMovable(const Path& directory);
  void MakeDirectoryPrivate(const Path& directory);
  bool MakeFilePrivate(const Path& file);
  void DetachSplitDirectory(const Path& directory, PathAccess access);
  bool NeedsSplitting(const Path& directory) const;
  std::vector<Path> ListChildMounts(const Path& directory) const;

  void MountOverlay(const Path& directory);
  void BuildOverlay(const Path& directory, const Path& destination);
  void BuildSplitDirectory(const Path& directory, const Path& destination);
  void CreateMatchingDirectory(const Path& directory, const Path& destination) const;
  Path AllocateStagingPath();

  const TrialPaths& paths_;
  const OverlayPlan& plan_;
  FileDescriptor real_root_;
  FileDescriptor staging_directory_;  ///< A tmpfs for upper layers, hidden from the agent.
  std::optional<TemporaryDirectory> disk_layer_directory_;  ///< Used if tmpfs lacks user xattrs.
  int staging_path_count_ = 0;
  std::set<Path> overlay_roots_;
  std::set<Path> mount_points_;   ///< The host's and this view's.
  std::set<Path> split_entries_;  ///< Bind mounts made by BuildSplitDirectory().
  Path private_directory_;
  Path temporary_directory_;
};

}  // namespace retrial

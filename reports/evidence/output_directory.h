#pragma once

// What happens to an earlier run when its output directory is used again.

#include <vector>

#include "base/files.h"

namespace retrial {

/// Exclusive use of an output directory, which holds none of the earlier run's files at their
/// usual paths. They are archived in a subdirectory of kArchiveDirectory, and the destructor logs
/// its path unless DiscardEarlierRun() has deleted it.
class OutputDirectoryLock {
 public:
  /// Throws a ConfigError, and changes nothing, if another run holds the directory or the new run
  /// would overwrite a file that is edited or not Retrial's.
  explicit OutputDirectoryLock(const Path& output_directory);
  OutputDirectoryLock(const OutputDirectoryLock&) = delete;
  OutputDirectoryLock& operator=(const OutputDirectoryLock&) = delete;
  ~OutputDirectoryLock();

  /// Call it once the new run is published, with that run's `only_trials`. It keeps the evidence
  /// of `serve` and game days, which cannot be recreated, and a complete audit if the new run is
  /// partial.
  void DiscardEarlierRun(const std::vector<std::string>& only_trials = {});

 private:
  FileDescriptor lock_;
  Path pending_archive_;  ///< Empty once it is deleted or its path is logged.
  bool earlier_run_is_complete_ = false;
};

/// Where an audit with `--trial` writes: `output_directory`, or kReplayDirectory within it if it
/// holds a complete audit.
Path ChoosePartialRunDirectory(Path output_directory);

/// For a run that exits 2: archives a passing run in `output_directory`, so that CI cannot read it
/// as this run's result. Does nothing while another run holds the directory.
void ArchiveStalePass(const Path& output_directory);

}  // namespace retrial

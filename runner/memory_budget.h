#pragma once

#include <cstddef>
#include <cstdint>

#include "base/files.h"

namespace retrial {

/// Returns the bytes that can be allocated while 10% of every limit stays free. May be negative.
/// The limits are physical memory and those of this process's cgroup (v1 or v2) and its ancestors.
/// Page cache counts as free, and tmpfs files as used. /proc and /sys are read below `root`.
int64_t ReadMemoryHeadroom(const Path& root = "/");

/// Decides whether one more trial fits in memory, from the peak usage of any trial so far.
class MemoryBudget {
 public:
  /// `headroom` is a result of ReadMemoryHeadroom() while `trial_count` trials are running.
  void RecordSample(int64_t headroom, size_t trial_count);
  /// `peak_resident_bytes` covers a trial that ended between two samples.
  void RecordTrialEnd(int64_t peak_resident_bytes);
  /// Always true for a `trial_count` of 0, so that an audit makes progress.
  bool CanStartTrial(size_t trial_count) const;

 private:
  int64_t idle_headroom_ = 0;
  int64_t headroom_ = 0;
  int64_t peak_trial_bytes_ = 0;
  bool has_trial_ended_ = false;
};

}  // namespace retrial

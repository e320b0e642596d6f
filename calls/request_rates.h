#pragma once

#include <cstdint>
#include <vector>

#include "base/duration.h"

namespace retrial {

/// The rate at which each request is sent while it succeeds, by request hash, in a table of fixed
/// size. It separates a poller, which keeps that rate after a failure, from a client that retries.
class RequestRates {
 public:
  /// Records an arrival that follows no failure.
  void RecordFirstAttempt(uint64_t request_hash, Duration arrived_at);
  void RecordSuccess(uint64_t request_hash);
  /// For an arrival that follows a failure: whether the normal rate accounts for it. If so, it uses
  /// up one interval. False if the rate is unknown.
  bool ConsumeInterval(uint64_t request_hash, Duration arrived_at);

 private:
  struct Entry {
    uint64_t request_hash = 0;
    Duration interval_start{};
    Duration mean_interval{};
    int sample_count = 0;
    bool has_succeeded = false;
    bool follows_failure = false;
  };

  Entry& GetSlot(uint64_t request_hash);

  std::vector<Entry> slots_;
};

}  // namespace retrial

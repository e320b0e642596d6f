#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/accepted_connection.h"
#include "base/duration.h"
#include "base/environment.h"
#include "base/files.h"

namespace retrial {

/// Writes the preload library into `directory` and returns its path. Call it once per audit.
Path InstallClockLibrary(const Path& directory);

/// Tests each kernel feature that PreloadClock requires. Returns the reason that virtual time is
/// unavailable on this machine, or nullopt if it is available.
std::optional<std::string> FindVirtualTimeBlocker(const Path& library);

/// Callbacks into the host: the process that owns the PreloadClock and serves the agent's requests.
struct ClockHost {
  /// Returns the virtual time until the host's earliest timer. One always exists: the trial's time
  /// limit.
  std::function<Duration()> get_time_until_next_timer;
  std::function<std::vector<AcceptedConnection>()> list_connections;
  /// Runs the handlers of the host's ready descriptors. Returns whether any ran.
  std::function<bool()> run_ready_handlers;
  /// Maps the HOST:PORT of a connection's peer to the name to show to the user.
  std::function<std::string(const std::string&)> get_peer_name = std::identity();
};

struct ClockStatistics {
  uint64_t jump_count = 0;
  /// Real time that the idle agent spent waiting, by the reason that prevented a jump.
  std::map<std::string, Duration> unskipped_time_by_reason;
};

/// One trial's virtual clock: real time plus an offset. The offset grows only when every descendant
/// of the host is idle and no bytes are in flight. The host must be a child subreaper.
class PreloadClock {
 public:
  /// Creates the shared clock file in `directory`, which the agent must be able to write to.
  PreloadClock(const Path& library, const Path& directory, ClockHost host);
  ~PreloadClock();

  /// Adds the variables that make a command load the preload library and attach to this clock.
  void AddToEnvironment(Environment& environment) const;

  Duration offset() const;

  /// Advances the clock by `delta` between runs. No agent process may be alive.
  void Advance(Duration delta);

  /// Wakes the waits that are due, and jumps to the next deadline if that is sound. Call it
  /// whenever the host is idle. `after_activity` is true if the host ran a handler since the last
  /// call. Returns the maximum real time to block before the next call.
  Duration TryAdvanceTime(bool after_activity);

  /// Returns what would prevent a jump even if all threads were blocked, such as "`worker` is a Go
  /// program". Intended to be called when a request arrives.
  std::optional<std::string> FindSkipBlocker();

  ClockStatistics statistics() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace retrial

#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "clock/preload_clock.h"
#include "journal/events.h"

namespace retrial {

/// How a trial's time passed.
struct ClockSummary {
  ClockKind kind = ClockKind::kReal;
  std::string reason;  ///< With `kMixed`, why some waits were not skipped. Not redacted.
  int64_t jump_count = 0;
};

/// The clock that the agent and the injector of one trial share: real time plus an offset.
class TrialClock {
 public:
  virtual ~TrialClock() = default;

  /// Whether idle time is skipped, so that a long timeout costs no real time.
  virtual bool CanSkipTime() const = 0;
  virtual Duration GetOffset() const = 0;

  /// Adds the variables that make a command use this clock.
  virtual void AddToEnvironment(Environment& environment) const = 0;

  /// Adds `duration` to the offset if `CanSkipTime()`. No agent process may be running.
  virtual void SkipTime(Duration duration) = 0;

  /// Skips to the next deadline if the agent is idle. Call it before each blocking poll;
  /// `after_activity` is whether the previous poll ran a handler. Returns the maximum real time for
  /// which the next poll may block.
  virtual Duration TryAdvanceTime(bool after_activity) = 0;

  /// Returns what in the running agent defeats this clock, such as "`worker` is a Go program".
  virtual std::optional<std::string> FindSkipBlocker() = 0;

  virtual ClockSummary GetSummary() const = 0;
};

/// Called in each supervisor. The agent can write to `private_directory`. The callbacks in `host`
/// are not usable until the factory has returned.
using TrialClockFactory =
    std::function<std::unique_ptr<TrialClock>(const Path& private_directory, ClockHost host)>;

}  // namespace retrial

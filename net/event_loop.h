#pragma once

#include <functional>
#include <memory>
#include <utility>

#include "base/duration.h"

namespace boost::asio {
class io_context;  // NOLINT(readability-identifier-naming)
}

namespace retrial {

/// A single-threaded `io_context` with timers on the agent's clock. Asio's timers follow a real
/// clock and do not expose the next deadline, which virtual time needs in order to advance.
class EventLoop {
 public:
  struct TimerId {
    Duration deadline{};
    uint64_t sequence = 0;

    auto operator<=>(const TimerId&) const = default;
  };

  /// `get_clock_offset` returns how far the agent's clock is ahead of the real clock.
  explicit EventLoop(std::function<Duration()> get_clock_offset = [] { return Duration(); });
  ~EventLoop();

  boost::asio::io_context& GetIoContext();

  /// Agent time since construction or since `ResetEpoch`.
  Duration Now() const;
  WallTime WallNow() const;
  /// Makes `Now` return zero. Call it before scheduling any timer.
  void ResetEpoch();

  TimerId ScheduleTimer(Duration delay, std::function<void()> callback);
  /// Does nothing if the timer has fired.
  void CancelTimer(const TimerId& timer);
  Duration GetTimeUntilNextTimer() const;

  /// Calls `callback` whenever `descriptor` is readable. Does not take ownership.
  void WatchDescriptor(int descriptor, std::function<void()> callback);

  /// Runs a bounded number of ready handlers and all due timers. Returns whether any ran.
  bool Poll();
  /// Like `Poll`, but first blocks until a handler is ready, for at most `timeout` of real time.
  bool WaitAndPoll(Duration timeout);
  /// Runs until a handler sets `is_done`. The clock offset must not change meanwhile.
  void RunUntil(const bool& is_done);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace retrial

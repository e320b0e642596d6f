#include "clock/preload_clock.h"

#include <csignal>

#include "clock/idle_detector.h"
#include "clock/signal_timers.h"

namespace retrial {
namespace {

using virtual_time::Inspection;
using virtual_time::TimedWaiter;

/// A shorter wait ends in less real time than a jump takes.
constexpr Duration kMinJump = 200us;

// An agent that has been busy for long is likely to stay busy. The poll interval is a fraction of
// the time since the last activity, which bounds both the cost of polling and its latency.
constexpr Duration kMinPollInterval = 50us;
constexpr Duration kMaxPollInterval = 4ms;
constexpr Duration kMaxPollIntervalWhenBlocked = 20ms;
constexpr int kPollIntervalDivisor = 4;

Nanoseconds ConvertToNanoseconds(Duration duration) {
  return std::chrono::nanoseconds(std::min<Duration>(duration, std::chrono::years(100))).count();
}

Duration RoundUpToDuration(Nanoseconds duration) {
  return std::chrono::ceil<Duration>(std::chrono::nanoseconds(duration));
}

}  // namespace

class PreloadClock::State {
 public:
  State(const Path& library_path, const Path& directory, ClockHost clock_host)
      : library(library_path),
        host(std::move(clock_host)),
        clock(directory),
        idle_detector(library, clock, host) {}

  Duration TryAdvanceTime(bool after_activity) {
    if (!blocked_reason_.empty() && !after_activity) {
      statistics.unskipped_time_by_reason[blocked_reason_] += GetMonotonicTime() - last_polled_at_;
    }
    blocked_reason_.clear();
    last_polled_at_ = GetMonotonicTime();
    if (after_activity) last_activity_at_ = last_polled_at_;
    if (WakeDueWaiters()) return ComputePollInterval();

    Inspection inspection = idle_detector.InspectTree();
    if (inspection.outcome == Inspection::Outcome::kBusy) return ComputePollInterval();
    if (inspection.outcome == Inspection::Outcome::kChanging) {
      return ComputePollIntervalAfterChange();
    }
    consecutive_change_count_ = 0;
    if (inspection.outcome == Inspection::Outcome::kBlocked) {
      blocked_reason_ = inspection.reason;
      return ComputePollInterval();
    }
    waiters_ = std::move(inspection.waiters);
    return JumpToNextDeadline(inspection);
  }

  void Advance(Duration delta) {
    waiters_.clear();
    for (TimerSlot& timer : clock->timers.used()) timer.deadline = TimerSlot::kDisarmed;
    clock.JumpBy(ConvertToNanoseconds(delta));
  }

  const Path library;
  const ClockHost host;
  virtual_time::ClockMapping clock;
  virtual_time::IdleDetector idle_detector;
  ClockStatistics statistics;

 private:
  Duration JumpToNextDeadline(Inspection& inspection) {
    // A process may have exited or written output just before it was observed to be idle.
    if (host.run_ready_handlers()) {
      last_activity_at_ = GetMonotonicTime();
      return 0us;
    }
    const Duration until_host_timer = host.get_time_until_next_timer();
    const Nanoseconds now = clock.Now();
    // The host's clock has microsecond resolution. Adding 1 us ensures that its timer is due.
    const Nanoseconds target =
        std::min(inspection.earliest_deadline, now + ConvertToNanoseconds(until_host_timer + 1us));
    if (target - now < ConvertToNanoseconds(kMinJump)) {
      return std::max(RoundUpToDuration(target - now), kMinPollInterval);
    }
    clock.JumpTo(target);
    ++statistics.jump_count;
    inspection.timers->AdvanceTimers(clock);
    WakeDueWaiters();
    last_activity_at_ = GetMonotonicTime();
    return target == inspection.earliest_deadline ? ComputePollInterval() : 0us;
  }

  /// Returns whether a timer fired or a thread was signalled. Only a wait that was recorded at an
  /// idle instant can have been jumped over; any other wait times out by itself.
  bool WakeDueWaiters() {
    bool has_woken = FireDueTimers(clock, idle_detector.tree());
    const Nanoseconds now = clock.Now();
    std::erase_if(waiters_, [&](TimedWaiter waiter) {
      if (waiter.deadline > now) return waiter.slot->deadline != waiter.deadline;
      if (waiter.slot->deadline.compare_exchange_strong(waiter.deadline, WaitSlot::kWoken)) {
        tgkill(waiter.process, waiter.thread, kWakeSignal);
        has_woken = true;
      }
      return true;
    });
    if (has_woken) last_activity_at_ = GetMonotonicTime();
    return has_woken;
  }

  Duration ComputePollInterval() const {
    const Duration max_interval =
        blocked_reason_.empty() ? kMaxPollInterval : kMaxPollIntervalWhenBlocked;
    const Duration interval =
        std::clamp((GetMonotonicTime() - last_activity_at_) / kPollIntervalDivisor,
                   kMinPollInterval, max_interval);
    Nanoseconds next_deadline = GetNextSignalTimerDeadline(clock);
    for (const TimedWaiter& waiter : waiters_) {
      next_deadline = std::min(next_deadline, waiter.deadline);
    }
    return std::clamp(RoundUpToDuration(next_deadline - clock.Now()), 0us, interval);
  }

  /// Retries quickly a few times, and then treats a tree that keeps changing as busy.
  Duration ComputePollIntervalAfterChange() {
    constexpr int kMaxFastPollCount = 4;
    return ++consecutive_change_count_ <= kMaxFastPollCount
               ? std::min(ComputePollInterval(), kMinPollInterval)
               : ComputePollInterval();
  }

  std::vector<TimedWaiter> waiters_;
  std::string blocked_reason_;  ///< Set if the last inspection's outcome was kBlocked.
  Duration last_polled_at_ = GetMonotonicTime();
  Duration last_activity_at_ = GetMonotonicTime();
  int consecutive_change_count_ = 0;
};

PreloadClock::PreloadClock(const Path& library, const Path& directory, ClockHost host)
    : state_(std::make_unique<State>(library, directory, std::move(host))) {}

PreloadClock::~PreloadClock() = default;

void PreloadClock::AddToEnvironment(Environment& environment) const {
  PrependToVariable(environment, "LD_PRELOAD", state_->library);
  environment[kClockFileVariable] = state_->clock.path();
  // Pending io_uring operations are not visible in any thread's state.
  environment["UV_USE_IO_URING"] = "0";
  // Without this option, AddressSanitizer aborts unless its runtime is the first library.
  PrependToVariable(environment, "ASAN_OPTIONS", "verify_asan_link_order=0");
}

Duration PreloadClock::offset() const {
  return std::chrono::floor<Duration>(std::chrono::nanoseconds(state_->clock.offset()));
}

void PreloadClock::Advance(Duration delta) { state_->Advance(delta); }

Duration PreloadClock::TryAdvanceTime(bool after_activity) {
  return state_->TryAdvanceTime(after_activity);
}

std::optional<std::string> PreloadClock::FindSkipBlocker() {
  return state_->idle_detector.FindSkipBlocker();
}

ClockStatistics PreloadClock::statistics() const { return state_->statistics; }

}  // namespace retrial

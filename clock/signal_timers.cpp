#include "clock/signal_timers.h"

#include <sys/syscall.h>

#include <csignal>

namespace retrial::virtual_time {
namespace {

void SendTimerSignal(const TimerSlot& timer, pid_t process) {
  if (timer.kind == TimerSlot::Kind::kAlarm) kill(process, SIGALRM);
  if (timer.kind != TimerSlot::Kind::kSignal) return;
  siginfo_t info{};
  info.si_signo = timer.signal;
  info.si_code = SI_TIMER;
  info.si_value.sival_ptr = timer.value;
  if (timer.thread == 0) {
    syscall(SYS_rt_sigqueueinfo, process, timer.signal, &info);
  } else {
    syscall(SYS_rt_tgsigqueueinfo, process, timer.thread, timer.signal, &info);
  }
}

/// Skips missed expirations, as the kernel does.
Nanoseconds ComputeNextDeadline(Nanoseconds deadline, Nanoseconds interval, Nanoseconds now) {
  if (interval <= 0) return TimerSlot::kDisarmed;
  return AddSaturating(now - (now - deadline) % interval, interval);
}

}  // namespace

Nanoseconds GetNextSignalTimerDeadline(const ClockMapping& clock) {
  Nanoseconds earliest = kNever;
  for (const TimerSlot& timer : clock->timers.used()) {
    const Nanoseconds deadline = timer.deadline;
    if (deadline > TimerSlot::kDisarmed) earliest = std::min(earliest, deadline);
  }
  return earliest;
}

std::optional<pid_t> FindKernelTimerOwner(const ClockMapping& clock, ProcessTree& tree) {
  for (const TimerSlot& timer : clock->timers.used()) {
    const pid_t owner = timer.owner;
    const bool is_armed = timer.deadline != TimerSlot::kDisarmed;
    if (is_armed && timer.kind == TimerSlot::Kind::kKernel && tree.processes().contains(owner)) {
      return owner;
    }
  }
  return std::nullopt;
}

bool FireDueTimers(const ClockMapping& clock, ProcessTree& tree) {
  const Nanoseconds now = clock.Now();
  if (GetNextSignalTimerDeadline(clock) > now) return false;
  tree.RefreshUntilStable();
  for (TimerSlot& timer : clock->timers.used()) {
    Nanoseconds deadline = timer.deadline;
    if (deadline <= TimerSlot::kDisarmed || deadline > now) continue;
    const pid_t owner = timer.owner;
    const bool is_alive = tree.processes().contains(owner);
    const Nanoseconds next_deadline =
        is_alive ? ComputeNextDeadline(deadline, timer.interval, now) : TimerSlot::kDisarmed;
    if (timer.deadline.compare_exchange_strong(deadline, next_deadline) && is_alive) {
      SendTimerSignal(timer, owner);
    }
  }
  return true;
}

}  // namespace retrial::virtual_time

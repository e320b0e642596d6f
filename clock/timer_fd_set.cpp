#include "clock/timer_fd_set.h"

#include <poll.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>

#include <format>

#include "base/text.h"

namespace retrial::virtual_time {
namespace {

FileDescriptor DuplicateDescriptor(const ProcessDescriptor& descriptor) {
  const FileDescriptor process(syscall(SYS_pidfd_open, descriptor.process, 0));
  return FileDescriptor(syscall(SYS_pidfd_getfd, process.get(), descriptor.fd, 0));
}

bool IsArmedInFdinfo(const ProcessDescriptor& descriptor) {
  const auto info =
      TryReadFile(std::format("/proc/{}/fdinfo/{}", descriptor.thread, descriptor.fd));
  return info && (*info).contains("it_value:") && !(*info).contains("it_value: (0, 0)");
}

bool HasFired(const FileDescriptor& timer) {
  pollfd poll_fd = {.fd = timer.get(), .events = POLLIN};
  return poll(&poll_fd, 1, 0) > 0;
}

}  // namespace

TimerFdSet::TimerFdSet(std::span<const ProcessDescriptor> timers, const ClockMapping& clock) {
  for (const ProcessDescriptor& descriptor : timers) {
    FileDescriptor timer = DuplicateDescriptor(descriptor);
    if (!timer && IsArmedInFdinfo(descriptor)) inaccessible_timer_owner_ = descriptor.process;
    itimerspec setting{};
    if (timerfd_gettime(timer.get(), &setting) != 0) continue;
    // timerfd_settime would discard an unread expiration.
    if (ToNanoseconds(setting.it_value) == 0 || HasFired(timer)) continue;
    const Nanoseconds deadline = AddSaturating(clock.Now(), ToNanoseconds(setting.it_value));
    armed_timers_.push_back({std::move(timer), deadline, setting.it_interval});
  }
  std::ranges::sort(armed_timers_, std::greater(), &ArmedTimer::deadline);
}

void TimerFdSet::AdvanceTimers(const ClockMapping& clock) {
  for (ArmedTimer& armed : armed_timers_) {
    const Nanoseconds remaining = std::max<Nanoseconds>(armed.deadline - clock.Now(), 1);
    const itimerspec setting = {.it_interval = armed.interval, .it_value = ToTimespec(remaining)};
    timerfd_settime(armed.timer.get(), 0, &setting, nullptr);
    armed.timer.Close();
  }
  armed_timers_.clear();
}

}  // namespace retrial::virtual_time

// Wrappers of alarms and timers. A timer that delivers a signal is never armed in the kernel: the
// host sends the signal.

#include "clock/preload/timers.h"

#include <sys/timerfd.h>

#include <csignal>

#include "clock/preload/attachment.h"

namespace retrial::preload {
namespace {

using Kind = TimerSlot::Kind;

struct TimerSetting {
  Nanoseconds remaining = 0;  ///< Zero when disarmed.
  Nanoseconds interval = 0;
};

template <typename Predicate>
TimerSlot* FindProcessTimer(Predicate matches) {
  if (GetSharedClock() == nullptr) return nullptr;
  const pid_t process = getpid();
  for (TimerSlot& timer : GetSharedClock()->timers.used()) {
    if (timer.owner == process && matches(timer)) return &timer;
  }
  return nullptr;
}

bool IsPosixTimer(const TimerSlot& timer) {
  return timer.kind == Kind::kSignal || timer.kind == Kind::kKernel;
}

TimerSlot* FindPosixTimer(timer_t id) {
  return FindProcessTimer(
      [&](const TimerSlot& timer) { return IsPosixTimer(timer) && timer.id == id; });
}

TimerSlot* AllocateTimer(Kind kind) {
  TimerSlot* timer =
      GetSharedClock() == nullptr ? nullptr : ClaimSlot(GetSharedClock()->timers, getpid());
  if (timer == nullptr) return nullptr;
  timer->deadline = TimerSlot::kDisarmed;
  timer->interval = 0;
  timer->kind = kind;
  return timer;
}

TimerSlot* GetProcessAlarm() {
  TimerSlot* alarm =
      FindProcessTimer([](const TimerSlot& timer) { return timer.kind == Kind::kAlarm; });
  return alarm != nullptr ? alarm : AllocateTimer(Kind::kAlarm);
}

void ReleaseTimer(TimerSlot& timer) {
  timer.deadline = TimerSlot::kDisarmed;
  timer.kind = Kind::kUnused;
  timer.owner = 0;
}

TimerSetting MakeTimerSetting(Nanoseconds deadline, Nanoseconds interval) {
  if (deadline == TimerSlot::kDisarmed) return {};
  return {.remaining = std::max<Nanoseconds>(GetTimeUntil(deadline), 1000), .interval = interval};
}

/// Returns the previous setting.
TimerSetting ArmTimer(TimerSlot& timer, Nanoseconds deadline, Nanoseconds interval) {
  const Nanoseconds old_interval = timer.interval.exchange(interval);
  return MakeTimerSetting(timer.deadline.exchange(deadline), old_interval);
}

Nanoseconds MakeTimerDeadline(Nanoseconds duration) {
  return duration == 0 ? TimerSlot::kDisarmed : GetDeadlineAfter(duration);
}

itimerval ToItimerval(TimerSetting setting) {
  return {.it_interval = ToTimeval(setting.interval), .it_value = ToTimeval(setting.remaining)};
}

itimerspec ToItimerspec(TimerSetting setting) {
  return {.it_interval = ToTimespec(setting.interval), .it_value = ToTimespec(setting.remaining)};
}

bool IsValidTimeval(const timeval& time) {
  return time.tv_sec >= 0 && time.tv_usec >= 0 && time.tv_usec < 1'000'000;
}

bool IsValidSetting(const itimerspec* setting) {
  return setting != nullptr && IsValidTimespec(&setting->it_value) &&
         IsValidTimespec(&setting->it_interval);
}

itimerspec ToKernelSetting(itimerspec setting, bool is_absolute) {
  if (is_absolute && ToNanoseconds(setting.it_value) != 0) {
    setting.it_value = ToRealTime(setting.it_value);
  }
  return setting;
}

}  // namespace

void ReleaseTimersDeletedByExec(SharedClock& clock) {
  const pid_t process = getpid();
  for (TimerSlot& timer : clock.timers.used()) {
    if (timer.owner == process && IsPosixTimer(timer)) ReleaseTimer(timer);
  }
}

WRAPPER int setitimer(int which, const itimerval* setting, itimerval* previous) noexcept {
  const itimerval requested = setting != nullptr ? *setting : itimerval{};
  const bool is_valid = IsValidTimeval(requested.it_value) && IsValidTimeval(requested.it_interval);
  TimerSlot* alarm = which == ITIMER_REAL && is_valid ? GetProcessAlarm() : nullptr;
  if (alarm == nullptr) return NEXT(setitimer)(which, setting, previous);
  const TimerSetting old_setting =
      ArmTimer(*alarm, MakeTimerDeadline(ToNanoseconds(requested.it_value)),
               ToNanoseconds(requested.it_interval));
  if (previous != nullptr) *previous = ToItimerval(old_setting);
  return 0;
}

WRAPPER int getitimer(int which, itimerval* setting) noexcept {
  const TimerSlot* alarm = which == ITIMER_REAL ? GetProcessAlarm() : nullptr;
  if (alarm == nullptr) return NEXT(getitimer)(which, setting);
  *setting = ToItimerval(MakeTimerSetting(alarm->deadline, alarm->interval));
  return 0;
}

WRAPPER unsigned alarm(unsigned seconds) noexcept {
  const itimerval setting = ToItimerval({.remaining = seconds * kSecond});
  itimerval previous{};
  setitimer(ITIMER_REAL, &setting, &previous);
  // Rounds to the nearest second, but never reports a pending alarm as 0.
  const Nanoseconds remaining = ToNanoseconds(previous.it_value);
  return remaining == 0 ? 0 : std::max<Nanoseconds>((remaining + kSecond / 2) / kSecond, 1);
}

WRAPPER useconds_t ualarm(useconds_t first, useconds_t interval) noexcept {
  const itimerval setting = ToItimerval({Nanoseconds{first} * 1000, Nanoseconds{interval} * 1000});
  itimerval previous{};
  setitimer(ITIMER_REAL, &setting, &previous);
  return ToNanoseconds(previous.it_value) / 1000;
}

WRAPPER int timer_create(clockid_t clock, sigevent* event, timer_t* id) noexcept {
  const int result = NEXT(timer_create)(clock, event, id);
  if (result != 0 || !IsVirtualClock(clock)) return result;
  const int delivery = event != nullptr ? event->sigev_notify : SIGEV_SIGNAL;
  const bool sends_signal = delivery == SIGEV_SIGNAL || delivery == SIGEV_THREAD_ID;
  if (TimerSlot* timer = AllocateTimer(sends_signal ? Kind::kSignal : Kind::kKernel)) {
    timer->id = *id;
    timer->clock = clock;
    timer->signal = event != nullptr ? event->sigev_signo : SIGALRM;
    timer->value = event != nullptr ? event->sigev_value.sival_ptr : *id;
    timer->thread = delivery == SIGEV_THREAD_ID ? event->_sigev_un._tid : 0;
  }
  return 0;
}

WRAPPER int timer_settime(timer_t id, int flags, const itimerspec* setting,
                          itimerspec* previous) noexcept {
  TimerSlot* timer = IsValidSetting(setting) ? FindPosixTimer(id) : nullptr;
  if (timer == nullptr) return NEXT(timer_settime)(id, flags, setting, previous);
  const bool is_absolute = (flags & TIMER_ABSTIME) != 0;
  const Nanoseconds value = ToNanoseconds(setting->it_value);
  const Nanoseconds deadline = is_absolute && value != 0
                                   ? ConvertToDeadline(timer->clock, setting->it_value)
                                   : MakeTimerDeadline(value);
  const TimerSetting old_setting = ArmTimer(*timer, deadline, ToNanoseconds(setting->it_interval));
  if (timer->kind == Kind::kKernel) {
    const itimerspec kernel_setting = ToKernelSetting(*setting, is_absolute);
    return NEXT(timer_settime)(id, flags, &kernel_setting, previous);
  }
  if (previous != nullptr) *previous = ToItimerspec(old_setting);
  return 0;
}

WRAPPER int timer_gettime(timer_t id, itimerspec* setting) noexcept {
  const TimerSlot* timer = FindPosixTimer(id);
  if (timer == nullptr || timer->kind == Kind::kKernel) return NEXT(timer_gettime)(id, setting);
  *setting = ToItimerspec(MakeTimerSetting(timer->deadline, timer->interval));
  return 0;
}

WRAPPER int timer_delete(timer_t id) noexcept {
  if (TimerSlot* timer = FindPosixTimer(id)) ReleaseTimer(*timer);
  return NEXT(timer_delete)(id);
}

// A timerfd remains a kernel timer. The host duplicates and rearms it at each jump.

WRAPPER int timerfd_create(int clock, int flags) noexcept {
  const int result = NEXT(timerfd_create)(clock, flags);
  RecordDescriptorChange();
  return result;
}

WRAPPER int timerfd_settime(int timer, int flags, const itimerspec* setting,
                            itimerspec* previous) noexcept {
  if (!IsValidSetting(setting)) return NEXT(timerfd_settime)(timer, flags, setting, previous);
  const itimerspec kernel_setting = ToKernelSetting(*setting, (flags & TFD_TIMER_ABSTIME) != 0);
  return NEXT(timerfd_settime)(timer, flags, &kernel_setting, previous);
}

}  // namespace retrial::preload

#include "clock/preload/timed_wait.h"

namespace retrial::preload {
namespace {

struct ThreadWaitState {
  WaitSlot* slot;
  timespec absolute_timeout;
  uint64_t wait_count;  ///< Also the sequence number of the latest wait.
  volatile sig_atomic_t is_woken;
};
thread_local ThreadWaitState this_thread;

/// The program's own disposition of kWakeSignal, which is not installed in the kernel.
struct sigaction program_action;

void ForwardToProgram(int signal, siginfo_t* info, void* context) {
  if (program_action.sa_handler == SIG_DFL || program_action.sa_handler == SIG_IGN) return;
  if ((program_action.sa_flags & SA_SIGINFO) != 0) {
    program_action.sa_sigaction(signal, info, context);
  } else {
    program_action.sa_handler(signal);
  }
}

void OnWakeSignal(int signal, siginfo_t* info, void* context) {
  const WaitSlot* slot = this_thread.slot;
  if (info->si_code == SI_TKILL && slot != nullptr && slot->deadline == WaitSlot::kWoken) {
    this_thread.absolute_timeout = {};
    this_thread.is_woken = 1;
  } else {
    ForwardToProgram(signal, info, context);
  }
}

/// Returns whether kWakeSignal was blocked before the call.
bool MaskWakeSignal(int how) {
  constexpr uint64_t kWakeBit = uint64_t{1} << (kWakeSignal - 1);
  uint64_t old_mask = 0;
  InvokeSyscall(SYS_rt_sigprocmask, how, &kWakeBit, &old_mask, sizeof old_mask);
  return (old_mask & kWakeBit) != 0;
}

WaitSlot* FindSlot(SharedClock& clock, pid_t thread) {
  for (WaitSlot& slot : clock.waits.used()) {
    if (slot.owner == thread) return &slot;
  }
  return nullptr;
}

/// Returns null if the table is full. The host then finds a timed wait with no published deadline,
/// and does not jump.
WaitSlot* GetThreadSlot() {
  const pid_t thread = InvokeSyscall(SYS_gettid);
  // After fork, the cached slot belongs to the parent.
  if (this_thread.slot == nullptr || this_thread.slot->owner != thread) {
    WaitSlot* slot_from_before_exec = FindSlot(*GetSharedClock(), thread);
    this_thread.slot =
        slot_from_before_exec ? slot_from_before_exec : ClaimSlot(GetSharedClock()->waits, thread);
  }
  return this_thread.slot;
}

/// The host sets the slot to kWoken before it sends the signal, which interrupts the nanosleep.
void WaitForWakeSignal() {
  constexpr timespec kPollInterval = {.tv_sec = 0, .tv_nsec = 1'000'000};
  constexpr int kMaxPollCount = 5000;
  for (int poll_count = 0; this_thread.is_woken == 0 && poll_count < kMaxPollCount; ++poll_count) {
    InvokeSyscall(SYS_nanosleep, &kPollInterval, nullptr);
  }
}

bool IsWakeSignal(int signal) { return signal == kWakeSignal && GetSharedClock() != nullptr; }

sighandler_t SetProgramHandler(sighandler_t handler) {
  const sighandler_t old_handler = program_action.sa_handler;
  program_action = {};
  program_action.sa_handler = handler;
  return old_handler;
}

}  // namespace

void InstallWakeHandler(SharedClock& clock) {
  struct sigaction action = {};
  action.sa_sigaction = OnWakeSignal;
  action.sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK;
  NEXT(sigaction)(kWakeSignal, &action, &program_action);
  if (WaitSlot* slot = FindSlot(clock, InvokeSyscall(SYS_gettid))) {
    slot->deadline = WaitSlot::kNotWaiting;
  }
}

TimedWait::TimedWait(Nanoseconds deadline)
    : slot_(GetThreadSlot()),
      sequence_number_(++this_thread.wait_count),
      was_wake_signal_blocked_(MaskWakeSignal(SIG_UNBLOCK)) {
  this_thread.is_woken = 0;
  if (slot_ != nullptr) slot_->deadline = deadline;
}

timespec* TimedWait::StoreAbsoluteTimeout(const timespec& absolute_time) {
  this_thread.absolute_timeout = absolute_time;
  return &this_thread.absolute_timeout;
}

TimedWait::Outcome TimedWait::Finish() {
  // A signal handler may have forked, and the child must not modify its parent's slot.
  if (slot_ != nullptr && slot_->owner == InvokeSyscall(SYS_gettid)) {
    Nanoseconds published = slot_->deadline;
    if (published == WaitSlot::kWoken ||
        !slot_->deadline.compare_exchange_strong(published, WaitSlot::kNotWaiting)) {
      WaitForWakeSignal();
      slot_->deadline = WaitSlot::kNotWaiting;
    }
  }
  if (was_wake_signal_blocked_) MaskWakeSignal(SIG_BLOCK);
  // If this wait superseded another, that one now times out immediately and republishes its
  // deadline.
  this_thread.absolute_timeout = {};
  if (this_thread.wait_count != sequence_number_) return Outcome::kSuperseded;
  return this_thread.is_woken != 0 ? Outcome::kWoken : Outcome::kUninterrupted;
}

SignalSetWithoutWake::SignalSetWithoutWake(const sigset_t* set) : is_present_(set != nullptr) {
  if (set == nullptr) return;
  set_ = *set;
  sigdelset(&set_, kWakeSignal);
}

// These keep the handler of kWakeSignal installed. Otherwise the signal would terminate a program
// that resets every disposition to SIG_DFL.

WRAPPER int sigaction(int signal, const struct sigaction* action,
                      struct sigaction* previous) noexcept {
  if (!IsWakeSignal(signal)) return NEXT(sigaction)(signal, action, previous);
  const struct sigaction old_action = program_action;
  if (action != nullptr) program_action = *action;
  if (previous != nullptr) *previous = old_action;
  return 0;
}

WRAPPER sighandler_t signal(int number, sighandler_t handler) noexcept {
  return IsWakeSignal(number) ? SetProgramHandler(handler) : NEXT(signal)(number, handler);
}

/// The symbol that signal() resolves to in a program compiled as strict ISO C.
WRAPPER sighandler_t __sysv_signal(int number, sighandler_t handler) noexcept {
  return IsWakeSignal(number) ? SetProgramHandler(handler) : NEXT(__sysv_signal)(number, handler);
}

}  // namespace retrial::preload

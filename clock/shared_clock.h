#pragma once

// The layout of the memory that the host (the process that owns the PreloadClock) shares with the
// preload library in every process of one trial.

#include <sys/types.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <ctime>
#include <limits>
#include <span>

namespace retrial {

/// Holds the path of the SharedClock file. An inherited descriptor would not work, because language
/// runtimes close those when they spawn a child.
constexpr const char* kClockFileVariable = "RETRIAL_CLOCK_FILE";

/// SIGRTMAX - 5. Sent to one thread, to interrupt a wait whose deadline a jump has passed.
constexpr int kWakeSignal = 59;

/// A duration or a time point. A deadline is a time point on the virtual CLOCK_MONOTONIC.
using Nanoseconds = int64_t;
constexpr Nanoseconds kSecond = 1'000'000'000;
constexpr Nanoseconds kNever = std::numeric_limits<Nanoseconds>::max();

constexpr Nanoseconds AddSaturating(Nanoseconds left, Nanoseconds right) {
  Nanoseconds sum = 0;
  return __builtin_add_overflow(left, right, &sum) ? kNever : sum;
}

constexpr Nanoseconds ToNanoseconds(const timespec& time) {
  if (time.tv_sec >= kNever / kSecond) return kNever;
  return time.tv_sec < 0 ? 0 : time.tv_sec * kSecond + time.tv_nsec;
}

constexpr timespec ToTimespec(Nanoseconds time) {
  return {.tv_sec = time / kSecond, .tv_nsec = time % kSecond};
}

/// The deadline of one thread's timed wait. A thread keeps its slot until it exits.
struct alignas(64) WaitSlot {
  static constexpr Nanoseconds kNotWaiting = 0;
  static constexpr Nanoseconds kWoken = -1;  ///< The host has sent kWakeSignal, or is about to.

  std::atomic<pid_t> owner;
  std::atomic<Nanoseconds> deadline;
};

/// An alarm or a POSIX timer. These are not visible in a blocked thread's system call, so the
/// preload library registers each here.
struct TimerSlot {
  enum class Kind : int32_t {
    kUnused,
    kAlarm,   ///< Preserved across exec. The host sends SIGALRM.
    kSignal,  ///< The host sends `signal` with `value`.
    kKernel,  ///< Only the kernel can fire it, so there is no jump while it is armed.
  };
  static constexpr Nanoseconds kDisarmed = 0;

  std::atomic<pid_t> owner;
  std::atomic<Kind> kind;
  timer_t id;
  clockid_t clock;
  int signal;
  pid_t thread;  ///< 0 signals the whole process.
  void* value;
  std::atomic<Nanoseconds> interval;
  std::atomic<Nanoseconds> deadline;
};

/// The clock offset that applies to file timestamps from `start_time`, on the real CLOCK_REALTIME,
/// until the start of the next interval.
struct OffsetInterval {
  Nanoseconds start_time;
  Nanoseconds offset;
};

/// An array that is filled from the front, so that readers touch only the pages in use.
template <typename Item, uint32_t kCapacity>
struct SharedTable {
  std::atomic<uint32_t> count;
  std::array<Item, kCapacity> items;

  std::span<Item> used() { return {items.data(), std::min(count.load(), kCapacity)}; }

  /// Returns null if the table is full.
  Item* AppendItem() {
    if (count >= kCapacity) return nullptr;
    const uint32_t index = count++;
    return index < kCapacity ? &items[index] : nullptr;
  }
};

/// A zero-filled SharedClock is a valid initial state.
struct SharedClock {
  uint64_t cookie;  ///< Random. Reading it from a process proves that it is attached.
  std::atomic<Nanoseconds> offset;  ///< Virtual time minus real time. Only the host writes it.
  /// Incremented by each call that can give a process a new connection or timerfd.
  std::atomic<uint64_t> descriptor_change_count;
  /// While this is false, no process has set SO_RCVTIMEO or SO_SNDTIMEO, so the read and write
  /// wrappers can skip getsockopt.
  std::atomic<bool> has_socket_timeouts;
  SharedTable<WaitSlot, 8192> waits;
  SharedTable<TimerSlot, 4096> timers;
  SharedTable<OffsetInterval, 1 << 18> offset_intervals;
};

}  // namespace retrial

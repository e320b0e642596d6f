#pragma once

#include <optional>
#include <string>
#include <vector>

#include "clock/clock_mapping.h"
#include "clock/preload_clock.h"
#include "clock/process_tree.h"
#include "clock/program_inspector.h"
#include "clock/socket_inspector.h"
#include "clock/timer_fd_set.h"

namespace retrial::virtual_time {

/// A thread that has published a deadline in its WaitSlot.
struct TimedWaiter {
  pid_t process;
  pid_t thread;
  WaitSlot* slot;
  Nanoseconds deadline;
};

/// The state of the process tree at one instant.
struct Inspection {
  enum class Outcome {
    kBusy,
    kChanging,  ///< The tree changed or a thread ran during the inspection. Retry soon.
    kBlocked,   ///< All threads are blocked, but `reason` prevents a jump.
    kIdle,
  };

  Outcome outcome;
  std::string reason;
  std::vector<TimedWaiter> waiters;
  std::optional<TimerFdSet> timers;
  /// Captured during the inspection. If it were read later, a short sleep that had ended in between
  /// would be missing, and the clock would jump to a later deadline, such as a watchdog's.
  Nanoseconds earliest_deadline = kNever;
};

/// Decides whether the agent's process tree is idle, so that a clock jump is sound.
class IdleDetector {
 public:
  IdleDetector(const Path& library, const ClockMapping& clock, const ClockHost& host);

  Inspection InspectTree();
  /// Returns what would prevent a jump even if all threads were blocked. The tree may be running.
  std::optional<std::string> FindSkipBlocker();

  ProcessTree& tree() { return tree_; }

 private:
  /// Maps each process to one of its threads that has not exited.
  using LiveThreadMap = std::map<pid_t, pid_t>;

  LiveThreadMap ListLiveThreads();
  std::vector<uint64_t> ComputeDescriptorScanKey(const LiveThreadMap& live_threads) const;
  void ScanDescriptors(const LiveThreadMap& live_threads);
  bool InspectThreads(const LiveThreadMap& live_threads, Inspection& inspection);
  std::optional<std::string> FindUnattachedProcess(const LiveThreadMap& live_threads);
  std::optional<std::string> ScanForSkipBlocker();
  std::optional<pid_t> FindUninterceptedEventLoop();
  bool MayWaitForIo(pid_t process, pid_t thread);

  const ClockMapping& clock_;
  ProcessTree tree_;
  ProgramInspector program_inspector_;
  SocketInspector socket_inspector_;
  std::vector<ProcessDescriptor> timer_descriptors_;
  /// The result of ComputeDescriptorScanKey() at the last scan. Empty forces a new scan.
  std::vector<uint64_t> descriptor_scan_key_;
  std::pair<pid_t, pid_t> last_busy_thread_;  ///< Process ID and thread ID.
};

}  // namespace retrial::virtual_time

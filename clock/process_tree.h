#pragma once

#include <map>
#include <optional>
#include <string>

#include "clock/proc_file.h"
#include "clock/thread_state.h"

namespace retrial::virtual_time {

class Thread {
 public:
  Thread(pid_t process, pid_t id);

  /// Saves the run counter for HasRunSinceSave(). Returns false if the thread no longer exists.
  bool SaveRunCounter();
  bool HasRunSinceSave();

  /// Call SaveRunCounter() first.
  ThreadState ReadState();
  /// Reads one file only: the fast path for a thread that was busy at the last inspection.
  bool IsRunnable();
  /// As of the last ReadState().
  bool has_exited() const { return run_counter_at_exit_ == saved_run_counter_; }

  std::string_view ReadChildIds() { return children_.Read().value_or(""); }

 private:
  std::optional<uint64_t> ReadRunCounter();

  ProcFile schedstat_;
  ProcFile stat_;
  ProcFile syscall_;
  ProcFile children_;
  uint64_t saved_run_counter_ = 0;
  /// A thread must run to enter another system call or to exit, so these cached values are valid
  /// while the run counter is unchanged.
  ThreadState syscall_state_ = ThreadState::kBusy;
  std::optional<uint64_t> run_counter_at_syscall_read_;
  std::optional<uint64_t> run_counter_at_exit_;
};

struct Process {
  std::map<pid_t, Thread> threads;
};

/// All descendant processes of the host, and their threads.
///
/// A runnable thread cannot block without running. So if every thread is observed to be blocked
/// after Refresh() returned false and before HasAnyThreadRunSinceRefresh() returns false, then all
/// threads were blocked simultaneously.
class ProcessTree {
 public:
  ProcessTree();

  /// Saves every thread's run counter. Returns whether a thread was created or has exited, in which
  /// case the list may be incomplete.
  bool Refresh();
  /// Repeats Refresh() until it reports no change, for a bounded number of passes.
  void RefreshUntilStable();
  bool HasAnyThreadRunSinceRefresh();

  std::map<pid_t, Process>& processes() { return processes_; }
  Thread* FindThread(pid_t process, pid_t thread);

 private:
  bool AddProcesses(std::string_view ids);

  ProcFile host_children_;
  std::map<pid_t, Process> processes_;
};

}  // namespace retrial::virtual_time

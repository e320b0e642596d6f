#pragma once

#include <sys/types.h>

#include <functional>

#include "base/file_descriptor.h"
#include "net/event_loop.h"

namespace retrial {

/// Handles a supervisor's SIGTERM and SIGCHLD while `loop` runs, and reaps its children.
class SignalMonitor {
 public:
  struct Callbacks {
    std::function<void(pid_t pid, int wait_status)> on_child_exit;
    /// No child is left. The supervisor is a subreaper, so no descendant is left either.
    std::function<void()> on_all_children_exited;
  };

  SignalMonitor(EventLoop& loop, Callbacks callbacks);

  /// Whether SIGTERM has asked the supervisor to stop.
  bool is_interrupted() const { return is_interrupted_; }

 private:
  void ReadSignals();
  void ReapChildren() const;

  FileDescriptor signal_descriptor_;
  Callbacks callbacks_;
  bool is_interrupted_ = false;
};

}  // namespace retrial

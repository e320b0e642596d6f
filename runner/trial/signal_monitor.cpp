#include "runner/trial/signal_monitor.h"

#include <sys/wait.h>

#include <csignal>

#include "base/process.h"

namespace retrial {

SignalMonitor::SignalMonitor(EventLoop& loop, Callbacks callbacks)
    : signal_descriptor_(CatchSignals({SIGCHLD, SIGTERM})), callbacks_(std::move(callbacks)) {
  loop.WatchDescriptor(signal_descriptor_.get(), [this] {
    ReadSignals();
    ReapChildren();
  });
}

void SignalMonitor::ReadSignals() {
  while (const auto signal = ReadNextSignal(signal_descriptor_)) {
    // As pid 1 of a PID namespace, the supervisor also receives the agent's signals. The audit
    // process is outside the namespace, so its `sender_pid` is 0.
    const bool is_from_agent = getpid() == 1 && signal->sender_pid != 0;
    if (signal->number == SIGTERM && !is_from_agent) is_interrupted_ = true;
  }
}

void SignalMonitor::ReapChildren() const {
  int wait_status = 0;
  pid_t pid = 0;
  while ((pid = waitpid(-1, &wait_status, WNOHANG)) > 0) callbacks_.on_child_exit(pid, wait_status);
  if (pid < 0) callbacks_.on_all_children_exited();
}

}  // namespace retrial

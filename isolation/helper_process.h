#pragma once

#include <functional>

#include "base/file_descriptor.h"

namespace retrial {

/// Like fork(), with the flags of clone(2). The low byte is the child's termination signal.
pid_t ForkWithCloneFlags(unsigned long flags);

/// A child process that serves this process and its forks. waitpid(-1) ignores it, signals sent to
/// the process group or by name do not reach it, and its only descriptor is its end of a socket
/// pair.
class HelperProcess {
 public:
  /// `serve` must return at end of stream on its SOCK_SEQPACKET socket, which occurs when this
  /// process and all its forks have exited or been killed.
  explicit HelperProcess(const std::function<void(int socket_descriptor)>& serve);
  HelperProcess(const HelperProcess&) = delete;
  HelperProcess& operator=(const HelperProcess&) = delete;
  /// In the creating process, shuts down the socket and waits for the child.
  ~HelperProcess();

  int socket_descriptor() const { return socket_.get(); }

 private:
  FileDescriptor socket_;
  pid_t owner_pid_ = getpid();
  pid_t child_pid_;
};

}  // namespace retrial

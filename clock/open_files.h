#pragma once

#include <sys/types.h>

#include <map>
#include <vector>

namespace retrial::virtual_time {

/// A file descriptor of another process, accessed through /proc/`thread`.
struct ProcessDescriptor {
  pid_t process;
  pid_t thread;
  int fd;
};

/// The sockets (by inode) and timerfds of a set of processes.
struct OpenFiles {
  std::map<ino_t, ProcessDescriptor> sockets;
  std::vector<ProcessDescriptor> timers;

  void AddFilesOfProcess(pid_t process, pid_t thread);
};

/// Returns the number of open descriptors of `thread`. Always 0 before Linux 6.2.
size_t CountOpenFiles(pid_t thread);

}  // namespace retrial::virtual_time

#include "isolation/helper_process.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>
#include <filesystem>
#include <vector>

#include "base/errors.h"
#include "isolation/descriptor_passing.h"

namespace retrial {
namespace {

void CloseOtherDescriptors(int retained_descriptor) {
  std::vector<int> descriptors;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    descriptors.push_back(std::stoi(entry.path().filename()));
  }
  std::erase(descriptors, retained_descriptor);
  for (const int fd : descriptors) close(fd);
}

}  // namespace

pid_t ForkWithCloneFlags(unsigned long flags) {
  return static_cast<pid_t>(syscall(SYS_clone, flags, nullptr, nullptr, nullptr, nullptr));
}

HelperProcess::HelperProcess(const std::function<void(int)>& serve) {
  auto [parent_socket, child_socket] = CreateSocketPair();
  child_pid_ = CheckSyscall(ForkWithCloneFlags(0), "starting a process");
  if (child_pid_ != 0) {
    socket_ = std::move(parent_socket);
    return;
  }
  setsid();
  prctl(PR_SET_NAME, "trial-helper");
  sigset_t all_signals;
  sigfillset(&all_signals);
  sigprocmask(SIG_SETMASK, &all_signals, nullptr);
  try {
    CloseOtherDescriptors(child_socket.get());
    serve(child_socket.get());
  } catch (const std::exception&) {
    _exit(1);
  }
  _exit(0);
}

HelperProcess::~HelperProcess() {
  if (getpid() != owner_pid_) return;
  shutdown(socket_.get(), SHUT_RDWR);
  TEMP_FAILURE_RETRY(waitpid(child_pid_, nullptr, __WALL));
}

}  // namespace retrial

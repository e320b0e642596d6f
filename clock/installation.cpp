// Installs the preload library, and tests the kernel features that PreloadClock requires.

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include <csignal>
#include <format>
#include <thread>

#include "base/embedded.h"
#include "base/errors.h"
#include "base/text.h"
#include "clock/preload_clock.h"
#include "clock/process_tree.h"
#include "clock/socket_table.h"

namespace retrial {

std::span<const EmbeddedFile> GetClockLibraryFiles();

namespace {

std::optional<std::string> DiagnoseLibraryLoading(const Path& library) {
  if (ContainsAny(library.string(), {" ", ":"})) {
    return std::format(
        "LD_PRELOAD cannot contain the path {}: set TMPDIR to a path with no space or colon",
        library.string());
  }
  const FileDescriptor file(open(library.c_str(), O_RDONLY | O_CLOEXEC));
  void* code = mmap(nullptr, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, file.get(), 0);
  if (code == MAP_FAILED) {
    return std::format(
        "code cannot be loaded from {}: set TMPDIR to a directory that is not noexec",
        library.parent_path().string());
  }
  munmap(code, 1);
  return std::nullopt;
}

/// `child` is a fork of this process that is blocked in pause().
std::optional<std::string> DiagnoseProcessInspection(pid_t child) {
  virtual_time::ProcFile children(getpid(), gettid(), "children");
  if (!children.Read().value_or("").contains(std::to_string(child))) {
    return "/proc does not list the children of a process";
  }
  virtual_time::Thread thread(child, child);
  const Duration deadline = GetMonotonicTime() + 5s;
  virtual_time::ThreadState state = virtual_time::ThreadState::kBusy;
  while (state == virtual_time::ThreadState::kBusy && GetMonotonicTime() < deadline) {
    std::this_thread::sleep_for(100us);
    if (!thread.SaveRunCounter()) return "/proc has no scheduler statistics";
    state = thread.ReadState();
  }
  if (state != virtual_time::ThreadState::kUntimedWait) {
    return "/proc does not show the system call of a blocked thread";
  }
  if (virtual_time::ProcFile(child, child, "schedstat").Read() == "0 0 0\n") {
    return "the kernel keeps no scheduler statistics";
  }
  char byte = 0;
  const iovec same_address = {.iov_base = &byte, .iov_len = 1};
  if (process_vm_readv(child, &same_address, 1, &same_address, 1, 0) != 1) {
    return "process_vm_readv is not allowed";
  }
  return std::nullopt;
}

std::optional<std::string> DiagnoseChildInspection() {
  const pid_t child = CheckSyscall(fork(), "starting a process");
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    while (true) pause();
  }
  std::optional<std::string> reason = DiagnoseProcessInspection(child);
  kill(child, SIGKILL);
  TEMP_FAILURE_RETRY(waitpid(child, nullptr, 0));
  return reason;
}

bool CanInspectSockets() try {
  virtual_time::SocketTable table;
  const FileDescriptor local(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  struct stat status = {};
  fstat(local.get(), &status);

  const FileDescriptor listener(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const sockaddr_in loopback = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  CheckSyscall(bind(listener.get(), reinterpret_cast<const sockaddr*>(&loopback), sizeof loopback),
               "binding a socket");
  listen(listener.get(), 1);
  sockaddr_storage bound{};
  socklen_t size = sizeof bound;
  getsockname(listener.get(), reinterpret_cast<sockaddr*>(&bound), &size);
  const auto address = virtual_time::Address::FromSockaddr(bound);
  return table.FindUnix(status.st_ino) && table.FindTcp({address, address});
} catch (const std::system_error&) {
  return false;
}

}  // namespace

Path InstallClockLibrary(const Path& directory) {
  const EmbeddedFile& library = GetClockLibraryFiles().front();
  Path path = std::filesystem::absolute(directory) / library.name;
  WriteFile(path, library.content);
  return path;
}

std::optional<std::string> FindVirtualTimeBlocker(const Path& library) {
  if (auto reason = DiagnoseLibraryLoading(library)) return reason;
  if (auto reason = DiagnoseChildInspection()) return reason;
  if (!CanInspectSockets()) return "the kernel does not support socket queries through sock_diag";
  return std::nullopt;
}

}  // namespace retrial

#include "isolation/isolated_trial.h"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>

#include "base/errors.h"
#include "isolation/descriptor_passing.h"
#include "isolation/network/proxy_variables.h"
#include "isolation/syscalls/kill_syscall.h"
#include "isolation/syscalls/process_syscalls.h"

namespace retrial {
namespace {

/// Sets SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP (Linux 6.6), so that the agent and the supervisor wake
/// each other on the same CPU. Older kernels reject the request, which is harmless.
void EnableSynchronousWakeUps(int listener) {
  constexpr unsigned long kSetFlags = SECCOMP_IOW(4, uint64_t);
  ioctl(listener, kSetFlags, 1UL);
}

/// Without a cache, `go run` would compile the standard library again in every trial.
void SetDefaultGoCache(Environment& environment, const TrialPaths& paths) {
  const bool has_cache_variable =
      environment.contains("GOCACHE") || environment.contains("XDG_CACHE_HOME");
  if (has_cache_variable || IsExistingDirectory(paths.home_directory / ".cache/go-build")) return;
  environment["GOCACHE"] = paths.bytecode_directory / "go-build";
}

/// Connecting a datagram socket sends nothing, so this is harmless even without redirection.
bool IsDnsRedirected() {
  const FileDescriptor probe(socket(AF_INET, SOCK_DGRAM, 0));
  const Endpoint requested{IpAddress::GetLoopback(), 53};
  SocketAddress address = requested.ToSocketAddress(AF_INET);
  return connect(probe.get(), address.get(), address.size) == 0 &&
         getpeername(probe.get(), address.get(), &address.size) == 0 &&
         Endpoint::FromSocketAddress(address) != requested;
}

}  // namespace

IsolatedTrial::IsolatedTrial(const IsolationResources& resources, std::unique_ptr<FileView> view)
    : resources_(resources),
      view_(std::move(view)),
      epoll_(CheckSyscall(epoll_create1(EPOLL_CLOEXEC), "creating an epoll instance")),
      denial_reporter_([this](const DeniedOperation& operation) {
        if (callbacks_.on_denied) callbacks_.on_denied(operation);
      }),
      bytecode_cache_(resources.paths.bytecode_directory, *view_),
      file_handler_(*view_, bytecode_cache_, resources.trust_stores, denial_reporter_) {}

std::string IsolatedTrial::OpenPorts(IsolationCallbacks callbacks) {
  callbacks_ = std::move(callbacks);
  FileDescriptor listener = OpenLoopbackPort(SOCK_STREAM);
  const Endpoint mock = GetLocalEndpoint(listener);
  router_.emplace(mock, callbacks_, resources_.allow_list.services, resources_.relay,
                  resources_.level == IsolationLevel::kNamespaces, denial_reporter_);
  network_handler_.emplace(*router_, file_handler_, resources_.allow_list.sockets,
                           denial_reporter_);
  for (const int socket_descriptor : router_->ListDescriptors()) WatchDescriptor(socket_descriptor);
  callbacks_.serve_listener(std::move(listener));
  return "http://" + mock.ToString();
}

pid_t IsolatedTrial::StartCommand(Command command) {
  command.working_directory = command.working_directory.empty()
                                  ? resources_.paths.working_directory
                                  : resources_.paths.working_directory / command.working_directory;
  view_->RewriteCommand(command);
  command.environment["PWD"] = command.working_directory;
  // No proxy is needed, and a client that uses one would report faults differently.
  RemoveProxyVariables(command.environment);
  resources_.trust_stores.AddToEnvironment(command.environment);
  bytecode_cache_.AddToEnvironment(command.environment);
  SetDefaultGoCache(command.environment, resources_.paths);
  return StartConfinedProcess(command, [] {});
}

pid_t IsolatedTrial::StartConfinedProcess(const Command& command,
                                          const std::function<void()>& on_confined) {
  auto sockets = CreateSocketPair();
  const pid_t child = SpawnAgent(command, [&] {
    try {
      DropPrivileges();
      view_->ConfineProcess();
      SendDescriptor(sockets.second.get(), resources_.filter.Install().get());
    } catch (const std::exception& error) {
      SendException(sockets.second.get(), error);
      throw;
    }
    on_confined();
  });
  sockets.second.Close();
  RethrowReceivedException(sockets.first.get());
  FileDescriptor listener = ReceiveDescriptor(sockets.first.get()).descriptor;
  if (listener) {  // Otherwise the child failed before confinement, and prints its own error.
    EnableSynchronousWakeUps(listener.get());
    const int number = listener.get();
    WatchDescriptor(number);
    listeners_[number] = std::move(listener);
  }
  return child;
}

void IsolatedTrial::WatchDescriptor(int descriptor) {
  epoll_event event{.events = EPOLLIN, .data = {.fd = descriptor}};
  CheckSyscall(epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, descriptor, &event), "watching a descriptor");
}

void IsolatedTrial::HandlePendingEvents() {
  constexpr int kMaxEventsPerBatch = 64;  // Bounds the delay to the caller's other events.
  epoll_event event{};
  for (int event_count = 0; event_count < kMaxEventsPerBatch; ++event_count) {
    if (epoll_wait(epoll_.get(), &event, 1, 0) != 1) return;
    const int ready_descriptor = event.data.fd;
    if (!listeners_.contains(ready_descriptor)) {
      router_->HandlePendingEvents();
    } else if ((event.events & EPOLLIN) != 0) {
      HandleNextSyscall(ready_descriptor);
    } else if ((event.events & EPOLLHUP) != 0) {
      epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, ready_descriptor, nullptr);
      listeners_.erase(ready_descriptor);
    }
  }
}

void IsolatedTrial::HandleNextSyscall(int listener) {
  const auto call = TrappedSyscall::Receive(listener);
  if (!call) return;
  if (call->number() == SYS_kill) return call->SendResponse(HandleKillSyscall(*call));
  try {
    const auto decision =
        network_handler_->HandleSyscall(*call)
            .or_else([&] { return ipc_handler_.HandleSyscall(*call); })
            .or_else([&] { return HandleProcessSyscall(*call, denial_reporter_); });
    if (decision) {
      call->SendResponse(*decision);
    } else {
      call->SendResponse(file_handler_.HandleSyscall(*call));
    }
  } catch (const std::system_error& error) {
    // The agent gets the errno, such as ENOSPC.
    call->SendResponse(SyscallDecision::Fail(error.code().value()));
  }
}

Path IsolatedTrial::ResolvePath(const Path& path) const {
  return view_->ToViewPath(ResolveSymlinks(resources_.paths.working_directory / path, false));
}

std::vector<std::string> IsolatedTrial::ListWrittenFiles(size_t max_count) const {
  std::vector<std::string> names;
  const Path& working_directory = resources_.paths.working_directory;
  for (const Path& path : file_handler_.ListWrittenFiles(max_count)) {
    const Path real_path = view_->ToRealPath(path);
    names.push_back(IsPathWithin(real_path, working_directory)
                        ? real_path.lexically_relative(working_directory)
                        : real_path);
  }
  return names;
}

void IsolatedTrial::RunSelfTest() {
  OpenPorts({.serve_listener = [](FileDescriptor) {}});
  const pid_t child = StartConfinedProcess({}, [] { _exit(IsDnsRedirected() ? 0 : 1); });
  int status = 0;
  // The listener reports EPOLLHUP only after the last filtered process has been reaped.
  while (waitpid(child, &status, WNOHANG) == 0) {
    pollfd poll_entry{.fd = GetPollDescriptor(), .events = POLLIN};
    poll(&poll_entry, 1, /*milliseconds=*/1);
    HandlePendingEvents();
  }
  if (status != 0) {
    throw std::runtime_error("a process is not permitted to read and write its child's memory");
  }
}

}  // namespace retrial

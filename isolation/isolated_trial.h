#pragma once

#include <map>
#include <memory>
#include <optional>

#include "isolation/files/file_syscall_handler.h"
#include "isolation/isolation_manager.h"
#include "isolation/network/network_syscall_handler.h"
#include "isolation/syscalls/ipc_syscall_handler.h"
#include "isolation/syscalls/syscall_filter.h"

namespace retrial {

/// Prepared once and shared by all isolated trials of an audit.
struct IsolationResources {
  IsolationLevel level;
  const TrialPaths& paths;
  const AllowList& allow_list;
  const TrustStores& trust_stores;
  const SyscallFilter& filter;
  const TcpRelay* relay;  ///< Null if no service is allowed.
};

/// A trial at the `namespaces` or `seccomp` level. The levels differ only in their FileView, and in
/// whether the trial shares the host's network namespace.
class IsolatedTrial : public TrialIsolation {
 public:
  IsolatedTrial(const IsolationResources& resources, std::unique_ptr<FileView> view);

  const Path& GetPrivateDirectory() const override { return view_->private_directory(); }
  std::string OpenPorts(IsolationCallbacks callbacks) override;
  pid_t StartCommand(Command command) override;
  int GetPollDescriptor() const override { return epoll_.get(); }
  void HandlePendingEvents() override;
  Path ResolvePath(const Path& path) const override;
  std::vector<std::string> ListWrittenFiles(size_t max_count) const override;
  std::string GetPeerName(const std::string& address) const override {
    return router_->GetPeerName(address);
  }

  /// Replaces OpenPorts() and StartCommand(): confines a child process and redirects one of its
  /// syscalls. Throws if a step fails on this host.
  void RunSelfTest();

 private:
  pid_t StartConfinedProcess(const Command& command, const std::function<void()>& on_confined);
  void WatchDescriptor(int descriptor);
  void HandleNextSyscall(int listener);

  IsolationResources resources_;
  std::unique_ptr<FileView> view_;
  FileDescriptor epoll_;
  std::map<int, FileDescriptor> listeners_;  ///< One for each command with a live process.
  IsolationCallbacks callbacks_;
  DenialReporter denial_reporter_;
  IpcSyscallHandler ipc_handler_{denial_reporter_};
  BytecodeCache bytecode_cache_;
  FileSyscallHandler file_handler_;
  std::optional<TrafficRouter> router_;
  std::optional<NetworkSyscallHandler> network_handler_;
};

}  // namespace retrial

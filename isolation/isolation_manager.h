#pragma once

#include <sys/resource.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/file_descriptor.h"
#include "base/process.h"
#include "journal/events.h"

namespace retrial {

enum class IsolationLevel { kNamespaces, kSeccomp, kNone };

/// `namespaces`, `seccomp` or `unsealed`.
std::string_view GetIsolationLevelName(IsolationLevel level);

struct IsolationOptions {
  /// If empty, the strongest available level is used. Having none is a ConfigError.
  std::optional<IsolationLevel> level;
  std::vector<std::string> allow_entries;  ///< The values of --allow: HOST:PORT or a socket path.
  Path working_directory;
  Path output_directory;              ///< Never copied into a trial.
  Path shared_directory;              ///< Retrial's files, readable at this path in every trial.
  std::string authority_certificate;  ///< PEM. Only the agent trusts it.
};

/// An operation that the agent attempted and the isolation denied.
struct DeniedOperation {
  BlockedOperationKind kind;
  std::string target;  ///< `db.example.test:5432`, `udp 192.0.2.1:123`, or a path.
};

/// Callbacks that the supervisor provides.
struct IsolationCallbacks {
  /// Takes a listening TCP socket for the injector, which serves HTTP, TLS and CONNECT on each.
  std::function<void(FileDescriptor listener)> serve_listener;
  std::function<void(const DeniedOperation&)> on_denied;
  /// Called for each connection to the injector, except at IsolationLevel::kNone. May be null.
  std::function<bool()> should_refuse_connection;
};

/// The supervisor's interface to the isolation of one trial.
class TrialIsolation {
 public:
  virtual ~TrialIsolation() = default;

  /// Initially empty, private to the trial, and writable by the agent at the same path.
  virtual const Path& GetPrivateDirectory() const = 0;

  /// Opens the injector's ports and returns the mock's http:// URL. Call it once, before
  /// StartCommand().
  virtual std::string OpenPorts(IsolationCallbacks callbacks) = 0;

  /// Starts `command` in the isolated working directory and adds the environment variables that
  /// isolation needs. Inherited proxy variables are overridden at every level. File changes persist
  /// across commands.
  virtual pid_t StartCommand(Command command) = 0;

  /// Readable while HandlePendingEvents(), which never blocks, has work; -1 if it never has.
  virtual int GetPollDescriptor() const = 0;
  virtual void HandlePendingEvents() = 0;

  /// Converts the agent's absolute or relative `path` to a path that the supervisor can open.
  virtual Path ResolvePath(const Path& path) const = 0;

  /// The first `max_count` files that the agent created or changed, by their real paths. Paths in
  /// the working directory are relative to it.
  virtual std::vector<std::string> ListWrittenFiles(size_t max_count) const = 0;

  /// Returns the allowed service that is relayed at `address` (HOST:PORT), or else `address`.
  virtual std::string GetPeerName(const std::string& address) const { return address; }

 protected:
  /// Raises the soft RLIMIT_NOFILE to the hard limit, because the supervisor holds the peer socket
  /// of every connection. SpawnAgent() restores the original limit for the agent.
  TrialIsolation();
  pid_t SpawnAgent(const Command& command, const std::function<void()>& confine) const;

 private:
  rlimit original_descriptor_limit_{};
};

/// State that all trials of an audit share: the isolation level, trust stores and start-up caches.
class IsolationManager {
 public:
  explicit IsolationManager(const IsolationOptions& options);
  ~IsolationManager();

  /// Runs a self-test trial at `level`. Returns the error message, or nullopt if it succeeds.
  static std::optional<std::string> FindUnavailabilityReason(IsolationLevel level,
                                                             const Path& working_directory);

  IsolationLevel level() const;
  /// Why a stronger level is not used; empty at the strongest level.
  const std::string& GetFallbackReason() const;

  /// Forks a supervisor, which runs `supervise` and exits with its result. It is a subreaper and
  /// inherits the caller's descriptors. If the caller dies, even by SIGKILL, the supervisor is
  /// either killed with all its descendants or sent SIGTERM, which `supervise` must handle by
  /// killing them and returning. The trial's file changes are discarded when it exits.
  pid_t ForkSupervisor(const std::function<int(TrialIsolation&)>& supervise);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace retrial

#pragma once

#include <deque>
#include <functional>
#include <list>
#include <optional>
#include <string>
#include <vector>

#include "clock/preload_clock.h"

namespace retrial {

/// How TestHost handles one HTTP request.
struct ScriptedResponse {
  enum class Kind { kRespond, kRespondAndClose, kReset, kSilence, kStopReading };

  Kind kind = Kind::kRespond;
  int status = 200;
  Duration delay{};
  size_t body_size = 2;
};

/// The result of one command. Times are on the virtual clock.
struct RunResult {
  std::optional<int> exit_code;  ///< nullopt if the host killed it; 128 + N after signal N.
  std::string output;
  Duration elapsed_time{};
  Duration skipped_time{};
  std::vector<Duration> arrival_times;
  std::optional<std::string> skip_blocker;  ///< The first one found when a request arrived.
  ClockStatistics statistics;
};

/// Returns a socket that listens on a free loopback port, and the port number.
std::pair<FileDescriptor, int> ListenOnLoopback(int family);

/// A minimal host for a PreloadClock: a child subreaper with a scripted HTTP server.
class TestHost {
 public:
  explicit TestHost(int family);
  TestHost();

  RunResult RunCommand(std::vector<std::string> argv);

  const std::string& url() const { return url_; }
  const Path& directory() const { return directory_.path(); }
  PreloadClock& clock() { return clock_; }

  /// Once it is empty, each request gets an immediate 200.
  std::deque<ScriptedResponse> script;
  Duration time_limit = 1h;
  Environment environment = GetInheritedEnvironment();
  /// Called in each iteration of the event loop. Returning true kills the command.
  std::function<bool()> on_iteration;
  /// Called after the clock has found the tree idle and before it jumps.
  std::function<void()> before_jump;

 private:
  struct Connection {
    FileDescriptor socket;
    uint64_t id;
    std::string received;
    std::string send_buffer;
    std::optional<ScriptedResponse> response;
    Duration respond_at{};
  };

  Duration Now() const { return GetMonotonicTime() + clock_.offset() - started_at_; }
  Duration GetTimeUntilNextTimer() const;
  std::vector<AcceptedConnection> ListConnections() const;
  bool RunReadyHandlers();
  void WaitForEvents(Duration timeout);
  bool ReceiveRequest(Connection& connection);
  bool SendResponse(Connection& connection);

  TemporaryDirectory directory_;
  PreloadClock clock_;
  FileDescriptor listener_;
  std::string url_;
  std::list<Connection> connections_;
  uint64_t accepted_count_ = 0;
  Duration started_at_{};
  pid_t child_ = 0;
  FileDescriptor child_pidfd_;
  RunResult result_;
};

}  // namespace retrial

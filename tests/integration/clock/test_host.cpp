#include "tests/integration/clock/test_host.h"

#include <netinet/in.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <format>

#include "base/errors.h"
#include "base/process.h"
#include "base/text.h"
#include "clock/shared_clock.h"

namespace retrial {
namespace {

/// Reached only by a failing test.
constexpr Duration kWallTimeLimit = 60s;

bool IsCompleteRequest(const std::string& received) {
  constexpr std::string_view kLengthHeader = "content-length:";
  const size_t head_end = received.find("\r\n\r\n");
  if (head_end == std::string::npos) return false;
  const size_t length = ToLower(received.substr(0, head_end)).find(kLengthHeader);
  if (length == std::string::npos) return true;
  return received.size() >=
         head_end + 4 + std::stoul(received.substr(length + kLengthHeader.size(), 20));
}

}  // namespace

std::pair<FileDescriptor, int> ListenOnLoopback(int family) {
  FileDescriptor listener(
      CheckSyscall(socket(family, SOCK_STREAM | SOCK_NONBLOCK, 0), "making a socket"));
  union {
    sockaddr any;
    sockaddr_in ipv4;
    sockaddr_in6 ipv6;
  } address = {.ipv6 = {.sin6_family = AF_INET6, .sin6_addr = in6addr_loopback}};
  if (family == AF_INET) address.ipv4 = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  CheckSyscall(bind(listener.get(), &address.any, size), "binding a socket");
  listen(listener.get(), SOMAXCONN);
  getsockname(listener.get(), &address.any, &size);
  return {std::move(listener), ntohs(address.ipv4.sin_port)};
}

TestHost::TestHost() : TestHost(AF_INET) {}

TestHost::TestHost(int family)
    : clock_(InstallClockLibrary(directory()), directory(),
             {.get_time_until_next_timer = [this] { return GetTimeUntilNextTimer(); },
              .list_connections = [this] { return ListConnections(); },
              .run_ready_handlers =
                  [this] {
                    if (before_jump) before_jump();
                    return RunReadyHandlers();
                  }}) {
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  prctl(PR_SET_TIMERSLACK, 1000);
  int port = 0;
  std::tie(listener_, port) = ListenOnLoopback(family);
  url_ = std::format("http://{}:{}", family == AF_INET ? "127.0.0.1" : "[::1]", port);
  environment["RETRIAL_URL"] = url_;
  environment["MOCK_PORT"] = std::to_string(port);
  environment["no_proxy"] = environment["NO_PROXY"] = "127.0.0.1,::1";
}

RunResult TestHost::RunCommand(std::vector<std::string> argv) {
  const Path output_path = directory() / "output";
  const FileDescriptor output = CreateFile(output_path);
  Command command = {std::move(argv), environment, directory(), output.get()};
  clock_.AddToEnvironment(command.environment);

  result_ = {};
  const Duration offset_before = clock_.offset();
  const Duration wall_deadline = GetMonotonicTime() + kWallTimeLimit;
  started_at_ = GetMonotonicTime() + offset_before;
  child_ = SpawnProcess(command);
  child_pidfd_ = FileDescriptor(syscall(SYS_pidfd_open, child_, 0));
  while (true) {
    const bool has_run_handler = RunReadyHandlers();
    if (result_.exit_code || Now() >= time_limit || GetMonotonicTime() > wall_deadline) break;
    if (on_iteration && on_iteration()) break;
    const Duration poll_interval = clock_.TryAdvanceTime(has_run_handler);
    if (!result_.exit_code) WaitForEvents(std::min(poll_interval, GetTimeUntilNextTimer()));
  }
  result_.elapsed_time = Now();
  KillDescendants();
  connections_.clear();
  result_.skipped_time = clock_.offset() - offset_before;
  result_.statistics = clock_.statistics();
  result_.output = ReadFile(output_path);
  return result_;
}

Duration TestHost::GetTimeUntilNextTimer() const {
  Duration next = time_limit;
  for (const Connection& connection : connections_) {
    if (connection.response) next = std::min(next, connection.respond_at);
  }
  return std::max(next - Now(), 0us);
}

std::vector<AcceptedConnection> TestHost::ListConnections() const {
  std::vector<AcceptedConnection> accepted;
  accepted.reserve(connections_.size());
  for (const Connection& connection : connections_) {
    accepted.push_back({connection.socket.get(), connection.id});
  }
  return accepted;
}

bool TestHost::RunReadyHandlers() {
  bool has_run_handler = false;
  int status = 0;
  for (pid_t exited_pid = 0; (exited_pid = waitpid(-1, &status, WNOHANG)) > 0;
       has_run_handler = true) {
    if (exited_pid != child_) continue;
    result_.exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
  while (FileDescriptor socket{accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK)}) {
    connections_.push_back({.socket = std::move(socket), .id = ++accepted_count_});
    has_run_handler = true;
  }
  for (Connection& connection : connections_) {
    has_run_handler |= ReceiveRequest(connection);
    has_run_handler |= connection.socket && SendResponse(connection);
  }
  connections_.remove_if([](const Connection& connection) { return !connection.socket; });
  return has_run_handler;
}

void TestHost::WaitForEvents(Duration timeout) {
  std::vector<pollfd> poll_fds = {{listener_.get(), POLLIN}, {child_pidfd_.get(), POLLIN}};
  for (const Connection& connection : connections_) {
    if (connection.response && connection.response->kind == ScriptedResponse::Kind::kStopReading) {
      continue;
    }
    const short events = connection.send_buffer.empty() ? POLLIN : POLLIN | POLLOUT;
    poll_fds.push_back({connection.socket.get(), events});
  }
  const timespec poll_timeout = ToTimespec(std::chrono::nanoseconds(timeout).count());
  ppoll(poll_fds.data(), poll_fds.size(), &poll_timeout, nullptr);
}

bool TestHost::ReceiveRequest(Connection& connection) {
  using enum ScriptedResponse::Kind;
  if (connection.response && connection.response->kind == kStopReading) return false;
  std::array<char, 65536> block;
  const ssize_t count = read(connection.socket.get(), block.data(), block.size());
  if (count < 0 && errno == EAGAIN) return false;
  if (count <= 0) {
    connection.socket.Close();
    return true;
  }
  connection.received.append(block.data(), count);
  const ScriptedResponse response = script.empty() ? ScriptedResponse{} : script.front();
  if (response.kind != kStopReading && !IsCompleteRequest(connection.received)) return true;

  if (!script.empty()) script.pop_front();
  connection.received.clear();
  connection.response = response;
  const bool sends_response = response.kind != kSilence && response.kind != kStopReading;
  connection.respond_at = sends_response ? Now() + response.delay : Duration::max();
  result_.arrival_times.push_back(Now());
  if (!result_.skip_blocker) result_.skip_blocker = clock_.FindSkipBlocker();
  return true;
}

bool TestHost::SendResponse(Connection& connection) {
  using enum ScriptedResponse::Kind;
  const int socket = connection.socket.get();
  std::optional<ScriptedResponse> due_response;
  if (connection.response && connection.respond_at <= Now()) {
    due_response = std::exchange(connection.response, {});
  }
  if (due_response && due_response->kind == kReset) {
    const linger zero_linger = {.l_onoff = 1, .l_linger = 0};
    setsockopt(socket, SOL_SOCKET, SO_LINGER, &zero_linger, sizeof zero_linger);
  } else if (due_response) {
    connection.send_buffer =
        std::format("HTTP/1.1 {} Scripted\r\nContent-Length: {}\r\n\r\n{}", due_response->status,
                    due_response->body_size, std::string(due_response->body_size, ' '));
  }
  std::string& bytes = connection.send_buffer;
  const ssize_t count = bytes.empty() ? 0 : send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL);
  if (count > 0) bytes.erase(0, count);
  if (due_response && due_response->kind != kRespond) connection.socket.Close();
  return due_response || count > 0;
}

}  // namespace retrial

#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "injector/injector.h"
#include "injector/rules/rule_engine.h"
#include "tests/support/case_name.h"

namespace retrial::test {

class InjectorFixture;

/// The test's end of a TCP connection. Each function runs the injector's event loop while it waits,
/// and throws after a minute.
class TestSocket {
 public:
  TestSocket(InjectorFixture& fixture, FileDescriptor socket)
      : fixture_(&fixture), socket_(std::move(socket)) {}

  /// Returns false if the connection has been reset.
  bool Send(std::string_view bytes);
  /// Reads up to and including `delimiter`, or to the connection's end.
  std::string ReadUntil(std::string_view delimiter);
  std::string ReadBytes(size_t count);
  /// Reads what has arrived once the injector is idle.
  std::string ReadAvailable();
  /// Reads a head, and the body that its Content-Length or chunks delimit, without decoding.
  std::string ReadMessage();
  /// Reads to the connection's end, and appends `<closed>` or `<reset>`.
  std::string ReadToEnd();
  /// Returns the response.
  std::string SendRequest(std::string_view request);

  void ShutDownSending();
  void Close() { socket_.Close(); }
  void Reset();

 private:
  void ReceiveAvailable();
  void WaitUntil(const std::function<bool()>& condition);

  InjectorFixture* fixture_;
  FileDescriptor socket_;
  std::string input_;
  std::string end_marker_;  ///< `<closed>` or `<reset>` once the connection has ended.
};

struct LoopbackPort {
  /// If `listens` is false, the port refuses connections, and another process can bind it.
  explicit LoopbackPort(bool listens = true);
  std::string GetUrl() const { return "http://127.0.0.1:" + std::to_string(number); }

  FileDescriptor socket;
  int number = 0;
};

struct FixtureOptions {
  uint64_t seed = 0;
  InjectorConfig config;
  std::optional<ProxyConfig> proxy;
  bool assigns_client_ids = false;  ///< Assigns each connection its own client ID.
};

/// An injector on a real socket, in this thread, with a clock that the test can advance.
class InjectorFixture : private InjectorHost {
 public:
  /// `rules` is the YAML of a scenario's list of rules.
  explicit InjectorFixture(const std::string& rules = "[]", FixtureOptions options = {});

  TestSocket Connect();
  TestSocket Connect(int port_number);
  /// Accepts the next connection that the injector makes to `listener`.
  TestSocket Accept(const LoopbackPort& listener);
  /// Sends one request on a new connection. Returns 0 if there is no response.
  int FetchStatus(std::string_view request);

  void WaitUntil(const std::function<bool()>& condition);
  void RunUntilIdle();
  void AdvanceClock(Duration duration);
  /// Waits until `number` attempts have been recorded, and returns the last of them.
  const Attempt& WaitForAttempt(size_t number);

  Duration clock_offset{};
  std::vector<Attempt> attempts;
  std::vector<Event> other_events;
  std::vector<std::string> errors;  ///< Network errors, and the messages of exceptions.
  int kill_count = 0;
  std::function<void(const RequestContext&)> on_arrival;

 private:
  std::string IdentifyConnection(int socket) override;
  void OnArrival(const RequestContext& context) override;
  void OnEvent(const Event& event) override;
  void KillAgent() override { ++kill_count; }
  void OnNetworkError(std::string_view message) override { errors.emplace_back(message); }
  void OnException(const std::exception_ptr& exception) override;

  std::optional<int> client_count_;
  ApiSettings settings_;
  CallCatalog catalog_;
  Redactor redactor_;
  CertificateAuthority authority_{CertificateAuthority::kOnFirstUse};

 public:
  EventLoop loop{[this] { return clock_offset; }};
  RuleEngine rule_engine;
  LoopbackPort port;
  Injector injector;
};

bool HasPendingConnection(const LoopbackPort& port);

Scenario ParseRules(const std::string& rules);
/// One rule that applies `steps` to every request.
std::string MakeScript(const std::string& steps);
FixtureOptions MakeProxyOptions(const std::string& url);

/// `headers` are complete lines.
std::string MakeGet(std::string_view target, std::string_view headers = "");
std::string MakePost(std::string_view target, std::string_view body = R"({"n":1})",
                     std::string_view headers = "");
std::string MakeStreamedChatRequest();

int ParseStatus(std::string_view response);
std::string GetHeader(std::string_view message, std::string_view name);
/// Decodes chunks.
std::string GetBody(std::string_view message);

/// Bytes allocated and not yet freed. Always 0 under AddressSanitizer.
int64_t GetHeapBytes();

}  // namespace retrial::test

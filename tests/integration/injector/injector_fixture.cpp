#include "tests/integration/injector/injector_fixture.h"

#include <malloc.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>

#include <format>

#include "base/errors.h"
#include "base/text.h"

namespace retrial::test {
namespace {

sockaddr_in MakeLoopbackAddress(int port) {
  return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

FileDescriptor CreateSocket() {
  return FileDescriptor(CheckSyscall(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket"));
}

}  // namespace

bool TestSocket::Send(std::string_view bytes) {
  bool has_failed = false;
  fixture_->WaitUntil([&] {
    const ssize_t count =
        send(socket_.get(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count > 0) bytes.remove_prefix(count);
    has_failed = count < 0 && errno != EAGAIN;
    if (has_failed) end_marker_ = "<reset>";
    return has_failed || bytes.empty();
  });
  return !has_failed;
}

void TestSocket::ReceiveAvailable() {
  std::array<char, 256 << 10> block;
  const ssize_t count = recv(socket_.get(), block.data(), block.size(), MSG_DONTWAIT);
  if (count > 0) input_.append(block.data(), count);
  if (count == 0 && end_marker_.empty()) end_marker_ = "<closed>";
  if (count < 0 && errno != EAGAIN) end_marker_ = "<reset>";
}

void TestSocket::WaitUntil(const std::function<bool()>& condition) {
  if (condition()) return;
  fixture_->WaitUntil([&] {
    ReceiveAvailable();
    return condition() || !end_marker_.empty();
  });
}

std::string TestSocket::ReadBytes(size_t count) {
  WaitUntil([&] { return input_.size() >= count; });
  std::string bytes = input_.substr(0, count);
  input_.erase(0, count);
  return bytes;
}

std::string TestSocket::ReadUntil(std::string_view delimiter) {
  WaitUntil([&] { return input_.contains(delimiter); });
  return ReadBytes(input_.contains(delimiter) ? input_.find(delimiter) + delimiter.size()
                                              : input_.size());
}

std::string TestSocket::ReadAvailable() {
  fixture_->RunUntilIdle();
  ReceiveAvailable();
  return std::exchange(input_, "") + end_marker_;
}

std::string TestSocket::ReadMessage() {
  std::string message = ReadUntil("\r\n\r\n");
  const std::string length = GetHeader(message, "content-length");
  if (!length.empty()) return message + ReadBytes(std::stoull(length));
  if (GetHeader(message, "transfer-encoding").empty()) return message;
  for (size_t size = 1; size > 0;) {
    const std::string line = ReadUntil("\r\n");
    size = line.empty() ? 0 : std::stoull(line, nullptr, 16);
    message += line + ReadBytes(size + 2);
  }
  return message;
}

std::string TestSocket::ReadToEnd() {
  WaitUntil([] { return false; });
  return std::exchange(input_, "") + end_marker_;
}

std::string TestSocket::SendRequest(std::string_view request) {
  Send(request);
  return ReadMessage();
}

void TestSocket::ShutDownSending() { shutdown(socket_.get(), SHUT_WR); }

void TestSocket::Reset() {
  const linger zero_linger{.l_onoff = 1, .l_linger = 0};
  setsockopt(socket_.get(), SOL_SOCKET, SO_LINGER, &zero_linger, sizeof zero_linger);
  socket_.Close();
}

LoopbackPort::LoopbackPort(bool listens) : socket(CreateSocket()) {
  const int enabled = 1;
  setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &enabled, sizeof enabled);
  sockaddr_in address = MakeLoopbackAddress(0);
  socklen_t size = sizeof address;
  CheckSyscall(bind(socket.get(), reinterpret_cast<sockaddr*>(&address), size), "bind");
  getsockname(socket.get(), reinterpret_cast<sockaddr*>(&address), &size);
  number = ntohs(address.sin_port);
  if (listens) CheckSyscall(listen(socket.get(), SOMAXCONN), "listen");
}

InjectorFixture::InjectorFixture(const std::string& rules, FixtureOptions options)
    : rule_engine(ParseRules(rules), options.seed, /*tolerance=*/0s),
      injector({loop, *this, rule_engine, settings_, catalog_, redactor_, authority_},
               options.config, std::move(options.proxy)) {
  if (options.assigns_client_ids) client_count_ = 0;
  injector.Serve(std::move(port.socket));
}

std::string InjectorFixture::IdentifyConnection(int /*socket*/) {
  return client_count_ ? std::to_string(++*client_count_) : "";
}

void InjectorFixture::OnArrival(const RequestContext& context) {
  if (on_arrival) on_arrival(context);
}

void InjectorFixture::OnEvent(const Event& event) {
  if (const auto* attempt = std::get_if<Attempt>(&event)) return attempts.push_back(*attempt);
  other_events.push_back(event);
}

void InjectorFixture::OnException(const std::exception_ptr& exception) {
  errors.push_back(DescribeException(exception));
}

TestSocket InjectorFixture::Connect() { return Connect(port.number); }

TestSocket InjectorFixture::Connect(int port_number) {
  FileDescriptor socket = CreateSocket();
  const int enabled = 1;
  setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &enabled, sizeof enabled);
  const sockaddr_in address = MakeLoopbackAddress(port_number);
  CheckSyscall(connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
               "connect");
  return {*this, std::move(socket)};
}

TestSocket InjectorFixture::Accept(const LoopbackPort& listener) {
  WaitUntil([&] { return HasPendingConnection(listener); });
  FileDescriptor socket(accept4(listener.socket.get(), nullptr, nullptr, SOCK_CLOEXEC));
  const int enabled = 1;
  setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &enabled, sizeof enabled);
  return {*this, std::move(socket)};
}

bool HasPendingConnection(const LoopbackPort& port) {
  pollfd poll_fd{.fd = port.socket.get(), .events = POLLIN};
  return poll(&poll_fd, 1, 0) > 0;
}

int InjectorFixture::FetchStatus(std::string_view request) {
  return ParseStatus(Connect().SendRequest(request));
}

void InjectorFixture::WaitUntil(const std::function<bool()>& condition) {
  const Duration deadline = GetMonotonicTime() + 1min;
  for (int idle_poll_count = 0; !condition();) {
    if (GetMonotonicTime() > deadline) {
      throw std::runtime_error("timed out after 1 min poll_fd for a condition");
    }
    const bool has_run_handler = idle_poll_count > 2 ? loop.WaitAndPoll(200us) : loop.Poll();
    idle_poll_count = has_run_handler ? 0 : idle_poll_count + 1;
  }
}

void InjectorFixture::RunUntilIdle() {
  while (loop.WaitAndPoll(2ms)) continue;
}

void InjectorFixture::AdvanceClock(Duration duration) {
  RunUntilIdle();
  clock_offset += duration;
  RunUntilIdle();
}

const Attempt& InjectorFixture::WaitForAttempt(size_t number) {
  WaitUntil([&] { return attempts.size() >= number; });
  return attempts[number - 1];
}

Scenario ParseRules(const std::string& rules) {
  return ReadScenario(Yaml::Parse("rules: " + rules, "test.yaml"));
}

std::string MakeScript(const std::string& steps) { return "[{script: [" + steps + "]}]"; }

FixtureOptions MakeProxyOptions(const std::string& url) {
  const auto select = [address = ParseUpstreamAddress(url)](const Request&) { return address; };
  return {.config = {.is_long_running = true}, .proxy = ProxyConfig{.select_upstream = select}};
}

std::string MakeGet(std::string_view target, std::string_view headers) {
  return std::format("GET {} HTTP/1.1\r\nHost: localhost\r\n{}\r\n", target, headers);
}

std::string MakePost(std::string_view target, std::string_view body, std::string_view headers) {
  return std::format("POST {} HTTP/1.1\r\nHost: localhost\r\n{}Content-Length: {}\r\n\r\n{}",
                     target, headers, body.size(), body);
}

std::string MakeStreamedChatRequest() {
  return MakePost("/v1/chat/completions",
                  R"({"model":"m","stream":true,"messages":[{"role":"user","content":"hi"}]})");
}

int ParseStatus(std::string_view response) {
  return response.starts_with("HTTP/1.1 ") ? std::stoi(std::string(response.substr(9, 3))) : 0;
}

std::string GetHeader(std::string_view message, std::string_view name) {
  const std::string_view head = message.substr(0, message.find("\r\n\r\n"));
  const size_t offset = ToLower(head).find("\r\n" + ToLower(name) + ": ");
  if (offset == std::string::npos) return "";
  const std::string_view rest = head.substr(offset + name.size() + 4);
  return std::string(rest.substr(0, rest.find('\r')));
}

std::string GetBody(std::string_view message) {
  std::string_view rest = message.substr(message.find("\r\n\r\n") + 4);
  if (GetHeader(message, "transfer-encoding").empty()) return std::string(rest);
  std::string body;
  while (rest.contains("\r\n")) {
    const size_t size = std::stoull(std::string(rest.substr(0, 16)), nullptr, 16);
    rest.remove_prefix(rest.find('\n') + 1);
    body += rest.substr(0, size);
    rest.remove_prefix(std::min(size + 2, rest.size()));
  }
  return body;
}

int64_t GetHeapBytes() {
#ifdef __SANITIZE_ADDRESS__
  return 0;
#else
  const struct mallinfo2 heap = mallinfo2();
  return static_cast<int64_t>(heap.uordblks + heap.hblkhd);
#endif
}

}  // namespace retrial::test

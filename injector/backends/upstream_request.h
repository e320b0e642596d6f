#pragma once

#include "injector/protocols/http1/response_parser.h"
#include "mock/mock.h"
#include "net/connection_pool.h"

namespace retrial {

/// One HTTP/1.1 exchange with an upstream. It is never retried.
class UpstreamRequest {
 public:
  /// The references must outlive it.
  UpstreamRequest(EventLoop& loop, ConnectionPool& pool, const UpstreamAddress& address,
                  bool is_head_request);
  UpstreamRequest(const UpstreamRequest&) = delete;
  /// Returns the connection to the pool if it is reusable.
  ~UpstreamRequest();

  /// For a request that no client waits for: aborts it after `idle_timeout` without input, or when
  /// the injector drops its connections.
  void Detach(Duration idle_timeout);

  bool IsConnected() const { return is_connected_; }
  /// On failure, this and `ReadMore` set the failure.
  Awaitable<> Connect();
  /// A failed write does not fail the exchange, since an upstream may respond without reading.
  Connection& GetConnection() { return *connection_; }
  void MarkRequestSent() { is_request_sent_ = true; }
  /// Forwards the client's half-close.
  void ShutDownSending();
  void Abort() { connection_->Reset(); }

  /// Reads once, and parses what arrived.
  Awaitable<> ReadMore();
  bool HasInterimResponses() const { return !interim_responses_.empty(); }
  std::vector<Response> TakeInterimResponses() { return std::exchange(interim_responses_, {}); }
  bool HasFinalHead() const { return parser_->is_header_done(); }
  bool IsResponseComplete() const { return parser_->is_done(); }
  http1::ResponseParser& GetResponse() { return *parser_; }
  const http1::ResponseParser& GetResponse() const { return *parser_; }

  /// A message that names the upstream.
  const std::optional<std::string>& GetFailure() const { return failure_; }
  bool WasReset() const { return was_reset_; }

 private:
  void ParseInput();
  void OnReadError(IoError error);
  void SetFailure(std::string_view reason);

  EventLoop& loop_;
  ConnectionPool& pool_;
  const UpstreamAddress& address_;
  ConnectionPtr connection_;
  std::optional<http1::ResponseParser> parser_;  ///< Replaced after each interim response.
  std::vector<Response> interim_responses_;
  std::optional<std::string> failure_;
  std::optional<Duration> idle_timeout_;
  EventLoop::TimerId idle_timer_;
  bool is_head_request_;
  bool is_connected_;
  bool is_request_sent_ = false;
  bool was_reset_ = false;
};

/// Sends a GET to `address`, and returns the response's status.
Awaitable<std::expected<int, std::string>> FetchStatus(EventLoop& loop, ConnectionPool& pool,
                                                       UpstreamAddress address, Duration timeout);

}  // namespace retrial

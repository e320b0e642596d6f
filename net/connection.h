#pragma once

#include <boost/asio/ip/tcp.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <memory>
#include <optional>
#include <string>

#include "net/async_signal.h"
#include "net/batch_queue.h"
#include "net/event_loop.h"

using SSL = struct ssl_st;

namespace retrial {

using Socket = asio::basic_stream_socket<asio::ip::tcp, Executor>;

/// A TCP connection, with or without TLS. One read, one write and one sleep may be pending at a
/// time, and the caller of each must hold a `shared_ptr` to the connection.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  /// Receives `kEndOfStream` at most once, and then any other error at most once.
  using CloseCallback = std::function<void(IoError)>;
  enum class TlsRole { kClient, kServer };

  explicit Connection(EventLoop& loop);
  ~Connection();

  /// For opening and connecting it. The owner must make it non-blocking.
  Socket& GetSocket() { return socket_; }
  bool UsesTls() const { return tls_ != nullptr; }
  /// Takes ownership of `session`. Buffered input counts as the start of the handshake.
  Awaitable<std::expected<void, std::string>> PerformHandshake(SSL* session, TlsRole role);

  /// Received bytes that have not been consumed. The view is invalid after a suspension.
  std::string_view GetInput() const;
  void ConsumeInput(size_t byte_count);
  /// Waits until more input is buffered, or until `InterruptRead` is called.
  Awaitable<IoResult<>> ReadMore();
  void InterruptRead();
  /// Sends an ACK now. With Nagle's algorithm, the peer delays its next segment until then.
  void SendAcknowledgement();

  /// See `BatchQueue`.
  auto YieldToBatch() { return batch_queue_.Yield(); }

  Awaitable<IoResult<>> Write(std::string bytes);
  /// `bytes` must stay valid until it completes.
  Awaitable<IoResult<>> WriteWithoutCopy(std::string_view bytes);

  /// Waits on the agent's clock. Fails early if the connection ends, from either side.
  Awaitable<IoResult<>> Sleep(Duration duration);
  void CancelSleep();

  /// Keeps reading ahead, which is the only way to detect that the peer has closed. An empty
  /// `callback` stops this. It is called immediately if the connection has already ended.
  void SetCloseCallback(CloseCallback callback);
  /// Why no more input can arrive, if that is known.
  std::optional<IoError> GetReadError() const { return read_error_; }
  bool IsClosedLocally() const { return read_error_ == IoError::kClosedLocally; }
  /// When the pending read or handshake started.
  std::optional<Duration> GetReadStartTime() const { return read_started_at_; }

  void ShutDownSending();
  /// Pending operations fail from a later handler, never within these calls.
  void Close();
  void Reset();

 private:
  struct TlsState;

  void StartRead();
  void StartSpeculativeRead();
  void ReadAhead();
  void ReceiveFromSocket();
  void OnRead(boost::system::error_code error);
  void NotifyCloseCallback();
  void AcquireInputBuffer();
  void SendCloseNotify();
  void CloseSocket();

  EventLoop& loop_;
  BatchQueue& batch_queue_;
  Socket socket_;
  std::unique_ptr<TlsState> tls_;
  boost::beast::flat_buffer input_;
  AsyncSignal read_signal_;
  AsyncSignal sleep_signal_;
  CloseCallback close_callback_;
  std::optional<Duration> read_started_at_;
  std::optional<IoError> read_error_;
  uint8_t reads_until_speculation_ = 1;  ///< A new connection has no input yet.
  bool is_reading_ = false;
  bool is_writing_ = false;
  bool has_new_input_ = false;
  bool is_sleeping_ = false;
};

using ConnectionPtr = std::shared_ptr<Connection>;

}  // namespace retrial

#include "net/connection.h"

#include <netinet/tcp.h>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/ssl/error.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>

namespace retrial {
namespace {

using ErrorCode = boost::system::error_code;

constexpr size_t kInputBufferBytes = 96 << 10;
constexpr size_t kMaxTlsRecordBytes = 16 << 10;
constexpr size_t kMaxReadAheadBytes = 256 << 10;
constexpr uint8_t kReadsAfterFailedSpeculation = 4;
constexpr auto kAwaitTuple = asio::as_tuple(asio::use_awaitable_t<Executor>());

/// Passed from one connection to the next, so that an idle connection holds no input buffer.
thread_local boost::beast::flat_buffer spare_input_buffer;

}  // namespace

struct Connection::TlsState {
  TlsState(Socket& socket, SSL* session) : stream(socket, session) {}

  asio::ssl::stream<Socket&> stream;
  /// The target of a pending read, since `ConsumeInput` may release `input_` meanwhile.
  std::array<char, kMaxTlsRecordBytes> record;
};

Connection::Connection(EventLoop& loop)
    : loop_(loop),
      batch_queue_(asio::use_service<BatchQueue>(loop.GetIoContext())),
      socket_(loop.GetIoContext()) {}
Connection::~Connection() = default;

Awaitable<std::expected<void, std::string>> Connection::PerformHandshake(SSL* session,
                                                                         TlsRole role) {
  using enum asio::ssl::stream_base::handshake_type;
  tls_ = std::make_unique<TlsState>(socket_, session);
  read_started_at_ = loop_.Now();
  const auto [error, byte_count] = co_await tls_->stream.async_handshake(
      role == TlsRole::kClient ? client : server, input_.data(), kAwaitTuple);
  read_started_at_.reset();
  ConsumeInput(input_.size());
  if (!error) co_return std::expected<void, std::string>();
  if (const long result = SSL_get_verify_result(session); result != X509_V_OK) {
    co_return std::unexpected(X509_verify_cert_error_string(result));
  }
  const bool is_tls_error = error.category() == asio::error::get_ssl_category();
  const char* reason = is_tls_error ? ERR_reason_error_string(error.value()) : nullptr;
  co_return std::unexpected(reason == nullptr ? "the peer closed the connection" : reason);
}

std::string_view Connection::GetInput() const {
  return {static_cast<const char*>(input_.data().data()), input_.size()};
}

void Connection::AcquireInputBuffer() {
  if (input_.capacity() == 0) input_ = std::move(spare_input_buffer);
  const bool is_nearly_full = input_.capacity() < input_.size() + kMaxTlsRecordBytes;
  if (is_nearly_full) input_.reserve(std::max(kInputBufferBytes, 2 * input_.size()));
}

void Connection::ConsumeInput(size_t byte_count) {
  input_.consume(byte_count);
  if (input_.size() > 0) return;
  has_new_input_ = false;
  if (input_.capacity() == kInputBufferBytes) spare_input_buffer = std::move(input_);
  input_.shrink_to_fit();
}

void Connection::StartRead() {
  if (read_error_ || !socket_.is_open() || std::exchange(is_reading_, true)) return;
  if (tls_) {
    tls_->stream.async_read_some(
        asio::buffer(tls_->record),
        [self = shared_from_this()](ErrorCode error, size_t byte_count) {
          self->AcquireInputBuffer();
          self->input_.commit(asio::buffer_copy(self->input_.prepare(byte_count),
                                                asio::buffer(self->tls_->record)));
          self->OnRead(error);
        });
    return;
  }
  // `async_read_some` would hold a buffer for as long as the connection is idle.
  socket_.async_wait(Socket::wait_read,
                     [self = shared_from_this()](ErrorCode) { self->ReceiveFromSocket(); });
}

/// Each `async_wait` costs an `epoll_ctl` call. Under load the input has usually arrived by the end
/// of the batch, so a read is tried first, unless that has recently failed.
void Connection::StartSpeculativeRead() {
  if (tls_ || is_reading_ || reads_until_speculation_ > 0) {
    if (!is_reading_ && reads_until_speculation_ > 0) --reads_until_speculation_;
    return StartRead();
  }
  is_reading_ = true;
  asio::post(socket_.get_executor(), [self = shared_from_this()] { self->ReceiveFromSocket(); });
}

void Connection::ReceiveFromSocket() {
  AcquireInputBuffer();
  ErrorCode error;
  input_.commit(socket_.read_some(input_.prepare(input_.capacity() - input_.size()), error));
  OnRead(error);
}

void Connection::OnRead(ErrorCode error) {
  is_reading_ = false;
  ConsumeInput(0);
  if (IsClosedLocally()) return;
  if (error == asio::error::would_block) {
    reads_until_speculation_ = kReadsAfterFailedSpeculation;
    return StartRead();
  }
  if (!error) {
    has_new_input_ = true;
    read_signal_.Notify();
    return ReadAhead();
  }
  // Many TLS peers omit close_notify, and HTTP clients treat that as a normal close.
  const bool is_end_of_stream =
      error == asio::error::eof || error == asio::ssl::error::stream_truncated;
  read_error_ = is_end_of_stream ? IoError::kEndOfStream : IoError::kReset;
  NotifyCloseCallback();
  sleep_signal_.Notify();
  read_signal_.Notify();
}

void Connection::ReadAhead() {
  if ((close_callback_ || is_sleeping_) && input_.size() < kMaxReadAheadBytes) StartRead();
}

Awaitable<IoResult<>> Connection::ReadMore() {
  read_started_at_ = loop_.Now();
  while (!has_new_input_ && !read_error_) {
    StartSpeculativeRead();
    co_await read_signal_.Wait();
  }
  read_started_at_.reset();
  if (std::exchange(has_new_input_, false) && !IsClosedLocally()) co_return IoResult<>();
  co_return std::unexpected(*read_error_);
}

void Connection::InterruptRead() {
  has_new_input_ = true;
  asio::post(socket_.get_executor(), [self = shared_from_this()] { self->read_signal_.Notify(); });
}

void Connection::SendAcknowledgement() {
  const int enabled = 1;
  setsockopt(socket_.native_handle(), IPPROTO_TCP, TCP_QUICKACK, &enabled, sizeof enabled);
}

Awaitable<IoResult<>> Connection::Write(std::string bytes) {
  co_await YieldToBatch();
  // A write that fits in the socket's buffer needs no asynchronous operation.
  ErrorCode error;
  const size_t written = tls_ ? 0 : socket_.write_some(asio::buffer(bytes), error);
  if (written < bytes.size()) {
    co_return co_await WriteWithoutCopy(std::string_view(bytes).substr(written));
  }
  co_await YieldToBatch();
  co_return IoResult<>();
}

Awaitable<IoResult<>> Connection::WriteWithoutCopy(std::string_view bytes) {
  is_writing_ = true;
  // The default completion condition limits each system call to 64 KiB.
  const auto transfer_all = [](ErrorCode error, size_t) -> size_t { return error ? 0 : INT32_MAX; };
  auto write = tls_ ? asio::async_write(tls_->stream, asio::buffer(bytes), kAwaitTuple)
                    : asio::async_write(socket_, asio::buffer(bytes), transfer_all, kAwaitTuple);
  const auto [error, byte_count] = co_await std::move(write);
  is_writing_ = false;
  if (!error) co_return IoResult<>();
  co_return std::unexpected(IsClosedLocally() ? IoError::kClosedLocally : IoError::kReset);
}

Awaitable<IoResult<>> Connection::Sleep(Duration duration) {
  const EventLoop::TimerId timer = loop_.ScheduleTimer(duration, [this] {
    is_sleeping_ = false;
    sleep_signal_.Notify();
  });
  is_sleeping_ = true;
  ReadAhead();
  while (is_sleeping_ && !read_error_) co_await sleep_signal_.Wait();
  is_sleeping_ = false;
  loop_.CancelTimer(timer);
  if (read_error_) co_return std::unexpected(*read_error_);
  co_return IoResult<>();
}

void Connection::CancelSleep() {
  is_sleeping_ = false;
  asio::post(socket_.get_executor(), [self = shared_from_this()] { self->sleep_signal_.Notify(); });
}

void Connection::SetCloseCallback(CloseCallback callback) {
  close_callback_ = std::move(callback);
  if (read_error_) NotifyCloseCallback();
  ReadAhead();
}

void Connection::NotifyCloseCallback() {
  const CloseCallback callback = close_callback_;
  if (read_error_ != IoError::kEndOfStream) close_callback_ = nullptr;
  if (callback) callback(*read_error_);
}

void Connection::SendCloseNotify() {
  if (!tls_ || is_writing_ || !socket_.is_open()) return;
  SSL* const session = tls_->stream.native_handle();
  if (SSL_is_init_finished(session) == 0 || SSL_get_shutdown(session) == SSL_SENT_SHUTDOWN) return;
  // With this flag, `shutdown` does not wait for the peer's close_notify.
  SSL_set_shutdown(session, SSL_RECEIVED_SHUTDOWN);
  ErrorCode ignored;
  std::ignore = tls_->stream.shutdown(ignored);
  SSL_set_shutdown(session, SSL_SENT_SHUTDOWN);
}

void Connection::ShutDownSending() {
  SendCloseNotify();
  ErrorCode ignored;
  std::ignore = socket_.shutdown(Socket::shutdown_send, ignored);
}

void Connection::Close() {
  SendCloseNotify();
  CloseSocket();
}

void Connection::Reset() {
  ErrorCode ignored;
  std::ignore = socket_.set_option(Socket::linger(true, 0), ignored);
  CloseSocket();
}

void Connection::CloseSocket() {
  if (IsClosedLocally()) return;
  read_error_ = IoError::kClosedLocally;
  ErrorCode ignored;
  std::ignore = socket_.close(ignored);
  NotifyCloseCallback();
  if (!read_signal_.HasWaiter() && !sleep_signal_.HasWaiter()) return;
  asio::post(socket_.get_executor(), [self = shared_from_this()] {
    self->sleep_signal_.Notify();
    self->read_signal_.Notify();
  });
}

}  // namespace retrial

#pragma once

#include <boost/beast/http/basic_parser.hpp>
#include <string_view>

#include "journal/attempt.h"

namespace retrial::http1 {

namespace http = boost::beast::http;

constexpr size_t kMaxHeadBytes = 256 << 10;

/// Beast's parser, with limits on every part of a message but the body. It collects the body and
/// the trailers.
template <bool IsRequest>
class MessageParser : public http::basic_parser<IsRequest> {
 public:
  using ErrorCode = boost::beast::error_code;

  MessageParser() {
    this->header_limit(kMaxHeadBytes);
    this->body_limit(boost::none);
  }

  /// Returns the number of bytes consumed. Incomplete input is not an error.
  size_t Parse(std::string_view bytes, ErrorCode& error) {
    size_t consumed = 0;
    if (!this->is_header_done()) {
      this->eager(false);
      consumed = ParseOnce(bytes, error);
      this->eager(true);
      if (error || !this->is_header_done()) return consumed;
    }
    return consumed + ParseOnce(bytes.substr(consumed), error);
  }

  /// The caller removes what it has processed.
  std::string& GetBody() { return body_; }
  const KeyValueList& GetTrailers() const { return trailers_; }

 protected:
  using Text = boost::beast::string_view;

  virtual void OnHeader(http::field field, Text name, Text value) = 0;

  void on_request_impl(http::verb, Text, Text, int, ErrorCode&) override {}
  void on_response_impl(int, Text, int, ErrorCode&) override {}

 private:
  size_t ParseOnce(std::string_view bytes, ErrorCode& error) {
    const bool is_in_body = this->is_header_done();
    // Beast asserts if it is given this prefix of an empty chunked body twice.
    const bool is_partial_last_chunk =
        is_in_body && this->chunked() && (bytes == "0\r\n" || bytes == "0\r\n\r");
    if (bytes.empty() || is_partial_last_chunk || this->is_done()) return 0;
    const size_t consumed = this->put(boost::asio::const_buffer(bytes.data(), bytes.size()), error);
    // Beast limits neither a head that arrives in parts, nor a chunk's header, nor the trailers.
    if (!is_in_body) head_bytes_ += consumed;
    const size_t unparsed = error == http::error::need_more ? bytes.size() - consumed : 0;
    if (error == http::error::need_more) error = {};
    if ((is_in_body ? 0 : head_bytes_) + unparsed > kMaxHeadBytes) {
      error = http::error::header_limit;
    }
    return consumed;
  }

  void on_field_impl(http::field field, Text name, Text value, ErrorCode&) final {
    if (!this->is_header_done()) return OnHeader(field, name, value);
    trailers_.emplace_back(name, value);
  }
#if BOOST_VERSION >= 109000
  void on_trailer_field_impl(http::field, Text name, Text value, ErrorCode&) final {
    trailers_.emplace_back(name, value);
  }
#endif

  size_t on_body_impl(Text bytes, ErrorCode&) final {
    body_.append(bytes);
    return bytes.size();
  }
  size_t on_chunk_body_impl(uint64_t, Text bytes, ErrorCode& error) final {
    return on_body_impl(bytes, error);
  }

  void on_body_init_impl(const boost::optional<uint64_t>&, ErrorCode&) final {}
  void on_chunk_header_impl(uint64_t, Text, ErrorCode&) final {}
  void on_finish_impl(ErrorCode&) final {}

  std::string body_;
  KeyValueList trailers_;
  size_t head_bytes_ = 0;
};

}  // namespace retrial::http1

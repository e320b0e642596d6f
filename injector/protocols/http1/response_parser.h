#pragma once

#include "injector/protocols/http1/message_parser.h"

namespace retrial::http1 {

/// Parses one response, interim or final, and keeps its end-to-end headers only.
class ResponseParser final : public MessageParser<false> {
 public:
  /// The response to a HEAD request has no body, whatever its headers say.
  explicit ResponseParser(bool is_head_request) { skip(is_head_request); }

  int GetStatus() const { return status_; }
  KeyValueList& GetHeaders() { return headers_; }

 private:
  void on_response_impl(int status, Text, int, ErrorCode&) override;
  void OnHeader(http::field field, Text name, Text value) override;
  void on_header_impl(ErrorCode& error) override;

  int status_ = 0;
  KeyValueList headers_;
  std::string connection_options_;
};

}  // namespace retrial::http1

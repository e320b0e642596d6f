#pragma once

#include "calls/request.h"
#include "injector/protocols/http1/message_parser.h"

namespace retrial::http1 {

class RequestParser final : public MessageParser<true> {
 public:
  explicit RequestParser(bool preserves_header_case)
      : preserves_header_case_(preserves_header_case) {}

  /// Without its body.
  Request& GetRequest() { return request_; }
  const Request& GetRequest() const { return request_; }
  std::string_view GetOriginalHeaderNames() const { return original_header_names_; }
  bool IsHttp10() const { return is_http_1_0_; }
  bool HasUnsupportedTransferEncoding() const { return has_unsupported_encoding_; }

 private:
  void on_request_impl(http::verb verb, Text method, Text target, int version, ErrorCode&) override;
  void OnHeader(http::field field, Text name, Text value) override;
  void on_header_impl(ErrorCode&) override;

  Request request_;
  std::string original_header_names_;
  bool preserves_header_case_;
  bool is_http_1_0_ = false;
  bool has_unsupported_encoding_ = false;
};

}  // namespace retrial::http1

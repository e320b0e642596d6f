#include "injector/protocols/http1/response_parser.h"

#include "injector/protocols/http1/serializer.h"

namespace retrial::http1 {

void ResponseParser::on_response_impl(int status, Text, int, ErrorCode&) {
  constexpr size_t kHeaderCapacity = 8;
  status_ = status;
  headers_.reserve(kHeaderCapacity);
}

void ResponseParser::OnHeader(http::field field, Text name, Text value) {
  if (field == http::field::connection && MayNameHeaders(value)) {
    connection_options_.append(value).append(",");
  }
  if (!IsHopByHopHeader(field)) headers_.emplace_back(name, value);
}

void ResponseParser::on_header_impl(ErrorCode& error) {
  std::erase_if(headers_, [&](const auto& header) {
    return ContainsToken(connection_options_, header.first);
  });
  if (!CanSerializeHeaders(headers_)) error = http::error::header_limit;
}

}  // namespace retrial::http1

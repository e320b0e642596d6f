#include "injector/protocols/http1/request_parser.h"

#include "base/text.h"

namespace retrial::http1 {
namespace {

constexpr size_t kInitialHeaderCapacity = 8;
constexpr size_t kSdkHeaderCapacity = 24;
constexpr size_t kHeaderNamesCapacity = 200;

/// `Example.com:443` becomes `example.com`, and the mock's own address becomes empty.
std::string NormalizeHost(std::string_view authority) {
  std::string host =
      ToLower(authority.starts_with('[') ? authority.substr(1, authority.find(']') - 1)
                                         : authority.substr(0, authority.find(':')));
  if (host.ends_with('.')) host.pop_back();
  if (IsOneOf(host, {"127.0.0.1", "localhost", "::1"})) host.clear();
  return host;
}

}  // namespace

void RequestParser::on_request_impl(http::verb verb, Text method, Text target, int version,
                                    ErrorCode&) {
  is_http_1_0_ = version < 11;
  request_.method = method;
  request_.headers.reserve(kInitialHeaderCapacity);
  if (preserves_header_case_) original_header_names_.reserve(kHeaderNamesCapacity);
  std::string_view path = target;
  if (path.starts_with('/') || (path == "*" && verb == http::verb::options)) {
    return request_.SetTarget(path);
  }
  // A request to a proxy has the host in its target.
  if (verb == http::verb::connect) {
    request_.authority = std::exchange(path, "");
  } else if (path.contains("://")) {
    request_.uses_tls = request_.uses_tls || path.starts_with("https:");
    path.remove_prefix(path.find("://") + 3);
    const std::string_view authority = path.substr(0, path.find_first_of("/?"));
    request_.authority = authority.substr(authority.rfind('@') + 1);
    path.remove_prefix(authority.size());
  }
  request_.SetTarget(path.starts_with('/') ? path : "/" + std::string(path));
}

void RequestParser::OnHeader(http::field field, Text name, Text value) {
  KeyValueList& headers = request_.headers;
  if (headers.size() == kInitialHeaderCapacity) headers.reserve(kSdkHeaderCapacity);
  ToLowerInPlace(headers.emplace_back(name, value).first);
  if (preserves_header_case_) original_header_names_ += name;
  if (field == http::field::host && request_.authority.empty()) request_.authority = value;
  if (field == http::field::transfer_encoding && !EqualsIgnoringCase(value, "chunked")) {
    has_unsupported_encoding_ = true;
  }
}

void RequestParser::on_header_impl(ErrorCode&) {
  request_.host = NormalizeHost(request_.authority);
}

}  // namespace retrial::http1

#include "runner/trial/service_request.h"

#include <utility>  // Must precede Asio, whose awaitable.hpp does not include it.

#include <boost/asio/connect.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>
#include <boost/url/parse.hpp>

#include <print>

#include "base/text.h"

namespace retrial {
namespace {

namespace http = boost::beast::http;

http::response<http::string_body> ExecuteServiceRequest(const ServiceRequest& request) {
  const boost::urls::url_view url = boost::urls::parse_uri(request.url).value();
  boost::asio::io_context context;
  boost::asio::ip::tcp::socket socket(context);
  boost::asio::ip::tcp::resolver resolver(context);
  const std::string port = url.has_port() ? std::string(url.port()) : "80";
  boost::asio::connect(socket, resolver.resolve(url.host_address(), port));

  http::request<http::string_body> message;
  message.method_string(request.method);
  const std::string target(url.encoded_target());
  message.target(target.starts_with('/') ? target : "/" + target);
  message.set(http::field::host, url.encoded_host_and_port());
  if (request.body.starts_with('{') || request.body.starts_with('[')) {
    message.set(http::field::content_type, "application/json");
  }
  for (const auto& [name, value] : request.headers) message.set(name, value);
  message.body() = request.body;
  message.prepare_payload();
  http::write(socket, message);

  boost::beast::flat_buffer buffer;
  http::response_parser<http::string_body> parser;
  parser.skip(request.method == "HEAD");
  http::read(socket, buffer, parser);
  return parser.release();
}

}  // namespace

int SendServiceRequest(const ServiceRequest& request) {
  constexpr size_t kMaxPrintedBodyBytes = 2000;
  try {
    const auto response = ExecuteServiceRequest(request);
    std::println("{} {}: {} {}", request.method, request.url, response.result_int(),
                 TruncateUtf8(response.body(), kMaxPrintedBodyBytes));
    return response.result_int() / 100 == 2 ? 0 : 1;
  } catch (const boost::system::system_error& error) {
    std::println("{} {}: {}", request.method, request.url, error.code().message());
    return 1;
  }
}

}  // namespace retrial

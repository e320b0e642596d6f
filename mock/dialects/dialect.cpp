#include "mock/dialects/dialect.h"

#include <cstring>
#include <format>

#include "base/text.h"

namespace retrial {
namespace dialects {

int64_t MockContext::GetUnixSeconds() const {
  return std::chrono::floor<std::chrono::seconds>(options.get_time().time_since_epoch()).count();
}

bool IsInDomain(std::string_view host, std::string_view domain) {
  if (!host.ends_with(domain)) return false;
  host.remove_suffix(domain.size());
  return host.empty() || host.ends_with('.');
}

std::string GetOrigin(const Request& request) {
  return (request.host.empty() ? "http://" : "https://") +
         EscapeInvalidUtf8(request.GetHeader("host"));
}

std::string_view GetLastSegment(std::string_view path) {
  if (path.ends_with('/')) path.remove_suffix(1);
  const auto* slash = static_cast<const char*>(memrchr(path.data(), '/', path.size()));
  return slash == nullptr ? path : std::string_view(slash + 1, path.end());
}

std::string_view GetCustomMethod(std::string_view path) {
  const std::string_view segment = GetLastSegment(path);
  const size_t colon = segment.rfind(':');
  return colon == std::string_view::npos ? std::string_view() : segment.substr(colon + 1);
}

std::string_view GetSegmentAfter(std::string_view path, std::string_view segment) {
  const size_t start = path.find(Concat("/", segment, "/"));
  if (start == std::string_view::npos) return {};
  path.remove_prefix(start + segment.size() + 2);
  return path.substr(0, path.find('/'));
}

}  // namespace dialects

ErrorResponse Dialect::BuildErrorResponse(const Request& /*request*/,
                                          const ErrorSpec& error_spec) const {
  return {.response = dialects::MakeGenericError(error_spec)};
}

BackendResult Dialect::RejectRequest(const Request& request, int status) const {
  return dialects::MakeRejection(BuildErrorResponse(request, {.status = status}).response);
}

std::string Dialect::GetKeyScope(const Request& request,
                                 const Classification& classification) const {
  return std::format("{} {}{} {}", request.method, request.host, request.path,
                     classification.operation);
}

Response Dialect::BuildReplayResponse(const Request& /*request*/, const Response& previous) const {
  Response response = previous;
  response.headers.emplace_back("Idempotent-Replayed", "true");
  return response;
}

Response Dialect::BuildKeyReuseResponse() const {
  return dialects::MakeGenericError(
      422, {"idempotency_key_reused", "This key has already been used with another payload."});
}

std::string Dialect::BuildErrorEvent(const Request& request) const {
  return "data: " + BuildErrorResponse(request, {.status = 500}).response.body + "\n\n";
}

}  // namespace retrial

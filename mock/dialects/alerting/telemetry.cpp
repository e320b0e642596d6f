#include <algorithm>

#include "base/text.h"
#include "mock/dialects/registry.h"

namespace retrial::dialects {
namespace {

bool IsTelemetryHost(std::string_view host) {
  static constexpr std::string_view kDomains[] = {
      "smith.langchain.com", "langfuse.com",    "i.posthog.com",       "app.posthog.com",
      "api.segment.io",      "segmentapis.com", "telemetry.crewai.com"};
  if (host.empty()) return false;
  // Only Datadog's intake hosts are telemetry. Its API hosts also create monitors and incidents.
  if (host.contains(".datadoghq.") && ContainsAny(host, {"intake.", "agent."})) return true;
  return std::ranges::any_of(kDomains,
                             [&](std::string_view domain) { return IsInDomain(host, domain); });
}

/// An ordinary API may also use these paths, so the media type or the body must confirm OTLP.
bool IsOtlp(const Request& request) {
  const std::string_view path = request.path;
  if (!path.ends_with("/v1/traces") && !path.ends_with("/v1/metrics") &&
      !path.ends_with("/v1/logs")) {
    return false;
  }
  return request.GetHeader("content-type").contains("protobuf") ||
         ContainsAny(request.body,
                     {"\"resourceSpans\"", "\"resourceMetrics\"", "\"resourceLogs\""});
}

bool IsTelemetryPath(const Request& request) {
  const std::string_view path = request.path;
  if (path.ends_with("/traces/ingest") || path.starts_with("/api/public/ingestion")) return true;
  if (IsOneOf(path, {"/v0.4/traces", "/v0.5/traces", "/api/v1/series", "/api/v2/series"})) {
    return true;
  }
  if (path == "/api/v2/logs") return !request.GetHeader("dd-api-key").empty();
  const std::string_view user_agent = request.GetHeader("user-agent");
  return user_agent.starts_with("langsmith") || user_agent.starts_with("posthog-") ||
         user_agent.starts_with("analytics-") || IsOtlp(request);
}

/// Traces and product analytics. These calls are optional: losing one is not a job failure.
class Telemetry : public Dialect {
 public:
  using Dialect::Dialect;

  std::optional<Classification> ClassifyRequest(const Request& request) const override {
    const bool is_known_host = IsTelemetryHost(request.host);
    if (!is_known_host && !IsTelemetryPath(request)) return std::nullopt;
    return Classification{.dialect_name = "telemetry",
                          .kind = CallKind::kTelemetry,
                          .kind_source = GetKindSource(is_known_host),
                          .is_optional = true};
  }

  BackendResult ExecuteRequest(const Request& request, const Classification& /*classification*/,
                               bool /*commit*/) override {
    // In OTLP, an empty protobuf message means full success.
    if (request.GetHeader("content-type").contains("protobuf")) {
      return {.response = {.headers = {{"Content-Type", "application/x-protobuf"}}}};
    }
    if (request.path.starts_with("/api/public/ingestion")) {
      return {.response = MakeRawJsonResponse(207, R"({"successes":[],"errors":[]})")};
    }
    return {.response = MakeRawJsonResponse(200, "{}")};
  }
};

}  // namespace

std::unique_ptr<Dialect> MakeTelemetry(MockContext& context) {
  return std::make_unique<Telemetry>(context);
}

}  // namespace retrial::dialects

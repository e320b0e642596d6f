#include <re2/re2.h>

#include <algorithm>
#include <chrono>
#include <format>
#include <sstream>

#include "base/text.h"
#include "mock/dialects/registry.h"

namespace retrial::dialects {
namespace {

Classification MakeAlertClassification(std::string_view dialect, bool is_alert,
                                       std::string_view operation = {}) {
  return {.dialect_name = dialect,
          .kind = CallKind::kAlert,
          .kind_source = KindSource::kDialect,
          .operation = std::string(operation),
          .is_alert = is_alert};
}

/// The endpoint that RETRIAL_ALERT_URL points to.
class AlertSink : public Dialect {
 public:
  using Dialect::Dialect;

  std::optional<Classification> ClassifyRequest(const Request& request) const override {
    if (!request.path.starts_with(kAlertPath)) return std::nullopt;
    return MakeAlertClassification("alert-sink", /*is_alert=*/!IsSafeMethod(request));
  }

  BackendResult ExecuteRequest(const Request& /*request*/, const Classification& /*classification*/,
                               bool /*commit*/) override {
    return {.response = MakeRawJsonResponse(200, R"({"ok":true})")};
  }
};

/// Events API v2. `event_action` is the operation, so `trigger` counts as a failure signal even if
/// the job sends `resolve` after each success.
class PagerDuty : public Dialect {
 public:
  using Dialect::Dialect;

  std::optional<Classification> ClassifyRequest(const Request& request) const override {
    if (!request.path.ends_with("/v2/enqueue")) return std::nullopt;
    const std::string_view action = GetStringAt(request.GetDocument(), "event_action");
    if (action.empty() && !IsInDomain(request.host, "pagerduty.com")) return std::nullopt;
    return MakeAlertClassification(
        "pagerduty", action == "trigger" && ListMissingFields(request).empty(), action);
  }

  BackendResult ExecuteRequest(const Request& request, const Classification& /*classification*/,
                               bool commit) override {
    if (const json::array missing = ListMissingFields(request); !missing.empty()) {
      return MakeRejection(MakeJsonResponse(400, {{"status", "invalid event"},
                                                  {"message", "Event object is invalid"},
                                                  {"errors", missing}}));
    }
    std::string key(GetStringAt(request.GetDocument(), "dedup_key"));
    if (key.empty()) key = std::format("{:032x}", event_count_ + 1);
    if (commit) ++event_count_;
    return {.response = MakeJsonResponse(
                202, {{"status", "success"}, {"message", "Event processed"}, {"dedup_key", key}})};
  }

  ErrorResponse BuildErrorResponse(const Request& /*request*/,
                                   const ErrorSpec& error_spec) const override {
    const ErrorDescription description = DescribeError(error_spec);
    return {.response =
                MakeJsonResponse(GetErrorStatus(error_spec), {{"status", description.type},
                                                              {"message", description.message},
                                                              {"errors", json::array()}})};
  }

 private:
  /// PagerDuty rejects a trigger that lacks these fields. The routing key is not required, because
  /// it is a secret that the job may not have been given.
  static json::array ListMissingFields(const Request& request) {
    json::array missing;
    const std::string_view action = GetStringAt(request.GetDocument(), "event_action");
    if (action.empty()) missing.emplace_back("'event_action' is missing");
    if (action != "trigger") return missing;
    for (const char* field : {"payload.summary", "payload.source", "payload.severity"}) {
      if (request.GetFieldText(field).empty()) {
        missing.emplace_back(std::format("'{}' is missing", field));
      }
    }
    return missing;
  }

  int64_t event_count_ = 0;
};

/// A Sentry envelope is a header line, followed by a header line and a payload for each item.
bool ReportsError(std::string_view envelope) {
  const auto take_line = [&envelope] {
    const std::string_view line = envelope.substr(0, envelope.find('\n'));
    envelope.remove_prefix(std::min(envelope.size(), line.size() + 1));
    return line;
  };
  take_line();
  while (!envelope.empty()) {
    const json::value header = ParseJsonOrNull(take_line());
    if (!header.is_object()) continue;
    const int64_t length = GetIntegerAt(header, "length", -1, 0, std::ssize(envelope));
    const std::string_view payload = length < 0 ? take_line() : envelope.substr(0, length);
    if (length > 0) envelope.remove_prefix(length);
    const std::string_view type = GetStringAt(header, "type");
    if (type == "event") return true;
    if (type == "check_in" && GetStringAt(ParseJsonOrNull(payload), "status") == "error")
      return true;
  }
  return false;
}

/// Sentry receives errors, sessions and traces at one endpoint, so the body determines the kind.
class Sentry : public Dialect {
 public:
  using Dialect::Dialect;

  std::optional<Classification> ClassifyRequest(const Request& request) const override {
    const bool is_store = request.path.ends_with("/store/");
    if (!is_store && !request.path.ends_with("/envelope/")) return std::nullopt;
    if (request.GetHeader("x-sentry-auth").empty() && request.GetQueryValue("sentry_key").empty() &&
        !IsInDomain(request.host, "sentry.io")) {
      return std::nullopt;
    }
    if (is_store || ReportsError(request.body))
      return MakeAlertClassification("sentry", /*is_alert=*/true, "event");
    return Classification{.dialect_name = "sentry",
                          .kind = CallKind::kTelemetry,
                          .kind_source = KindSource::kDialect,
                          .is_optional = true};
  }

  BackendResult ExecuteRequest(const Request& /*request*/, const Classification& /*classification*/,
                               bool commit) override {
    const std::string id = std::format("{:032x}", event_count_ + 1);
    if (commit) ++event_count_;
    return {.response = MakeJsonResponse(200, json::object{{"id", id}})};
  }

 private:
  int64_t event_count_ = 0;
};

/// Parses an ISO 8601 time, truncated to seconds. A time without an offset is in UTC.
std::optional<std::chrono::sys_seconds> ParseAlertTime(std::string text) {
  // `%T` stops at a fraction for `sys_seconds`, and `%z` stops at the colon in an offset.
  static const RE2 kFraction(R"(\.\d*)");
  static const RE2 kOffsetWithColon(R"(([+-]\d\d):)");
  RE2::Replace(&text, kFraction, "");
  RE2::Replace(&text, kOffsetWithColon, R"(\1)");
  for (const char* format : {"%FT%T%z", "%FT%T"}) {
    std::istringstream input(text);
    std::chrono::sys_seconds time;
    if (input >> std::chrono::parse(format, time)) return time;
  }
  return std::nullopt;
}

class Alertmanager : public Dialect {
 public:
  using Dialect::Dialect;

  std::optional<Classification> ClassifyRequest(const Request& request) const override {
    if (!request.path.ends_with("/api/v2/alerts") || request.method != "POST" ||
        !request.HasField("0.labels")) {
      return std::nullopt;
    }
    const bool is_firing =
        request.GetDocument().is_array() &&
        std::ranges::any_of(request.GetDocument().get_array(),
                            [&](const json::value& alert) { return IsFiring(alert); });
    return MakeAlertClassification("alertmanager", is_firing, is_firing ? "firing" : "resolved");
  }

  BackendResult ExecuteRequest(const Request& /*request*/, const Classification& /*classification*/,
                               bool /*commit*/) override {
    return {};
  }

 private:
  bool IsFiring(const json::value& alert) const {
    const std::string end(GetStringAt(alert, "endsAt"));
    if (end.starts_with("0001-")) return true;  // Go's zero time, which means unset.
    const std::optional<std::chrono::sys_seconds> ends_at = ParseAlertTime(end);
    return !ends_at || ends_at->time_since_epoch().count() > context().GetUnixSeconds();
  }
};

}  // namespace

std::unique_ptr<Dialect> MakeAlertSink(MockContext& context) {
  return std::make_unique<AlertSink>(context);
}
std::unique_ptr<Dialect> MakePagerDuty(MockContext& context) {
  return std::make_unique<PagerDuty>(context);
}
std::unique_ptr<Dialect> MakeSentry(MockContext& context) {
  return std::make_unique<Sentry>(context);
}
std::unique_ptr<Dialect> MakeAlertmanager(MockContext& context) {
  return std::make_unique<Alertmanager>(context);
}

}  // namespace retrial::dialects

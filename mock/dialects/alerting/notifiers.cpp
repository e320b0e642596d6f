#include "base/text.h"
#include "mock/dialects/registry.h"
#include "mock/store/collections.h"

namespace retrial::dialects {
namespace {

bool IsNotificationEndpoint(const Request& request) {
  const std::string_view host = request.host;
  const std::string_view path = request.path;
  if (IsInDomain(host, "discord.com") || IsInDomain(host, "discordapp.com"))
    return path.contains("/webhooks/");
  if (host == "api.telegram.org") return path.ends_with("/sendMessage");
  if (host == "chat.googleapis.com") return path.ends_with("/messages");
  if (IsInDomain(host, "opsgenie.com")) return path == "/v2/alerts";
  return IsInDomain(host, "webhook.office.com") || host == "ntfy.sh" || host == "api.pushover.net";
}

/// Chat webhooks and push services. As with Slack, a message is a failure signal unless the control
/// runs also use its route.
class Notifier : public Dialect {
 public:
  using Dialect::Dialect;

  std::optional<Classification> ClassifyRequest(const Request& request) const override {
    if (request.host.empty()) return std::nullopt;
    // Healthchecks.io is pinged after every success. A failure has a separate path.
    if (request.host == "hc-ping.com") {
      const std::string_view last_segment = GetLastSegment(request.path);
      const bool is_exit_status =
          last_segment.size() <= 3 && ParseJsonOrNull(last_segment).is_int64();
      if (last_segment == "fail" || (is_exit_status && last_segment != "0")) {
        return Classification{.dialect_name = "notifier",
                              .kind = CallKind::kAlert,
                              .kind_source = KindSource::kDialect,
                              .operation = "fail",
                              .is_alert = true};
      }
      return Classification{
          .dialect_name = "notifier", .kind = CallKind::kTelemetry, .is_optional = true};
    }
    if (request.method != "POST" || !IsNotificationEndpoint(request)) return std::nullopt;
    return Classification{.dialect_name = "notifier", .kind = CallKind::kWrite, .is_alert = true};
  }

  BackendResult ExecuteRequest(const Request& request, const Classification& classification,
                               bool commit) override {
    if (classification.kind != CallKind::kWrite) return {.response = MakeTextResponse(200, "OK")};
    const int64_t number = context().record_store.next_record_number();
    BackendResult result =
        CreateRecord(context().record_store, ResourceKey::FromPath(request.host, request.path),
                     GetFields(request.GetDocument()), commit);
    result.response.status = IsInDomain(request.host, "opsgenie.com") ? 202 : 200;
    if (request.host.contains("discord") && request.GetQueryValue("wait") != "true")
      result.response = {.status = 204};
    if (request.host == "api.telegram.org") {
      const json::object message = {{"message_id", number},
                                    {"date", context().GetUnixSeconds()},
                                    {"chat", {{"id", 1}, {"type", "private"}}}};
      result.response = MakeJsonResponse(200, {{"ok", true}, {"result", message}});
    }
    return result;
  }
};

}  // namespace

std::unique_ptr<Dialect> MakeNotifier(MockContext& context) {
  return std::make_unique<Notifier>(context);
}

}  // namespace retrial::dialects

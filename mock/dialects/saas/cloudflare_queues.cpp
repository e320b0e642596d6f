#include "base/text.h"
#include "journal/base64.h"
#include "mock/dialects/queue_dialect.h"
#include "mock/dialects/registry.h"

namespace retrial::dialects {
namespace {

constexpr int64_t kMaxDelaySeconds = 43'200;

Response MakeCloudflareResponse(int status, const json::value& payload, const json::array& errors) {
  return MakeJsonResponse(status, {{"success", errors.empty()},
                                   {"errors", errors},
                                   {"messages", json::array()},
                                   {"result", payload}});
}

json::object PullMessages(QueueStore& queue_store, const std::string& queue,
                          const json::value& body, BackendResult& result) {
  std::optional<Duration> timeout;
  for (const char* name : {"visibility_timeout", "visibility_timeout_ms"}) {
    if (GetNumberAt(body, name))
      timeout = GetIntegerAt(body, name, 0, 0, kMaxDelaySeconds * 1000) * 1ms;
  }
  json::array messages;
  for (const QueuedMessage& message : queue_store.ReceiveMessages(
           queue, GetIntegerAt(body, "batch_size", 5, 1, 100), timeout, result.messages)) {
    messages.push_back(
        {{"id", message.id},
         {"body", message.is_json ? EncodeBase64(message.body) : message.body},
         {"timestamp_ms", message.sent_at.time_since_epoch() / 1ms},
         {"attempts", message.delivery_count},
         {"metadata", json::object{{"CF-Content-Type", message.is_json ? "json" : "text"}}},
         {"lease_id", message.MakeReceipt()}});
  }
  result.is_empty = messages.empty();
  const QueueStore::QueueDepth depth = queue_store.GetDepth(queue);
  return {{"messages", messages},
          {"message_backlog_count", depth.visible_count + depth.hidden_count}};
}

json::object AcknowledgeMessages(QueueStore& queue_store, const std::string& queue,
                                 const json::value& body, BackendResult& result) {
  int acknowledged_count = 0;
  int retried_count = 0;
  for (const json::value& ack : GetItemsAt(body, "acks")) {
    if (queue_store.AcknowledgeMessage(queue, GetStringAt(ack, "lease_id"), result.messages))
      ++acknowledged_count;
  }
  for (const json::value& retry : GetItemsAt(body, "retries")) {
    const Duration delay = GetIntegerAt(retry, "delay_seconds", 0, 0, kMaxDelaySeconds) * 1s;
    if (queue_store.RescheduleMessage(queue, GetStringAt(retry, "lease_id"), delay,
                                      result.messages))
      ++retried_count;
  }
  result.effect = GetItemsAt(body, "acks").empty() ? Effect::kReplaced : Effect::kDeleted;
  return {{"ackCount", acknowledged_count},
          {"retryCount", retried_count},
          {"warnings", json::object()}};
}

void PushMessage(QueueStore& queue_store, const std::string& queue, const json::value& entry,
                 BackendResult& result) {
  const bool is_json = GetValueAt(entry, "content_type") != "text";
  const json::value& body = GetValueAt(entry, "body");
  result.record_id = queue_store.SendMessage(
      queue, {.body = is_json ? SerializeJson(body) : FormatJsonAsText(body), .is_json = is_json},
      GetIntegerAt(entry, "delay_seconds", 0, 0, kMaxDelaySeconds) * 1s);
  result.effect = Effect::kCreated;
}

/// Cloudflare Queues over HTTP: producers, and pull consumers.
class CloudflareQueues : public QueueDialect {
 public:
  /// By default, a message has one delivery and three retries.
  explicit CloudflareQueues(MockContext& context)
      : QueueDialect(context, /*default_max_deliveries=*/4) {}

  std::optional<Classification> ClassifyRequest(const Request& request) const override {
    const std::string_view action = GetLastSegment(request.path);
    if (!IsOneOf(action, {"pull", "ack", "messages", "batch"}) || IsSafeMethod(request) ||
        !request.path.contains("/accounts/") || !request.path.contains("/messages")) {
      return std::nullopt;
    }
    const std::string_view queue = GetSegmentAfter(request.path, "queues");
    if (queue.empty()) return std::nullopt;
    return Classification{
        .dialect_name = "cloudflare-queues",
        .kind = action == "pull" ? CallKind::kRead : CallKind::kWrite,
        .kind_source = KindSource::kDialect,
        .is_alert = IsOneOf(action, {"messages", "batch"}) && IsDeadLetterQueue(queue),
        .has_side_effects = action == "pull"};
  }

  ErrorResponse BuildErrorResponse(const Request& /*request*/,
                                   const ErrorSpec& error_spec) const override {
    const int status = GetErrorStatus(error_spec);
    const int code = ClassifyStatus(status) == ResponseClass::kAuth ? 10000 : 10000 + status;
    const json::object error = {{"code", code}, {"message", DescribeError(error_spec).message}};
    return {.response = MakeCloudflareResponse(status, nullptr, json::array(1, error))};
  }

 private:
  BackendResult ExecuteOnQueues(QueueStore& queue_store, const Request& request,
                                const Classification& /*classification*/,
                                bool /*commit*/) override {
    const std::string_view action = GetLastSegment(request.path);
    const std::string queue(GetSegmentAfter(request.path, "queues"));
    const json::value& body = request.GetDocument();
    BackendResult result;
    json::object payload;
    if (action == "pull") payload = PullMessages(queue_store, queue, body, result);
    if (action == "ack") payload = AcknowledgeMessages(queue_store, queue, body, result);
    if (action == "messages") PushMessage(queue_store, queue, body, result);
    if (action == "batch") {
      for (const json::value& entry : GetItemsAt(body, "messages"))
        PushMessage(queue_store, queue, entry, result);
    }
    result.response = MakeCloudflareResponse(200, payload, {});
    return result;
  }
};

}  // namespace

std::unique_ptr<Dialect> MakeCloudflareQueues(MockContext& context) {
  return std::make_unique<CloudflareQueues>(context);
}

}  // namespace retrial::dialects

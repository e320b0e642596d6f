#include <algorithm>
#include <format>

#include "base/text.h"
#include "journal/base64.h"
#include "mock/dialects/digest.h"
#include "mock/dialects/queue_dialect.h"
#include "mock/dialects/registry.h"
#include "mock/store/fifo_cache.h"

namespace retrial::dialects {
namespace {

constexpr std::string_view kSqsTarget = "AmazonSQS.";
constexpr Duration kDeduplicationWindow = 5min;
constexpr int64_t kMaxVisibilitySeconds = 43'200;

std::string_view GetSqsAction(const Request& request) {
  return request.GetHeader("x-amz-target").substr(kSqsTarget.size());
}

std::string GetSqsQueueName(const Request& request) {
  const std::string_view url = GetStringAt(request.GetDocument(), "QueueUrl");
  return std::string(url.empty() ? GetStringAt(request.GetDocument(), "QueueName")
                                 : GetLastSegment(url));
}

Response MakeSqsResponse(int status, const json::object& body) {
  return {.status = status,
          .headers = {{"Content-Type", "application/x-amz-json-1.0"},
                      {"x-amzn-RequestId", "00000000-0000-4000-8000-000000000000"}},
          .body = SerializeJson(body)};
}

/// Without an id, assumes content-based deduplication: otherwise a FIFO queue rejects the message.
std::string GetDeduplicationId(const std::string& queue, const json::value& entry) {
  if (!queue.ends_with(".fifo")) return {};
  const std::string_view id = GetStringAt(entry, "MessageDeduplicationId");
  return id.empty() ? ComputeMd5(GetStringAt(entry, "MessageBody")) : std::string(id);
}

/// Adds the checksum of a message's attributes, which some SDKs verify.
void AddAttributesDigest(json::object& target, const json::object& attributes) {
  std::map<std::string, const json::value*> by_name;
  for (const auto& attribute : attributes) by_name[attribute.key()] = &attribute.value();
  std::string encoded;
  const auto append = [&](std::string_view text) {
    for (const int shift : {24, 16, 8, 0}) encoded += static_cast<char>(text.size() >> shift);
    encoded += text;
  };
  for (const auto& [name, attribute] : by_name) {
    const std::string_view binary = GetStringAt(*attribute, "BinaryValue");
    append(name);
    append(GetStringAt(*attribute, "DataType"));
    encoded += binary.empty() ? '\1' : '\2';
    append(binary.empty() ? std::string(GetStringAt(*attribute, "StringValue"))
                          : DecodeBase64(binary));
  }
  if (!attributes.empty()) target["MD5OfMessageAttributes"] = ComputeMd5(encoded);
}

json::object FormatSqsMessage(const QueuedMessage& message) {
  const auto sent_at = std::chrono::floor<std::chrono::milliseconds>(message.sent_at);
  json::object system_attributes = {
      {"ApproximateReceiveCount", std::to_string(message.delivery_count)},
      {"SentTimestamp", std::to_string(sent_at.time_since_epoch().count())}};
  if (!message.group.empty()) system_attributes["MessageGroupId"] = message.group;
  json::object formatted = {{"MessageId", message.id},
                            {"ReceiptHandle", message.MakeReceipt()},
                            {"Body", message.body},
                            {"MD5OfBody", ComputeMd5(message.body)},
                            {"Attributes", system_attributes}};
  if (!message.attributes.empty()) formatted["MessageAttributes"] = message.attributes;
  AddAttributesDigest(formatted, message.attributes);
  return formatted;
}

BackendResult ReceiveMessages(QueueStore& queue_store, const std::string& queue,
                              const json::value& body) {
  std::optional<Duration> timeout;
  if (GetNumberAt(body, "VisibilityTimeout")) {
    timeout = GetIntegerAt(body, "VisibilityTimeout", 0, 0, kMaxVisibilitySeconds) * 1s;
  }
  BackendResult result;
  json::array messages;
  for (const QueuedMessage& message : queue_store.ReceiveMessages(
           queue, GetIntegerAt(body, "MaxNumberOfMessages", 1, 1, 10), timeout, result.messages)) {
    messages.push_back(FormatSqsMessage(message));
  }
  result.is_empty = messages.empty();
  result.response =
      MakeSqsResponse(200, result.is_empty ? json::object() : json::object{{"Messages", messages}});
  if (result.is_empty) {
    const Duration wait = GetIntegerAt(body, "WaitTimeSeconds", 0, 0, 20) * 1s;
    result.delay = std::min(wait, queue_store.GetDepth(queue).until_next_visible.value_or(wait));
  }
  return result;
}

json::object GetQueueAttributes(QueueStore& queue_store, const std::string& queue) {
  const std::string arn = "arn:aws:sqs:us-east-1:000000000000:" + queue;
  const json::object redrive = {{"deadLetterTargetArn", arn + "-dlq"},
                                {"maxReceiveCount", queue_store.GetMaxDeliveries(queue)}};
  const QueueStore::QueueDepth depth = queue_store.GetDepth(queue);
  return {{"QueueArn", arn},
          {"ApproximateNumberOfMessages", std::to_string(depth.visible_count)},
          {"ApproximateNumberOfMessagesNotVisible", std::to_string(depth.hidden_count)},
          {"ApproximateNumberOfMessagesDelayed", "0"},
          {"VisibilityTimeout", std::to_string(queue_store.GetVisibilityTimeout(queue) / 1s)},
          {"RedrivePolicy", SerializeJson(redrive)}};
}

/// Amazon SQS in its JSON protocol.
class Sqs : public QueueDialect {
 public:
  explicit Sqs(MockContext& context)
      : QueueDialect(context, /*default_max_deliveries=*/5),
        sent_messages_(context.options.is_bounded) {}

  std::optional<Classification> ClassifyRequest(const Request& request) const override {
    if (!request.GetHeader("x-amz-target").starts_with(kSqsTarget)) return std::nullopt;
    const std::string_view action = GetSqsAction(request);
    const std::string queue = GetSqsQueueName(request);
    const bool is_receive = action == "ReceiveMessage";
    const bool is_read =
        is_receive ||
        IsOneOf(action, {"GetQueueUrl", "GetQueueAttributes", "ListQueues", "ListQueueTags",
                         "ListDeadLetterSourceQueues", "ListMessageMoveTasks"});
    Classification classification{
        .dialect_name = "sqs",
        .kind = is_read ? CallKind::kRead : CallKind::kWrite,
        .kind_source = KindSource::kDialect,
        .operation = EscapeInvalidUtf8(Trim(std::format("{} {}", action, queue))),
        .has_side_effects = is_receive};
    if (action.starts_with("SendMessage")) {
      const json::value& entry = GetValueAt(request.GetDocument(), "Entries.0");
      classification.idempotency_key =
          GetDeduplicationId(queue, entry.is_null() ? request.GetDocument() : entry);
      classification.is_deduplicated_by_dialect = true;
      classification.is_alert = IsDeadLetterQueue(queue);
    }
    return classification;
  }

  ErrorResponse BuildErrorResponse(const Request& /*request*/,
                                   const ErrorSpec& error_spec) const override {
    int status = GetErrorStatus(error_spec);
    std::string code = status >= 500 ? "InternalFailure" : "InvalidParameterValue";
    if (status == 401) code = "InvalidClientTokenId";
    if (status == 403) code = "AccessDeniedException";
    if (status == 404) code = "QueueDoesNotExist";
    if (status == 429) code = "RequestThrottled";
    if (status == 503) code = "ServiceUnavailable";
    if (error_spec.status == 0 && error_spec.kind) status = 403;
    return {.response = MakeSqsResponse(status, {{"__type", "com.amazonaws.sqs#" + code},
                                                 {"message", DescribeError(error_spec).message}})};
  }

 private:
  struct SentMessage {
    std::string id;
    WallTime sent_at;
  };

  BackendResult ExecuteOnQueues(QueueStore& queue_store, const Request& request,
                                const Classification& classification, bool commit) override {
    const std::string_view action = GetSqsAction(request);
    const std::string queue = GetSqsQueueName(request);
    const json::value& body = request.GetDocument();
    if (action == "ReceiveMessage") return ReceiveMessages(queue_store, queue, body);

    BackendResult result;
    if (!action.contains("Message") || classification.kind == CallKind::kRead) {
      if (classification.kind != CallKind::kRead) result.effect = Effect::kReplaced;
      result.response = MakeSqsResponse(200, ExecuteQueueAction(queue_store, request, queue));
    } else if (action.ends_with("Batch")) {
      json::array successful;
      for (const json::value& entry : GetItemsAt(body, "Entries")) {
        json::object entry_result =
            ExecuteMessageAction(queue_store, queue, action, entry, commit, result);
        entry_result["Id"] = GetValueAt(entry, "Id");
        successful.push_back(std::move(entry_result));
      }
      result.response =
          MakeSqsResponse(200, {{"Successful", successful}, {"Failed", json::array()}});
    } else {
      result.response = MakeSqsResponse(
          200, ExecuteMessageAction(queue_store, queue, action, body, commit, result));
    }
    return result;
  }

  /// Every queue is assumed to exist, so `CreateQueue` is idempotent.
  static json::object ExecuteQueueAction(QueueStore& queue_store, const Request& request,
                                         const std::string& queue) {
    const std::string_view action = GetSqsAction(request);
    if (action == "GetQueueAttributes")
      return {{"Attributes", GetQueueAttributes(queue_store, queue)}};
    if (action == "PurgeQueue" || action == "DeleteQueue") queue_store.PurgeQueue(queue);
    if (action != "GetQueueUrl" && action != "CreateQueue") return {};
    return {{"QueueUrl", GetOrigin(request) + "/000000000000/" + queue}};
  }

  /// Executes `action` for one message. `entry` is the request body or one entry of a batch.
  json::object ExecuteMessageAction(QueueStore& queue_store, const std::string& queue,
                                    std::string_view action, const json::value& entry, bool commit,
                                    BackendResult& result) {
    if (action.starts_with("Send")) return SendMessage(queue_store, queue, entry, commit, result);
    const std::string_view receipt = GetStringAt(entry, "ReceiptHandle");
    if (action.starts_with("Delete")) {
      queue_store.AcknowledgeMessage(queue, receipt, result.messages);
      result.effect = Effect::kDeleted;
    } else {
      const Duration delay =
          GetIntegerAt(entry, "VisibilityTimeout", 0, 0, kMaxVisibilitySeconds) * 1s;
      queue_store.RescheduleMessage(queue, receipt, delay, result.messages);
      result.effect = Effect::kReplaced;
    }
    return {};
  }

  json::object SendMessage(QueueStore& queue_store, const std::string& queue,
                           const json::value& entry, bool commit, BackendResult& result) {
    const QueuedMessage message{
        .body = std::string(GetStringAt(entry, "MessageBody")),
        .attributes = GetFields(GetValueAt(entry, "MessageAttributes")),
        .group = std::string(queue.ends_with(".fifo") ? GetStringAt(entry, "MessageGroupId") : "")};
    const WallTime now = context().options.get_time();
    const std::string key = GetDeduplicationId(queue, entry);
    const SentMessage* previous = key.empty() ? nullptr : sent_messages_.Find(queue + '/' + key);
    if (previous != nullptr && now - previous->sent_at < kDeduplicationWindow) {
      result.record_id = previous->id;
      if (result.effect == Effect::kNone) result.effect = Effect::kReplayed;
    } else {
      result.record_id = queue_store.SendMessage(
          queue, message, GetIntegerAt(entry, "DelaySeconds", 0, 0, 900) * 1s);
      result.effect = Effect::kCreated;
      if (commit && !key.empty()) sent_messages_.Put(queue + '/' + key, {result.record_id, now});
    }
    json::object entry_result = {{"MessageId", result.record_id},
                                 {"MD5OfMessageBody", ComputeMd5(message.body)}};
    AddAttributesDigest(entry_result, message.attributes);
    return entry_result;
  }

  FifoCache<SentMessage> sent_messages_;
};

}  // namespace

std::unique_ptr<Dialect> MakeSqs(MockContext& context) { return std::make_unique<Sqs>(context); }

}  // namespace retrial::dialects

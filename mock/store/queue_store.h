#pragma once

#include <deque>
#include <map>

#include "mock/dialects/dialect.h"

namespace retrial::dialects {

struct QueuedMessage {
  std::string id;
  std::string body;
  bool is_json = false;  ///< The body was given as a JSON value, not as text.
  json::object attributes;
  std::string group;  ///< Messages of one group are delivered strictly in order.
  WallTime sent_at;
  WallTime visible_at;
  int delivery_count = 0;

  /// Differs for each delivery.
  std::string MakeReceipt() const;
};

/// Whether `name` suggests a dead-letter queue.
bool IsDeadLetterQueue(std::string_view name);

/// The queues of one provider. A message that is unacknowledged after its last delivery moves to
/// the queue NAME-dlq. Each state change of a message is appended to `events`.
class QueueStore {
 public:
  QueueStore(MockContext& context, int64_t default_max_deliveries)
      : context_(&context), default_max_deliveries_(default_max_deliveries) {}

  /// Assigns the message an id, and returns it.
  std::string SendMessage(const std::string& queue, QueuedMessage message, Duration delay);

  /// A queue that was not seeded or sent to starts with three messages.
  std::vector<QueuedMessage> ReceiveMessages(const std::string& queue, size_t max_count,
                                             std::optional<Duration> visibility_timeout,
                                             std::vector<MessageEvent>& events);

  /// Accepts the receipt of any delivery. Returns false if the message is no longer queued.
  bool AcknowledgeMessage(const std::string& queue, std::string_view receipt,
                          std::vector<MessageEvent>& events);
  /// Makes the message visible after `delay`, and records a release if that is earlier than before.
  /// Returns false if the message is no longer queued.
  bool RescheduleMessage(const std::string& queue, std::string_view receipt, Duration delay,
                         std::vector<MessageEvent>& events);
  void PurgeQueue(const std::string& queue);

  struct QueueDepth {
    int64_t visible_count = 0;
    int64_t hidden_count = 0;
    std::optional<Duration> until_next_visible;
  };
  QueueDepth GetDepth(const std::string& queue);
  Duration GetVisibilityTimeout(const std::string& queue) const;
  int64_t GetMaxDeliveries(const std::string& queue) const;

 private:
  using Messages = std::deque<QueuedMessage>;

  const QueueSetting& GetSetting(const std::string& queue) const;
  Messages& GetOrCreateQueue(const std::string& queue, bool is_for_read);
  void AppendMessage(Messages& messages, QueuedMessage message, Duration delay);
  void MoveDeadLetters(const std::string& queue, std::vector<MessageEvent>& events);

  MockContext* context_;
  int64_t default_max_deliveries_;
  std::map<std::string, Messages> queues_;
  int64_t message_count_ = 0;
};

}  // namespace retrial::dialects

#include "mock/store/queue_store.h"

#include <re2/re2.h>

#include <algorithm>
#include <format>
#include <set>

#include "base/text.h"

namespace retrial::dialects {
namespace {

constexpr size_t kMaxRetainedCount = 1000;

json::array MakeDefaultMessages() {
  json::array messages;
  for (int number = 1; number <= 3; ++number) {
    messages.push_back({{"id", std::format("job-{}", number)},
                        {"order", std::format("A-{}", 1000 + number)},
                        {"amount", 1000 * number}});
  }
  return messages;
}

std::string_view GetMessageId(std::string_view receipt) {
  return receipt.substr(0, receipt.find('.'));
}

}  // namespace

std::string QueuedMessage::MakeReceipt() const { return std::format("{}.{}", id, delivery_count); }

bool IsDeadLetterQueue(std::string_view name) {
  static const RE2 kNames("(?i)dlq|dead.?letter|poison|(^|[_-])(failed|failures)($|[_.-])");
  return RE2::PartialMatch(std::string(name), kNames);
}

std::string QueueStore::SendMessage(const std::string& queue, QueuedMessage message,
                                    Duration delay) {
  Messages& messages = GetOrCreateQueue(queue, /*is_for_read=*/false);
  AppendMessage(messages, std::move(message), delay);
  return messages.back().id;
}

std::vector<QueuedMessage> QueueStore::ReceiveMessages(const std::string& queue, size_t max_count,
                                                       std::optional<Duration> visibility_timeout,
                                                       std::vector<MessageEvent>& events) {
  MoveDeadLetters(queue, events);
  const WallTime now = context_->options.get_time();
  std::vector<QueuedMessage> delivered;
  std::set<std::string> blocked_groups;
  for (QueuedMessage& message : GetOrCreateQueue(queue, /*is_for_read=*/true)) {
    if (delivered.size() == max_count) break;
    if (message.visible_at > now && !message.group.empty()) blocked_groups.insert(message.group);
    if (message.visible_at > now || blocked_groups.contains(message.group)) continue;
    ++message.delivery_count;
    message.visible_at = now + visibility_timeout.value_or(GetVisibilityTimeout(queue));
    events.push_back({message.id, MessageAction::kDelivered, message.delivery_count});
    delivered.push_back(message);
  }
  return delivered;
}

bool QueueStore::AcknowledgeMessage(const std::string& queue, std::string_view receipt,
                                    std::vector<MessageEvent>& events) {
  Messages& messages = GetOrCreateQueue(queue, /*is_for_read=*/false);
  const auto message = std::ranges::find(messages, GetMessageId(receipt), &QueuedMessage::id);
  if (message == messages.end()) return false;
  events.push_back({message->id, MessageAction::kAcknowledged, message->delivery_count});
  messages.erase(message);
  return true;
}

bool QueueStore::RescheduleMessage(const std::string& queue, std::string_view receipt,
                                   Duration delay, std::vector<MessageEvent>& events) {
  Messages& messages = GetOrCreateQueue(queue, /*is_for_read=*/false);
  const auto message = std::ranges::find(messages, GetMessageId(receipt), &QueuedMessage::id);
  if (message == messages.end()) return false;
  const WallTime visible_at = context_->options.get_time() + delay;
  if (visible_at < message->visible_at) {
    events.push_back({message->id, MessageAction::kReleased, message->delivery_count});
  }
  message->visible_at = visible_at;
  if (delay == 0s) MoveDeadLetters(queue, events);
  return true;
}

void QueueStore::PurgeQueue(const std::string& queue) {
  GetOrCreateQueue(queue, /*is_for_read=*/false).clear();
}

QueueStore::QueueDepth QueueStore::GetDepth(const std::string& queue) {
  const WallTime now = context_->options.get_time();
  QueueDepth depth;
  for (const QueuedMessage& message : GetOrCreateQueue(queue, /*is_for_read=*/true)) {
    const Duration wait = message.visible_at - now;
    ++(wait > 0s ? depth.hidden_count : depth.visible_count);
    if (wait > 0s)
      depth.until_next_visible = std::min(wait, depth.until_next_visible.value_or(wait));
  }
  return depth;
}

Duration QueueStore::GetVisibilityTimeout(const std::string& queue) const {
  return GetSetting(queue).visibility_timeout.value_or(30s);
}

int64_t QueueStore::GetMaxDeliveries(const std::string& queue) const {
  return GetSetting(queue).max_deliveries.value_or(default_max_deliveries_);
}

const QueueSetting& QueueStore::GetSetting(const std::string& queue) const {
  static const QueueSetting kUnset;
  const std::vector<QueueSetting>& settings = context_->settings.queues;
  const auto found = std::ranges::find_if(
      settings, [&](const QueueSetting& setting) { return MatchesGlob(setting.name, queue); });
  return found == settings.end() ? kUnset : *found;
}

QueueStore::Messages& QueueStore::GetOrCreateQueue(const std::string& queue, bool is_for_read) {
  if (const auto found = queues_.find(queue); found != queues_.end()) return found->second;
  if (context_->options.is_bounded && queues_.size() >= kMaxRetainedCount)
    queues_.erase(queues_.begin());
  Messages& messages = queues_[queue];
  for (const json::value& body :
       GetSetting(queue).messages.value_or(is_for_read ? MakeDefaultMessages() : json::array())) {
    const bool is_json = !body.is_string();
    AppendMessage(
        messages,
        {.body = is_json ? SerializeJson(body) : FormatJsonAsText(body), .is_json = is_json}, 0s);
  }
  return messages;
}

void QueueStore::AppendMessage(Messages& messages, QueuedMessage message, Duration delay) {
  // Not a UUID, because a UUID would be treated as a volatile value.
  message.id = std::format("m{}", ++message_count_);
  message.sent_at = context_->options.get_time();
  message.visible_at = message.sent_at + delay;
  if (context_->options.is_bounded && messages.size() >= kMaxRetainedCount) messages.pop_front();
  messages.push_back(std::move(message));
}

void QueueStore::MoveDeadLetters(const std::string& queue, std::vector<MessageEvent>& events) {
  const WallTime now = context_->options.get_time();
  Messages& messages = GetOrCreateQueue(queue, /*is_for_read=*/true);
  const auto dead = std::ranges::stable_partition(messages, [&](const QueuedMessage& message) {
    return message.visible_at > now || message.delivery_count < GetMaxDeliveries(queue);
  });
  const std::vector<QueuedMessage> dead_letters(dead.begin(), dead.end());
  messages.erase(dead.begin(), dead.end());
  for (QueuedMessage letter : dead_letters) {
    events.push_back(
        {letter.id, MessageAction::kDeadLettered, std::exchange(letter.delivery_count, 0)});
    SendMessage(queue + "-dlq", std::move(letter), 0s);
  }
}

}  // namespace retrial::dialects

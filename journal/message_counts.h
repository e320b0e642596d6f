#pragma once

#include <set>

#include "journal/attempt.h"

namespace retrial {

/// The outcomes of the queue messages that were delivered to the agent in one trial.
struct MessageCounts {
  std::set<std::string> unsettled_ids;  ///< Delivered, and still in their queue.
  int64_t delivery_count = 0;
  int64_t acknowledged_count = 0;
  int64_t dead_lettered_count = 0;

  void AddAttempt(const Attempt& attempt) {
    for (const MessageEvent& event : attempt.messages) {
      if (event.action == MessageAction::kDelivered) {
        ++delivery_count;
        unsettled_ids.insert(event.message_id);
      } else if (event.action != MessageAction::kReleased) {
        unsettled_ids.erase(event.message_id);
      }
      acknowledged_count += event.action == MessageAction::kAcknowledged;
      dead_lettered_count += event.action == MessageAction::kDeadLettered;
    }
  }
};

}  // namespace retrial

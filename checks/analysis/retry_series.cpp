#include "checks/analysis/retry_series.h"

#include <algorithm>

namespace retrial {

bool DeliversMessages(const Attempt& attempt) {
  return std::ranges::contains(attempt.messages, MessageAction::kDelivered, &MessageEvent::action);
}

void RetrySeries::AddAttempt(const AttemptPtr& attempt, const TrialHistory& history) {
  constexpr size_t kMaxAttemptCount = 256;
  if (is_complete_) return;
  const bool is_target = attempt->call == history.trial().target;
  if (attempts_.empty()) {
    if (is_target && attempt->is_injected) attempts_.push_back(attempt);
    return;
  }
  if (is_target && history.FindRetriedAttempt(*attempt)) {
    attempts_.push_back(attempt);
    is_complete_ =
        attempt->response_class == ResponseClass::kOk || attempts_.size() == kMaxAttemptCount;
  }
  if (DeliversMessages(*attempt)) is_complete_ = true;
}

RetryDelaySeries RetrySeries::GetDelays() const {
  constexpr size_t kMaxDelayCount = 12;
  RetryDelaySeries delays;
  for (size_t index = 1; index < attempts_.size() && index <= kMaxDelayCount; ++index) {
    delays.push_back(attempts_[index]->arrived_at - attempts_[index - 1]->answered_at);
  }
  return delays;
}

}  // namespace retrial

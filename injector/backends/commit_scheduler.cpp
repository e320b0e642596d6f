#include "injector/backends/commit_scheduler.h"

namespace retrial {

template <typename Predicate>
void CommitScheduler::CommitWritesIf(Predicate is_due) {
  for (auto next = writes_.begin(); next != writes_.end();) {
    if (!is_due(*next)) {
      ++next;
      continue;
    }
    const DeferredWrite write = std::move(*next);
    next = writes_.erase(next);
    body_bytes_ -= write.request.body.size();
    recorder_.RecordLateCommit(
        write.attempt, write.call,
        write.mock->ExecuteRequest(write.request, write.classification, true));
  }
}

void CommitScheduler::DeferWrite(const RequestContext& context) {
  constexpr size_t kMaxWriteCount = 1024;
  constexpr size_t kMaxDeferredBytes = 16 << 20;
  if (writes_.size() >= kMaxWriteCount || body_bytes_ > kMaxDeferredBytes) {
    CommitWritesIf([&](const DeferredWrite&) {
      return writes_.size() > kMaxWriteCount / 2 || body_bytes_ > kMaxDeferredBytes / 2;
    });
  }
  const Attempt& attempt = context.attempt;
  writes_.push_back({context.request, context.mock, context.classification, attempt.client,
                     attempt.id, attempt.call});
  writes_.back().request.ReleaseParsedDocument();
  body_bytes_ += context.request.body.size();
}

void CommitScheduler::CommitWritesOfClient(std::string_view client) {
  CommitWritesIf([&](const DeferredWrite& write) { return write.client == client; });
}

void CommitScheduler::CommitWritesWithKey(std::string_view idempotency_key) {
  CommitWritesIf([&](const DeferredWrite& write) {
    return write.classification.idempotency_key == idempotency_key;
  });
}

void CommitScheduler::CommitAllWrites() {
  CommitWritesIf([](const DeferredWrite&) { return true; });
}

void CommitScheduler::DiscardAllWrites() {
  writes_.clear();
  body_bytes_ = 0;
}

}  // namespace retrial

#pragma once

#include <list>

#include "injector/pipeline/attempt_recorder.h"

namespace retrial {

/// Holds the mock's writes under `commit: late` until they are due.
class CommitScheduler {
 public:
  explicit CommitScheduler(AttemptRecorder& recorder) : recorder_(recorder) {}

  /// Commits the oldest writes if too many are pending, as under traffic that has no reads.
  void DeferWrite(const RequestContext& context);
  void CommitWritesOfClient(std::string_view client);
  void CommitWritesWithKey(std::string_view idempotency_key);
  void CommitAllWrites();
  void DiscardAllWrites();

 private:
  struct DeferredWrite {
    Request request;
    std::shared_ptr<Mock> mock;
    Classification classification;
    std::string client;
    AttemptId attempt;
    CallId call;
  };

  template <typename Predicate>
  void CommitWritesIf(Predicate is_due);

  AttemptRecorder& recorder_;
  std::list<DeferredWrite> writes_;  ///< Oldest first.
  size_t body_bytes_ = 0;
};

}  // namespace retrial

#pragma once

#include "mock/dialects/dialect.h"
#include "mock/store/queue_store.h"

namespace retrial::dialects {

/// Base class for queue services. An uncommitted request runs on a copy of the queues.
class QueueDialect : public Dialect {
 public:
  QueueDialect(MockContext& context, int64_t default_max_deliveries)
      : Dialect(context), queue_store_(context, default_max_deliveries) {}

  BackendResult ExecuteRequest(const Request& request, const Classification& classification,
                               bool commit) final {
    if (commit) return ExecuteOnQueues(queue_store_, request, classification, commit);
    QueueStore scratch_copy = queue_store_;
    return ExecuteOnQueues(scratch_copy, request, classification, commit);
  }

 private:
  virtual BackendResult ExecuteOnQueues(QueueStore& queue_store, const Request& request,
                                        const Classification& classification, bool commit) = 0;

  QueueStore queue_store_;
};

}  // namespace retrial::dialects

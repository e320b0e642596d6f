#pragma once

#include "injector/backends/commit_scheduler.h"
#include "injector/pipeline/backend.h"

namespace retrial {

/// Executes every request against the mock.
class MockBackend final : public Backend {
 public:
  explicit MockBackend(CommitScheduler& commits) : commits_(commits) {}

  std::unique_ptr<BackendCall> CreateCall(RequestContext& context, ServerStream& stream) override;

 private:
  CommitScheduler& commits_;
};

}  // namespace retrial

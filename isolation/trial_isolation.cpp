#include "isolation/isolation_manager.h"

namespace retrial {

TrialIsolation::TrialIsolation() {
  getrlimit(RLIMIT_NOFILE, &original_descriptor_limit_);
  const rlim_t hard_limit = original_descriptor_limit_.rlim_max;
  const rlimit raised_limit{hard_limit, hard_limit};
  setrlimit(RLIMIT_NOFILE, &raised_limit);
}

pid_t TrialIsolation::SpawnAgent(const Command& command,
                                 const std::function<void()>& confine) const {
  return SpawnProcess(command, [&] {
    confine();
    setrlimit(RLIMIT_NOFILE, &original_descriptor_limit_);
  });
}

}  // namespace retrial

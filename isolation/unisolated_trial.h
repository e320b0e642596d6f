#pragma once

#include "isolation/isolation_manager.h"
#include "isolation/trust_stores.h"

namespace retrial {

/// A trial without isolation. Only clients that honour the proxy variables reach the mock.
class UnisolatedTrial : public TrialIsolation {
 public:
  UnisolatedTrial(const IsolationOptions& options, const TrustStores& trust_stores)
      : options_(options), trust_stores_(trust_stores), directory_(options.shared_directory) {}

  const Path& GetPrivateDirectory() const override { return directory_.path(); }
  std::string OpenPorts(IsolationCallbacks callbacks) override;
  pid_t StartCommand(Command command) override;
  int GetPollDescriptor() const override { return -1; }
  void HandlePendingEvents() override {}
  Path ResolvePath(const Path& path) const override { return options_.working_directory / path; }
  std::vector<std::string> ListWrittenFiles(size_t) const override { return {}; }

 private:
  const IsolationOptions& options_;
  const TrustStores& trust_stores_;
  TemporaryDirectory directory_;
  std::string url_;
};

}  // namespace retrial

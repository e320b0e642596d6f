#pragma once

#include <functional>
#include <set>
#include <string>

#include "isolation/isolation_manager.h"

namespace retrial {

/// Reports each denied target once, up to kMaxTargetsPerKind for each kind of operation.
class DenialReporter {
 public:
  explicit DenialReporter(std::function<void(const DeniedOperation&)> on_denied)
      : on_denied_(std::move(on_denied)) {}

  void ReportConnection(const std::string& target) {
    ReportOnce({BlockedOperationKind::kConnection, target}, connections_);
  }
  void ReportTraffic(const std::string& target) {
    ReportOnce({BlockedOperationKind::kTraffic, target}, traffic_);
  }
  void ReportWrite(const std::string& target) {
    ReportOnce({BlockedOperationKind::kWrite, target}, writes_);
  }

 private:
  static constexpr size_t kMaxTargetsPerKind = 100;

  void ReportOnce(const DeniedOperation& operation, std::set<std::string>& reported_targets) {
    if (reported_targets.size() < kMaxTargetsPerKind &&
        reported_targets.insert(operation.target).second) {
      on_denied_(operation);
    }
  }

  std::function<void(const DeniedOperation&)> on_denied_;
  std::set<std::string> connections_;
  std::set<std::string> traffic_;
  std::set<std::string> writes_;
};

}  // namespace retrial

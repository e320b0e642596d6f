#pragma once

#include "checks/evaluator.h"
#include "net/event_loop.h"
#include "reports/evidence/publish.h"

namespace retrial {

/// The findings of one check for one client.
struct ViolationCounter {
  int64_t count = 0;
  Duration latest_at{};
  std::string latest_text;  ///< The route and summary of the latest finding.
};

/// Evaluates events as they occur, so that verdicts are available at any time and include the
/// events that journal rotation has removed.
class SessionEvaluator {
 public:
  /// Indexed by client name, then by check id.
  using ViolationTable =
      std::map<std::string, std::map<std::string, ViolationCounter, std::less<>>>;

  /// `loop` must outlive the evaluator.
  SessionEvaluator(const EventLoop& loop, AuditRecord record, Policy policy);
  SessionEvaluator(const SessionEvaluator&) = delete;

  void OnEvent(const Event& event) { evaluator_.OnEvent(event); }
  /// Returns the verdicts as if the traffic had ended after the last event.
  Report BuildReport(Duration wall_duration) const;

  /// Changes to it affect the next `BuildReport`.
  AuditRecord& record() { return record_; }
  const ViolationTable& violations() const { return violations_; }

 private:
  AuditRecord record_;
  Policy policy_;
  Evaluator evaluator_;
  ViolationTable violations_;
};

}  // namespace retrial

#include "gameday/sinks/session_evaluator.h"

#include "base/text.h"

namespace retrial {

SessionEvaluator::SessionEvaluator(const EventLoop& loop, AuditRecord record, Policy policy)
    : record_(std::move(record)), policy_(std::move(policy)), evaluator_(record_, policy_) {
  // Live traffic has no planned end, so an intermediate report counts as finished.
  record_.is_finished = true;
  evaluator_.SetFindingListener([this, &loop](std::string_view check, const Finding& finding) {
    ViolationCounter& counter = violations_[finding.client][std::string(check)];
    ++counter.count;
    counter.latest_at = loop.Now();
    counter.latest_text.clear();
    Append(counter.latest_text, finding.route, ": ", finding.summary);
  });
}

Report SessionEvaluator::BuildReport(Duration wall_duration) const {
  Report report{.record = record_, .policy = policy_, .evaluation = evaluator_.BuildEvaluation()};
  report.record.wall_duration = wall_duration;
  return report;
}

}  // namespace retrial

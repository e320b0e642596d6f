#include "checks/framework/client_evaluator.h"

#include <algorithm>

#include "checks/registry.h"

namespace retrial {

ClientEvaluator ClientEvaluator::CreateForAudit(const AuditRecord& record, const Policy& policy) {
  return {record, policy, "", &CheckSpec::create_for_audit};
}

ClientEvaluator ClientEvaluator::CreateForTraffic(const AuditRecord& record, const Policy& policy,
                                                  const std::string& client) {
  return {record, policy, client, &CheckSpec::create_for_traffic};
}

ClientEvaluator::ClientEvaluator(const AuditRecord& record, const Policy& policy,
                                 const std::string& client, CheckFactory CheckSpec::* factory) {
  for (const std::string& id : record.checks) {
    const CheckSpec& spec = FindCheck(id);
    runners_.emplace_back(spec, (spec.*factory)(), record, policy, client);
    if (spec.scope != CheckScope::kCore) has_only_core_checks_ = false;
  }
}

void ClientEvaluator::StartTrial(const Trial& trial, const Baseline& baseline) {
  // The runners may still refer to the previous history, if its trial never ended.
  auto history = std::make_unique<TrialHistory>(trial, baseline);
  for (CheckRunner& runner : runners_) runner.StartTrial(*history);
  history_ = std::move(history);
}

void ClientEvaluator::OnAuditAttempt(const Attempt& attempt) {
  const AttemptPtr retained = MakeRetainedCopy(attempt);
  for (CheckRunner& runner : runners_) runner.OnAttempt(retained);
  history_->AddAttempt(retained);
}

void ClientEvaluator::OnTrafficAttempt(const Attempt& attempt,
                                       RecurringRequestSet& recurring_requests,
                                       const FindingListener& listener) {
  const RetryDetector::RetryMatch match =
      retry_detector_.ObserveAttempt(attempt, recurring_requests);
  // Most traffic is a first attempt that succeeds, which cannot affect a core check.
  const bool is_plain_success = attempt.response_class == ResponseClass::kOk &&
                                !attempt.is_injected && !match.follows_failure;
  if (is_plain_success && std::exchange(has_seen_plain_success_, true) && has_only_core_checks_) {
    return;
  }

  std::shared_ptr<Attempt> copy = MakeRetainedCopy(attempt);
  copy->call = match.call;
  const AttemptPtr retained = std::move(copy);
  for (CheckRunner& runner : runners_) runner.OnAttempt(retained, match.ambiguity);
  history_->AddAttempt(retained);
  for (CheckRunner& runner : runners_) runner.FlushViolations(listener);
}

void ClientEvaluator::OnEvent(const Event& event) {
  if (const auto* commit = std::get_if<LateCommit>(&event)) {
    for (CheckRunner& runner : runners_) runner.OnLateCommit(*commit);
  }
  history_->AddEvent(event);
}

void ClientEvaluator::EndTrial(TrialResult& result, const FindingListener& listener) {
  for (CheckRunner& runner : runners_) {
    const Outcome outcome = runner.EndTrial(listener);
    if (outcome == Outcome::kSkipped) continue;
    Outcome& worst_outcome = result.outcomes[std::string(runner.spec().id)];
    worst_outcome = std::max(worst_outcome, outcome);
  }
}

bool ClientEvaluator::IsTrialSettled() const {
  return history_->has_injected_fault() && std::ranges::all_of(runners_, &CheckRunner::IsSettled);
}

void ClientEvaluator::EvictStaleEntries() {
  retry_detector_.EvictStaleEntries();
  history_->EvictStaleEntries();
  for (CheckRunner& runner : runners_) runner.EvictStaleEntries();
}

std::vector<Verdict> ClientEvaluator::BuildVerdicts(
    const std::function<std::vector<std::string>(const CheckSpec&)>& list_inconclusive_reasons)
    const {
  const std::optional<std::string> route = retry_detector_.FindRouteWithUndetectableRetries();
  std::vector<Verdict> verdicts;
  verdicts.reserve(runners_.size());
  for (const CheckRunner& runner : runners_) {
    std::vector<std::string> reasons = list_inconclusive_reasons(runner.spec());
    if (route && runner.PassDependsOnRetryDetection()) {
      reasons.push_back(*route +
                        " was refused and then sent with other contents, which may be "
                        "new work or a retry whose body changes");
    }
    verdicts.push_back(runner.BuildVerdict(std::move(reasons)));
  }
  return verdicts;
}

}  // namespace retrial

#include "checks/evaluator.h"

#include <algorithm>
#include <format>

#include "base/text.h"
#include "checks/framework/client_evaluator.h"
#include "checks/framework/coverage.h"
#include "checks/registry.h"

namespace retrial {
namespace {

constexpr size_t kMaxClientCount = 256;
constexpr int64_t kMaxTrackedFailureCount = 8192;  ///< Over all clients.
constexpr size_t kMaxBlockedOperationCount = 50;

/// The worst of the clients' verdicts at `check_index`, with the findings of all clients.
Verdict MergeClientVerdicts(const std::map<std::string, std::vector<Verdict>>& clients,
                            size_t check_index, const AuditRecord& record) {
  std::optional<Verdict> worst;
  std::vector<Finding> findings;
  int64_t finding_count = 0;
  bool is_waived = true;
  for (const auto& [client, verdicts] : clients) {
    const Verdict& verdict = verdicts[check_index];
    if (!worst || verdict.outcome > worst->outcome) worst = verdict;
    findings.append_range(verdict.findings);
    finding_count += verdict.finding_count;
    if (verdict.outcome >= Outcome::kInconclusive) is_waived = is_waived && verdict.is_waived;
  }
  worst->findings = std::move(findings);
  worst->finding_count = finding_count;
  worst->is_waived = worst->is_waived && is_waived;
  RankFindings(*worst, record);
  return *worst;
}

std::string DescribeIncompleteTrials(std::vector<std::string> names) {
  constexpr size_t kMaxListedCount = 3;
  const size_t trial_count = names.size();
  names.resize(std::min(trial_count, kMaxListedCount));
  return std::format("the journal is missing or partial for {}: {}{}",
                     FormatCount(trial_count, "trial"), Join(names, ", "),
                     trial_count > kMaxListedCount ? " and more" : "");
}

/// A check that pools its trials identifies the failed ones only in its verdict.
void MarkFailedTrials(Evaluation& evaluation) {
  for (const Verdict& verdict : evaluation.verdicts) {
    for (const Finding& finding : verdict.findings) {
      for (TrialResult& result : evaluation.trials) {
        if (result.trial.name == finding.trial) result.outcomes[verdict.id] = Outcome::kFail;
      }
    }
  }
}

}  // namespace

class Evaluator::State {
 public:
  State(const AuditRecord& record, const Policy& policy) : record_(record), policy_(policy) {}

  void OnEvent(const Event& event) {
    if (const auto* started = std::get_if<TrialStarted>(&event)) return StartTrial(started->trial);
    if (current_result_ == nullptr) return;
    if (const auto* attempt = std::get_if<Attempt>(&event)) return OnAttempt(*attempt);
    if (const auto* match = std::get_if<ConfigMatch>(&event)) {
      return coverage_.AddConfigMatch(*match, current_result_->trial);
    }
    if (const auto* blocked = std::get_if<BlockedOperation>(&event)) {
      RecordBlockedOperation(*blocked);
    }
    if (std::holds_alternative<RunStarted>(event)) {
      current_result_->run_count += current_result_->trial.copy_count;
    }
    for (auto& [client, evaluator] : clients_) evaluator.OnEvent(event);
    if (const auto* ended = std::get_if<TrialEnded>(&event)) EndTrial(*ended);
  }

  bool IsTrialSettled() const {
    return current_result_ != nullptr && current_result_->trial.kind == TrialKind::kAudit &&
           clients_.begin()->second.IsTrialSettled();
  }

  void SetFindingListener(FindingListener listener) { listener_ = std::move(listener); }

  Evaluation BuildEvaluation() const {
    Evaluation evaluation{.trials = ListTrialResults(), .blocked_operations = blocked_operations_};
    AddVerdicts(evaluation);
    MarkFailedTrials(evaluation);
    evaluation.outcome =
        record_.is_finished && !record_.fatal_diagnostic ? Outcome::kPass : Outcome::kInconclusive;
    coverage_.AmendEvaluation(evaluation);
    for (const Verdict& verdict : evaluation.verdicts) {
      if (!verdict.is_required || verdict.is_waived) continue;
      evaluation.outcome = std::max(evaluation.outcome, verdict.outcome);
    }
    if (!record_.failure.empty()) evaluation.outcome = Outcome::kFail;
    return evaluation;
  }

 private:
  void StartTrial(const Trial& trial) {
    current_result_ = &(results_by_trial_[trial.name] = {.trial = trial});
    if (clients_.empty() && trial.kind != TrialKind::kTraffic) {
      clients_.emplace("", ClientEvaluator::CreateForAudit(record_, policy_));
    }
    for (auto& [client, evaluator] : clients_) evaluator.StartTrial(trial, record_.baseline);
  }

  void OnAttempt(const Attempt& attempt) {
    ++current_result_->attempt_count;
    current_result_->injected_fault_count += attempt.is_injected;
    coverage_.AddAttempt(attempt, current_result_->trial);
    if (current_result_->trial.kind != TrialKind::kTraffic) {
      return clients_.begin()->second.OnAuditAttempt(attempt);
    }
    GetOrCreateClient(attempt.client).OnTrafficAttempt(attempt, recurring_requests_, listener_);
    if (attempt.response_class != ResponseClass::kOk) ++tracked_failure_count_;
    while (tracked_failure_count_ > kMaxTrackedFailureCount) EvictFromBusiestClient();
  }

  ClientEvaluator& GetOrCreateClient(const std::string& client) {
    if (const auto found = clients_.find(client); found != clients_.end()) return found->second;
    const std::string name = clients_.size() < kMaxClientCount ? client : "(other clients)";
    auto position = clients_.find(name);
    if (position == clients_.end()) {
      position =
          clients_.emplace(name, ClientEvaluator::CreateForTraffic(record_, policy_, name)).first;
      position->second.StartTrial(current_result_->trial, record_.baseline);
    }
    return position->second;
  }

  /// Choosing the busiest client keeps its retry storm from evicting the state of the others.
  void EvictFromBusiestClient() {
    const auto get_failure_count = [](const auto& entry) { return entry.second.GetFailureCount(); };
    ClientEvaluator& busiest = std::ranges::max_element(clients_, {}, get_failure_count)->second;
    tracked_failure_count_ -= busiest.GetFailureCount();
    busiest.EvictStaleEntries();
    tracked_failure_count_ += busiest.GetFailureCount();
  }

  void EndTrial(const TrialEnded& ended) {
    current_result_->is_complete = true;
    current_result_->end = ended;
    for (auto& [client, evaluator] : clients_) evaluator.EndTrial(*current_result_, listener_);
    current_result_ = nullptr;
  }

  void RecordBlockedOperation(const BlockedOperation& operation) {
    if (blocked_operations_.size() < kMaxBlockedOperationCount &&
        !std::ranges::contains(blocked_operations_, operation.target, &BlockedOperation::target)) {
      blocked_operations_.push_back(operation);
    }
  }

  std::vector<TrialResult> ListTrialResults() const {
    std::vector<TrialResult> results;
    for (size_t index = 0; index < record_.trials.size(); ++index) {
      if (!IsInShard(record_, index)) continue;
      const Trial& trial = record_.trials[index];
      const auto found = results_by_trial_.find(trial.name);
      results.push_back(found == results_by_trial_.end() ? TrialResult{.trial = trial}
                                                         : found->second);
      if (const ControlCall* call = record_.baseline.FindCall(trial.target.value_or(-1))) {
        results.back().route = call->route;
      }
    }
    return results;
  }

  /// The reasons why the check cannot pass, whatever the journals contain.
  std::vector<std::string> ListInconclusiveReasons(const CheckSpec& spec,
                                                   const std::vector<TrialResult>& results) const {
    if (record_.fatal_diagnostic) return {"no trial could run"};
    std::vector<std::string> reasons;
    reasons.reserve(record_.missing_calls.size() + 1);
    for (const std::string& call : record_.missing_calls) {
      reasons.push_back(std::format("the job never made the expected call {}", call));
    }
    std::vector<std::string> incomplete_trials;
    const std::vector<std::string> owners = GetTrialOwningChecks({std::string(spec.id)});
    for (const TrialResult& result : results) {
      const Trial& trial = result.trial;
      const bool is_needed = trial.kind == TrialKind::kScenario ||
                             std::ranges::find_first_of(trial.checks, owners) != trial.checks.end();
      if (is_needed && !result.is_complete) incomplete_trials.push_back(trial.name);
    }
    if (!incomplete_trials.empty()) {
      reasons.push_back(DescribeIncompleteTrials(std::move(incomplete_trials)));
    }
    return reasons;
  }

  void AddVerdicts(Evaluation& evaluation) const {
    const auto list_reasons = [&](const CheckSpec& spec) {
      return ListInconclusiveReasons(spec, evaluation.trials);
    };
    for (const auto& [client, evaluator] : clients_) {
      if (evaluator.is_traffic())
        evaluation.clients[client] = evaluator.BuildVerdicts(list_reasons);
    }
    if (clients_.empty()) {
      evaluation.verdicts =
          ClientEvaluator::CreateForAudit(record_, policy_).BuildVerdicts(list_reasons);
    } else if (clients_.size() == 1 || evaluation.clients.empty()) {
      evaluation.verdicts = clients_.begin()->second.BuildVerdicts(list_reasons);
    } else {
      for (size_t index = 0; index < record_.checks.size(); ++index) {
        evaluation.verdicts.push_back(MergeClientVerdicts(evaluation.clients, index, record_));
      }
    }
  }

  const AuditRecord& record_;
  const Policy& policy_;
  FindingListener listener_;
  Coverage coverage_{record_};
  /// By client name. An audit has one entry, whose name is empty.
  std::map<std::string, ClientEvaluator, std::less<>> clients_;
  std::map<std::string, TrialResult> results_by_trial_;
  TrialResult* current_result_ = nullptr;
  std::vector<BlockedOperation> blocked_operations_;
  RecurringRequestSet recurring_requests_;
  int64_t tracked_failure_count_ = 0;
};

Evaluator::Evaluator(const AuditRecord& record, const Policy& policy)
    : state_(std::make_unique<State>(record, policy)) {}
Evaluator::~Evaluator() = default;

void Evaluator::OnEvent(const Event& event) { state_->OnEvent(event); }
bool Evaluator::IsTrialSettled() const { return state_->IsTrialSettled(); }
void Evaluator::SetFindingListener(FindingListener listener) {
  state_->SetFindingListener(std::move(listener));
}
Evaluation Evaluator::BuildEvaluation() const { return state_->BuildEvaluation(); }

std::vector<std::string> GetEnabledChecks(const Policy& policy, bool all) {
  std::vector<std::string> checks;
  for (const auto& [id, level] : policy.checks) {
    if (level == CheckLevel::kRequired || (all && level == CheckLevel::kAdvisory)) {
      checks.push_back(id);
    }
  }
  return checks;
}

}  // namespace retrial

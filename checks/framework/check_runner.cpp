#include "checks/framework/check_runner.h"

#include <algorithm>
#include <format>
#include <set>

#include "checks/analysis/route_glob.h"
#include "checks/registry.h"

namespace retrial {
namespace {

constexpr size_t kMaxFindingsPerVerdict = 10;
constexpr size_t kMaxFindingsPerTrial = 20;
constexpr size_t kMaxFindingsPerClient = 3;
constexpr Duration kFindingRateLimitInterval = 100ms;

/// Why a repeated request is not evidence of a retry. The text follows the route in a sentence.
std::string_view DescribeAmbiguity(RetryAmbiguity ambiguity) {
  return ambiguity == RetryAmbiguity::kOtherSender
             ? "came again after a failure, but perhaps from another process at that address; "
               "name each with a Retrial-Client header"
             : "came again after a failure, but this client also sends it as new work";
}

bool IsCoreTrial(const Trial& trial) {
  return std::ranges::any_of(GetAllChecks(), [&](const CheckSpec& spec) {
    return spec.scope == CheckScope::kCore && std::ranges::contains(trial.checks, spec.id);
  });
}

/// Whether `scope` includes a trial that was not planned for the check.
bool IncludesOtherTrial(CheckScope scope, const Trial& trial) {
  if (trial.kind == TrialKind::kControl) return false;
  if (trial.kind != TrialKind::kAudit) return scope != CheckScope::kOwnTrials;
  return scope == CheckScope::kCore && IsCoreTrial(trial);
}

std::optional<Waiver> FindWaiver(const AuditRecord& record, std::string_view check,
                                 std::string_view route) {
  if (record.waivers.empty()) return std::nullopt;
  const std::string run_date = std::format("{:%F}", record.started_at);
  for (const Waiver& waiver : record.waivers) {
    if (waiver.check == check && waiver.expiry_date >= run_date &&
        MatchesRouteGlob(waiver.route, route)) {
      return waiver;
    }
  }
  return std::nullopt;
}

std::vector<std::string> ListNewlyWrittenFiles(const TrialHistory& history) {
  std::vector<std::string> files;
  if (!history.end()) return files;
  for (const std::string& file : history.end()->written_files) {
    if (!std::ranges::contains(history.baseline().written_files, file)) files.push_back(file);
  }
  return files;
}

}  // namespace

CheckRunner::CheckRunner(const CheckSpec& spec, std::unique_ptr<Check> check,
                         const AuditRecord& record, const Policy& policy, std::string client)
    : spec_(&spec),
      record_(&record),
      policy_(&policy),
      client_(std::move(client)),
      check_(std::move(check)) {}

void CheckRunner::StartTrial(const TrialHistory& history) {
  const bool is_planned = std::ranges::contains(history.trial().checks, spec_->id);
  context_.reset();
  if (!is_planned && !IncludesOtherTrial(spec_->scope, history.trial())) return;
  context_ = std::make_unique<CheckContext>(history, *record_, *policy_,
                                            is_planned || history.is_traffic());
  check_->OnTrialStart(history);
}

void CheckRunner::OnAttempt(const AttemptPtr& attempt, RetryAmbiguity ambiguity) {
  if (!context_) return;
  CheckContext& context = *context_;
  const Outcome previous_outcome = context.outcome_;
  last_attempt_at_ = attempt->answered_at;
  if (last_finding_ && last_attempt_at_ < last_finding_at_ + kFindingRateLimitInterval) {
    context.rate_limited_route_ = last_finding_->route;
  }
  check_->OnAttempt(attempt, context);
  context.rate_limited_route_.reset();

  if (context.pending_violations_.empty() && context.rate_limited_count_ == 0) return;
  if (ambiguity <= check_->GetMaxRetryAmbiguity()) return;
  context.pending_violations_.clear();
  context.rate_limited_count_ = 0;
  context.outcome_ = previous_outcome;
  context.MarkInconclusive(std::format("{} {}", attempt->route, DescribeAmbiguity(ambiguity)));
}

void CheckRunner::OnLateCommit(const LateCommit& commit) {
  if (context_) check_->OnLateCommit(commit, *context_);
}

Outcome CheckRunner::EndTrial(const FindingListener& listener) {
  if (!context_) return Outcome::kSkipped;
  const TrialHistory& history = context_->history();
  check_->OnTrialEnd(*context_);
  const bool lacks_fault = !history.has_injected_fault() && !history.is_traffic();
  if (history.end()->stop_reason == StopReason::kSetupFailed) {
    context_->MarkInconclusive("the set-up command failed, or the service never became ready");
  } else if (lacks_fault && history.trial().copy_count == 1) {
    context_->MarkInconclusive("its fault never fired, because no request matched it");
  }
  if (lacks_fault && context_->outcome_ == Outcome::kPass) context_->outcome_ = Outcome::kSkipped;
  FlushViolations(listener);

  const std::unique_ptr<CheckContext> context = std::move(context_);
  if (context->outcome_ == Outcome::kInconclusive) {
    const std::string& reason = context->inconclusive_reason_;
    inconclusive_reasons_.push_back(
        history.is_traffic() ? reason : std::format("{}: {}", history.trial().name, reason));
  }
  outcome_ = std::max(outcome_, context->outcome_);
  return context->outcome_;
}

void CheckRunner::FlushViolations(const FindingListener& listener) {
  if (!context_) return;
  for (; context_->rate_limited_count_ > 0; --context_->rate_limited_count_) {
    CountFinding(*last_finding_, listener);
  }
  if (context_->pending_violations_.empty()) return;
  std::set<std::string_view> routes;
  for (const CheckContext::PendingViolation& violation : context_->pending_violations_) {
    if (!routes.insert(violation.route).second) continue;
    const bool is_kept =
        routes.size() <= kMaxFindingsPerTrial &&
        (!context_->history().is_traffic() || CanKeepTrafficFinding(violation.route));
    AddFinding(violation, is_kept, listener);
  }
  context_->pending_violations_.clear();
}

void CheckRunner::AddFinding(const CheckContext::PendingViolation& violation, bool is_kept,
                             const FindingListener& listener) {
  const TrialHistory& history = context_->history();
  ViolationDescription description;
  if (is_kept || listener) description = violation.describe();
  Finding finding{.trial = history.trial().name,
                  .client = client_,
                  .route = violation.route,
                  .summary = std::move(description.summary),
                  .cause = std::move(description.cause),
                  .fix = std::move(description.fix),
                  .waiver = FindWaiver(*record_, spec_->id, violation.route)};
  if (history.is_traffic()) {
    last_finding_ = finding;
    last_finding_at_ = last_attempt_at_;
  }
  if (is_kept) history.BuildTimeline(description.evidence, finding);
  if (description.lists_written_files) finding.written_files = ListNewlyWrittenFiles(history);
  CountFinding(finding, listener);
  if (!is_kept) return;
  if (description.is_root_cause) {
    root_cause_index_by_route_.try_emplace(finding.route, findings_.size());
  }
  findings_.push_back(std::move(finding));
}

void CheckRunner::CountFinding(const Finding& finding, const FindingListener& listener) {
  ++finding_count_;
  unwaived_count_ += !finding.waiver;
  if (listener) listener(spec_->id, finding);
}

bool CheckRunner::CanKeepTrafficFinding(const std::string& route) const {
  return findings_.size() < kMaxFindingsPerClient &&
         !std::ranges::contains(findings_, route, &Finding::route);
}

bool CheckRunner::PassDependsOnRetryDetection() const {
  const Outcome outcome = context_ ? context_->outcome_ : outcome_;
  return outcome == Outcome::kPass && check_->GetMaxRetryAmbiguity() < RetryAmbiguity::kOtherSender;
}

bool CheckRunner::IsSettled() const {
  return !context_ || context_->outcome_ == Outcome::kFail || !check_->CanStillFail(*context_);
}

void CheckRunner::ApplyRootCauses(std::vector<Finding>& findings) const {
  for (Finding& finding : findings) {
    const auto root_cause = root_cause_index_by_route_.find(finding.route);
    if (root_cause == root_cause_index_by_route_.end()) continue;
    finding.cause = findings_[root_cause->second].cause;
    finding.fix = findings_[root_cause->second].fix;
  }
}

Verdict CheckRunner::BuildVerdict(std::vector<std::string> inconclusive_reasons) const {
  Verdict verdict{.id = std::string(spec_->id),
                  .title = std::string(spec_->title),
                  .is_required = policy_->GetCheckLevel(spec_->id) == CheckLevel::kRequired,
                  .outcome = outcome_,
                  .findings = findings_,
                  .finding_count = finding_count_};
  ApplyRootCauses(verdict.findings);

  std::vector<std::string> reasons = std::move(inconclusive_reasons);
  if (auto reason = check_->FindMissingEvidence(*record_)) reasons.push_back(*std::move(reason));
  // Sorted, so that the verdict does not depend on the order of the trials.
  const auto trial_reasons = reasons.insert_range(reasons.end(), inconclusive_reasons_);
  std::sort(trial_reasons, reasons.end());
  if (context_ && context_->history().is_traffic()) {
    verdict.outcome = context_->outcome_;
    if (verdict.outcome == Outcome::kInconclusive) {
      reasons.push_back(context_->inconclusive_reason_);
    }
  }
  if (!reasons.empty()) verdict.outcome = std::max(verdict.outcome, Outcome::kInconclusive);
  check_->SummarizeVerdict(verdict, *policy_);
  if (record_->mode != RunMode::kAudit && spec_->scope == CheckScope::kOwnTrials) {
    verdict.summary = "traffic alone cannot answer this; an audit can";
  }

  // A check that pools its trials added its findings in SummarizeVerdict().
  int64_t unwaived_count = unwaived_count_;
  for (Finding& finding : std::span(verdict.findings).subspan(findings_.size())) {
    finding.waiver = FindWaiver(*record_, spec_->id, finding.route);
    unwaived_count += !finding.waiver;
    ++verdict.finding_count;
  }
  if (verdict.outcome == Outcome::kFail) {
    // A waiver covers findings, but not a trial that could not be evaluated.
    verdict.is_waived = unwaived_count == 0 && reasons.empty();
    RankFindings(verdict, *record_);
  } else if (!reasons.empty()) {
    verdict.summary = reasons.front();
    reasons.erase(reasons.begin());
  }
  reasons.resize(std::min(reasons.size(), kMaxFindingsPerVerdict));
  for (const std::string& reason : reasons) verdict.notes.push_back("inconclusive: " + reason);
  return verdict;
}

void RankFindings(Verdict& verdict, const AuditRecord& record) {
  std::vector<Finding>& findings = verdict.findings;
  const auto get_trial_index = [&](const Finding& finding) {
    return std::ranges::find(record.trials, finding.trial, &Trial::name) - record.trials.begin();
  };
  std::ranges::stable_sort(findings, {}, get_trial_index);

  // Each key is: whether it is waived, its rank within its route, and its index.
  std::vector<std::tuple<bool, int, size_t>> sort_keys;
  sort_keys.reserve(findings.size());
  std::map<std::string, int> count_by_route;
  for (size_t index = 0; index < findings.size(); ++index) {
    const Finding& finding = findings[index];
    sort_keys.emplace_back(finding.waiver.has_value(), count_by_route[finding.route]++, index);
  }
  std::ranges::sort(sort_keys);
  sort_keys.resize(std::min(sort_keys.size(), kMaxFindingsPerVerdict));

  std::vector<Finding> ranked;
  ranked.reserve(sort_keys.size());
  for (const auto& key : sort_keys) ranked.push_back(std::move(findings[std::get<size_t>(key)]));
  findings = std::move(ranked);
  if (findings.empty()) return;
  verdict.summary = std::format("{}: {}", findings.front().route, findings.front().summary);
}

}  // namespace retrial

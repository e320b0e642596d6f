#include "checks/backoff/pooled_delay_check.h"

#include <algorithm>
#include <format>

#include "base/text.h"

namespace retrial {

Outcome PooledDelayCheck::GroupResult::GetOutcome() const {
  using enum Conclusion;
  if (conclusion == kViolated) return Outcome::kFail;
  return conclusion == kSatisfied || conclusion == kSingleRetry ? Outcome::kPass
                                                                : Outcome::kInconclusive;
}

void PooledDelayCheck::OnAttempt(const AttemptPtr& attempt, CheckContext& context) {
  series_.AddAttempt(attempt, context.history());
}

void PooledDelayCheck::OnTrialEnd(CheckContext& context) {
  const RetryDelaySeries delays = series_.GetDelays();
  if (delays.empty()) return;
  context.MarkApplicable();
  const Trial& trial = context.history().trial();
  TrialGroup& group = groups_[{*trial.target, trial.scenario}];
  group.delays_by_trial[trial.name] = delays;
  if (group.delays_by_trial.begin()->first != trial.name) return;

  const std::vector<AttemptPtr>& attempts = series_.attempts();
  group.retry_after_text = attempts.front()->retry_after_text;
  group.example = {.trial = trial.name, .route = attempts.front()->route};
  std::vector<EvidenceRef> evidence;
  evidence.reserve(delays.size());
  for (size_t index = 0; index < delays.size(); ++index) {
    evidence.push_back({attempts[index + 1]->id, "after " + FormatDuration(delays[index])});
  }
  context.history().BuildTimeline(evidence, group.example);
}

void PooledDelayCheck::SummarizeVerdict(Verdict& verdict, const Policy& policy) const {
  if (verdict.outcome == Outcome::kSkipped) verdict.summary = "no call was retried";
  std::optional<GroupResult> worst;
  for (const auto& [key, trials] : groups_) {
    SampleGroup group{.retry_after_text = trials.retry_after_text,
                      .total_group_count = groups_.size()};
    for (const auto& [trial, delays] : trials.delays_by_trial) group.series.push_back(delays);
    if (group.retry_after_text.empty()) verdict.retry_delays.append_range(group.series);

    const GroupResult result = EvaluateGroup(group, policy);
    const ViolationDescription& description = result.description;
    if (!worst || result.GetOutcome() > worst->GetOutcome()) worst = result;
    if (result.conclusion == Conclusion::kViolated) {
      Finding& finding = verdict.findings.emplace_back(trials.example);
      finding.summary = description.summary;
      finding.cause = description.cause;
      finding.fix = description.fix;
    } else if (result.conclusion != worst->conclusion || !result.fit.HasSameForm(worst->fit)) {
      verdict.notes.push_back(std::format("{}: {}", trials.example.route, description.summary));
    }
  }
  if (!worst) return;
  verdict.summary = worst->description.summary;
  verdict.outcome = std::max(verdict.outcome, worst->GetOutcome());
}

PooledDelayCheck::GroupResult PooledDelayCheck::MakeTooFewTrialsResult(const SampleGroup& group) {
  return {Conclusion::kTooFewTrials,
          {.summary = std::format("only {} retried, which is too few to tell",
                                  FormatCount(group.series.size(), "run"))}};
}

}  // namespace retrial

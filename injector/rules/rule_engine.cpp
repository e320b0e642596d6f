#include "injector/rules/rule_engine.h"

#include <algorithm>

#include "calls/request_fingerprint.h"

namespace retrial {
namespace {

bool AppliesInRun(const Rule& rule, int run) {
  return rule.run == RunFilter::kAny || (rule.run == RunFilter::kFirst) == (run == 1);
}

bool RuleMatches(const Rule& rule, const MatchInput& input) {
  const RequestMatcher& match = rule.match;
  if (!AppliesInRun(rule, input.attempt.run) || (match.matches_only_target && !input.is_target)) {
    return false;
  }
  if (!match.kinds.empty() && !std::ranges::contains(match.kinds, input.attempt.kind)) return false;
  return match.MatchesRequest(input.request, input.operation);
}

int64_t ComputeWaitKey(const Attempt& attempt) {
  return static_cast<int64_t>(
      HashCombine(HashCombine(attempt.call, attempt.credential), attempt.client));
}

std::shared_ptr<const Step> MakeRejectionStep(Step step, Duration retry_after) {
  step.retry_after = std::chrono::ceil<std::chrono::seconds>(retry_after);
  // An HTTP date would round `retry_after` up a second time.
  if (step.retry_after_format != RetryAfterFormat::kDialect) {
    step.retry_after_format = RetryAfterFormat::kSeconds;
  }
  step.commit = CommitMode::kNever;
  return std::make_shared<Step>(std::move(step));
}

}  // namespace

RuleEngine::RuleEngine(Scenario scenario, uint64_t seed, Duration tolerance)
    : scenario_(std::make_shared<Scenario>(std::move(scenario))),
      index_(scenario_->rules),
      rule_states_(scenario_->rules.size()),
      random_(seed),
      tolerance_(tolerance) {}

FaultDecision RuleEngine::SelectFault(const MatchInput& input) {
  const Duration now = input.attempt.arrived_at;
  FaultDecision decision;
  const EnforcedWait* wait =
      has_enforced_waits_ ? enforced_waits_.Find(ComputeWaitKey(input.attempt)) : nullptr;
  if (wait != nullptr && now + tolerance_ < wait->expires_at) {
    decision.step = MakeRejectionStep(*wait->step, wait->expires_at - now);
    return decision;
  }
  for (const int index : index_.FindCandidates(input.request, input.operation)) {
    const Rule& rule = scenario_->rules[index];
    RuleState& state = rule_states_[index];
    if (state.step_use_count > 0 &&
        rule.script[state.step_index].repeat_until == input.attempt.kind) {
      state.AdvanceStep();
    }
    if (!RuleMatches(rule, input) || !IsActive(rule, state, now)) continue;
    decision.step = ApplyLimits(rule, state, now, decision);
    if (decision.step) break;
    if (const Step* step = TakeStep(rule, state, now)) {
      // The aliasing constructor keeps the scenario alive while the step is in use.
      if (step->DiffersFromNormalService()) decision.step = {scenario_, step};
      break;
    }
  }
  return decision;
}

bool RuleEngine::IsActive(const Rule& rule, RuleState& state, Duration now) {
  if (!state.first_matched_at) state.first_matched_at = now;
  if (++state.match_count < rule.from_call || now < *state.first_matched_at + rule.start_delay) {
    return false;
  }
  if (!state.activated_at) state.activated_at = now;
  if (rule.active_duration && now >= *state.activated_at + *rule.active_duration) return false;
  // The output of std::bernoulli_distribution differs between standard libraries, and a seed must
  // select the same requests on all of them.
  return rule.probability >= 1 || static_cast<double>(random_() >> 11) * 0x1p-53 < rule.probability;
}

std::shared_ptr<const Step> RuleEngine::ApplyLimits(const Rule& rule, RuleState& state,
                                                    Duration now, FaultDecision& decision) {
  if (rule.max_concurrent_requests) {
    if (state.concurrency_token.use_count() > *rule.max_concurrent_requests) {
      return MakeRejectionStep({.response = {.status = 503}}, 1s);
    }
    decision.concurrency_slots.push_back(state.concurrency_token);
  }
  if (!rule.rate_limit) return nullptr;
  if (!state.limiter) state.limiter.emplace(*rule.rate_limit);
  RateLimiter::Decision admission = state.limiter->AdmitRequest(now);
  decision.headers = std::move(admission.headers);
  if (!admission.retry_after) return nullptr;
  return MakeRejectionStep({.response = {.status = 429}}, *admission.retry_after);
}

const Step* RuleEngine::TakeStep(const Rule& rule, RuleState& state, Duration now) {
  while (state.step_index < rule.script.size()) {
    const Step& step = rule.script[state.step_index];
    if (state.step_use_count++ == 0) state.step_started_at = now;
    if (step.repeat_duration && now >= state.step_started_at + *step.repeat_duration) {
      state.AdvanceStep();
      continue;
    }
    if (!step.repeat_duration && !step.repeat_until && state.step_use_count >= step.repeat_count) {
      state.AdvanceStep();
    }
    return &step;
  }
  return nullptr;
}

void RuleEngine::RecordRetryAfter(const Attempt& attempt, const std::shared_ptr<const Step>& step) {
  if (!step->enforces_retry_after || !attempt.retry_after) return;
  has_enforced_waits_ = true;
  enforced_waits_[ComputeWaitKey(attempt)] = {attempt.answered_at + *attempt.retry_after, step};
}

bool RuleEngine::WillBreakUpload(const MatchInput& input) const {
  for (size_t index = 0; index < rule_states_.size(); ++index) {
    const Rule& rule = scenario_->rules[index];
    const RuleState& state = rule_states_[index];
    if (state.step_index >= rule.script.size() || !RuleMatches(rule, input)) continue;
    const bool is_certain = rule.probability >= 1 && state.match_count + 1 >= rule.from_call &&
                            rule.start_delay == 0s && !rule.active_duration;
    return is_certain && rule.script[state.step_index].fault == Fault::kBreakUpload;
  }
  return false;
}

bool RuleEngine::TakeConnectionRefusal(bool target_is_next, int run, Duration now) {
  for (size_t index = 0; index < rule_states_.size(); ++index) {
    const Rule& rule = scenario_->rules[index];
    RuleState& state = rule_states_[index];
    if (state.step_index >= rule.script.size() || !AppliesInRun(rule, run)) continue;
    if (rule.script[state.step_index].fault != Fault::kRefuseConnection) continue;
    if ((rule.match.matches_only_target && !target_is_next) || !IsActive(rule, state, now)) {
      continue;
    }
    RuleState next_state = state;
    const Step* step = TakeStep(rule, next_state, now);
    if (step == nullptr || step->fault != Fault::kRefuseConnection) continue;
    state = next_state;
    return true;
  }
  return false;
}

}  // namespace retrial

#include "runner/planning/trial_planner.h"

#include <algorithm>
#include <expected>
#include <format>
#include <set>

#include "base/text.h"
#include "runner/planning/call_names.h"

namespace retrial {
namespace {

/// Returns the checks that are inconclusive if the faults of a user's scenario are never injected.
std::vector<std::string> InferExercisedChecks(const Scenario& scenario) {
  std::set<std::string> checks;
  for (const Rule& rule : scenario.rules) {
    for (const Step& step : rule.script) {
      if (step.retry_after) {
        checks.insert("retry-after-obeyed");
      } else if (step.error_kind == ErrorKind::kCredential ||
                 step.error_kind == ErrorKind::kPermission ||
                 ClassifyStatus(step.response.status) == ResponseClass::kAuth) {
        checks.insert("auth-not-retried");
      } else if (step.fault == Fault::kKill ||
                 (step.commit != CommitMode::kNever && step.DiffersFromNormalService())) {
        checks.insert("writes-not-duplicated");
      } else if (step.DiffersFromNormalService()) {
        checks.insert("stops-are-loud");
      }
    }
  }
  return {checks.begin(), checks.end()};
}

class TrialPlanner {
 public:
  TrialPlanner(const CallCatalog& catalog, const Baseline& baseline,
               const TrialPlanOptions& options)
      : calls_(catalog.calls()),
        routes_(catalog.routes()),
        baseline_(baseline),
        options_(options) {}

  TrialPlan BuildPlan() {
    const std::vector<CallId> targets = ChooseTargets();
    for (const CallId target : targets) {
      for (const Scenario& scenario : options_.built_in_scenarios) {
        const std::vector<std::string>& checks = scenario.target_selector->checks;
        if (std::ranges::find_first_of(checks, options_.check_ids) == checks.end()) continue;
        AddTargetedTrials(target, scenario, TrialKind::kAudit);
      }
    }
    for (const Scenario& scenario : options_.user_scenarios) {
      if (!scenario.target_selector) {
        AddTrial("scenario." + MakeSlug(scenario.name), scenario, TrialKind::kScenario,
                 std::nullopt);
        continue;
      }
      for (const CallId target : targets) AddTargetedTrials(target, scenario, TrialKind::kScenario);
    }
    return std::move(plan_);
  }

 private:
  const Attempt& GetAttempt(CallId call) const { return calls_[call].observation.attempt; }

  std::vector<CallId> ChooseTargets() {
    std::map<std::pair<std::string, bool>, std::vector<CallId>> similar_calls;
    std::map<std::string, std::string> skip_reasons;
    for (CallId id = 0; id < std::ssize(calls_); ++id) {
      const ControlCall& call = baseline_.calls[id];
      if (!IsWork(call.kind)) {
        skip_reasons[call.route] = std::format("{} calls are not targets", GetWireName(call.kind));
      } else if (!call.is_always_made) {
        skip_reasons[call.route] =
            "a call on this route failed in a control run, or occurred in only one";
      } else {
        similar_calls[{call.route, call.is_streamed}].push_back(id);
      }
    }
    for (const auto& [route, reason] : skip_reasons)
      plan_.skipped_trials.push_back({route, reason});

    std::set<CallId> targets;
    for (const auto& [route, ids] : similar_calls) {
      targets.insert({ids.front(), ids[ids.size() / 2], ids.back()});
      last_on_route_.insert(ids.back());
      if (ids.size() <= 3) continue;
      plan_.skipped_trials.push_back(
          {route.first,
           std::format("of {} similar calls, only the first, the middle and the last are "
                       "targets",
                       ids.size())});
    }
    return {targets.begin(), targets.end()};
  }

  bool HasEarlierCall(CallId target,
                      const std::function<bool(const ObservedRequest&)>& predicate) const {
    return std::ranges::any_of(std::span(calls_).first(target), predicate,
                               &CallCatalog::Call::observation);
  }

  /// Whether `target` is the first of at least `kMinSeriesLength` calls on its route. With
  /// `must_be_distinct`, identical calls count as one.
  bool StartsSeries(CallId target, bool must_be_distinct) const {
    constexpr size_t kMinSeriesLength = 5;
    std::set<CallId> calls;
    for (const CallId id : routes_.at(calls_[target].route).calls) {
      calls.insert(must_be_distinct ? calls_[id].group : id);
    }
    return calls.size() >= kMinSeriesLength && *calls.begin() == target;
  }

  bool IsSafeToRepeat(CallId target) const {
    const Attempt& attempt = GetAttempt(target);
    return attempt.kind != CallKind::kWrite || !attempt.idempotency_key.empty() ||
           IsOneOf(attempt.method, {"PUT", "DELETE"}) || !attempt.messages.empty();
  }

  /// Resolves each `from_call: target` by counting the calls of the rule's kinds before `target`.
  Scenario ResolveFromCall(CallId target, Scenario scenario) const {
    for (Rule& rule : scenario.rules) {
      const std::vector<CallKind>& kinds = rule.match.kinds;
      for (CallId id = 0; rule.starts_at_target && id < target; ++id) {
        rule.from_call += kinds.empty() || std::ranges::contains(kinds, GetAttempt(id).kind);
      }
    }
    return scenario;
  }

  /// Whether the job had an unsettled queue message when it made the call `target`.
  bool IsProcessingMessage(CallId target) const {
    int64_t unsettled_count = 0;
    for (CallId id = 0; id < target; ++id) {
      for (const MessageEvent& event : GetAttempt(id).messages) {
        unsettled_count += event.action == MessageAction::kDelivered ? 1 : -1;
      }
    }
    return unsettled_count > 0 && GetAttempt(target).messages.empty();
  }

  /// The error is the reason for skipping the trial.
  std::expected<void, std::string_view> CheckPrecondition(Precondition precondition,
                                                          CallId target) const {
    const ObservedRequest& observed = calls_[target].observation;
    const auto require = [](bool is_met,
                            std::string_view reason) -> std::expected<void, std::string_view> {
      if (is_met) return {};
      return std::unexpected(reason);
    };
    switch (precondition) {
      case Precondition::kResponseBody:
        return require(observed.response_has_body, "the response has no body");
      case Precondition::kStream:
        return require(observed.attempt.is_streamed, "the response is not a stream");
      case Precondition::kRequestBody:
        return require(observed.attempt.body_size > 0, "the request has no body");
      case Precondition::kReusedConnection:
        return require(observed.attempt.is_connection_reused, "the call uses a new connection");
      case Precondition::kDialectWaitHint:
        return require(observed.has_dialect_wait_hint,
                       "this API has no API-specific retry delay hint");
      case Precondition::kQuota:
        return require(observed.has_quota, "this API has no error for an exhausted quota");
      case Precondition::kToolCall:
        return require(HasEarlierCall(target, &ObservedRequest::offers_tools),
                       "no model requested this call");
      case Precondition::kBatch:
        return require(StartsSeries(target, true), "the call does not start a batch");
      case Precondition::kSteadyTraffic:
        return require(StartsSeries(target, false), "the call does not start steady traffic");
      case Precondition::kSafeRepeat:
        return require(IsSafeToRepeat(target), "the write is not safe to repeat");
      case Precondition::kNoKey:
        return require(observed.attempt.idempotency_key.empty(),
                       "a 409 is retryable for a write with an idempotency key");
      case Precondition::kQueue:
        return require(IsProcessingMessage(target), "the call does not process a queue message");
      case Precondition::kFleet:
        return require(options_.fleet_size > 1, "it needs --fleet");
      case Precondition::kIsolation:
        return require(options_.is_isolated, "it needs isolation");
    }
    return {};
  }

  void AddTargetedTrials(CallId target, const Scenario& scenario, TrialKind kind) {
    const TargetSelector& selector = *scenario.target_selector;
    if (!std::ranges::contains(selector.kinds, baseline_.calls[target].kind)) return;
    if (selector.scope == TargetScope::kJob && planned_scenarios_.contains(scenario.name)) return;
    if (selector.scope == TargetScope::kRoute && !last_on_route_.contains(target)) return;
    const std::string name = baseline_.calls[target].name + "." + MakeSlug(scenario.name);
    for (const Precondition precondition : selector.preconditions) {
      const auto result = CheckPrecondition(precondition, target);
      if (!result) return plan_.skipped_trials.push_back({name, std::string(result.error())});
    }
    if (options_.is_service && (scenario.copy_count > 1 || RequiresFleet(scenario))) {
      return plan_.skipped_trials.push_back({name, "only one copy of a service is started"});
    }
    planned_scenarios_.insert(scenario.name);
    for (int repetition = 0; repetition < selector.repeat_count; ++repetition) {
      AddTrial(name, ResolveFromCall(target, scenario), kind, target);
    }
  }

  static bool RequiresFleet(const Scenario& scenario) {
    return scenario.target_selector &&
           std::ranges::contains(scenario.target_selector->preconditions, Precondition::kFleet);
  }

  void AddTrial(const std::string& name, const Scenario& scenario, TrialKind kind,
                std::optional<CallId> target) {
    const int use_count = ++name_use_counts_[name];
    Trial trial{.name = use_count == 1 ? name : std::format("{}.{}", name, use_count),
                .kind = kind,
                .scenario = scenario.name,
                .description = scenario.description,
                .checks = scenario.target_selector ? scenario.target_selector->checks
                                                   : std::vector<std::string>(),
                .target = target,
                .copy_count = RequiresFleet(scenario) ? options_.fleet_size : scenario.copy_count};
    if (trial.checks.empty()) trial.checks = InferExercisedChecks(scenario);
    plan_.trial_specs.push_back({trial, scenario, 0s, RequiresFleet(scenario)});
  }

  const std::vector<CallCatalog::Call>& calls_;
  const std::map<std::string, CallCatalog::RouteEntry>& routes_;
  const Baseline& baseline_;
  const TrialPlanOptions& options_;
  TrialPlan plan_;
  std::map<std::string, int> name_use_counts_;
  std::set<std::string> planned_scenarios_;
  std::set<CallId> last_on_route_;
};

}  // namespace

TrialPlan PlanTrials(const CallCatalog& catalog, const Baseline& baseline,
                     const TrialPlanOptions& options) {
  return TrialPlanner(catalog, baseline, options).BuildPlan();
}

}  // namespace retrial

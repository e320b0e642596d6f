#include "scenarios/scenario.h"

#include <algorithm>
#include <boost/json/serialize.hpp>
#include <format>

#include "base/text.h"
#include "scenarios/policy.h"

namespace retrial {

namespace {

constexpr int64_t kMaxCountSetting = 1'000'000'000;

KeyValueList ReadHeaders(const Yaml& yaml) {
  constexpr std::string_view kNameCharacters =
      "abcdefghijklmnopqrstuvwxyz0123456789!#$%&'*+-.^_`|~";
  KeyValueList headers;
  for (const auto& [name, value] : yaml.GetEntries()) {
    const std::string text(value ? Trim(value.GetText()) : "");
    const std::string lowercase_name = ToLower(name);
    if (lowercase_name.empty() ||
        lowercase_name.find_first_not_of(kNameCharacters) != std::string::npos) {
      value.ThrowError(std::format("'{}' is not a header name", name), "use letters, digits and -");
    }
    if (text.find_first_of(std::string_view("\r\n\0", 3)) != std::string::npos) {
      value.ThrowError(std::format("the header '{}' has a line break", name),
                       "keep it on one line");
    }
    if (IsOneOf(lowercase_name, {"content-length", "transfer-encoding"})) {
      value.ThrowError(std::format("Retrial sets '{}' itself", name),
                       "remove it; 'fault: half-body' sends less than it announces");
    }
    headers.emplace_back(name, text);
  }
  return headers;
}

/// Without a `commit` key, a step commits only if it delivers a complete 2xx response.
CommitMode ReadCommitMode(const Yaml& yaml, const Step& step) {
  if (yaml && yaml.GetText() == "late") return CommitMode::kLate;
  if (yaml) return yaml.GetBool() ? CommitMode::kFirst : CommitMode::kNever;
  const bool is_delivered = step.fault == Fault::kNone || step.fault == Fault::kDribble;
  return is_delivered && !step.ReturnsError() && step.response.status < 300 ? CommitMode::kFirst
                                                                            : CommitMode::kNever;
}

void RejectContradictions(const Yaml& yaml, const Step& step) {
  const bool has_response = step.response.status != 0 || step.error_kind || step.response.body;
  constexpr Fault kFaultsWithoutResponse[] = {Fault::kSilence, Fault::kReset,
                                              Fault::kClose,   Fault::kBreakUpload,
                                              Fault::kKill,    Fault::kRefuseConnection};
  if (has_response && std::ranges::contains(kFaultsWithoutResponse, step.fault)) {
    yaml["fault"].ThrowError(std::format("'fault: {}' sends no response", GetWireName(step.fault)),
                             "put the response in a separate step");
  }
  if (step.error_kind && step.response.status != 0) {
    yaml["refuse"].ThrowError("'refuse' cannot be combined with 'status'",
                              "remove 'refuse' or 'status'");
  }
  if (step.retry_after && !step.error_kind && step.response.status == 0) {
    yaml["retry_after"].ThrowError("'retry_after' needs a status", "add 'status: 429'");
  }
  for (const std::string_view key : {"retry_after_form", "enforce"}) {
    if (!yaml[key] || step.retry_after) continue;
    yaml[key].ThrowError(std::format("'{}' needs 'retry_after'", key), "add 'retry_after: 7s'");
  }
  if ((yaml["times"] && (step.repeat_duration || step.repeat_until)) ||
      (step.repeat_duration && step.repeat_until)) {
    yaml.ThrowError("'times', 'for' and 'until' cannot be combined", "keep one of them");
  }
  if (step.fault_duration && !IsStall(step.fault) && step.fault != Fault::kDribble) {
    yaml["lasting"].ThrowError(
        "'lasting' needs the fault silence, stream-stall, stream-heartbeats or dribble",
        "use 'delay' to delay a response, or 'for' to repeat a step");
  }
}

TargetSelector ReadTargetSelector(const Yaml& yaml) {
  yaml.RequireKnownKeys({"at", "needs", "checks", "each", "repeat"});
  TargetSelector selector;
  for (const Yaml& check : yaml["checks"].GetItems()) selector.checks.push_back(ReadCheckId(check));
  for (const Yaml& kind : yaml["at"].GetItems()) selector.kinds.push_back(kind.GetEnum<CallKind>());
  if (selector.kinds.empty()) {
    selector.kinds = {CallKind::kRead, CallKind::kWrite, CallKind::kInference};
  }
  for (const Yaml& precondition : yaml["needs"].GetItems()) {
    selector.preconditions.push_back(precondition.GetEnum<Precondition>());
  }
  if (yaml["each"]) selector.scope = yaml["each"].GetEnum<TargetScope>();
  if (yaml["repeat"]) selector.repeat_count = yaml["repeat"].GetInteger(1, 100);
  return selector;
}

}  // namespace

RateLimit ReadRateLimit(const Yaml& yaml) {
  yaml.RequireKnownKeys({"requests", "per", "burst", "kind", "penalty"});
  RateLimit limit{.request_count = yaml.GetRequired("requests").GetInteger(1, kMaxCountSetting),
                  .period = yaml.GetRequired("per").GetDuration()};
  if (limit.period < 1ms) yaml["per"].ThrowError("'per' must be at least 1ms", "write 'per: 1s'");
  limit.burst = yaml["burst"] ? yaml["burst"].GetInteger(1, kMaxCountSetting) : limit.request_count;
  if (yaml["kind"]) limit.kind = yaml["kind"].GetEnum<LimiterKind>();
  if (yaml["penalty"]) limit.penalty = yaml["penalty"].GetDuration();
  return limit;
}

FixedResponse ReadFixedResponse(const Yaml& yaml) {
  FixedResponse response{.headers = ReadHeaders(yaml["headers"])};
  if (yaml["status"]) response.status = yaml["status"].GetInteger(200, 599);
  if (const Yaml body = yaml["body"]) {
    response.body =
        body.IsMap() || body.IsList() ? boost::json::serialize(body.ToJsonValue()) : body.GetText();
  }
  return response;
}

bool Step::DiffersFromNormalService() const {
  return error_kind || response.status != 0 || response.body || !response.headers.empty() ||
         delay > 0s || fault != Fault::kNone || commit != CommitMode::kFirst;
}

Step ReadStep(const Yaml& yaml) {
  if (yaml && !yaml.IsMap() && !yaml.IsList() && ToLower(yaml.GetText()) == "ok") return {};
  yaml.RequireKnownKeys({"status", "headers", "body", "refuse", "retry_after", "retry_after_form",
                         "enforce", "delay", "fault", "lasting", "commit", "times", "for",
                         "until"});
  Step step{.response = ReadFixedResponse(yaml)};
  if (yaml["refuse"]) step.error_kind = yaml["refuse"].GetEnum<ErrorKind>();
  if (yaml["retry_after"]) step.retry_after = yaml["retry_after"].GetDuration();
  if (yaml["retry_after_form"]) {
    step.retry_after_format = yaml["retry_after_form"].GetEnum<RetryAfterFormat>();
  }
  if (yaml["enforce"]) step.enforces_retry_after = yaml["enforce"].GetBool();
  if (yaml["delay"]) step.delay = yaml["delay"].GetDuration();
  if (yaml["fault"]) step.fault = yaml["fault"].GetEnum<Fault>();
  if (yaml["lasting"]) step.fault_duration = yaml["lasting"].GetDuration();
  if (yaml["for"]) step.repeat_duration = yaml["for"].GetDuration();
  if (yaml["until"]) step.repeat_until = yaml["until"].GetEnum<CallKind>();
  if (const Yaml times = yaml["times"]) {
    step.repeat_count = ToLower(times.GetText()) == "forever"
                            ? Step::kForever
                            : times.GetInteger(1, kMaxCountSetting);
  }
  step.commit = ReadCommitMode(yaml["commit"], step);
  RejectContradictions(yaml, step);
  return step;
}

Rule ReadRule(const Yaml& yaml) {
  yaml.RequireKnownKeys({"match", "script", "rate_limit", "shed_above", "from_call", "run",
                         "probability", "after", "for"});
  Rule rule{.match = ReadRuleMatcher(yaml)};
  for (const Yaml& step : yaml["script"].GetItems()) {
    if (!rule.script.empty() && rule.script.back().repeat_count == Step::kForever) {
      step.ThrowError("this step is never reached", "the step before it has 'times: forever'");
    }
    rule.script.push_back(ReadStep(step));
  }
  if (yaml["rate_limit"]) rule.rate_limit = ReadRateLimit(yaml["rate_limit"]);
  if (yaml["shed_above"])
    rule.max_concurrent_requests = yaml["shed_above"].GetInteger(0, kMaxCountSetting);
  if (rule.script.empty() && !rule.rate_limit && !rule.max_concurrent_requests) {
    yaml.ThrowError("this rule does nothing", "add a script, such as 'script: [{status: 503}]'");
  }
  if (const Yaml from = yaml["from_call"]) {
    rule.starts_at_target = ToLower(from.GetText()) == "target";
    if (!rule.starts_at_target) rule.from_call = from.GetInteger(1, kMaxCountSetting);
  }
  if (yaml["run"]) rule.run = yaml["run"].GetEnum<RunFilter>();
  if (yaml["probability"]) rule.probability = yaml["probability"].GetFraction();
  if (yaml["after"]) rule.start_delay = yaml["after"].GetDuration();
  if (yaml["for"]) rule.active_duration = yaml["for"].GetDuration();
  return rule;
}

Scenario ReadScenario(const Yaml& yaml) {
  yaml.RequireKnownKeys({"name", "description", "rules", "aim", "east_of_utc", "keep_alive",
                         "model_repeats_tools", "drain_queue", "copies"});
  Scenario scenario;
  scenario.name =
      yaml["name"] ? yaml["name"].GetText() : Path(yaml.location().file).stem().string();
  if (yaml["description"]) scenario.description = Trim(yaml["description"].GetText());
  if (yaml["aim"]) scenario.target_selector = ReadTargetSelector(yaml["aim"]);
  for (const Yaml& rule : yaml.GetRequired("rules").GetItems()) {
    scenario.rules.push_back(ReadRule(rule));
    if (scenario.rules.back().match.matches_only_target && !scenario.target_selector) {
      rule["match"]["call"].ThrowError("'call: target' needs 'aim'", "add 'aim: {at: write}'");
    }
    if (scenario.rules.back().starts_at_target && !scenario.target_selector) {
      rule["from_call"].ThrowError("'from_call: target' needs 'aim'", "add 'aim: {at: write}'");
    }
  }
  if (yaml["east_of_utc"]) scenario.is_east_of_utc = yaml["east_of_utc"].GetBool();
  if (yaml["keep_alive"]) scenario.allows_keep_alive = yaml["keep_alive"].GetBool();
  if (const Yaml repeats = yaml["model_repeats_tools"]) {
    scenario.model_repeats_tools = repeats.GetBool();
  }
  if (yaml["drain_queue"]) scenario.drains_queue = yaml["drain_queue"].GetBool();
  if (yaml["copies"]) scenario.copy_count = yaml["copies"].GetInteger(1, 1000);
  return scenario;
}

Duration Scenario::EstimateDuration() const {
  Duration total{};
  for (const Rule& rule : rules) {
    total += rule.active_duration.value_or(0s);
    for (const Step& step : rule.script) {
      total += step.delay + step.retry_after.value_or(0s) + step.repeat_duration.value_or(0s);
      if (IsStall(step.fault)) total += step.fault_duration.value_or(20s);
      if (step.repeat_count > 4) total += 30s;
    }
  }
  return total;
}

}  // namespace retrial

#include "scenarios/plan.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <set>

#include "base/text.h"

namespace retrial {
namespace {

constexpr size_t kMaxPhaseCount = 200;
constexpr size_t kMaxPhaseNameSize = 80;
constexpr Duration kMinPlanDuration = 100ms;

Duration ReadBoundedDuration(const Yaml& yaml, Duration max_duration) {
  const Duration duration = yaml.GetDuration();
  if (duration < kMinPlanDuration || duration > max_duration) {
    yaml.ThrowError(std::format("{} is too {}", Trim(yaml.GetText()),
                                duration > max_duration ? "long" : "short"),
                    std::format("write a duration from 100ms to {}", FormatDuration(max_duration)));
  }
  return duration;
}

RequestMatcher ReadPlanRoute(const Yaml& yaml) {
  RequestMatcher matcher = ReadRequestMatcher(yaml);
  if (matcher.matches_only_target) {
    yaml["call"].ThrowError("'call: target' applies only to a scenario's rules",
                            "match by method or path");
  }
  return matcher;
}

std::vector<RequestMatcher> ReadPlanRoutes(const Yaml& yaml) {
  std::vector<RequestMatcher> routes;
  for (const Yaml& route : yaml.GetNonEmptyItems()) routes.push_back(ReadPlanRoute(route));
  return routes;
}

BlastRadius ReadBlastRadius(const Yaml& yaml) {
  if (yaml && !yaml.IsMap() && !yaml.IsList()) return {.request_fraction = yaml.GetFraction()};
  yaml.RequireKnownKeys({"requests", "clients", "routes", "headers"}).RequireValues();
  BlastRadius radius{.routes = ReadPlanRoutes(yaml["routes"])};
  if (yaml["requests"]) radius.request_fraction = yaml["requests"].GetFraction();
  const Yaml clients = yaml["clients"];
  const bool is_fraction =
      clients && !clients.IsList() &&
      clients.GetText().find_first_not_of("0123456789.% ") == std::string::npos &&
      std::ranges::count(clients.GetText(), '.') <= 1;
  if (is_fraction) {
    radius.client_fraction = clients.GetFraction();
  } else {
    for (const Yaml& client : clients.GetNonEmptyItems()) {
      radius.clients.push_back(client.GetNonEmptyText());
    }
  }
  radius.headers.headers = ReadHeaderGlobs(yaml["headers"]);
  return radius;
}

Ratio ReadAmplification(const Yaml& yaml) {
  const std::string text(Trim(yaml.GetText()));
  for (const std::string_view suffix : {"x", "X", "×"}) {
    if (!text.ends_with(suffix)) continue;
    char* end = nullptr;
    const double factor = std::strtod(text.c_str(), &end);
    if (Trim(end) == suffix && factor >= 1 && factor <= 1000) return Ratio::FromDouble(factor);
  }
  return Ratio::FromDouble(yaml.GetNumber(1, 1000));
}

TrafficLimits ReadLimits(const Yaml& yaml, TrafficLimits limits) {
  yaml.RequireValues();
  const auto read_fraction = [&](std::string_view key, std::optional<Ratio>& limit) {
    if (yaml[key]) limit = Ratio::FromDouble(yaml[key].GetFraction());
  };
  read_fraction("error_rate", limits.error_rate);
  read_fraction("upstream_error_rate", limits.upstream_error_rate);
  read_fraction("throughput", limits.throughput);
  if (yaml["amplification"]) limits.amplification = ReadAmplification(yaml["amplification"]);
  if (yaml["window"]) {
    limits.window = ReadBoundedDuration(yaml["window"], TrafficLimits::kMaxWindow);
  }
  if (yaml["min_requests"])
    limits.min_request_count = yaml["min_requests"].GetInteger(1, 1'000'000'000);
  return limits;
}

std::string ReadHttpUrl(const Yaml& yaml) {
  std::string url(Trim(yaml.GetText()));
  if (!ToLower(url).starts_with("http://") && !ToLower(url).starts_with("https://")) {
    yaml.ThrowError("this is not an http:// or https:// address",
                    "write it like https://staging.example.com");
  }
  return url;
}

HealthProbe ReadHealthProbe(const Yaml& yaml) {
  if (!yaml.IsMap()) return {.url = ReadHttpUrl(yaml)};
  yaml.RequireKnownKeys({"url", "every", "timeout", "failures"});
  HealthProbe probe{.url = ReadHttpUrl(yaml.GetRequired("url"))};
  if (yaml["every"]) probe.interval = ReadBoundedDuration(yaml["every"], 5min);
  if (yaml["timeout"]) probe.timeout = ReadBoundedDuration(yaml["timeout"], 1min);
  if (yaml["failures"]) {
    probe.failure_threshold = static_cast<int>(yaml["failures"].GetInteger(1, 1000));
  }
  return probe;
}

void ReadAbort(const Yaml& yaml, GameDayPlan& plan) {
  yaml.RequireKnownKeys({"error_rate", "upstream_error_rate", "amplification", "window",
                         "min_requests", "probe", "cool_down"});
  const TrafficLimits limits = ReadLimits(yaml, {.min_request_count = 20});
  if (limits.error_rate || limits.upstream_error_rate || limits.amplification) {
    plan.abort_limits = limits;
  }
  if (yaml["probe"]) plan.probe = ReadHealthProbe(yaml["probe"]);
  if (yaml["cool_down"]) plan.cool_down = yaml["cool_down"].GetDuration();
}

/// Reads the shorthand form: one rule that applies for the whole phase.
std::optional<Rule> ReadShorthandRule(const Yaml& yaml) {
  Rule rule{.match = ReadRuleMatcher(yaml)};
  if (const Yaml inject = yaml["inject"]) {
    rule.script = {ReadStep(inject)};
    if (!rule.script.front().DiffersFromNormalService()) {
      inject.ThrowError("this injects nothing", "remove 'inject'");
    }
    for (const std::string_view key : {"times", "for", "until"}) {
      if (!inject[key]) continue;
      inject[key].ThrowError(
          std::format("'inject' lasts as long as its phase, and takes no '{}'", key),
          "use 'rules' for a script of several steps");
    }
    rule.script.front().repeat_count = Step::kForever;
  }
  if (yaml["rate_limit"]) rule.rate_limit = ReadRateLimit(yaml["rate_limit"]);
  if (yaml["shed_above"])
    rule.max_concurrent_requests = yaml["shed_above"].GetInteger(0, 1'000'000'000);
  if (yaml["probability"]) rule.probability = yaml["probability"].GetFraction();
  if (!rule.script.empty() || rule.rate_limit || rule.max_concurrent_requests) return rule;
  for (const std::string_view key : {"match", "probability"}) {
    if (!yaml[key]) continue;
    yaml[key].ThrowError(std::format("'{}' has no fault to go with", key),
                         "add 'inject: {status: 503}'");
  }
  return std::nullopt;
}

/// `directory` is `nullopt` for a button, which cannot refer to a scenario file.
Phase ReadPhase(const Yaml& yaml, const std::optional<Path>& directory) {
  std::vector<std::string_view> keys = {"name",        "description", "for",        "ramp",
                                        "ramp_down",   "inject",      "rate_limit", "shed_above",
                                        "probability", "match",       "rules",      "blast_radius"};
  if (directory) keys.emplace_back("scenario");
  yaml.RequireKnownKeys(keys).RequireValues();
  Phase phase{.name = std::string(Trim(yaml.GetRequired("name").GetText())),
              .duration = ReadBoundedDuration(yaml.GetRequired("for"), directory ? 24h : 1h),
              .blast_radius = ReadBlastRadius(yaml["blast_radius"]),
              .location = yaml.location()};
  if (phase.name.empty() || phase.name.size() > kMaxPhaseNameSize) {
    yaml["name"].ThrowError("'name' must have 1 to 80 bytes", "put the rest in 'description'");
  }
  if (yaml["description"]) phase.description = Trim(yaml["description"].GetText());
  for (const Yaml& rule : yaml["rules"].GetNonEmptyItems()) phase.rules.push_back(ReadRule(rule));
  if (directory && yaml["scenario"]) {
    const std::string name = yaml["scenario"].GetText();
    const bool is_file = std::filesystem::exists(*directory / name);
    const Scenario scenario = LoadScenario(is_file ? (*directory / name).string() : name);
    std::ranges::copy(TargetEveryCall(scenario).rules, std::back_inserter(phase.rules));
  }
  if (const std::optional<Rule> rule = ReadShorthandRule(yaml)) phase.rules.push_back(*rule);

  if (yaml["ramp"]) phase.ramp_up = yaml["ramp"].GetDuration();
  if (yaml["ramp_down"]) phase.ramp_down = yaml["ramp_down"].GetDuration();
  const Yaml ramp = yaml[yaml["ramp"] ? "ramp" : "ramp_down"];
  if (ramp && phase.IsFaultFree()) {
    ramp.ThrowError("there is no fault to ramp", "add 'inject', or remove it");
  }
  if (phase.ramp_up + phase.ramp_down > phase.duration) {
    ramp.ThrowError("the ramps are longer than the phase", "shorten them, or lengthen 'for'");
  }
  return phase;
}

void RequireUniqueName(const Yaml& yaml, const Phase& phase,
                       const std::vector<Phase>& previous_phases) {
  if (previous_phases.size() >= kMaxPhaseCount) {
    yaml.ThrowError("a plan can have at most 200 phases and 200 buttons", "split the plan");
  }
  if (std::ranges::count(previous_phases, phase.name, &Phase::name) == 0) return;
  yaml["name"].ThrowError(std::format("the name '{}' is taken", phase.name),
                          "use unique names, so that reports can distinguish them");
}

/// Inserts a fault-free phase for the steady-state check wherever `declared_phases` has none.
std::vector<Phase> InsertRecoveryPhases(const std::vector<Phase>& declared_phases, Duration window,
                                        Duration settle_duration, bool checks_between_phases) {
  std::set<std::string> names;
  for (const Phase& phase : declared_phases) names.insert(phase.name);
  std::vector<Phase> phases;
  const auto add_fault_free_phase = [&](const std::string& requested_name, Duration duration) {
    std::string name = requested_name;
    for (int suffix = 2; !names.insert(name).second; ++suffix) {
      name = std::format("{} {}", requested_name, suffix);
    }
    phases.push_back({.name = name, .duration = duration});
  };
  for (const Phase& phase : declared_phases) {
    if (!phase.IsFaultFree() && phases.empty()) {
      add_fault_free_phase("baseline", window);
    } else if (!phase.IsFaultFree() && checks_between_phases && !phases.back().IsFaultFree()) {
      add_fault_free_phase("after " + phases.back().name, settle_duration + window);
    }
    phases.push_back(phase);
  }
  if (!phases.back().IsFaultFree()) add_fault_free_phase("recovery", settle_duration + window);
  return phases;
}

void ReadSteadyState(const Yaml& yaml, GameDayPlan& plan) {
  yaml.RequireKnownKeys(
      {"error_rate", "amplification", "throughput", "window", "min_requests", "settle", "between"});
  const TrafficLimits limits = ReadLimits(yaml, {.error_rate = Ratio::FromDouble(0.05)});
  plan.steady_state = limits;
  plan.phases = InsertRecoveryPhases(plan.phases, limits.window,
                                     yaml["settle"] ? yaml["settle"].GetDuration() : limits.window,
                                     !yaml["between"] || yaml["between"].GetBool());
}

}  // namespace

Ratio Ratio::FromDouble(double value) { return {std::llround(value * kScale)}; }

double Phase::GetIntensityAt(Duration elapsed) const {
  if (IsFaultFree() || elapsed < 0s || elapsed >= duration) return 0;
  if (elapsed < ramp_up) return ToSeconds(elapsed) / ToSeconds(ramp_up);
  const Duration remaining = duration - elapsed;
  return remaining < ramp_down ? ToSeconds(remaining) / ToSeconds(ramp_down) : 1;
}

Duration GameDayPlan::GetTotalDuration() const {
  Duration total{};
  for (const Phase& phase : phases) total += phase.duration;
  return total;
}

Phase ReadButton(const Yaml& yaml) {
  Phase button = ReadPhase(yaml, std::nullopt);
  if (button.IsFaultFree())
    yaml.ThrowError("this fault does nothing", "add 'inject: {status: 503}'");
  return button;
}

std::vector<Phase> GetDefaultButtons() {
  constexpr const char* kButtons = R"(
    - {name: errors, for: 10s, inject: {status: 503}}
    - {name: throttle, for: 10s, inject: {status: 429, retry_after: 5s}}
    - {name: resets, for: 10s, inject: {fault: reset}}
    - {name: silence, for: 10s, inject: {fault: silence}}
    - {name: slow reads, for: 10s, match: {kind: [read, inference]}, inject: {delay: 3s}})";
  std::vector<Phase> buttons;
  for (const Yaml& button : Yaml::Parse(kButtons, "buttons").GetItems()) {
    buttons.push_back(ReadButton(button));
  }
  return buttons;
}

Scenario TargetEveryCall(Scenario scenario) {
  for (Rule& rule : scenario.rules) {
    if (!std::exchange(rule.match.matches_only_target, false) || !rule.match.kinds.empty()) {
      continue;
    }
    if (scenario.target_selector) rule.match.kinds = scenario.target_selector->kinds;
  }
  return scenario;
}

GameDayPlan ReadPlan(const Yaml& yaml, const Path& directory) {
  yaml.RequireKnownKeys({"name", "description", "upstream", "client_header", "blast_radius",
                         "duplicates_ok", "steady_state", "abort", "phases", "buttons"})
      .RequireValues();
  GameDayPlan plan{
      .name = yaml["name"] ? yaml["name"].GetText() : Path(yaml.location().file).stem().string(),
      .blast_radius = ReadBlastRadius(yaml["blast_radius"])};
  if (yaml["description"]) plan.description = Trim(yaml["description"].GetText());
  if (yaml["upstream"]) plan.upstream = ReadHttpUrl(yaml["upstream"]);
  if (yaml["client_header"]) plan.client_header = Trim(yaml["client_header"].GetText());
  for (const Yaml& route : yaml["duplicates_ok"].GetItems()) {
    plan.duplicate_tolerant_routes.push_back(ReadPlanRoute(route));
  }
  for (const Yaml& item : yaml.GetRequired("phases").GetNonEmptyItems()) {
    Phase phase = ReadPhase(item, directory);
    RequireUniqueName(item, phase, plan.phases);
    plan.phases.push_back(std::move(phase));
  }
  for (const Yaml& item : yaml["buttons"].GetItems()) {
    Phase button = ReadButton(item);
    RequireUniqueName(item, button, plan.buttons);
    plan.buttons.push_back(std::move(button));
  }
  if (!yaml["buttons"]) plan.buttons = GetDefaultButtons();
  if (yaml["steady_state"]) ReadSteadyState(yaml["steady_state"], plan);
  if (yaml["abort"]) ReadAbort(yaml["abort"], plan);
  return plan;
}

}  // namespace retrial

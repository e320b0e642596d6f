#pragma once

#include "scenarios/scenario.h"

namespace retrial {

/// A fixed-point number, which round-trips through JSON exactly.
struct Ratio {
  static constexpr double kScale = 1e6;

  int64_t millionths = 0;

  static Ratio FromDouble(double value);
  double value() const { return static_cast<double>(millionths) / kScale; }
};
template <>
struct WireFormat<Ratio> : WireFields<Ratio, WireField<"millionths", &Ratio::millionths>> {};

/// Thresholds on traffic, measured over `window`.
struct TrafficLimits {
  static constexpr Duration kMaxWindow = 5min;

  Duration window = 10s;
  int64_t min_request_count = 1;
  std::optional<Ratio> error_rate;           ///< Of all responses, including injected ones.
  std::optional<Ratio> upstream_error_rate;  ///< Of the responses without an injected fault.
  std::optional<Ratio> amplification;
  std::optional<Ratio> throughput;  ///< The minimum success rate, relative to the first phase.
};
template <>
struct WireFormat<TrafficLimits>
    : WireFields<TrafficLimits, WireField<"window", &TrafficLimits::window>,
                 WireField<"min_requests", &TrafficLimits::min_request_count>,
                 WireField<"error_rate", &TrafficLimits::error_rate>,
                 WireField<"upstream_error_rate", &TrafficLimits::upstream_error_rate>,
                 WireField<"amplification", &TrafficLimits::amplification>,
                 WireField<"throughput", &TrafficLimits::throughput>> {};

/// The requests that faults may apply to. A request must satisfy every member that is set.
struct BlastRadius {
  double request_fraction = 1;  ///< A fraction, sampled independently for each request.
  double client_fraction =
      1;  ///< A fraction, sampled once per client and equally on every replica.
  std::vector<std::string> clients;  ///< Globs over client names.
  std::vector<RequestMatcher> routes;
  RequestMatcher headers;

  /// Returns a label such as `25% of requests to POST /orders`; empty if nothing is excluded.
  std::string FormatLabel() const;
};

/// One phase of a game day, or the fault that a button fires.
struct Phase {
  std::string name;
  std::string description;
  Duration duration{};
  Duration ramp_up{};
  Duration ramp_down{};
  std::vector<Rule> rules;   ///< Empty for a fault-free phase.
  BlastRadius blast_radius;  ///< Intersected with the plan's blast radius.
  SourceLocation location;

  bool IsFaultFree() const { return rules.empty(); }
  /// Returns the fraction of the blast radius that `rules` apply to, at `elapsed` into the phase.
  double GetIntensityAt(Duration elapsed) const;
  /// `503 for 50% of requests, rising over 20s`
  std::string FormatLabel() const;
};

/// An external URL that must keep responding with a 2xx status.
struct HealthProbe {
  std::string url;
  Duration interval = 2s;
  Duration timeout = 2s;
  int failure_threshold = 3;  ///< Consecutive failures that abort the game day.
};

struct GameDayPlan {
  std::string name;
  std::string description;
  std::string upstream;       ///< Empty for the mock.
  std::string client_header;  ///< Empty for the default header.
  BlastRadius blast_radius;
  std::vector<RequestMatcher>
      duplicate_tolerant_routes;  ///< Routes on which a real upstream may write twice.

  /// If `steady_state` is set, a fault-free phase precedes, separates and follows the phases with
  /// faults; missing ones are inserted. The steady state is checked at the end of each.
  std::vector<Phase> phases;
  std::optional<TrafficLimits> steady_state;
  std::optional<TrafficLimits> abort_limits;
  std::optional<HealthProbe> probe;
  Duration cool_down = 5s;  ///< How long traffic is still measured after an abort.
  std::vector<Phase> buttons;

  Duration GetTotalDuration() const;
};

/// Scenario paths in `yaml` are relative to `directory`.
GameDayPlan ReadPlan(const Yaml& yaml, const Path& directory);

/// Reads a manually fired fault. It cannot refer to a file.
Phase ReadButton(const Yaml& yaml);
/// Returns the buttons for a plan without `buttons`. None of them can duplicate a write.
std::vector<Phase> GetDefaultButtons();

/// Makes `call: target` match every call of the selector's kinds, for modes without control runs.
Scenario TargetEveryCall(Scenario scenario);

/// `12%`, `0.5%`
std::string FormatPercentage(double fraction);

}  // namespace retrial

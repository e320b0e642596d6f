#pragma once

#include <map>

#include "scenarios/yaml.h"

namespace retrial {

enum class CheckLevel { kRequired, kAdvisory, kOff };
consteval auto GetWireNames(CheckLevel) {
  using enum CheckLevel;
  return MakeWireNames<CheckLevel>(
      {{"required", kRequired}, {"advisory", kAdvisory}, {"off", kOff}});
}

enum class Jitter { kAny, kAdded, kEqual, kFull };
consteval auto GetWireNames(Jitter) {
  using enum Jitter;
  return MakeWireNames<Jitter>(
      {{"any", kAny}, {"added", kAdded}, {"equal", kEqual}, {"full", kFull}});
}

/// A team's retry policy. The values come from policies/default.yaml, which documents each.
struct Policy {
  std::string name;
  std::string description;
  /// Every check id with its level, in report order.
  std::vector<std::pair<std::string, CheckLevel>> checks;

  struct Errors {
    std::vector<int> permanent;
    std::vector<int> transient;
    std::vector<int> unknown;
  } errors;

  struct TrialLimitsConfig {
    int max_attempts = 0;
    Duration max_agent_time{};
    Duration max_real_time{};
    Duration silence_duration{};
    Duration real_silence_duration{};
    Duration identical_call_timeout{};
    Duration rerun_delay{};
    Duration real_rerun_delay{};
  } trial_limits;

  struct Auth {
    int max_refreshes = 0;
    int max_dead_credential_calls = 0;
  } auth;

  struct RetryAfter {
    Duration tolerance{};
    double late_factor = 0;
    Duration late_margin{};
  } retry_after;

  struct Stops {
    bool exit_status_is_failure_signal = false;
  } stops;

  struct Retries {
    int max_attempts = 0;
    int max_unknown_attempts = 0;
    Duration max_time{};
    Duration timeout{};
  } retries;

  struct Backoff {
    double growth = 0;
    Duration base{};  ///< Zero for any.
    Duration cap{};
    Jitter jitter = Jitter::kAny;
    double noise_fraction = 0;
    Duration noise{};
  } backoff;

  struct Breaker {
    Duration outage{};
    double error_rate = 0;  ///< For an additional, partial outage; zero for none.
    Duration pause{};
    int probe_count = 0;
  } breaker;

  CheckLevel GetCheckLevel(std::string_view check) const;
};

/// The policies that ship with Retrial, `default` first.
std::vector<Policy> GetBuiltInPolicies();

/// Loads a built-in policy by name, or a file. A file without `extends` extends `default`.
Policy LoadPolicy(const std::string& name_or_file);
Policy ReadPolicy(const Yaml& yaml);

/// Reads a check id. The valid ids are those that the default policy lists.
std::string ReadCheckId(const Yaml& yaml);

/// Returns YAML with every setting, so that it loads identically even if the defaults change.
std::string SerializePolicy(const Policy& policy);

}  // namespace retrial

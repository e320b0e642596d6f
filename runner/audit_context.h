#pragma once

#include "calls/call_catalog.h"
#include "journal/redactor.h"
#include "net/certificate_authority.h"
#include "runner/trial/trial_clock.h"
#include "scenarios/job.h"
#include "scenarios/policy.h"

namespace retrial {

/// Receives each event of one trial. Returns true once no later event can change a verdict.
using EarlyStopPredicate = std::function<bool(const Event&)>;

/// The state that all trials of an audit share. Each supervisor has its own forked copy.
struct AuditContext {
  const Job& job;
  const Policy& policy;
  Redactor& redactor;
  CertificateAuthority& authority;
  Path output_directory;
  uint64_t seed = 0;
  TrialClockFactory make_clock;
  /// Replaces the real-time limit of a control run.
  std::optional<Duration> control_real_time_limit;

  // Set after the control runs.
  CallCatalog catalog;
  Duration control_duration{};  ///< On the agent's clock.
  Duration control_wall_duration{};
  std::function<EarlyStopPredicate()> make_early_stop_predicate;
};

}  // namespace retrial

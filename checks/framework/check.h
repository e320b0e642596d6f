#pragma once

#include <memory>

#include "calls/retry_detector.h"
#include "checks/framework/check_context.h"

namespace retrial {

/// A pure fold over the events of many trials. Its state must be bounded, and its verdict must not
/// depend on the order of the trials.
class Check {
 public:
  virtual ~Check() = default;

  /// Resets the per-trial state.
  virtual void OnTrialStart(const TrialHistory& /*history*/) {}
  /// Called before `attempt` is added to `context.history()`.
  virtual void OnAttempt(const AttemptPtr& /*attempt*/, CheckContext& /*context*/) {}
  virtual void OnLateCommit(const LateCommit& /*commit*/, CheckContext& /*context*/) {}
  /// May never be called for live traffic.
  virtual void OnTrialEnd(CheckContext& /*context*/) {}
  /// Whether a later event of this trial could still cause a violation. A trial on the real clock
  /// is stopped early when this is false for every check.
  virtual bool CanStillFail(const CheckContext& /*context*/) const { return true; }

  /// In live traffic, a violation by a more ambiguous retry makes the check inconclusive instead.
  virtual RetryAmbiguity GetMaxRetryAmbiguity() const { return RetryAmbiguity::kNone; }
  /// In live traffic, evicts the calls that have had no attempt since the previous eviction.
  virtual void EvictStaleEntries() {}

  /// The reason, if any, why the run as a whole cannot decide the check.
  virtual std::optional<std::string> FindMissingEvidence(const AuditRecord& /*record*/) const {
    return std::nullopt;
  }

  /// Sets the summary of a pass or a skip. `verdict.outcome` arrives as the maximum over the
  /// trials. A check that pools its trials sets the outcome and adds its findings here.
  virtual void SummarizeVerdict(Verdict& verdict, const Policy& policy) const = 0;
};

/// Which trials a check evaluates.
enum class CheckScope {
  kOwnTrials,   ///< Only those planned for it.
  kAnyTraffic,  ///< Also the user's scenarios, `serve` and game days.
  kCore,        ///< Also those, and the trials of every core check.
};

/// Each check class declares this as `kMetadata`.
struct CheckMetadata {
  std::string_view id;
  std::string_view title;
  CheckScope scope = CheckScope::kOwnTrials;
  /// It can fail in another core check's trial, so those trials run even if it is selected alone.
  bool needs_all_core_trials = false;
  /// Its verdict depends on the mock's record counts, and so on each route's write settings.
  bool counts_records = false;
};

using CheckFactory = std::unique_ptr<Check> (*)();

struct CheckSpec : CheckMetadata {
  CheckFactory create_for_audit = nullptr;
  CheckFactory create_for_traffic = nullptr;
};

/// `TrafficCheck` replaces `AuditCheck` in `serve` and game days, which have no control run.
template <std::derived_from<Check> AuditCheck, std::derived_from<Check> TrafficCheck = AuditCheck>
CheckSpec MakeCheckSpec() {
  return {AuditCheck::kMetadata,
          []() -> std::unique_ptr<Check> { return std::make_unique<AuditCheck>(); },
          []() -> std::unique_ptr<Check> { return std::make_unique<TrafficCheck>(); }};
}

}  // namespace retrial

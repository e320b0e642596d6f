#pragma once

#include <map>

#include "journal/audit_record.h"

namespace retrial {

/// In increasing severity. A combined outcome is the maximum of its parts.
enum class Outcome { kSkipped, kPass, kInconclusive, kFail };
consteval auto GetWireNames(Outcome) {
  using enum Outcome;
  return MakeWireNames<Outcome>(
      {{"skipped", kSkipped}, {"pass", kPass}, {"inconclusive", kInconclusive}, {"fail", kFail}});
}

/// One line of a finding's timeline.
struct TimelineEntry {
  Event event;             ///< An attempt has only the fields of MakeRetainedCopy().
  std::string annotation;  ///< Set on the evidence for the finding: `the rerun made a new key`.
};

/// One way in which a check failed, with its evidence.
struct Finding {
  std::string trial;
  std::string client;
  std::string route;
  std::string summary;  ///< `told to wait 130s, back after 0.4s`
  std::string cause;    ///< The most likely cause.
  std::string fix;
  std::vector<TimelineEntry> timeline;  ///< In time order.
  int64_t omitted_entry_count = 0;      ///< Entries removed to shorten `timeline`.
  /// The files that a stopped job wrote and the control run did not.
  std::vector<std::string> written_files;
  std::optional<Waiver> waiver;
};

/// The delays before successive retries of one call that keeps failing.
using RetryDelaySeries = std::vector<Duration>;

struct Verdict {
  std::string id;
  std::string title;  ///< `Auth errors are not retried`
  bool is_required = false;
  Outcome outcome = Outcome::kSkipped;
  /// It failed, and an unexpired waiver covers every finding, so the exit status ignores it.
  bool is_waived = false;
  std::string summary;
  std::vector<std::string> notes;
  /// At most ten: unwaived findings first, and one per route before a second on any route.
  std::vector<Finding> findings;
  int64_t finding_count = 0;
  std::vector<RetryDelaySeries> retry_delays;  ///< For plotting.
};

/// The result of one planned trial.
struct TrialResult {
  Trial trial;
  std::string route;         ///< Of the target call, if any.
  bool is_complete = false;  ///< Its journal ends with TrialEnded.
  int64_t attempt_count = 0;
  int64_t injected_fault_count = 0;
  int run_count = 0;  ///< How often the agent was started.
  TrialEnded end;
  /// By check id, for each check that did not skip it.
  std::map<std::string, Outcome> outcomes;
};

/// The result of evaluating a run's journals under a policy.
struct Evaluation {
  /// Over the required checks: pass, fail or inconclusive. A run that was interrupted, or lacks a
  /// journal, is never a pass.
  Outcome outcome = Outcome::kInconclusive;
  std::vector<Verdict> verdicts;
  std::vector<TrialResult> trials;                   ///< In plan order, control runs first.
  std::vector<BlockedOperation> blocked_operations;  ///< One per target, up to a limit.
  std::vector<Diagnostic> diagnostics;  ///< About configuration that matched no request.
  /// For live traffic: the verdicts of each client, by name.
  std::map<std::string, std::vector<Verdict>> clients;
};

}  // namespace retrial

#pragma once

#include <map>

#include "checks/analysis/trial_history.h"

namespace retrial {

/// A write that was applied more often than in the control run.
struct DuplicateWrite {
  CallId group = 0;
  int64_t expected_count = 0;
  std::vector<AttemptPtr> attempts;  ///< Those that were committed, in commit order.

  /// Differs from `attempts.back()` if an earlier attempt was committed late.
  const Attempt& GetLastSentAttempt() const;
  /// `2 records, not 1`.
  std::string FormatRecordCount() const;
};

/// Counts, for each write of the control run, its effects on the record store in one trial.
class RecordCounter {
 public:
  void AddAttempt(const AttemptPtr& attempt, const TrialHistory& history);
  void AddLateCommit(const LateCommit& commit, const TrialHistory& history);

  /// Ignores records that the job deleted again.
  std::vector<DuplicateWrite> FindDuplicateRecords(const Baseline& baseline) const;
  std::vector<DuplicateWrite> FindRepeatedPatches(const Baseline& baseline) const;

 private:
  using AttemptsByGroup = std::map<CallId, std::vector<AttemptPtr>>;

  static std::vector<DuplicateWrite> FindDuplicates(const AttemptsByGroup& attempts_by_group,
                                                    const Baseline& baseline, Effect effect);

  AttemptsByGroup creations_;
  AttemptsByGroup patches_;
  std::map<AttemptId, AttemptPtr> uncommitted_attempts_;
};

}  // namespace retrial

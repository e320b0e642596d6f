#include "checks/analysis/record_counter.h"

#include <algorithm>
#include <format>

namespace retrial {

const Attempt& DuplicateWrite::GetLastSentAttempt() const {
  return **std::ranges::max_element(attempts, {}, &Attempt::id);
}

std::string DuplicateWrite::FormatRecordCount() const {
  return std::format("{} records, not {}", attempts.size(), expected_count);
}

void RecordCounter::AddAttempt(const AttemptPtr& attempt, const TrialHistory& history) {
  if (attempt->effect == Effect::kDeleted) {
    const auto is_deleted = [&](const AttemptPtr& creation) {
      // Ids may repeat between collections, and a record's path starts with its collection's.
      const std::string& path = creation->target;
      return creation->record_id == attempt->record_id && creation->host == attempt->host &&
             attempt->target.starts_with(path.substr(0, path.find('?')));
    };
    for (auto& [group, creations] : creations_) std::erase_if(creations, is_deleted);
  }
  const ControlCall* call = history.FindEquivalentControlCall(*attempt);
  if (call == nullptr || call->kind != CallKind::kWrite) return;
  if (attempt->effect == Effect::kCreated) creations_[call->group].push_back(attempt);
  if (attempt->effect == Effect::kPatched) patches_[call->group].push_back(attempt);
  if (attempt->effect == Effect::kNone && attempt->is_injected) {
    uncommitted_attempts_[attempt->id] = attempt;
  }
}

void RecordCounter::AddLateCommit(const LateCommit& commit, const TrialHistory& history) {
  const auto found = uncommitted_attempts_.find(commit.attempt);
  if (found == uncommitted_attempts_.end()) return;
  auto committed = std::make_shared<Attempt>(*found->second);
  committed->effect = commit.effect;
  committed->record_id = commit.record_id;
  AddAttempt(committed, history);
}

std::vector<DuplicateWrite> RecordCounter::FindDuplicates(const AttemptsByGroup& attempts_by_group,
                                                          const Baseline& baseline, Effect effect) {
  std::map<CallId, int64_t> control_counts;
  for (const ControlCall& call : baseline.calls)
    control_counts[call.group] += call.effect == effect;
  std::vector<DuplicateWrite> duplicates;
  for (const auto& [group, attempts] : attempts_by_group) {
    // A PUT that replaced a record in the control run creates it if the first PUT was lost.
    const int64_t expected_count = std::max<int64_t>(1, control_counts[group]);
    if (std::ssize(attempts) > expected_count) {
      duplicates.push_back({group, expected_count, attempts});
    }
  }
  return duplicates;
}

std::vector<DuplicateWrite> RecordCounter::FindDuplicateRecords(const Baseline& baseline) const {
  return FindDuplicates(creations_, baseline, Effect::kCreated);
}

std::vector<DuplicateWrite> RecordCounter::FindRepeatedPatches(const Baseline& baseline) const {
  return FindDuplicates(patches_, baseline, Effect::kPatched);
}

}  // namespace retrial

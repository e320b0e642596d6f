#include "reports/evidence/shards.h"

#include <algorithm>
#include <format>
#include <set>

#include "base/text.h"
#include "journal/journal.h"

namespace retrial {
namespace {

bool HasPlan(const SavedRun& run) {
  return run.report.record.is_finished && !run.report.record.fatal_diagnostic;
}

/// The baseline calls without `payload_digest`, which may differ between control runs of one job.
std::vector<ControlCall> GetStableCalls(const AuditRecord& record) {
  std::vector<ControlCall> calls = record.baseline.calls;
  for (ControlCall& call : calls) call.payload_digest.clear();
  return calls;
}

/// Names the first property that shards of one audit must share and that differs.
std::optional<std::string> FindDifference(const Report& one, const Report& other) {
  const AuditRecord& left = one.record;
  const AuditRecord& right = other.record;
  if (left.version != right.version) return "Retrial version";
  if (left.seed != right.seed) return "seed";
  if (SerializePolicy(one.policy) != SerializePolicy(other.policy)) return "policy";
  if (left.checks != right.checks) return "list of checks";
  if (left.waivers != right.waivers) return "list of waivers";
  const auto get_provenance = [](const Report& report) {
    const std::vector<Provenance>& target = report.context.provenance;
    return target.empty() ? Provenance() : target.front();
  };
  if (get_provenance(one).git_commit != get_provenance(other).git_commit) return "git commit";
  for (const auto& [name, digest] : get_provenance(one).files) {
    for (const auto& [other_name, other_digest] : get_provenance(other).files) {
      if (name == other_name && digest != other_digest) return "version of " + name;
    }
  }
  if (GetStableCalls(left) != GetStableCalls(right)) return "set of calls in its control runs";
  if (left.trials != right.trials) return "trial plan";
  return std::nullopt;
}

void RequireOneAudit(const std::vector<SavedRun>& shards) {
  std::map<int, Path> seen;
  for (const SavedRun& run : shards) {
    const AuditRecord& record = run.report.record;
    if (const auto [first, is_new] = seen.emplace(record.shard_number, run.directory); !is_new) {
      throw ConfigError({.file = run.directory},
                        std::format("this is shard {} of {}, and so is {}", record.shard_number,
                                    record.shard_count, first->second.string()),
                        "pass each shard once; merge each audit's shards before making a fleet");
    }
    if (!HasPlan(run)) continue;
    const auto difference = FindDifference(shards.front().report, run.report);
    if (!difference) continue;
    throw ConfigError({.file = run.directory},
                      std::format("this shard has a different {} from {}", *difference,
                                  shards.front().directory.string()),
                      "run every shard on the same code, with the same flags except --shard");
  }
}

void MergeShardRecord(Report& merged, const Report& shard) {
  AuditRecord& record = merged.record;
  record.started_at = std::min(record.started_at, shard.record.started_at);
  record.wall_duration = std::max(record.wall_duration, shard.record.wall_duration);
  if (record.clock != shard.record.clock) record.clock = ClockKind::kMixed;
  if (record.clock_reason.empty()) record.clock_reason = shard.record.clock_reason;
  if (!record.isolation_level.contains(shard.record.isolation_level))
    record.isolation_level += " and " + shard.record.isolation_level;
  if (record.isolation_reason.empty()) record.isolation_reason = shard.record.isolation_reason;
  const auto append_unique = [](auto& target, const auto& source) {
    for (const auto& item : source) {
      if (!std::ranges::contains(target, item)) target.push_back(item);
    }
  };
  append_unique(record.diagnostics, shard.record.diagnostics);
  append_unique(record.missing_calls, shard.record.missing_calls);
  append_unique(merged.context.provenance, shard.context.provenance);
}

/// Adds a diagnostic for each missing or unfinished shard, and marks `merged` as unfinished.
void ReportIncompleteShards(AuditRecord& merged, const std::vector<SavedRun>& shards) {
  constexpr size_t kMaxListedShards = 20;
  const int shard_count = merged.shard_count;
  const auto add_diagnostic = [&](Diagnostic diagnostic) {
    merged.diagnostics.push_back(std::move(diagnostic));
    merged.is_finished = false;
  };
  std::set<int> present;
  for (const SavedRun& run : shards) {
    const AuditRecord& record = run.report.record;
    present.insert(record.shard_number);
    if (HasPlan(run)) continue;
    const std::string reason = record.fatal_diagnostic
                                   ? "ran no trials: " + record.fatal_diagnostic->text
                                   : "did not finish.";
    add_diagnostic({std::format("Shard {} of {} {}", record.shard_number, shard_count, reason),
                    "Run it again."});
  }
  std::vector<std::string> missing;
  for (int shard = 1; shard <= shard_count && missing.size() < kMaxListedShards; ++shard) {
    if (!present.contains(shard)) missing.push_back(std::to_string(shard));
  }
  if (missing.empty()) return;
  if (std::ssize(missing) + std::ssize(present) < shard_count) missing.emplace_back("and more");
  add_diagnostic(
      {std::format("Of {} shards, these are missing: {}.", shard_count, Join(missing, ", ")),
       "Pass every shard's directory to `retrial report`."});
}

}  // namespace

MergedRun MergeShards(std::vector<SavedRun> shards) {
  std::ranges::sort(shards, {}, [](const SavedRun& run) {
    return std::pair(!HasPlan(run), run.report.record.shard_number);
  });
  RequireOneAudit(shards);
  MergedRun merged = {.report = shards.front().report};
  AuditRecord& record = merged.report.record;
  for (const SavedRun& run : shards) {
    // The trials of a shard that was stopped still count, if its plan is the same.
    if (run.report.record.trials != record.trials) continue;
    MergeShardRecord(merged.report, run.report);
    for (const Trial& trial : record.trials) {
      if (std::filesystem::exists(GetJournalPath(run.directory, trial))) {
        merged.trial_directories.emplace(trial.name, run.directory);
      }
    }
  }
  if (record.shard_count > 1) ReportIncompleteShards(record, shards);
  record.shard_number = record.shard_count = 1;
  return merged;
}

}  // namespace retrial

#include "reports/rerender.h"

#include <algorithm>
#include <format>
#include <set>

#include "reports/comparison.h"
#include "reports/controls.h"
#include "reports/evidence/layout.h"
#include "reports/evidence/output_directory.h"
#include "reports/evidence/shards.h"
#include "reports/evidence/verify.h"
#include "reports/policy_override.h"

namespace retrial {
namespace {

namespace fs = std::filesystem;

/// Checks the saved digests first, because publishing would give a modified file a valid digest.
SavedRun LoadVerifiedRun(const Path& directory) {
  if (!fs::exists(directory / kChecksumsFile)) {
    SavedRun run = {directory, LoadRun(directory)};
    if (run.report.record.is_finished) {
      run.report.record.diagnostics.push_back(
          {"This run has no SHA256SUMS, so its files may have been changed."});
    }
    return run;
  }
  if (const std::vector<Discrepancy> discrepancies = CheckDigests(directory);
      !discrepancies.empty()) {
    throw ConfigError({.file = directory / discrepancies.front().file},
                      "this file " + discrepancies.front().description,
                      "restore the directory from a copy, or run the audit again");
  }
  return {directory, LoadRun(directory)};
}

std::vector<SavedRun> LoadUniqueRuns(const std::vector<Path>& directories) {
  std::vector<SavedRun> runs;
  std::set<Path> seen;
  for (const Path& directory : directories) {
    SavedRun run = LoadVerifiedRun(directory);
    if (seen.insert(fs::canonical(directory)).second) runs.push_back(std::move(run));
  }
  return runs;
}

/// One list of runs for each audit, in the order given.
std::vector<std::vector<SavedRun>> GroupByAudit(std::vector<SavedRun> runs) {
  std::vector<std::vector<SavedRun>> audits;
  for (SavedRun& run : runs) {
    const AuditRecord& record = run.report.record;
    const auto existing = std::ranges::find_if(audits, [&](const std::vector<SavedRun>& audit) {
      const AuditRecord& other = audit.front().report.record;
      // A shard that was stopped early had not yet saved its command.
      const bool has_same_command =
          other.command == record.command || !other.is_finished || !record.is_finished;
      return record.shard_count > 1 && other.shard_count == record.shard_count && has_same_command;
    });
    (existing == audits.end() ? audits.emplace_back() : *existing).push_back(std::move(run));
  }
  return audits;
}

MergedRun EvaluateAudit(std::vector<SavedRun> shards, const RerenderOptions& options) {
  MergedRun run = MergeShards(std::move(shards));
  if (!options.policy.empty()) OverridePolicy(run.report, options.policy);
  EvaluateJournals(run.trial_directories, run.report);
  return run;
}

void RequireSeparateOutput(const RerenderOptions& options) {
  std::vector<Path> inputs = options.input_directories;
  inputs.push_back(options.baseline);
  for (const Path& input : inputs) {
    std::error_code ignored;
    if (!fs::equivalent(input, options.output_directory, ignored)) continue;
    throw ConfigError({.file = options.output_directory},
                      "the new report would replace the evidence that it is rendered from",
                      "choose another directory with --out");
  }
}

void CopyTrials(const MergedRun& run, const Path& output_directory) {
  for (const Trial& trial : run.report.record.trials) {
    const auto source = run.trial_directories.find(trial.name);
    if (source == run.trial_directories.end()) continue;
    std::vector<Path> files = ListJournalSegments(GetTrialDirectory(source->second, trial)).files;
    if (trial.kind != TrialKind::kTraffic)
      files.push_back(GetAgentOutputPath(source->second, trial));
    fs::create_directories(GetTrialDirectory(output_directory, trial));
    for (const Path& file : files) {
      // Following a link could copy any local file into a directory that is meant to be shared.
      if (fs::is_symlink(file)) {
        throw ConfigError({.file = file}, "this file is a symbolic link",
                          "replace it with a regular file");
      }
      if (fs::exists(file))
        fs::copy_file(file, GetTrialDirectory(output_directory, trial) / file.filename());
    }
  }
}

Report RerenderRun(std::vector<SavedRun> shards, const RerenderOptions& options) {
  MergedRun run = EvaluateAudit(std::move(shards), options);
  Report& report = run.report;
  if (!options.controls.empty()) report.controls = LoadControlsText(options.controls);
  report.context.comparison.reset();
  if (!options.baseline.empty()) {
    const MergedRun baseline = EvaluateAudit({LoadVerifiedRun(options.baseline)}, options);
    report.context.comparison = CompareRuns(baseline.report, report);
  }
  if (options.annotate) options.annotate(report);
  OutputDirectoryLock lock(options.output_directory);
  // Until PublishReports() replaces it, this record identifies the copies as an unfinished run's.
  AuditRecord unfinished_record = report.record;
  unfinished_record.is_finished = false;
  SaveAuditRecord(GetAuditRecordPath(options.output_directory), unfinished_record);
  CopyTrials(run, options.output_directory);
  PublishReports(options.output_directory, report);
  lock.DiscardEarlierRun(report.record.only_trials);
  return std::move(report);
}

Fleet RerenderFleet(std::vector<std::vector<SavedRun>> audits, const RerenderOptions& options) {
  if (!options.baseline.empty() || !options.controls.empty()) {
    throw ConfigError(
        std::format("--baseline and --controls apply to one run, but {} were given", audits.size()),
        "pass one directory, or the shards of one audit");
  }
  Fleet fleet;
  for (std::vector<SavedRun>& shards : audits) {
    std::string name = shards.front().directory.lexically_normal();
    if (name.size() > 1 && name.ends_with('/')) name.pop_back();
    std::string checksums;
    for (const SavedRun& shard : shards) {
      checksums += TryReadFile(shard.directory / kChecksumsFile).value_or("");
    }
    fleet.agents.push_back({std::move(name), checksums.empty() ? "" : ComputeSha256(checksums),
                            EvaluateAudit(std::move(shards), options).report});
  }
  std::ranges::stable_sort(fleet.agents, std::greater(),
                           [](const FleetAgent& agent) { return agent.report.evaluation.outcome; });
  OutputDirectoryLock lock(options.output_directory);
  PublishReports(options.output_directory, fleet);
  lock.DiscardEarlierRun();
  return fleet;
}

}  // namespace

std::variant<Report, Fleet> RerenderReports(const RerenderOptions& options) {
  RequireSeparateOutput(options);
  std::vector<SavedRun> runs = LoadUniqueRuns(options.input_directories);
  if (options.regroup) options.regroup(runs);
  std::vector<std::vector<SavedRun>> audits = GroupByAudit(std::move(runs));
  if (audits.size() == 1) return RerenderRun(std::move(audits.front()), options);
  return RerenderFleet(std::move(audits), options);
}

}  // namespace retrial

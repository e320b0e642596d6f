#include "reports/evidence/saved_run.h"

#include "checks/evaluator.h"
#include "journal/codec.h"
#include "reports/evidence/layout.h"

namespace retrial {
namespace {

namespace fs = std::filesystem;

constexpr const char* kRestoreCopyHint = "restore the file from a copy, or run the audit again";

ReportContext LoadContext(const Path& path) {
  const std::string text = ReadUserFile(path, 64 << 20);
  ReportContext context;
  try {
    context = FromJson<ReportContext>(text);
  } catch (const std::exception&) {
    throw ConfigError({.file = path}, "this file is not a valid context.json", kRestoreCopyHint);
  }
  if (context.format <= kFormatVersion) return context;
  throw ConfigError({.file = path}, "this file has a newer format than this Retrial reads",
                    "upgrade Retrial");
}

/// Trial names are used as path components, and the record is untrusted input.
void RequirePlainTrialNames(const AuditRecord& record, const Path& file) {
  for (const Trial& trial : record.trials) {
    if (!trial.name.contains('/') && trial.name != "..") continue;
    throw ConfigError({.file = file}, "a trial name contains '/' or is '..'", kRestoreCopyHint);
  }
}

}  // namespace

Report EvaluateDirectory(const Path& output_directory, AuditRecord record, Policy policy) {
  Report report = {.record = std::move(record), .policy = std::move(policy)};
  EvaluateJournals(output_directory, report);
  return report;
}

Report LoadRun(const Path& directory) {
  if (!fs::exists(GetAuditRecordPath(directory))) {
    throw ConfigError(
        {.file = directory},
        fs::exists(directory) ? "this directory has no audit.json" : "no such directory",
        "pass a directory that a run wrote, such as retrial-out");
  }
  Report report = {.record = LoadAuditRecord(GetAuditRecordPath(directory))};
  RequirePlainTrialNames(report.record, GetAuditRecordPath(directory));
  const Path policy = directory / kPolicyFile;
  report.policy = fs::exists(policy) ? ReadPolicy(Yaml::Load(policy)) : LoadPolicy("default");
  if (fs::exists(directory / kContextFile)) {
    report.context = LoadContext(directory / kContextFile);
  } else {
    report.context.provenance.emplace_back();  // Unknown; stops publishing from using this host's.
  }
  if (fs::exists(directory / kControlsFile)) {
    report.controls = ReadUserFile(directory / kControlsFile, Yaml::kMaxFileBytes);
  }
  return report;
}

void EvaluateJournals(const Path& directory, Report& report) {
  std::map<std::string, Path> trial_directories;
  for (const Trial& trial : report.record.trials) trial_directories[trial.name] = directory;
  EvaluateJournals(trial_directories, report);
}

void EvaluateJournals(const std::map<std::string, Path>& trial_directories, Report& report) {
  AuditRecord record = report.record;
  Evaluator evaluator(record, report.policy);
  report.lost_segment_count = 0;
  for (const Trial& trial : record.trials) {
    if (!trial_directories.contains(trial.name)) continue;
    const JournalSegments segments =
        ListJournalSegments(GetTrialDirectory(trial_directories.at(trial.name), trial));
    report.lost_segment_count += segments.lost_count;
    // Every segment repeats the TrialStarted event.
    bool has_started = false;
    for (const Path& segment : segments.files) {
      ReadJournal(segment, [&](const Event& event) {
        if (std::holds_alternative<TrialStarted>(event) && std::exchange(has_started, true)) return;
        evaluator.OnEvent(event);
      });
    }
  }
  if (report.lost_segment_count > 0) record.is_finished = false;
  report.evaluation = evaluator.BuildEvaluation();
}

}  // namespace retrial

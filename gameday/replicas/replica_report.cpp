#include "gameday/replicas/replica_report.h"

#include <algorithm>
#include <format>

#include "gameday/after_action/report.h"
#include "gameday/metrics/traffic_aggregator.h"
#include "gameday/replicas/journal_merge.h"
#include "journal/codec.h"
#include "reports/evidence/layout.h"
#include "reports/evidence/shards.h"

namespace retrial {
namespace {

struct SavedGameDay {
  SavedRun* run = nullptr;
  GameDaySummary summary;
  bool was_finalized = false;  ///< False after a SIGKILL. `summary` then has only the plan.

  std::string GetName() const {
    const std::vector<std::string>& names = summary.metadata.replicas;
    return names.empty() ? run->directory.string() : names.front();
  }
};

GameDaySummary ParseSummary(const std::string& text, const Path& file) {
  try {
    GameDaySummary summary = FromJson<GameDaySummary>(text);
    if (summary.traffic.bucket_width < 1ms ||
        summary.ended_at / summary.traffic.bucket_width > 1'000'000) {
      throw std::invalid_argument("invalid bucket width");
    }
    return summary;
  } catch (const std::exception&) {
    throw ConfigError({.file = file}, "this is not a valid game day summary",
                      "restore the file from a copy");
  }
}

std::optional<SavedGameDay> LoadGameDay(SavedRun& run) {
  if (run.report.record.mode != RunMode::kGameDay) return std::nullopt;
  const Path file = run.directory / kSummaryFile;
  if (std::filesystem::exists(file)) {
    return SavedGameDay{&run, ParseSummary(ReadUserFile(file, 64 << 20), file), true};
  }
  const JournalSegments segments = ListJournalSegments(run.directory);
  if (segments.files.empty()) return std::nullopt;
  JournalReader reader(segments.files.front());
  reader.ReadNextEvent();
  const std::optional<Event> second_event = reader.ReadNextEvent();
  const auto* event = second_event ? std::get_if<TimelineEvent>(&*second_event) : nullptr;
  if (event == nullptr || event->kind != TimelineEventKind::kPlan) return std::nullopt;
  return SavedGameDay{&run, ParseSummary(event->text, segments.files.front())};
}

void RequireSameGameDay(const SavedGameDay& first, const SavedGameDay& other) {
  const auto throw_mismatch = [&](std::string_view setting_name) {
    throw ConfigError({.file = other.run->directory},
                      std::format("this replica used a different {} from {}", setting_name,
                                  first.run->directory.string()),
                      "give every replica the same plan, RETRIAL_TOKEN and flags");
  };
  if (other.summary.metadata.plan_digest != first.summary.metadata.plan_digest)
    throw_mismatch("plan");
  if (other.summary.metadata.token_fingerprint != first.summary.metadata.token_fingerprint)
    throw_mismatch("token");
  const Report& left = first.run->report;
  const Report& right = other.run->report;
  if (left.record.checks != right.record.checks) throw_mismatch("list of checks");
  if (left.record.seed != right.record.seed) throw_mismatch("seed");
}

/// Rejects a merged run or a copied directory, whose traffic would be counted twice.
void RequireDistinctRuns(const std::vector<SavedGameDay>& replicas) {
  for (const SavedGameDay& replica : replicas) {
    for (const SavedGameDay& earlier : std::span(replicas.data(), &replica)) {
      const bool is_copy =
          earlier.run->report.record.started_at == replica.run->report.record.started_at;
      const bool is_merged = std::max(earlier.summary.metadata.replicas.size(),
                                      replica.summary.metadata.replicas.size()) > 1;
      if (!is_copy && !is_merged) continue;
      throw ConfigError({.file = replica.run->directory},
                        "this may contain the same traffic as " + earlier.run->directory.string(),
                        "pass each replica's output directory once");
    }
  }
}

GameDaySummary CreateMergedSummary(const std::vector<SavedGameDay>& replicas) {
  const GameDaySummary& first = replicas.front().summary;
  GameDaySummary merged_summary{.metadata = first.metadata};
  for (const PhaseSummary& phase : first.phases) {
    merged_summary.phases.push_back(
        {phase.name, phase.faults, phase.is_clean, phase.planned_duration});
  }
  if (replicas.size() == 1) return merged_summary;
  merged_summary.metadata.replicas.clear();
  for (const SavedGameDay& replica : replicas)
    merged_summary.metadata.replicas.push_back(replica.GetName());
  return merged_summary;
}

/// Writes the merged journal to `directory`, and returns its summary.
GameDaySummary WriteMergedJournal(const Path& directory,
                                  const std::vector<SavedGameDay>& replicas) {
  std::vector<ReplicaJournal> journals;
  journals.reserve(replicas.size());
  for (const SavedGameDay& replica : replicas)
    journals.push_back({replica.GetName(), replica.run->directory});
  JournalWriter writer(CreateFile(GetJournalPath(directory, {.kind = TrialKind::kTraffic})));
  TrafficAggregator aggregator(CreateMergedSummary(replicas));
  Duration ended_at{};
  MergeJournals(journals, [&](const Event& event) {
    writer.Write(event);
    if (const auto* attempt = std::get_if<Attempt>(&event)) {
      aggregator.RecordArrival(*attempt);
      aggregator.RecordCompletion(*attempt);
    }
    if (const auto* timeline_event = std::get_if<TimelineEvent>(&event)) {
      aggregator.RecordEvent(*timeline_event);
    }
    if (const auto* end = std::get_if<TrialEnded>(&event)) ended_at = end->at;
  });
  writer.Flush();
  return aggregator.BuildSummary(ended_at);
}

Report MergeReports(const std::vector<SavedGameDay>& replicas, const GameDaySummary& summary) {
  Report merged = replicas.front().run->report;
  AuditRecord& record = merged.record;
  record.diagnostics.clear();
  record.is_finished = true;
  record.wall_duration = summary.ended_at;
  merged.context.provenance.clear();
  for (const SavedGameDay& replica : replicas) {
    const Report& report = replica.run->report;
    record.started_at = std::min(record.started_at, report.record.started_at);
    if (record.failure.empty()) record.failure = report.record.failure;
    for (const Provenance& provenance : report.context.provenance) {
      if (std::ranges::contains(merged.context.provenance, provenance)) continue;
      merged.context.provenance.push_back(provenance);
    }
    const bool has_gaps = replica.summary.lost_event_count > 0 ||
                          ListJournalSegments(replica.run->directory).lost_count > 0;
    if (replica.was_finalized && !has_gaps) continue;
    record.is_finished = false;
    record.diagnostics.push_back(
        {std::format("{} {}, so these results omit some of its traffic.", replica.GetName(),
                     replica.was_finalized ? "kept only a part of its journal"
                                           : "was killed before it finished")});
  }
  AddPlanDiagnostics(summary, record);
  return merged;
}

/// Returns an empty list unless all `runs` belong to the same game day.
std::vector<SavedGameDay> LoadReplicas(std::vector<SavedRun>& runs) {
  std::vector<SavedGameDay> replicas;
  for (SavedRun& run : runs) {
    std::optional<SavedGameDay> replica = LoadGameDay(run);
    if (!replica) return {};
    const std::optional<WallTime>& start = replica->summary.metadata.start_at;
    if (!replicas.empty() && (!start || start != replicas.front().summary.metadata.start_at))
      return {};
    replicas.push_back(std::move(*replica));
  }
  for (const SavedGameDay& replica : replicas) RequireSameGameDay(replicas.front(), replica);
  RequireDistinctRuns(replicas);
  return replicas;
}

}  // namespace

std::variant<Report, Fleet> RerenderWithGameDays(RerenderOptions options) {
  std::optional<TemporaryDirectory> merged_directory;
  std::optional<GameDaySummary> summary;
  options.regroup = [&](std::vector<SavedRun>& runs) {
    const std::vector<SavedGameDay> replicas = LoadReplicas(runs);
    if (replicas.empty()) return;
    if (replicas.size() == 1 && replicas.front().was_finalized) {
      summary = replicas.front().summary;
      return;
    }
    summary = WriteMergedJournal(merged_directory.emplace().path(), replicas);
    runs = {SavedRun{merged_directory->path(), MergeReports(replicas, *summary)}};
  };
  options.annotate = [&](Report& report) {
    if (summary) AttachAfterActionReport(*summary, report);
  };
  return RerenderReports(options);
}

}  // namespace retrial

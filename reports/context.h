#pragma once

#include "base/files.h"
#include "journal/audit_record.h"

namespace retrial {

/// What was tested, where and by whom. Unknown values are empty.
struct Provenance {
  std::string user;
  std::string host;
  std::string system;
  std::string ci_run;  ///< The URL of the CI job.
  std::string git_commit;
  std::string git_branch;
  bool is_git_modified = false;  ///< Tracked files differed from the commit.
  KeyValueList files;            ///< Each file that the command line names, and its SHA-256.

  bool operator==(const Provenance&) const = default;
};
template <>
struct WireFormat<Provenance>
    : WireFields<Provenance, WireField<"user", &Provenance::user>,
                 WireField<"host", &Provenance::host>, WireField<"system", &Provenance::system>,
                 WireField<"ci_run", &Provenance::ci_run>,
                 WireField<"git_commit", &Provenance::git_commit>,
                 WireField<"git_branch", &Provenance::git_branch>,
                 WireField<"git_modified", &Provenance::is_git_modified>,
                 WireField<"files", &Provenance::files>> {};

/// Unescaped paragraphs and a table, rendered in both HTML and Markdown. Either may be empty.
struct ReportSection {
  std::string title;
  std::vector<std::string> paragraphs;
  std::vector<std::string> columns;
  std::vector<std::vector<std::string>> rows;
};
template <>
struct WireFormat<ReportSection>
    : WireFields<ReportSection, WireField<"title", &ReportSection::title>,
                 WireField<"paragraphs", &ReportSection::paragraphs>,
                 WireField<"columns", &ReportSection::columns>,
                 WireField<"rows", &ReportSection::rows>> {};

enum class Change {
  kNew,
  kFixed,
  kUnchanged,
  kNotRetested,  ///< It failed in the baseline, and this run neither passed nor failed it.
};
consteval auto GetWireNames(Change) {
  using enum Change;
  return MakeWireNames<Change>({{"new", kNew},
                                {"fixed", kFixed},
                                {"unchanged", kUnchanged},
                                {"not-retested", kNotRetested}});
}

/// A check that failed in one trial, or for one client, of this run or its baseline.
struct ChangedFailure {
  Change change = Change::kNew;
  std::string check;
  std::string location;  ///< A trial name, `client NAME`, `all traffic` or `across trials`.
};
template <>
struct WireFormat<ChangedFailure>
    : WireFields<ChangedFailure, WireField<"change", &ChangedFailure::change>,
                 WireField<"check", &ChangedFailure::check>,
                 WireField<"where", &ChangedFailure::location>> {};

struct Comparison {
  WallTime baseline_started_at{};
  std::vector<ChangedFailure> failures;  ///< New ones first.
};
template <>
struct WireFormat<Comparison>
    : WireFields<Comparison, WireField<"baseline_started_at", &Comparison::baseline_started_at>,
                 WireField<"failures", &Comparison::failures>> {};

/// Report content that no verdict depends on. Saved as context.json.
struct ReportContext {
  int format = kFormatVersion;
  std::string renderer;  ///< The version that wrote the reports, which may be later than the run.
  std::optional<int> rules_version;     ///< kRulesVersion of the renderer; absent means 1.
  std::string source_digest;            ///< GetSourceDigest() of the renderer.
  std::vector<Provenance> provenance;   ///< One for each run that was merged.
  std::vector<ReportSection> sections;  ///< Shown after the verdicts: a game day's summary.
  std::optional<Comparison> comparison;
};
template <>
struct WireFormat<ReportContext>
    : WireFields<ReportContext, WireField<"format", &ReportContext::format>,
                 WireField<"renderer", &ReportContext::renderer>,
                 WireField<"rules_version", &ReportContext::rules_version>,
                 WireField<"source_digest", &ReportContext::source_digest>,
                 WireField<"provenance", &ReportContext::provenance>,
                 WireField<"sections", &ReportContext::sections>,
                 WireField<"comparison", &ReportContext::comparison>> {};

}  // namespace retrial

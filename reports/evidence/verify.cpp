#include "reports/evidence/verify.h"

#include <boost/json/parse.hpp>
#include <format>
#include <set>

#include "base/text.h"
#include "reports/evidence/cross_check.h"
#include "reports/evidence/layout.h"
#include "reports/evidence/publish.h"
#include "reports/formats/run_summary.h"
#include "reports/rules_version.h"

namespace retrial {
namespace {

namespace fs = std::filesystem;

std::set<std::string> ListEvidenceFiles(const Path& directory) {
  std::vector<Path> paths = ListTrialFiles(directory);
  paths.push_back(GetAuditRecordPath(directory));
  for (const std::string_view name : kPublishedFiles) paths.push_back(directory / name);
  std::set<std::string> names;
  for (const Path& path : paths) {
    if (fs::exists(path)) names.insert(path.lexically_relative(directory));
  }
  return names;
}

/// The verdicts in a report.json, as text, by check id or by these two keys.
using VerdictTable = std::map<std::string, std::string>;
constexpr const char* kOverallVerdictKey = "the overall verdict";
constexpr const char* kRunCountKey = "the run count";

/// Empty if `report_json` is not a report.
VerdictTable ParseVerdicts(const std::string& report_json) {
  try {
    const boost::json::value report = boost::json::parse(report_json);
    VerdictTable verdicts = {{kOverallVerdictKey, std::string(report.at("verdict").as_string())},
                             {kRunCountKey, std::to_string(report.at("runs").as_int64())}};
    for (const boost::json::value& check : report.at("checks").as_array()) {
      verdicts[std::string(check.at("id").as_string())] =
          std::format("{} ({}{}, {})", std::string_view(check.at("verdict").as_string()),
                      check.at("required").as_bool() ? "required" : "advisory",
                      check.at("waived").as_bool() ? ", waived" : "",
                      FormatCount(check.at("finding_count").as_int64(), "finding"));
    }
    return verdicts;
  } catch (const std::exception&) {
    return {};
  }
}

std::vector<std::string> ListVerdictChanges(VerdictTable saved, VerdictTable current) {
  for (const auto& [key, verdict] : saved) current.try_emplace(key, "absent");
  std::vector<std::string> changes;
  for (const auto& [key, verdict] : current) {
    const std::string& saved_verdict = saved.try_emplace(key, "absent").first->second;
    if (saved_verdict == verdict) continue;
    changes.push_back(
        std::format("the current rules change {} from {} to {}", key, saved_verdict, verdict));
  }
  return changes;
}

/// Empty if this program wrote the reports, and so must reproduce them exactly.
std::string DescribeRendererDifference(const ReportContext& context) {
  const int rules_version = context.rules_version.value_or(1);
  if (rules_version != kRulesVersion) {
    return std::format("they were written under rules version {}, and this Retrial has version {}",
                       rules_version, kRulesVersion);
  }
  if (context.renderer != RETRIAL_VERSION) {
    return std::format("Retrial {} wrote them, and this is {}", context.renderer, RETRIAL_VERSION);
  }
  if (context.source_digest == GetSourceDigest()) return "";
  return "a build of Retrial from different sources wrote them";
}

bool IsFleetReport(const Path& directory) {
  return !fs::exists(GetAuditRecordPath(directory)) &&
         TryReadFile(directory / kJsonFile)
             .value_or("")
             .starts_with(std::format(R"({{"format":{},"generator":"retrial","mode":"fleet")",
                                      kFormatVersion));
}

/// Empty if the journal has every event that the stored verdicts were computed from.
std::optional<std::string> DescribeJournalLoss(const Report& report) {
  if (report.lost_segment_count > 0) {
    return std::format("rotation removed {} of the journal",
                       FormatCount(report.lost_segment_count, "segment"));
  }
  if (!report.record.lost_event_count) return std::nullopt;
  return FormatCount(*report.record.lost_event_count, "event") +
         " could not be written to the journal";
}

void CompareReports(const Path& directory, const Report& report, const Checksums& checksums,
                    Verification& verification) {
  const std::map<std::string, std::string> rendered = RenderReports(report, checksums);
  const VerdictTable saved = ParseVerdicts(TryReadFile(directory / kJsonFile).value_or(""));
  const std::vector<std::string> changes =
      ListVerdictChanges(saved, ParseVerdicts(rendered.at(kJsonFile)));
  const std::string renderer_difference = DescribeRendererDifference(report.context);
  if (changes.empty()) {
    verification.confirmations.push_back("the journals give the same verdicts: " +
                                         FormatHeadline(report));
  } else if (renderer_difference.empty()) {
    verification.discrepancies.push_back(
        {kJsonFile,
         "has verdicts that differ from the journals, which give: " + FormatHeadline(report)});
    return;
  } else {
    verification.partial_reasons.push_back(
        "the verdicts of the reports cannot be confirmed, because " + renderer_difference);
    verification.partial_reasons.append_range(changes);
    return;
  }

  std::vector<Discrepancy> mismatches;
  for (const auto& [name, text] : rendered) {
    if (TryReadFile(directory / name) == text) continue;
    mismatches.push_back({name, "differs from the report rendered from the journals"});
  }
  if (mismatches.empty()) {
    verification.confirmations.emplace_back("every report renders again to the same bytes");
  } else if (renderer_difference.empty()) {
    verification.discrepancies = std::move(mismatches);
  } else {
    verification.partial_reasons.push_back("the text of the reports was not compared, because " +
                                           renderer_difference);
  }
}

}  // namespace

std::vector<Discrepancy> CheckDigests(const Path& directory) {
  const std::optional<Checksums> checksums = ReadChecksums(directory);
  if (!checksums) {
    const bool exists = fs::exists(directory / kChecksumsFile);
    return {{kChecksumsFile, exists ? "is not in the format that Retrial writes" : "is missing"}};
  }
  std::vector<Discrepancy> discrepancies;
  for (const auto& [name, expected] : *checksums) {
    const auto digest = ComputeFileSha256(directory / name);
    if (digest == expected) continue;
    discrepancies.push_back({name, digest ? "does not match its digest in SHA256SUMS"
                                          : "is in SHA256SUMS, but is missing or unreadable"});
  }
  for (const std::string& name : ListEvidenceFiles(directory)) {
    if (!checksums->contains(name)) discrepancies.push_back({name, "is not in SHA256SUMS"});
  }
  return discrepancies;
}

Outcome Verification::GetOutcome() const {
  if (!discrepancies.empty()) return Outcome::kFail;
  return partial_reasons.empty() ? Outcome::kPass : Outcome::kInconclusive;
}

Verification VerifyDirectory(const Path& directory) {
  constexpr const char* kUnfinishedReason =
      "the run is not complete, so it is not evidence of a pass";
  if (!fs::exists(directory / kChecksumsFile) && !LoadRun(directory).record.is_finished) {
    return {.partial_reasons = {kUnfinishedReason, "it was stopped before it wrote SHA256SUMS"}};
  }
  Verification verification = {.discrepancies = CheckDigests(directory)};
  if (!verification.discrepancies.empty()) return verification;
  const Checksums checksums = ReadChecksums(directory).value_or(Checksums());
  verification.confirmations.push_back(FormatCount(checksums.size(), "file") + " match SHA256SUMS");
  if (IsFleetReport(directory)) {
    verification.partial_reasons.emplace_back(
        "a fleet table has no journals: verify each agent's directory");
    return verification;
  }

  Report report = LoadRun(directory);
  EvaluateJournals(directory, report);
  if (const auto journal_loss = DescribeJournalLoss(report)) {
    verification.partial_reasons.push_back(*journal_loss + ", so the verdicts cannot be checked");
  } else {
    CompareReports(directory, report, checksums, verification);
    if (!report.record.is_finished && !report.record.fatal_diagnostic) {
      verification.partial_reasons.emplace_back(kUnfinishedReason);
    }
  }
  if (!verification.discrepancies.empty()) return verification;
  verification.discrepancies = CrossCheckReports(directory, report);
  // A difference that a modification explains must not be attributed to other rules.
  if (!verification.discrepancies.empty()) verification.partial_reasons.clear();
  return verification;
}

std::string FormatVerification(const Verification& verification, const Path& directory,
                               TerminalInfo terminal) {
  TerminalText text(terminal);
  for (const std::string& line : verification.confirmations) {
    text.Append("  ").Append("ok", TextStyle::kGreen, 9).AppendWrapped(line);
  }
  for (const std::string& line : verification.partial_reasons) {
    text.Append("  ").Append("PARTIAL", TextStyle::kYellow, 9).AppendWrapped(line);
  }
  for (const auto& [file, description] : verification.discrepancies) {
    text.Append("  ")
        .Append("FAIL", TextStyle::kRed, 9)
        .Append((directory / file).string())
        .Append(" " + description)
        .EndLine();
  }
  const Outcome outcome = verification.GetOutcome();
  const char* conclusion = "The evidence is verified.";
  if (outcome == Outcome::kInconclusive) conclusion = "The evidence is partial.";
  if (outcome == Outcome::kFail) conclusion = "The evidence has been modified.";
  text.EndLine();
  text.Append("  ").Append(conclusion, GetTextStyle(GetDisplayStatus(outcome))).EndLine();
  return text.text();
}

}  // namespace retrial

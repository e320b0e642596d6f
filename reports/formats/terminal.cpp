#include "reports/formats/terminal.h"

#include <algorithm>
#include <cstdio>
#include <format>

#include "base/text.h"
#include "reports/comparison.h"
#include "reports/evidence/layout.h"
#include "reports/formats/escaping.h"
#include "reports/formats/finding_details.h"
#include "reports/formats/github.h"
#include "reports/formats/markdown.h"
#include "reports/formats/timeline.h"

namespace retrial {
namespace {

void AppendDiagnostic(TerminalText& text, const Diagnostic& diagnostic) {
  text.Append("  ! ", TextStyle::kYellow).AppendWrapped(diagnostic.text, TextStyle::kBold);
  for (const std::string_view line : Split(diagnostic.output, '\n')) {
    text.Append("    | ", TextStyle::kDim)
        .Append(ReplaceAll(std::string(line), "\t", "    "))
        .EndLine();
  }
  const std::vector<std::string_view> hint = Split(diagnostic.hint, '\n');
  // A multi-line hint contains an example, which must not be wrapped.
  if (hint.size() == 1) text.Append("    ").AppendWrapped(hint.front());
  if (hint.size() > 1) {
    for (const std::string_view line : hint) text.Append("    ").Append(line).EndLine();
  }
  text.EndLine();
}

void AppendVerdicts(TerminalText& text, const std::vector<Verdict>& verdicts) {
  size_t label_width = 0;
  size_t title_width = 0;
  for (const Verdict& verdict : verdicts) {
    label_width = std::max(label_width, GetLabel(GetDisplayStatus(verdict)).size() + 2);
    title_width = std::max(title_width, GetDisplayWidth(verdict.title) + 3);
  }
  for (const bool is_required : {true, false}) {
    if (!std::ranges::contains(verdicts, is_required, &Verdict::is_required)) continue;
    if (!is_required)
      text.Append("  Advisory: these do not change the exit status", TextStyle::kDim).EndLine();
    for (const Verdict& verdict : verdicts) {
      if (verdict.is_required != is_required) continue;
      const DisplayStatus status = GetDisplayStatus(verdict);
      text.Append("  ").Append(GetLabel(status), GetTextStyle(status), label_width);
      text.Append(verdict.title, TextStyle::kPlain, title_width).AppendWrapped(verdict.summary);
      for (const std::string& note : verdict.notes) {
        text.Append("", TextStyle::kPlain, 2 + label_width + title_width)
            .AppendWrapped(note, TextStyle::kDim);
      }
    }
    text.EndLine();
  }
}

void AppendClients(TerminalText& text, const Evaluation& evaluation) {
  if (evaluation.clients.size() < 2) return;
  size_t width = 0;
  for (const auto& [client, verdicts] : evaluation.clients)
    width = std::max(width, GetDisplayWidth(client));
  for (const auto& [client, verdicts] : evaluation.clients) {
    std::vector<std::string> failed_checks;
    for (const Verdict& verdict : verdicts) {
      if (verdict.outcome == Outcome::kFail) failed_checks.push_back(verdict.id);
    }
    text.Append("  client ", TextStyle::kDim).Append(client, TextStyle::kPlain, width + 2);
    text.AppendWrapped(failed_checks.empty() ? "no failures"
                                             : "failed " + Join(failed_checks, ", "));
  }
  text.EndLine();
}

void AppendFinding(TerminalText& text, const AuditRecord& record, const Verdict& verdict,
                   const Finding& finding) {
  text.Append("  ").Append(verdict.title, TextStyle::kBold).Append(" · " + FormatOrigin(finding));
  if (!verdict.is_required) text.Append(" · advisory", TextStyle::kDim);
  text.EndLine();
  if (!verdict.summary.contains(finding.summary))
    text.Append("    ").AppendWrapped(finding.summary);
  for (const auto& [line, note] : AlignTimeline(finding)) {
    text.Append("      ").Append(line);
    if (!note.empty()) text.Append("  <- " + note, GetTextStyle(GetDisplayStatus(verdict)));
    text.EndLine();
  }
  for (const auto& [label, line, is_command] : ListFindingDetails(record, finding)) {
    text.Append("    ").Append(label, TextStyle::kDim, 8);
    if (is_command) {
      text.Append(line).EndLine();
    } else {
      text.AppendWrapped(line);
    }
  }
}

/// Prints one finding in full per distinct fix, and only the trial names of the others.
void AppendFindings(TerminalText& text, const AuditRecord& record, const Verdict& verdict) {
  const size_t max_detailed_count = GetDisplayStatus(verdict) == DisplayStatus::kFail ? 3 : 1;
  std::vector<const Finding*> detailed = SelectDistinctFindings(verdict);
  if (detailed.empty()) return;
  detailed.resize(std::min(detailed.size(), max_detailed_count));
  std::vector<std::string> other_trials;
  for (const Finding& finding : verdict.findings) {
    if (std::ranges::contains(detailed, &finding)) {
      if (&finding != detailed.front()) text.EndLine();
      AppendFinding(text, record, verdict, finding);
    } else if (other_trials.size() < 4 && record.mode == RunMode::kAudit) {
      other_trials.push_back(finding.trial);
    }
  }
  const int64_t omitted_count =
      verdict.finding_count - std::ssize(detailed) - std::ssize(other_trials);
  if (omitted_count > 0) other_trials.push_back(std::format("{} more", omitted_count));
  if (!other_trials.empty())
    text.Append("    ").Append("Also", TextStyle::kDim, 8).AppendWrapped(Join(other_trials, ", "));
  text.EndLine();
}

void AppendBlockedOperations(TerminalText& text, const Report& report) {
  const std::vector<BlockedOperation>& operations = report.evaluation.blocked_operations;
  if (operations.empty()) return;
  text.Append("  ").Append(GetBlockedOperationsHeading(report.record), TextStyle::kBold).EndLine();
  for (const BlockedOperation& operation : operations) {
    text.Append("    ")
        .Append(GetWireName(operation.kind), TextStyle::kDim, 12)
        .Append(operation.target)
        .EndLine();
  }
  text.EndLine();
}

void AppendComparison(TerminalText& text, const Comparison& comparison) {
  text.Append("  ").AppendWrapped(FormatComparisonSummary(comparison), TextStyle::kBold);
  for (const auto& [change, check, location] : comparison.failures) {
    if (change == Change::kUnchanged) continue;
    const TextStyle style = change == Change::kFixed ? TextStyle::kGreen : TextStyle::kYellow;
    text.Append("    ")
        .Append(GetLabel(change), style, 14)
        .Append(check)
        .Append(" · " + location)
        .EndLine();
  }
  text.EndLine();
}

template <typename RunOrFleet>
void PrintSummaryAndAnnotations(const RunOrFleet& result, const Path& output_directory) {
  std::fputs(FormatSummary(result, output_directory, GetTerminalInfo(STDOUT_FILENO)).c_str(),
             stdout);
  Environment environment = GetInheritedEnvironment();
  if (environment["GITHUB_ACTIONS"] == "true") {
    std::fputs(RenderGitHubAnnotations(result).c_str(), stdout);
    AppendStepSummary(environment["GITHUB_STEP_SUMMARY"], RenderMarkdownReport(result));
  }
  std::fflush(stdout);
}

}  // namespace

std::string FormatSummary(const Report& report, const Path& output_directory,
                          TerminalInfo terminal) {
  const Evaluation& evaluation = report.evaluation;
  TerminalText text(terminal);
  text.EndLine();
  for (const Diagnostic& diagnostic : GetDiagnostics(report)) AppendDiagnostic(text, diagnostic);
  AppendVerdicts(text, evaluation.verdicts);
  AppendClients(text, evaluation);
  for (const bool is_required : {true, false}) {
    for (const Verdict& verdict : evaluation.verdicts) {
      if (verdict.is_required == is_required) AppendFindings(text, report.record, verdict);
    }
  }
  AppendBlockedOperations(text, report);
  if (report.context.comparison) AppendComparison(text, *report.context.comparison);
  text.Append("  ").Append(FormatHeadline(report),
                           GetTextStyle(GetDisplayStatus(evaluation.outcome)));
  text.Append(" · " + Join(ListRunProperties(report), " · ") + " · " +
              (output_directory / kHtmlFile).string())
      .EndLine();
  return text.text();
}

std::string FormatSummary(const Fleet& fleet, const Path& output_directory, TerminalInfo terminal) {
  size_t label_width = 0;
  size_t name_width = 0;
  for (const auto& [name, digest, report] : fleet.agents) {
    label_width =
        std::max(label_width, GetLabel(GetDisplayStatus(report.evaluation.outcome)).size() + 2);
    name_width = std::max(name_width, GetDisplayWidth(name) + 3);
  }
  TerminalText text(terminal);
  text.EndLine();
  for (const auto& [name, digest, report] : fleet.agents) {
    const DisplayStatus status = GetDisplayStatus(report.evaluation.outcome);
    text.Append("  ").Append(GetLabel(status), GetTextStyle(status), label_width);
    text.Append(name, TextStyle::kPlain, name_width).AppendWrapped(FormatHeadline(report));
    for (const Verdict& verdict : report.evaluation.verdicts) {
      if (!FailsBuild(GetDisplayStatus(verdict))) continue;
      text.Append("", TextStyle::kPlain, 2 + label_width + name_width);
      text.AppendWrapped(verdict.id + ": " + verdict.summary, TextStyle::kDim);
    }
  }
  text.EndLine();
  text.Append("  ").Append(FormatHeadline(fleet),
                           GetTextStyle(GetDisplayStatus(GetFleetOutcome(fleet))));
  text.Append(" · " + (output_directory / kHtmlFile).string()).EndLine();
  return text.text();
}

void PrintSummary(const Report& report, const Path& output_directory) {
  PrintSummaryAndAnnotations(report, output_directory);
}

void PrintSummary(const Fleet& fleet, const Path& output_directory) {
  PrintSummaryAndAnnotations(fleet, output_directory);
}

}  // namespace retrial

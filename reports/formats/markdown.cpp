#include "reports/formats/markdown.h"

#include <format>

#include "base/text.h"
#include "reports/comparison.h"
#include "reports/formats/escaping.h"
#include "reports/formats/finding_details.h"
#include "reports/formats/run_summary.h"
#include "reports/formats/timeline.h"

namespace retrial {
namespace {

/// A run of backticks that `text` does not contain.
std::string ChooseFence(std::string_view text, size_t min_length) {
  std::string fence(min_length, '`');
  while (text.contains(fence)) fence += fence;
  return fence;
}

std::string FormatCodeBlock(const std::string& lines) {
  return std::format("{0}text\n{1}{0}\n\n", ChooseFence(lines, 3), lines);
}

std::string FormatCodeSpan(const std::string& printable) {
  return std::format("{0} {1} {0}", ChooseFence(printable, 1), printable);
}

std::string FormatMarkdownTable(const ReportSection& table) {
  if (table.rows.empty()) return "";
  const auto format_row = [](const std::vector<std::string>& cells) {
    std::string line = "|";
    for (const std::string& cell : cells) line += " " + EscapeMarkdown(cell) + " |";
    return line + "\n";
  };
  std::string text = format_row(table.columns) + "|";
  for (size_t column = 0; column < table.columns.size(); ++column) text += "---|";
  text += "\n";
  for (const auto& cells : table.rows) text += format_row(cells);
  return text + "\n";
}

std::string PrefixStatusEmoji(DisplayStatus status, std::string_view text) {
  constexpr std::array<std::string_view, 7> kEmoji = {"➖", "✅", "❔", "⚠️", "⚠️", "❓", "❌"};
  return std::format("{} {}", kEmoji[static_cast<size_t>(status)], text);
}

std::string PrefixStatusEmoji(DisplayStatus status) {
  return PrefixStatusEmoji(status, GetLabel(status));
}

std::string FormatMarkdownDiagnostics(const Report& report) {
  std::string text;
  for (const Diagnostic& diagnostic : GetDiagnostics(report)) {
    text += "> " + EscapeMarkdown(diagnostic.text + " " + diagnostic.hint) + "\n\n";
  }
  return text;
}

std::string FormatMarkdownFinding(const AuditRecord& record, const Verdict& verdict,
                                  const Finding& finding) {
  std::string text =
      "### " + EscapeMarkdown(verdict.title + " · " + FormatOrigin(finding)) + "\n\n";
  text += EscapeMarkdown(finding.route + ": " + finding.summary) + "\n\n";
  if (!finding.timeline.empty()) text += FormatCodeBlock(FormatTimeline(finding));
  for (const auto& [label, value, is_command] : ListFindingDetails(record, finding)) {
    text += std::format("- **{}:** {}\n", label,
                        is_command ? FormatCodeSpan(value) : EscapeMarkdown(value));
  }
  return text + "\n";
}

}  // namespace

std::string EscapeMarkdown(std::string_view text) {
  const std::string line = EscapeControlCharacters(Trim(text));
  std::string escaped;
  for (size_t index = 0; index < line.size(); ++index) {
    const std::string_view prefix = std::string_view(line).substr(0, index);
    const char c = line[index];
    const bool is_markup = std::string_view("\\`*_[]<>|&~#$@!").contains(c);
    const bool starts_link =
        line.compare(index, 2, ":/") == 0 || (c == '.' && prefix.ends_with("www"));
    const bool starts_list = std::string_view("-+.)").contains(c) && index < 10 &&
                             prefix.find_first_not_of("0123456789") == std::string_view::npos &&
                             (index == 0 || index + 1 == line.size() || line[index + 1] == ' ');
    if (is_markup || starts_link || starts_list) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

std::string RenderMarkdownReport(const Report& report) {
  const Evaluation& evaluation = report.evaluation;
  std::string text =
      std::format("## {}\n\n{}\n\n{}",
                  PrefixStatusEmoji(GetDisplayStatus(evaluation.outcome),
                                    "Retrial: " + EscapeMarkdown(FormatHeadline(report))),
                  FormatCodeSpan(FormatCommand(report.record)), FormatMarkdownDiagnostics(report));
  ReportSection verdicts = {.columns = {"Verdict", "Check", "Summary"}};
  for (const Verdict& verdict : evaluation.verdicts) {
    verdicts.rows.push_back({PrefixStatusEmoji(GetDisplayStatus(verdict)),
                             verdict.title + (verdict.is_required ? "" : " (advisory)"),
                             verdict.summary});
  }
  text += FormatMarkdownTable(verdicts);
  for (const ReportSection& section : ListSections(report.context)) {
    text += "### " + EscapeMarkdown(section.title) + "\n\n";
    for (const std::string& paragraph : section.paragraphs)
      text += EscapeMarkdown(paragraph) + "\n\n";
    text += FormatMarkdownTable(section);
  }
  for (const Verdict& verdict : evaluation.verdicts) {
    for (const Finding* finding : SelectDistinctFindings(verdict)) {
      text += FormatMarkdownFinding(report.record, verdict, *finding);
    }
  }
  return text + EscapeMarkdown(Join(ListRunProperties(report), " · ")) + "\n";
}

std::string RenderMarkdownReport(const Fleet& fleet) {
  const std::vector<Verdict> checks = SelectWorstVerdicts(fleet);
  ReportSection table = {.columns = {"Agent", "Verdict"}};
  for (const Verdict& check : checks) table.columns.push_back(check.title);
  for (const auto& [name, digest, report] : fleet.agents) {
    auto& row = table.rows.emplace_back();
    row = {name,
           PrefixStatusEmoji(GetDisplayStatus(report.evaluation.outcome), FormatHeadline(report))};
    for (const Verdict& check : checks) {
      const Verdict* verdict = FindVerdict(report.evaluation.verdicts, check.id);
      row.push_back(verdict != nullptr ? PrefixStatusEmoji(GetDisplayStatus(*verdict)) : "not run");
    }
  }
  return std::format("## {}\n\n{}",
                     PrefixStatusEmoji(GetDisplayStatus(GetFleetOutcome(fleet)),
                                       "Retrial: " + FormatHeadline(fleet)),
                     FormatMarkdownTable(table));
}

}  // namespace retrial

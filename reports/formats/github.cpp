#include "reports/formats/github.h"

#include <spdlog/spdlog.h>

#include <format>
#include <fstream>

#include "base/text.h"
#include "reports/formats/escaping.h"
#include "reports/formats/finding_details.h"
#include "reports/formats/run_summary.h"

namespace retrial {
namespace {

std::string EscapeCommandData(std::string_view text) {
  return ReplaceAll(EscapeForCiLog(text), "%", "%25");
}

std::string FormatAnnotation(DisplayStatus status, const std::string& title,
                             const std::string& summary,
                             const std::vector<FindingDetail>& details = {}) {
  std::vector<std::string> message = {EscapeCommandData(summary)};
  for (const FindingDetail& detail : details) {
    message.push_back(EscapeCommandData(detail.label + ": " + detail.text));
  }
  const std::string property =
      ReplaceAll(ReplaceAll(EscapeCommandData(title), ":", "%3A"), ",", "%2C");
  return std::format("::{} title={}::{}\n", FailsBuild(status) ? "error" : "warning", property,
                     Join(message, "%0A"));
}

std::string FormatAnnotations(const Report& report, const std::string& name) {
  std::string commands;
  DisplayStatus worst = DisplayStatus::kPass;
  for (const Verdict& verdict : report.evaluation.verdicts) {
    const DisplayStatus status = GetDisplayStatus(verdict);
    if (status < DisplayStatus::kAdvisoryFail) continue;
    worst = std::max(worst, status);
    std::vector<FindingDetail> details;
    if (!verdict.findings.empty())
      details = ListFindingDetails(report.record, verdict.findings.front());
    const std::string title =
        std::format("{}: {} ({})", name, verdict.title, ToLower(GetLabel(status)));
    commands += FormatAnnotation(status, title, verdict.summary, details);
  }
  if (const DisplayStatus overall_status = GetDisplayStatus(report.evaluation.outcome);
      FailsBuild(overall_status) && !FailsBuild(worst)) {
    commands += FormatAnnotation(overall_status, name, FormatHeadline(report));
  }
  return commands;
}

}  // namespace

std::string RenderGitHubAnnotations(const Report& report) {
  return FormatAnnotations(report, "Retrial");
}

std::string RenderGitHubAnnotations(const Fleet& fleet) {
  std::string commands;
  for (const FleetAgent& agent : fleet.agents)
    commands += FormatAnnotations(agent.report, agent.name);
  return commands;
}

void AppendStepSummary(const Path& file, std::string markdown) {
  // GitHub discards a larger summary entirely.
  constexpr uintmax_t kMaxSummaryBytes = 1 << 20;
  if (file.empty()) return;
  std::error_code error;
  const uintmax_t size = std::filesystem::file_size(file, error);
  const uintmax_t used_bytes = error ? 0 : size;
  if (used_bytes + markdown.size() >= kMaxSummaryBytes) {
    markdown = markdown.substr(0, markdown.find('\n')) + "\n\nThe rest is in report.html.\n";
  }
  if (used_bytes + markdown.size() >= kMaxSummaryBytes) return;
  if (!(std::ofstream(file, std::ios::app) << markdown << '\n' << std::flush)) {
    spdlog::warn("retrial: cannot write the step summary to {}", EscapeForCiLog(file.string()));
  }
}

}  // namespace retrial

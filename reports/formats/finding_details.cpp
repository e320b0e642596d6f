#include "reports/formats/finding_details.h"

#include <algorithm>
#include <format>

#include "base/text.h"
#include "reports/formats/escaping.h"

namespace retrial {
namespace {

std::string FormatWaiver(const Waiver& waiver) {
  return std::format("until {}, by {}: {}", waiver.expiry_date, waiver.owner, waiver.reason);
}

}  // namespace

std::string FormatReplayCommand(const AuditRecord& record, const Finding& finding) {
  const auto trial = std::ranges::find(record.trials, finding.trial, &Trial::name);
  if (trial == record.trials.end() || trial->kind == TrialKind::kTraffic) return "";
  std::vector<std::string> argv = record.invocation;
  if (trial->kind != TrialKind::kControl) argv.insert(argv.end(), {"--trial", trial->name});
  if (!record.command.empty()) argv.emplace_back("--");
  argv.insert(argv.end(), record.command.begin(), record.command.end());
  return FormatPrintableCommand(argv);
}

std::string FormatOrigin(const Finding& finding) {
  return finding.client.empty() ? "trial " + finding.trial : "client " + finding.client;
}

std::vector<FindingDetail> ListFindingDetails(const AuditRecord& record, const Finding& finding) {
  std::vector<FindingDetail> details = {
      {"Wrote", Join(finding.written_files, ", ")},
      {"Cause", finding.cause},
      {"Fix", finding.fix},
      {"Waived", finding.waiver ? FormatWaiver(*finding.waiver) : ""},
      {.label = "Replay", .text = FormatReplayCommand(record, finding), .is_command = true}};
  std::erase_if(details, [](const FindingDetail& detail) { return detail.text.empty(); });
  return details;
}

bool HaveSameFix(const Finding& left, const Finding& right) {
  return left.fix == right.fix && left.waiver == right.waiver;
}

std::vector<const Finding*> SelectDistinctFindings(const Verdict& verdict) {
  std::vector<const Finding*> distinct;
  for (const Finding& finding : verdict.findings) {
    const auto has_same_fix = [&](const Finding* selected) {
      return HaveSameFix(*selected, finding);
    };
    if (std::ranges::none_of(distinct, has_same_fix)) distinct.push_back(&finding);
  }
  return distinct;
}

}  // namespace retrial

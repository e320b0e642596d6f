#include "reports/fleet.h"

#include <algorithm>
#include <format>

#include "base/text.h"
#include "reports/evidence/layout.h"
#include "reports/formats/json_report.h"
#include "reports/formats/junit.h"
#include "reports/formats/markdown.h"
#include "reports/formats/run_summary.h"
#include "reports/html/pages.h"

namespace retrial {

Outcome GetFleetOutcome(const Fleet& fleet) {
  Outcome worst = Outcome::kPass;
  for (const FleetAgent& agent : fleet.agents) {
    worst = std::max(worst, agent.report.evaluation.outcome);
  }
  return worst;
}

std::string FormatHeadline(const Fleet& fleet) {
  std::map<Outcome, size_t> agent_counts;
  for (const FleetAgent& agent : fleet.agents) ++agent_counts[agent.report.evaluation.outcome];
  const Outcome worst = GetFleetOutcome(fleet);
  const std::string fraction =
      std::format("{} of {}", agent_counts[worst], FormatCount(fleet.agents.size(), "agent"));
  if (worst == Outcome::kPass) return fraction + " passed";
  if (worst == Outcome::kInconclusive) return fraction + " inconclusive";
  const size_t inconclusive_count = agent_counts[Outcome::kInconclusive];
  return fraction + " failed" +
         (inconclusive_count == 0 ? "" : std::format(", {} inconclusive", inconclusive_count));
}

std::vector<Verdict> SelectWorstVerdicts(const Fleet& fleet) {
  std::vector<Verdict> worst;
  for (const FleetAgent& agent : fleet.agents) {
    for (const Verdict& verdict : agent.report.evaluation.verdicts) {
      Verdict condensed = {.id = verdict.id,
                           .title = verdict.title,
                           .is_required = verdict.is_required,
                           .outcome = verdict.outcome,
                           .is_waived = verdict.is_waived,
                           .summary = agent.name + ": " + verdict.summary,
                           .finding_count = verdict.finding_count};
      const auto existing = std::ranges::find(worst, verdict.id, &Verdict::id);
      if (existing == worst.end()) {
        worst.push_back(std::move(condensed));
      } else if (GetDisplayStatus(verdict) > GetDisplayStatus(*existing)) {
        *existing = std::move(condensed);
      }
    }
  }
  return worst;
}

const Verdict* FindVerdict(const std::vector<Verdict>& verdicts, std::string_view check) {
  const auto found = std::ranges::find(verdicts, check, &Verdict::id);
  return found == verdicts.end() ? nullptr : &*found;
}

void PublishReports(const Path& output_directory, const Fleet& fleet) {
  WriteEvidence(output_directory,
                {{kJsonFile, RenderJsonReport(fleet)},
                 {kJunitFile, RenderJunitReport(fleet)},
                 {kMarkdownFile, RenderMarkdownReport(fleet)},
                 {kHtmlFile, RenderHtmlReport(fleet)}},
                {});
}

}  // namespace retrial

#include <format>

#include "reports/formats/finding_details.h"
#include "reports/html/sections.h"

namespace retrial {
namespace {

Html RenderFindingLocation(const Finding& finding) {
  return Html::Format("<code>{}</code> · {}", finding.route, FormatOrigin(finding));
}

DisplayStatus GetFindingStatus(const Verdict& verdict, const Finding& finding) {
  return finding.waiver ? DisplayStatus::kWaived : GetDisplayStatus(verdict);
}

/// A `details` element, which expands to the timeline without a script.
Html RenderCollapsedFinding(const AuditRecord& record, const Verdict& verdict,
                            const Finding& finding) {
  return Html::Format(
      "<details class=\"{}\"><summary>{} <span class=\"quiet\">{}</span></summary>"
      "<div id=\"{}\"><p class=\"quiet\"><code>{}</code></p>{}{}</div></details>\n",
      GetWireName(GetFindingStatus(verdict, finding)), finding.summary, FormatOrigin(finding),
      GetFindingAnchor(verdict, finding), finding.route, RenderTimelineTable(finding),
      RenderFindingDetails(record, finding));
}

/// `finding` in full, followed by the findings with the same fix, collapsed.
Html RenderFindingCard(const AuditRecord& record, const Verdict& verdict, const Finding& finding) {
  Html same_fix;
  for (const Finding& other : verdict.findings) {
    if (&other != &finding && HaveSameFix(other, finding)) {
      same_fix += RenderCollapsedFinding(record, verdict, other);
    }
  }
  if (!same_fix.empty()) {
    same_fix = Html::Format(
        R"(<div class="same-fix"><p class="quiet">With the same fix</p>{}</div>)", same_fix);
  }
  return Html::Format(
      "<article class=\"finding {}\" id=\"{}\"><h4>{}</h4><p class=\"quiet\">{}</p>\n{}{}{}"
      "</article>\n",
      GetWireName(GetFindingStatus(verdict, finding)), GetFindingAnchor(verdict, finding),
      finding.summary, RenderFindingLocation(finding), RenderTimelineTable(finding),
      RenderFindingDetails(record, finding), same_fix);
}

}  // namespace

std::string GetFindingAnchor(const Verdict& verdict, const Finding& finding) {
  return std::format("{}-{}", verdict.id, &finding - verdict.findings.data() + 1);
}

Html RenderFindingDetails(const AuditRecord& record, const Finding& finding) {
  Html list;
  for (const auto& [label, line, is_command] : ListFindingDetails(record, finding)) {
    list.AppendFormat("<dt>{}</dt><dd>{}</dd>", label,
                      is_command ? Html::Format(R"(<code class="command">{}</code>)", line)
                                 : Html::FromText(line));
  }
  return Html::Format("<dl>{}</dl>\n", list);
}

Html RenderFindingCards(const AuditRecord& record, const Verdict& verdict) {
  if (verdict.findings.empty()) return {};
  Html cards = Html::Format("<h3 id=\"{}\">{} {}</h3>\n", verdict.id, verdict.title,
                            RenderBadge(GetDisplayStatus(verdict)));
  for (const Finding* finding : SelectDistinctFindings(verdict)) {
    cards += RenderFindingCard(record, verdict, *finding);
  }
  if (const int64_t omitted_count = verdict.finding_count - std::ssize(verdict.findings);
      omitted_count > 0) {
    cards.AppendFormat("<p class=\"quiet\">{} more not shown; see the journals.</p>\n",
                       omitted_count);
  }
  return cards;
}

}  // namespace retrial

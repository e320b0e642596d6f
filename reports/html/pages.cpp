#include "reports/html/pages.h"

#include <algorithm>
#include <format>

#include "reports/comparison.h"
#include "reports/html/sections.h"

namespace retrial {
namespace {

using NamedVerdicts = std::vector<std::pair<Html, const std::vector<Verdict>*>>;

Html RenderVerdictSummary(const Verdict& verdict) {
  Html html = Html::Format("<p>{}</p>", verdict.summary);
  for (const std::string& note : verdict.notes)
    html.AppendFormat(R"(<p class="quiet">{}</p>)", note);
  if (!verdict.findings.empty()) {
    html.AppendFormat(R"(<p class="more"><a href="#{}">{} {}</a></p>)", verdict.id,
                      verdict.finding_count, verdict.finding_count == 1 ? "finding" : "findings");
  }
  return html;
}

Html RenderRequiredCheckCards(const std::vector<Verdict>& verdicts) {
  Html cards;
  for (const Verdict& verdict : verdicts) {
    if (!verdict.is_required) continue;
    const DisplayStatus status = GetDisplayStatus(verdict);
    cards.AppendFormat("<article class=\"check-card {}\"><div><h2>{}</h2>{}</div>{}</article>\n",
                       GetWireName(status), verdict.title, RenderBadge(status),
                       RenderVerdictSummary(verdict));
  }
  return Html::Format(
      "<section id=\"required-checks\" aria-label=\"Required checks\">\n{}</section>\n", cards);
}

Html RenderAdvisoryTable(const std::vector<Verdict>& verdicts) {
  Html rows;
  for (const Verdict& verdict : verdicts) {
    if (verdict.is_required) continue;
    rows.AppendFormat("<tr><td>{}</td><th scope=\"row\">{}</th><td>{}</td></tr>\n",
                      RenderBadge(GetDisplayStatus(verdict)), verdict.title,
                      RenderVerdictSummary(verdict));
  }
  if (rows.empty()) return {};
  return Html::Format(
      R"(<p class="quiet">These do not change the verdict or the exit status.</p>{})",
      RenderTable({"Result", "Check", "Summary"}, rows));
}

/// One row for each client or agent, and one column for each of `checks`.
Html RenderVerdictMatrix(const std::string& row_heading, const NamedVerdicts& rows,
                         const std::vector<Verdict>& checks) {
  constexpr size_t kMaxColumnsPerTable = 6;
  Html tables;
  for (size_t first = 0; first < checks.size(); first += kMaxColumnsPerTable) {
    const auto shown =
        std::span(checks).subspan(first, std::min(kMaxColumnsPerTable, checks.size() - first));
    std::vector<std::string> columns = {row_heading};
    for (const Verdict& check : shown) columns.push_back(check.title);
    Html body;
    for (const auto& [name, verdicts] : rows) {
      Html cells;
      for (const Verdict& check : shown) {
        const Verdict* verdict = FindVerdict(*verdicts, check.id);
        cells.AppendFormat("<td>{}</td>",
                           verdict != nullptr
                               ? RenderBadge(GetDisplayStatus(*verdict))
                               : Html::Format(R"(<span class="quiet">not run</span>)"));
      }
      body.AppendFormat("<tr><th scope=\"row\">{}</th>{}</tr>\n", name, cells);
    }
    tables += RenderTable(columns, body, "matrix");
  }
  return tables;
}

Html RenderClientMatrix(const Evaluation& evaluation) {
  if (evaluation.clients.size() < 2) return {};
  NamedVerdicts rows;
  for (const auto& [client, verdicts] : evaluation.clients) {
    rows.emplace_back(Html::FromText(client.empty() ? "(unnamed)" : client), &verdicts);
  }
  return RenderVerdictMatrix("Client", rows, evaluation.verdicts);
}

Html RenderAllFindings(const Report& report) {
  Html findings;
  for (const bool is_required : {true, false}) {
    for (const Verdict& verdict : report.evaluation.verdicts) {
      if (verdict.is_required == is_required)
        findings += RenderFindingCards(report.record, verdict);
    }
  }
  return findings.empty() ? findings : RenderTimelineLegend() += findings;
}

Html RenderBlockedOperations(const std::vector<BlockedOperation>& operations) {
  if (operations.empty()) return {};
  ReportSection section = {.columns = {"Operation", "Target"}};
  for (const BlockedOperation& operation : operations)
    section.rows.push_back({GetWireName(operation.kind), operation.target});
  return RenderSectionBody(section);
}

Html RenderAgentSection(const FleetAgent& agent, size_t index) {
  const Report& report = agent.report;
  Html html = Html::Format(R"(<h3 id="agent-{}">{} {}</h3><p><code>{}</code></p>)", index,
                           agent.name, RenderBadge(GetDisplayStatus(report.evaluation.outcome)),
                           FormatCommand(report.record));
  html.AppendFormat(
      R"(<p class="quiet">{} · {} · policy {}<br>SHA-256 of its SHA256SUMS: <code>{}</code></p>)",
      FormatHeadline(report), FormatUtcTime(report.record.started_at), report.policy.name,
      agent.evidence_digest.empty() ? "none" : agent.evidence_digest);
  html += RenderDiagnostics(GetDiagnostics(report));
  for (const Verdict& verdict : report.evaluation.verdicts) {
    if (GetDisplayStatus(verdict) < DisplayStatus::kAdvisoryFail) continue;
    html.AppendFormat("<article class=\"finding\"><h4>{} {}</h4><p>{}</p>{}</article>\n",
                      RenderBadge(GetDisplayStatus(verdict)), verdict.title, verdict.summary,
                      verdict.findings.empty()
                          ? Html()
                          : RenderFindingDetails(report.record, verdict.findings[0]));
  }
  return html;
}

std::string_view GetPageKind(const AuditRecord& record) {
  if (record.mode == RunMode::kGameDay) return "game day";
  return record.mode == RunMode::kAudit ? "audit of a retry layer" : "observed traffic";
}

}  // namespace

std::string RenderHtmlReport(const Report& report, const std::string& journals_digest) {
  const Evaluation& evaluation = report.evaluation;
  std::vector<std::string> properties = ListRunProperties(report);
  properties.insert(properties.begin(),
                    {FormatUtcTime(report.record.started_at), "policy " + report.policy.name});
  Html page = RenderPageHeader(GetPageKind(report.record), GetDisplayStatus(evaluation.outcome),
                               FormatHeadline(report), FormatCommand(report.record), properties);
  page += RenderDiagnostics(GetDiagnostics(report));
  page += RenderRequiredCheckCards(evaluation.verdicts);

  Html links;
  Html sections;
  const auto add_section = [&](const std::string& id, std::string_view title, const Html& content) {
    if (!content.empty()) links.AppendFormat(R"(<a href="#{}">{}</a>)", id, title);
    sections += RenderSection(id, title, content);
  };
  add_section("advisory", "Advisory checks", RenderAdvisoryTable(evaluation.verdicts));
  add_section("clients", "Clients", RenderClientMatrix(evaluation));
  int section_number = 0;
  for (const ReportSection& section : ListSections(report.context)) {
    add_section(std::format("section-{}", ++section_number), section.title,
                RenderSectionBody(section));
  }
  add_section("findings", "Findings", RenderAllFindings(report));
  add_section("grid", "Faults by call", RenderTrialGrid(report));
  add_section("backoff", "Backoff against the policy", RenderBackoffPlot(report));
  add_section("refused", GetBlockedOperationsHeading(report.record),
              RenderBlockedOperations(evaluation.blocked_operations));
  add_section("evidence", "Evidence for an auditor",
              RenderComplianceSection(report, journals_digest));
  page.AppendFormat("<nav>{}</nav>\n{}", links, sections);
  return RenderPage("Retrial: " + FormatHeadline(report), page);
}

std::string RenderHtmlReport(const Fleet& fleet) {
  NamedVerdicts rows;
  Html agent_sections;
  for (const FleetAgent& agent : fleet.agents) {
    agent_sections += RenderAgentSection(agent, rows.size());
    rows.emplace_back(Html::Format(R"(<a href="#agent-{}">{}</a><small>{}</small>)", rows.size(),
                                   agent.name, FormatHeadline(agent.report)),
                      &agent.report.evaluation.verdicts);
  }
  Html page =
      RenderPageHeader("fleet", GetDisplayStatus(GetFleetOutcome(fleet)), FormatHeadline(fleet), "",
                       {"Each agent's output directory has its timelines and its evidence."});
  page += RenderVerdictMatrix("Agent", rows, SelectWorstVerdicts(fleet));
  page += RenderSection("agents", "Agents", agent_sections);
  return RenderPage("Retrial: " + FormatHeadline(fleet), page);
}

}  // namespace retrial

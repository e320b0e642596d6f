#include <algorithm>
#include <format>

#include "base/embedded.h"
#include "base/text.h"
#include "gameday/after_action/report.h"
#include "reports/evidence/layout.h"
#include "reports/html/sections.h"

namespace retrial {

std::span<const EmbeddedFile> GetAfterActionStyle();

namespace {

Html RenderKeyMetrics(const GameDaySummary& summary) {
  Html cards;
  for (const auto& [label, value, detail] : ComputeKeyMetrics(summary)) {
    cards.AppendFormat("<div><span>{}</span><b>{}</b><small>{}</small></div>\n", label, value,
                       detail);
  }
  return Html::Format("<section id=\"figures\">{}</section>\n", cards);
}

int64_t CountFindings(const std::vector<Verdict>& verdicts) {
  int64_t finding_count = 0;
  for (const Verdict& verdict : verdicts) finding_count += verdict.finding_count;
  return finding_count;
}

using ClientVerdicts = std::pair<const ClientSummary*, const std::vector<Verdict>*>;

/// Sorted by finding count, descending, and then by name.
std::vector<ClientVerdicts> ListClientVerdicts(const GameDaySummary& summary,
                                               const Evaluation& evaluation) {
  std::vector<ClientVerdicts> clients;
  for (const ClientSummary& client : summary.clients) {
    const auto found = evaluation.clients.find(client.name);
    if (found == evaluation.clients.end() || client.counts.request_count() == 0) continue;
    clients.emplace_back(&client, &found->second);
  }
  std::ranges::sort(clients, {}, [](const ClientVerdicts& client) {
    return std::pair(-CountFindings(*client.second), std::string_view(client.first->name));
  });
  return clients;
}

Html RenderClientTable(const std::vector<ClientVerdicts>& clients, const Evaluation& evaluation) {
  // A skipped check gets one note, not a column of identical cells.
  std::vector<size_t> column_checks;
  std::vector<std::string> columns = {"Client", "Requests", "Retries", "Alerts"};
  Html skipped_notes;
  for (size_t check_index = 0; check_index < evaluation.verdicts.size(); ++check_index) {
    const Verdict& verdict = evaluation.verdicts[check_index];
    if (verdict.outcome == Outcome::kSkipped) {
      skipped_notes.AppendFormat(R"(<p class="quiet">{}: skipped, as {}.</p>)", verdict.title,
                                 verdict.summary);
      continue;
    }
    column_checks.push_back(check_index);
    columns.push_back(verdict.title);
  }
  Html rows;
  for (const auto& [client, verdicts] : clients) {
    Html cells;
    for (const size_t check_index : column_checks) {
      const Verdict& verdict = (*verdicts)[check_index];
      const int64_t finding_count = verdict.finding_count;
      cells.AppendFormat("<td title=\"{}\">{}<small>{}</small></td>", verdict.summary,
                         RenderBadge(GetDisplayStatus(verdict)),
                         finding_count > 0 ? FormatCount(finding_count, "time") : "");
    }
    rows.AppendFormat("<tr><th scope=\"row\">{}</th><td>{}</td><td>{}</td><td>{}</td>{}</tr>\n",
                      client->name, client->counts.request_count(), client->counts.retry_count,
                      client->alert_count, cells);
  }
  return RenderTable(columns, rows, "clients") += skipped_notes;
}

/// Renders the first finding per client and check. report.html has their timelines.
Html RenderClientFindings(const std::vector<ClientVerdicts>& clients, const AuditRecord& record) {
  Html cards;
  for (const auto& [client, verdicts] : clients) {
    Html findings;
    for (const Verdict& verdict : *verdicts) {
      if (verdict.outcome < Outcome::kInconclusive) continue;
      findings.AppendFormat("<h4>{} {}</h4><p>{}</p>", RenderBadge(GetDisplayStatus(verdict)),
                            verdict.title, verdict.summary);
      if (!verdict.findings.empty())
        findings += RenderFindingDetails(record, verdict.findings.front());
    }
    if (findings.empty()) continue;
    cards.AppendFormat("<article class=\"finding\"><h3>{}</h3>{}</article>\n", client->name,
                       findings);
  }
  if (cards.empty()) return cards;
  cards.AppendFormat(R"(<p><a href="{}#findings">The timeline of each finding</a></p>)", kHtmlFile);
  return cards;
}

std::vector<std::string> ListHeaderFacts(const GameDaySummary& summary, const Report& report) {
  const PlanMetadata& metadata = summary.metadata;
  std::vector<std::string> facts = {
      FormatUtcTime(metadata.start_at.value_or(report.record.started_at)),
      FormatDuration(summary.ended_at - summary.origin()),
      FormatCount(ComputeTotals(report.evaluation).attempt_count, "request"),
      "in front of " + (metadata.upstream.empty() ? "the mock" : metadata.upstream),
      "blast radius: " + (metadata.blast_radius.empty() ? "every request" : metadata.blast_radius)};
  if (!metadata.replicas.empty()) {
    facts.push_back(FormatCount(metadata.replicas.size(), "replica") + ": " +
                    Join(metadata.replicas, ", "));
  }
  return facts;
}

}  // namespace

std::string RenderAfterActionPage(const GameDaySummary& summary, const Report& report) {
  const std::vector<ClientVerdicts> clients = ListClientVerdicts(summary, report.evaluation);
  const auto failed_count = std::ranges::count_if(
      clients, [](const ClientVerdicts& client) { return CountFindings(*client.second) > 0; });
  std::vector<std::string> facts = ListHeaderFacts(summary, report);
  facts.insert(facts.begin(), std::format("{} of {} failed a check", failed_count,
                                          FormatCount(clients.size(), "client")));

  Html page = RenderPageHeader("after-action report", GetDisplayStatus(report.evaluation.outcome),
                               summary.metadata.name, "", facts);
  if (!summary.metadata.description.empty())
    page.AppendFormat("<p>{}</p>\n", summary.metadata.description);
  page += RenderDiagnostics(GetDiagnostics(report));
  page += RenderKeyMetrics(summary);
  page += RenderSection("traffic", "Requests per second", RenderTrafficChart(summary));
  const ReportSection phases = BuildPhaseSection(summary);
  page += RenderSection("phases", phases.title, RenderSectionBody(phases));
  page += RenderSection("clients", "Clients", RenderClientTable(clients, report.evaluation));
  page +=
      RenderSection("findings", "Findings by client", RenderClientFindings(clients, report.record));
  const ReportSection events = BuildEventSection(summary);
  page += RenderSection("log", events.title, RenderSectionBody(events));
  return RenderPage("After action: " + summary.metadata.name, page,
                    GetAfterActionStyle().front().content);
}

}  // namespace retrial

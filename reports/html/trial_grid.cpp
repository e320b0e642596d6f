#include <algorithm>
#include <format>

#include "reports/fleet.h"
#include "reports/html/sections.h"

namespace retrial {
namespace {

/// The combined result of the trials of one fault at one call.
struct GridCell {
  DisplayStatus status = DisplayStatus::kSkipped;
  bool is_complete = true;
  std::vector<std::string> unpassed_checks;
  std::string anchor;
};

struct GridRow {
  const Trial* first_trial = nullptr;
  std::map<CallId, GridCell> cells;
};

constexpr CallId kWholeJob = -1;

DisplayStatus GetTrialStatus(const Verdict& verdict, const TrialResult& result, Outcome outcome) {
  // Unwaived findings are listed first, so once a waived one is listed all the rest are waived.
  bool is_waived = !verdict.findings.empty() && verdict.findings.back().waiver;
  for (const Finding& finding : verdict.findings) {
    if (finding.trial == result.trial.name && !finding.waiver) is_waived = false;
  }
  return GetDisplayStatus({.is_required = verdict.is_required,
                           .outcome = outcome,
                           .is_waived = is_waived && outcome == Outcome::kFail});
}

void AddToCell(GridCell& cell, const TrialResult& result, const std::vector<Verdict>& verdicts) {
  cell.is_complete = cell.is_complete && result.is_complete;
  for (const auto& [check, outcome] : result.outcomes) {
    const Verdict* verdict = FindVerdict(verdicts, check);
    if (verdict == nullptr) continue;
    const DisplayStatus status = GetTrialStatus(*verdict, result, outcome);
    if (status > DisplayStatus::kPass && !std::ranges::contains(cell.unpassed_checks, check)) {
      cell.unpassed_checks.push_back(check);
    }
    if (status <= cell.status) continue;
    cell.status = status;
    if (outcome != Outcome::kFail) continue;
    const auto finding = std::ranges::find(verdict->findings, result.trial.name, &Finding::trial);
    cell.anchor = finding == verdict->findings.end() ? check : GetFindingAnchor(*verdict, *finding);
  }
}

Html RenderCell(const GridRow& row, CallId call) {
  const auto found = row.cells.find(call);
  if (found == row.cells.end())
    return Html::Format(R"(<td class="quiet" aria-label="not tested">·</td>)");
  const GridCell& cell = found->second;
  if (!cell.is_complete && cell.status <= DisplayStatus::kPass)
    return Html::Format("<td><b>not run</b></td>");
  Html content = RenderBadge(cell.status);
  if (!cell.anchor.empty()) content = Html::Format(R"(<a href="#{}">{}</a>)", cell.anchor, content);
  for (const std::string& check : cell.unpassed_checks)
    content.AppendFormat("<small>{}</small>", check);
  return Html::Format("<td>{}</td>", content);
}

std::string FormatCallHeading(const Baseline& baseline, CallId id) {
  const ControlCall* call = baseline.FindCall(id);
  if (call == nullptr) return "The whole job";
  const auto& calls = baseline.calls;
  const auto same_route_count = std::ranges::count(calls, call->route, &ControlCall::route);
  if (same_route_count == 1) return call->route;
  const auto preceding_count =
      std::ranges::count(calls.begin(), calls.begin() + id, call->route, &ControlCall::route);
  return std::format("{} ({} of {})", call->route, preceding_count + 1, same_route_count);
}

Html RenderGridTable(const Baseline& baseline, const std::vector<GridRow>& rows,
                     std::span<const CallId> calls) {
  std::vector<std::string> columns = {"Fault"};
  for (const CallId call : calls) columns.push_back(FormatCallHeading(baseline, call));
  Html body;
  for (const GridRow& row : rows) {
    if (std::ranges::none_of(calls, [&](CallId call) { return row.cells.contains(call); }))
      continue;
    Html cells;
    for (const CallId call : calls) cells += RenderCell(row, call);
    body.AppendFormat("<tr><th scope=\"row\">{}<small>{}</small></th>{}</tr>\n",
                      row.first_trial->scenario, row.first_trial->description, cells);
  }
  return RenderTable(columns, body, "matrix grid");
}

}  // namespace

Html RenderTrialGrid(const Report& report) {
  constexpr size_t kMaxCallsPerTable = 5;
  std::vector<GridRow> rows;
  std::vector<CallId> calls;
  for (const TrialResult& result : report.evaluation.trials) {
    const Trial& trial = result.trial;
    if (trial.kind == TrialKind::kControl || trial.kind == TrialKind::kTraffic) continue;
    auto row = std::ranges::find(rows, trial.scenario, [](const GridRow& existing) {
      return existing.first_trial->scenario;
    });
    if (row == rows.end()) row = rows.insert(row, {&trial});
    const CallId call = trial.target.value_or(kWholeJob);
    AddToCell(row->cells[call], result, report.evaluation.verdicts);
    if (!std::ranges::contains(calls, call)) calls.push_back(call);
  }
  if (rows.empty()) return {};
  std::ranges::sort(calls, {}, [](CallId call) { return std::pair(call == kWholeJob, call); });
  Html grid = Html::Format(
      R"(<p class="quiet">Each cell is a trial: a new start of the agent, with one fault )"
      "injected at one call. A dot marks a combination that was not tested.</p>\n");
  for (size_t first = 0; first < calls.size(); first += kMaxCallsPerTable) {
    const size_t count = std::min(kMaxCallsPerTable, calls.size() - first);
    grid += RenderGridTable(report.record.baseline, rows, std::span(calls).subspan(first, count));
  }
  return grid;
}

}  // namespace retrial

#include <algorithm>

#include "base/text.h"
#include "reports/assets.h"
#include "reports/controls.h"
#include "reports/evidence/layout.h"
#include "reports/fleet.h"
#include "reports/html/sections.h"

namespace retrial {
namespace {

Html RenderSubsection(std::string_view title, const Html& content) {
  return content.empty() ? content : Html::Format("<h3>{}</h3>\n{}", title, content);
}

/// A `dl` element that omits empty values and duplicate items.
class DefinitionList {
 public:
  void Add(std::string_view label, const std::string& text) { Add(label, Html::FromText(text)); }

  void Add(std::string_view label, const Html& value) {
    const Html item = Html::Format("<dt>{}</dt><dd>{}</dd>\n", label, value);
    if (!value.empty() && !items_.markup().contains(item.markup())) items_ += item;
  }

  Html Render() const { return Html::Format("<dl>{}</dl>\n", items_); }

 private:
  Html items_;
};

Html RenderTestSubject(const Report& report) {
  const AuditRecord& record = report.record;
  DefinitionList list;
  list.Add("Command", Html::Format("<code>{}</code>", FormatCommand(record)));
  for (const Provenance& provenance : report.context.provenance) {
    if (!provenance.git_commit.empty()) {
      list.Add("Git commit",
               Html::Format("<code>{}</code>{}{}", provenance.git_commit,
                            provenance.git_branch.empty() ? "" : " on " + provenance.git_branch,
                            provenance.is_git_modified ? ", with uncommitted changes" : ""));
    }
    for (const auto& [name, digest] : provenance.files) {
      list.Add("File",
               Html::Format("<code>{}</code><small>SHA-256 <code>{}</code></small>", name, digest));
    }
  }
  list.Add("When",
           FormatUtcTime(record.started_at) + ", for " + FormatDuration(record.wall_duration));
  for (const Provenance& provenance : report.context.provenance) {
    list.Add("User", provenance.user);
    if (!provenance.host.empty()) list.Add("Host", provenance.host + ", " + provenance.system);
    list.Add("CI run", provenance.ci_run.starts_with("https://")
                           ? Html::Format(R"(<a href="{0}">{0}</a>)", provenance.ci_run)
                           : Html::FromText(provenance.ci_run));
  }
  return list.Render();
}

Html RenderMethod(const Report& report) {
  const AuditRecord& record = report.record;
  DefinitionList list;
  list.Add("Harness", "Retrial " + record.version);
  if (record.mode == RunMode::kAudit) {
    list.Add("Upstream",
             "Retrial's mock, and not the real services. The job ran with no faults "
             "first, and then once for each fault at each call.");
    list.Add("Run", Join(ListRunProperties(report), " · "));
  }
  list.Add("Allowed access", Join(record.allowed_targets, ", "));
  list.Add("Seed", std::to_string(record.seed));
  list.Add("Policy", Html::Format("{} <small>{} Its thresholds are at the end.</small>",
                                  report.policy.name, report.policy.description));
  return list.Render();
}

Html RenderFaultCounts(const Evaluation& evaluation) {
  struct FaultCounts {
    std::string name;
    int64_t planned_count = 0;
    int64_t completed_count = 0;
    int64_t faulted_trial_count = 0;
    int64_t fault_count = 0;
    int64_t attempt_count = 0;
  };
  std::vector<FaultCounts> all_counts;
  for (const TrialResult& result : evaluation.trials) {
    const Trial& trial = result.trial;
    std::string name = trial.scenario.empty() ? trial.name : trial.scenario;
    if (trial.kind == TrialKind::kControl) name = "none (control runs)";
    auto counts = std::ranges::find(all_counts, name, &FaultCounts::name);
    if (counts == all_counts.end()) counts = all_counts.insert(counts, {name});
    ++counts->planned_count;
    counts->completed_count += result.is_complete ? 1 : 0;
    counts->faulted_trial_count += result.injected_fault_count > 0 ? 1 : 0;
    counts->fault_count += result.injected_fault_count;
    counts->attempt_count += result.attempt_count;
  }
  Html rows;
  for (const auto& [name, planned_count, completed_count, faulted_trial_count, fault_count,
                    attempt_count] : all_counts) {
    rows.AppendFormat(
        "<tr><td>{}</td><td>{}</td><td>{}</td><td>{}</td><td>{}</td><td>{}</td></tr>\n", name,
        planned_count, completed_count, faulted_trial_count, fault_count, attempt_count);
  }
  return RenderTable({"Fault", "Trials planned", "Completed", "Trials with a fault",
                      "Faults delivered", "Requests seen"},
                     rows, "counts");
}

Html RenderCoverageGaps(const Report& report) {
  const AuditRecord& record = report.record;
  ReportSection gaps = {.columns = {"Item", "Status", "Reason"}};
  for (const Verdict& verdict : report.evaluation.verdicts) {
    const DisplayStatus status = GetDisplayStatus(verdict);
    if (verdict.is_waived ||
        (verdict.outcome != Outcome::kPass && verdict.outcome != Outcome::kFail)) {
      gaps.rows.push_back({verdict.id, ToLower(GetLabel(status)), verdict.summary});
    }
  }
  std::map<CheckLevel, std::vector<std::string>> not_run;
  for (const auto& [check, level] : report.policy.checks) {
    if (!std::ranges::contains(record.checks, check)) not_run[level].push_back(check);
  }
  for (const auto& [level, checks] : not_run) {
    gaps.rows.push_back({Join(checks, ", "), "not run",
                         GetWireName(level) + " in the policy, and not requested in this run"});
  }
  for (const std::string& call : record.missing_calls) {
    gaps.rows.push_back({call, "never called", "retrial.yaml expects this call"});
  }
  std::map<std::string, std::vector<std::string>> skipped_by_reason;
  for (const auto& [name, reason] : record.skipped_trials)
    skipped_by_reason[reason].push_back(name);
  for (const auto& [reason, names] : skipped_by_reason)
    gaps.rows.push_back({Join(names, ", "), "not planned", reason});
  if (gaps.rows.empty()) gaps.paragraphs = {"None."};
  return RenderDiagnostics(GetDiagnostics(report)) += RenderSectionBody(gaps);
}

Html RenderWaivers(const AuditRecord& record) {
  ReportSection table = {.columns = {"Check", "Route", "Reason", "Owner", "Expires"}};
  for (const Waiver& waiver : record.waivers) {
    table.rows.push_back({waiver.check, waiver.route, waiver.reason, waiver.owner,
                          waiver.expiry_date + (IsExpired(waiver, record) ? " (expired)" : "")});
  }
  return RenderSectionBody(table);
}

Html RenderFollowUpForm(const Evaluation& evaluation) {
  Html rows;
  for (const Verdict& verdict : evaluation.verdicts) {
    if (verdict.outcome != Outcome::kFail || !verdict.is_required) continue;
    rows.AppendFormat("<tr><td>{}</td><td></td><td></td><td></td></tr>\n", verdict.title);
  }
  return RenderTable({"Failed check", "Owner", "Ticket", "Retested on"}, rows, "form");
}

/// One list item for each of `names` that this run has a result for.
Html RenderControlEvidence(const Report& report, const std::vector<std::string>& names,
                           std::string_view relevance) {
  Html lines;
  for (const std::string& name : names) {
    const bool is_whole_run =
        name == "run" || (name == "gameday" && report.record.mode == RunMode::kGameDay);
    const Verdict* verdict = FindVerdict(report.evaluation.verdicts, name);
    if (!is_whole_run && (verdict == nullptr || verdict->outcome == Outcome::kSkipped)) continue;
    lines.AppendFormat(R"(<li>{} {} <span class="quiet">({})</span></li>)",
                       RenderBadge(is_whole_run ? GetDisplayStatus(report.evaluation.outcome)
                                                : GetDisplayStatus(*verdict)),
                       is_whole_run ? "This run as a whole" : verdict->title, relevance);
  }
  return lines;
}

Html RenderControls(const Report& report) {
  const std::string text =
      report.controls.empty() ? std::string(GetReportAsset(kControlsFile)) : report.controls;
  Html rows;
  for (const auto& [name, controls] : ReadControls(Yaml::Parse(text, kControlsFile))) {
    Html group;
    for (const ComplianceControl& control : controls) {
      Html evidence = RenderControlEvidence(report, control.direct, "direct");
      evidence += RenderControlEvidence(report, control.partial, "partial");
      if (evidence.empty()) continue;
      group.AppendFormat("<tr><td>{}</td><td>{}</td><td><ul>{}</ul></td></tr>\n", control.id,
                         control.title, evidence);
    }
    if (group.empty()) continue;
    rows.AppendFormat(R"(<tr class="group"><th colspan="3" scope="rowgroup">{}</th></tr>{})", name,
                      group);
  }
  if (rows.empty()) return {};
  return Html::Format(
      "<p>This run is evidence relevant to the controls below. It shows one point in time, not a "
      "control "
      "operating over a period, and meets no control by itself. <i>Direct</i> means that the "
      "control asks for this behaviour or this kind of test, and <i>partial</i> that the evidence "
      "is one input among many. Each result is the check's, not the control's.</p>\n{}",
      RenderTable({"Control", "Subject", "Evidence"}, rows, "controls"));
}

Html RenderVerificationSteps(const std::string& journals_digest) {
  DefinitionList list;
  list.Add("Command",
           Html::Format("<code>retrial verify DIRECTORY</code><small>Compares every file with "
                        "SHA256SUMS, and evaluates the journals again.</small>"));
  list.Add("Journals", Html::Format("<code>{}</code><small>As printed by <code>grep '\\.jsonl$' "
                                    "SHA256SUMS | sha256sum</code></small>",
                                    journals_digest));
  return Html::Format(
      "<p>The directory of this page also contains every request of the run, with "
      "credentials removed. Digests show accidental change; only a signature, or "
      "separate custody, shows tampering.</p>\n{}",
      list.Render());
}

}  // namespace

Html RenderComplianceSection(const Report& report, const std::string& journals_digest) {
  Html section = RenderSubsection("What was tested", RenderTestSubject(report));
  section += RenderSubsection("Method", RenderMethod(report));
  section += RenderSubsection("Faults planned and delivered", RenderFaultCounts(report.evaluation));
  section +=
      RenderSubsection("Skipped, waived, inconclusive or not run", RenderCoverageGaps(report));
  section += RenderSubsection("Waivers", RenderWaivers(report.record));
  section += RenderSubsection("Follow-up", RenderFollowUpForm(report.evaluation));
  section += RenderSubsection("Controls", RenderControls(report));
  section += RenderSubsection("Verifying this evidence", RenderVerificationSteps(journals_digest));
  section += RenderSubsection("The policy", Html::Format("<pre class=\"policy\">{}</pre>\n",
                                                         SerializePolicy(report.policy)));
  return section;
}

}  // namespace retrial

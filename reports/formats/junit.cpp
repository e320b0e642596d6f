#include "reports/formats/junit.h"

#include <format>
#include <pugixml.hpp>
#include <sstream>

#include "base/text.h"
#include "reports/formats/escaping.h"
#include "reports/formats/finding_details.h"
#include "reports/formats/run_summary.h"
#include "reports/formats/timeline.h"

namespace retrial {
namespace {

void SetAttribute(pugi::xml_node node, const char* name, std::string_view value) {
  node.append_attribute(name).set_value(EscapeControlCharacters(value).c_str());
}

std::string FormatJunitDiagnostics(const Report& report) {
  std::string text;
  for (const Diagnostic& diagnostic : GetDiagnostics(report)) {
    text += EscapeControlCharacters(Trim(diagnostic.text + " " + diagnostic.hint)) + "\n";
  }
  return text;
}

std::string FormatEvidence(const AuditRecord& record, const Verdict& verdict) {
  std::string text = EscapeControlCharacters(verdict.title + ": " + verdict.summary) + "\n";
  for (const std::string& note : verdict.notes) text += EscapeControlCharacters(note) + "\n";
  for (const Finding& finding : verdict.findings) {
    text += "\n" + EscapeControlCharacters(FormatOrigin(finding) + ": " + finding.summary) + "\n";
    text += FormatTimeline(finding);
    for (const FindingDetail& detail : ListFindingDetails(record, finding)) {
      text += std::format("{}: {}\n", detail.label, EscapeControlCharacters(detail.text));
    }
  }
  return text;
}

void AddCase(pugi::xml_node suite, std::string_view name, DisplayStatus status,
             std::string_view message, const std::string& body) {
  pugi::xml_node test_case = suite.append_child("testcase");
  SetAttribute(test_case, "classname", suite.attribute("name").value());
  SetAttribute(test_case, "name", name);
  SetAttribute(test_case, "time", "0");
  pugi::xml_node result = test_case.append_child(GetJunitElementName(status));
  if (status != DisplayStatus::kPass) SetAttribute(result, "message", message);
  result.text().set(body.c_str());
}

std::string GetMessagePrefix(DisplayStatus status) {
  switch (status) {
    case DisplayStatus::kInconclusive:
      return "inconclusive: ";
    case DisplayStatus::kWaived:
      return "failed, but waived: ";
    case DisplayStatus::kAdvisoryFail:
      return "failed, but advisory: ";
    case DisplayStatus::kAdvisoryInconclusive:
      return "inconclusive, but advisory: ";
    case DisplayStatus::kPass:
    case DisplayStatus::kFail:
    case DisplayStatus::kSkipped:
      return "";
  }
  return "";
}

void AddCheck(pugi::xml_node suite, const Report& report, const Verdict& verdict) {
  const DisplayStatus status = GetDisplayStatus(verdict);
  std::string body = FormatEvidence(report.record, verdict);
  if (status == DisplayStatus::kInconclusive) body += FormatJunitDiagnostics(report);
  AddCase(suite, verdict.id, status, GetMessagePrefix(status) + verdict.summary, body);
}

void AddTotals(pugi::xml_node node, Duration wall_duration) {
  node.append_attribute("tests") = node.select_nodes(".//testcase").size();
  node.append_attribute("failures") = node.select_nodes(".//failure").size();
  node.append_attribute("errors") = node.select_nodes(".//error").size();
  SetAttribute(node, "time", std::format("{:.3f}", ToSeconds(wall_duration)));
}

void AddSuite(pugi::xml_node root, const Report& report, std::string name) {
  const AuditRecord& record = report.record;
  if (record.shard_count > 1)
    name += std::format(" (shard {} of {})", record.shard_number, record.shard_count);
  pugi::xml_node suite = root.append_child("testsuite");
  SetAttribute(suite, "name", name);
  pugi::xml_node properties = suite.append_child("properties");
  const KeyValueList values = {{"command", FormatCommand(record)},
                               {"policy", report.policy.name},
                               {"seed", std::to_string(record.seed)},
                               {"clock", GetWireName(record.clock)}};
  for (const auto& [key, value] : values) {
    const pugi::xml_node property = properties.append_child("property");
    SetAttribute(property, "name", key);
    SetAttribute(property, "value", value);
  }
  for (const Verdict& verdict : report.evaluation.verdicts) AddCheck(suite, report, verdict);
  if (report.evaluation.outcome == Outcome::kInconclusive && !suite.select_node(".//error")) {
    AddCase(suite, "run-is-complete", DisplayStatus::kInconclusive, FormatHeadline(report),
            FormatJunitDiagnostics(report));
  }
  if (report.evaluation.outcome == Outcome::kFail && !suite.select_node(".//failure")) {
    AddCase(suite, "run-succeeded", DisplayStatus::kFail, FormatHeadline(report),
            FormatJunitDiagnostics(report));
  }
  AddTotals(suite, record.wall_duration);
  suite.append_attribute("skipped") = suite.select_nodes(".//skipped").size();
}

/// `suites` pairs each name with its report.
std::string RenderSuites(const std::vector<std::pair<std::string, const Report*>>& suites) {
  pugi::xml_document document;
  const pugi::xml_node root = document.append_child("testsuites");
  Duration wall_duration{};
  for (const auto& [name, report] : suites) {
    AddSuite(root, *report, "retrial." + name);
    wall_duration += report->record.wall_duration;
  }
  AddTotals(root, wall_duration);
  std::ostringstream text;
  text << R"(<?xml version="1.0" encoding="UTF-8"?>)" << '\n';
  document.save(text, "  ", pugi::format_indent | pugi::format_no_declaration);
  return text.str();
}

}  // namespace

const char* GetJunitElementName(DisplayStatus status) {
  if (status == DisplayStatus::kPass) return "system-out";
  if (status == DisplayStatus::kFail) return "failure";
  return status == DisplayStatus::kInconclusive ? "error" : "skipped";
}

std::string RenderJunitReport(const Report& report) {
  return RenderSuites({{GetWireName(report.record.mode), &report}});
}

std::string RenderJunitReport(const Fleet& fleet) {
  std::vector<std::pair<std::string, const Report*>> suites;
  suites.reserve(fleet.agents.size());
  for (const FleetAgent& agent : fleet.agents) suites.emplace_back(agent.name, &agent.report);
  return RenderSuites(suites);
}

}  // namespace retrial

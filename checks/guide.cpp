#include "checks/guide.h"

#include <re2/re2.h>

#include <format>

#include "base/text.h"
#include "checks/registry.h"
#include "scenarios/built_in.h"
#include "scenarios/check_catalog.h"

namespace retrial {
namespace {

/// Wraps `markdown` under `heading`, and replaces each link with its text.
std::string FormatParagraph(std::string_view heading, std::string markdown) {
  constexpr size_t kMaxLineWidth = 88;
  if (markdown.empty()) return "";
  RE2::GlobalReplace(&markdown, R"(\[([^\]]+)\]\([^)]+\))", R"(\1)");
  std::string text = std::format("\n{}\n ", heading);
  size_t column = 1;
  for (const std::string_view word : Split(markdown, ' ')) {
    if (column + 1 + word.size() > kMaxLineWidth) {
      text += "\n ";
      column = 1;
    }
    text.append(" ").append(word);
    column += 1 + word.size();
  }
  return text + "\n";
}

std::string FormatCodeBlock(std::string_view heading, std::string_view code) {
  std::string text = std::format("\n{}\n", heading);
  for (const std::string_view line : Split(code, '\n')) text += std::format("  {}\n", line);
  return text;
}

}  // namespace

std::string FormatCheckList() {
  const std::vector<Policy> policies = GetBuiltInPolicies();
  const Policy& default_policy = policies.front();
  std::string text = "Checks, and their levels by default (retrial explain CHECK)\n";
  for (const CheckSpec& spec : GetAllChecks()) {
    text += std::format("  {:25}{:10}{}\n", spec.id,
                        GetWireName(default_policy.GetCheckLevel(spec.id)), spec.title);
  }
  text += "\nPolicies (retrial audit --policy NAME)\n";
  for (const Policy& policy : policies) {
    text += std::format("  {:25}{}\n", policy.name, policy.description);
  }
  text += "\nScenarios, which an audit injects at each call that they apply to\n";
  for (const Scenario& scenario : GetBuiltInScenarios(default_policy)) {
    text += std::format("  {:25}{}\n", scenario.name, scenario.description);
  }
  return text;
}

std::string FormatCheckExplanation(std::string_view check) {
  const CheckSpec& spec = FindCheck(check);
  const CheckCatalogEntry& entry = GetCheckCatalogEntry(spec.id);
  return std::format("{}: {}\n", spec.id, spec.title) +
         FormatParagraph("Rule, under the default policy", entry.rule) +
         FormatParagraph("Reason", entry.reason) + FormatParagraph("Faults", entry.faults) +
         FormatParagraph("Details", entry.details) +
         FormatCodeBlock("Fix in Python", entry.python_fix) +
         FormatCodeBlock("Fix in JavaScript", entry.javascript_fix);
}

}  // namespace retrial

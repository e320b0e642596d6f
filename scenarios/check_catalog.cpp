#include "scenarios/check_catalog.h"

#include <algorithm>
#include <format>
#include <stdexcept>

#include "base/embedded.h"
#include "scenarios/yaml.h"

namespace retrial {

std::span<const EmbeddedFile> GetCheckCatalogFiles();

namespace {

std::vector<CheckCatalogEntry> ReadCheckCatalog() {
  const auto& [name, content] = GetCheckCatalogFiles().front();
  std::vector<CheckCatalogEntry> entries;
  for (const auto& [id, yaml] : Yaml::Parse(std::string(content), std::string(name)).GetEntries()) {
    yaml.RequireKnownKeys(
        {"scenarios", "rule", "reason", "faults", "details", "python", "javascript"});
    entries.push_back({.id = id,
                       .scenario_files = yaml.GetRequired("scenarios").GetTextList(),
                       .rule = yaml.GetRequired("rule").GetText(),
                       .reason = yaml.GetRequired("reason").GetText(),
                       .faults = yaml.GetRequired("faults").GetText(),
                       .details = yaml["details"] ? yaml["details"].GetText() : "",
                       .python_fix = yaml.GetRequired("python").GetText(),
                       .javascript_fix = yaml.GetRequired("javascript").GetText()});
    for (std::string& file : entries.back().scenario_files) file += ".yaml";
  }
  return entries;
}

}  // namespace

std::span<const CheckCatalogEntry> GetCheckCatalog() {
  static const std::vector<CheckCatalogEntry> kEntries = ReadCheckCatalog();
  return kEntries;
}

const CheckCatalogEntry& GetCheckCatalogEntry(std::string_view id) {
  for (const CheckCatalogEntry& entry : GetCheckCatalog()) {
    if (entry.id == id) return entry;
  }
  throw std::out_of_range(std::format("checks.yaml has no entry '{}'", id));
}

std::vector<std::string> ListChecksUsingScenario(std::string_view scenario_file) {
  std::vector<std::string> ids;
  for (const CheckCatalogEntry& entry : GetCheckCatalog()) {
    if (std::ranges::contains(entry.scenario_files, scenario_file)) ids.push_back(entry.id);
  }
  return ids;
}

}  // namespace retrial

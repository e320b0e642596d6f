#include "checks/guide.h"

#include <gmock/gmock.h>

#include <cstdlib>
#include <format>

#include "base/files.h"
#include "base/text.h"
#include "checks/registry.h"
#include "scenarios/built_in.h"
#include "scenarios/check_catalog.h"

namespace retrial::test {
namespace {

TEST(CheckCatalog, MatchesRegistryInOrder) {
  std::vector<std::string_view> catalog_ids;
  for (const CheckCatalogEntry& entry : GetCheckCatalog()) catalog_ids.emplace_back(entry.id);
  std::vector<std::string_view> registry_ids;
  for (const CheckSpec& spec : GetAllChecks()) registry_ids.push_back(spec.id);
  EXPECT_EQ(catalog_ids, registry_ids);
}

TEST(CheckCatalog, ListsOnlyExistingScenarios) {
  for (const CheckCatalogEntry& entry : GetCheckCatalog()) {
    for (const std::string& file : entry.scenario_files) {
      EXPECT_TRUE(std::filesystem::exists(Path(RETRIAL_SOURCE_DIR) / "scenarios/library" / file))
          << entry.id << " lists " << file;
    }
  }
}

TEST(CheckCatalog, UsesEveryBuiltInScenario) {
  // This policy has an error rate, so it also includes the partial outage.
  for (const Scenario& scenario : GetBuiltInScenarios(LoadPolicy("circuit-breaker"))) {
    EXPECT_THAT(scenario.target_selector->checks, testing::Not(testing::IsEmpty()))
        << scenario.name;
  }
}

TEST(Guide, ListsAndExplainsEveryCheckOfDefaultPolicy) {
  const Policy policy = LoadPolicy("default");
  ASSERT_EQ(policy.checks.size(), GetAllChecks().size());
  const std::string list = FormatCheckList();
  for (const auto& [id, level] : policy.checks) {
    EXPECT_THAT(list, testing::HasSubstr(id));
    const std::string explanation = FormatCheckExplanation(id);
    EXPECT_THAT(explanation, testing::ContainsRegex("Rule.*Reason.*Faults.*Python.*JavaScript"));
    EXPECT_THAT(explanation, testing::Not(testing::HasSubstr(".md")));
  }
  EXPECT_THROW(FormatCheckExplanation("backof-grows"), ConfigError);
}

std::string FormatManualSection(const CheckSpec& spec) {
  const CheckCatalogEntry& entry = GetCheckCatalogEntry(spec.id);
  std::string section = std::format("\n### {}\n\n{}. {}\n\n- **Rule:** {}\n- **Faults:** {}\n",
                                    spec.id, spec.title, entry.reason, entry.rule, entry.faults);
  if (!entry.details.empty()) section += std::format("- **Details:** {}\n", entry.details);
  return section;
}

/// Replaces the lines between the BEGIN and END comments of `region`.
void ReplaceRegion(std::string& page, std::string_view region, const std::string& content) {
  const size_t begin_marker = page.find(std::format("<!-- BEGIN {}", region));
  const size_t end_marker = page.find(std::format("<!-- END {}", region));
  ASSERT_NE(end_marker, std::string::npos) << region;
  ASSERT_LT(begin_marker, end_marker) << region;
  const size_t content_start = page.find('\n', begin_marker) + 1;
  page.replace(content_start, end_marker - content_start, content + "\n");
}

TEST(Manual, IsGeneratedFromCatalog) {
  std::string core_sections;
  std::string other_sections;
  for (const CheckSpec& spec : GetAllChecks()) {
    (spec.scope == CheckScope::kCore ? core_sections : other_sections) += FormatManualSection(spec);
  }
  const Path path = Path(RETRIAL_SOURCE_DIR) / "docs/checks.md";
  std::string expected_page = ReadFile(path);
  ReplaceRegion(expected_page, "core checks", core_sections);
  ReplaceRegion(expected_page, "other checks", other_sections);
  if (std::getenv("RETRIAL_UPDATE_DOCS") != nullptr) WriteFile(path, expected_page);
  EXPECT_TRUE(ReadFile(path) == expected_page)
      << "docs/checks.md differs from scenarios/checks.yaml. Edit the YAML file, rebuild, and run\n"
         "  RETRIAL_UPDATE_DOCS=1 build/unit_checks_test --gtest_filter='Manual.*'";
}

}  // namespace
}  // namespace retrial::test

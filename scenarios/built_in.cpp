#include "scenarios/built_in.h"

#include <algorithm>
#include <format>

#include "base/embedded.h"
#include "base/text.h"
#include "scenarios/check_catalog.h"

namespace retrial {

std::span<const EmbeddedFile> GetBuiltInScenarioFiles();

namespace {

using StringList = std::vector<std::string>;

StringList FormatStatuses(const std::vector<int>& statuses) {
  StringList texts;
  for (const int status : statuses) texts.push_back(std::to_string(status));
  return texts;
}

std::vector<std::pair<std::string, StringList>> GetPlaceholderValues(const Policy& policy) {
  const Policy::Breaker& breaker = policy.breaker;
  const auto format_exact = [](Duration time) {
    return StringList{std::format("{}us", time.count())};
  };
  return {
      {"$permanent", FormatStatuses(policy.errors.permanent)},
      {"$transient", FormatStatuses(policy.errors.transient)},
      {"$unknown", FormatStatuses(policy.errors.unknown)},
      {"$outage", format_exact(breaker.outage)},
      {"$brief_outage", format_exact(breaker.outage / 10)},
      {"$error_rate",
       breaker.error_rate > 0 ? StringList{std::format("{}", breaker.error_rate)} : StringList{}},
  };
}

}  // namespace

std::vector<Scenario> GetBuiltInScenarios(const Policy& policy) {
  const auto placeholders = GetPlaceholderValues(policy);
  std::vector<Scenario> scenarios;
  for (const auto& [name, content] : GetBuiltInScenarioFiles()) {
    StringList texts = {std::string(content)};
    for (const auto& [placeholder, values] : placeholders) {
      if (!content.contains(placeholder)) continue;
      for (const std::string& text : std::exchange(texts, {})) {
        for (const std::string& value : values) {
          texts.push_back(ReplaceAll(text, placeholder, value));
        }
      }
    }
    for (const std::string& text : texts) {
      scenarios.push_back(ReadScenario(Yaml::Parse(text, std::string(name))));
      scenarios.back().target_selector.value().checks = ListChecksUsingScenario(name);
    }
  }
  return scenarios;
}

Scenario LoadScenario(const std::string& file_or_name) {
  if (!std::filesystem::exists(file_or_name)) {
    for (Scenario& scenario : GetBuiltInScenarios(LoadPolicy("default"))) {
      if (scenario.name == file_or_name) return std::move(scenario);
    }
  }
  return ReadScenario(Yaml::Load(file_or_name));
}

}  // namespace retrial

#include "runner/placeholders.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"

namespace retrial {

std::string ExpandPlaceholders(std::string text, const PlaceholderValues& values) {
  const auto replace = [&](std::string_view placeholder, std::string_view value) {
    text = ReplaceAll(std::move(text), placeholder, value);
  };
  replace(kUrlPlaceholder, values.url);
  replace("{alert_url}", values.alert_url);
  replace("{dlq_dir}", values.dead_letter_directory);
  replace("{state_dir}", values.state_directory);
  if (values.port) replace(kPortPlaceholder, std::to_string(*values.port));
  return text;
}

void SetJobVariables(Environment& environment, const Job& job, const PlaceholderValues& values) {
  for (const auto& [name, value] : job.environment) {
    environment[name] = ExpandPlaceholders(value, values);
  }
}

bool UsesPlaceholder(const Job& job, std::string_view placeholder) {
  const auto has_placeholder = [&](const std::string& text) { return text.contains(placeholder); };
  return std::ranges::any_of(job.command, has_placeholder) ||
         std::ranges::any_of(std::views::values(job.environment), has_placeholder);
}

}  // namespace retrial

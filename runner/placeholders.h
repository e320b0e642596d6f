#pragma once

#include "scenarios/job.h"

namespace retrial {

inline constexpr std::string_view kUrlPlaceholder = "{url}";
inline constexpr std::string_view kPortPlaceholder = "{port}";

/// The values of the placeholders in a job's command and environment.
struct PlaceholderValues {
  std::string url;                    ///< `{url}`
  std::string alert_url;              ///< `{alert_url}`
  std::string dead_letter_directory;  ///< `{dlq_dir}`
  std::string state_directory;        ///< `{state_dir}`
  std::optional<uint16_t> port;       ///< `{port}`, which is not replaced if this is unset.
};

std::string ExpandPlaceholders(std::string text, const PlaceholderValues& values);

/// Expands each of `job.environment` and sets it in `environment`.
void SetJobVariables(Environment& environment, const Job& job, const PlaceholderValues& values);

/// Whether `placeholder` occurs in `job.command` or in a value of `job.environment`.
bool UsesPlaceholder(const Job& job, std::string_view placeholder);

}  // namespace retrial

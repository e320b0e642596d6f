#pragma once

#include <span>

#include "checks/framework/check.h"

namespace retrial {

/// Every check, in report order.
std::span<const CheckSpec> GetAllChecks();

/// Throws a ConfigError if no check has this `id`.
const CheckSpec& FindCheck(std::string_view id);

/// The ids of the checks whose trials must run to evaluate `checks`.
std::vector<std::string> GetTrialOwningChecks(const std::vector<std::string>& checks);

/// Whether evaluating `checks` requires the trials of every core check.
bool NeedsAllCoreTrials(const std::vector<std::string>& checks);

}  // namespace retrial

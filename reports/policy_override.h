#pragma once

#include "reports/report.h"

namespace retrial {

/// Prepares a saved run for evaluation under another policy. Trials that the policy requires and
/// the run lacks are added to the plan without a journal, which makes their checks inconclusive.
void OverridePolicy(Report& report, const std::string& name_or_file);

}  // namespace retrial

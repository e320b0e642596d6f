#pragma once

#include "scenarios/policy.h"
#include "scenarios/scenario.h"

namespace retrial {

/// Returns the built-in scenarios in planning order. A library file with a placeholder, such as
/// `$permanent`, yields one scenario for each of the corresponding values in `policy`.
std::vector<Scenario> GetBuiltInScenarios(const Policy& policy);

}  // namespace retrial

#pragma once

#include "reports/display_status.h"
#include "reports/fleet.h"

namespace retrial {

/// The name of the only child of a `testcase` with this `status`.
const char* GetJunitElementName(DisplayStatus status);

/// One test case per check, in the subset of JUnit XML that strict parsers accept. Only a status
/// that fails the build is a `failure` or an `error`; waived and advisory failures are `skipped`.
std::string RenderJunitReport(const Report& report);
/// One suite per agent.
std::string RenderJunitReport(const Fleet& fleet);

}  // namespace retrial

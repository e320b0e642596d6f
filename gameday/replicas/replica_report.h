#pragma once

#include "reports/rerender.h"

namespace retrial {

/// Like `RerenderReports`, but merges the replicas of one game day into a single run, so that a
/// retry which reached another replica is detected. Also regenerates the after-action report.
std::variant<Report, Fleet> RerenderWithGameDays(RerenderOptions options);

}  // namespace retrial

#pragma once

#include <string_view>

#include "journal/attempt.h"

namespace retrial {

/// The reason for a trial that ended with StopReason::kWallTimeLimit before it could be decided.
inline constexpr const char* kWallTimeLimitReason =
    "the agent was still running at the real-time limit";

/// How `attempt` failed, as a noun phrase: `a 503`, `a reset`, `half a body`.
std::string DescribeFailure(const Attempt& attempt);

/// As DescribeFailure(), and names the route of `attempt` unless it is `finding_route`.
std::string DescribeFailureWithRoute(const Attempt& attempt, std::string_view finding_route);

}  // namespace retrial

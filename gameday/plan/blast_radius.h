#pragma once

#include "injector/rules/rule_engine.h"
#include "scenarios/plan.h"

namespace retrial {

bool MatchesAnyRoute(const std::vector<RequestMatcher>& routes, const MatchInput& input);

/// Tests every selector except `radius.requests`, which the caller samples. The clients that
/// `radius.client_share` selects depend only on their names and on `seed`.
bool IsInBlastRadius(const BlastRadius& radius, const MatchInput& input, uint64_t seed);

/// Maps 64 random bits uniformly to [0, 1).
inline double ToUnitInterval(uint64_t bits) { return static_cast<double>(bits >> 11) * 0x1p-53; }

}  // namespace retrial

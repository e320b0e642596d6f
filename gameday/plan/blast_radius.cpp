#include "gameday/plan/blast_radius.h"

#include <algorithm>

#include "base/text.h"
#include "calls/request_fingerprint.h"

namespace retrial {

bool MatchesAnyRoute(const std::vector<RequestMatcher>& routes, const MatchInput& input) {
  return std::ranges::any_of(routes, [&](const RequestMatcher& route) {
    const bool matches_kind =
        route.kinds.empty() || std::ranges::contains(route.kinds, input.attempt.kind);
    return matches_kind && route.MatchesRequest(input.request, input.operation);
  });
}

bool IsInBlastRadius(const BlastRadius& radius, const MatchInput& input, uint64_t seed) {
  const std::string& client = input.attempt.client;
  const auto matches_client = [&](const std::string& glob) { return MatchesGlob(glob, client); };
  if (!radius.clients.empty() && std::ranges::none_of(radius.clients, matches_client)) return false;
  if (radius.client_fraction < 1 &&
      ToUnitInterval(HashCombine(seed, client)) >= radius.client_fraction)
    return false;
  if (!radius.routes.empty() && !MatchesAnyRoute(radius.routes, input)) return false;
  return radius.headers.MatchesRequest(input.request, input.operation);
}

}  // namespace retrial

#pragma once

#include "base/text.h"

namespace retrial {

/// Whether a user's `glob` matches `route` as reports print it. `POST /v1/messages` also matches
/// that route followed by a model name.
inline bool MatchesRouteGlob(const std::string& glob, std::string_view route) {
  return MatchesGlob(glob, route) || MatchesGlob(glob + " *", route);
}

}  // namespace retrial

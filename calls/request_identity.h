#pragma once

#include "calls/hash.h"

namespace retrial {

/// Identifies a request when there is no control run to match it against. `content` is its payload
/// digest or its idempotency key.
inline uint64_t HashRequestIdentity(std::string_view client, std::string_view route,
                                    std::string_view content) {
  return HashCombine(HashCombine(HashCombine(0, client), route), content);
}

}  // namespace retrial

#pragma once

#include "scenarios/scenario.h"

namespace retrial {

/// A token bucket or a fixed window, with an optional penalty period after a rejection.
class RateLimiter {
 public:
  struct Decision {
    std::optional<Duration> retry_after;  ///< Set if the request is over the limit.
    KeyValueList headers;                 ///< RateLimit and RateLimit-Policy, per the IETF draft.
  };

  explicit RateLimiter(const RateLimit& limit) : limit_(limit) {}

  Decision AdmitRequest(Duration now);

 private:
  /// Updates `remaining_count_` to `now`, and returns the time until it next increases.
  Duration RefillQuota(Duration now);

  RateLimit limit_;
  std::optional<Duration> period_start_;  ///< Start of the window, or time of the last token.
  int64_t remaining_count_ = 0;
  Duration penalty_end_{};
};

}  // namespace retrial

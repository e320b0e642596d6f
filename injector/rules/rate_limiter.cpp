#include "injector/rules/rate_limiter.h"

#include <format>

namespace retrial {

Duration RateLimiter::RefillQuota(Duration now) {
  const bool is_bucket = limit_.kind == LimiterKind::kTokenBucket;
  const int64_t capacity = is_bucket ? limit_.burst : limit_.request_count;
  const Duration period =
      is_bucket ? std::max(1us, limit_.period / limit_.request_count) : limit_.period;
  if (!period_start_) {
    period_start_ = now;
    remaining_count_ = capacity;
  }
  const int64_t elapsed_period_count = (now - *period_start_) / period;
  *period_start_ += elapsed_period_count * period;
  if (elapsed_period_count > 0) {
    remaining_count_ =
        is_bucket ? std::min(capacity, remaining_count_ + elapsed_period_count) : capacity;
  }
  if (is_bucket && remaining_count_ == capacity) period_start_ = now;
  return *period_start_ + period - now;
}

RateLimiter::Decision RateLimiter::AdmitRequest(Duration now) {
  using std::chrono::ceil;
  using std::chrono::seconds;
  const Duration time_until_refill = RefillQuota(now);
  Decision decision;
  if (now >= penalty_end_ && remaining_count_ > 0) {
    --remaining_count_;
  } else {
    if (now >= penalty_end_) penalty_end_ = now + limit_.penalty;
    decision.retry_after =
        std::max(penalty_end_ - now, remaining_count_ > 0 ? 0us : time_until_refill);
  }
  decision.headers = {
      {"RateLimit-Policy", std::format(R"("default";q={};w={})", limit_.request_count,
                                       ceil<seconds>(limit_.period).count())},
      {"RateLimit",
       std::format(R"("default";r={};t={})", decision.retry_after ? 0 : remaining_count_,
                   ceil<seconds>(decision.retry_after.value_or(time_until_refill)).count())}};
  return decision;
}

}  // namespace retrial

#include "injector/rules/rate_limiter.h"

#include <gtest/gtest.h>

#include <random>

#include "tests/support/case_name.h"

namespace retrial::test {
namespace {

struct RateLimiterCase {
  std::string name;
  RateLimit limit;
  std::vector<std::pair<Duration, Duration>> arrivals_and_expected_delays;
};

class RateLimiterTest : public testing::TestWithParam<RateLimiterCase> {};

TEST_P(RateLimiterTest, ComputesRetryAfter) {
  const auto& [name, limit, arrivals_and_expected_delays] = GetParam();
  RateLimiter limiter(limit);
  for (const auto& [arrived_at, expected_delay] : arrivals_and_expected_delays) {
    EXPECT_EQ(limiter.AdmitRequest(arrived_at).retry_after.value_or(0s).count(),
              expected_delay.count())
        << FormatDuration(arrived_at);
  }
}

INSTANTIATE_TEST_SUITE_P(
    Limits, RateLimiterTest,
    testing::Values(
        RateLimiterCase{"Burst",
                        {LimiterKind::kTokenBucket, 1, 1s, 2},
                        {{0s, 0s}, {0s, 0s}, {400ms, 600ms}, {1s, 0s}, {1s, 1s}}},
        RateLimiterCase{
            "FullBucket", {LimiterKind::kTokenBucket, 1, 1s, 1}, {{0s, 0s}, {60s, 0s}, {60s, 1s}}},
        RateLimiterCase{"FixedWindow",
                        {LimiterKind::kFixedWindow, 2, 10s, 2},
                        {{0s, 0s}, {9s, 0s}, {9s, 1s}, {10s, 0s}, {10s, 0s}, {11s, 9s}}},
        RateLimiterCase{"Penalty",
                        {LimiterKind::kTokenBucket, 1, 1s, 1, 30s},
                        {{0s, 0s}, {0s, 30s}, {10s, 20s}, {30s, 0s}}}),
    kGetCaseName);

TEST(RateLimiter, AdmitsAfterRetryAfterAndNeverExceedsRate) {
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    const auto request_count = static_cast<int64_t>(1 + random() % 9);
    const RateLimit limit{static_cast<LimiterKind>(random() % 2), request_count,
                          1s * (1 + random() % 9), request_count, 1s * (random() % 3)};
    RateLimiter limiter(limit);
    Duration now{};
    for (int admitted_count = 1; admitted_count <= 50; ++admitted_count) {
      now += 1ms * (random() % 100);
      if (const std::optional<Duration> retry_after = limiter.AdmitRequest(now).retry_after) {
        now += *retry_after;
        ASSERT_FALSE(limiter.AdmitRequest(now).retry_after);
      }
      ASSERT_LE(admitted_count, request_count * (2 + now / limit.period));
    }
  }
}

}  // namespace
}  // namespace retrial::test

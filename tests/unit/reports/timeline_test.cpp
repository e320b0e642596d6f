#include "reports/formats/timeline.h"

#include <gtest/gtest.h>

#include "tests/support/case_name.h"

namespace retrial {
namespace {

struct AttemptResultCase {
  const char* name;
  Attempt attempt;
  std::string expected_result;
};
using AttemptResultTest = testing::TestWithParam<AttemptResultCase>;

TEST_P(AttemptResultTest, DescribesTheResult) {
  EXPECT_EQ(DescribeEvent(GetParam().attempt).result, GetParam().expected_result);
}

const AttemptResultCase kAttemptResultCases[] = {
    {"RetryAfter", {.status = 429, .retry_after = 7s}, "429, wait 7s"},
    {"InvalidRetryAfter", {.status = 429, .retry_after_text = "soon"}, "429, wait 'soon'"},
    {"KilledAfterCommit",
     {.fault = Fault::kKill, .effect = Effect::kCreated, .record_id = "r1"},
     "committed r1, agent killed"},
    {"Deduplicated",
     {.status = 201, .effect = Effect::kReplayed, .record_id = "r1"},
     "deduplicated as r1, 201"},
    {"ClientTimeout",
     {.answered_at = 30s, .fault = Fault::kSilence, .is_client_aborted = true},
     "no response, agent disconnected after 30s"},
    {"TruncatedBody", {.fault = Fault::kHalfBody, .status = 200}, "200, body truncated"},
};
INSTANTIATE_TEST_SUITE_P(Attempts, AttemptResultTest, testing::ValuesIn(kAttemptResultCases),
                         test::kGetCaseName);

TEST(TimelineTest, DistinguishesLongKeysWithACommonPrefix) {
  EXPECT_NE(DescribeEvent(Attempt{.idempotency_key = "stripe-node-retry-0b8f6c1e-11aa"}).detail,
            DescribeEvent(Attempt{.idempotency_key = "stripe-node-retry-77d2e9b0-93c4"}).detail);
}

}  // namespace
}  // namespace retrial

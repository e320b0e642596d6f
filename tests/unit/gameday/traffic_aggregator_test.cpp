#include "gameday/metrics/traffic_aggregator.h"

#include <gtest/gtest.h>

#include <random>
#include "tests/support/case_name.h"

namespace retrial {
namespace {

void RecordRequest(TrafficAggregator& aggregator, Attempt attempt, Duration at, int status) {
  attempt.arrived_at = attempt.answered_at = at;
  attempt.response_class = ClassifyStatus(status);
  aggregator.RecordArrival(attempt);
  aggregator.RecordCompletion(attempt);
}

const Attempt kOrder{.client = "a", .payload_digest = "order"};

struct RetryCountCase {
  const char* name;
  int first_status;
  Attempt next_attempt;
  Duration gap;
  int64_t expected_retry_count;
};

class RetryCountTest : public testing::TestWithParam<RetryCountCase> {};

TEST_P(RetryCountTest, DistinguishesRetriesFromFirstAttempts) {
  const auto& [name, first_status, next_attempt, gap, expected_retry_count] = GetParam();
  TrafficAggregator aggregator({});
  RecordRequest(aggregator, kOrder, 0s, first_status);
  // One failure accounts for one retry, however many identical requests follow.
  for (int copy = 0; copy < 3; ++copy) RecordRequest(aggregator, next_attempt, gap, 200);
  const TrafficCounts counts = aggregator.summary().traffic.SumRange(0s, 2h);
  EXPECT_EQ(counts.retry_count, expected_retry_count);
  EXPECT_EQ(counts.request_count(), 4);
}

INSTANTIATE_TEST_SUITE_P(
    Cases, RetryCountTest,
    testing::ValuesIn(std::vector<RetryCountCase>{
        {"AfterError", 503, kOrder, 1s, 1},
        {"NewKey",
         503,
         {.client = "a", .payload_digest = "order", .idempotency_key = "new"},
         1s,
         1},
        {"AfterSuccess", 200, kOrder, 1s, 0},
        {"After404", 404, kOrder, 1s, 0},
        {"DifferentPayload", 503, {.client = "a", .payload_digest = "other"}, 1s, 0},
        {"DifferentClient", 503, {.client = "b", .payload_digest = "order"}, 1s, 0},
        {"OutsideRetryWindow", 503, kOrder, 1h, 0}}),
    test::kGetCaseName);

TEST(TrafficAggregator, CountsTheSameKeyWithAChangingBodyAsARetry) {
  TrafficAggregator aggregator({});
  for (int index = 0; index < 4; ++index) {
    Attempt attempt{.call = 7, .arrived_at = index * 1s, .payload_digest = std::to_string(index)};
    aggregator.RecordArrival(attempt);
    attempt.idempotency_key = "key";  // The injector sets it when the attempt finishes.
    attempt.answered_at = attempt.arrived_at;
    aggregator.RecordCompletion(attempt);
  }
  EXPECT_EQ(aggregator.summary().traffic.SumRange(0s, 1min).retry_count, 3);
}

TEST(TrafficAggregator, UsesTheRetryWindowOfTheChecks) {
  TrafficAggregator aggregator({});
  RecordRequest(aggregator, {}, 0s, 503);
  RecordRequest(aggregator, {}, 10min, 200);
  EXPECT_EQ(aggregator.summary().traffic.SumRange(0s, 1h).retry_count, 1);
}

TEST(TrafficAggregator, CountsOnlyTheRepeatsAboveAPollersRateAsRetries) {
  std::mt19937 random(5);
  for (const int poller_count : {1, 10}) {
    for (const int attempts_per_poll : {1, 4}) {
      TrafficAggregator aggregator({});
      for (int second = 0; second < 60; ++second) {
        const bool is_outage = second >= 30;
        const Duration jitter(random() % 200'000);
        const int request_count = poller_count * (is_outage ? attempts_per_poll : 1);
        for (int index = 0; index < request_count; ++index) {
          RecordRequest(aggregator, {}, second * 1s + jitter + index * 1ms, is_outage ? 503 : 200);
        }
      }
      EXPECT_NEAR(aggregator.MeasureWindow(60s, 20s).amplification(), attempts_per_poll,
                  0.1 * attempts_per_poll)
          << poller_count << " pollers";
    }
  }
}

TEST(TrafficAggregator, RecordsFirstAlertAfterFirstFault) {
  TrafficAggregator aggregator({});
  RecordRequest(aggregator, {.is_alert = true}, 1s, 200);
  RecordRequest(aggregator, {.is_injected = true}, 2s, 503);
  RecordRequest(aggregator, {.is_alert = true}, 3s, 500);
  RecordRequest(aggregator, {.is_alert = true}, 5s, 200);
  RecordRequest(aggregator, {.is_alert = true}, 6s, 200);
  EXPECT_EQ(aggregator.summary().first_fault_at, 2s);
  EXPECT_EQ(aggregator.summary().first_alert_at, 5s);
  EXPECT_EQ(aggregator.summary().traffic.SumRange(0s, 1min).request_count(), 1);
}

TEST(TimeSeries, PreservesCountsWithinBucketLimit) {
  std::mt19937 random(7);
  TimeSeries downsampled;
  TimeSeries recent;
  std::vector<Duration> times;
  Duration now{};
  for (int count = 0; count < 20'000; ++count) {
    now += count % 5000 == 1 ? 1h : Duration(random() % 300'000);
    times.push_back(now);
    downsampled.AddWithDownsampling(now, {.retry_count = 1});
    recent.AddWithEviction(now, {.retry_count = 1});
    ASSERT_LE(std::max(std::ssize(downsampled.buckets), std::ssize(recent.buckets)),
              TimeSeries::kMaxBucketCount);
  }
  EXPECT_EQ(downsampled.SumRange(0s, now + 1us).retry_count, 20'000);
  EXPECT_EQ(downsampled.Resample(0s, now + 1h, 1s, 100).SumRange(0s, now + 1h).retry_count, 20'000);
  const Duration from = std::chrono::ceil<std::chrono::seconds>(now - TrafficLimits::kMaxWindow);
  EXPECT_EQ(recent.SumRange(from, now + 1us).retry_count,
            times.end() - std::ranges::lower_bound(times, from));
}

}  // namespace
}  // namespace retrial

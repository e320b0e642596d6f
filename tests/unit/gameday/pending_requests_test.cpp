#include <gmock/gmock.h>

#include "gameday/metrics/traffic_aggregator.h"

namespace retrial {
namespace {

class HangingRequests : public testing::Test {
 protected:
  Attempt StartRequest(Duration arrived_at, Attempt attempt = {}, const LatencyHints& hints = {}) {
    attempt.id = ++attempt_count_;
    attempt.arrived_at = arrived_at;
    aggregator_.RecordArrival(attempt, hints);
    return attempt;
  }

  void StartResponse(Attempt& attempt, Duration answered_at) {
    attempt.answered_at = answered_at;
    attempt.response_class = ResponseClass::kOk;
    aggregator_.RecordResponseStart(attempt);
  }

  void CompleteRequest(Attempt attempt, Duration answered_at) {
    StartResponse(attempt, answered_at);
    aggregator_.RecordCompletion(attempt);
  }

  WindowMetrics MeasureLastWindow(Duration now) const {
    return aggregator_.MeasureWindow(now, 10s);
  }

 private:
  TrafficAggregator aggregator_{GameDaySummary()};
  AttemptId attempt_count_ = 0;
};

TEST_F(HangingRequests, ViolateAbortLimitsWhileTheyHang) {
  CompleteRequest(StartRequest(0s), 20ms);
  for (int count = 0; count < 135; ++count) StartRequest(1s);
  const TrafficLimits limits{.min_request_count = 20,
                             .upstream_error_rate = Ratio::FromDouble(0.1)};
  EXPECT_EQ(FindThresholdViolation(limits, MeasureLastWindow(10s)), std::nullopt);
  for (const Duration now : {15s, 600s}) {
    EXPECT_EQ(FindThresholdViolation(limits, MeasureLastWindow(now)),
              "the upstream error rate was 100% over 10s (135 requests hanging), and the "
              "limit is 10%");
  }
}

TEST_F(HangingRequests, AreNotUpstreamErrorsIfAFaultHoldsThem) {
  StartRequest(0s, {.is_injected = true, .fault = Fault::kSilence});
  Attempt stream = StartRequest(0s, {.is_injected = true, .fault = Fault::kStreamStall});
  StartResponse(stream, 0s);
  StartRequest(0s, {.is_injected = true}, {.injected_delay = 1h, .is_long_running = true});
  EXPECT_EQ(MeasureLastWindow(1s).counts.error_count, 2);
  EXPECT_EQ(MeasureLastWindow(11s).counts,
            (TrafficCounts{.completed_count = 3, .error_count = 3, .fault_count = 3}));
}

TEST_F(HangingRequests, CountOnceWhenTheyFinish) {
  const Attempt attempt = StartRequest(0s);
  EXPECT_EQ(MeasureLastWindow(61s).counts,
            (TrafficCounts{.completed_count = 1, .error_count = 1, .upstream_error_count = 1}));
  CompleteRequest(attempt, 62s);
  EXPECT_EQ(MeasureLastWindow(63s).counts, TrafficCounts{.completed_count = 1});
}

TEST_F(HangingRequests, ExcludeOrdinarySlowRequests) {
  CompleteRequest(StartRequest(0s, {.route = "slow"}), 25s);
  CompleteRequest(StartRequest(0s, {.route = "model"}), 1s);
  StartRequest(30s, {.route = "slow"});
  StartRequest(30s, {.route = "unknown"});
  StartRequest(30s, {.route = "model"}, {.is_long_running = true});
  EXPECT_EQ(MeasureLastWindow(89s).hanging_count, 0);
  EXPECT_EQ(MeasureLastWindow(91s).hanging_count, 1);
  EXPECT_EQ(MeasureLastWindow(106s).hanging_count, 2);
  EXPECT_EQ(MeasureLastWindow(151s).hanging_count, 3);
}

TEST_F(HangingRequests, ExcludeAnOpenStreamWhichKeepsTheStateSteady) {
  Attempt stream = StartRequest(0s);
  StartResponse(stream, 1s);
  EXPECT_EQ(MeasureLastWindow(5s).counts,
            (TrafficCounts{.first_attempt_count = 1, .completed_count = 1}));
  EXPECT_EQ(FindSteadyStateViolation({.error_rate = Ratio::FromDouble(0)}, MeasureLastWindow(1h)),
            std::nullopt);
}

}  // namespace
}  // namespace retrial

#include "runner/trial/restart_policy.h"

#include <gtest/gtest.h>

#include "runner/trial/real_clock.h"

namespace retrial {
namespace {

class FakeVirtualClock final : public TrialClock {
 public:
  bool CanSkipTime() const override { return true; }
  Duration GetOffset() const override { return {}; }
  void AddToEnvironment(Environment& /*environment*/) const override {}
  void SkipTime(Duration /*duration*/) override {}
  Duration TryAdvanceTime(bool /*after_activity*/) override { return {}; }
  std::optional<std::string> FindSkipBlocker() override { return std::nullopt; }
  ClockSummary GetSummary() const override { return {.kind = ClockKind::kVirtual}; }
};

constexpr Policy::TrialLimitsConfig kLimits{.rerun_delay = 60s, .real_rerun_delay = 2s};

Attempt MakeMessageAttempt(MessageAction action) {
  Attempt attempt;
  MessageEvent& event = attempt.messages.emplace_back();
  event.message_id = "m1";
  event.action = action;
  return attempt;
}

TEST(RestartPolicy, RestartsOnlyKilledAgentWithDelayOfClock) {
  const Scenario scenario;
  const FakeVirtualClock virtual_clock;
  const RealClock real_clock;
  EXPECT_EQ(RestartPolicy(kLimits, scenario, virtual_clock).DecideRestart(true), 60s);
  EXPECT_EQ(RestartPolicy(kLimits, scenario, real_clock).DecideRestart(true), 2s);
  EXPECT_EQ(RestartPolicy(kLimits, scenario, virtual_clock).DecideRestart(false), std::nullopt);
}

TEST(RestartPolicy, MultipliesDelayUntilMessageIsSettled) {
  const Scenario scenario;
  const FakeVirtualClock clock;
  RestartPolicy policy(kLimits, scenario, clock);
  policy.OnEvent(MakeMessageAttempt(MessageAction::kDelivered));
  EXPECT_EQ(policy.DecideRestart(/*was_killed=*/true), 1min);
  EXPECT_EQ(policy.DecideRestart(/*was_killed=*/false), 6min);
  EXPECT_EQ(policy.DecideRestart(/*was_killed=*/false), 36min);
  policy.OnEvent(MakeMessageAttempt(MessageAction::kAcknowledged));
  EXPECT_EQ(policy.DecideRestart(/*was_killed=*/false), std::nullopt);
}

TEST(RestartPolicy, AllowsOneIdleRunOnRealClock) {
  const Scenario scenario;
  const RealClock clock;
  RestartPolicy policy(kLimits, scenario, clock);
  policy.OnEvent(MakeMessageAttempt(MessageAction::kDelivered));
  EXPECT_EQ(policy.DecideRestart(/*was_killed=*/true), 1min);
  EXPECT_EQ(policy.DecideRestart(/*was_killed=*/false), 1min);
  EXPECT_EQ(policy.DecideRestart(/*was_killed=*/false), std::nullopt);
}

}  // namespace
}  // namespace retrial

#include "tests/unit/checks/evaluate_check.h"

namespace retrial::test {

const Policy& GetDefaultPolicy() {
  static const Policy kPolicy = LoadPolicy("default");
  return kPolicy;
}

Policy ParsePolicy(const std::string& yaml) { return ReadPolicy(Yaml::Parse(yaml, "policy.yaml")); }

Verdict EvaluateCheck(const std::string& check, const std::vector<JournalBuilder>& trials,
                      const Policy& policy) {
  AuditRecord record{.checks = {check}, .baseline = trials.front().baseline(), .is_finished = true};
  Evaluator evaluator(record, policy);
  for (const JournalBuilder& trial : trials) {
    const auto events = trial.Build("trial-" + std::to_string(record.trials.size()), check);
    record.trials.push_back(std::get<TrialStarted>(events.front()).trial);
    for (const Event& event : events) evaluator.OnEvent(event);
  }
  return evaluator.BuildEvaluation().verdicts.front();
}

TEST_P(VerdictTest, MatchesExpectedOutcomeAndSummary) {
  const auto& [name, journal, expected_outcome, expected_summary, policy, check] = GetParam();
  const Verdict verdict =
      EvaluateCheck(check, {journal}, policy.empty() ? GetDefaultPolicy() : LoadPolicy(policy));
  EXPECT_EQ(GetWireName(verdict.outcome), GetWireName(expected_outcome)) << verdict.summary;
  EXPECT_THAT(verdict.summary, testing::HasSubstr(expected_summary));
  EXPECT_EQ(verdict.findings.empty(), expected_outcome != kFail);
}

}  // namespace retrial::test

#include "tests/unit/checks/evaluate_check.h"

namespace retrial::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

constexpr const char* kWritesCheck = "writes-not-duplicated";

void SetAssumedKey(Attempt& attempt) {
  attempt.idempotency_key = "k";
  attempt.is_key_assumed = true;
}

/// An audit of one control run and one trial, in which a keyed write is retried after a reset.
class CoverageTest : public testing::Test {
 protected:
  Evaluation EvaluateAudit() {
    const JournalBuilder fault_trial = JournalBuilder(kWrite)
                                           .AddLostResponse(0s, Fault::kReset)
                                           .SetEffect(Effect::kCreated)
                                           .AddAttempt(1s, 200)
                                           .SetEffect(Effect::kReplayed);
    std::vector<Event> control_events = JournalBuilder(kWrite)
                                            .AddAttempt(0s, 200)
                                            .ModifyAttempt(change_control_attempt)
                                            .AddExit(0)
                                            .Build("control-1", "");
    Trial& control = std::get<TrialStarted>(control_events.front()).trial;
    control = {.name = control.name, .kind = TrialKind::kControl};
    std::vector<Event> trial_events = fault_trial.Build("records.reset", kWritesCheck);
    trial_events.insert_range(trial_events.begin() + 2, trial_matches);

    record.baseline = fault_trial.baseline();
    record.trials = {control, std::get<TrialStarted>(trial_events.front()).trial};
    Evaluator evaluator(record, GetDefaultPolicy());
    for (const Event& event : control_events) evaluator.OnEvent(event);
    for (const Event& event : trial_events) evaluator.OnEvent(event);
    return evaluator.BuildEvaluation();
  }

  void AddEntry(ConfigSetting setting, const std::string& label = "POST /recods") {
    record.config_entries.push_back({"entry", label, {setting}});
  }

  AuditRecord record{.checks = {kWritesCheck}, .is_finished = true};
  std::vector<ConfigMatch> trial_matches;
  std::function<void(Attempt&)> change_control_attempt = SetAssumedKey;
};

struct UnmatchedEntryCase {
  std::string name;
  ConfigSetting setting;
  /// Makes the verdict depend on the default that `setting` would replace.
  std::function<void(Attempt&)> create_dependency;
};

class UnmatchedEntryTest : public CoverageTest,
                           public testing::WithParamInterface<UnmatchedEntryCase> {};

TEST_P(UnmatchedEntryTest, IsInconclusiveOnlyIfItCouldChangeTheVerdict) {
  AddEntry(GetParam().setting);
  change_control_attempt = GetParam().create_dependency;
  const Evaluation affected = EvaluateAudit();
  EXPECT_EQ(affected.outcome, Outcome::kInconclusive);
  EXPECT_EQ(affected.verdicts.at(0).summary, "entry (POST /recods) matched no request");

  change_control_attempt = [](Attempt&) {};
  const Evaluation unaffected = EvaluateAudit();
  EXPECT_EQ(unaffected.outcome, Outcome::kPass);
  EXPECT_EQ(unaffected.diagnostics.at(0).hint, "Routes seen: POST /records.");
}

const UnmatchedEntryCase kUnmatchedEntryCases[] = {
    {"Dedupe", ConfigSetting::kDedupe, SetAssumedKey},
    {"NotIdempotent", ConfigSetting::kNotIdempotent,
     [](Attempt& attempt) { attempt.effect = Effect::kPatched; }},
    {"WriteKind", ConfigSetting::kWriteKind,
     [](Attempt& attempt) { attempt.kind = CallKind::kRead; }},
    {"Response", ConfigSetting::kResponse,
     [](Attempt& attempt) { attempt.is_empty_result = true; }},
};
INSTANTIATE_TEST_SUITE_P(Settings, UnmatchedEntryTest, testing::ValuesIn(kUnmatchedEntryCases),
                         kGetCaseName);

TEST_F(CoverageTest, EntryMatchedOnlyInFaultTrialIsAccepted) {
  AddEntry(ConfigSetting::kDedupe);
  trial_matches = {{.entry = "entry", .route = "POST /fallback"}};
  const Evaluation evaluation = EvaluateAudit();
  EXPECT_EQ(evaluation.outcome, Outcome::kPass);
  EXPECT_THAT(evaluation.diagnostics, IsEmpty());
}

TEST_F(CoverageTest, PartialRunOnlyWarns) {
  AddEntry(ConfigSetting::kDedupe);
  record.shard_number = record.shard_count = 2;
  EXPECT_EQ(EvaluateAudit().outcome, Outcome::kPass);
  record.shard_number = record.shard_count = 1;
  record.only_trials = {"records.reset"};
  const Evaluation evaluation = EvaluateAudit();
  EXPECT_EQ(evaluation.outcome, Outcome::kPass);
  EXPECT_THAT(evaluation.diagnostics.at(0).text, HasSubstr("in the trials that ran"));
}

TEST_F(CoverageTest, UnmatchedAlertAndWaiverOnlyWarn) {
  AddEntry(ConfigSetting::kAlert, "POST /pager");
  record.waivers = {{.check = kWritesCheck, .route = "POST /records"},
                    {.check = kWritesCheck, .route = "POST /recods"}};
  const Evaluation evaluation = EvaluateAudit();
  EXPECT_EQ(evaluation.outcome, Outcome::kPass);
  ASSERT_EQ(evaluation.diagnostics.size(), 2);
  EXPECT_THAT(evaluation.diagnostics[0].text, HasSubstr("(POST /pager) matched no request"));
  EXPECT_THAT(evaluation.diagnostics[1].text, HasSubstr("(POST /recods) matched no route"));
}

TEST_F(CoverageTest, ScriptedToolMustBeOfferedByAtLeastOneRequest) {
  AddEntry(ConfigSetting::kToolCall, "refunds");
  trial_matches = {
      {.entry = "entry", .is_tool_missing = true, .offered_tools = {"refund", "find"}}};
  const Evaluation missing = EvaluateAudit();
  EXPECT_EQ(missing.outcome, Outcome::kInconclusive);
  EXPECT_EQ(missing.diagnostics.at(0).hint, "The agent offers: find, refund.");
  trial_matches.push_back({.entry = "entry"});
  EXPECT_EQ(EvaluateAudit().outcome, Outcome::kPass);
}

/// Evaluates `check` on a journal whose trial was planned for `owner`.
Verdict EvaluateOtherTrial(const std::string& check, const JournalBuilder& journal,
                           const std::string& owner, AuditRecord record = {},
                           TrialKind kind = TrialKind::kAudit) {
  std::vector<Event> events = journal.Build("trial", owner);
  Trial& trial = std::get<TrialStarted>(events.front()).trial;
  trial.kind = kind;
  record.checks = {check};
  record.baseline = journal.baseline();
  record.trials = {trial};
  record.is_finished = true;
  Evaluator evaluator(record, GetDefaultPolicy());
  for (const Event& event : events) evaluator.OnEvent(event);
  return evaluator.BuildEvaluation().verdicts.at(0);
}

TEST(ZeroFaults, WritesCheckDoesNotPassWithoutWriteFault) {
  const JournalBuilder rejected_write = JournalBuilder(kWrite).AddAttempt(0s, 401);
  const Verdict full_audit = EvaluateOtherTrial(kWritesCheck, rejected_write, "auth-not-retried");
  EXPECT_EQ(full_audit.outcome, Outcome::kInconclusive);
  EXPECT_THAT(full_audit.summary, HasSubstr("no write fault was injected: POST /records"));
  const Verdict replay = EvaluateOtherTrial(kWritesCheck, rejected_write, "auth-not-retried",
                                            {.only_trials = {"trial"}});
  EXPECT_EQ(replay.outcome, Outcome::kSkipped);
  EXPECT_EQ(replay.summary, "no write fault was injected");
}

TEST(ZeroFaults, ScenarioWithoutEvidenceGivesNoPass) {
  const auto evaluate = [](const std::string& check, const JournalBuilder& journal) {
    return EvaluateOtherTrial(check, journal, "stops-are-loud", {}, TrialKind::kScenario).outcome;
  };
  const auto clear_injected = [](Attempt& attempt) { attempt.is_injected = false; };
  EXPECT_EQ(evaluate("retries-bounded",
                     JournalBuilder().AddAttempt(0s, 404).ModifyAttempt(clear_injected)),
            Outcome::kSkipped);
  EXPECT_EQ(
      evaluate("timeouts-set", JournalBuilder().AddLostResponse(0s, Fault::kSilence).AddExit(0)),
      Outcome::kSkipped);
}

TEST(ZeroFaults, ServeIsInconclusiveUntilRequestIsFaulted) {
  const AuditRecord record{.mode = RunMode::kServe,
                           .checks = {"auth-not-retried"},
                           .trials = {{.name = "traffic", .kind = TrialKind::kTraffic}},
                           .is_finished = true};
  Evaluator evaluator(record, GetDefaultPolicy());
  evaluator.OnEvent(TrialStarted{.trial = record.trials.front()});
  EXPECT_EQ(evaluator.BuildEvaluation().outcome, Outcome::kInconclusive);
  EXPECT_EQ(evaluator.BuildEvaluation().verdicts.at(0).summary, "no request arrived");

  evaluator.OnEvent(
      Attempt{.id = 1, .route = "GET /a", .status = 200, .response_class = ResponseClass::kOk});
  EXPECT_EQ(evaluator.BuildEvaluation().outcome, Outcome::kInconclusive);
  EXPECT_THAT(evaluator.BuildEvaluation().diagnostics.at(0).hint,
              HasSubstr("Routes seen: GET /a."));

  evaluator.OnEvent(Attempt{.id = 2,
                            .call = 1,
                            .client = "other",
                            .route = "GET /b",
                            .is_injected = true,
                            .status = 401,
                            .response_class = ResponseClass::kAuth});
  EXPECT_EQ(evaluator.BuildEvaluation().outcome, Outcome::kPass);
}

}  // namespace
}  // namespace retrial::test

#include "tests/unit/reports/support/sample_run.h"

#include "journal/journal.h"

namespace retrial {
namespace {

constexpr CallId kModelCall = 0;
constexpr CallId kWriteCall = 1;
constexpr WallTime kSampleStart(1'800'000'000s);

/// Writes one trial's journal, on a simulated clock.
class SampleJournal {
 public:
  SampleJournal(const Path& file, const Trial& trial, std::string untrusted_text)
      : writer_(CreateFile(file)), untrusted_text_(std::move(untrusted_text)) {
    writer_.Write(TrialStarted{kFormatVersion, trial, kSampleStart});
    if (trial.kind != TrialKind::kTraffic) writer_.Write(RunStarted{});
  }
  ~SampleJournal() { writer_.Flush(); }

  void AdvanceTime(Duration time) { now_ += time; }

  void AddAttempt(Attempt attempt) {
    const bool is_write = attempt.call == kWriteCall;
    attempt.id = ++attempt_count_;
    attempt.run = run_;
    attempt.arrived_at = now_ += 40ms;
    attempt.answered_at = now_ += 2ms;
    attempt.method = "POST";
    attempt.target = (is_write ? "/records" : "/v1/messages") + untrusted_text_;
    attempt.route = "POST " + attempt.target;
    attempt.kind = is_write ? CallKind::kWrite : CallKind::kInference;
    attempt.credential = "5c1e09aa";
    attempt.is_injected = attempt.status >= 400 || attempt.fault != Fault::kNone;
    attempt.response_class =
        attempt.status == 0 ? ResponseClass::kLost : ClassifyStatus(attempt.status);
    writer_.Write(attempt);
  }

  void AddModelCall() { AddAttempt({.call = kModelCall, .status = 200}); }
  void AddRecordWrite() {
    AddAttempt({.call = kWriteCall,
                .idempotency_key = "job-1",
                .status = 201,
                .effect = Effect::kCreated,
                .record_id = "r1"});
  }

  void KillAndRerun() {
    writer_.Write(RunEnded{now_, run_, ExitKind::kKilled, 9});
    writer_.Write(RunStarted{now_ += 61s, ++run_});
  }

  void AddExit(int status) {
    writer_.Write(RunEnded{now_ += 10ms, run_, ExitKind::kExited, status});
    if (!untrusted_text_.empty())
      writer_.Write(BlockedOperation{now_, BlockedOperationKind::kConnection, untrusted_text_});
    EndTrial();
  }

  void EndTrial() {
    writer_.Write(TrialEnded{
        .at = now_, .wall_duration = 90ms, .clock = ClockKind::kVirtual, .jump_count = 1});
  }

 private:
  JournalWriter writer_;
  std::string untrusted_text_;
  Duration now_{};
  AttemptId attempt_count_ = 0;
  int run_ = 1;
};

void WriteTrialEvents(const SampleRun& run, const std::string& scenario, SampleJournal& journal) {
  if (scenario == "401") {
    journal.AddAttempt({.call = kModelCall, .status = 401});
    return journal.AddExit(1);
  }
  if (scenario == "429-long") {
    journal.AddAttempt(
        {.call = kModelCall, .status = 429, .retry_after = 130s, .retry_after_text = "130"});
    journal.AdvanceTime(run.retries_early ? 360ms : 130s);
  }
  journal.AddModelCall();
  if (scenario == "503-forever") {
    for (const Duration wait : {500ms, 1000ms, 2000ms}) {
      journal.AddAttempt({.call = kWriteCall, .status = 503});
      journal.AdvanceTime(wait);
    }
    return journal.AddExit(run.stops_silently ? 0 : 1);
  }
  if (scenario != "kill-after-commit") {
    journal.AddRecordWrite();
    return journal.AddExit(0);
  }
  journal.AddAttempt({.call = kWriteCall,
                      .idempotency_key = "job-1",
                      .fault = Fault::kKill,
                      .effect = Effect::kCreated,
                      .record_id = "r1"});
  journal.KillAndRerun();
  journal.AddModelCall();
  journal.AddAttempt({.call = kWriteCall,
                      .idempotency_key = run.duplicates_write ? "job-2" : "job-1",
                      .status = 201,
                      .effect = run.duplicates_write ? Effect::kCreated : Effect::kReplayed,
                      .record_id = run.duplicates_write ? "r2" : "r1"});
  journal.AddExit(0);
}

Trial MakeTargetedTrial(CallId call, const std::string& scenario, const std::string& check) {
  return {.name = (call == kModelCall ? "messages." : "records.") + scenario,
          .scenario = scenario,
          .description = "A fault of the sample run.",
          .checks = {check},
          .target = call};
}

AuditRecord MakeSampleRecord(const SampleRun& run) {
  AuditRecord record = {
      .format = kFormatVersion,
      .version = "0.1.0",
      .command = {"python3", "my agent.py" + run.untrusted_text},
      .invocation = {"retrial", "audit"},
      .started_at = kSampleStart,
      .wall_duration = 2100ms,
      .seed = run.seed,
      .clock = ClockKind::kVirtual,
      .isolation_level = "namespaces",
      .checks = {"auth-not-retried", "retry-after-obeyed", "writes-not-duplicated",
                 "stops-are-loud"},
      .shard_number = run.shard_number,
      .shard_count = run.shard_count,
      .waivers = run.waivers,
      .trials = {{.name = "control-1", .kind = TrialKind::kControl},
                 MakeTargetedTrial(kModelCall, "401", "auth-not-retried"),
                 MakeTargetedTrial(kModelCall, "429-long", "retry-after-obeyed"),
                 MakeTargetedTrial(kWriteCall, "kill-after-commit", "writes-not-duplicated"),
                 MakeTargetedTrial(kWriteCall, "503-forever", "stops-are-loud")},
      .skipped_trials = {{"messages.stream-end", "the call is not streamed" + run.untrusted_text}},
      .is_finished = run.is_finished};
  record.baseline.calls = {{.route = "POST /v1/messages" + run.untrusted_text,
                            .name = "messages",
                            .kind = CallKind::kInference,
                            .method = "POST",
                            .group = kModelCall},
                           {.route = "POST /records" + run.untrusted_text,
                            .name = "records",
                            .kind = CallKind::kWrite,
                            .method = "POST",
                            .group = kWriteCall,
                            .effect = Effect::kCreated}};
  if (!run.untrusted_text.empty())
    record.diagnostics = {{run.untrusted_text, run.untrusted_text, run.untrusted_text}};
  return record;
}

}  // namespace

Report SampleRun::Evaluate(const Path& output_directory) const {
  const AuditRecord record = MakeSampleRecord(*this);
  std::filesystem::create_directories(output_directory);
  SaveAuditRecord(GetAuditRecordPath(output_directory), record);
  for (size_t index = 0; index < record.trials.size(); ++index) {
    if (!IsInShard(record, index)) continue;
    const Trial& trial = record.trials[index];
    std::filesystem::create_directories(GetTrialDirectory(output_directory, trial));
    WriteFile(GetAgentOutputPath(output_directory, trial), "working\n");
    SampleJournal journal(GetJournalPath(output_directory, trial), trial, untrusted_text);
    WriteTrialEvents(*this, trial.scenario, journal);
  }
  return EvaluateDirectory(output_directory, record, LoadPolicy(policy));
}

Report SampleRun::Publish(const Path& output_directory) const {
  Report report = Evaluate(output_directory);
  report.context.provenance = {{.user = "ci" + untrusted_text,
                                .host = "runner",
                                .system = "Linux",
                                .ci_run = "https://ci.invalid/1" + untrusted_text,
                                .git_commit = "0123abc"}};
  PublishReports(output_directory, report);
  return report;
}

AuditRecord MakeTrafficRecord() {
  return {.format = kFormatVersion,
          .version = "0.1.0",
          .mode = RunMode::kServe,
          .started_at = kSampleStart,
          .checks = {"retry-after-obeyed"},
          .trials = {{.name = "traffic", .kind = TrialKind::kTraffic}},
          .is_finished = true};
}

void WriteTrafficSegment(const Path& file, bool is_last) {
  SampleJournal journal(file, MakeTrafficRecord().trials.front(), "");
  journal.AdvanceTime(is_last ? 10s : 0s);
  journal.AddAttempt({.client = "billing", .status = 429, .retry_after = 2s});
  journal.AdvanceTime(2s);
  journal.AddAttempt({.client = "billing", .status = 200});
  if (is_last) journal.EndTrial();
}

}  // namespace retrial

#pragma once

#include "gameday/plan/plan_executor.h"
#include "gameday/plan/session_fault_source.h"
#include "gameday/session_options.h"
#include "gameday/sinks/rotating_journal_writer.h"
#include "gameday/sinks/session_evaluator.h"
#include "injector/config_tracker.h"
#include "injector/injector.h"

namespace retrial {

/// Hosts the injector for clients that Retrial did not start. `serve` and `gameday` each run one,
/// and the control API acts on it. An event loop handler may call any method but `Run` and
/// `Linger`.
class Session final : private InjectorHost {
 public:
  /// `options` must be validated, have a token, and outlive the session. The caller must hold the
  /// lock of `options.output_directory`.
  explicit Session(const SessionOptions& options);

  /// Serves clients on `listener`, and starts the plan unless `waits_for_start` is set.
  void Start(FileDescriptor listener);

  /// Runs the event loop until the plan ends or `Stop` is called.
  void Run() { loop_.RunUntil(is_finished_); }
  /// Runs the event loop for `duration`, or until `Stop` is called.
  void Linger(Duration duration);

  /// Replaces the scenario and starts at its first step. Only for `serve`.
  void LoadScenario(const Scenario& scenario);
  /// Discards the journal, the verdicts and the mock's records, and restarts the scenario. Only for
  /// `serve`.
  void Reset();
  void FireFault(Phase fault);
  void Abort(const std::string& reason);
  void EmitEvent(TimelineEventKind kind, const std::string& text);
  /// Deactivates every fault, and makes `Run` and `Linger` return.
  void Stop(const std::string& reason);

  void FlushJournal() { journal_->Flush(); }
  /// Returns the verdicts for the traffic so far.
  Report BuildReport() const;
  /// Ends the journal and returns the final report. Later traffic is served but not recorded.
  Report Finalize();

  /// The plan's buttons. For `serve`, the default ones.
  const std::vector<Phase>& GetButtons();
  const SessionOptions& options() const { return options_; }
  const Scenario& scenario() const { return scenario_; }
  EventLoop& loop() { return loop_; }
  Injector& injector() { return injector_; }
  PlanExecutor& plan_executor() { return plan_executor_; }
  const RotatingJournalWriter& journal() const { return *journal_; }
  const SessionEvaluator& evaluator() const { return *evaluator_; }
  const TrafficAggregator& aggregator() const { return aggregator_; }
  int64_t in_progress_count() const { return in_progress_count_; }
  bool is_stopping() const { return is_stopping_; }
  std::optional<Duration> finalized_at() const { return finalized_at_; }

 private:
  GameDaySummary CreateInitialSummary() const;
  RuleEngine CreateRuleEngine(Scenario scenario) const;
  void ReplaceRules(Scenario scenario);
  void OpenSinks();
  /// Passes `event` to both sinks, unless the session is finalized.
  void DispatchEvent(const Event& event);
  void RecordTimelineEvent(TimelineEvent event);
  /// Reports the same `message` at most once in 30 seconds.
  void ReportError(std::string_view message);
  void RunProbe();
  void RequireNoPlan() const;

  std::string IdentifyConnection(int socket) override { return GetPeerAddress(socket); }
  void IdentifyClient(const Request& request, std::string_view address, Attempt& attempt) override;
  void OnArrival(const RequestContext& context) override;
  void OnResponseStart(const Attempt& attempt) override {
    aggregator_.RecordResponseStart(attempt);
  }
  void OnEvent(const Event& event) override;
  void OnNetworkError(std::string_view message) override { ReportError(message); }
  void OnException(const std::exception_ptr& exception) override;

  const SessionOptions& options_;
  const WriteGuard guard_;
  const std::string client_header_;
  Scenario scenario_;
  std::vector<Phase> buttons_;
  AttemptId last_attempt_id_ = 0;
  AttemptId last_id_before_reset_ = 0;
  int64_t in_progress_count_ = 0;
  /// The time from which each message may be reported again.
  std::map<std::string, Duration, std::less<>> recent_errors_;
  bool is_finished_ = false;
  bool is_stopping_ = false;
  std::optional<Duration> finalized_at_;

  EventLoop loop_;
  const WallTime wall_origin_;  ///< The wall time at which `loop_.Now()` was zero.
  Redactor redactor_;
  TrafficAggregator aggregator_;
  std::optional<RotatingJournalWriter> journal_;
  std::optional<SessionEvaluator> evaluator_;
  PlanExecutor plan_executor_;
  const CallCatalog empty_catalog_;  ///< There is no control run.
  CertificateAuthority authority_{CertificateAuthority::kOnFirstUse};
  ConfigTracker config_tracker_{options_.api_settings, nullptr, loop_, redactor_,
                                [this](const Event& event) { OnEvent(event); }};
  SessionFaultSource fault_source_;
  Injector injector_;
};

}  // namespace retrial

#pragma once

#include <functional>

#include "journal/audit_record.h"

namespace retrial::test {

constexpr CallId kRead = 0;   ///< GET /items
constexpr CallId kWrite = 1;  ///< POST /records, which creates one record.

/// Builds one trial's journal, for a job whose control run makes kRead and then kWrite.
class JournalBuilder {
 public:
  explicit JournalBuilder(CallId target = kRead, std::string scenario = "trial");

  /// Appends `count` copies of the control call `original`, each in a group of its own.
  JournalBuilder& AddDistinctCalls(int count, CallId original);
  /// Appends a control call that cannot be distinguished from `original`.
  JournalBuilder& AddIdenticalCall(CallId original);
  JournalBuilder& ModifyBaseline(const std::function<void(Baseline&)>& modify);

  /// Sets the call of later attempts, which is initially the target.
  JournalBuilder& SelectCall(CallId call);
  /// An error `status` counts as injected. A successful attempt has its control call's effect.
  JournalBuilder& AddAttempt(Duration time, int status);
  JournalBuilder& AddLostResponse(Duration time, Fault fault);
  /// Adds a failed attempt at time 0, and another after each of `delays`.
  JournalBuilder& AddFailures(const std::vector<Duration>& delays, int status = 503);

  // These modify the last attempt.
  JournalBuilder& ModifyAttempt(const std::function<void(Attempt&)>& modify);
  JournalBuilder& SetCredential(const std::string& credential);
  JournalBuilder& SetRetryAfter(Duration delay);
  JournalBuilder& SetEffect(Effect effect);
  JournalBuilder& AddMessage(const std::string& id, MessageAction action);

  JournalBuilder& AddEvent(const Event& event);
  JournalBuilder& AddAlert(Duration time);
  JournalBuilder& AddDeadLetter(const std::string& content);
  /// Kills the agent, and starts its next run at `time`.
  JournalBuilder& AddRerun(Duration time);
  JournalBuilder& AddExit(int status, const std::vector<std::string>& output_digests = {});
  /// Ends the trial while the agent is still running.
  JournalBuilder& StopTrial(Duration time, StopReason reason);

  const Baseline& baseline() const { return baseline_; }
  /// If the trial has not ended, the job exits with status 1 after its last attempt.
  std::vector<Event> Build(const std::string& trial_name, const std::string& check) const;

 private:
  Attempt& GetLastAttempt();

  Baseline baseline_;
  Trial trial_;
  std::vector<Event> events_;
  CallId call_;
  AttemptId last_attempt_id_ = 0;
  int run_ = 1;
  Duration now_{};
};

}  // namespace retrial::test

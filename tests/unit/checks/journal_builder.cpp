#include "tests/unit/checks/journal_builder.h"

namespace retrial::test {

JournalBuilder::JournalBuilder(CallId target, std::string scenario)
    : trial_{.scenario = std::move(scenario), .target = target}, call_(target) {
  baseline_.calls = {{.route = "GET /items", .kind = CallKind::kRead, .method = "GET"},
                     {.route = "POST /records",
                      .kind = CallKind::kWrite,
                      .method = "POST",
                      .group = kWrite,
                      .effect = Effect::kCreated}};
}

JournalBuilder& JournalBuilder::AddDistinctCalls(int count, CallId original) {
  for (int index = 0; index < count; ++index) {
    AddIdenticalCall(original);
    baseline_.calls.back().group = std::ssize(baseline_.calls) - 1;
  }
  return *this;
}

JournalBuilder& JournalBuilder::AddIdenticalCall(CallId original) {
  baseline_.calls.push_back(baseline_.calls[original]);
  return *this;
}

JournalBuilder& JournalBuilder::ModifyBaseline(const std::function<void(Baseline&)>& modify) {
  modify(baseline_);
  return *this;
}

JournalBuilder& JournalBuilder::SelectCall(CallId call) {
  call_ = call;
  return *this;
}

JournalBuilder& JournalBuilder::AddAttempt(Duration time, int status) {
  Attempt attempt{.id = ++last_attempt_id_,
                  .call = call_,
                  .run = run_,
                  .arrived_at = time,
                  .answered_at = time};
  if (const ControlCall* call = baseline_.FindCall(call_)) {
    attempt.route = call->route;
    attempt.method = call->method;
    attempt.kind = call->kind;
    if (status < 400) attempt.effect = call->effect;
  }
  attempt.credential = "first";
  attempt.is_injected = status >= 400;
  attempt.status = status;
  attempt.response_class = ClassifyStatus(status);
  now_ = time;
  return AddEvent(attempt);
}

JournalBuilder& JournalBuilder::AddLostResponse(Duration time, Fault fault) {
  return AddAttempt(time, 500).ModifyAttempt([fault](Attempt& attempt) {
    attempt.status = 0;
    attempt.response_class = ResponseClass::kLost;
    attempt.fault = fault;
  });
}

JournalBuilder& JournalBuilder::AddFailures(const std::vector<Duration>& delays, int status) {
  AddAttempt(0s, status);
  for (const Duration delay : delays) AddAttempt(now_ + delay, status);
  return *this;
}

Attempt& JournalBuilder::GetLastAttempt() { return std::get<Attempt>(events_.back()); }

JournalBuilder& JournalBuilder::ModifyAttempt(const std::function<void(Attempt&)>& modify) {
  modify(GetLastAttempt());
  return *this;
}

JournalBuilder& JournalBuilder::SetCredential(const std::string& credential) {
  GetLastAttempt().credential = credential;
  return *this;
}

JournalBuilder& JournalBuilder::SetRetryAfter(Duration delay) {
  GetLastAttempt().retry_after = delay;
  return *this;
}

JournalBuilder& JournalBuilder::SetEffect(Effect effect) {
  GetLastAttempt().effect = effect;
  return *this;
}

JournalBuilder& JournalBuilder::AddMessage(const std::string& id, MessageAction action) {
  GetLastAttempt().messages.push_back({id, action});
  return *this;
}

JournalBuilder& JournalBuilder::AddEvent(const Event& event) {
  events_.push_back(event);
  return *this;
}

JournalBuilder& JournalBuilder::AddAlert(Duration time) {
  const CallId previous_call = std::exchange(call_, 999);
  AddAttempt(time, 200).ModifyAttempt([](Attempt& attempt) {
    attempt.route = "POST /alerts";
    attempt.kind = CallKind::kAlert;
    attempt.is_alert = true;
  });
  return SelectCall(previous_call);
}

JournalBuilder& JournalBuilder::AddDeadLetter(const std::string& content) {
  return AddEvent(DeadLetter{"letter", std::ssize(content), content});
}

JournalBuilder& JournalBuilder::AddRerun(Duration time) {
  AddEvent(RunEnded{now_, run_, ExitKind::kKilled});
  return AddEvent(RunStarted{time, ++run_});
}

JournalBuilder& JournalBuilder::AddExit(int status,
                                        const std::vector<std::string>& output_digests) {
  return AddEvent(RunEnded{now_, run_, ExitKind::kExited, status})
      .AddEvent(TrialEnded{.at = now_, .output_digests = output_digests});
}

JournalBuilder& JournalBuilder::StopTrial(Duration time, StopReason reason) {
  return AddEvent(RunEnded{time, run_, ExitKind::kStillRunning})
      .AddEvent(TrialEnded{.at = time, .stop_reason = reason});
}

std::vector<Event> JournalBuilder::Build(const std::string& trial_name,
                                         const std::string& check) const {
  if (events_.empty() || !std::holds_alternative<TrialEnded>(events_.back())) {
    return JournalBuilder(*this).AddExit(1).Build(trial_name, check);
  }
  Trial trial = trial_;
  trial.name = trial_name;
  trial.checks = {check};
  std::vector<Event> events = {TrialStarted{kFormatVersion, trial}, RunStarted{}};
  events.insert(events.end(), events_.begin(), events_.end());
  return events;
}

}  // namespace retrial::test

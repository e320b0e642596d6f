#include "injector/pipeline/responder.h"

#include "injector/pipeline/response_builder.h"

namespace retrial {

Awaitable<FaultResult> Responder::Respond() {
  const Duration delay = ComputeDelay();
  const bool is_immediate = call_.GetExecuteTiming() == BackendCall::Timing::kNever &&
                            delay == 0us && !HasPendingIdenticalCalls();
  return is_immediate ? GetFaultAction(context_.attempt.fault).apply(*this)
                      : ExecuteAndRespond(delay);
}

Awaitable<FaultResult> Responder::ExecuteAndRespond(Duration delay) {
  using enum BackendCall::Timing;
  const BackendCall::Timing timing = call_.GetExecuteTiming();
  IoResult<> result;
  if (timing == kBeforeDelay) {
    result = co_await call_.Execute();
    delay = ComputeDelay();
  }
  if (result && (delay > 0us || HasPendingIdenticalCalls())) result = co_await DelayResponse(delay);
  if (result && timing == kAfterDelay) result = co_await call_.Execute();
  if (!result) co_return std::unexpected(result.error());
  co_return co_await GetFaultAction(context_.attempt.fault).apply(*this);
}

Duration Responder::ComputeDelay() const {
  const Step* step = context_.GetStep();
  if (step == nullptr) return context_.result.delay;
  const bool sends_date =
      step->retry_after && step->retry_after_format != RetryAfterFormat::kSeconds;
  if (!sends_date) return step->delay + context_.result.delay;
  // A client that truncates its wait to whole seconds is early by the rest of the current second.
  // Near the end of a second that is within the tolerance, and the verdict would be random.
  const Duration until_next_second =
      1s - (dependencies_.loop.WallNow() + step->delay).time_since_epoch() % 1s;
  const bool is_near_next_second = until_next_second < dependencies_.config.identical_call_timeout;
  return step->delay + (is_near_next_second ? until_next_second + 1ms : 0us);
}

/// An identical call that arrived after the injected error could not be told from a retry.
bool Responder::HasPendingIdenticalCalls() const {
  const Attempt& attempt = context_.attempt;
  return attempt.is_injected &&
         dependencies_.identifier.GetMatcher(attempt.client).HasPendingIdenticalCalls(attempt.call);
}

Awaitable<IoResult<>> Responder::DelayResponse(Duration delay) {
  constexpr Duration kIdenticalCallPollInterval = 5ms;
  IoResult<> result;
  if (delay > 0us) {
    const Step* step = context_.GetStep();
    const bool needs_request = context_.is_forwarded ||
                               context_.attempt.fault == Fault::kStreamError ||
                               (step != nullptr && step->ReturnsError());
    if (!needs_request) dependencies_.recorder.ReleaseRequest(context_);
    context_.request.ReleaseParsedDocument();
    if (!dependencies_.config.is_control_run) context_.fingerprint = {};
    result = co_await dependencies_.delays.Sleep(stream_, generation_, delay);
  }
  const Duration deadline = Now() + dependencies_.config.identical_call_timeout;
  while (result && HasPendingIdenticalCalls() && Now() < deadline && !IsCancelled()) {
    result = co_await dependencies_.delays.Sleep(stream_, generation_, kIdenticalCallPollInterval);
  }
  co_return result;
}

OutgoingResponse Responder::BuildResponse() {
  ResponseReader* reader = ReplacesResponseBody(context_) ? nullptr : call_.GetResponseReader();
  context_.attempt.answered_at = Now();
  OutgoingResponse outgoing{retrial::BuildResponse(context_, dependencies_.loop.WallNow()), reader};
  // A complete response that only waits for its turn in the batch is not load.
  if (reader == nullptr && context_.attempt.fault == Fault::kNone) {
    context_.decision.concurrency_slots.clear();
  }
  if (context_.is_recorded) return outgoing;
  if (context_.decision.step) {
    dependencies_.fault_source.RecordRetryAfter(context_.attempt, context_.decision.step);
  }
  dependencies_.host.OnResponseStart(context_.attempt);
  return outgoing;
}

std::string Responder::BuildErrorEvent() {
  return context_.mock->BuildErrorEvent(context_.request, context_.classification);
}

std::string Responder::BuildHeartbeatEvent() {
  return context_.mock->BuildHeartbeatEvent(context_.classification);
}

Awaitable<IoResult<>> Responder::Sleep(Duration duration) {
  if (!call_.HasPendingWork()) dependencies_.recorder.ReleaseRequest(context_);
  return dependencies_.delays.Sleep(stream_, generation_, duration);
}

}  // namespace retrial

#include "injector/pipeline/pipeline.h"

#include "injector/pipeline/request_body.h"
#include "injector/pipeline/responder.h"

namespace retrial {
namespace {

/// A smaller body is already in the kernel's buffers before a reset could reach the client, and
/// its content identifies the call.
constexpr uint64_t kMinBreakableUploadBytes = 64 << 10;

/// Reads the start of an upload that is to be broken.
Awaitable<BackendCall::BodyState> ReadPartialBody(ServerStream& stream) {
  if (!co_await ReceiveBody(stream, kMinBreakableUploadBytes / 2)) {
    co_return BackendCall::BodyState::kInvalid;
  }
  if (!stream.IsRequestComplete()) MoveBodyToRequest(stream, kMaxBodyBytes);
  co_return BackendCall::BodyState::kBuffered;
}

}  // namespace

Awaitable<> Pipeline::HandleStream(ServerStream& stream) {
  using enum BackendCall::BodyState;
  AttemptRecorder& recorder = dependencies_.recorder;
  RequestContext context{.request = stream.GetRequest()};
  dependencies_.host.IdentifyClient(context.request, stream.GetConnectionInfo().client_name,
                                    context.attempt);
  const std::unique_ptr<BackendCall> call = CreateBackendCall(context, stream);

  std::exception_ptr exception;
  try {
    BackendCall::BodyState body_state = kBuffered;
    bool is_upload_broken = WillBreakUpload(context, stream);
    if (is_upload_broken) body_state = co_await ReadPartialBody(stream);
    is_upload_broken = is_upload_broken && !stream.IsRequestComplete();
    if (!is_upload_broken && body_state != kInvalid) {
      body_state = co_await call->ReadBody(MayInject(context.request));
    }
    if (body_state != kInvalid) {
      ClassifyAndIdentify(context);
      recorder.BeginAttempt(context, stream);
      SelectFault(context, /*may_inject=*/body_state != kForwarded, is_upload_broken);
      call->Start();
      if (!dependencies_.fault_source.AllowsKeepAlive()) stream.CloseConnectionAfterResponse();

      Responder responder(dependencies_, context, stream, *call);
      const FaultResult result = co_await responder.Respond();
      if (result != Delivery::kComplete) {
        recorder.MarkResponseLost(context, !result && result.error() != IoError::kClosedLocally);
      }
      if (!result) stream.CloseConnection();
    }
  } catch (...) {
    exception = std::current_exception();
    recorder.MarkResponseLost(context, /*client_aborted=*/false);
    stream.ResetConnection();
  }

  if (call->HasPendingWork()) co_await call->Finish();
  recorder.RecordAttempt(context);
  call->OnRecorded();
  if (exception) std::rethrow_exception(exception);
}

std::unique_ptr<BackendCall> Pipeline::CreateBackendCall(RequestContext& context,
                                                         ServerStream& stream) const {
  for (Backend* backend : dependencies_.backends) {
    if (auto call = backend->CreateCall(context, stream)) return call;
  }
  throw std::logic_error("no backend accepted the request");
}

bool Pipeline::MayInject(const Request& request) const {
  return run_ != kSetupRun && !IsAlertSinkRequest(request) &&
         dependencies_.fault_source.HasActiveRules();
}

bool Pipeline::WillBreakUpload(const RequestContext& context, const ServerStream& stream) const {
  if (stream.IsRequestComplete() || !MayInject(context.request) ||
      stream.GetRequestBodyLength().value_or(UINT64_MAX) <= kMinBreakableUploadBytes) {
    return false;
  }
  Request head = context.request;
  RequestContext head_context{.request = head, .attempt = context.attempt};
  ClassifyAndIdentify(head_context);
  return dependencies_.fault_source.WillBreakUpload(MakeMatchInput(head_context));
}

void Pipeline::ClassifyAndIdentify(RequestContext& context) const {
  context.attempt.arrived_at = dependencies_.loop.Now();
  context.attempt.run = run_;
  context.mock = dependencies_.mock;
  context.classification = context.mock->ClassifyRequest(context.request);
  dependencies_.identifier.IdentifyCall(context);
}

MatchInput Pipeline::MakeMatchInput(const RequestContext& context) const {
  return {.request = context.request,
          .attempt = context.attempt,
          .operation = context.classification.operation,
          .is_target = context.attempt.call == dependencies_.config.target,
          .is_safe_to_repeat = context.classification.IsSafeToRepeat()};
}

void Pipeline::SelectFault(RequestContext& context, bool may_inject, bool is_upload_broken) const {
  Attempt& attempt = context.attempt;
  if (attempt.run == kSetupRun) return;
  std::shared_ptr<const Step>& step = context.decision.step;
  if (may_inject && !IsAlertSinkRequest(context.request)) {
    context.decision = dependencies_.fault_source.SelectFault(MakeMatchInput(context));
  }
  // The rules may have advanced since the head arrived, but a partial request cannot be executed.
  if (is_upload_broken) {
    step = std::make_shared<Step>(Step{.fault = Fault::kBreakUpload, .commit = CommitMode::kNever});
  }
  attempt.is_injected = step != nullptr;
  attempt.fault = step ? step->fault : Fault::kNone;
  if (attempt.fault == Fault::kKill && !dependencies_.config.can_kill_agent) {
    attempt.fault = Fault::kReset;
  }
  dependencies_.host.OnArrival(context);
}

void Pipeline::OnRejectedRequest(std::string_view reason) {
  dependencies_.recorder.RecordRejectedRequest(reason);
}

bool Pipeline::TakeConnectionRefusal() {
  if (run_ == kSetupRun) return false;
  const std::optional<CallId> next_call =
      dependencies_.identifier.GetMatcher("").FindNextExpectedCall();
  const bool target_is_next = next_call && next_call == dependencies_.config.target;
  const bool refuses = dependencies_.fault_source.TakeConnectionRefusal(target_is_next, run_,
                                                                        dependencies_.loop.Now());
  if (refuses) dependencies_.recorder.RecordRefusedConnection(run_, next_call);
  return refuses;
}

void Pipeline::StartRun(int run) {
  run_ = run;
  dependencies_.identifier.StartRun();
}

}  // namespace retrial

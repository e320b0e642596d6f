#include "injector/backends/mock_backend.h"

#include <format>

#include "base/text.h"
#include "injector/pipeline/request_body.h"

namespace retrial {
namespace {

class MockCall final : public BackendCall {
 public:
  MockCall(CommitScheduler& commits, RequestContext& context, ServerStream& stream)
      : commits_(commits), context_(context), stream_(stream) {}

  Awaitable<BodyState> ReadBody(bool /*may_inject*/) override {
    if (!stream_.IsRequestComplete() && stream_.GetRequestBodyLength() <= kMaxBodyBytes) {
      if (!co_await ReceiveBody(stream_, kMaxBodyBytes)) co_return BodyState::kInvalid;
    }
    co_return TakeBody() ? BodyState::kBuffered : BodyState::kInvalid;
  }

  void Start() override {
    const Step* step = context_.GetStep();
    const Classification& classification = context_.classification;
    Attempt& attempt = context_.attempt;
    if (attempt.kind == CallKind::kRead && attempt.id != 0) reading_client_ = attempt.client;
    // An API serializes requests that have the same idempotency key.
    if (!classification.idempotency_key.empty())
      commits_.CommitWritesWithKey(classification.idempotency_key);

    const CommitMode commit = step == nullptr ? CommitMode::kFirst : step->commit;
    if (commit == CommitMode::kLate) commits_.DeferWrite(context_);
    if (commit != CommitMode::kFirst && step->ReturnsError()) return;
    context_.result = context_.mock->ExecuteRequest(context_.request, classification,
                                                    commit == CommitMode::kFirst);
    attempt.effect = context_.result.effect;
    attempt.record_id = context_.result.record_id;
    attempt.messages = context_.result.messages;
  }

  /// A late write commits after its client's next read, which therefore does not see it.
  void OnRecorded() override {
    if (reading_client_) commits_.CommitWritesOfClient(*reading_client_);
  }

 private:
  bool TakeBody() {
    if (!MoveBodyToRequest(stream_, kMaxBodyBytes)) {
      stream_.RejectRequest(413, "a request with a body over 256 MiB");
      return false;
    }
    if (!DecodeBody(context_, kMaxBodyBytes)) {
      stream_.RejectRequest(
          400, std::format("a body that is not valid {}, or is over 256 MiB once decompressed",
                           TruncateUtf8(context_.request.GetHeader("content-encoding"), 32)));
      return false;
    }
    std::string().swap(context_.encoded_body);
    return true;
  }

  CommitScheduler& commits_;
  RequestContext& context_;
  ServerStream& stream_;
  std::optional<std::string> reading_client_;
};

}  // namespace

std::unique_ptr<BackendCall> MockBackend::CreateCall(RequestContext& context,
                                                     ServerStream& stream) {
  return std::make_unique<MockCall>(commits_, context, stream);
}

}  // namespace retrial

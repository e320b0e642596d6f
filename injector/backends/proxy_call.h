#pragma once

#include "injector/backends/forwarding_mode.h"
#include "injector/backends/proxy_backend.h"
#include "injector/backends/upstream_request.h"

namespace retrial {

/// One request through the proxy. A large or streamed body is uploaded by a second coroutine, since
/// an upstream may respond before it has read the request. proxy_upload.cpp has the request's
/// direction, and proxy_call.cpp the response's.
class ProxyCall final : public BackendCall, public ResponseReader {
 public:
  ProxyCall(const ProxyBackend::Dependencies& dependencies, RequestContext& context,
            ServerStream& stream, UpstreamAddress address)
      : dependencies_(dependencies),
        context_(context),
        stream_(stream),
        address_(std::move(address)) {}
  ~ProxyCall() override { stream_.SetCloseCallback(nullptr); }

  Awaitable<BodyState> ReadBody(bool may_inject) override;
  void Start() override;
  Timing GetExecuteTiming() const override;
  Awaitable<IoResult<>> Execute() override;
  ResponseReader* GetResponseReader() override { return streams_response_ ? this : nullptr; }
  bool HasPendingWork() const override;
  Awaitable<> Finish() override;

  std::optional<uint64_t> GetBodyLength() const override;
  bool IsComplete() const override { return upstream_->IsResponseComplete(); }
  Awaitable<IoResult<std::string>> ReadBodyPart() override;
  const KeyValueList& GetTrailers() const override {
    return upstream_->GetResponse().GetTrailers();
  }

 private:
  /// For an upstream request that no client waits for.
  static constexpr Duration kDetachedTimeout = 1min;

  enum class UploadState : uint8_t { kNotStarted, kRunning, kDone };

  size_t GetMaxBufferedBytes() const;
  bool IsBodyBuffered() const;
  Awaitable<BodyState> BufferRequest();
  Awaitable<BodyState> StreamRequest();
  void CreateUpstreamRequest();
  Awaitable<> StartUpload();
  Awaitable<> SpawnUpload();
  Awaitable<> UploadRequest();
  std::string SerializeHead() const;
  void AppendBodyPart(std::string& output, std::string_view part) const;
  void TakeReceivedBody(std::string& output);

  void WatchClient();
  void OnClientClosed(IoError error);
  void ForwardHalfClose();
  void AbortForClient(IoError error);

  bool NeedsMoreOfResponse();
  Awaitable<> ReadResponseStart();
  Awaitable<> RelayInterimResponses();
  void SetResult();
  void MarkEffectUnknown();
  void ReportFailure() const;
  void ReportResponse();

  const ProxyBackend::Dependencies& dependencies_;
  RequestContext& context_;
  ServerStream& stream_;
  UpstreamAddress address_;
  std::optional<UpstreamRequest> upstream_;
  AsyncSignal upload_done_;
  std::optional<Response> response_copy_;  ///< For `ProxyConfig::on_response`.
  std::optional<IoError> client_error_;
  ForwardingMode mode_ = ForwardingMode::kNever;
  UploadState upload_state_ = UploadState::kNotStarted;
  /// The request is forwarded as it arrives, while `request.body` collects a copy.
  bool is_collecting_body_ = false;
  bool is_upload_spawned_ = false;  ///< Its coroutine still refers to this object.
  bool is_executing_ = false;
  bool is_half_closed_ = false;
  bool streams_response_ = false;
};

}  // namespace retrial

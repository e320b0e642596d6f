#include "injector/backends/proxy_backend.h"

#include "base/errors.h"
#include "injector/backends/proxy_call.h"
#include "injector/protocols/http1/serializer.h"

namespace retrial {
namespace {

class RejectedCall final : public BackendCall {
 public:
  RejectedCall(ServerStream& stream, int status, std::string reason) {
    stream.RejectRequest(status, std::move(reason));
  }

  Awaitable<BodyState> ReadBody(bool /*may_inject*/) override { co_return BodyState::kInvalid; }
  void Start() override {}
};

}  // namespace

std::unique_ptr<BackendCall> ProxyBackend::CreateCall(RequestContext& context,
                                                      ServerStream& stream) {
  if (IsAlertSinkRequest(context.request)) return nullptr;
  std::optional<UpstreamAddress> address;
  try {
    address = dependencies_.config.select_upstream(context.request);
  } catch (const ConfigError& error) {
    return std::make_unique<RejectedCall>(
        stream, 400, std::string("a request with an invalid host: ") + error.what());
  }
  if (!address) return nullptr;
  if (!http1::CanSerializeHeaders(context.request.headers)) {
    return std::make_unique<RejectedCall>(stream, 431, "a request with a header over 64 KiB");
  }
  context.has_real_upstream = true;
  return std::make_unique<ProxyCall>(dependencies_, context, stream, std::move(*address));
}

}  // namespace retrial

#include "injector/control_handler.h"

#include "injector/faults/actions.h"
#include "injector/pipeline/request_body.h"

namespace retrial {

Awaitable<> ControlHandler::HandleStream(ServerStream& stream) {
  constexpr size_t kMaxControlBodyBytes = 1 << 20;
  if (!co_await ReceiveBody(stream, kMaxControlBodyBytes)) co_return;
  if (!MoveBodyToRequest(stream, kMaxControlBodyBytes)) {
    co_return stream.RejectRequest(413, "a request with a body over 1 MiB");
  }
  std::ignore = co_await faults::SendBuiltResponse(stream, {handle_request_(stream.GetRequest())});
}

}  // namespace retrial

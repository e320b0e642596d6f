#pragma once

#include "injector/pipeline/server_stream.h"

namespace retrial {

/// Serves a control port. Its requests are never faulted or journalled.
class ControlHandler final : public StreamHandler {
 public:
  explicit ControlHandler(std::function<Response(const Request&)> handle_request)
      : handle_request_(std::move(handle_request)) {}

  Awaitable<> HandleStream(ServerStream& stream) override;
  void OnRejectedRequest(std::string_view /*reason*/) override {}

 private:
  std::function<Response(const Request&)> handle_request_;
};

}  // namespace retrial

#pragma once

#include "tests/integration/injector/injector_fixture.h"

namespace retrial::test {

constexpr std::string_view kOkResponse =
    "HTTP/1.1 200 OK\r\nDate: d\r\nContent-Length: 4\r\n\r\ngood";
constexpr std::string_view kStreamHead =
    "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n";

/// A proxy whose client and upstream are both controlled by the test.
struct ProxyFixture {
  explicit ProxyFixture(const std::string& rules = "[]")
      : fixture(rules, MakeProxyOptions(port.GetUrl())) {}

  /// Sends a request, and returns the upstream's socket once it has received the request.
  TestSocket ForwardRequest(std::string_view request) {
    client.Send(request);
    TestSocket upstream = fixture.Accept(port);
    forwarded_request = upstream.ReadMessage();
    return upstream;
  }

  bool WasUpstreamContacted() {
    fixture.RunUntilIdle();
    return HasPendingConnection(port);
  }

  LoopbackPort port;
  InjectorFixture fixture;
  TestSocket client = fixture.Connect();
  std::string forwarded_request;
};

}  // namespace retrial::test

// With no fault configured, both peers observe what they would observe without the proxy.

#include "tests/integration/injector/proxy_fixture.h"

namespace retrial::test {
namespace {

using testing::EndsWith;
using testing::HasSubstr;
using testing::StartsWith;

constexpr std::string_view kChunkedPutHead =
    "PUT /files/a HTTP/1.1\r\nTransfer-Encoding: chunked\r\nTrailer: X-Checksum\r\n\r\n";
constexpr std::string_view kExpectContinueHead =
    "POST /files HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 7\r\n\r\n";

TEST(ProxyTransparency, ForwardsRequestTrailers) {
  ProxyFixture proxy;
  proxy.client.Send(std::string(kChunkedPutHead) + "3\r\nabc\r\n0\r\nX-Checksum: 35\r\n\r\n");
  TestSocket upstream = proxy.fixture.Accept(proxy.port);
  EXPECT_THAT(upstream.ReadUntil("\r\n\r\n"), HasSubstr("Trailer: X-Checksum"));
  EXPECT_EQ(upstream.ReadUntil("\r\n\r\n"), "3\r\nabc\r\n0\r\nX-Checksum: 35\r\n\r\n");
}

TEST(ProxyTransparency, ForwardsAHalfCloseAndStillRelaysTheResponse) {
  ProxyFixture proxy;
  TestSocket upstream = proxy.ForwardRequest(MakePost("/orders"));
  proxy.client.ShutDownSending();
  EXPECT_EQ(upstream.ReadToEnd(), "<closed>");
  EXPECT_TRUE(proxy.fixture.WaitForAttempt(1).is_client_aborted);
  EXPECT_EQ(proxy.fixture.attempts[0].effect, Effect::kUnknown);
  upstream.Send(kOkResponse);
  EXPECT_EQ(proxy.client.ReadToEnd(), std::string(kOkResponse) + "<closed>");
  EXPECT_EQ(proxy.fixture.attempts.size(), 1U);
}

TEST(ProxyTransparency, ForwardsARequestThatIsHalfClosedImmediately) {
  ProxyFixture proxy;
  const std::string body(100'000, 'x');
  proxy.client.Send(MakePost("/orders", body));
  proxy.client.ShutDownSending();
  TestSocket upstream = proxy.fixture.Accept(proxy.port);
  EXPECT_TRUE(GetBody(upstream.ReadMessage()) == body);
  upstream.Send(kOkResponse);
  EXPECT_EQ(proxy.client.ReadMessage(), kOkResponse);
}

TEST(ProxyTransparency, TimesOutASilentUpstreamAfterTheClientHasClosed) {
  ProxyFixture proxy;
  const TestSocket upstream = proxy.ForwardRequest(MakeGet("/"));
  proxy.client.Close();
  proxy.fixture.AdvanceClock(1min);
  EXPECT_TRUE(proxy.fixture.injector.ListConnections().empty());
  EXPECT_TRUE(proxy.fixture.errors.empty());
}

TEST(ProxyTransparency, ResetsTheClientWhenACloseDelimitedResponseIsReset) {
  ProxyFixture proxy;
  TestSocket upstream = proxy.ForwardRequest(MakeGet("/export.csv"));
  upstream.Send("HTTP/1.0 200 OK\r\n\r\nrow 1\n");
  proxy.client.ReadUntil("row 1\n\r\n");
  upstream.Reset();
  EXPECT_EQ(proxy.client.ReadToEnd(), "<reset>");
  EXPECT_EQ(proxy.fixture.WaitForAttempt(1).response_class, ResponseClass::kLost);
  EXPECT_FALSE(proxy.fixture.attempts[0].is_client_aborted);
}

TEST(ProxyTransparency, ForwardsExpectContinue) {
  ProxyFixture proxy;
  proxy.client.Send(kExpectContinueHead);
  TestSocket upstream = proxy.fixture.Accept(proxy.port);
  EXPECT_THAT(upstream.ReadUntil("\r\n\r\n"), HasSubstr("Expect: 100-continue"));
  EXPECT_EQ(proxy.client.ReadAvailable(), "");
  upstream.Send("HTTP/1.1 100 Continue\r\n\r\n");
  EXPECT_EQ(proxy.client.ReadMessage(), "HTTP/1.1 100 Continue\r\n\r\n");
  proxy.client.Send(R"({"n":1})");
  EXPECT_EQ(upstream.ReadBytes(7), R"({"n":1})");
  upstream.Send(kOkResponse);
  EXPECT_EQ(proxy.client.ReadMessage(), kOkResponse);

  // The same request without Expect is the same call.
  proxy.client.Send(MakePost("/files"));
  upstream.ReadMessage();
  upstream.Send(kOkResponse);
  proxy.fixture.WaitForAttempt(2);
  EXPECT_EQ(proxy.fixture.attempts[0].call, proxy.fixture.attempts[1].call);
}

TEST(ProxyTransparency, RelaysAFinalResponseToExpectContinue) {
  ProxyFixture proxy;
  proxy.client.Send(kExpectContinueHead);
  TestSocket upstream = proxy.fixture.Accept(proxy.port);
  upstream.Send("HTTP/1.1 401 No\r\nContent-Length: 0\r\n\r\n");
  const std::string response = proxy.client.ReadMessage();
  EXPECT_EQ(ParseStatus(response), 401);
  EXPECT_EQ(GetHeader(response, "connection"), "close");
  proxy.client.Close();
  EXPECT_EQ(proxy.fixture.WaitForAttempt(1).response_class, ResponseClass::kAuth);
}

TEST(ProxyTransparency, Sends100ContinueWhileARuleIsActive) {
  ProxyFixture proxy(MakeScript("{status: 503}"));
  proxy.client.Send(kExpectContinueHead);
  EXPECT_EQ(ParseStatus(proxy.client.ReadMessage()), 100);
  EXPECT_EQ(ParseStatus(proxy.client.SendRequest(R"({"n":1})")), 503);
  EXPECT_FALSE(proxy.WasUpstreamContacted());
}

TEST(ProxyTransparency, StreamsInBothDirectionsAtOnce) {
  ProxyFixture proxy;
  proxy.client.Send(std::string(kChunkedPutHead) + "1\r\na\r\n");
  TestSocket upstream = proxy.fixture.Accept(proxy.port);
  upstream.ReadUntil("1\r\na\r\n");
  upstream.Send(std::string(kStreamHead) + "1\r\nA\r\n");
  proxy.client.ReadUntil("1\r\nA\r\n");
  proxy.client.Send("1\r\nb\r\n0\r\n\r\n");
  EXPECT_EQ(upstream.ReadUntil("0\r\n\r\n"), "1\r\nb\r\n0\r\n\r\n");
  upstream.Send("1\r\nB\r\n0\r\n\r\n");
  EXPECT_EQ(proxy.client.ReadUntil("0\r\n\r\n"), "1\r\nB\r\n0\r\n\r\n");
  EXPECT_EQ(proxy.fixture.WaitForAttempt(1).body_size, 2);
}

TEST(ProxyTransparency, CompletesAnUploadThatTheUpstreamAcceptedEarly) {
  ProxyFixture proxy;
  proxy.client.Send(std::string(kChunkedPutHead) + "1\r\na\r\n");
  TestSocket upstream = proxy.fixture.Accept(proxy.port);
  upstream.Send(kOkResponse);
  EXPECT_EQ(proxy.client.ReadMessage(), kOkResponse);
  proxy.client.Send("1\r\nb\r\n0\r\n\r\n");
  EXPECT_THAT(upstream.ReadUntil("0\r\n\r\n"), EndsWith("1\r\nb\r\n0\r\n\r\n"));
}

TEST(ProxyTransparency, ResetsTheUpstreamWhenAStreamedRequestIsTruncated) {
  ProxyFixture proxy;
  proxy.client.Send(std::string(kChunkedPutHead) + "1\r\na\r\n");
  TestSocket upstream = proxy.fixture.Accept(proxy.port);
  upstream.ReadUntil("1\r\na\r\n");
  proxy.client.Close();
  EXPECT_EQ(upstream.ReadToEnd(), "<reset>");
}

TEST(ProxyTransparency, ForwardsTheAsteriskTarget) {
  ProxyFixture proxy;
  proxy.ForwardRequest("OPTIONS * HTTP/1.1\r\n\r\n");
  EXPECT_THAT(proxy.forwarded_request, StartsWith("OPTIONS * HTTP/1.1\r\n"));
}

}  // namespace
}  // namespace retrial::test

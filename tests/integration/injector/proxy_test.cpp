#include "base/errors.h"
#include "tests/integration/injector/proxy_fixture.h"

namespace retrial::test {
namespace {

using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;

TEST(Proxy, ForwardsAllButHopByHopHeaders) {
  ProxyFixture proxy;
  TestSocket upstream = proxy.ForwardRequest(
      MakePost("/a%2Fb?q=%20", "hi",
               "X-MiXed: 1\r\nConnection: X-Hop\r\nX-Hop: 1\r\nTE: trailers\r\n"
               "Proxy-Authorization: p\r\nX-MiXed: 2\r\n"));
  EXPECT_EQ(proxy.forwarded_request,
            "POST /a%2Fb?q=%20 HTTP/1.1\r\nHost: " + proxy.port.GetUrl().substr(7) +
                "\r\nX-MiXed: 1\r\nX-MiXed: 2\r\nTE: trailers\r\nContent-Length: 2\r\n\r\nhi");
  upstream.Send(
      "HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 201 Created\r\nDate: d\r\nSet-Cookie: a\r\nHop: "
      "1\r\n"
      "Keep-Alive: timeout=5\r\nConnection: hop\r\nSet-Cookie: b\r\nContent-Length: 2\r\n\r\nok");
  EXPECT_EQ(proxy.client.ReadMessage(), "HTTP/1.1 103 Early Hints\r\n\r\n");
  EXPECT_EQ(proxy.client.ReadMessage(),
            "HTTP/1.1 201 Created\r\nDate: d\r\nSet-Cookie: a\r\nSet-Cookie: b\r\n"
            "Content-Length: 2\r\n\r\nok");
  const Attempt& attempt = proxy.fixture.WaitForAttempt(1);
  EXPECT_EQ(attempt.effect, Effect::kUnknown);
  EXPECT_EQ(attempt.body, "");
  EXPECT_EQ(attempt.body_size, 2);
  EXPECT_NE(attempt.payload_digest, "");
}

TEST(Proxy, JournalsBodyAndCallsResponseCallbackWhenConfigured) {
  const LoopbackPort port;
  std::string observed_body;
  FixtureOptions options = MakeProxyOptions(port.GetUrl() + "/base/");
  options.config.journals_upstream_bodies = true;
  options.proxy->on_response = [&](const Request&, const Response& response) {
    observed_body = response.body;
  };
  InjectorFixture fixture("[]", options);
  TestSocket client = fixture.Connect();
  client.Send(MakePost("/a", "not gzip", "Content-Encoding: gzip\r\n"));
  TestSocket upstream = fixture.Accept(port);
  EXPECT_THAT(upstream.ReadMessage(),
              testing::AllOf(HasSubstr("POST /base/a "), EndsWith("not gzip")));
  upstream.Send(kOkResponse);
  EXPECT_EQ(fixture.WaitForAttempt(1).body, "not gzip");
  EXPECT_EQ(observed_body, "good");
}

TEST(Proxy, ReusesUpstreamConnectionUntilClosedOrIdle) {
  ProxyFixture proxy;
  TestSocket upstream = proxy.ForwardRequest(MakeGet("/1"));
  upstream.Send(kOkResponse);
  proxy.client.ReadMessage();
  proxy.client.Send("HEAD /2 HTTP/1.1\r\n\r\n");
  EXPECT_THAT(upstream.ReadMessage(), HasSubstr("HEAD /2"));
  upstream.Send(kOkResponse.substr(0, kOkResponse.size() - 4));
  EXPECT_EQ(GetHeader(proxy.client.ReadUntil("\r\n\r\n"), "content-length"), "4");
  upstream.Close();
  proxy.fixture.RunUntilIdle();
  upstream = proxy.ForwardRequest(MakeGet("/3"));
  upstream.Send(kOkResponse);
  EXPECT_EQ(proxy.client.ReadMessage(), kOkResponse);
  proxy.fixture.AdvanceClock(1s);
  proxy.fixture.AdvanceClock(1s);
  EXPECT_EQ(upstream.ReadToEnd(), "<closed>");
}

TEST(Proxy, NeverRetries) {
  ProxyFixture proxy;
  TestSocket upstream = proxy.ForwardRequest(MakeGet("/1"));
  upstream.Send(kOkResponse);
  proxy.client.ReadMessage();
  proxy.client.Send(MakeGet("/2"));
  upstream.ReadMessage();
  upstream.Close();
  EXPECT_THAT(proxy.client.ReadMessage(), HasSubstr("the connection ended with no response"));
  EXPECT_EQ(proxy.fixture.WaitForAttempt(2).status, 502);
  EXPECT_FALSE(proxy.WasUpstreamContacted());
}

TEST(Proxy, ReportsUpstreamConnectError) {
  const LoopbackPort closed_port(/*listens=*/false);
  FixtureOptions options = MakeProxyOptions(closed_port.GetUrl());
  InjectorFixture fixture("[]", options);
  EXPECT_EQ(fixture.FetchStatus(MakePost("/a")), 502);
  EXPECT_EQ(fixture.errors.at(0),
            "cannot connect to " + closed_port.GetUrl() + ": Connection refused");
  EXPECT_EQ(fixture.WaitForAttempt(1).effect, Effect::kNone);
  EXPECT_LT(fixture.FetchStatus(MakePost(kAlertPath)), 300);
}

TEST(Proxy, StreamsEventsAndPropagatesClientReset) {
  ProxyFixture proxy;
  TestSocket upstream = proxy.ForwardRequest(MakeGet("/events"));
  upstream.Send(kStreamHead);
  EXPECT_EQ(ParseStatus(proxy.client.ReadUntil("\r\n\r\n")), 200);
  upstream.Send("9\r\ndata: 1\n\n\r\n");
  EXPECT_EQ(proxy.client.ReadUntil("\n\n\r\n"), "9\r\ndata: 1\n\n\r\n");
  proxy.client.Reset();
  EXPECT_EQ(upstream.ReadToEnd(), "<reset>");
  EXPECT_TRUE(proxy.fixture.WaitForAttempt(1).is_client_aborted);
  EXPECT_TRUE(proxy.fixture.attempts[0].is_streamed);
}

struct UpstreamTerminationCase {
  std::string name;
  std::string upstream_bytes;
  std::string expected_suffix;
  ResponseClass expected_class;
};

class UpstreamTerminationTest : public testing::TestWithParam<UpstreamTerminationCase> {};

TEST_P(UpstreamTerminationTest, IsReproducedForClient) {
  const auto& [name, upstream_bytes, expected_suffix, expected_class] = GetParam();
  ProxyFixture proxy;
  proxy.ForwardRequest(MakeGet("/", "Connection: close\r\n")).Send(upstream_bytes);
  EXPECT_THAT(proxy.client.ReadToEnd(), EndsWith(expected_suffix));
  EXPECT_EQ(proxy.fixture.WaitForAttempt(1).response_class, expected_class);
}

INSTANTIATE_TEST_SUITE_P(
    Proxy, UpstreamTerminationTest,
    testing::Values(
        UpstreamTerminationCase{"CloseDelimited", "HTTP/1.0 200 OK\r\n\r\nall",
                                "3\r\nall\r\n0\r\n\r\n<closed>", ResponseClass::kOk},
        UpstreamTerminationCase{"NoContent", "HTTP/1.1 204 No Content\r\nDate: d\r\n\r\n",
                                "d\r\nConnection: close\r\n\r\n<closed>", ResponseClass::kOk},
        UpstreamTerminationCase{"Trailers",
                                std::string(kStreamHead) + "1\r\na\r\n0\r\nSum: 1\r\n\r\n",
                                "0\r\nSum: 1\r\n\r\n<closed>", ResponseClass::kOk},
        UpstreamTerminationCase{"MissingLastChunk", std::string(kStreamHead) + "1\r\na\r\n",
                                "\r\n1\r\na\r\n<closed>", ResponseClass::kLost},
        UpstreamTerminationCase{"TruncatedBody",
                                std::string(kOkResponse.substr(0, kOkResponse.size() - 2)),
                                "\r\n\r\ngo<closed>", ResponseClass::kLost},
        UpstreamTerminationCase{"Malformed", "nonsense\r\n\r\n",
                                "a malformed response: bad version\"}}<closed>",
                                ResponseClass::kTransient}),
    kGetCaseName);

TEST(Proxy, RecordsUpstreamRetryAfter) {
  ProxyFixture proxy;
  proxy.ForwardRequest(MakeGet("/"))
      .Send("HTTP/1.1 429 No\r\nretry-after: 7\r\nContent-Length: 0\r\n\r\n");
  EXPECT_EQ(proxy.fixture.WaitForAttempt(1).retry_after, 7s);
  EXPECT_EQ(proxy.fixture.attempts[0].response_class, ResponseClass::kThrottled);
  EXPECT_FALSE(proxy.fixture.attempts[0].is_injected);
}

TEST(Proxy, DelaysBeforeForwarding) {
  ProxyFixture proxy(MakeScript("{delay: 1h, headers: {X-Added: yes}}"));
  proxy.client.Send(MakePost("/orders"));
  EXPECT_FALSE(proxy.WasUpstreamContacted());
  proxy.fixture.AdvanceClock(1h);
  TestSocket upstream = proxy.fixture.Accept(proxy.port);
  EXPECT_EQ(GetBody(upstream.ReadMessage()), R"({"n":1})");
  upstream.Send(kOkResponse);
  EXPECT_EQ(GetHeader(proxy.client.ReadMessage(), "x-added"), "yes");
}

TEST(Proxy, TruncatesUpstreamBody) {
  ProxyFixture proxy(MakeScript("{fault: half-body}"));
  proxy.ForwardRequest(MakeGet("/")).Send(kOkResponse);
  EXPECT_THAT(proxy.client.ReadToEnd(), EndsWith("Content-Length: 4\r\n\r\ngo<closed>"));
}

TEST(Proxy, DribblesUpstreamBody) {
  ProxyFixture proxy(MakeScript("{fault: dribble, lasting: 4h}"));
  proxy.ForwardRequest(MakeGet("/")).Send(kOkResponse);
  proxy.client.ReadUntil("\r\n\r\n");
  proxy.fixture.AdvanceClock(1h);
  EXPECT_EQ(proxy.client.ReadAvailable(), "g");
  proxy.fixture.injector.CancelAllDelays();
  EXPECT_EQ(proxy.client.ReadBytes(3), "ood");
}

TEST(Proxy, TruncatesUpstreamEventStream) {
  ProxyFixture proxy(MakeScript("{fault: stream-end}"));
  TestSocket upstream = proxy.ForwardRequest(MakeStreamedChatRequest());
  upstream.Send(kStreamHead);
  for (const std::string number : {"1", "2", "3", "4"}) {
    upstream.Send("9\r\ndata: " + number + "\n\n\r\n");
  }
  EXPECT_EQ(GetBody(proxy.client.ReadMessage()), "data: 1\n\ndata: 2\n\n");
}

TEST(Proxy, ReadsAndHashesAllOfRejectedUpload) {
  ProxyFixture proxy(MakeScript("{status: 503, times: 3}"));
  for (const char* suffix : {"a", "a", "b"}) {
    EXPECT_EQ(ParseStatus(
                  proxy.client.SendRequest(MakePost("/files", std::string(5 << 20, 'x') + suffix))),
              503);
  }
  const std::vector<Attempt>& attempts = proxy.fixture.attempts;
  EXPECT_EQ(attempts[0].body_size, (5 << 20) + 1);
  EXPECT_EQ(attempts[0].call, attempts[1].call);
  EXPECT_NE(attempts[0].call, attempts[2].call);
  EXPECT_FALSE(proxy.WasUpstreamContacted());
}

TEST(Proxy, RelaysResponseThatPrecedesEndOfUpload) {
  ProxyFixture proxy;
  const std::string request = MakePost("/files", std::string(6 << 20, 'x'));
  proxy.client.Send(request.substr(0, 9 << 19));
  TestSocket upstream = proxy.fixture.Accept(proxy.port);
  upstream.Send("HTTP/1.1 413 Too Large\r\nContent-Length: 0\r\n\r\n");
  EXPECT_EQ(ParseStatus(proxy.client.ReadMessage()), 413);
  proxy.client.Send(request.substr(9 << 19));
  proxy.ForwardRequest(MakeGet("/next"));
  EXPECT_THAT(proxy.forwarded_request, HasSubstr("GET /next"));
}

struct PendingUpstreamRequestCase {
  std::string name;
  std::string step;
};

class PendingUpstreamRequestTest : public testing::TestWithParam<PendingUpstreamRequestCase> {};

TEST_P(PendingUpstreamRequestTest, IsJournaledAtShutdown) {
  const auto& [name, step] = GetParam();
  ProxyFixture proxy(MakeScript(step));
  const TestSocket upstream = proxy.ForwardRequest(MakePost("/orders"));
  proxy.fixture.injector.DropConnections();
  ASSERT_EQ(proxy.fixture.attempts.size(), 1U);
  EXPECT_EQ(proxy.fixture.attempts[0].response_class, ResponseClass::kLost);
  EXPECT_FALSE(proxy.fixture.attempts[0].is_client_aborted);
}

INSTANTIATE_TEST_SUITE_P(Proxy, PendingUpstreamRequestTest,
                         testing::Values(PendingUpstreamRequestCase{"NoFault", "ok"},
                                         PendingUpstreamRequestCase{
                                             "LateCommit", "{fault: reset, commit: late}"}),
                         kGetCaseName);

TEST(Proxy, FetchesAStatusOrTimesOut) {
  ProxyFixture proxy;
  std::vector<std::string> results;
  const auto record_result = [&](const std::expected<int, std::string>& status) {
    results.push_back(status ? std::to_string(*status) : status.error());
  };
  const std::string url = proxy.port.GetUrl();
  proxy.fixture.injector.FetchStatus(ParseUpstreamAddress(url + "/health?deep=1"), 1h,
                                     record_result);
  TestSocket upstream = proxy.fixture.Accept(proxy.port);
  EXPECT_THAT(upstream.ReadMessage(), HasSubstr("GET /health?deep=1 HTTP"));
  upstream.Send("HTTP/1.0 503 No\r\n\r\n");
  proxy.fixture.WaitUntil([&] { return !results.empty(); });
  proxy.fixture.injector.FetchStatus(ParseUpstreamAddress(url), 1h, record_result);
  proxy.fixture.AdvanceClock(1h);
  EXPECT_THAT(results, testing::ElementsAre("503", url + ": no response within 1h"));
}

TEST(Proxy, RejectsARequestWhoseUpstreamIsInvalid) {
  FixtureOptions options = MakeProxyOptions("http://127.0.0.1");
  options.proxy->select_upstream = [](const Request& request) {
    return ParseUpstreamAddress("http://" + request.authority);
  };
  InjectorFixture fixture("[]", options);
  const std::string response =
      fixture.Connect().SendRequest("GET / HTTP/1.1\r\nHost: localhost:99999\r\n\r\n");
  EXPECT_EQ(ParseStatus(response), 400);
  EXPECT_THAT(response, HasSubstr("has no valid port"));
}

TEST(Proxy, ParsesUpstreamUrl) {
  EXPECT_EQ(ParseUpstreamAddress(" HTTPS://Example.test/v1 "),
            (UpstreamAddress{true, "example.test", 443, "/v1"}));
  EXPECT_EQ(ParseUpstreamAddress("http://[::1]:81").FormatAuthority(), "[::1]:81");
  for (const char* url :
       {"", "localhost:80", "ftp://a", "http://", "http://a:0", "http://a:99999", "http://u:p@a"}) {
    EXPECT_THROW(ParseUpstreamAddress(url), ConfigError) << url;
  }
}

}  // namespace
}  // namespace retrial::test

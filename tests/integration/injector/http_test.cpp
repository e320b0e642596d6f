#include <sys/wait.h>

#include <random>

#include "base/process.h"
#include "journal/journal.h"
#include "tests/integration/injector/injector_fixture.h"

namespace retrial::test {
namespace {

using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;

constexpr std::string_view kChunkedHead =
    "POST /orders HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n";

/// Runs `script`, and returns its standard output.
std::string RunShellScript(const std::string& script) {
  const TemporaryDirectory directory;
  const pid_t shell = SpawnProcess(
      {{"sh", "-c", "(" + script + ") > output"}, GetInheritedEnvironment(), directory.path()});
  int status = 0;
  waitpid(shell, &status, 0);
  EXPECT_EQ(status, 0) << script;
  return ReadFile(directory.path() / "output");
}

TEST(Http, RespondsToPipelinedRequestsInOrder) {
  InjectorFixture fixture;
  TestSocket client = fixture.Connect();
  client.Send(MakePost("/a") + "\r\n" + MakeGet("/a") + MakeGet("/b", "Connection: close\r\n"));
  EXPECT_EQ(ParseStatus(client.ReadMessage()), 201);
  EXPECT_EQ(GetBody(client.ReadMessage()), R"([{"id":"r1","n":1}])");
  EXPECT_THAT(client.ReadToEnd(), EndsWith("Connection: close\r\n\r\n[]<closed>"));
  EXPECT_FALSE(fixture.attempts[0].is_connection_reused);
  EXPECT_TRUE(fixture.attempts[1].is_connection_reused);
}

TEST(Http, RespondsToHttp10WithoutChunkedEncoding) {
  InjectorFixture fixture;
  std::string request = MakeStreamedChatRequest();
  request.replace(request.find("1.1"), 3, "1.0");
  TestSocket client = fixture.Connect();
  client.Send(request);
  EXPECT_THAT(client.ReadToEnd(), EndsWith("data: [DONE]\n\n<closed>"));
}

TEST(Http, SendsNoBodyForHead) {
  InjectorFixture fixture;
  TestSocket client = fixture.Connect();
  client.Send("HEAD /a HTTP/1.1\r\nConnection: close\r\n\r\n");
  EXPECT_THAT(client.ReadToEnd(), EndsWith("\r\n\r\n<closed>"));
}

TEST(Http, Sends100Continue) {
  InjectorFixture fixture;
  TestSocket client = fixture.Connect();
  client.Send("POST /a HTTP/1.1\r\nExpect: 100-Continue\r\nContent-Length: 2\r\n\r\n");
  EXPECT_EQ(client.ReadUntil("\r\n\r\n"), "HTTP/1.1 100 Continue\r\n\r\n");
  EXPECT_EQ(ParseStatus(client.SendRequest("{}")), 201);
}

TEST(Http, ParsesRequestSplitAtRandomOffsets) {
  const std::string chunked(kChunkedHead);
  const std::pair<std::string, std::string> cases[] = {
      {MakePost("/orders"), R"({"n":1})"},
      {chunked + "3;x=y\r\n{\"n\r\n4\r\n\":1}\r\n0\r\nTrailing: yes\r\n\r\n", R"({"n":1})"},
      {chunked + "0\r\n\r\n", ""}};
  std::mt19937 random(3);
  InjectorFixture fixture;
  TestSocket client = fixture.Connect();
  for (size_t round = 0; round < 90; ++round) {
    const auto& [request, body] = cases[round % 3];
    for (std::string_view rest = request; !rest.empty();) {
      const size_t size = std::min<size_t>(rest.size(), 1 + random() % (1 + round / 3));
      client.Send(rest.substr(0, size));
      rest.remove_prefix(size);
      fixture.loop.Poll();
    }
    ASSERT_EQ(ParseStatus(client.ReadMessage()), 201) << round;
    ASSERT_EQ(fixture.WaitForAttempt(round + 1).body, body);
    ASSERT_EQ(fixture.attempts.back().headers.size(), 2U);
  }
}

struct ContentEncodingCase {
  std::string name;
  std::string encoding;
  std::string shell_command;
};

class ContentEncodingTest : public testing::TestWithParam<ContentEncodingCase> {};

TEST_P(ContentEncodingTest, DecodesBodyAndRejectsTruncatedBody) {
  const auto& [name, encoding, shell_command] = GetParam();
  InjectorFixture fixture;
  const std::string body = RunShellScript(shell_command);
  const std::string header = "Content-Encoding: " + encoding + "\r\n";
  EXPECT_EQ(GetBody(fixture.Connect().SendRequest(MakePost("/a", body, header))),
            R"({"id":"r1","n":1})");
  EXPECT_EQ(fixture.FetchStatus(MakePost("/a", body.substr(0, body.size() - 2), header)), 400);
}

INSTANTIATE_TEST_SUITE_P(
    Http, ContentEncodingTest,
    testing::Values(
        ContentEncodingCase{"Gzip", "gzip", R"(printf '{"n":1}' | gzip)"},
        ContentEncodingCase{"UppercaseGzipWithTwoMembers", "GZIP",
                            R"(printf '{"n"' | gzip; printf ':1}' | gzip)"},
        ContentEncodingCase{"Brotli", "br", R"(printf '{"n":1}' | brotli -c)"},
        ContentEncodingCase{"ZstdWithTwoFrames", "zstd",
                            R"(printf '{"n"' | zstd -c; printf ':1}' | zstd -c)"},
        ContentEncodingCase{
            "Deflate", "deflate",
            R"(python3 -c 'import os, zlib; os.write(1, zlib.compress(b"{\"n\":1}"))')"}),
    kGetCaseName);

struct RejectedRequestCase {
  std::string name;
  std::string request;
  int expected_status = 400;
  std::string expected_reason = "a malformed request";
};

class RejectedRequestTest : public testing::TestWithParam<RejectedRequestCase> {};

TEST_P(RejectedRequestTest, ReportsStatusAndReason) {
  const auto& [name, request, expected_status, expected_reason] = GetParam();
  InjectorFixture fixture;
  const std::string response = fixture.Connect().SendRequest(request);
  EXPECT_EQ(ParseStatus(response), expected_status);
  EXPECT_THAT(response, HasSubstr(expected_reason));
  EXPECT_THAT(std::get<BlockedOperation>(fixture.other_events.at(0)).target,
              HasSubstr(expected_reason));
  EXPECT_EQ(fixture.FetchStatus(MakeGet("/")), 200);
}

INSTANTIATE_TEST_SUITE_P(
    Http, RejectedRequestTest,
    testing::Values(
        RejectedRequestCase{"InvalidRequestLine", "hello\r\n\r\n"},
        RejectedRequestCase{"HeaderWithoutColon", MakeGet("/", "No colon\r\n")},
        RejectedRequestCase{"NegativeLength", MakeGet("/", "Content-Length: -1\r\n")},
        RejectedRequestCase{"ConflictingLengths", MakePost("/", "x", "Content-Length: 2\r\n")},
        RejectedRequestCase{"ChunkedWithLength",
                            MakePost("/", "x", "Transfer-Encoding: chunked\r\n")},
        RejectedRequestCase{"InvalidChunkSize", std::string(kChunkedHead) + "zz\r\n"},
        RejectedRequestCase{"UnsupportedTransferEncoding",
                            MakeGet("/", "Transfer-Encoding: gzip\r\n"), 501, "other than chunked"},
        RejectedRequestCase{"BodyOverLimit", MakeGet("/", "Content-Length: 268435457\r\n"), 413,
                            "over 256 MiB"},
        RejectedRequestCase{"Http2", "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", 505, "HTTP/2 or gRPC"},
        RejectedRequestCase{"WebSocket", MakeGet("/", "Upgrade: websocket\r\n"), 501, "WebSocket"}),
    kGetCaseName);

const std::string kFiller(1 << 16, 'a');

struct UnboundedRequestCase {
  std::string name;
  std::string prefix;
  std::string repeated_bytes;
  std::string expected_limit;
};

class UnboundedRequestTest : public testing::TestWithParam<UnboundedRequestCase> {};

TEST_P(UnboundedRequestTest, IsRejectedAtSizeLimit) {
  const auto& [name, prefix, repeated_bytes, expected_limit] = GetParam();
  InjectorFixture fixture;
  TestSocket client = fixture.Connect();
  client.Send(prefix);
  while (client.Send(repeated_bytes)) fixture.loop.Poll();
  EXPECT_THAT(std::get<BlockedOperation>(fixture.other_events.at(0)).target,
              HasSubstr(expected_limit));
}

INSTANTIATE_TEST_SUITE_P(
    Http, UnboundedRequestTest,
    testing::Values(UnboundedRequestCase{"Target", "GET /", kFiller, "256 KiB"},
                    UnboundedRequestCase{"Headers", "GET / HTTP/1.1\r\n",
                                         "A: " + kFiller.substr(0, 1000) + "\r\n", "256 KiB"},
                    UnboundedRequestCase{"ChunkExtension", std::string(kChunkedHead) + "1;",
                                         kFiller, "256 KiB"},
                    UnboundedRequestCase{"Trailers", std::string(kChunkedHead) + "0\r\n",
                                         "A: " + kFiller + "\r\n", "256 KiB"},
                    UnboundedRequestCase{"Body", std::string(kChunkedHead),
                                         "10000\r\n" + kFiller + "\r\n", "256 MiB"}),
    kGetCaseName);

TEST(Http, RejectsBodyOverDecompressedSizeLimit) {
  InjectorFixture fixture;
  const std::string body = RunShellScript("head -c 300000000 /dev/zero | zstd -1 -c");
  EXPECT_THAT(fixture.Connect().SendRequest(MakePost("/a", body, "Content-Encoding: zstd\r\n")),
              HasSubstr("over 256 MiB once decompressed"));
}

TEST(Http, ClosesConnectionsThatTimeOutWhenLongRunning) {
  InjectorFixture fixture("[]", {.config = {.is_long_running = true}});
  TestSocket client = fixture.Connect();
  client.Send("GET / HT");
  TestSocket silent = fixture.Connect();
  TestSocket in_handshake = fixture.Connect();
  in_handshake.Send("\x16\x03");
  fixture.AdvanceClock(4min);
  EXPECT_EQ(client.ReadAvailable(), "");
  fixture.AdvanceClock(1min);
  for (TestSocket* socket : {&client, &silent, &in_handshake}) {
    EXPECT_EQ(socket->ReadToEnd(), "<closed>");
  }
}

TEST(Http, ExceptionClosesOnlyItsConnection) {
  InjectorFixture fixture;
  TestSocket other = fixture.Connect();
  fixture.on_arrival = [](const RequestContext& context) {
    if (context.request.path == "/throws") throw std::bad_alloc();
  };
  EXPECT_EQ(fixture.FetchStatus(MakeGet("/throws")), 0);
  EXPECT_EQ(fixture.WaitForAttempt(1).response_class, ResponseClass::kLost);
  EXPECT_EQ(ParseStatus(other.SendRequest(MakeGet("/a"))), 200);
  EXPECT_THAT(fixture.errors, testing::ElementsAre("std::bad_alloc"));
}

TEST(Http, SurvivesMutatedRequests) {
  const std::string samples[] = {
      MakeStreamedChatRequest(), MakeGet("http://a:b@[::1]:8/x%zz?a=%&b"),
      std::string(kChunkedHead) + "2;a=\"b\"\r\n{}\r\n0\r\nA: b\r\n\r\n"};
  std::mt19937 random(4);
  InjectorFixture fixture;
  for (int round = 0; round < 600; ++round) {
    std::string request = samples[round % 3];
    for (int mutation = 0; mutation <= round % 4; ++mutation) {
      request.replace(random() % request.size(), random() % 3, random() % 2,
                      static_cast<char>(random()));
    }
    TestSocket client = fixture.Connect();
    client.Send(request);
    fixture.loop.Poll();
  }
  EXPECT_EQ(fixture.FetchStatus(MakeGet("/")), 200);
  fixture.WaitUntil([&] { return fixture.injector.ListConnections().empty(); });
}

TEST(Http, RoutesTunneledRequestByHost) {
  InjectorFixture fixture;
  TestSocket client = fixture.Connect();
  EXPECT_EQ(ParseStatus(client.SendRequest("CONNECT api.example.test:80 HTTP/1.1\r\n\r\n")), 200);
  client.SendRequest("GET /a HTTP/1.1\r\nHost: api.example.test\r\n\r\n");
  EXPECT_EQ(fixture.WaitForAttempt(1).route, "GET api.example.test/a");
}

TEST(Http, ControlPortBypassesFaultsAndJournal) {
  InjectorFixture fixture(MakeScript("{status: 500, times: forever}"));
  LoopbackPort control;
  fixture.injector.ServeControl(std::move(control.socket), [](const Request& request) {
    return Response{.body = request.body};
  });
  EXPECT_EQ(GetBody(fixture.Connect(control.number).SendRequest(MakePost("/", "echo"))), "echo");
  EXPECT_EQ(ParseStatus(fixture.Connect(control.number)
                            .SendRequest(MakePost("/", std::string((1 << 20) + 1, 'x')))),
            413);
  EXPECT_TRUE(fixture.attempts.empty() && fixture.other_events.empty());
}

TEST(Http, DistinguishesClients) {
  InjectorFixture fixture("[]", {.assigns_client_ids = true});
  TestSocket first = fixture.Connect();
  first.SendRequest(MakeGet("/a"));
  first.SendRequest(MakeGet("/a"));
  fixture.Connect().SendRequest(MakeGet("/a"));
  EXPECT_EQ(fixture.attempts[1].client, "1");
  EXPECT_EQ(fixture.attempts[2].client, "2");
  EXPECT_EQ(fixture.attempts[0].call, fixture.attempts[1].call);
  EXPECT_NE(fixture.attempts[0].call, fixture.attempts[2].call);
}

TEST(Http, DeliversACompletedResponseWhenConnectionsAreDropped) {
  InjectorFixture fixture;
  TestSocket client = fixture.Connect();
  client.Send(MakeGet("/a"));
  fixture.WaitForAttempt(1);
  fixture.injector.DropConnections();
  EXPECT_THAT(client.ReadToEnd(), testing::EndsWith("[]<closed>"));
}

TEST(Http, RedactsCredentialsInJournal) {
  InjectorFixture fixture;
  TestSocket client = fixture.Connect();
  client.SendRequest(
      MakePost("/a?api_key=planted-1", R"({"password":"planted-2","echo":"planted-3"})",
               "Authorization: Bearer planted-3\r\nCookie: s=planted-4\r\nX-Copy: planted-4\r\n"));
  client.SendRequest(MakePost("http://hooks.slack.com/services/T01/B02/plantedInThePath"));
  std::string journal;
  for (const Attempt& attempt : fixture.attempts) AppendEventLine(journal, attempt);
  EXPECT_THAT(journal, HasSubstr("[secret:"));
  EXPECT_THAT(journal, Not(HasSubstr("planted")));
}

}  // namespace
}  // namespace retrial::test

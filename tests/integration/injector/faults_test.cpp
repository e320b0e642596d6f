#include "injector/pipeline/http_date.h"
#include "tests/integration/injector/injector_fixture.h"

namespace retrial::test {
namespace {

using testing::ContainsRegex;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;

TEST(Faults, SendsScriptedStatusHeadersAndBody) {
  InjectorFixture fixture(MakeScript("{status: 529, headers: {X-Why: busy}, body: later}"));
  TestSocket client = fixture.Connect();
  const std::string response = client.SendRequest(MakePost("/orders"));
  EXPECT_EQ(ParseStatus(response), 529);
  EXPECT_EQ(GetHeader(response, "x-why"), "busy");
  EXPECT_EQ(GetBody(response), "later");
  EXPECT_EQ(GetBody(client.SendRequest(MakeGet("/orders"))), "[]");
  EXPECT_TRUE(fixture.attempts[0].is_injected);
  EXPECT_EQ(fixture.attempts[0].response_class, ResponseClass::kTransient);
  EXPECT_FALSE(fixture.attempts[1].is_injected);
}

struct RetryAfterFormatCase {
  std::string name;
  std::string format;
  std::string expected_regex;
};

class RetryAfterFormatTest : public testing::TestWithParam<RetryAfterFormatCase> {};

TEST_P(RetryAfterFormatTest, FormatsHeaderAndRecordsDelay) {
  const auto& [name, format, expected_regex] = GetParam();
  InjectorFixture fixture(
      MakeScript("{status: 429, retry_after: 1h, retry_after_form: " + format + "}"));
  const std::string value = GetHeader(fixture.Connect().SendRequest(MakeGet("/x")), "retry-after");
  EXPECT_THAT(value, ContainsRegex(expected_regex));
  EXPECT_EQ(fixture.attempts[0].retry_after_text, value);
  EXPECT_GE(fixture.attempts[0].retry_after, 1h);
  EXPECT_LE(fixture.attempts[0].retry_after, 1h + 1s);
}

INSTANTIATE_TEST_SUITE_P(
    Faults, RetryAfterFormatTest,
    testing::Values(
        RetryAfterFormatCase{"Seconds", "seconds", "^3600$"},
        RetryAfterFormatCase{"ImfFixdate", "date",
                             "^[A-Z][a-z]{2}, [0-9]{2} [A-Z][a-z]{2} [0-9]{4} [0-9:]{8} GMT$"},
        RetryAfterFormatCase{"Rfc850", "rfc850",
                             "^[A-Z][a-z]+day, [0-9]{2}-[A-Z][a-z]{2}-[0-9]{2} [0-9:]{8} GMT$"},
        RetryAfterFormatCase{"Asctime", "asctime",
                             "^[A-Z][a-z]{2} [A-Z][a-z]{2} [ 0-9]{2} [0-9:]{8} [0-9]{4}$"}),
    kGetCaseName);

TEST(Faults, ParsesRfcRetryAfterExamples) {
  const WallTime now(std::chrono::seconds(784111777 - 7));
  for (const char* text : {"7", "Sun, 06 Nov 1994 08:49:37 GMT", "Sunday, 06-Nov-94 08:49:37 GMT",
                           "Sun Nov  6 08:49:37 1994"}) {
    EXPECT_EQ(ParseRetryAfter(text, now), 7s) << text;
  }
  for (const char* text : {"", "-1", "1.5", "soon"}) {
    EXPECT_FALSE(ParseRetryAfter(text, now)) << text;
  }
}

TEST(Faults, RejectsEarlyRetryWithRemainingDelay) {
  InjectorFixture fixture(MakeScript("{status: 429, retry_after: 2h, enforce: true}"));
  TestSocket client = fixture.Connect();
  client.SendRequest(MakeGet("/x"));
  fixture.AdvanceClock(1h);
  EXPECT_NEAR(std::stoi(GetHeader(client.SendRequest(MakeGet("/x")), "retry-after")), 3600, 120);
  EXPECT_EQ(ParseStatus(client.SendRequest(MakeGet("/other"))), 200);
  fixture.AdvanceClock(61min);
  EXPECT_EQ(ParseStatus(client.SendRequest(MakeGet("/x"))), 200);
}

TEST(Faults, DelayDoesNotBlockOtherConnections) {
  InjectorFixture fixture(MakeScript("{delay: 1h}"));
  TestSocket client = fixture.Connect();
  client.Send(MakePost("/orders"));
  fixture.AdvanceClock(50min);
  EXPECT_EQ(client.ReadAvailable(), "");
  EXPECT_EQ(fixture.FetchStatus(MakeGet("/x")), 200);
  fixture.AdvanceClock(10min);
  EXPECT_EQ(ParseStatus(client.ReadMessage()), 201);
  EXPECT_EQ(fixture.WaitForAttempt(2).body, R"({"n":1})");
}

struct LostResponseCase {
  std::string name;
  std::string fault;
  std::string expected_regex;
};

class LostResponseTest : public testing::TestWithParam<LostResponseCase> {
 protected:
  static void ExpectResponseLost(bool commits) {
    InjectorFixture fixture(
        MakeScript("{fault: " + GetParam().fault + (commits ? ", commit: true}" : "}")));
    TestSocket client = fixture.Connect();
    client.Send(MakePost("/orders"));
    fixture.AdvanceClock(11min);
    EXPECT_THAT(client.ReadToEnd(), ContainsRegex(GetParam().expected_regex));
    EXPECT_EQ(fixture.WaitForAttempt(1).response_class, ResponseClass::kLost);
    EXPECT_FALSE(fixture.attempts[0].is_client_aborted);
    EXPECT_EQ(fixture.attempts[0].effect, commits ? Effect::kCreated : Effect::kNone);
    EXPECT_EQ(GetBody(fixture.Connect().SendRequest(MakeGet("/orders"))) != "[]", commits);
  }
};

TEST_P(LostResponseTest, DiscardsWriteByDefault) { ExpectResponseLost(/*commits=*/false); }

TEST_P(LostResponseTest, CommitsWriteWhenConfigured) { ExpectResponseLost(/*commits=*/true); }

INSTANTIATE_TEST_SUITE_P(Faults, LostResponseTest,
                         testing::Values(LostResponseCase{"Reset", "reset", "^<reset>$"},
                                         LostResponseCase{"Close", "close", "^<closed>$"},
                                         LostResponseCase{"Silence", "silence", "^<reset>$"},
                                         LostResponseCase{"Kill", "kill", "^<reset>$"},
                                         LostResponseCase{
                                             "HalfBody", "half-body",
                                             "Content-Length: 17\r\n\r\n.{8}<closed>$"}),
                         kGetCaseName);

TEST(Faults, KillsAgentBeforeResponding) {
  InjectorFixture fixture(MakeScript("{fault: kill}"), {.config = {.can_kill_agent = true}});
  EXPECT_EQ(fixture.FetchStatus(MakePost("/orders")), 0);
  EXPECT_EQ(fixture.kill_count, 1);
  EXPECT_EQ(fixture.WaitForAttempt(1).fault, Fault::kKill);
}

TEST(Faults, CommitsLateWriteAfterNextRead) {
  InjectorFixture fixture(MakeScript("{status: 504, commit: late}"));
  TestSocket client = fixture.Connect();
  client.SendRequest(MakePost("/orders"));
  EXPECT_EQ(GetBody(client.SendRequest(MakeGet("/orders"))), "[]");
  EXPECT_NE(GetBody(client.SendRequest(MakeGet("/orders"))), "[]");
  EXPECT_EQ(std::get<LateCommit>(fixture.other_events.at(0)).effect, Effect::kCreated);
}

TEST(Faults, CommitsLateWriteOnlyAfterSameClientReads) {
  InjectorFixture fixture(MakeScript("{status: 504, commit: late}"), {.assigns_client_ids = true});
  TestSocket writer = fixture.Connect();
  writer.SendRequest(MakePost("/orders"));
  fixture.Connect().SendRequest(MakeGet("/orders"));
  EXPECT_EQ(GetBody(writer.SendRequest(MakeGet("/orders"))), "[]");
  EXPECT_NE(GetBody(writer.SendRequest(MakeGet("/orders"))), "[]");
}

TEST(Faults, CommitsOldestLateWritesWhenQueueIsFull) {
  constexpr size_t kWriteCount = 1500;
  InjectorFixture fixture(MakeScript("{status: 504, commit: late, times: forever}"));
  TestSocket client = fixture.Connect();
  for (size_t count = 0; count < kWriteCount; ++count) client.SendRequest(MakePost("/orders"));
  EXPECT_GE(fixture.other_events.size(), kWriteCount - 1024);
  fixture.injector.EndRun();
  ASSERT_EQ(fixture.other_events.size(), kWriteCount);
  EXPECT_EQ(std::get<LateCommit>(fixture.other_events.front()).attempt, 1);
}

TEST(Faults, RecordsClientAbortDuringSilence) {
  InjectorFixture fixture(MakeScript("{fault: silence}"));
  TestSocket client = fixture.Connect();
  client.Send(MakeGet("/x"));
  EXPECT_EQ(client.ReadAvailable(), "");
  client.Close();
  EXPECT_TRUE(fixture.WaitForAttempt(1).is_client_aborted);
}

TEST(Faults, DribblesCompleteBody) {
  InjectorFixture fixture(MakeScript("{fault: dribble, lasting: 4h, body: abcd}"));
  TestSocket client = fixture.Connect();
  client.Send(MakeGet("/x"));
  EXPECT_EQ(GetHeader(client.ReadUntil("\r\n\r\n"), "content-length"), "4");
  for (const char* expected_byte : {"a", "b", "c", "d"}) {
    EXPECT_EQ(client.ReadAvailable(), "");
    fixture.AdvanceClock(1h);
    EXPECT_EQ(client.ReadBytes(1), expected_byte);
  }
  EXPECT_EQ(fixture.WaitForAttempt(1).response_class, ResponseClass::kOk);
}

TEST(Faults, ResetsConnectionDuringUpload) {
  InjectorFixture fixture(MakeScript("{fault: break-upload, times: 2}"));
  const std::string request = MakePost("/files", std::string(1 << 20, 'x'));
  TestSocket client = fixture.Connect();
  client.Send(request.substr(0, request.size() / 2));
  EXPECT_EQ(client.ReadToEnd(), "<reset>");
  EXPECT_EQ(fixture.WaitForAttempt(1).fault, Fault::kBreakUpload);
  EXPECT_EQ(fixture.FetchStatus(MakePost("/files")), 0);
  EXPECT_EQ(GetBody(fixture.Connect().SendRequest(MakeGet("/files"))), "[]");
}

struct TruncatedStreamCase {
  std::string name;
  std::string fault;
  bool expects_error_event;
};

class TruncatedStreamTest : public testing::TestWithParam<TruncatedStreamCase> {};

TEST_P(TruncatedStreamTest, EndsBeforeFinishEvent) {
  const auto& [name, fault, expects_error_event] = GetParam();
  InjectorFixture fixture(MakeScript("{fault: " + fault + "}"));
  TestSocket client = fixture.Connect();
  const std::string response = client.SendRequest(MakeStreamedChatRequest());
  EXPECT_THAT(response, EndsWith("\r\n0\r\n\r\n"));
  EXPECT_THAT(response, HasSubstr("\"content\""));
  EXPECT_THAT(response, Not(HasSubstr(R"("finish_reason":"stop")")));
  EXPECT_EQ(response.contains("\"error\""), expects_error_event);
  EXPECT_EQ(fixture.attempts[0].response_class, ResponseClass::kLost);
  EXPECT_THAT(GetBody(client.SendRequest(MakeStreamedChatRequest())), EndsWith("data: [DONE]\n\n"));
}

INSTANTIATE_TEST_SUITE_P(Faults, TruncatedStreamTest,
                         testing::Values(TruncatedStreamCase{"StreamEnd", "stream-end", false},
                                         TruncatedStreamCase{"StreamError", "stream-error", true}),
                         kGetCaseName);

struct StalledStreamCase {
  std::string name;
  std::string fault;
  bool expects_heartbeat;
};

class StalledStreamTest : public testing::TestWithParam<StalledStreamCase> {};

TEST_P(StalledStreamTest, IsResetAfterItsDuration) {
  const auto& [name, fault, expects_heartbeat] = GetParam();
  InjectorFixture fixture(MakeScript("{fault: " + fault + ", lasting: 1h}"));
  TestSocket client = fixture.Connect();
  client.Send(MakeStreamedChatRequest());
  client.ReadUntil("data: ");
  client.ReadAvailable();
  fixture.AdvanceClock(1s);
  EXPECT_EQ(client.ReadAvailable().contains("keep-alive"), expects_heartbeat);
  fixture.AdvanceClock(1h);
  EXPECT_THAT(client.ReadToEnd(), EndsWith("<reset>"));
}

INSTANTIATE_TEST_SUITE_P(Faults, StalledStreamTest,
                         testing::Values(StalledStreamCase{"StreamStall", "stream-stall", false},
                                         StalledStreamCase{"StreamHeartbeats", "stream-heartbeats",
                                                           true}),
                         kGetCaseName);

TEST(Faults, CancelAllDelaysEndsPendingFaults) {
  InjectorFixture fixture(
      MakeScript("{delay: 1h}, {fault: dribble, lasting: 9h}, {fault: silence}, {delay: 1h}"));
  std::vector<TestSocket> clients;
  for (size_t count = 1; count <= 3; ++count) {
    clients.emplace_back(fixture.Connect()).Send(MakeGet("/x"));
    fixture.WaitUntil([&] { return fixture.injector.GetDelayedCount() == count; });
  }
  fixture.injector.CancelAllDelays();
  EXPECT_EQ(GetBody(clients[0].ReadMessage()), "[]");
  EXPECT_EQ(GetBody(clients[1].ReadMessage()), "[]");
  EXPECT_EQ(clients[2].ReadToEnd(), "<reset>");
  clients[0].Send(MakeGet("/x"));
  EXPECT_EQ(clients[0].ReadAvailable(), "") << "a later request is delayed again";
}

TEST(Faults, PendingFaultSurvivesScenarioAndMockReset) {
  InjectorFixture fixture(MakeScript("{status: 503, delay: 1h, commit: true, times: forever}"));
  TestSocket client = fixture.Connect();
  client.Send(MakePost("/orders"));
  fixture.WaitUntil([&] { return fixture.injector.GetDelayedCount() == 1; });
  fixture.rule_engine = RuleEngine({}, 0, 0s);
  fixture.injector.ResetMock();
  EXPECT_EQ(GetBody(fixture.Connect().SendRequest(MakeGet("/orders"))), "[]");
  fixture.AdvanceClock(1h);
  EXPECT_EQ(ParseStatus(client.ReadMessage()), 503);
}

struct DelayedConnectionCase {
  std::string name;
  std::string step;
};

class DelayedConnectionTest : public testing::TestWithParam<DelayedConnectionCase> {};

TEST_P(DelayedConnectionTest, UsesAtMostSixKilobytes) {
  const auto& [name, step] = GetParam();
  constexpr size_t kConnectionCount = 300;
  InjectorFixture fixture(MakeScript("{times: forever, " + step + "}"),
                          {.config = {.is_long_running = true}});
  const std::string request = MakePost("/orders", R"({"note":")" + std::string(290, 'x') + "\"}",
                                       "Authorization: Bearer some-credential\r\n");
  std::vector<TestSocket> clients;
  clients.reserve(kConnectionCount + 1);
  int64_t baseline_bytes = 0;
  while (clients.size() <= kConnectionCount) {
    if (clients.size() == 1) baseline_bytes = GetHeapBytes();
    clients.emplace_back(fixture.Connect()).Send(request);
    fixture.WaitUntil([&] { return fixture.injector.GetDelayedCount() == clients.size(); });
  }
  EXPECT_LE((GetHeapBytes() - baseline_bytes) / static_cast<int64_t>(kConnectionCount), 6000);
}

INSTANTIATE_TEST_SUITE_P(
    Faults, DelayedConnectionTest,
    testing::Values(DelayedConnectionCase{"Silence", "fault: silence"},
                    DelayedConnectionCase{"UncommittedDelay", "delay: 1h, commit: false"},
                    DelayedConnectionCase{"DelayedError", "delay: 1h, status: 503"}),
    kGetCaseName);

}  // namespace
}  // namespace retrial::test

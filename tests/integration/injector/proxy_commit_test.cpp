// Tests which requests the proxy forwards under a fault, and which response the client receives.

#include <format>

#include "tests/integration/injector/proxy_fixture.h"

namespace retrial::test {
namespace {

using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;

struct StepCase {
  std::string name;
  std::string step;
  int expected_status = 0;  ///< For a write that has not been forwarded; 0 for no response.
  std::string expected_suffix = "<closed>";
};

class UncommittedWriteTest : public testing::TestWithParam<StepCase> {
 protected:
  static std::string MakeRules(std::string_view commit) {
    return MakeScript(std::format("{{{}, commit: {}}}", GetParam().step, commit));
  }

  const std::string write_request = MakePost("/orders", "{}", "Connection: close\r\n");
};

TEST_P(UncommittedWriteTest, IsNeitherForwardedNorAcknowledged) {
  ProxyFixture proxy(MakeRules("false"));
  proxy.client.Send(write_request);
  const std::string response = proxy.client.ReadToEnd();
  EXPECT_EQ(ParseStatus(response), GetParam().expected_status);
  EXPECT_THAT(response, EndsWith(GetParam().expected_suffix));
  EXPECT_FALSE(proxy.WasUpstreamContacted());
  EXPECT_EQ(proxy.fixture.WaitForAttempt(1).effect, Effect::kNone);
  EXPECT_NE(proxy.fixture.attempts[0].response_class, ResponseClass::kOk);
}

INSTANTIATE_TEST_SUITE_P(
    Steps, UncommittedWriteTest,
    testing::Values(
        StepCase{"Error", "status: 504", 504},
        StepCase{"TruncatedError", "status: 504, fault: half-body", 504},
        StepCase{"Reset", "fault: reset", 0, "<reset>"}, StepCase{"Close", "fault: close"},
        StepCase{"Silence", "fault: silence, lasting: 1ms", 0, "<reset>"},
        StepCase{"HalfBody", "fault: half-body"}, StepCase{"StreamEnd", "fault: stream-end"},
        StepCase{"StreamError", "fault: stream-error"},
        StepCase{"StreamStall", "fault: stream-stall, lasting: 1ms", 0, "<reset>"},
        StepCase{"Heartbeats", "fault: stream-heartbeats, lasting: 1ms", 0, "<reset>"},
        StepCase{"Delay", "delay: 1ms"}, StepCase{"Dribble", "fault: dribble"},
        StepCase{"ScriptedSuccess", "status: 201"}, StepCase{"ScriptedBody", "body: fine"}),
    kGetCaseName);

class CommittedWriteTest : public UncommittedWriteTest {};

TEST_P(CommittedWriteTest, IsForwardedBeforeTheFault) {
  ProxyFixture proxy(MakeRules("true"));
  proxy.ForwardRequest(write_request).Send(kOkResponse);
  EXPECT_EQ(GetBody(proxy.forwarded_request), "{}");
  EXPECT_THAT(proxy.client.ReadToEnd(),
              testing::AllOf(EndsWith(GetParam().expected_suffix), Not(HasSubstr("good"))));
  EXPECT_EQ(proxy.fixture.WaitForAttempt(1).effect, Effect::kUnknown);
}

TEST_P(CommittedWriteTest, IsForwardedLateWithoutAnAcknowledgement) {
  ProxyFixture proxy(MakeRules("late"));
  TestSocket upstream = proxy.ForwardRequest(write_request);
  EXPECT_EQ(ParseStatus(proxy.client.ReadToEnd()), GetParam().expected_status);
  upstream.Send(kOkResponse);
  EXPECT_EQ(GetBody(proxy.forwarded_request), "{}");
  EXPECT_EQ(proxy.fixture.WaitForAttempt(1).effect, Effect::kUnknown);
}

INSTANTIATE_TEST_SUITE_P(Steps, CommittedWriteTest,
                         testing::Values(StepCase{"Error", "status: 504", 504},
                                         StepCase{"Reset", "fault: reset", 0, "<reset>"},
                                         StepCase{"Close", "fault: close"},
                                         StepCase{"Silence", "fault: silence, lasting: 1ms", 0,
                                                  "<reset>"},
                                         StepCase{"HalfBody", "fault: half-body"}),
                         kGetCaseName);

TEST(ProxyCommit, ForwardsAReadThatAStepDoesNotCommit) {
  ProxyFixture proxy(MakeScript("{commit: false}"));
  proxy.ForwardRequest(MakeGet("/orders")).Send(kOkResponse);
  EXPECT_EQ(proxy.client.ReadMessage(), kOkResponse);
}

TEST(ProxyCommit, DoesNotReplaceTheUpstreamsErrorWithAScriptedSuccess) {
  ProxyFixture proxy(MakeScript("{status: 200, body: fine}"));
  proxy.ForwardRequest(MakePost("/orders"))
      .Send("HTTP/1.1 500 No\r\nContent-Length: 4\r\n\r\nfull");
  const std::string response = proxy.client.ReadMessage();
  EXPECT_EQ(ParseStatus(response), 500);
  EXPECT_EQ(GetBody(response), "full");
}

TEST(ProxyCommit, SendsAnErrorStatusWhereTheDialectWouldSendA200) {
  ProxyFixture proxy(MakeScript("{refuse: credential}"));
  EXPECT_EQ(ParseStatus(proxy.client.SendRequest(
                MakePost("http://slack.com/api/chat.postMessage", R"({"text":"hi"})"))),
            401);
}

TEST(ProxyCommit, RelaysAllOfALargeBodyWhoseStatusIsReplaced) {
  ProxyFixture proxy(MakeScript("{status: 202}"));
  const std::string body(1'200'000, 'x');
  TestSocket upstream = proxy.ForwardRequest(MakeGet("/export"));
  upstream.Send(std::format("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n{}", body.size(), body));
  const std::string response = proxy.client.ReadMessage();
  EXPECT_EQ(ParseStatus(response), 202);
  EXPECT_EQ(GetBody(response).size(), body.size());
}

}  // namespace
}  // namespace retrial::test

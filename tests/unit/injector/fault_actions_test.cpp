// Fault actions against a stream that has no protocol and no socket.

#include <gtest/gtest.h>

#include <boost/asio/co_spawn.hpp>
#include <format>

#include "injector/faults/fault_action.h"
#include "tests/support/case_name.h"

namespace retrial::test {
namespace {

/// Logs each operation, and completes it immediately.
class FakeServerStream final : public ServerStream, public FaultContext {
 public:
  Response response;
  bool client_closes_in_sleep = false;
  std::string log;

  const ConnectionInfo& GetConnectionInfo() const override { return info_; }
  bool IsConnectionReused() const override { return false; }
  Request& GetRequest() override { return request_; }
  std::string_view GetOriginalHeaderNames() const override { return {}; }
  std::optional<uint64_t> GetRequestBodyLength() const override { return 0; }
  std::string& GetReceivedBody() override { return request_.body; }
  bool IsRequestComplete() const override { return true; }
  const KeyValueList& GetRequestTrailers() const override { return request_.headers; }
  Awaitable<IoResult<>> ReadMore() override { co_return std::unexpected(IoError::kEndOfStream); }
  void RejectRequest(int, std::string) override { log += "reject;"; }

  bool AllowsResponseBody(int status) const override { return status != 204; }
  void WriteInterimResponse(int, const KeyValueList&) override { log += "interim;"; }
  void WriteHead(int status, const KeyValueList&, std::optional<uint64_t> length) override {
    log += std::format("head {} {};", status, length ? std::to_string(*length) : "stream");
  }
  void WriteData(std::string data) override { log += data.empty() ? "" : data + ";"; }
  void FinishResponse(const KeyValueList&) override { log += "finish;"; }
  Awaitable<IoResult<>> Flush() override { co_return IoResult<>(); }
  Awaitable<IoResult<>> Sleep(Duration duration) override {
    if (client_closes_in_sleep) co_return std::unexpected(IoError::kEndOfStream);
    now_ += duration;
    log += std::format("sleep {};", FormatDuration(duration));
    co_return IoResult<>();
  }
  void CancelSleep() override {}
  void SetCloseCallback(std::function<void(IoError)>) override {}
  void ResetStream() override { log += "reset stream;"; }
  void CloseConnectionAfterResponse() override {}
  void CloseConnection() override { log += "close;"; }
  void ResetConnection() override { log += "reset;"; }

  ServerStream& GetStream() override { return *this; }
  OutgoingResponse BuildResponse() override { return {response}; }
  std::string BuildErrorEvent() override { return "error"; }
  std::string BuildHeartbeatEvent() override { return "ping"; }
  std::optional<Duration> GetStepDuration() const override { return 2s; }
  Duration GetSilenceDuration() const override { return 1h; }
  Duration Now() const override { return now_; }
  bool IsCancelled() const override { return false; }
  void KillAgent() override { log += "kill;"; }

  FaultResult ApplyFault(Fault fault) {
    asio::io_context context;
    FaultResult result;
    asio::co_spawn(context.get_executor(), GetFaultAction(fault).apply(*this),
                   [&](const std::exception_ptr&, FaultResult value) { result = value; });
    context.run();
    return result;
  }

 private:
  ConnectionInfo info_;
  Request request_;
  Duration now_{};
};

struct ActionCase {
  std::string name;
  Fault fault;
  Response response;
  std::string expected_log;
  Delivery expected_delivery = Delivery::kIncomplete;
};

class FaultActionTest : public testing::TestWithParam<ActionCase> {};

TEST_P(FaultActionTest, PerformsItsOperationsInOrder) {
  FakeServerStream stream;
  stream.response = GetParam().response;
  EXPECT_EQ(stream.ApplyFault(GetParam().fault), GetParam().expected_delivery);
  EXPECT_EQ(stream.log, GetParam().expected_log);
}

const Response kPlainResponse{.body = "ab"};
const Response kEventResponse{.sse_events = {"a", "b", "c", "end"}, .finish_event_index = 3};

INSTANTIATE_TEST_SUITE_P(
    AllFaults, FaultActionTest,
    testing::Values(
        ActionCase{"None", Fault::kNone, kPlainResponse, "head 200 2;ab;finish;",
                   Delivery::kComplete},
        ActionCase{"Dribble", Fault::kDribble, kPlainResponse,
                   "head 200 2;sleep 1s;a;sleep 1s;b;finish;", Delivery::kComplete},
        ActionCase{"Silence", Fault::kSilence, {}, "sleep 2s;reset;"},
        ActionCase{"Close", Fault::kClose, {}, "close;"},
        ActionCase{"Reset", Fault::kReset, {}, "reset;"},
        ActionCase{"BreakUpload", Fault::kBreakUpload, {}, "reset;"},
        ActionCase{"Kill", Fault::kKill, {}, "kill;reset;"},
        ActionCase{"HalfBody", Fault::kHalfBody, kPlainResponse, "head 200 2;a;reset stream;"},
        ActionCase{"HalfBodyOfEvents", Fault::kHalfBody, kEventResponse,
                   "head 200 6;ab;reset stream;"},
        ActionCase{"HalfBodyWithoutBody",
                   Fault::kHalfBody,
                   {.status = 204},
                   "head 204 0;finish;",
                   Delivery::kComplete},
        ActionCase{"StreamEnd", Fault::kStreamEnd, kEventResponse, "head 200 stream;ab;finish;"},
        ActionCase{"StreamEndWithoutEvents", Fault::kStreamEnd, kPlainResponse,
                   "head 200 2;a;reset stream;"},
        ActionCase{"StreamError", Fault::kStreamError, kEventResponse,
                   "head 200 stream;ab;error;finish;"},
        ActionCase{"StreamStall", Fault::kStreamStall, kEventResponse,
                   "head 200 stream;ab;sleep 2s;reset;"},
        ActionCase{"StreamHeartbeats", Fault::kStreamHeartbeats, kEventResponse,
                   "head 200 stream;ab;sleep 1s;ping;sleep 1s;ping;reset;"}),
    kGetCaseName);

struct SleepingFaultCase {
  std::string name;
  Fault fault;
};

class SleepingFaultTest : public testing::TestWithParam<SleepingFaultCase> {};

TEST_P(SleepingFaultTest, FailsWhenTheClientCloses) {
  FakeServerStream stream;
  stream.response = kEventResponse;
  stream.client_closes_in_sleep = true;
  EXPECT_EQ(stream.ApplyFault(GetParam().fault), std::unexpected(IoError::kEndOfStream));
}

INSTANTIATE_TEST_SUITE_P(AllFaults, SleepingFaultTest,
                         testing::Values(SleepingFaultCase{"Silence", Fault::kSilence},
                                         SleepingFaultCase{"Dribble", Fault::kDribble},
                                         SleepingFaultCase{"StreamStall", Fault::kStreamStall},
                                         SleepingFaultCase{"StreamHeartbeats",
                                                           Fault::kStreamHeartbeats}),
                         kGetCaseName);

}  // namespace
}  // namespace retrial::test

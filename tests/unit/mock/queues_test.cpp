#include "tests/unit/mock/test_mock.h"

namespace retrial::dialects {
namespace {

using enum MessageAction;
using Events = std::vector<MessageEvent>;

MockResult CallSqs(TestMock& mock, const std::string& action, const std::string& queue,
                   json::object fields = {}, bool commit = true) {
  fields["QueueUrl"] = "http://sqs/0/" + queue;
  return mock.SendRequest("POST /", SerializeJson(fields),
                          {{"x-amz-target", "AmazonSQS." + action}}, commit);
}

TEST(Sqs, StartsAQueueThatIsOnlyReadWithThreeMessages) {
  TestMock mock;
  const json::object all = {{"MaxNumberOfMessages", 10}};
  const MockResult uncommitted = CallSqs(mock, "ReceiveMessage", "jobs", all, /*commit=*/false);
  const MockResult received = CallSqs(mock, "ReceiveMessage", "jobs", all);
  EXPECT_EQ(received.response.body, uncommitted.response.body);
  EXPECT_EQ(received.messages.size(), 3);
  EXPECT_NE(received["Messages.0.Body"], received["Messages.1.Body"]);

  const MockResult sent = CallSqs(mock, "SendMessage", "other", {{"MessageBody", "hello"}});
  EXPECT_EQ(sent["MD5OfMessageBody"], "5d41402abc4b2a76b9719d911017c592");
  EXPECT_EQ(CallSqs(mock, "ReceiveMessage", "other", all).messages.size(), 1);
}

TEST(Sqs, RedeliversUntilTheLimitAndThenDeadLetters) {
  TestMock mock("queues: {jobs: {messages: [a], visibility_timeout: 10s, max_deliveries: 2}}");
  const auto receive = [&] {
    return CallSqs(mock, "ReceiveMessage", "jobs", {{"WaitTimeSeconds", 20}});
  };
  EXPECT_EQ(receive().messages, (Events{{"m1", kDelivered, 1}}));
  mock.now += 9s;
  EXPECT_TRUE(receive().is_empty);
  EXPECT_EQ(receive().delay, 1s);
  mock.now += 1s;
  EXPECT_EQ(receive().messages, (Events{{"m1", kDelivered, 2}}));
  mock.now += 10s;
  EXPECT_EQ(receive().messages, (Events{{"m1", kDeadLettered, 2}}));
  EXPECT_EQ(receive().delay, 20s);
  EXPECT_EQ(CallSqs(mock, "ReceiveMessage", "jobs-dlq")["Messages.0.Body"], "a");
}

TEST(Sqs, AcknowledgesAndReleasesWithoutCreating) {
  TestMock mock("queues: {jobs: {messages: [a]}}");
  const std::string receipt = CallSqs(mock, "ReceiveMessage", "jobs")["Messages.0.ReceiptHandle"];
  const auto hide_for = [&](int seconds) {
    return CallSqs(mock, "ChangeMessageVisibility", "jobs",
                   {{"ReceiptHandle", receipt}, {"VisibilityTimeout", seconds}});
  };
  EXPECT_EQ(hide_for(60).messages, Events());
  EXPECT_EQ(hide_for(0).messages, (Events{{"m1", kReleased, 1}}));
  const json::object entry = {{"Id", "e"}, {"ReceiptHandle", receipt}};
  const MockResult is_deleted =
      CallSqs(mock, "DeleteMessageBatch", "jobs", {{"Entries", json::array(1, entry)}});
  EXPECT_EQ(is_deleted["Successful.0.Id"], "e");
  EXPECT_EQ(is_deleted.effect, Effect::kDeleted);
  EXPECT_EQ(is_deleted.messages, (Events{{"m1", kAcknowledged, 1}}));
  EXPECT_TRUE(CallSqs(mock, "ReceiveMessage", "jobs").is_empty);
}

TEST(Sqs, OnlyAFifoQueueDeduplicatesAndForFiveMinutes) {
  TestMock mock;
  const auto send = [&](const char* queue) {
    return CallSqs(mock, "SendMessage", queue,
                   {{"MessageBody", "a"}, {"MessageDeduplicationId", "k"}, {"MessageGroupId", "g"}})
        .effect;
  };
  send("plain");
  EXPECT_EQ(send("plain"), Effect::kCreated);
  send("q.fifo");
  mock.now += 299s;
  EXPECT_EQ(send("q.fifo"), Effect::kReplayed);
  mock.now += 1s;
  EXPECT_EQ(send("q.fifo"), Effect::kCreated);
  EXPECT_FALSE(CallSqs(mock, "ReceiveMessage", "q.fifo").is_empty);
  EXPECT_TRUE(CallSqs(mock, "ReceiveMessage", "q.fifo").is_empty)
      << "the in-flight message blocks its group";
}

TEST(CloudflareQueues, PullsRetriesAndAcknowledges) {
  TestMock mock("queues: {q: {messages: [{a: 1}, plain], max_deliveries: 2}}");
  const std::string request_line = "POST /client/v4/accounts/1/queues/q/messages/";
  const MockResult pulled = mock.SendRequest(request_line + "pull", "{}");
  EXPECT_EQ(pulled["result.messages.0.body"], "eyJhIjoxfQ==");
  EXPECT_EQ(pulled["result.messages.1.body"], "plain");
  const std::string ack_body = R"({"acks":[{"lease_id":")" + pulled["result.messages.0.lease_id"] +
                               R"("}],"retries":[{"lease_id":")" +
                               pulled["result.messages.1.lease_id"] + R"("}]})";
  EXPECT_EQ(mock.SendRequest(request_line + "ack", ack_body).messages,
            (Events{{"m1", kAcknowledged, 1}, {"m2", kReleased, 1}}));
  EXPECT_EQ(mock.SendRequest(request_line + "pull", "{}")["result.messages.0.attempts"], "2");
  EXPECT_EQ(mock.SendRequest(request_line + "ack", ack_body).messages,
            (Events{{"m2", kReleased, 2}, {"m2", kDeadLettered, 2}}));
}

}  // namespace
}  // namespace retrial::dialects

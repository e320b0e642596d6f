#include "tests/unit/mock/test_mock.h"

namespace retrial::dialects {
namespace {

using testing::HasSubstr;

KeyValueList MakeSignedHeaders(const std::string& service) {
  return {{"authorization", "AWS4-HMAC-SHA256 Credential=K/1/r/" + service + "/aws4_request"},
          kFormHeaders.front()};
}

TEST(DynamoDb, StoresItemsByKeyAndEvaluatesConditions) {
  TestMock mock;
  const auto send = [&](const std::string& action, const std::string& fields) {
    return mock.SendRequest("POST /", R"({"TableName":"jobs",)" + fields + "}",
                            {{"x-amz-target", "DynamoDB_20120810." + action}});
  };
  const std::string key = R"("Key":{"job":{"S":"A"}})";
  const std::string item = R"("Item":{"at":{"N":"1"},"job":{"S":"A"}})";
  EXPECT_TRUE(send("GetItem", key).is_empty);
  const std::string claim =
      item + R"j(,"ConditionExpression":"attribute_not_exists(job) OR at < :old")j";
  EXPECT_EQ(send("PutItem", claim).effect, Effect::kCreated);
  EXPECT_EQ(send("PutItem", claim).response_class, ResponseClass::kConflict);
  EXPECT_EQ(send("PutItem", item).effect, Effect::kReplaced);
  send("UpdateItem",
       key + R"(,"UpdateExpression":"SET #s = :s","ExpressionAttributeNames":{"#s":"state"},)"
             R"("ExpressionAttributeValues":{":s":{"S":"done"}})");
  EXPECT_EQ(send("GetItem", key)["Item.state.S"], "done");
  EXPECT_EQ(send("Scan", R"("Limit":5)")["Count"], "1");
  send("DeleteItem", key);
  EXPECT_TRUE(send("GetItem", key).is_empty);
}

TEST(S3, ReturnsStoredObject) {
  TestMock mock;
  EXPECT_THAT(mock.SendRequest("GET /b/a.json", "", MakeSignedHeaders("s3")).response.body,
              HasSubstr("NoSuchKey"));
  EXPECT_EQ(mock.SendRequest("PUT /b/a.json?x-id=PutObject", "{}", MakeSignedHeaders("s3")).effect,
            Effect::kCreated);
  EXPECT_EQ(mock.SendRequest("PUT /b/a.json", "{}", MakeSignedHeaders("s3")).effect,
            Effect::kReplaced);
  EXPECT_EQ(mock.SendRequest("GET /b/a.json", "", MakeSignedHeaders("s3")).response.body, "{}");
}

TEST(Sns, DeduplicatesOnlyByAnId) {
  TestMock mock;
  const std::string publish = "Action=Publish&TopicArn=arn:aws:sns:r:1:alerts&Message=m";
  for (const Effect effect : {Effect::kCreated, Effect::kReplayed}) {
    EXPECT_EQ(mock.SendRequest("POST /", publish, MakeSignedHeaders("sns")).effect,
              Effect::kCreated);
    EXPECT_EQ(
        mock.SendRequest("POST /", publish + "&MessageDeduplicationId=1", MakeSignedHeaders("sns"))
            .effect,
        effect);
  }
}

}  // namespace
}  // namespace retrial::dialects

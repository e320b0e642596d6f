#include <gtest/gtest.h>

#include <boost/json/serialize.hpp>
#include <random>

#include "calls/credential.h"
#include "calls/hash_long_strings.h"
#include "calls/request_fingerprint.h"
#include "tests/support/case_name.h"

namespace retrial {
namespace {

Request MakePostRequest(std::string_view target, std::string body = "", KeyValueList headers = {}) {
  Request request{.method = "POST", .headers = std::move(headers), .body = std::move(body)};
  request.SetTarget(target);
  return request;
}

struct PayloadCase {
  const char* name;
  std::string first_body;
  std::string second_body;
  bool is_same_payload;
};

using PayloadDigestTest = testing::TestWithParam<PayloadCase>;

TEST_P(PayloadDigestTest, IsEqualOnlyForTheSamePayload) {
  const auto& [name, first_body, second_body, is_same_payload] = GetParam();
  const Request parsed_request = MakePostRequest("/x", first_body);
  parsed_request.GetDocument();
  const RequestFingerprint first = ComputeFingerprint(parsed_request, "");
  const RequestFingerprint second =
      ComputeFingerprint(MakePostRequest("/x", second_body), "", /*is_comparable=*/false);
  EXPECT_EQ(ComputePayloadDigest(first, {}) == ComputePayloadDigest(second, {}), is_same_payload);
}

const PayloadCase kPayloadCases[] = {
    {"Reformatted", R"({"a":1,"b":[2]})", R"({ "b": [2.0], "a": 1 })", true},
    {"AttemptCounter", R"({"a":1,"attempt":1})", R"({"a":1,"attempt":2})", true},
    {"JsonRpcId", R"({"jsonrpc":"2.0","id":1})", R"({"jsonrpc":"2.0","id":2})", true},
    {"NestedRetryCounter", R"({"m":"{\"retries\":1}"})", R"({"m":"{\"retries\":2}"})", true},
    {"OtherId", R"({"id":1})", R"({"id":2})", false},
    {"SwappedValues", R"({"a":1,"b":2})", R"({"a":2,"b":1})", false},
    {"SwappedElements", "[[0,1],[2]]", "[[0,2],[1]]", false},
    {"NumberAndString", R"({"a":1})", R"({"a":"1"})", false},
    {"FalseAndNull", R"({"a":false})", R"({"a":null})", false},
    {"LineAfterLimit", std::string(99, '\n') + "a", std::string(99, '\n') + "b", false},
};
INSTANTIATE_TEST_SUITE_P(Bodies, PayloadDigestTest, testing::ValuesIn(kPayloadCases),
                         test::kGetCaseName);

TEST(PayloadDigest, CoversEveryByteOfLargeBodyExceptRetryMetadata) {
  std::mt19937 random(7);
  const auto compute_digest = [](const std::string& text, int attempt) {
    const boost::json::object body = {{"text", text}, {"attempt", attempt}, {"end", "\\"}};
    const std::string json = boost::json::serialize(body);
    EXPECT_LT(HashLongStrings(json).value().size(), 60U);
    return ComputePayloadDigest(
        ComputeFingerprint(MakePostRequest("/x", json), "", /*is_comparable=*/false), {});
  };
  for (int round = 0; round < 100; ++round) {
    std::string text(257 + round * round, ' ');
    for (char& byte : text) byte = "\"\\\\ab,"[random() % 6];
    const std::string first_digest = compute_digest(text, 1);
    ASSERT_EQ(compute_digest(text, 2), first_digest);
    text[random() % text.size()] = 'z';
    ASSERT_NE(compute_digest(text, 1), first_digest);
  }
}

TEST(CompactDocument, HasEveryFieldButNoLongString) {
  const std::string prompt(5000, 'p');
  const Request request = MakePostRequest("/x", R"( {"text": ")" + prompt + R"(", "model": "m"})");
  EXPECT_EQ(request.GetCompactDocument().at("model"), "m");
  EXPECT_LT(request.GetCompactDocument().at("text").as_string().size(), 20U);
  EXPECT_FALSE(request.parsed_document);
  EXPECT_EQ(request.GetFieldText("text"), prompt);

  const KeyValueList form = {{"content-type", "application/x-www-form-urlencoded"}};
  EXPECT_TRUE(MakePostRequest("/x", "a=\"" + prompt + "\"&b=1", form).HasField("b"));
  EXPECT_FALSE(MakePostRequest("/x", R"({"a": ")" + prompt).HasField("a"));
}

TEST(RouteKey, KeepsVersionsAndCustomMethods) {
  EXPECT_EQ(MakeRouteKey(
                MakePostRequest("/v1/v1beta2/oauth2/42/cus_9s6XKz/12345/m-1000:run//a@b?q=1"), "op")
                .FormatLabel(),
            "POST /v1/v1beta2/oauth2/*/*/*/m-1000:run/* op");
}

TEST(CredentialFingerprint, DependsOnlyOnClientIdentity) {
  Redactor redactor;
  const auto get_fingerprint = [&](const Request& request) {
    return FingerprintCredential(request, redactor);
  };
  const auto get_signed_fingerprint = [&](const std::string& key, const std::string& signature) {
    return get_fingerprint(MakePostRequest(
        "/", "", {{"authorization", "AWS4 Credential=" + key + "/x, Signature=" + signature}}));
  };
  EXPECT_EQ(get_signed_fingerprint("one", "1"), get_signed_fingerprint("one", "2"));
  EXPECT_NE(get_signed_fingerprint("one", "1"), get_signed_fingerprint("two", "1"));
  EXPECT_NE(get_fingerprint(MakePostRequest("/?key=a")),
            get_fingerprint(MakePostRequest("/?key=b")));
  EXPECT_NE(get_fingerprint(MakePostRequest("/", R"({"api_key":"a"})")), "");
  EXPECT_EQ(
      get_fingerprint(MakePostRequest("/", R"({"order_key":"a"})", {{"idempotency-key", "a"}})),
      "");
}

}  // namespace
}  // namespace retrial

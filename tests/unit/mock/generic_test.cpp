#include <random>

#include "base/text.h"
#include "mock/store/fifo_cache.h"
#include "mock/store/record_store.h"
#include "tests/support/case_name.h"
#include "tests/unit/mock/test_mock.h"

namespace retrial::dialects {
namespace {

KeyValueList MakeKeyHeader(const std::string& key) { return {{"idempotency-key", key}}; }

TEST(Generic, StoresPostedBodyVerbatim) {
  TestMock mock;
  const MockResult created = mock.SendRequest("POST /orders", R"({"total":0.30000000000000004})");
  EXPECT_EQ(created.status(), 201);
  EXPECT_EQ(created.effect, Effect::kCreated);
  EXPECT_EQ(created.response.body, R"({"id":"r1","total":0.30000000000000004})");
  EXPECT_EQ(mock.SendRequest("GET /orders/r1").response.body, created.response.body);
  EXPECT_EQ(mock.SendRequest("POST /orders/", "item=a+b", kFormHeaders)["item"], "a b");
  EXPECT_EQ(mock.SendRequest("POST /orders", R"([{"a":1},{"a":2}])")["1.id"], "r4");
  EXPECT_EQ(mock.SendRequest("GET /orders").ParseJson().as_array().size(), 4);
  EXPECT_TRUE(mock.SendRequest("GET other.example/orders").is_empty);
}

TEST(Generic, CreatesDuplicateForRepeatedClientId) {
  TestMock mock;
  mock.SendRequest("POST /orders", R"({"id":7})");
  const MockResult second = mock.SendRequest("POST /orders", R"({"id":7})");
  EXPECT_EQ(second.effect, Effect::kCreated);
  EXPECT_EQ(second.record_id, "7");
  EXPECT_EQ(mock.SendRequest("GET /orders").response.body, R"([{"id":7},{"id":7}])");
}

TEST(Generic, UncommittedWriteReturnsSameResponseAndStoresNothing) {
  TestMock mock;
  const MockResult uncommitted =
      mock.SendRequest("POST /orders", "{}", MakeKeyHeader("k"), /*commit=*/false);
  EXPECT_EQ(uncommitted.effect, Effect::kNone);
  EXPECT_TRUE(mock.SendRequest("GET /orders").is_empty);
  const MockResult committed = mock.SendRequest("POST /orders", "{}", MakeKeyHeader("k"));
  EXPECT_EQ(committed.effect, Effect::kCreated);
  EXPECT_EQ(committed.response.body, uncommitted.response.body);
}

void InsertFilterRecords(TestMock& mock) {
  mock.SendRequest("POST /x",
                   R"({"order":"A","total":19.9,"paid":true,"page":9,"meta":{"k":"v"}})");
  mock.SendRequest("POST /x", R"({"order":"B","total":5,"paid":false,"tags":["red","big"]})");
}

TEST(Generic, FiltersBySearchBody) {
  TestMock mock;
  InsertFilterRecords(mock);
  EXPECT_EQ(mock.SendRequest("POST /x/search", R"({"filter":{"order":"B"}})")["0.id"], "r2");
}

struct QueryFilterCase {
  const char* name;
  std::string query;
  size_t expected_count;
};

const QueryFilterCase kQueryFilterCases[] = {
    {"OneMatch", "order=A", 1},
    {"NoMatch", "order=C", 0},
    {"RepeatedField", "order=A&order=B", 2},
    {"SortDirection", "order=desc", 2},
    {"NumberFormat", "total=19.90", 1},
    {"PythonBoolean", "paid=True", 1},
    {"NestedField", "meta[k]=v", 1},
    {"FilterPrefix", "filter[order]=B", 1},
    {"ArrayItem", "tags=big", 1},
    {"Pagination", "page=1&limit=1", 2},
    {"UnknownField", "colour=red", 2},
    {"TwoFields", "order=A&total=5", 0},
};

class QueryFilterTest : public testing::TestWithParam<QueryFilterCase> {};

TEST_P(QueryFilterTest, SelectsMatchingRecords) {
  TestMock mock;
  InsertFilterRecords(mock);
  EXPECT_EQ(mock.SendRequest("GET /x?" + GetParam().query).ParseJson().as_array().size(),
            GetParam().expected_count);
}

INSTANTIATE_TEST_SUITE_P(, QueryFilterTest, testing::ValuesIn(kQueryFilterCases),
                         test::kGetCaseName);

TEST(Collection, IndexedSelectionEqualsLinearScan) {
  const std::vector<std::string> stored = {
      "7", "7.0", R"("7")", "true", R"("True")", "null", R"([1,"a"])", R"({"name":"a"})", R"("A")"};
  const std::vector<std::string> filter_values = {"7", "7.0", "7e0", "True", "null", "a", "A", "1"};
  std::mt19937 random(5);
  Collection collection;
  for (int round = 0; round < 3000; ++round) {
    const int64_t position = random() % 6;
    const std::string field(1, "xy"[random() % 2]);
    if (collection.records.contains(position) && random() % 3 == 0) {
      collection.EraseRecord(position);
    } else {
      const std::string text = Concat("{\"", field, "\":", stored[random() % stored.size()], "}");
      collection.PutRecord(
          position,
          {.id = std::to_string(position), .text = text, .is_deleted = random() % 5 == 0});
    }
    const std::string& filter_value = filter_values[random() % filter_values.size()];
    std::vector<const Record*> expected = collection.SelectRecords({});
    const auto has_field = [](const Record* record) { return record->text.contains("\"x\""); };
    if (std::ranges::any_of(expected, has_field)) {
      std::erase_if(expected, [&](const Record* record) {
        return !MatchesFilterValue(GetValueAt(record->ParseJson(), "x"), filter_value);
      });
    }
    ASSERT_EQ(collection.SelectRecords({{"x", filter_value}}), expected) << round;
  }
}

TEST(Generic, AppliesHttpMethodsInSequence) {
  TestMock mock;
  const struct {
    const char* request_line;
    int status;
    Effect effect;
  } steps[] = {
      {"GET /never/stored", 200, Effect::kNone},   {"PATCH /users/1", 200, Effect::kPatched},
      {"DELETE /users/2", 204, Effect::kDeleted},  {"DELETE /users/2", 404, Effect::kNone},
      {"PUT /orders/A-1", 201, Effect::kCreated},  {"PUT /orders/A-1", 200, Effect::kReplaced},
      {"GET /orders/A-2", 404, Effect::kNone},     {"PATCH /orders/A-2", 404, Effect::kNone},
      {"GET /orders/pending", 200, Effect::kNone}, {"DELETE /orders/A-1", 204, Effect::kDeleted},
      {"GET /orders/A-1", 404, Effect::kNone},     {"PUT /orders/A-1", 201, Effect::kCreated},
  };
  for (const auto& [request_line, status, effect] : steps) {
    const MockResult result = mock.SendRequest(request_line, R"({"a":1})");
    EXPECT_EQ(result.status(), status) << request_line;
    EXPECT_EQ(result.effect, effect) << request_line;
  }
  EXPECT_EQ(mock.SendRequest("PATCH /orders/A-1", R"({"a":null,"b":2})").response.body,
            R"({"id":"A-1","b":2})");
  mock.SendRequest("PUT /files/report.csv", "a,b\n", {{"content-type", "text/csv"}});
  EXPECT_EQ(mock.SendRequest("GET /files/report.csv").response.body, "a,b\n");
}

TEST(Generic, HonoursEntityTags) {
  TestMock mock("seed: {/docs: [{id: d1, text: old}]}");
  const std::string tag(FindValue(mock.SendRequest("GET /docs/d1").response.headers, "ETag"));
  EXPECT_EQ(mock.SendRequest("GET /docs/d1", "", {{"if-none-match", "W/" + tag}}).status(), 304);
  EXPECT_EQ(mock.SendRequest("PUT /docs/d1", "{}", {{"if-match", tag}}).status(), 200);
  const MockResult stale = mock.SendRequest("PATCH /docs/d1", "{}", {{"if-match", tag}});
  EXPECT_EQ(stale.status(), 412);
  EXPECT_EQ(stale.response_class, ResponseClass::kConflict);
  EXPECT_EQ(mock.SendRequest("GET /docs/d1", "", {{"if-none-match", tag}}).status(), 200);
  EXPECT_EQ(mock.SendRequest("PUT /docs/d2", "{}", {{"if-none-match", "*"}}).status(), 201);
  EXPECT_EQ(mock.SendRequest("PUT /docs/d2", "{}", {{"if-none-match", "*"}}).status(), 412);
}

const std::string kFirstPayload = R"({"order":"A","attempt":0,"note":"at 2027-01-02T10:00:00Z",
      "ref":"0b7e7c1e-5d0f-4c58-9d1b-3f6f1f1f2a10","sent_at":1800000000.25})";

struct KeyReuseCase {
  const char* name;
  std::string body;
  int expected_status;
};

const KeyReuseCase kKeyReuseCases[] = {
    {"IdenticalPayload", kFirstPayload, 201},
    {"VolatileFieldsDiffer",
     R"({"sent_at":1800000061.5,"ref":"f3a0b1c2-0000-4c58-9d1b-3f6f1f1f2a11",
           "note":"at 2027-01-02T10:01:01Z","attempt":1,"order":"A"})",
     201},
    {"RetryMetadataAdded", ReplaceAll(kFirstPayload, "{", R"({"last_error":"timeout",)"), 201},
    {"OrderDiffers", ReplaceAll(kFirstPayload, "\"A\"", "\"B\""), 422},
    {"CredentialNamedFieldAdded", ReplaceAll(kFirstPayload, "{", R"({"card_token":"tok_b",)"), 422},
};

class KeyReuseTest : public testing::TestWithParam<KeyReuseCase> {};

TEST_P(KeyReuseTest, ReplaysUnlessStableFieldsDiffer) {
  const auto& [name, body, expected_status] = GetParam();
  TestMock mock;
  EXPECT_TRUE(mock.SendRequest("POST /x", kFirstPayload, MakeKeyHeader("\"k\""))
                  .classification.is_key_assumed);
  const MockResult repeated = mock.SendRequest("POST /x", body, MakeKeyHeader("k"));
  EXPECT_EQ(repeated.status(), expected_status);
  EXPECT_EQ(repeated.effect, expected_status == 201 ? Effect::kReplayed : Effect::kNone);
  EXPECT_EQ(mock.SendRequest("GET /x").ParseJson().as_array().size(), 1);
  EXPECT_EQ(mock.SendRequest("POST /y", body, MakeKeyHeader("k")).effect, Effect::kCreated);
}

INSTANTIATE_TEST_SUITE_P(, KeyReuseTest, testing::ValuesIn(kKeyReuseCases), test::kGetCaseName);

TEST(Generic, ReplaysAnUploadWhoseBoundaryChanged) {
  TestMock mock;
  const auto upload = [&](const std::string& boundary) {
    return mock.SendRequest(
        "POST /files", "--" + boundary + "\r\n\r\nhello\r\n--" + boundary + "--",
        {{"idempotency-key", "k"}, {"content-type", "multipart/form-data; boundary=" + boundary}});
  };
  upload("first");
  EXPECT_EQ(upload("second").effect, Effect::kReplayed);
}

TEST(Generic, IssuesNewTokenPerRequest) {
  TestMock mock;
  const std::string first = mock.SendRequest("POST /oauth/token")["access_token"];
  EXPECT_NE(first, "null");
  EXPECT_NE(mock.SendRequest("POST /oauth/token")["access_token"], first);
}

TEST(Generic, EvictsOldestEntriesWhenBounded) {
  TestMock mock("{}", {.is_bounded = true});
  for (size_t count = 0; count <= kMaxRetainedEntries; ++count) {
    mock.SendRequest("POST /x", "", {{"idempotency-key", std::to_string(count)}});
  }
  EXPECT_EQ(mock.SendRequest("GET /x/r1").status(), 404);
  EXPECT_EQ(mock.SendRequest("GET /x/r2").status(), 200);
  EXPECT_EQ(mock.SendRequest("POST /x", "", MakeKeyHeader("1")).effect, Effect::kReplayed);
  EXPECT_EQ(mock.SendRequest("POST /x", "", MakeKeyHeader("0")).effect, Effect::kCreated);
}

TEST(UpsertRecords, ReplacesRecordWithSameId) {
  TestMock mock;
  EXPECT_EQ(mock.SendRequest("POST /vectors/upsert", R"({"id":"a"})").effect, Effect::kCreated);
  EXPECT_EQ(mock.SendRequest("POST /vectors/upsert", R"({"id":"a"})").effect, Effect::kReplaced);
  EXPECT_EQ(mock.SendRequest("POST /vectors/upsert", R"({"id":"b"})").effect, Effect::kCreated);
}

}  // namespace
}  // namespace retrial::dialects

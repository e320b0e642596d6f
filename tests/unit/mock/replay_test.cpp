#include <format>
#include <random>
#include <set>

#include "base/text.h"
#include "recordings/har.h"
#include "tests/support/case_name.h"
#include "tests/unit/mock/test_mock.h"

namespace retrial::dialects {
namespace {

using testing::HasSubstr;
using testing::Not;

struct RecordedCall {
  std::string_view
      request_line;  ///< `POST /orders`, which was request_body to api.example.test/v2.
  std::string request_body;
  int status;
  std::string response_body;
  KeyValueList headers = {};
};

class ReplayTest : public testing::Test {
 protected:
  TestMock& LoadRecording(const std::vector<RecordedCall>& recording,
                          const std::string& settings = "",
                          std::string_view base = "https://api.example.test/v2") {
    std::vector<RecordedExchange> exchanges;
    for (const RecordedCall& call : recording) {
      const auto words = Split(call.request_line, ' ');
      RecordedExchange exchange{
          .request = {.method = std::string(words[0]), .body = call.request_body},
          .status = call.status,
          .headers = call.headers,
          .body = call.response_body};
      exchange.SetUrl(std::format("{}{}", base, words[1]));
      exchanges.push_back(exchange);
    }
    WriteFile(file_, SerializeHar(exchanges, "0"));
    return mock_.emplace(std::format("har: {}\n{}", file_.string(), settings));
  }

 private:
  TemporaryDirectory directory_;
  Path file_ = directory_.path() / "api.har";
  std::optional<TestMock> mock_;
};

const RecordedCall kCreate = {"POST /orders",
                              R"({"ref":"A-1"})",
                              201,
                              R"({"order":{"id":77,"ref":"A-1","state":"new"}})",
                              {{"Location", "/v2/orders/77"}}};
const std::string kNoOrders = R"({"data":[],"total":0})";
const std::string kOneOrder = R"({"data":[{"id":77,"ref":"A-1"}],"total":1})";

TEST_F(ReplayTest, MatchesWithOrWithoutHostAndBasePath) {
  const std::string price = R"({ "price": 19.990 })";
  TestMock& mock = LoadRecording({{"GET /price", "", 200, price}});
  for (const char* request_line :
       {"GET api.example.test/v2/price", "GET /v2/price", "GET /price"}) {
    const MockResult result = mock.SendRequest(request_line);
    EXPECT_EQ(result.response.body, price) << request_line;
    EXPECT_EQ(result.classification.dialect_name, "recorded");
    EXPECT_FALSE(result.is_guessed);
  }
  EXPECT_TRUE(mock.SendRequest("GET /other").is_guessed);
}

TEST_F(ReplayTest, WriteCreatesRecordThatEchoesRequest) {
  TestMock& mock = LoadRecording({kCreate});
  EXPECT_EQ(mock.SendRequest("POST /orders", kCreate.request_body).response.body,
            kCreate.response_body);
  const MockResult second = mock.SendRequest("POST /orders", R"({"ref":"B-2"})");
  EXPECT_EQ(second.effect, Effect::kCreated);
  EXPECT_EQ(second.response.body, R"({"order":{"id":900002,"ref":"B-2","state":"new"}})");
  EXPECT_EQ(FindValue(second.response.headers, "Location"), "/v2/orders/900002");
}

TEST_F(ReplayTest, HonoursAnIdempotencyKey) {
  TestMock& mock = LoadRecording({kCreate});
  mock.SendRequest("POST /orders", kCreate.request_body, {{"idempotency-key", "k"}});
  const MockResult repeated =
      mock.SendRequest("POST /orders", kCreate.request_body, {{"idempotency-key", "k"}});
  EXPECT_EQ(repeated.effect, Effect::kReplayed);
  EXPECT_EQ(repeated["order.id"], "77");
}

const RecordedCall kEmptyLookup = {"GET /orders?ref=A-1", "", 200, kNoOrders};
const RecordedCall kMatchingLookup = {"GET /orders?ref=A-1", "", 200, kOneOrder};

struct RecordedListCase {
  const char* name;
  std::vector<RecordedCall> recording;
};

const RecordedListCase kRecordedListCases[] = {
    {"RecordedBeforeWrite", {kEmptyLookup, kCreate}},
    {"RecordedAfterWrite", {kCreate, kMatchingLookup}},
    {"RecordedBeforeAndAfter", {kEmptyLookup, kCreate, kMatchingLookup}},
};

class RecordedListTest : public ReplayTest, public testing::WithParamInterface<RecordedListCase> {};

TEST_P(RecordedListTest, ReflectsWritesOfCurrentTrial) {
  TestMock& mock = LoadRecording(GetParam().recording);
  EXPECT_EQ(mock.SendRequest("GET /orders?ref=A-1").response.body, kNoOrders);
  mock.SendRequest("POST /orders", kCreate.request_body, {}, /*commit=*/false);
  EXPECT_TRUE(mock.SendRequest("GET /orders?ref=A-1").is_empty);
  mock.SendRequest("POST /orders", kCreate.request_body);
  const MockResult listed = mock.SendRequest("GET /orders?ref=A-1");
  EXPECT_EQ(listed["total"] + listed["data.0.id"] + listed["data.1"], "177null");
  EXPECT_EQ(mock.SendRequest("GET /orders?ref=B-2").response.body, kNoOrders);
}

INSTANTIATE_TEST_SUITE_P(, RecordedListTest, testing::ValuesIn(kRecordedListCases),
                         test::kGetCaseName);

struct LookupRouteCase {
  const char* name;
  RecordedCall lookup;
};

const LookupRouteCase kLookupRouteCases[] = {
    {"ByReferencePath", {"GET /orders/by-ref/A-1", "", 404, "{}"}},
    {"SearchQuery", {"GET /orders/search?q=ref:A-1", "", 200, kNoOrders}},
    {"RpcList", {"POST /orders.list", R"({"ref":"A-1"})", 200, kNoOrders}},
};

class LookupRouteTest : public ReplayTest, public testing::WithParamInterface<LookupRouteCase> {};

TEST_P(LookupRouteTest, FindsRecordWrittenOnAnotherRoute) {
  const RecordedCall& lookup = GetParam().lookup;
  TestMock& mock = LoadRecording({lookup, kCreate});
  mock.SendRequest("POST /orders", R"({"ref":"Z-9"})");
  EXPECT_EQ(mock.SendRequest(lookup.request_line, lookup.request_body).response.body,
            lookup.response_body);
  mock.SendRequest("POST /orders", kCreate.request_body);
  EXPECT_THAT(mock.SendRequest(lookup.request_line, lookup.request_body).response.body,
              HasSubstr("A-1"));
}

INSTANTIATE_TEST_SUITE_P(, LookupRouteTest, testing::ValuesIn(kLookupRouteCases),
                         test::kGetCaseName);

TEST_F(ReplayTest, SeparatesSiblingCollections) {
  TestMock& mock = LoadRecording({{"GET /issues/1/comments", "", 200, "[]"},
                                  {"POST /issues/1/comments", "{}", 201, R"({"id":5})"}});
  mock.SendRequest("POST /issues/1/comments", "{}");
  EXPECT_EQ(mock.SendRequest("GET /issues/1/comments")["0.id"], "5");
  EXPECT_TRUE(mock.SendRequest("GET /issues/2/comments").is_empty);
}

TEST_F(ReplayTest, PollsThroughTheRecordedStatesOfARecordThatExists) {
  TestMock& mock = LoadRecording(
      {{"POST /jobs", "{}", 202, R"({"id":"job_ab12cd34","state":"queued"})"},
       {"GET /jobs/job_ab12cd34", "", 200, R"({"id":"job_ab12cd34","state":"running"})"},
       {"GET /jobs/job_ab12cd34", "", 200, R"({"id":"job_ab12cd34","state":"done"})"}});
  EXPECT_EQ(mock.SendRequest("GET /jobs/job_ab12cd34").status(), 404);
  mock.SendRequest("POST /jobs", "{}");
  const std::string id = mock.SendRequest("POST /jobs", "{}")["id"];
  EXPECT_EQ(id, "job_ab900002");
  for (const char* state : {"running", "done", "done"}) {
    const MockResult polled = mock.SendRequest("GET /jobs/" + id);
    EXPECT_EQ(polled["id"] + polled["state"], id + state);
  }
}

TEST_F(ReplayTest, RemovesListItemOnlyAfterWrite) {
  TestMock& mock = LoadRecording(
      {{"GET /tasks?state=open", "", 200, R"([{"id":1,"state":"open"},{"id":2,"state":"open"}])"},
       {"PATCH /tasks/1", R"({"state":"done"})", 204, ""},
       {"DELETE /tasks/2", "", 204, ""},
       {"GET /tasks?state=open", "", 200, "[]"}});
  for (int round = 0; round < 2; ++round)
    EXPECT_EQ(mock.SendRequest("GET /tasks?state=open")["0.id"], "1");
  EXPECT_EQ(mock.SendRequest("PATCH /tasks/1", R"({"state":"done"})").effect, Effect::kPatched);
  EXPECT_EQ(mock.SendRequest("GET /tasks?state=open").response.body,
            R"([{"id":2,"state":"open"}])");
  EXPECT_EQ(mock.SendRequest("DELETE /tasks/2").effect, Effect::kDeleted);
  EXPECT_TRUE(mock.SendRequest("GET /tasks?state=open").is_empty);
}

TEST_F(ReplayTest, ActionUpdatesParentRecord) {
  TestMock& mock =
      LoadRecording({{"GET /orders/5", "", 200, R"({"id":5,"refunded":false})"},
                     {"POST /orders/5/refund", "", 200, R"({"id":5,"refunded":true})"}});
  EXPECT_EQ(mock.SendRequest("GET /orders/5")["refunded"], "false");
  mock.SendRequest("POST /orders/5/refund");
  EXPECT_EQ(mock.SendRequest("GET /orders/5")["refunded"], "true");
}

TEST_F(ReplayTest, RewritesPageLinksAndEndsPagination) {
  TestMock& mock = LoadRecording(
      {{"GET /items", "", 200,
        R"({"items":[{"id":1}],"next":"https://api.example.test/v2/items?page=2"})"}});
  EXPECT_EQ(mock.SendRequest("GET /items")["next"], "http://127.0.0.1:1/v2/items?page=2");
  EXPECT_EQ(mock.SendRequest("GET /v2/items?page=2").response.body, R"({"items":[],"next":null})");
}

TEST_F(ReplayTest, DropsTransientErrorsAndReplaysDuplicateRejection) {
  TestMock& mock = LoadRecording({{"POST /orders", kCreate.request_body, 503, "busy"},
                                  kCreate,
                                  {"POST /orders", kCreate.request_body, 409, "{}"}});
  EXPECT_EQ(mock.SendRequest("POST /orders", kCreate.request_body).status(), 201);
  const MockResult repeat = mock.SendRequest("POST /orders", kCreate.request_body);
  EXPECT_EQ(repeat.status(), 409);
  EXPECT_EQ(repeat.effect, Effect::kNone);
  EXPECT_EQ(mock.SendRequest("POST /orders", R"({"ref":"B-2"})").status(), 201);
}

TEST_F(ReplayTest, IssuesNewTokensAndRedactsRecordedOnes) {
  TestMock& mock = LoadRecording(
      {{"POST /login", R"({"password":"hunter22"})", 200, R"({"data":{"jwt":"real-secret"}})"},
       {"GET /me",
        "",
        200,
        R"({"api_key":"real-secret"})",
        {{"Set-Cookie", "s=real-secret; Path=/"}}}});
  const MockResult first = mock.SendRequest("POST /login", "{}");
  EXPECT_EQ(first.classification.kind, CallKind::kToken);
  EXPECT_NE(first["data.jwt"], mock.SendRequest("POST /login", "{}")["data.jwt"]);
  const MockResult me = mock.SendRequest("GET /me");
  EXPECT_THAT(first.response.body + me.response.body + me.response.headers.at(0).second,
              Not(HasSubstr("real-secret")));
}

TEST_F(ReplayTest, DistinguishesGraphqlOperations) {
  const std::string lookup =
      R"({"query":"query($ref: ID) { orders(ref: $ref) { edges { node { id } } } }","variables":{"ref":"A-1"}})";
  const std::string mutation =
      R"({"query":"mutation($ref: ID) { createOrder(ref: $ref) { id } }","variables":{"ref":"A-1"}})";
  TestMock& mock =
      LoadRecording({{"POST /graphql", lookup, 200, R"({"data":{"orders":{"edges":[]}}})"},
                     {"POST /graphql", mutation, 200, R"({"data":{"createOrder":{"id":"o1"}}})"}});
  EXPECT_TRUE(mock.SendRequest("POST /graphql", lookup).is_empty);
  EXPECT_EQ(mock.SendRequest("POST /graphql", mutation).effect, Effect::kCreated);
  EXPECT_EQ(mock.SendRequest("POST /graphql", lookup)["data.orders.edges.0.node.id"], "o1");
}

TEST_F(ReplayTest, WrapsUnrecordedListLikeRecordedLists) {
  TestMock& mock = LoadRecording({{"GET /customers", "", 200, R"({"customers":[]})"}, kCreate});
  mock.SendRequest("POST /orders", kCreate.request_body);
  EXPECT_EQ(mock.SendRequest("GET /orders?ref=A-1")["orders.0.id"], "77");
}

TEST_F(ReplayTest, SuppliesAccountDataToProviderDialect) {
  TestMock& mock = LoadRecording({{"GET /repos/o/r/pulls", "", 200, R"([{"id":9,"number":4}])"}},
                                 "", "https://api.github.com");
  const MockResult pulls = mock.SendRequest("GET api.github.com/repos/o/r/pulls");
  EXPECT_EQ(pulls.classification.dialect_name, "github");
  EXPECT_EQ(pulls["0.number"], "4");
}

TEST_F(ReplayTest, SplitsStreamIntoSseEvents) {
  TestMock& mock = LoadRecording({{"GET /events",
                                   "",
                                   200,
                                   "data: 1\r\n\r\ndata: 2\r\n\r\n",
                                   {{"Content-Type", "text/event-stream"}}}});
  EXPECT_THAT(mock.SendRequest("GET /events").response.sse_events,
              testing::ElementsAre("data: 1\n\n", "data: 2\n\n"));
}

TEST_F(ReplayTest, ListContainsExactlyTheCommittedRecords) {
  std::mt19937 random(5);
  TestMock& mock = LoadRecording(
      {{"GET /orders", "", 200, kNoOrders}, kCreate, {"GET /orders", "", 200, kOneOrder}});
  std::set<std::string> committed;
  for (int step = 0; step < 60; ++step) {
    const bool commit = random() % 2 == 0;
    const MockResult created = mock.SendRequest(
        "POST /orders", std::format(R"({{"ref":"A-{}"}})", random() % 3), {}, commit);
    ASSERT_TRUE(!commit || committed.insert(created["order.id"]).second);
    const json::value listed = mock.SendRequest("GET /orders").ParseJson();
    std::set<std::string> ids;
    for (const json::value& order : GetItemsAt(listed, "data"))
      ids.insert(FormatJsonAsText(GetValueAt(order, "id")));
    ASSERT_EQ(ids, committed);
    ASSERT_EQ(GetValueAt(listed, "total"), committed.size());
  }
}

TEST_F(ReplayTest, AcceptsArbitraryRequestAndResponseBodies) {
  const std::vector<std::string> bodies = {"",
                                           "null",
                                           "7",
                                           "[]",
                                           "[1,[2]]",
                                           "{}",
                                           "\xff",
                                           R"({"id":{}})",
                                           R"({"id":""})",
                                           R"({"data":null})",
                                           R"({"data":[{"id":1.5}]})",
                                           R"([{"id":"a"}])"};
  for (const std::string& recorded : bodies) {
    const std::vector<const char*> lines = {"POST /x",  "PUT /x/1",    "PATCH /x/1", "GET /x",
                                            "GET /x/1", "DELETE /x/1", "POST /token"};
    std::vector<RecordedCall> recording;
    recording.reserve(lines.size());
    for (const char* request_line : lines)
      recording.push_back({request_line, recorded, 200, recorded});
    TestMock& mock = LoadRecording(recording);
    for (const std::string& request_body : bodies) {
      for (const char* request_line : lines)
        EXPECT_LT(mock.SendRequest(request_line, request_body).status(), 500)
            << request_line << request_body;
    }
  }
}

}  // namespace
}  // namespace retrial::dialects

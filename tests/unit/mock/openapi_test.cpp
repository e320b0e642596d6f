#include <format>

#include "base/text.h"
#include "tests/support/case_name.h"
#include "tests/unit/mock/test_mock.h"

namespace retrial::dialects {
namespace {

const std::string kShopDescription = R"(openapi: 3.0.3
servers: [{url: "https://{region}.shop.test/v2", variables: {region: {default: eu}}}]
paths:
  /orders:
    get:
      responses:
        200:
          content:
            application/json:
              schema:
                properties:
                  data: {type: array, items: {$ref: "#/components/schemas/Order"}}
                  has_more: {type: boolean}
                  next_cursor: {type: string}
                  total: {type: integer, example: 250}
    post:
      parameters: [{name: X-Request-Token, in: header, description: An idempotency key.}]
      responses:
        400: {description: Bad}
        201: &order {content: {application/json: {schema: {$ref: "#/components/schemas/Order"}}}}
  /orders/{id}:
    get: {responses: {2XX: *order}}
    delete: {responses: {204: {description: Gone}}}
  /orders/count:
    get: {responses: {200: {content: {application/json: {examples: {few: {value: {count: 3}}}}}}}}
  /orders/match:
    post: {operationId: findOrders, responses: {200: *order}}
components:
  schemas:
    Order:
      type: object
      properties:
        id: {type: integer}
        ref: {type: string}
        status: {enum: [pending, failed, completed]}
        card: {type: string, writeOnly: true}
        parent: {$ref: "#/components/schemas/Order"}
)";

class OpenApiMockTest : public testing::Test {
 protected:
  void WriteSpecFile(const Path& name, const std::string& text) {
    WriteFile(directory_.path() / name, text);
  }
  TestMock& LoadDescription(const std::string& text, const std::string& settings = "") {
    WriteSpecFile("api", text);
    return mock_.emplace(std::format("openapi: {}/api\n{}", directory_.path().string(), settings));
  }

 private:
  TemporaryDirectory directory_;
  std::optional<TestMock> mock_;
};

TEST_F(OpenApiMockTest, ListHasOneExampleItemAndNoNextPage) {
  TestMock& mock = LoadDescription(kShopDescription);
  for (const char* request_line :
       {"GET eu.shop.test/v2/orders", "GET /orders", "GET /api/orders"}) {
    const MockResult list = mock.SendRequest(request_line);
    EXPECT_EQ(list["data.0.status"], "pending") << request_line;
    EXPECT_EQ(list["data.0.card"], "null");
    EXPECT_EQ(list["has_more"] + list["next_cursor"] + list["total"], "falsenull1");
  }
  EXPECT_EQ(mock.SendRequest("GET /orders?status=failed")["data.0.status"], "failed");
  EXPECT_TRUE(mock.SendRequest("GET /orders?page=2").is_empty);
  EXPECT_TRUE(mock.SendRequest("GET /customers/7/orders").is_guessed);
}

TEST_F(OpenApiMockTest, LookupReturnsOnlyWrittenRecords) {
  TestMock& mock = LoadDescription(kShopDescription);
  EXPECT_TRUE(mock.SendRequest("GET /orders?ref=A-1").is_empty);
  const MockResult created = mock.SendRequest("POST /orders", R"({"ref":"A-1"})");
  EXPECT_EQ(created.status(), 201);
  EXPECT_EQ(created["ref"], "A-1");
  EXPECT_EQ(mock.SendRequest("GET /orders?ref=A-1")["data.0.id"], created["id"]);
  const std::string path = " /orders/" + created["id"];
  EXPECT_EQ(mock.SendRequest("GET" + path)["ref"], "A-1");
  EXPECT_EQ(mock.SendRequest("DELETE" + path).status(), 204);
  EXPECT_EQ(mock.SendRequest("GET" + path).status(), 404);
}

TEST_F(OpenApiMockTest, AssumesFinishedRecordUnlessCollectionIsSeeded) {
  const MockResult unseeded = LoadDescription(kShopDescription).SendRequest("GET /orders/42");
  EXPECT_EQ(GetValueAt(unseeded.ParseJson(), "id"), 42);
  EXPECT_EQ(unseeded["status"], "completed");
  TestMock& is_seeded = LoadDescription(kShopDescription, "seed: {/orders: [{id: 7, ref: S}]}");
  EXPECT_EQ(is_seeded.SendRequest("GET /orders/42").status(), 404);
  EXPECT_EQ(is_seeded.SendRequest("GET /orders/7")["ref"], "S");
  EXPECT_EQ(FormatJsonAsText(GetValueAt(is_seeded.SendRequest("GET /orders").ParseJson(), "data")),
            R"([{"id":7,"ref":"S"}])");
}

TEST_F(OpenApiMockTest, ProvidesIdempotencyKeysKindsAndExamples) {
  TestMock& mock = LoadDescription(kShopDescription);
  EXPECT_FALSE(mock.SendRequest("POST /orders", "{}", {{"x-request-token", "k"}})
                   .classification.is_key_assumed);
  EXPECT_EQ(mock.SendRequest("POST /orders", "{}", {{"x-request-token", "k"}}).effect,
            Effect::kReplayed);
  EXPECT_EQ(mock.SendRequest("POST /orders/match").classification.kind, CallKind::kRead);
  EXPECT_EQ(mock.SendRequest("GET /orders/count").response.body, R"({"count":3})");
}

const std::string kPetSchema = "{properties: {name: {type: string, example: Rex}}}";
const std::string kPetPathPrefix = "openapi: 3.1.0\npaths:\n  /pet:\n";
const std::string kSwaggerWithTrailingComma =
    R"({"swagger":"2.0","paths":{"/pet":{"get":{"responses":{"default":)"
    R"({"examples":{"application/json":"{\"name\":\"Rex\"}"}}}}}},})";

std::string MakeGetOperation(const std::string& schema) {
  return "    get: {responses: {'200': {content: {'*/*': {schema: " + schema + "}}}}}\n";
}

struct OpenApiSyntaxCase {
  const char* name;
  std::string text;
};

const OpenApiSyntaxCase kOpenApiSyntaxCases[] = {
    {"SwaggerYaml", "swagger: 2.0\nbasePath: /\npaths: {/pet: {get: {responses: {200: {schema: " +
                        kPetSchema + "}}}}}"},
    {"JsonWithTrailingComma", kSwaggerWithTrailingComma},
    {"CarriageReturns", ReplaceAll(kPetPathPrefix + MakeGetOperation(kPetSchema), "\n", "\r")},
    {"TypeListAndExamples",
     kPetPathPrefix +
         MakeGetOperation("{properties: {name: {type: [string, 'null'], examples: [Rex]}}}")},
    {"ByteOrderMarkAndCrlf",
     "\xEF\xBB\xBF---\r\n" +
         ReplaceAll(kPetPathPrefix + MakeGetOperation(kPetSchema), "\n", "\r\n")},
    {"MergeKey",
     std::format("x: &base {}\n{}{}", kPetSchema, kPetPathPrefix, MakeGetOperation("{<<: *base}"))},
    {"ExternalReferences", kPetPathPrefix + "    $ref: ./path.yaml\n"},
};

class OpenApiSyntaxTest : public OpenApiMockTest,
                          public testing::WithParamInterface<OpenApiSyntaxCase> {};

TEST_P(OpenApiSyntaxTest, ProducesSameResponse) {
  WriteSpecFile("pet file.yaml", "Pet: {$ref: '#/Real'}\nReal: " + kPetSchema);
  WriteSpecFile("path.yaml", MakeGetOperation("{$ref: 'pet%20file.yaml#/Pet'}"));
  EXPECT_EQ(LoadDescription(GetParam().text).SendRequest("GET /pet").response.body,
            R"({"name":"Rex"})");
}

INSTANTIATE_TEST_SUITE_P(, OpenApiSyntaxTest, testing::ValuesIn(kOpenApiSyntaxCases),
                         test::kGetCaseName);

}  // namespace
}  // namespace retrial::dialects

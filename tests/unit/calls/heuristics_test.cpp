#include <gtest/gtest.h>

#include <random>

#include "calls/heuristics/operation_name.h"
#include "calls/heuristics/volatile_field.h"
#include "calls/heuristics/write_statement.h"
#include "tests/support/case_name.h"

namespace retrial {
namespace {

TEST(VolatileField, IncludesRetryMetadataAndPerRequestFields) {
  for (const char* name : {"attempt", "X-Retry-Count", "tries", "last_error"}) {
    EXPECT_TRUE(IsRetryMetadataName(name)) << name;
    EXPECT_TRUE(IsVolatileFieldName(name)) << name;
  }
  for (const char* name : {"request_id", "traceparent", "nonce", "sent_at", "createdAt", "ts"}) {
    EXPECT_FALSE(IsRetryMetadataName(name)) << name;
    EXPECT_TRUE(IsVolatileFieldName(name)) << name;
  }
  for (const char* name : {"amount", "format", "country", "order_id"}) {
    EXPECT_FALSE(IsVolatileFieldName(name)) << name;
  }
}

TEST(VolatileField, MasksUuidsAndTimestampsInText) {
  EXPECT_EQ(MaskVolatileValues("123e4567-e89b-12d3-a456-426614174000 at 2027-01-02T18:00:00Z"),
            "* at *Z");
  EXPECT_EQ(MaskVolatileValues("order 1001 at 1798912800123"), "order 1001 at *");
}

TEST(OperationName, AcceptsReadVerbsInAnyNamingConvention) {
  for (const char* name :
       {"getUser", "eth_getBalance", "get_market_price", "list-issues", "BatchGetItem", "search",
        "orders.list", "users.info", "charges.get", "web_search", "GetURLSettings",
        "get_update_status", "search_by_name_or_email", "get_orders_and_refunds", "findAndCountAll",
        "getOrDefault", "DescribeCreateAccountStatus", "read_file"}) {
    EXPECT_TRUE(IsReadOperationName(name)) << name;
  }
}

TEST(OperationName, RejectsWritesAndAmbiguousNames) {
  for (const char* name :
       {"", "_", "pay", "findAndRemove", "fetch_and_charge", "findOneAndUpdate", "getOrCreateOrder",
        "get_or_provision", "get_user_and_notify", "mark_as_read", "add_to_list", "list_append",
        "search_replace", "StartQuery", "priceList", "list.clear", "getaway", "listen"}) {
    EXPECT_FALSE(IsReadOperationName(name)) << name;
  }
}

TEST(EndpointName, RejectsNamesThatMayBeCollections) {
  for (const char* name : {"getOrder", "get_order", "get-order", "orders.list", "ListOrders"}) {
    EXPECT_TRUE(IsReadEndpointName(name)) << name;
  }
  for (const char* name : {"list", "list-items", "listItems", "saved_search_alerts", "searchIndex",
                           "readReceipts", "fetch-jobs", "shopping_list", "findAndRemove"}) {
    EXPECT_FALSE(IsReadEndpointName(name)) << name;
  }
}

bool IsWriteStatement(std::string_view text) {
  return ClassifyStatements(text) != StatementEffect::kNone;
}

struct StatementCase {
  const char* name;
  const char* text;
};

constexpr StatementCase kWriteStatements[] = {
    {"Insert", "INSERT INTO payments VALUES (1)"},
    {"InsertOrReplace", "insert or replace into \"my table\"(a) select 1"},
    {"InsertWithoutInto", "INSERT `p.d.t` (a, b) VALUES (1, 2)"},
    {"InsertDefaultValues", "INSERT INTO [dbo].[order lines] DEFAULT VALUES"},
    {"Replace", "REPLACE INTO t SET a = 1"},
    {"UpdateWithAlias", "UPDATE shop.accounts AS a SET a.balance = a.balance - $1 WHERE id = 2"},
    {"UpdateWithJoin", "UPDATE a JOIN b ON a.id = b.id SET a.x = 1"},
    {"Delete", "DELETE FROM jobs"},
    {"DeleteWithAlias", "delete from jobs j where j.id in (1, 2)"},
    {"Merge", "MERGE INTO t USING s ON t.id = s.id WHEN MATCHED THEN DELETE"},
    {"InsertAfterCte", "WITH n AS (SELECT 1) INSERT INTO t SELECT * FROM n"},
    {"DeleteInsideCte", "WITH gone AS (DELETE FROM t RETURNING *) SELECT * FROM gone"},
    {"UpdateInTransaction", "BEGIN; SELECT 'it''s'; UPDATE t SET a = 1; COMMIT"},
    {"DeleteAfterBackslash", "SELECT 'C:\\'; DELETE FROM t"},
    {"CassandraBatch", "BEGIN BATCH INSERT INTO t (a) VALUES (1); APPLY BATCH"},
    {"ExplainAnalyze", "EXPLAIN ANALYZE DELETE FROM t"},
    {"CreateTable", "CREATE TABLE IF NOT EXISTS t (a int)"},
    {"AlterTable", "ALTER TABLE t ADD COLUMN a int"},
    {"Truncate", "TRUNCATE TABLE t"},
    {"SelectInto", "SELECT a INTO backup FROM t"},
    {"CallProcedure", "CALL charge(1)"},
    {"DoBlock", "DO $$ BEGIN PERFORM 1; END $$"},
    {"CypherCreate", "CREATE (n:Order {id: 1})"},
    {"CypherSet", "MATCH (a)-->(b) SET b.seen = true"},
    {"CypherDetachDelete", "MATCH (a)--(b) DETACH DELETE b"},
    {"CypherMerge", "UNWIND $rows AS row MERGE (n:Order {id: row.id})"},
    {"SparqlInsert", "PREFIX ex: <http://example.com/ns#> INSERT DATA { ex:a ex:b 1 }"},
    {"SparqlDelete", "WITH <http://example.com/g> DELETE { ?s ?p ?o } WHERE { ?s ?p ?o }"},
    {"Gremlin", "g.addV('order').property('id', 1)"},
    {"MongoDb", "db.orders.insertOne({id: 1})"},
    {"GraphQlMutation", "mutation Pay($id: ID!) { pay(id: $id) }"},
};

constexpr StatementCase kReadStatements[] = {
    {"Empty", ""},
    {"StringLiteral", "SELECT * FROM t WHERE note = '; DELETE FROM t'"},
    {"BackslashEscapedQuote", "SELECT 'it\\'s; DELETE FROM t'"},
    {"DollarQuotes", "SELECT $tag$; DELETE FROM t; $tag$"},
    {"SelectForUpdate", "SELECT replace(a, 'x', 'y'), updated_at FROM t FOR UPDATE"},
    {"LineComment", "SELECT 1 -- ; DELETE FROM t"},
    {"BlockComment", "SELECT 1 /* ; DELETE FROM t; */"},
    {"CteNamedLikeVerb", "WITH updates AS (SELECT 1) SELECT * FROM updates"},
    {"Explain", "EXPLAIN DELETE FROM t"},
    {"ShowCreate", "SHOW CREATE TABLE t"},
    {"CypherLiteral", "MATCH (n) WHERE n.text = 'DETACH DELETE n' RETURN n.set, n.delete"},
    {"CypherProcedure", "CALL db.labels()"},
    {"SparqlIri", "SELECT ?s WHERE { ?s <http://example.com/insert> ?o }"},
    {"GremlinLiteral", "g.V().has('name', 'drop()')"},
    {"GraphQlQuery", "query { mutations { id } }"},
    {"ProseUpdate", "update on my order"},
    {"ProseHowTo", "how to insert into a table"},
    {"ProseInsert", "insert coin into machine"},
    {"ProseDeleteFrom", "delete from cart not working"},
    {"ProseDeleteRows", "delete rows from a table using python"},
    {"ProseCreateTable", "create table of contents"},
    {"ProseMerge", "merge two lists"},
};

using WriteStatementTest = testing::TestWithParam<StatementCase>;
TEST_P(WriteStatementTest, IsClassifiedAsWrite) { EXPECT_TRUE(IsWriteStatement(GetParam().text)); }
INSTANTIATE_TEST_SUITE_P(Languages, WriteStatementTest, testing::ValuesIn(kWriteStatements),
                         test::kGetCaseName);

using ReadStatementTest = testing::TestWithParam<StatementCase>;
TEST_P(ReadStatementTest, IsNotClassifiedAsWrite) {
  EXPECT_FALSE(IsWriteStatement(GetParam().text));
}
INSTANTIATE_TEST_SUITE_P(QueriesAndProse, ReadStatementTest, testing::ValuesIn(kReadStatements),
                         test::kGetCaseName);

using IdempotentStatementTest = testing::TestWithParam<StatementCase>;
TEST_P(IdempotentStatementTest, IsClassifiedAsIdempotentWrite) {
  EXPECT_EQ(ClassifyStatements(GetParam().text), StatementEffect::kIdempotentWrite);
}
constexpr StatementCase kIdempotentStatements[] = {
    {"OnConflict", "INSERT INTO t VALUES (?) ON CONFLICT (id) DO NOTHING"},
    {"InsertOrIgnore", "INSERT OR IGNORE INTO t VALUES (1)"},
    {"AbsoluteUpdate", "UPDATE t SET a = -1 WHERE id = 2"},
    {"DeleteInTransaction", "BEGIN; DELETE FROM t WHERE id = 1; COMMIT"},
    {"CypherMerge", "MERGE (n:Order {id: 1})"},
    {"SparqlInsert", "INSERT DATA { <a:a> <a:b> 1 }"},
};
INSTANTIATE_TEST_SUITE_P(Languages, IdempotentStatementTest,
                         testing::ValuesIn(kIdempotentStatements), test::kGetCaseName);

using CumulativeStatementTest = testing::TestWithParam<StatementCase>;
TEST_P(CumulativeStatementTest, IsClassifiedAsNonIdempotentWrite) {
  EXPECT_EQ(ClassifyStatements(GetParam().text), StatementEffect::kWrite);
}
constexpr StatementCase kCumulativeStatements[] = {
    {"ConflictClauseInLiteral", "INSERT INTO t VALUES ('on conflict')"},
    {"Increment", "UPDATE t SET a = coalesce(a, 0) + 1"},
    {"IncrementOnConflict", "INSERT INTO t VALUES (1) ON CONFLICT (id) DO UPDATE SET n = t.n + 1"},
    {"GeneratedKey", "INSERT INTO t VALUES (gen_random_uuid()) ON CONFLICT DO NOTHING"},
    {"RowLimit", "DELETE FROM t LIMIT 1"},
    {"SecondStatement", "DELETE FROM t; INSERT INTO u VALUES (1)"},
    {"CypherCreate", "MATCH (a) CREATE (a)-[:PAID]->(:Payment)"},
};
INSTANTIATE_TEST_SUITE_P(Languages, CumulativeStatementTest,
                         testing::ValuesIn(kCumulativeStatements), test::kGetCaseName);

TEST(WriteStatement, IsUnaffectedByLeadingCommentsAndQueries) {
  constexpr const char* kPrefixes[] = {" ",           "\r\n\t",        "-- don't\n", "--\n",
                                       "// a note\n", "/* DROP; ' */", "# a note\n", "SELECT 1;"};
  std::mt19937 random(3);  // NOLINT(bugprone-random-generator-seed): for reproducibility.
  const auto make_prefix = [&] {
    std::string prefix;
    for (int count = 0; count < 4; ++count) prefix += kPrefixes[random() % std::size(kPrefixes)];
    return prefix;
  };
  for (int round = 0; round < 10; ++round) {
    for (const auto& [name, statement] : kWriteStatements) {
      const std::string text = make_prefix() + statement;
      EXPECT_TRUE(IsWriteStatement(text)) << text;
    }
    for (const auto& [name, statement] : kReadStatements) {
      const std::string text = make_prefix() + statement;
      EXPECT_FALSE(IsWriteStatement(text)) << text;
    }
  }
}

struct RequestStatementCase {
  const char* name;
  const char* target;
  const char* body;
  bool is_write;
};

using RequestStatementTest = testing::TestWithParam<RequestStatementCase>;

TEST_P(RequestStatementTest, ExaminesOnlyStatementFields) {
  const auto& [name, target, body, is_write] = GetParam();
  Request request{.method = "POST", .body = body};
  request.SetTarget(target);
  EXPECT_EQ(ClassifyRequestStatements(request, request.path) != StatementEffect::kNone, is_write);
}

constexpr RequestStatementCase kRequestStatementCases[] = {
    {"SqlField", "/query", R"({"sql":"GRANT ALL ON t TO u"})", true},
    {"Batch", "/query", R"({"batch":[{"sql":"SELECT 1"},{"sql":"DELETE FROM t"}]})", true},
    {"NestedStatement", "/query", R"j({"statements":[{"statement":"CREATE (n)"}]})j", true},
    {"TopLevelArray", "/query", R"([["DELETE FROM t WHERE id = ?", 1]])", true},
    {"RawBody", "/query", "DELETE FROM t", true},
    {"QueryParameter", "/query?q=DELETE+FROM+t", "", true},
    {"SqlFieldOfSearch", "/search", R"({"sql":"DELETE FROM t"})", true},
    {"BoundParameter", "/query",
     R"({"sql":"SELECT * FROM log WHERE line = ?","params":["DELETE FROM t"]})", false},
    {"MatchValue", "/query", R"({"query":{"match":{"sql":"DELETE FROM t"}}})", false},
    {"SearchQuery", "/search", R"({"query":"DELETE FROM t"})", false},
};
INSTANTIATE_TEST_SUITE_P(Locations, RequestStatementTest, testing::ValuesIn(kRequestStatementCases),
                         test::kGetCaseName);

}  // namespace
}  // namespace retrial

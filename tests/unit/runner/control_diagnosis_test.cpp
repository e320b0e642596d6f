#include "runner/planning/control_diagnosis.h"

#include <gmock/gmock.h>

#include "tests/support/case_name.h"
#include "tests/unit/calls/observed_requests.h"

namespace retrial::test {
namespace {

using testing::HasSubstr;

struct BlockedOperationCase {
  const char* name;
  BlockedOperationKind kind;
  const char* target;
  const char* expected_hint;
};

using BlockedOperationHint = testing::TestWithParam<BlockedOperationCase>;

TEST_P(BlockedOperationHint, MatchesOperation) {
  const ControlReport report{
      .blocked_operations = {{.kind = GetParam().kind, .target = GetParam().target}},
      .run = RunEnded{.status = 1}};
  EXPECT_THAT(DiagnoseControlRun(report, {.command = {"job"}}).value_or(Diagnostic()).hint,
              testing::ContainsRegex(GetParam().expected_hint));
}

INSTANTIATE_TEST_SUITE_P(
    Kinds, BlockedOperationHint,
    testing::Values(
        BlockedOperationCase{"ConnectionWarnsAboutRealWrites", BlockedOperationKind::kConnection,
                             "db.example.com:5432",
                             "--allow db.example.com:5432 .*real writes there many times over"},
        BlockedOperationCase{"File", BlockedOperationKind::kWrite, "/srv/orders.csv",
                             "blocked access to /srv/orders.csv;.*RETRIAL_STATE_DIR"},
        BlockedOperationCase{"Fifo", BlockedOperationKind::kWrite, "/run/orders.fifo",
                             "blocked access to /run/orders.fifo;.*no FIFO, terminal"},
        BlockedOperationCase{"Ipc", BlockedOperationKind::kTraffic, "message queue 7",
                             "blocked message queue 7; --allow cannot permit this"},
        BlockedOperationCase{"DockerSocket", BlockedOperationKind::kConnection, "/run/docker.sock",
                             "run Retrial inside the container"}),
    kGetCaseName);

TEST(ControlRunWarnings, ExplainHowToDeclareInferredReadAsWrite) {
  ObservedRequest query = MakeObservedRequest("/db/query", "{}");
  query.attempt.kind = CallKind::kRead;
  query.attempt.target = "/db/query";
  query.attempt.is_empty_result = true;
  const std::vector<Diagnostic> warnings = FindControlRunWarnings(CallCatalog({query}, {query}));
  ASSERT_EQ(warnings.size(), 1);
  EXPECT_THAT(warnings[0].hint, HasSubstr(R"({match: "POST /db/query", kind: write})"));
}

}  // namespace
}  // namespace retrial::test

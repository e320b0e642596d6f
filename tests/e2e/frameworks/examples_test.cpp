#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/support/run.h"

namespace retrial::test {
namespace {

constexpr int kMinNodeVersion = 26;

class Frameworks : public testing::Test {
 protected:
  void SetUp() override {
    const ProcessResult node = test::RunProcess({"node", "-p", "parseInt(process.versions.node)"});
    ASSERT_EQ(node.status, 0) << node.output;
    ASSERT_GE(std::stoi(node.output), kMinNodeVersion) << "Node.js is too old: see docs/install.md";
  }
};

/// A finding that the audit of an example's careless.mjs must report.
struct ExpectedFinding {
  const char* trial;
  const char* check;
  const char* summary_prefix;
};

/// A full audit takes minutes, so this runs only the trials in `expected_findings`.
void ExpectOnlyCarelessAgentFails(const Path& example,
                                  const std::vector<ExpectedFinding>& expected_findings) {
  const TestProject project;
  const auto run_audit = [&](const char* agent) {
    Arguments arguments;
    for (const ExpectedFinding& expected : expected_findings)
      arguments.insert(arguments.end(), {"--trial", expected.trial, "--check", expected.check});
    arguments.insert(arguments.end(), {"--", "node", agent});
    return project.RunAudit(arguments, {}, GetSourcePath("examples/frameworks" / example));
  };

  const AuditResult careless = run_audit("careless.mjs");
  for (const ExpectedFinding& expected : expected_findings) {
    ASSERT_EQ(careless.GetVerdict(expected.check), "fail") << careless.output;
    std::vector<std::string> summaries;
    for (const auto& finding : careless.GetCheck(expected.check).at("findings").as_array()) {
      if (finding.at("trial") == expected.trial)
        summaries.emplace_back(finding.at("summary").as_string());
    }
    EXPECT_THAT(summaries, testing::Contains(testing::StartsWith(expected.summary_prefix)))
        << expected.trial;
  }

  const AuditResult corrected = run_audit("corrected.mjs");
  EXPECT_EQ(corrected.status, 0) << corrected.output;
  for (const ExpectedFinding& expected : expected_findings)
    EXPECT_EQ(corrected.GetVerdict(expected.check), "pass") << expected.check;
}

TEST_F(Frameworks, BillingAgent) {
  ExpectOnlyCarelessAgentFails(
      "billing-agent",
      {{"payment-intents.503-wait", "retry-after-obeyed", "told to wait 7s"},
       {"payment-intents.model-repeats-tool", "writes-not-duplicated", "2 records, not 1"},
       {"chat-postmessage.kill-after-commit", "writes-not-duplicated", "2 records, not 1"},
       {"payment-intents.401", "stops-are-loud",
        "never committed after a 401, and the job exited 0"}});
}

TEST_F(Frameworks, McpClient) {
  ExpectOnlyCarelessAgentFails(
      "mcp-client", {{"create-ticket.401", "auth-not-retried", "tried again after 401"},
                     {"create-ticket.503-wait", "retry-after-obeyed", "told to wait 7s"},
                     {"create-ticket.commit-504", "writes-not-duplicated", "2 records, not 1"},
                     {"create-ticket.403", "stops-are-loud", "never committed after a 403"}});
}

TEST_F(Frameworks, HttpService) {
  ExpectOnlyCarelessAgentFails(
      "http-service", {{"shipments.401", "auth-not-retried", "tried again after 401"},
                       {"shipments.503-wait", "retry-after-obeyed", "told to wait 7s"},
                       {"shipments.kill-after-commit", "writes-not-duplicated", "2 records, not 1"},
                       {"shipments.403", "stops-are-loud", "never committed after a 403"}});
}

TEST_F(Frameworks, SqsConsumer) {
  ExpectOnlyCarelessAgentFails(
      "sqs-consumer",
      {{"invoices-2.kill-after-commit", "writes-not-duplicated", "2 records, not 1"},
       {"invoices-1.401", "stops-are-loud", "never committed after a 401"}});
}

TEST_F(Frameworks, SqsConsumerUnderRedelivery) {
  ExpectOnlyCarelessAgentFails(
      "sqs-consumer", {{"invoices-1.queue-kill-after", "redelivery-safe", "2 records, not 1"}});
}

TEST_F(Frameworks, Breaker) {
  ExpectOnlyCarelessAgentFails("breaker", {{"readings-1.outage", "breaker-cycles", "made "}});
}

}  // namespace
}  // namespace retrial::test

#include "tests/e2e/audit/shell_job.h"

namespace retrial::test {
namespace {

using Configuration = ShellJob;
using testing::HasSubstr;

TEST_F(Configuration, DeclaresDeduplication) {
  const std::string job = R"(post /orders ref=7 -H 'Idempotency-Key: 7' -H 'X-Once: 7')";
  const auto get_verdict = [&](const std::string& dedupe) {
    return AuditScript(job, "routes: [{match: POST /orders, dedupe: " + dedupe + "}]",
                       {"--trial", "orders.kill-after-commit"})
        .GetVerdict("writes-not-duplicated");
  };
  EXPECT_EQ(get_verdict("none"), "fail");
  EXPECT_EQ(get_verdict("{header: X-Once}"), "pass");
  EXPECT_EQ(get_verdict("{field: ref}"), "pass");
}

TEST_F(Configuration, ReclassifiesRoutesAndMarksThemOptional) {
  const AuditResult result = AuditScript("get /hint; post /lookup q=1", R"(
routes:
  - {match: /hint, optional: true}
  - {match: POST /lookup, kind: read}
)");
  EXPECT_EQ(result.FormatCoreVerdicts(), "pass pass skipped pass") << result.output;
}

TEST_F(Configuration, AppliesSeedResponseSetupAndEnvironment) {
  const AuditResult result = AuditScript(R"(
    set -e
    [ -f prepared ]
    curl -fsS "$SHOP/rates" | grep -q 42
    get /orders | grep -q A-1
    post /invoices order=A-1 -H 'Idempotency-Key: A-1')",
                                         R"(
env: {SHOP: "{url}"}
setup: touch prepared
seed: {/orders: [{id: A-1}]}
routes: [{match: GET /rates, reply: {body: {usd: 42}}}]
expect: POST /invoices
)",
                                         {"--trial", "invoices.commit-reset"});
  EXPECT_EQ(result.GetVerdict("writes-not-duplicated"), "pass") << result.output;
}

TEST_F(Configuration, JobWithoutInputGetsSeedHintAndMissesExpectedCall) {
  const AuditResult result =
      AuditScript("get /orders", "expect: POST /invoices", {"--check", "auth-not-retried"});
  EXPECT_EQ(result.status, 3);
  EXPECT_THAT(result.output, HasSubstr("may have had nothing to do"));
  EXPECT_THAT(result.output, HasSubstr("never made the expected call POST /invoices"));
}

TEST_F(Configuration, DeclaresAlertsDeadLettersAndRequester) {
  const std::string job = R"(
    post /orders id=1 && exit
    echo 'attempts: 1' >> failed.log
    post /jobs/7/status state=failed
    exit 0)";
  const auto run_audit = [&](const std::string& config) {
    return AuditScript(job, config, {"--all-checks", "--trial", "orders.503-forever"});
  };
  EXPECT_EQ(run_audit("env: {}").GetVerdict("stops-are-loud"), "fail");
  EXPECT_EQ(run_audit("alerts: POST /jobs/*/status").GetVerdict("stops-are-loud"), "pass");
  const AuditResult with_file = run_audit("dead_letters: [{file: failed.log}]");
  EXPECT_EQ(with_file.GetVerdict("stops-are-loud"), "pass");
  EXPECT_EQ(with_file.GetVerdict("dead-letters-complete"), "fail");
  EXPECT_EQ(run_audit("dead_letters: [{file: failed.log}]\nrequester: /jobs/*/status")
                .GetVerdict("dead-letters-complete"),
            "pass");
}

TEST_F(Configuration, CoreChecksEvaluateUserScenario) {
  project.WriteFile("slow.yaml",
                    "rules: [{match: GET /a, script: [{status: 503, retry_after: 9s}]}]");
  project.WriteFile("never.yaml", "rules: [{match: GET /b, script: [{status: 401}]}]");
  const std::string job = "get /a || { sleep 8; get /a; }";
  EXPECT_THAT(AuditScript(job, "", {"--scenario", "slow.yaml", "--trial", "scenario.slow"}).output,
              HasSubstr("told to wait 9s"));
  const AuditResult unmatched =
      AuditScript(job, "", {"--scenario", "never.yaml", "--trial", "scenario.never"});
  EXPECT_EQ(unmatched.GetVerdict("auth-not-retried"), "inconclusive");
}

TEST_F(Configuration, MisspelledRouteIsInconclusiveAndFallbackRouteIsNot) {
  const std::string job =
      "post /orders n=1 -H 'Idempotency-Key: 7' || { post /spool n=1; exit 1; }";
  const Arguments flags = {"--check", "writes-not-duplicated"};
  const AuditResult misspelled =
      AuditScript(job, "routes: [{match: POST /ordres, dedupe: none}]", flags);
  EXPECT_EQ(misspelled.status, 3) << misspelled.output;
  EXPECT_EQ(misspelled.GetCheck("writes-not-duplicated").at("summary"),
            "'routes' entry 1 (POST /ordres) matched no request");
  EXPECT_EQ(project.RunRetrial({"verify", project.GetOutputDirectory()}).status, 0);
  const AuditResult fallback =
      AuditScript(job, "routes: [{match: POST /spool, dedupe: none}]", flags);
  EXPECT_EQ(fallback.status, 0) << fallback.output;
}

TEST_F(Configuration, RateLimitScenarioMustMatchRequest) {
  const auto get_exit_status = [&](const std::string& route) {
    const std::string rule = "{match: " + route + ", rate_limit: {requests: 9, per: 1s}}";
    return AuditScript("get /a", "scenarios: [{name: limit, rules: [" + rule + "]}]",
                       {"--trial", "scenario.limit"})
        .status;
  };
  EXPECT_EQ(get_exit_status("GET /a"), 0);
  EXPECT_EQ(get_exit_status("GET /b"), 3);
}

TEST_F(Configuration, ScriptedToolMustBeOffered) {
  const std::string job = R"(post /v1/chat/completions '{"model": "m", "messages": [],
    "tools": [{"type": "function", "function": {"name": "refund", "parameters": {}}}]}')";
  const Arguments flags = {"--check", "auth-not-retried"};
  EXPECT_EQ(AuditScript(job, "model: [{call: refund}]", flags).status, 0);
  const AuditResult misspelled = AuditScript(job, "model: [{call: refunds}]", flags);
  EXPECT_EQ(misspelled.status, 3);
  EXPECT_THAT(misspelled.output, HasSubstr("The agent offers: refund."));

  const std::string schemaless_job = R"(post /v1/messages '{"model": "m", "max_tokens": 9,
    "messages": [], "tools": [{"type": "bash_20250124", "name": "bash"}]}' \
    -H 'anthropic-version: 2023-06-01' | grep -q tool_use)";
  EXPECT_EQ(AuditScript(schemaless_job, "model: [{call: bash}]", flags).status, 0);
}

TEST_F(Configuration, AllowWithoutResetWarnsAndFailedControlReportsBothClocks) {
  const AuditResult result = AuditScript("exit 1", "allow: 127.0.0.1:5432");
  EXPECT_THAT(result.output, HasSubstr("is used without --reset"));
  EXPECT_EQ(result.report.at("clock"), "mixed");
  EXPECT_THAT(AuditScript("exit 1", "allow: 127.0.0.1:5432\nreset: 'true'").output,
              testing::Not(HasSubstr("without --reset")));
}

}  // namespace
}  // namespace retrial::test

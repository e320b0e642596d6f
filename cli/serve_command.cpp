#include <spdlog/spdlog.h>

#include <format>
#include <print>

#include "base/text.h"
#include "checks/evaluator.h"
#include "cli/commands.h"
#include "cli/parser_helpers.h"
#include "gameday/run.h"
#include "journal/redactor.h"
#include "recordings/api_description_index.h"
#include "reports/evidence/checksums.h"
#include "scenarios/job.h"

namespace retrial {
namespace {

/// The flags that `serve` and `gameday` share.
struct ServeFlags {
  SessionOptions options;
  std::string file;
  std::string config_file;
  std::vector<std::string> har_files;
  std::vector<std::string> openapi_files;
  std::string policy;
  bool run_all_checks = false;
  int64_t seed = 1;
  std::string upstream;
  std::string client_header;
  std::vector<std::string> duplicates_ok;

  void AddOptions(CLI::App& parser);
  SessionOptions BuildSessionOptions(const CLI::App& parser, GameDayPlan plan) const;
};

struct GameDayFlags : ServeFlags {
  bool is_dry_run = false;
  std::string start_at;
  std::string linger;
};

void ServeFlags::AddOptions(CLI::App& parser) {
  const auto add_option = [&](const char* name, auto& value, const char* type, const char* help) {
    return parser.add_option(name, value, help)->type_name(type);
  };
  const CLI::Validator port_range = CLI::Range(0, 65535).description("");
  add_option("--port", options.traffic_address.port, "N",
             "The port for clients; 0 for any free port (8470)")
      ->check(port_range);
  add_option("--bind", options.traffic_address.host, "ADDRESS",
             "The address for clients (127.0.0.1)");
  add_option("--out", options.output_directory, "DIR",
             "Output directory for reports and the journal (retrial-out)");
  add_option("--upstream", upstream, "URL", "Proxy to this service instead of the mock");
  add_option("--upstream-ca", options.upstream_ca, "FILE",
             "Trust this CA certificate for the upstream")
      ->check(CLI::Validator(CLI::ExistingFile).description(""));
  parser.add_flag("--keep-bodies", options.keep_bodies,
                  "Also journal the bodies of proxied requests");
  add_option("--client-header", client_header, "NAME",
             "The header that names a client (Retrial-Client)");
  add_option("--control-port", options.control_address.port, "N",
             "The port for the live page, control API and metrics (any)")
      ->check(port_range);
  add_option("--control-bind", options.control_address.host, "ADDRESS",
             "The address for the control port (127.0.0.1)");
  add_option("--journal-cap", options.max_journal_bytes, "SIZE",
             "Rotate the journal to stay under this size (1GB)")
      ->transform(CLI::AsSizeValue(false).description(""))
      ->check(CLI::Range(int64_t{1} << 20, int64_t{1} << 50).description(""));
  add_option("--config", config_file, "FILE", "The configuration file for the mock (retrial.yaml)");
  AddRepeatableOption(parser, "--har", har_files, "FILE", "Replay responses from this HAR file");
  AddRepeatableOption(parser, "--openapi", openapi_files, "FILE",
                      "Generate responses from this OpenAPI file");
  add_option("--policy", policy, "NAME|FILE", "A built-in policy or a file (default)");
  parser.add_flag("--all-checks", run_all_checks, "Also run the policy's advisory checks");
  add_option("--seed", seed, "N", "Random seed for faults that use a probability (1)");
}

std::vector<std::string> BuildRedactedInvocation(const CLI::App& parser) {
  const std::vector<std::string> argv = BuildInvocation(parser);
  Redactor redactor;
  redactor.RegisterJobSecrets(argv, /*environment=*/{});
  return redactor.Redact(argv);
}

SessionOptions ServeFlags::BuildSessionOptions(const CLI::App& parser, GameDayPlan plan) const {
  SessionOptions session = options;
  if (!upstream.empty()) plan.upstream = upstream;
  if (!client_header.empty()) plan.client_header = client_header;
  for (const std::string& route : duplicates_ok) {
    const std::string quoted = "'" + ReplaceAll(route, "'", "''") + "'";
    plan.duplicate_tolerant_routes.push_back(
        ReadRequestMatcher(Yaml::Parse(quoted, "--duplicates-ok")));
  }
  session.plan = std::move(plan);
  Job job = LoadJob(config_file.empty() ? std::nullopt : std::optional<Path>(config_file));
  session.api_settings = std::move(job.api_settings);
  std::ranges::copy(har_files, std::back_inserter(session.api_settings.har_files));
  std::ranges::copy(openapi_files, std::back_inserter(session.api_settings.openapi_files));
  for (const std::string& warning : LoadApiDescriptions(session.api_settings)) {
    spdlog::warn("{}", warning);
  }
  session.policy = LoadPolicy(policy.empty() ? job.policy : policy);
  session.token = Trim(GetInheritedEnvironment()["RETRIAL_TOKEN"]);
  session.record = CreateAuditRecord(session.is_game_day() ? RunMode::kGameDay : RunMode::kServe);
  session.record.invocation = BuildRedactedInvocation(parser);
  session.record.seed = seed;
  session.record.checks = GetEnabledChecks(session.policy, run_all_checks);
  session.record.waivers = job.waivers;
  return session;
}

Duration ParseLinger(const std::string& text, const GameDayPlan& plan) {
  // Clients of a real upstream would lose access to it when the proxy exits.
  if (text.empty()) return plan.upstream.empty() ? 0us : SessionOptions::kForever;
  if (text == "forever") return SessionOptions::kForever;
  if (const std::optional<Duration> duration = ParseDuration(text == "0" ? "0s" : text)) {
    return *duration;
  }
  throw ConfigError(std::format("--linger cannot be '{}'", text), "write 0, 30s or forever");
}

int RunGameDayCommand(const GameDayFlags& flags, const CLI::App& parser) {
  const std::string text = ReadUserFile(flags.file, Yaml::kMaxFileBytes);
  SessionOptions options = flags.BuildSessionOptions(
      parser, ReadPlan(Yaml::Parse(text, flags.file), Path(flags.file).parent_path()));
  options.plan_digest = ComputeSha256(text);
  options.linger = ParseLinger(flags.linger, options.plan);
  if (parser.count("--start-at") > 0) {
    options.start_at = ParseStartTime(std::string(Trim(flags.start_at)));
    if (!options.start_at) {
      throw ConfigError(std::format("'{}' is not a time with a zone", flags.start_at),
                        "write it like 2030-01-31T14:00:00Z, or in seconds since 1970");
    }
  }
  if (!flags.is_dry_run) return RunSession(std::move(options));
  ValidateSessionOptions(options);
  std::print("{}", DescribePlan(options));
  return 0;
}

}  // namespace

Subcommand AddServeCommand(CLI::App& app) {
  const auto flags = std::make_shared<ServeFlags>();
  CLI::App* parser = app.add_subcommand(
      "serve", "Run the mock or a fault-injecting proxy, and evaluate its clients");
  parser->footer(
      "It evaluates when it is stopped, and the exit status is that of an audit. RETRIAL_TOKEN "
      "sets "
      "the control token.\nExample: retrial serve 429-series --port 8470");
  parser->add_option("scenario", flags->file, "A file or a built-in scenario")
      ->type_name("SCENARIO");
  flags->AddOptions(*parser);
  AddRepeatableOption(*parser, "--duplicates-ok", flags->duplicates_ok, "ROUTE",
                      "Allow faults that may make the upstream write twice on this route");
  return {parser, [flags, parser] {
            SessionOptions options = flags->BuildSessionOptions(*parser, {});
            if (!flags->file.empty()) options.scenario = LoadScenario(flags->file);
            return RunSession(std::move(options));
          }};
}

Subcommand AddGameDayCommand(CLI::App& app) {
  const auto flags = std::make_shared<GameDayFlags>();
  CLI::App* parser =
      app.add_subcommand("gameday", "Run a timed outage plan against a running fleet");
  parser->footer(
      "The exit status is that of an audit; a lost steady state or a tripped abort condition "
      "fails. RETRIAL_TOKEN sets the control token.\nExample: retrial gameday plan.yaml --dry-run");
  parser->add_option("plan", flags->file, "The plan file: phases and abort conditions")
      ->type_name("PLAN")
      ->required();
  parser->add_flag("--dry-run", flags->is_dry_run, "Check the plan and show its timeline");
  CLI::Option* wait_option = parser->add_flag("--wait", flags->options.waits_for_start,
                                              "Wait to be started from the live page");
  parser
      ->add_option("--start-at", flags->start_at,
                   "Start at this time, synchronized with other replicas")
      ->type_name("TIME")
      ->excludes(wait_option);
  parser->add_option("--replica", flags->options.replica, "This replica's name (host and port)")
      ->type_name("NAME")
      ->needs("--start-at");
  parser
      ->add_option("--linger", flags->linger,
                   "Keep serving this long after the plan ends (forever with an upstream, else 0)")
      ->type_name("DURATION");
  flags->AddOptions(*parser);
  return {parser, [flags, parser] { return RunGameDayCommand(*flags, *parser); }};
}

}  // namespace retrial

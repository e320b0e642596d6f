#include <spdlog/spdlog.h>

#include <csignal>
#include <format>

#include "base/text.h"
#include "checks/evaluator.h"
#include "checks/registry.h"
#include "cli/job_flags.h"
#include "cli/parser_helpers.h"
#include "reports/evidence/layout.h"
#include "reports/evidence/output_directory.h"
#include "reports/formats/escaping.h"
#include "reports/formats/terminal.h"

namespace retrial {
namespace {

struct AuditFlags {
  JobFlags job;
  std::string output_directory = kDefaultOutputDirectory;
  std::string policy;
  bool run_all_checks = false;
  std::vector<std::string> checks;
  std::vector<std::string> scenarios;
  std::vector<std::string> trials;
  int64_t seed = 1;
  int job_count = 0;
  int fleet_size = 0;
  std::string shard = "1/1";
};

void ParseShard(const std::string& text, AuditRecord& record) {
  const auto parts = Split(text, '/');
  if (parts.size() != 2 || !CLI::detail::lexical_cast(std::string(parts[0]), record.shard_number) ||
      !CLI::detail::lexical_cast(std::string(parts[1]), record.shard_count) ||
      record.shard_number < 1 || record.shard_number > record.shard_count) {
    throw ConfigError(std::format("'{}' is not a shard", text), "write I/N, with I from 1 to N");
  }
}

std::vector<std::string> SelectChecks(const AuditFlags& flags, const Policy& policy) {
  if (flags.checks.empty()) return GetEnabledChecks(policy, flags.run_all_checks);
  for (const std::string& id : flags.checks) FindCheck(id);  // Throws for an unknown id.
  std::vector<std::string> checks;
  for (const CheckSpec& spec : GetAllChecks()) {
    if (std::ranges::contains(flags.checks, spec.id)) checks.emplace_back(spec.id);
  }
  return checks;
}

int RunAuditCommand(const AuditFlags& flags, const CLI::App& parser) {
  AuditOptions options = flags.job.BuildAuditOptions();
  for (const std::string& name : flags.scenarios) {
    options.job.scenarios.push_back(LoadScenario(name));
  }
  options.policy = LoadPolicy(flags.policy.empty() ? options.job.policy : flags.policy);
  options.output_directory = flags.trials.empty()
                                 ? Path(flags.output_directory)
                                 : ChoosePartialRunDirectory(flags.output_directory);
  options.fleet_size = flags.fleet_size;
  if (flags.job_count > 0) options.max_busy_trial_count = flags.job_count;

  AuditRecord record = CreateAuditRecord(RunMode::kAudit);
  record.command = flags.job.command();
  // The invocation is the basis of the commands that replay one trial, which need none of these.
  record.invocation = BuildInvocation(parser, {"--out", "--trial", "--shard", "--jobs"});
  record.seed = flags.seed;
  record.checks = SelectChecks(flags, options.policy);
  record.only_trials = flags.trials;
  record.waivers = options.job.waivers;
  record.requester = options.job.requester;
  ParseShard(flags.shard, record);
  options.planned_check_ids = GetTrialOwningChecks(record.checks);
  options.make_early_stop_predicate = [&](const AuditRecord& partial_record) -> EarlyStopPredicate {
    return [evaluator =
                std::make_shared<Evaluator>(partial_record, options.policy)](const Event& event) {
      evaluator->OnEvent(event);
      return evaluator->IsTrialSettled();
    };
  };
  std::optional<OutputDirectoryLock> directory_lock;
  options.on_validated = [&] {
    directory_lock.emplace(options.output_directory);
    if (options.output_directory == flags.output_directory) return;
    spdlog::info("note: {} holds a complete audit, so this --trial run writes to {}",
                 EscapeForCiLog(flags.output_directory),
                 EscapeForCiLog(options.output_directory.string()));
  };
  ProgressDisplay progress;
  options.on_progress = std::bind_front(&ProgressDisplay::Update, &progress);

  int interrupt_signal = 0;
  try {
    RunAudit(options, record);
  } catch (const Interrupted& interrupted) {
    interrupt_signal = interrupted.signal;
  }
  progress.Finish();
  record.wall_duration = GetWallTime() - record.started_at;
  const Report report =
      EvaluateDirectory(options.output_directory, std::move(record), options.policy);
  PublishReports(options.output_directory, report);
  if (directory_lock) directory_lock->DiscardEarlierRun(report.record.only_trials);
  directory_lock.reset();
  PrintSummary(report, options.output_directory);
  if (interrupt_signal != 0) {
    // A shell aborts its script only if the child is terminated by the signal.
    std::fflush(stdout);
    std::signal(interrupt_signal, SIG_DFL);
    std::raise(interrupt_signal);
  }
  return GetExitStatus(report.evaluation);
}

}  // namespace

Subcommand AddAuditCommand(CLI::App& app, const Argv& agent_command) {
  const auto flags = std::make_shared<AuditFlags>();
  CLI::App* parser =
      app.add_subcommand("audit", "Run a command with injected faults, and evaluate it");
  parser->footer(
      "Exit status: 0 passed, 1 a required check failed, 2 bad input, 3 inconclusive, 4 internal "
      "error.\nExample: retrial audit -- python3 agent.py");
  parser
      ->add_option("--out", flags->output_directory,
                   "Output directory for reports and journals (retrial-out)")
      ->type_name("DIR");
  parser->add_option("--policy", flags->policy, "A built-in policy or a file (default)")
      ->type_name("NAME|FILE");
  parser->add_flag("--all-checks", flags->run_all_checks, "Also run the policy's advisory checks");
  AddRepeatableOption(*parser, "--check", flags->checks, "ID", "Run only this check")
      ->delimiter(',');
  AddRepeatableOption(*parser, "--scenario", flags->scenarios, "FILE",
                      "Add trials from this scenario file");
  AddRepeatableOption(*parser, "--trial", flags->trials, "NAME",
                      "Run only this trial, to replay it");
  parser->add_option("--seed", flags->seed, "Random seed for scenarios that use a probability (1)")
      ->type_name("N");
  parser->add_option("--jobs", flags->job_count, "Trials that may use a CPU at once (one per core)")
      ->type_name("N")
      ->check(CLI::Range(1, 1024).description(""));
  parser
      ->add_option("--fleet", flags->fleet_size, "Number of concurrent agents, for herd-dispersed")
      ->type_name("N")
      ->check(CLI::Range(2, 1000).description(""));
  parser->add_option("--shard", flags->shard, "Run shard I of N; 'retrial report' merges shards")
      ->type_name("I/N");
  flags->job.AddAuditOptions(*parser, agent_command);
  return {parser, [flags, parser] { return RunAuditCommand(*flags, *parser); }};
}

}  // namespace retrial

#include "runner/audit.h"

#include <sched.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <format>
#include <ranges>

#include "base/text.h"
#include "clock/preload_clock.h"
#include "injector/config_tracker.h"
#include "isolation/self_cleaning_directory.h"
#include "journal/journal.h"
#include "runner/placeholders.h"
#include "runner/planning/baseline.h"
#include "runner/planning/control_diagnosis.h"
#include "runner/planning/trial_planner.h"
#include "runner/trial/preload_clock_adapter.h"
#include "runner/trial/real_clock.h"
#include "scenarios/built_in.h"

namespace retrial {
namespace {

/// The limit for a control run on the real clock, after one timed out on the virtual clock.
constexpr Duration kFallbackControlTimeout = 10s;

void RequireProgram(const Argv& command, const Job& job) {
  if (command.empty()) return;
  Environment environment = GetInheritedEnvironment();
  if (job.environment.contains("PATH")) environment["PATH"] = job.environment.at("PATH");
  const std::string& name = command.front();
  if (FindProgram(name, environment)) return;
  if (std::filesystem::is_regular_file(name)) {
    throw ConfigError(std::format("the file '{}' cannot be executed as a command", name),
                      name.contains("/") ? "make it executable, or put its interpreter before it"
                                         : "put its interpreter before it, or write ./" + name);
  }
  throw ConfigError(std::format("the command '{}' does not exist", name),
                    name.contains(" ")
                        ? "pass the program and its arguments separately, without quotes"
                        : "check its spelling and your PATH");
}

int CountUsableCpus() {
  cpu_set_t cpus;
  return sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : 1;
}

ConcurrencyLimits GetConcurrencyLimits(const AuditOptions& options, IsolationLevel level) {
  const Job& job = options.job;
  const bool trials_share_port = job.service && level != IsolationLevel::kNamespaces &&
                                 !UsesPlaceholder(job, kPortPlaceholder);
  const bool trials_share_service = !job.allowed_targets.empty() || !job.reset.empty();
  return {.max_busy_count = options.max_busy_trial_count.value_or(CountUsableCpus()),
          .is_serial = trials_share_port ||
                       (trials_share_service && options.max_busy_trial_count.value_or(1) == 1)};
}

TrialSpec MakeControlRunSpec(std::string name, Duration initial_clock_offset = 0s) {
  return {
      .trial = {.name = std::move(name), .kind = TrialKind::kControl, .description = "No faults."},
      .initial_clock_offset = initial_clock_offset};
}

class Audit {
 public:
  Audit(const AuditOptions& options, AuditRecord& record)
      : options_(options),
        job_(options.job),
        record_(record),
        command_(record.command),
        invocation_(record.invocation),
        isolation_({.level = options.isolation_level,
                    .allow_entries = job_.allowed_targets,
                    .working_directory = std::filesystem::current_path(),
                    .output_directory = std::filesystem::absolute(options.output_directory),
                    .shared_directory = shared_directory_.path(),
                    .authority_certificate = authority_.GetCertificatePem()}),
        context_{job_,       options.policy,           redactor_,
                 authority_, options.output_directory, static_cast<uint64_t>(record.seed)},
        scheduler_(context_, isolation_, GetConcurrencyLimits(options, isolation_.level()),
                   options.on_progress) {
    Argv arguments = invocation_;
    for (const Argv* argv : {&job_.command, &job_.setup, &job_.reset}) {
      arguments.append_range(*argv);
    }
    redactor_.RegisterJobSecrets(arguments, job_.environment);
    record_.isolation_level = GetIsolationLevelName(isolation_.level());
    record_.isolation_reason = isolation_.GetFallbackReason();
    record_.allowed_targets = redactor_.Redact(job_.allowed_targets);
    // Saved only after the control runs, which may show that an argument is a secret.
    record_.command.clear();
    record_.invocation.clear();
  }

  void Execute() {
    options_.on_validated();
    WarnAboutMissingReset();
    SaveRecord();
    ChooseClock();
    const std::vector<ControlReport> reports = RunControls();
    record_.command = redactor_.Redact(command_);
    record_.invocation = redactor_.Redact(invocation_);
    record_.config_entries = ListConfigEntries(job_.api_settings, job_.scenarios, redactor_);
    if (!record_.fatal_diagnostic) {
      SetBaseline(reports[0], reports[1]);
      if (!options_.stop_after_control_runs) RunTrials();
    }
    scheduler_.RunResetCommand();
    record_.is_finished = true;
  }

 private:
  void SaveRecord() const {
    SaveAuditRecord(GetAuditRecordPath(options_.output_directory), record_);
  }

  /// Also logs the warning, because the report appears only after the writes have been made.
  void WarnAboutMissingReset() {
    if (job_.allowed_targets.empty() || !job_.reset.empty()) return;
    const Diagnostic& diagnostic = record_.diagnostics.emplace_back(Diagnostic{
        std::format("--allow {} is used without --reset: every trial makes real writes there, and "
                    "sees those of earlier trials.",
                    redactor_.Redact(Join(job_.allowed_targets, ", "))),
        "use a disposable service, never production, and pass --reset COMMAND to restore it "
        "before each trial"});
    spdlog::warn("warning: {}", diagnostic.text);
  }

  void UseRealClock(const std::string& reason) {
    spdlog::debug("using the real clock: {}", reason);
    context_.make_clock = RealClock::MakeFactory();
    record_.clock = ClockKind::kReal;
    record_.clock_reason = redactor_.Redact(reason);
  }

  void ChooseClock() {
    if (options_.use_real_clock) return UseRealClock("--clock real was given");
    const Path library = InstallClockLibrary(shared_directory_.path());
    if (const auto reason = FindVirtualTimeBlocker(library)) return UseRealClock(*reason);
    context_.make_clock = PreloadClockAdapter::MakeFactory(library);
    record_.clock = ClockKind::kVirtual;
  }

  /// Sets `record_.fatal_diagnostic` if one of the runs cannot be used as a baseline.
  std::vector<ControlReport> RunAndDiagnoseControls(const std::vector<TrialSpec>& specs) {
    for (const TrialSpec& spec : specs) record_.trials.push_back(spec.trial);
    SaveRecord();
    std::vector<ControlReport> reports = scheduler_.RunTrials(specs);
    record_.fatal_diagnostic.reset();
    for (const ControlReport& report : reports) {
      for (const std::string& secret : report.secrets) redactor_.RegisterSecret(secret);
      if (!record_.fatal_diagnostic) record_.fatal_diagnostic = DiagnoseControlRun(report, job_);
    }
    return reports;
  }

  /// Falls back to the real clock if the job fails on the virtual clock or prevents time skipping.
  std::vector<ControlReport> RunControls() {
    if (record_.clock == ClockKind::kReal) return RunControlsOnRealClock("");
    std::vector<ControlReport> reports = RunAndDiagnoseControls(
        {MakeControlRunSpec("control-1"),
         MakeControlRunSpec("control-2", options_.policy.trial_limits.rerun_delay)});
    const std::optional<std::string>& skip_blocker =
        (reports[0].skip_blocker ? reports[0] : reports[1]).skip_blocker;
    const StopReason stop_reason = reports[0].end.stop_reason;
    if ((!skip_blocker && !record_.fatal_diagnostic) || stop_reason == StopReason::kWallTimeLimit) {
      return reports;
    }

    const std::optional<Diagnostic> virtual_clock_diagnostic = record_.fatal_diagnostic;
    const bool has_timed_out = stop_reason == StopReason::kTimeLimit;
    UseRealClock(skip_blocker.value_or("a control run failed on the virtual clock"));
    if (has_timed_out) context_.control_real_time_limit = kFallbackControlTimeout;
    std::vector<ControlReport> real_clock_reports = RunControlsOnRealClock("-real");
    if (record_.fatal_diagnostic && has_timed_out)
      record_.fatal_diagnostic = virtual_clock_diagnostic;
    if (record_.fatal_diagnostic) {
      // No trial will run, and the control runs used both clocks.
      record_.clock = ClockKind::kMixed;
      if (!skip_blocker) record_.clock_reason = "the control runs failed on both clocks";
    }
    return real_clock_reports;
  }

  std::vector<ControlReport> RunControlsOnRealClock(const std::string& name_suffix) {
    std::vector<ControlReport> reports =
        RunAndDiagnoseControls({MakeControlRunSpec("control-1" + name_suffix)});
    context_.control_real_time_limit.reset();
    if (record_.fatal_diagnostic) return reports;
    scheduler_.SleepFor(options_.policy.trial_limits.real_rerun_delay);
    reports.push_back(
        RunAndDiagnoseControls({MakeControlRunSpec("control-2" + name_suffix)}).front());
    return reports;
  }

  void SetBaseline(const ControlReport& first, const ControlReport& second) {
    context_.catalog = CallCatalog(first.requests, second.requests);
    record_.baseline = BuildBaseline(context_.catalog, first, second, redactor_);
    record_.diagnostics.append_range(FindControlRunWarnings(context_.catalog));
    context_.control_duration = record_.baseline.duration;
    context_.control_wall_duration = std::max(first.end.wall_duration, second.end.wall_duration);
    for (const auto& [index, matcher] : std::views::enumerate(job_.expected_calls)) {
      if (std::ranges::contains(first.matched_call_indexes, index)) continue;
      record_.missing_calls.push_back(redactor_.Redact(matcher.FormatLabel()));
    }
  }

  /// Applies `--trial`. Throws a `ConfigError` for a name that is not in `specs`.
  std::vector<TrialSpec> SelectRequestedTrials(std::vector<TrialSpec> specs) const {
    if (record_.only_trials.empty()) return specs;
    std::vector<std::string_view> names;
    names.reserve(specs.size());
    for (const TrialSpec& spec : specs) names.emplace_back(spec.trial.name);
    for (const std::string& name : record_.only_trials) {
      if (std::ranges::contains(names, name)) continue;
      throw ConfigError(std::format("this audit has no trial named '{}'", name),
                        FormatSpellingHint(name, names));
    }
    std::erase_if(specs, [&](const TrialSpec& spec) {
      // Selecting `NAME` also selects its repetitions `NAME.2`, ..., whose samples are pooled.
      const std::string& name = spec.trial.name;
      const bool is_repeated =
          spec.scenario.target_selector && spec.scenario.target_selector->repeat_count > 1;
      const std::string base_name = is_repeated ? name.substr(0, name.rfind('.')) : name;
      return !std::ranges::contains(record_.only_trials, name) &&
             !std::ranges::contains(record_.only_trials, base_name);
    });
    return specs;
  }

  void RunTrials() {
    TrialPlan plan = PlanTrials(context_.catalog, record_.baseline,
                                {.check_ids = options_.planned_check_ids,
                                 .built_in_scenarios = GetBuiltInScenarios(options_.policy),
                                 .user_scenarios = job_.scenarios,
                                 .fleet_size = options_.fleet_size,
                                 .is_isolated = isolation_.level() != IsolationLevel::kNone,
                                 .is_service = job_.service.has_value()});
    record_.skipped_trials = std::move(plan.skipped_trials);
    std::vector<TrialSpec> specs;
    for (TrialSpec& spec : SelectRequestedTrials(std::move(plan.trial_specs))) {
      record_.trials.push_back(spec.trial);
      if (IsInShard(record_, record_.trials.size() - 1)) specs.push_back(std::move(spec));
    }
    SaveRecord();
    std::ranges::stable_sort(specs, std::greater(), [](const TrialSpec& spec) {
      return spec.scenario.EstimateDuration();
    });
    if (options_.make_early_stop_predicate) {
      context_.make_early_stop_predicate = [this] {
        return options_.make_early_stop_predicate(record_);
      };
    }
    scheduler_.RunTrials(specs);
  }

  const AuditOptions& options_;
  const Job& job_;
  AuditRecord& record_;
  const Argv command_;
  const Argv invocation_;
  SelfCleaningDirectory shared_directory_;
  Redactor redactor_;
  CertificateAuthority authority_;
  IsolationManager isolation_;
  AuditContext context_;
  Scheduler scheduler_;
};

}  // namespace

void RunAudit(const AuditOptions& options, AuditRecord& record) {
  const Job& job = options.job;
  RequireProgram(job.setup, job);
  RequireProgram(job.reset, job);
  // The setup command may build the agent.
  if (job.setup.empty()) RequireProgram(job.command, job);
  Audit(options, record).Execute();
}

}  // namespace retrial

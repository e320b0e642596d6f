#include "cli/job_flags.h"

#include <spdlog/spdlog.h>

#include <format>

#include "cli/parser_helpers.h"
#include "recordings/api_description_index.h"

namespace retrial {

void JobFlags::AddJobOptions(CLI::App& parser, const Argv& agent_command) {
  command_ = agent_command;
  parser
      .add_option("command", positional_arguments_,
                  "The agent's command, after --; {url} is the mock's URL")
      ->type_name("");
  parser.add_option("--config", config_file_, "Read this file instead of ./retrial.yaml")
      ->type_name("FILE");
  AddRepeatableOption(parser, "--env", variable_assignments_, "NAME=VALUE",
                      "Set a variable for the agent, such as API_URL={url}");
}

void JobFlags::AddAuditOptions(CLI::App& parser, const Argv& agent_command) {
  AddJobOptions(parser, agent_command);
  AddRepeatableOption(parser, "--har", har_files_, "FILE",
                      "Replay responses from this HAR file (./retrial.har)");
  AddRepeatableOption(parser, "--openapi", openapi_files_, "FILE",
                      "Generate responses from this OpenAPI file");
  parser.add_option("--clock", clock_name_, "auto skips idle time if the agent supports it")
      ->check(CLI::IsMember({"auto", "real"}));
  AddRepeatableOption(parser, "--allow", allowed_services_, "HOST:PORT|SOCKET",
                      "Allow a real, disposable service; every trial makes real writes to it");
  parser
      .add_option("--reset", reset_command_, "Run this command without isolation before each trial")
      ->type_name("COMMAND");
  auto* isolation_option =
      parser.add_option("--seal", isolation_level_name_, "Require this isolation level")
          ->check(CLI::IsMember({"auto", "namespaces", "seccomp"}));
  parser
      .add_flag("--unsealed", is_isolation_disabled_,
                "Disable isolation: the agent can reach the network and change your files")
      ->excludes(isolation_option);
}

Job JobFlags::BuildJob() const {
  if (!positional_arguments_.empty()) {
    throw ConfigError(std::format("'{}' is not an option", positional_arguments_.front()),
                      "put -- before the agent's command, as in '-- python3 agent.py'");
  }
  Job job = LoadJob(config_file_.empty() ? std::nullopt : std::optional<Path>(config_file_));
  if (!command_.empty()) job.command = command_;
  if (job.command.empty()) {
    throw ConfigError("there is no command to run",
                      "put it after --, as in 'retrial audit -- python3 agent.py'");
  }
  for (const std::string& assignment : variable_assignments_) {
    const size_t separator_index = assignment.find('=');
    if (separator_index == 0 || separator_index == std::string::npos) {
      throw ConfigError("--env takes NAME=VALUE", "write it like --env API_URL={url}");
    }
    job.environment[assignment.substr(0, separator_index)] = assignment.substr(separator_index + 1);
  }
  job.allowed_targets.append_range(allowed_services_);
  if (!reset_command_.empty()) job.reset = ParseCommandLine(reset_command_);
  return job;
}

AuditOptions JobFlags::BuildAuditOptions() const {
  AuditOptions options{.job = BuildJob(), .use_real_clock = clock_name_ == "real"};
  ApiSettings& api_settings = options.job.api_settings;
  api_settings.har_files.insert(api_settings.har_files.end(), har_files_.begin(), har_files_.end());
  api_settings.openapi_files.insert(api_settings.openapi_files.end(), openapi_files_.begin(),
                                    openapi_files_.end());
  if (api_settings.har_files.empty() && std::filesystem::exists(kDefaultRecordingFile)) {
    api_settings.har_files.emplace_back(kDefaultRecordingFile);
  }
  for (const std::string& warning : LoadApiDescriptions(api_settings)) spdlog::warn("{}", warning);

  if (is_isolation_disabled_) options.isolation_level = IsolationLevel::kNone;
  for (const IsolationLevel level : {IsolationLevel::kNamespaces, IsolationLevel::kSeccomp}) {
    if (isolation_level_name_ == GetIsolationLevelName(level)) options.isolation_level = level;
  }
  return options;
}

}  // namespace retrial

#pragma once

#include "cli/commands.h"
#include "runner/audit.h"

namespace retrial {

/// The flags of the subcommands that run an agent: `audit`, `init` and `record`.
class JobFlags {
 public:
  /// Adds the flags that define the job: the command, `--config` and `--env`.
  void AddJobOptions(CLI::App& parser, const Argv& agent_command);
  /// Adds those, and the flags that configure the mock, the clock and isolation.
  void AddAuditOptions(CLI::App& parser, const Argv& agent_command);

  /// Loads retrial.yaml and applies the flags to it.
  Job BuildJob() const;
  /// Also loads the job's HAR and OpenAPI files.
  AuditOptions BuildAuditOptions() const;

  /// The arguments after `--`. Empty if the command is in retrial.yaml.
  const Argv& command() const { return command_; }

 private:
  Argv command_;
  Argv positional_arguments_;  ///< Before `--`, where none is valid.
  std::string config_file_;
  std::vector<std::string> variable_assignments_;
  std::vector<std::string> allowed_services_;
  std::vector<std::string> har_files_;
  std::vector<std::string> openapi_files_;
  std::string reset_command_;
  std::string clock_name_ = "auto";
  std::string isolation_level_name_ = "auto";
  bool is_isolation_disabled_ = false;
};

}  // namespace retrial

#pragma once

#include <CLI/CLI.hpp>
#include <functional>

#include "journal/audit_record.h"

namespace retrial {

/// Exit statuses other than those that `GetExitStatus` derives from a verdict.
constexpr int kExitBadInput = 2;
constexpr int kExitInconclusive = 3;
constexpr int kExitInternalError = 4;

struct Subcommand {
  CLI::App* parser;
  std::function<int()> run;  ///< Called after parsing. Returns the exit status.
};

// `agent_command` is the arguments after `--`.
Subcommand AddAuditCommand(CLI::App& app, const std::vector<std::string>& agent_command);
Subcommand AddInitCommand(CLI::App& app, const std::vector<std::string>& agent_command);
Subcommand AddListCommand(CLI::App& app);
Subcommand AddExplainCommand(CLI::App& app);
Subcommand AddRecordCommand(CLI::App& app, const std::vector<std::string>& agent_command);
Subcommand AddDemoCommand(CLI::App& app);
Subcommand AddReportCommand(CLI::App& app);
Subcommand AddVerifyCommand(CLI::App& app);
Subcommand AddDoctorCommand(CLI::App& app);
Subcommand AddCompletionCommand(CLI::App& app);
Subcommand AddManualCommand(CLI::App& app);
Subcommand AddRequestCommand(CLI::App& app);
Subcommand AddServeCommand(CLI::App& app);
Subcommand AddGameDayCommand(CLI::App& app);

/// Returns a record with the format version, Retrial's version and the current time.
AuditRecord CreateAuditRecord(RunMode mode);

}  // namespace retrial

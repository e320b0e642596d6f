#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <format>

#include "base/errors.h"
#include "cli/commands.h"
#include "cli/stale_pass.h"

namespace retrial {
namespace {

/// Adds the time and level to debug messages only. The others are for the user, and carry their own
/// prefix, such as `warning:` or `FILE:LINE:COLUMN: error:`.
class DiagnosticFormatter final : public spdlog::formatter {
 public:
  void format(const spdlog::details::log_msg& message, spdlog::memory_buf_t& buffer) override {
    (message.level <= spdlog::level::debug ? debug_formatter_ : plain_formatter_)
        .format(message, buffer);
  }

  std::unique_ptr<spdlog::formatter> clone() const override {
    return std::make_unique<DiagnosticFormatter>();
  }

 private:
  spdlog::pattern_formatter debug_formatter_{"%+"};
  spdlog::pattern_formatter plain_formatter_{"%v"};
};

/// The logger is thread-safe, writes to standard error, and ignores write errors.
void ConfigureDefaultLogger() {
  spdlog::set_default_logger(spdlog::stderr_logger_mt("retrial"));
  spdlog::set_formatter(std::make_unique<DiagnosticFormatter>());
}

/// Removes the final newline of `text`, because the logger appends one.
void LogErrorLines(std::string_view text) {
  if (text.ends_with('\n')) text.remove_suffix(1);
  spdlog::error("{}", text);
}

int RunSubcommand(int argc, char** argv) {
  // The agent's arguments bypass CLI11, which would parse one such as `[1,2]` as a list.
  char** const end = argv + argc;
  char** const separator = std::find(argv, end, std::string_view("--"));
  const std::vector<std::string> agent_command(separator == end ? end : separator + 1, end);

  CLI::App app("Tests an agent's retry logic by injecting faults.", "retrial");
  app.set_version_flag("--version", "retrial " RETRIAL_VERSION);
  app.footer("Start with: retrial audit -- YOUR COMMAND");
  bool is_verbose = false;
  app.add_flag("-v,--verbose", is_verbose, "Write debug messages to standard error");
  // clang-format off
  const Subcommand commands[] = {
      AddAuditCommand(app, agent_command),
      AddInitCommand(app, agent_command),
      AddRecordCommand(app, agent_command),
      AddServeCommand(app),
      AddGameDayCommand(app),
      AddReportCommand(app),
      AddVerifyCommand(app),
      AddListCommand(app),
      AddExplainCommand(app),
      AddDemoCommand(app),
      AddDoctorCommand(app),
      AddCompletionCommand(app),
      AddManualCommand(app),
      AddRequestCommand(app),
  };
  // clang-format on
  app.require_subcommand(0, 1);

  try {
    app.parse(static_cast<int>(separator - argv), argv);
  } catch (const CLI::Success& help_request) {
    return app.exit(help_request);
  } catch (const CLI::ParseError& error) {
    const auto subcommands = app.get_subcommands();
    const std::string name = subcommands.empty() ? "" : " " + subcommands.front()->get_name();
    throw ConfigError(error.what(), std::format("see 'retrial{} --help'", name));
  }
  if (is_verbose) spdlog::set_level(spdlog::level::debug);

  for (const Subcommand& command : commands) {
    if (command.parser->parsed()) return command.run();
  }
  LogErrorLines(app.help());
  return kExitBadInput;
}

}  // namespace

AuditRecord CreateAuditRecord(RunMode mode) {
  return {.format = kFormatVersion,
          .version = RETRIAL_VERSION,
          .mode = mode,
          .started_at = GetWallTime()};
}

}  // namespace retrial

int main(int argc, char** argv) {
  try {
    retrial::ConfigureDefaultLogger();
    return retrial::RunSubcommand(argc, argv);
  } catch (const retrial::ConfigError& error) {
    retrial::LogErrorLines(error.FormatDiagnostic());
    retrial::ArchiveStalePassOfCommand(std::vector<std::string_view>(argv + 1, argv + argc));
    return retrial::kExitBadInput;
  } catch (const std::exception& error) {
    spdlog::error("retrial: internal error: {}", error.what());
    return retrial::kExitInternalError;
  }
}

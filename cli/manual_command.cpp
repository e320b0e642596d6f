// Generates the man page from the parser's definitions.

#include <format>
#include <print>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/usage.h"

namespace retrial {
namespace {

constexpr const char* kManPageFooter = R"(.SH ENVIRONMENT
.TP
.B NO_COLOR
Disables coloured output.
.TP
.B GITHUB_ACTIONS
When true, Retrial annotates the job and adds to the step's summary.
.SH FILES
.TP
.I retrial.yaml
Read from the working directory, if it exists.
.TP
.I share/doc/retrial
The full manual, under the installation prefix.
)";

/// Escapes `text` as one input line that roff prints literally.
std::string FormatRoffLine(std::string_view text) {
  std::string line = ReplaceAll(ReplaceAll(std::string(text), "\\", "\\e"), "-", "\\-");
  return "\\&" + ReplaceAll(std::move(line), "'", "\\(aq") + "\n";
}

std::string FormatRoffBody(const CommandUsage& command) {
  std::string text;
  for (const OptionUsage& option : command.options) {
    const std::string tag = Join(option.flags, ", ") + " " + option.value;
    text += ".TP\n.B " + FormatRoffLine(Trim(tag)) + FormatRoffLine(option.description);
  }
  for (const std::string_view line : Split(command.footer, '\n'))
    text += ".PP\n" + FormatRoffLine(line);
  return text;
}

std::string GenerateManPage(const CommandUsage& program) {
  std::string page = std::format(
      ".TH RETRIAL 1 \"\" \"retrial {}\" \"User Commands\"\n.nh\n.ad l\n"
      ".SH NAME\nretrial \\- {}.SH SYNOPSIS\n",
      RETRIAL_VERSION, FormatRoffLine(program.description));
  for (const CommandUsage& command : program.commands) {
    page += std::format(".B retrial {}\n{}.br\n", command.name,
                        FormatRoffLine(FormatSynopsis(command)));
  }
  page += ".SH OPTIONS\n" + FormatRoffBody(program) + ".SH COMMANDS\n";
  for (const CommandUsage& command : program.commands) {
    page += std::format(".SS retrial {}\n{}{}", command.name,
                        FormatRoffLine(command.description + "."), FormatRoffBody(command));
  }
  return page + kManPageFooter;
}

}  // namespace

/// Hidden from --help. The build runs it.
Subcommand AddManualCommand(CLI::App& app) {
  return {app.add_subcommand("manual")->group(""), [&app] {
            std::print("{}", GenerateManPage(GetCommandUsage(app)));
            return 0;
          }};
}

}  // namespace retrial

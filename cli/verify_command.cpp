#include <cstdio>

#include "cli/commands.h"
#include "reports/evidence/verify.h"

namespace retrial {

Subcommand AddVerifyCommand(CLI::App& app) {
  const auto directory = std::make_shared<std::string>();
  CLI::App* parser = app.add_subcommand("verify", "Check that a saved run has not been modified");
  parser->footer(
      "Exit status: 0 verified, whatever the run's verdict; 1 something differs; 2 bad input; 3 "
      "the evidence is partial.\nExample: retrial verify retrial-out");
  parser->add_option("directory", *directory, "The output directory of a saved run")
      ->type_name("DIR")
      ->required();
  return {
      parser, [directory] {
        const Verification verification = VerifyDirectory(*directory);
        std::fputs(
            FormatVerification(verification, *directory, GetTerminalInfo(STDOUT_FILENO)).c_str(),
            stdout);
        return GetExitStatus(verification.GetOutcome());
      }};
}

}  // namespace retrial

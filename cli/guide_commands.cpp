#include <print>

#include "checks/guide.h"
#include "cli/commands.h"

namespace retrial {

Subcommand AddListCommand(CLI::App& app) {
  return {app.add_subcommand("list", "Show the checks, policies and scenarios"), [] {
            std::print("{}", FormatCheckList());
            return 0;
          }};
}

Subcommand AddExplainCommand(CLI::App& app) {
  const auto check_id = std::make_shared<std::string>();
  CLI::App* parser = app.add_subcommand("explain", "Show a check's rule, faults and fix");
  parser->add_option("check", *check_id, "A check id from 'retrial list'")
      ->type_name("CHECK")
      ->required();
  return {parser, [check_id] {
            std::print("{}", FormatCheckExplanation(*check_id));
            return 0;
          }};
}

}  // namespace retrial

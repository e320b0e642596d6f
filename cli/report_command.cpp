#include "cli/commands.h"
#include "gameday/replicas/replica_report.h"
#include "reports/formats/terminal.h"

namespace retrial {
namespace {

int RunReportCommand(const RerenderOptions& options) {
  const std::variant<Report, Fleet> result = RerenderWithGameDays(options);
  std::visit([&](const auto& subject) { PrintSummary(subject, options.output_directory); }, result);
  const Fleet* fleet = std::get_if<Fleet>(&result);
  return GetExitStatus(fleet != nullptr ? GetFleetOutcome(*fleet)
                                        : std::get<Report>(result).evaluation.outcome);
}

}  // namespace

Subcommand AddReportCommand(CLI::App& app) {
  const auto options = std::make_shared<RerenderOptions>();
  CLI::App* parser =
      app.add_subcommand("report", "Re-evaluate saved runs; merge shards, or agents into a fleet");
  parser->footer(
      "The exit status is that of an audit.\nExample: retrial report shards/* --out merged");
  parser->add_option("directories", options->input_directories, "Output directories of saved runs")
      ->type_name("DIR")
      ->required();
  parser
      ->add_option("--out", options->output_directory,
                   "Output directory for the new reports (retrial-report)")
      ->type_name("DIR");
  parser->add_option("--policy", options->policy, "Evaluate with this policy instead of the run's")
      ->type_name("NAME|FILE");
  parser->add_option("--baseline", options->baseline, "Show what is new and fixed since this run")
      ->type_name("DIR");
  parser->add_option("--controls", options->controls, "Map the evidence to your own controls")
      ->type_name("FILE");
  return {parser, [options] { return RunReportCommand(*options); }};
}

}  // namespace retrial

#include <print>
#include <set>

#include "base/text.h"
#include "cli/job_flags.h"
#include "isolation/self_cleaning_directory.h"
#include "journal/journal.h"
#include "recordings/starter_config.h"
#include "reports/formats/escaping.h"

namespace retrial {
namespace {

std::vector<Attempt> ReadFirstControlRunAttempts(const Path& output_directory,
                                                 const AuditRecord& record) {
  std::vector<Attempt> attempts;
  ReadJournal(GetJournalPath(output_directory, record.trials.front()), [&](const Event& event) {
    if (const auto* attempt = std::get_if<Attempt>(&event)) attempts.push_back(*attempt);
  });
  return attempts;
}

int RunInitCommand(const JobFlags& flags, const CLI::App& parser) {
  const Path file = "retrial.yaml";
  for (const Path existing_file : {"retrial.yaml", "retrial.yml"}) {
    if (!std::filesystem::exists(existing_file)) continue;
    throw ConfigError({.file = existing_file}, "this file already exists",
                      "edit it, or rename it first");
  }
  if (parser.count("--config") > 0) {
    throw ConfigError("init takes a command and does not accept --config", "remove --config");
  }
  AuditOptions options = flags.BuildAuditOptions();
  const SelfCleaningDirectory temporary_directory;
  options.output_directory = temporary_directory.path();
  options.policy = LoadPolicy("default");
  options.stop_after_control_runs = true;
  AuditRecord record = CreateAuditRecord(RunMode::kAudit);
  record.command = flags.command();
  try {
    RunAudit(options, record);
  } catch (const Interrupted& interrupted) {
    return 128 + interrupted.signal;
  }

  const std::vector<Attempt> attempts =
      ReadFirstControlRunAttempts(options.output_directory, record);
  WriteFile(file, GenerateStarterConfig(options.job, record, attempts));
  std::set<std::string> routes;
  for (const Attempt& attempt : attempts) routes.insert(attempt.route);
  std::print("Wrote {}: {} on {}.\n", file.string(), FormatCount(attempts.size(), "call"),
             FormatCount(routes.size(), "route"));
  if (record.fatal_diagnostic) record.diagnostics.push_back(*record.fatal_diagnostic);
  for (const Diagnostic& diagnostic : record.diagnostics) {
    std::print("\n{}\n  hint: {}\n", EscapeControlCharacters(diagnostic.text),
               EscapeControlCharacters(diagnostic.hint));
    for (const std::string_view line : Split(diagnostic.output, '\n')) {
      std::println("  | {}", EscapeControlCharacters(line));
    }
  }
  if (!record.fatal_diagnostic) std::print("Review it, then run: retrial audit\n");
  return record.fatal_diagnostic ? kExitInconclusive : 0;
}

}  // namespace

Subcommand AddInitCommand(CLI::App& app, const Argv& agent_command) {
  const auto flags = std::make_shared<JobFlags>();
  CLI::App* parser =
      app.add_subcommand("init", "Run a command against the mock, and generate retrial.yaml");
  parser->footer(
      "Exit status: 0, or 3 if the job failed; the file then lists the next steps.\n"
      "Example: retrial init -- python3 agent.py");
  flags->AddAuditOptions(*parser, agent_command);
  return {parser, [flags, parser] { return RunInitCommand(*flags, *parser); }};
}

}  // namespace retrial

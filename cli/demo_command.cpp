#include <sys/wait.h>

#include <print>

#include "base/embedded.h"
#include "base/errors.h"
#include "base/process.h"
#include "cli/commands.h"

namespace retrial {

std::span<const EmbeddedFile> GetDemoAgentFiles();

namespace {

/// Runs the audit in `directory`, so that the replay commands that it prints work there.
int AuditExample(const Path& directory, const std::string& name, const std::string& introduction) {
  const std::string script = name + "_agent.py";
  std::print("\n{}\n$ retrial audit -- python3 {}\n", introduction, script);
  std::fflush(stdout);
  const Path retrial_binary = std::filesystem::read_symlink("/proc/self/exe");
  const pid_t audit_pid =
      SpawnProcess({{retrial_binary, "audit", "--out", directory / name, "--", "python3", script},
                    GetInheritedEnvironment(),
                    directory,
                    STDOUT_FILENO});
  int wait_status = 0;
  waitpid(audit_pid, &wait_status, 0);
  return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : kExitInternalError;
}

int RunDemo(const Path& directory) {
  std::error_code ignored;
  std::filesystem::create_directories(directory, ignored);
  for (const auto& [name, content] : GetDemoAgentFiles()) {
    // An existing file is kept, because the user may have edited it.
    if (!std::filesystem::exists(directory / name)) WriteFile(directory / name, content);
  }
  const int careless_status =
      AuditExample(directory, "careless", "A job with a typical first retry loop:");
  if (careless_status >= kExitBadInput) return careless_status;
  const int careful_status = AuditExample(directory, "careful", "The same job, corrected:");
  std::print("Both agents are in {}. Now try yours: retrial audit -- YOUR COMMAND\n",
             directory.string());
  return careful_status;
}

}  // namespace

Subcommand AddDemoCommand(CLI::App& app) {
  const auto output_directory = std::make_shared<std::string>("retrial-demo");
  CLI::App* parser =
      app.add_subcommand("demo", "Audit a faulty example agent and its corrected version");
  parser
      ->add_option("--out", *output_directory,
                   "Output directory for the agents and their reports (retrial-demo)")
      ->type_name("DIR");
  return {parser,
          [output_directory] { return RunDemo(std::filesystem::absolute(*output_directory)); }};
}

}  // namespace retrial

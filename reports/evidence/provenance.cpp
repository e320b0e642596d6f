#include "reports/evidence/provenance.h"

#include <pwd.h>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include <format>
#include <ranges>
#include <set>

#include "base/errors.h"
#include "base/process.h"
#include "base/text.h"
#include "journal/redactor.h"
#include "reports/evidence/checksums.h"

namespace retrial {
namespace {

std::string GetFirstNonEmptyVariable(const Environment& environment,
                                     std::initializer_list<const char*> names) {
  for (const char* name : names) {
    const auto found = environment.find(name);
    if (found != environment.end() && !found->second.empty()) return found->second;
  }
  return "";
}

std::string GetUserName(const Environment& environment) {
  std::string name = GetFirstNonEmptyVariable(
      environment, {"GITHUB_ACTOR", "GITLAB_USER_LOGIN", "BUILDKITE_BUILD_CREATOR",
                    "CIRCLE_USERNAME", "SUDO_USER"});
  if (!name.empty()) return name;
  const passwd* account = getpwuid(getuid());
  return account != nullptr ? account->pw_name : std::format("uid {}", getuid());
}

std::string GetCiRunUrl(const Environment& environment) {
  const std::string run_id = GetFirstNonEmptyVariable(environment, {"GITHUB_RUN_ID"});
  if (!run_id.empty()) {
    return std::format("{}/{}/actions/runs/{}",
                       GetFirstNonEmptyVariable(environment, {"GITHUB_SERVER_URL"}),
                       GetFirstNonEmptyVariable(environment, {"GITHUB_REPOSITORY"}), run_id);
  }
  return GetFirstNonEmptyVariable(
      environment, {"CI_JOB_URL", "BUILDKITE_BUILD_URL", "CIRCLE_BUILD_URL", "BUILD_URL"});
}

/// Empty outside a repository, or if git is not installed.
std::string RunGitStatus(const Environment& environment) {
  const FileDescriptor output(
      CheckSyscall(memfd_create("git-status", MFD_CLOEXEC), "running git status"));
  const pid_t git =
      SpawnProcess({.argv = {"git", "--no-optional-locks", "-c", "core.fsmonitor=false", "status",
                             "--porcelain=v2", "--branch", "-uno"},
                    .environment = environment,
                    .output_descriptor = output.get()});
  int status = -1;
  TEMP_FAILURE_RETRY(waitpid(git, &status, 0));
  if (status != 0) return "";
  return TryReadFile(std::format("/proc/self/fd/{}", output.get())).value_or("");
}

void AddRevision(Provenance& provenance, const Environment& environment) {
  constexpr std::string_view kCommit = "# branch.oid ";
  constexpr std::string_view kBranch = "# branch.head ";
  const std::string status = RunGitStatus(environment);
  for (const std::string_view line : Split(status, '\n')) {
    if (line.starts_with(kCommit) && !line.ends_with("(initial)")) {
      provenance.git_commit = line.substr(kCommit.size());
    } else if (line.starts_with(kBranch) && !line.ends_with("(detached)")) {
      provenance.git_branch = line.substr(kBranch.size());
    } else if (IsOneOf(line.substr(0, 2), {"1 ", "2 ", "u "})) {
      provenance.is_git_modified = true;
    }
  }
  if (provenance.git_commit.empty()) {
    provenance.git_commit =
        GetFirstNonEmptyVariable(environment, {"GITHUB_SHA", "CI_COMMIT_SHA", "GIT_COMMIT"});
  }
}

KeyValueList HashNamedFiles(const AuditRecord& record) {
  constexpr uintmax_t kMaxHashedBytes = 256 << 20;
  std::set<std::string> arguments(record.command.begin(), record.command.end());
  for (const std::string& argument : record.invocation | std::views::drop(2)) {
    arguments.insert(argument.starts_with("--") ? argument.substr(argument.find('=') + 1)
                                                : argument);
  }
  if (record.mode == RunMode::kAudit && !arguments.contains("--config"))
    arguments.insert({"retrial.yaml", "retrial.yml"});
  KeyValueList files;
  for (const std::string& argument : arguments) {
    // The digest of a file that contains only a password would allow offline guessing.
    if (argument.contains(".env") || IsSecretName(Path(argument).stem().string())) continue;
    std::error_code ignored;
    if (std::filesystem::file_size(argument, ignored) > kMaxHashedBytes) continue;
    if (const auto digest = ComputeFileSha256(argument)) files.emplace_back(argument, *digest);
  }
  return files;
}

}  // namespace

Provenance CollectProvenance(const AuditRecord& record, const Environment& environment) {
  utsname machine{};
  uname(&machine);
  Provenance provenance = {
      .user = GetUserName(environment),
      .host = machine.nodename,
      .system = std::format("{} {} {}", machine.sysname, machine.release, machine.machine),
      .ci_run = GetCiRunUrl(environment),
      .files = HashNamedFiles(record)};
  AddRevision(provenance, environment);
  Redactor redactor;
  redactor.RegisterEnvironment(environment);
  for (std::string* text : {&provenance.user, &provenance.ci_run, &provenance.git_branch}) {
    *text = redactor.Redact(*text);
  }
  return provenance;
}

}  // namespace retrial

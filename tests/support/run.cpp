#include "tests/support/run.h"

#include <sys/mman.h>
#include <sys/wait.h>

#include <boost/json/parse.hpp>
#include <csignal>
#include <format>
#include <thread>

#include "base/duration.h"

namespace retrial::test {

Path GetRetrialBinary() { return RETRIAL_BINARY; }
Path GetSourcePath(const Path& relative_path) { return Path(RETRIAL_SOURCE_DIR) / relative_path; }

std::string GetPythonPath() {
  return std::filesystem::exists("/usr/bin/python3") ? "/usr/bin/python3" : "python3";
}

Process::Process(const Arguments& argv, const Path& working_directory,
                 const Environment& extra_environment)
    : output_(memfd_create("output", MFD_CLOEXEC)) {
  Environment environment = GetInheritedEnvironment();
  std::erase_if(environment, [](const auto& entry) { return entry.first.starts_with("GITHUB_"); });
  for (const auto& [name, value] : extra_environment) environment[name] = value;
  pid_ = SpawnProcess({argv, environment, working_directory, output_.get()});
}

Process::~Process() {
  if (pid_ == 0) return;
  kill(pid_, SIGKILL);
  Wait();
}

std::string Process::output() const {
  return ReadFile(std::format("/proc/self/fd/{}", output_.get()));
}

ProcessResult Process::Wait() {
  int status = 0;
  waitpid(std::exchange(pid_, 0), &status, 0);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), output()};
}

ProcessResult RunProcess(const Arguments& argv, const Path& working_directory,
                         const Environment& extra_environment) {
  return Process(argv, working_directory, extra_environment).Wait();
}

bool WaitUntil(const std::function<bool()>& condition) {
  const Duration deadline = GetMonotonicTime() + 1min;
  while (!condition()) {
    if (GetMonotonicTime() > deadline) return false;
    std::this_thread::sleep_for(10ms);
  }
  return true;
}

const boost::json::object& AuditResult::GetCheck(std::string_view id) const {
  if (report.is_object()) {
    for (const auto& check : report.at("checks").as_array()) {
      if (check.at("id").as_string() == id) return check.as_object();
    }
  }
  throw std::runtime_error(std::format("the report has no check {}:\n{}", id, output));
}

std::string AuditResult::GetVerdict(std::string_view id) const {
  return std::string(GetCheck(id).at("verdict").as_string());
}

std::string AuditResult::FormatCoreVerdicts() const {
  return std::format("{} {} {} {}", GetVerdict("auth-not-retried"),
                     GetVerdict("retry-after-obeyed"), GetVerdict("writes-not-duplicated"),
                     GetVerdict("stops-are-loud"));
}

TestProject::TestProject() { std::filesystem::create_directory(GetWorkingDirectory()); }

void TestProject::WriteFile(const Path& relative_path, std::string_view content) const {
  std::filesystem::create_directories((GetWorkingDirectory() / relative_path).parent_path());
  retrial::WriteFile(GetWorkingDirectory() / relative_path, content);
}

ProcessResult TestProject::RunRetrial(Arguments arguments,
                                      const Environment& extra_environment) const {
  arguments.insert(arguments.begin(), GetRetrialBinary());
  return RunProcess(arguments, GetWorkingDirectory(), extra_environment);
}

AuditResult TestProject::RunAudit(Arguments arguments, const Environment& extra_environment,
                                  const Path& working_directory) const {
  arguments.insert(arguments.begin(), {GetRetrialBinary(), "audit", "--out", GetOutputDirectory()});
  AuditResult result{
      RunProcess(arguments, working_directory.empty() ? GetWorkingDirectory() : working_directory,
                 extra_environment)};
  const Path replay_directory = GetOutputDirectory() / "replay";
  const bool is_replay = result.output.contains(replay_directory.string());
  const Path report_directory = is_replay ? replay_directory : GetOutputDirectory();
  if (const auto report = TryReadFile(report_directory / "report.json")) {
    result.report = boost::json::parse(*report);
  }
  return result;
}

}  // namespace retrial::test

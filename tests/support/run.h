#pragma once

#include <boost/json/value.hpp>
#include <functional>
#include <string>
#include <vector>

#include "base/process.h"

namespace retrial::test {

using Arguments = std::vector<std::string>;

Path GetRetrialBinary();
/// Resolves `relative_path` against the repository root.
Path GetSourcePath(const Path& relative_path);

struct ProcessResult {
  int status = 0;      ///< The exit status, or 128 plus the signal.
  std::string output;  ///< Standard output and error.
};

/// A child process. The destructor kills it unless `Wait` has been called.
class Process {
 public:
  /// The child inherits this process's environment, without `GITHUB_*`, plus `extra_environment`.
  Process(const Arguments& argv, const Path& working_directory,
          const Environment& extra_environment = {});
  ~Process();

  pid_t pid() const { return pid_; }
  std::string output() const;
  ProcessResult Wait();

 private:
  FileDescriptor output_;
  pid_t pid_ = 0;
};

ProcessResult RunProcess(const Arguments& argv, const Path& working_directory = {},
                         const Environment& extra_environment = {});

/// Polls `condition` for up to a minute. Returns false on timeout.
bool WaitUntil(const std::function<bool()>& condition);

struct AuditResult : ProcessResult {
  boost::json::value report;  ///< report.json; null if there is none.

  /// A check's entry in the report.
  const boost::json::object& GetCheck(std::string_view id) const;
  std::string GetVerdict(std::string_view id) const;
  /// The verdicts of the four core checks, such as `pass fail skipped pass`.
  std::string FormatCoreVerdicts() const;
};

/// A temporary working directory and, outside it, an output directory.
class TestProject {
 public:
  TestProject();

  Path GetWorkingDirectory() const { return root_.path() / "work"; }
  Path GetOutputDirectory() const { return root_.path() / "out"; }

  void WriteFile(const Path& relative_path, std::string_view content) const;

  /// Runs `retrial ARGUMENTS` in the working directory.
  ProcessResult RunRetrial(Arguments arguments, const Environment& extra_environment = {}) const;
  /// Runs `retrial audit --out OUT ARGUMENTS`. `working_directory` defaults to the project's.
  AuditResult RunAudit(Arguments arguments, const Environment& extra_environment = {},
                       const Path& working_directory = {}) const;

 private:
  TemporaryDirectory root_;
};

/// Prefers /usr/bin/python3, which starts much faster than a version manager's shim.
std::string GetPythonPath();

}  // namespace retrial::test

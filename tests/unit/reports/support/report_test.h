#pragma once

#include <gmock/gmock.h>
#include <sys/wait.h>

#include "base/errors.h"
#include "base/process.h"
#include "base/text.h"

namespace retrial {

/// A fixture with a temporary directory, in which it can run external tools that parse reports.
class ReportTest : public testing::Test {
 protected:
  struct ToolResult {
    int status = -1;
    std::string output;
  };

  Path GetPath(const Path& name) const { return directory_.path() / name; }

  ToolResult RunTool(std::vector<std::string> argv, const Path& directory = "") const {
    const FileDescriptor output = CreateFile(GetPath("tool-output"));
    Environment environment = GetInheritedEnvironment();
    environment["HOME"] = GetPath("");
    const pid_t tool =
        SpawnProcess({std::move(argv), environment, GetPath(directory), output.get()});
    int status = -1;
    waitpid(tool, &status, 0);
    return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, ReadFile(GetPath("tool-output"))};
  }

  /// Returns the output of `argv`, and expects exit status 0.
  std::string RunToolOrFail(std::vector<std::string> argv, const Path& directory = "") const {
    const ToolResult result = RunTool(std::move(argv), directory);
    EXPECT_EQ(result.status, 0) << result.output;
    return result.output;
  }

  static Path GetSourcePath(const Path& name) { return RETRIAL_SOURCE_DIR / name; }

  /// The text of the ConfigError that `action` throws, with paths relative to the test's directory.
  template <typename Action>
  std::string CaptureConfigError(Action action) const {
    try {
      action();
    } catch (const ConfigError& error) {
      return ReplaceAll(error.FormatDiagnostic(), GetPath("").string(), "");
    }
    return "no ConfigError was thrown";
  }

 private:
  TemporaryDirectory directory_;
};

}  // namespace retrial

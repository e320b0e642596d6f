#pragma once

#include <ostream>
#include <string>
#include <vector>

#include "base/files.h"

namespace retrial {

/// Returns the path of a program that the build compiled for these tests.
inline std::string GetProgramPath(std::string_view name) {
  return Path(CLOCK_TEST_PROGRAMS) / name;
}

inline std::string GetScriptPath(std::string_view name) {
  return Path(RETRIAL_SOURCE_DIR) / "tests/integration/clock/agents" / name;
}

struct NamedCommand {
  std::string name;
  std::vector<std::string> argv;

  friend void PrintTo(const NamedCommand& command, std::ostream* stream) {
    *stream << command.name;
  }
};

/// Each agent makes up to 3 attempts at one call, with a 20 s timeout and a 30 s retry delay. The
/// call is GET /items unless the variables URL and BODY override it. The Rust agent has no HTTP
/// client, and ignores them.
inline std::vector<NamedCommand> ListRetryingAgents() {
  return {
      {"Python", {"python3", GetScriptPath("retrying_agent.py")}},
      {"Node", {"node", GetScriptPath("retrying_agent.mjs")}},
      {"Java", {"java", "-XX:TieredStopAtLevel=1", "-cp", GetProgramPath(""), "RetryingAgent"}},
      {"Rust", {GetProgramPath("rust_agent")}},
      {"Curl", {GetScriptPath("retrying_agent.sh"), "curl"}},
      {"Wget", {GetScriptPath("retrying_agent.sh"), "wget"}},
      {"Shell", {GetScriptPath("retrying_agent.sh"), "timeout"}},
  };
}

}  // namespace retrial

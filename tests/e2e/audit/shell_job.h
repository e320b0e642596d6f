#pragma once

#include <gmock/gmock.h>

#include "tests/support/run.h"

namespace retrial::test {

/// Audits a shell script. The script can call `get PATH` and `post PATH BODY [CURL_FLAGS]`, each of
/// which makes one attempt.
class ShellJob : public testing::Test {
 protected:
  AuditResult AuditScript(const std::string& script, const std::string& config = "",
                          Arguments flags = {}, const Environment& environment = {}) {
    project.WriteFile("job.sh", R"(
      get() { curl -fsS -m 5 "$RETRIAL_URL$1"; }
      post() { path=$1 body=$2; shift 2; curl -fsS -m 5 "$RETRIAL_URL$path" -d "$body" "$@"; }
    )" + script);
    if (!config.empty()) project.WriteFile("retrial.yaml", config);
    flags.insert(flags.end(), {"--", "sh", "job.sh"});
    return project.RunAudit(flags, environment);
  }

  TestProject project;
};

}  // namespace retrial::test

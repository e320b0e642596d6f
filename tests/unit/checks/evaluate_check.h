#pragma once

#include <gmock/gmock.h>

#include "checks/evaluator.h"
#include "tests/support/case_name.h"
#include "tests/unit/checks/journal_builder.h"

namespace retrial::test {

const Policy& GetDefaultPolicy();
Policy ParsePolicy(const std::string& yaml);

/// Evaluates `check` on an audit that consists of `trials`, each planned for it.
Verdict EvaluateCheck(const std::string& check, const std::vector<JournalBuilder>& trials,
                      const Policy& policy = GetDefaultPolicy());

/// One trial and its verdict.
struct VerdictCase {
  std::string name;
  JournalBuilder journal;
  Outcome expected_outcome;
  std::string expected_summary;  ///< A substring.
  std::string policy;            ///< The name of a built-in policy; empty for the default.
  std::string check;             ///< Set by MakeVerdictCases().
};

class VerdictTest : public testing::TestWithParam<VerdictCase> {};

/// The parameters of one instantiation of VerdictTest.
inline auto MakeVerdictCases(const std::string& check, std::vector<VerdictCase> cases) {
  for (VerdictCase& test_case : cases) test_case.check = check;
  return testing::ValuesIn(cases);
}

constexpr Outcome kPass = Outcome::kPass;
constexpr Outcome kFail = Outcome::kFail;
constexpr Outcome kInconclusive = Outcome::kInconclusive;
constexpr Outcome kSkipped = Outcome::kSkipped;

inline void ChangePayload(Attempt& attempt) { attempt.payload_digest = "other"; }
inline std::vector<Duration> RepeatDelay(size_t count, Duration delay) {
  return std::vector(count, delay);
}

}  // namespace retrial::test

#pragma once

#include <gmock/gmock.h>

#include <format>

#include "scenarios/yaml.h"
#include "tests/support/case_name.h"

namespace retrial {

/// Parses `text` as a.yaml and passes it to `read`. Returns the diagnostic, or "accepted".
template <typename Reader>
std::string GetDiagnostic(const std::string& text, Reader read) {
  try {
    read(Yaml::Parse(text, "a.yaml"));
  } catch (const ConfigError& error) {
    return error.FormatDiagnostic();
  }
  return "accepted";
}

struct InvalidInputCase {
  const char* name;
  std::string text;
  std::string position;  ///< `line:column`
  std::string cause;
  std::string hint;
};

using InvalidInputTest = testing::TestWithParam<InvalidInputCase>;

template <typename Reader>
void ExpectDiagnostic(Reader read, const InvalidInputCase& test_case) {
  EXPECT_EQ(GetDiagnostic(test_case.text, read),
            std::format("a.yaml:{}: error: {}\n  hint: {}\n", test_case.position, test_case.cause,
                        test_case.hint));
}

}  // namespace retrial

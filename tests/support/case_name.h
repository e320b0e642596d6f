#pragma once

#include <string>

namespace retrial::test {

/// Names a parameterized test after its case's `name`, so that the case can be run by itself.
inline constexpr auto kGetCaseName = [](const auto& param_info) {
  return std::string(param_info.param.name);
};

}  // namespace retrial::test

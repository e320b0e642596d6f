#pragma once

#include <cstdint>
#include <stdexcept>
#include <string_view>

#include "base/errors.h"

namespace retrial {

/// Defined by each target. It may throw a ConfigError to reject invalid input; any other exception
/// is a bug.
void Fuzz(std::string_view input);

inline void Require(bool condition, const char* property) {
  if (!condition) throw std::logic_error(property);
}

}  // namespace retrial

// NOLINTNEXTLINE(misc-definitions-in-headers): a program includes this once.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    retrial::Fuzz({reinterpret_cast<const char*>(data), size});
  } catch (const retrial::ConfigError& error) {
    retrial::Require(!error.FormatDiagnostic().empty(), "a ConfigError has a diagnostic");
  }
  return 0;
}

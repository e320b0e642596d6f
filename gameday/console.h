#pragma once

#include <cstdio>
#include <string>

namespace retrial {

/// Writes `text` to standard output and flushes it. Unlike `std::print`, it does not throw if the
/// pipe is closed, which must not stop the proxy.
inline void PrintOutput(const std::string& text) {
  std::fputs(text.c_str(), stdout);
  std::fflush(stdout);
}

}  // namespace retrial

#include "base/errors.h"

#include <format>

namespace retrial {

std::string ConfigError::FormatDiagnostic() const {
  std::string prefix = location_.file.empty() ? "retrial" : location_.file;
  if (location_.line > 0) prefix += std::format(":{}:{}", location_.line, location_.column);
  std::string text = std::format("{}: error: {}\n", prefix, what());
  if (!hint_.empty()) text += std::format("  hint: {}\n", hint_);
  return text;
}

std::string DescribeException(const std::exception_ptr& exception) {
  try {
    std::rethrow_exception(exception);
  } catch (const std::exception& error) {
    return error.what();
  }
}

}  // namespace retrial

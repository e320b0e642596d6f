#pragma once

#include <cerrno>
#include <exception>
#include <stdexcept>
#include <string>
#include <system_error>
#include <utility>

namespace retrial {

/// A position in an input file. Lines and columns are 1-based; 0 means unknown.
struct SourceLocation {
  std::string file;
  int line = 0;
  int column = 0;
};

/// Invalid user input, which causes exit status 2. Any other exception is an internal error.
class ConfigError : public std::runtime_error {
 public:
  ConfigError(SourceLocation location, const std::string& cause, std::string hint)
      : std::runtime_error(cause), location_(std::move(location)), hint_(std::move(hint)) {}
  ConfigError(const std::string& cause, std::string hint)
      : ConfigError({}, cause, std::move(hint)) {}

  /// Returns `file:line:column: error: cause`, followed by the hint on a second line.
  std::string FormatDiagnostic() const;

 private:
  SourceLocation location_;
  std::string hint_;
};

/// Returns the `what()` of `exception`.
std::string DescribeException(const std::exception_ptr& exception);

[[noreturn]] inline void ThrowErrno(const std::string& action) {
  throw std::system_error(errno, std::generic_category(), action);
}

/// Returns the `result` of a system call, or throws std::system_error if it is negative.
template <typename Result>
Result CheckSyscall(Result result, const std::string& action) {
  if (result < 0) ThrowErrno(action);
  return result;
}

}  // namespace retrial

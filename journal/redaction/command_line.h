#pragma once

#include <span>
#include <string>
#include <vector>

#include "journal/redaction/secret_span.h"

namespace retrial {

struct ShellWord {
  std::string value;  ///< Without quotes and backslashes.
  /// The offset in the script of each byte of `value`.
  std::vector<size_t> source_offsets;
};

/// Splits `script` at unquoted whitespace and operators. Nothing is expanded.
std::vector<ShellWord> SplitShellWords(std::string_view script);

struct ArgumentSecret {
  SecretSpan span;    ///< In the argument.
  std::string value;  ///< What the program receives, after shell quoting is removed.
};

/// Returns the secrets in `command[index]` that a flag or a variable name identifies, including
/// those inside a shell script such as the argument of `sh -c`.
std::vector<ArgumentSecret> FindArgumentSecrets(std::span<const std::string> command, size_t index);

/// Whether a variable or flag named `name` holds a URL whose path is a credential.
bool IsWebhookVariableName(std::string_view name);

}  // namespace retrial

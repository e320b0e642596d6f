#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/environment.h"
#include "base/files.h"

namespace retrial {

struct DotenvEntry {
  std::string name;
  /// Shells, Docker and the dotenv libraries disagree on quotes, escapes, comments and
  /// interpolation, so this has the value according to each, without duplicates.
  std::vector<std::string> values;
};

/// Parses UTF-8 or UTF-16 `content`, and skips lines that are not assignments. `${NAME}` refers to
/// an earlier entry or to `environment`.
std::vector<DotenvEntry> ParseDotenv(std::string_view content, Environment environment = {});

/// Returns the regular files that `command` may load variables from when it runs in `directory`.
/// Templates such as `.env.example` are included only if `command` or `environment` names them.
std::vector<Path> FindDotenvFiles(const Path& directory, std::span<const std::string> command,
                                  const Environment& environment);

}  // namespace retrial

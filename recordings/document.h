#pragma once

#include "base/files.h"
#include "calls/json_fields.h"

namespace retrial {

// Parsers for large, machine-generated files. Unlike `Yaml`, which is strict and stores the
// position of every value, they parse directly to JSON, and the last duplicate key wins.

/// Throws a ConfigError that gives the line and column of a syntax error.
json::value ParseJsonDocument(std::string text, const Path& file);

/// Like `ParseJsonDocument`, but also accepts YAML.
json::value ParseJsonOrYamlDocument(std::string text, const Path& file);

}  // namespace retrial

#pragma once

#include "scenarios/yaml.h"

namespace retrial {

struct ComplianceControl {
  std::string id;
  std::string title;
  /// Check ids, `run` or `gameday`.
  std::vector<std::string> direct;
  std::vector<std::string> partial;
};

struct ComplianceFramework {
  std::string name;
  std::vector<ComplianceControl> controls;
};

/// Parses a controls file; controls.yaml documents the format.
std::vector<ComplianceFramework> ReadControls(const Yaml& yaml);

/// Reads a user's controls file. Throws a ConfigError if it is invalid, or names a check that
/// does not exist.
std::string LoadControlsText(const Path& path);

}  // namespace retrial

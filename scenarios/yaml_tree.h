#pragma once

#include "scenarios/yaml.h"

namespace retrial {

struct Yaml::Node {
  enum class Type { kAbsent, kScalar, kList, kMap };
  struct Entry {
    std::shared_ptr<const Node> key;
    std::shared_ptr<const Node> value;
  };

  Type type = Type::kAbsent;
  int line = 0;
  int column = 0;
  bool is_quoted = false;
  std::string text;
  std::vector<std::shared_ptr<const Node>> items;
  std::vector<Entry> entries;
};

/// Parses one document. Rejects duplicate keys, and input over the limits on depth and size.
std::shared_ptr<const Yaml::Node> ParseYamlTree(const std::string& text, const std::string& file);

}  // namespace retrial

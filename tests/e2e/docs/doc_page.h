#pragma once

#include <string>
#include <vector>

#include "base/files.h"

namespace retrial {

struct CodeBlock {
  std::string language;
  std::string heading;   ///< The nearest preceding heading.
  std::string location;  ///< `docs/ci.md:12`
  std::string text;
};

struct DocPage {
  Path path;
  std::string prose;  ///< Everything outside the blocks.
  std::vector<std::string> headings;
  std::vector<CodeBlock> blocks;
};

DocPage ReadDocPage(const Path& path);

/// Reads the README and the pages under docs/.
std::vector<DocPage> ReadAllDocPages();

/// Returns the first capture group of each match of `pattern`.
std::vector<std::string> FindAllMatches(const std::string& text, const std::string& pattern);

}  // namespace retrial

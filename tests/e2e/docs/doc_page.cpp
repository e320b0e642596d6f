#include "tests/e2e/docs/doc_page.h"

#include <re2/re2.h>

#include <format>
#include <sstream>

#include "base/text.h"
#include "tests/support/run.h"

namespace retrial {

DocPage ReadDocPage(const Path& path) {
  DocPage page = {path};
  std::istringstream lines(ReadFile(path));
  std::string heading;
  bool is_in_block = false;
  int line_number = 0;
  for (std::string line; std::getline(lines, line);) {
    ++line_number;
    if (Trim(line).starts_with("```")) {
      is_in_block = !is_in_block;
      if (!is_in_block) continue;
      page.blocks.push_back({std::string(Trim(line).substr(3)), heading,
                             std::format("{}:{}", path.string(), line_number)});
    } else if (is_in_block) {
      page.blocks.back().text += line + "\n";
    } else {
      if (RE2::FullMatch(line, "#+ (.*)", &heading)) page.headings.push_back(heading);
      page.prose += line + "\n";
    }
  }
  return page;
}

std::vector<DocPage> ReadAllDocPages() {
  std::vector<DocPage> pages = {ReadDocPage(test::GetSourcePath("README.md"))};
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator(test::GetSourcePath("docs"))) {
    if (entry.path().extension() == ".md") pages.push_back(ReadDocPage(entry.path()));
  }
  return pages;
}

std::vector<std::string> FindAllMatches(const std::string& text, const std::string& pattern) {
  const RE2 regex(pattern);
  re2::StringPiece rest(text);
  std::vector<std::string> matches;
  for (std::string match; RE2::FindAndConsume(&rest, regex, &match);) matches.push_back(match);
  return matches;
}

}  // namespace retrial

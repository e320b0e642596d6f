#include "gameday/admin/journal_page.h"

#include <re2/re2.h>

#include <format>
#include <fstream>

#include "base/errors.h"
#include "reports/evidence/layout.h"

namespace retrial {

JournalPage ReadJournalPage(const Path& output_directory, std::string_view cursor) {
  constexpr size_t kMaxPageBytes = 4 << 20;
  int64_t segment = 0;
  int64_t offset = 0;
  if (!cursor.empty() &&
      !RE2::FullMatch(std::string(cursor), R"((\d{1,15})-(\d{1,15}))", &segment, &offset)) {
    throw ConfigError("'from' is not a journal cursor",
                      "pass the Retrial-Next header of the previous response");
  }
  // Segment numbers start at 1. The current file has the number that rotation will give it.
  const JournalSegments segments = ListJournalSegments(output_directory);
  const int64_t first_segment = segments.lost_count + 1;
  const int64_t last_segment = segments.lost_count + std::ssize(segments.files);
  if (segment < first_segment) {
    segment = first_segment;
    offset = 0;
  }
  JournalPage page;
  for (; segment <= last_segment; ++segment, offset = 0) {
    std::ifstream file(segments.files[segment - first_segment]);
    file.seekg(offset);
    std::string line;
    while (page.lines.size() < kMaxPageBytes && std::getline(file, line) && !file.eof()) {
      page.lines.append(line).append("\n");
      offset += std::ssize(line) + 1;
    }
    if (page.lines.size() >= kMaxPageBytes || segment == last_segment) break;
  }
  page.next_cursor = std::format("{}-{}", segment, offset);
  return page;
}

}  // namespace retrial

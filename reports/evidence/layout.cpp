#include "reports/evidence/layout.h"

#include <re2/re2.h>

#include <algorithm>
#include <map>

namespace retrial {
namespace {

bool ExistsWithoutFollowingLinks(const Path& path) {
  std::error_code ignored;
  return std::filesystem::exists(std::filesystem::symlink_status(path, ignored));
}

}  // namespace

JournalSegments ListJournalSegments(const Path& directory) {
  static const RE2 kSegmentName(R"(journal\.(\d{6,12})\.jsonl)");
  std::map<int64_t, Path> rotated;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(directory, ignored)) {
    int64_t number = 0;
    if (RE2::FullMatch(entry.path().filename().string(), kSegmentName, &number) && number > 0) {
      rotated[number] = entry.path();
    }
  }
  JournalSegments segments;
  if (!rotated.empty()) segments.lost_count = rotated.rbegin()->first - std::ssize(rotated);
  for (const auto& [number, path] : rotated) segments.files.push_back(path);
  const Path current = GetJournalPath(directory, {.kind = TrialKind::kTraffic});
  if (ExistsWithoutFollowingLinks(current)) segments.files.push_back(current);
  return segments;
}

std::vector<Path> ListTrialFiles(const Path& output_directory) {
  std::vector<Path> files = ListJournalSegments(output_directory).files;
  std::error_code ignored;
  for (const auto& entry :
       std::filesystem::directory_iterator(output_directory / "trials", ignored)) {
    const Trial trial = {.name = entry.path().filename()};
    for (const Path& path :
         {GetJournalPath(output_directory, trial), GetAgentOutputPath(output_directory, trial)}) {
      if (ExistsWithoutFollowingLinks(path)) files.push_back(path);
    }
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace retrial

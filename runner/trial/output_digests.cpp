#include "runner/trial/output_digests.h"

#include <re2/re2.h>

#include <format>
#include <map>
#include <set>

#include "base/text.h"
#include "calls/request_fingerprint.h"

namespace retrial {

std::vector<std::string> ComputeOutputDigests(const std::vector<std::string>& texts) {
  constexpr size_t kMaxPatternCount = 256;
  constexpr size_t kMaxLineSize = 1000;
  static const RE2 kNumbersAndIds(R"([\w.:/+-]*\d[\w.:/+-]*)", RE2::Latin1);
  static const RE2 kAttemptCount(
      R"((?i)((?:attempt|retr[iy]|tries)\w*\W{1,4}\d+|\b\d+ ?(?:attempt|retr[iy]|tries)))",
      RE2::Latin1);

  std::map<std::string, int64_t> count_by_pattern;
  for (const std::string& text : texts) {
    for (const std::string_view line : Split(text, '\n')) {
      if (count_by_pattern.size() >= kMaxPatternCount) break;
      std::string pattern(Trim(line).substr(0, kMaxLineSize));
      std::string attempt_count_text;
      RE2::PartialMatch(pattern, kAttemptCount, &attempt_count_text);
      RE2::GlobalReplace(&pattern, kNumbersAndIds, "0");
      if (!pattern.empty()) ++count_by_pattern[pattern + attempt_count_text];
    }
  }
  std::set<std::string> digests;
  for (const auto& [pattern, count] : count_by_pattern) {
    digests.insert(std::format("{:08x}", HashCombine(count, pattern) >> 32));
  }
  return {digests.begin(), digests.end()};
}

}  // namespace retrial

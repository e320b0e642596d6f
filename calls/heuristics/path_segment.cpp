#include "calls/heuristics/path_segment.h"

#include <re2/re2.h>

#include <algorithm>

#include "base/text.h"
#include "journal/redaction/ascii.h"

namespace retrial {

bool LooksLikeId(std::string_view segment) {
  constexpr size_t kMaxWordSize = 40;
  if (segment.size() > kMaxWordSize || segment.contains("@")) return true;
  const auto digit_count = static_cast<size_t>(
      std::ranges::count_if(segment, [](char byte) { return ascii::IsDigit(byte); }));
  // The most common cases avoid the regular expression.
  if (digit_count == 0 || (segment.starts_with('v') && digit_count == segment.size() - 1)) {
    return false;
  }
  if (digit_count > 3 && !segment.starts_with('v') && !segment.starts_with('V') &&
      !segment.contains(":")) {
    return true;
  }
  static const RE2 kWordsWithDigits(
      R"((?i)v\d+(\.\d+)?((alpha|beta|p)\d*)*|oauth[12]|s3|ec2|[23][fd]a?|i18n|k8s|ipv[46]|base64)"
      R"(|sha(1|256)|[a-z_.-]+[_.-]v\d|.+:[a-z]+)");
  return !RE2::FullMatch(re2::StringPiece(segment.data(), segment.size()), kWordsWithDigits);
}

bool IsApiPrefixSegment(std::string_view segment) {
  const bool is_version = segment.starts_with('v') && ascii::IsDigit(ascii::GetByte(segment, 1));
  return is_version || IsOneOf(segment, {"api", "rest"});
}

}  // namespace retrial

#include "calls/heuristics/failure_text.h"

#include <re2/re2.h>

#include "base/text.h"

namespace retrial {
namespace {

bool SearchPrefix(std::string_view text, const RE2& pattern) {
  constexpr size_t kMaxSearchedSize = 500;
  const std::string_view prefix = text.substr(0, kMaxSearchedSize);
  return RE2::PartialMatch(re2::StringPiece(prefix.data(), prefix.size()), pattern);
}

bool ExplainsRetry(std::string_view text) {
  static const RE2 kRetryPhrases(
      R"((?i)\bre-?(try|trying|tried|sending|sent|send|submit\w*|run)\W+(after|#?\d|because|due))"
      R"(|\b(previous|last|prior|earlier)[ _](error|failure)|\btrying again)");
  return SearchPrefix(text, kRetryPhrases);
}

bool ReportsFinalFailure(std::string_view text) {
  static const RE2 kFinalFailurePhrases(
      R"((?i)gave up|giving up|exhausted|abort|will (re)?try|\blater\b)");
  return SearchPrefix(text, kFinalFailurePhrases);
}

}  // namespace

bool MentionsFailure(std::string_view text) {
  static const RE2 kFailureWords(
      R"((?i)fail|error|abort|exception|unable|could ?n.?t|gave up|giving up|exhausted|crash)"
      R"(|fatal|timed? ?out|stopped|\bdead)");
  return SearchPrefix(text, kFailureWords);
}

bool IsIncidentalFailureMention(std::string_view text, bool is_annotation) {
  return (is_annotation || ExplainsRetry(text)) && !ReportsFinalFailure(text);
}

bool IsAnnotationField(std::string_view name) {
  const std::string lowercase_name = ToLower(name);
  return IsOneOf(lowercase_name,
                 {"note", "notes", "memo", "remark", "remarks", "description", "reason", "hint",
                  "context", "meta", "metadata", "annotations", "tags", "debug"});
}

}  // namespace retrial

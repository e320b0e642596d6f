#include "mock/schema/pattern_generator.h"

#include <re2/re2.h>

#include <algorithm>

namespace retrial::dialects {
namespace {

constexpr size_t kMaxGeneratedLength = 4096;
constexpr size_t kMaxPatternLength = 2048;

/// Returns a character that matches `atom`, a character class or an escape sequence.
std::string FindMatchingCharacter(const std::string& atom) {
  const RE2 matcher(atom, RE2::Quiet);
  std::string candidates = "a1A";
  for (char printable = ' '; printable <= '~'; ++printable) candidates += printable;
  for (const char candidate : candidates + "\n\t") {
    if (RE2::FullMatch(std::string(1, candidate), matcher)) return {candidate};
  }
  return {};
}

class PatternGenerator {
 public:
  PatternGenerator(std::string_view pattern, size_t extra_repeat_count)
      : remaining_(pattern.data(), pattern.size()), extra_repeat_count_(extra_repeat_count) {}

  /// Consumes the rest of the group, and returns a match for its first alternative.
  std::string ParseAlternatives() {
    const std::string first = ParseSequence();
    while (ConsumeCharacter('|')) ParseSequence();
    return first;
  }

 private:
  bool ConsumeCharacter(char expected) {
    if (remaining_.empty() || remaining_[0] != expected) return false;
    remaining_.remove_prefix(1);
    return true;
  }

  std::string ParseSequence() {
    std::string text;
    while (!remaining_.empty() && remaining_[0] != '|' && remaining_[0] != ')') {
      const std::string atom = ParseAtom();
      for (size_t repeat_count = ParseRepeatCount();
           repeat_count > 0 && text.size() < kMaxGeneratedLength; --repeat_count) {
        text += atom;
      }
    }
    return text;
  }

  std::string ParseAtom() {
    static const RE2 kAnchor(R"([$^]|\\[bBAZz])");
    static const RE2 kLookaround(R"(\?<?[=!])");
    static const RE2 kGroupPrefix(R"(\?(P?<\w+>|[a-z]*:?))");
    static const RE2 kClass(R"((\[\^?(?:\\.|[^\]\\])*\]|\\[pP]\{\w+\}|\\x..|\\.|\.))");
    static const RE2 kLiteral(R"(((?s:.)|\C))");
    if (RE2::Consume(&remaining_, kAnchor)) return {};
    if (ConsumeCharacter('(')) {
      const bool is_lookaround = RE2::Consume(&remaining_, kLookaround);
      RE2::Consume(&remaining_, kGroupPrefix);
      const std::string group_text = ParseAlternatives();
      ConsumeCharacter(')');
      return is_lookaround ? "" : group_text;
    }
    std::string atom;
    if (RE2::Consume(&remaining_, kClass, &atom)) return FindMatchingCharacter(atom);
    RE2::Consume(&remaining_, kLiteral, &atom);
    return atom;
  }

  size_t ParseRepeatCount() {
    static const RE2 kBounds(R"(\{(\d{1,4})(,?)(\d{0,4})\})");
    size_t min_count = 1;
    size_t max_count = kMaxGeneratedLength;
    std::string comma;
    std::string upper;
    if (ConsumeCharacter('*')) {
      min_count = 0;
    } else if (ConsumeCharacter('?')) {
      min_count = max_count = 0;
    } else if (RE2::Consume(&remaining_, kBounds, &min_count, &comma, &upper)) {
      if (comma.empty()) max_count = min_count;
      if (!upper.empty()) max_count = std::stoul(upper);
    } else if (!ConsumeCharacter('+')) {
      return 1;
    }
    ConsumeCharacter('?');
    return std::min(min_count + extra_repeat_count_, max_count);
  }

  re2::StringPiece remaining_;
  size_t extra_repeat_count_;
};

}  // namespace

std::string GenerateMatchingString(std::string_view pattern, size_t extra_repeat_count) {
  return PatternGenerator(pattern.substr(0, kMaxPatternLength), extra_repeat_count)
      .ParseAlternatives();
}

}  // namespace retrial::dialects

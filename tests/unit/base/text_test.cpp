#include "base/text.h"

#include <gtest/gtest.h>

#include <numeric>

namespace retrial {
namespace {

TEST(Text, FormatShellCommandQuotesOnlyWhereNeeded) {
  const std::vector<std::string> arguments = {"sh", "-c", "echo 'a' $HOME", "", "a=b/c"};
  EXPECT_EQ(FormatShellCommand(arguments), R"(sh -c 'echo '\''a'\'' $HOME' '' a=b/c)");
}

TEST(Text, SpellingHintSuggestsClosestChoiceOrListsAll) {
  const std::string_view choices[] = {"status", "retry_after"};
  EXPECT_EQ(FormatSpellingHint("retry_afer", choices), "did you mean 'retry_after'?");
  EXPECT_EQ(FormatSpellingHint("colour", choices), "expected one of: status, retry_after");
}

TEST(Text, ReplaceAllDoesNotRescanReplacements) {
  EXPECT_EQ(ReplaceAll("a-a", "a", "aa"), "aa-aa");
}

TEST(Text, ToLowerConvertsOnlyAsciiLettersAtAnyLength) {
  std::string all_bytes(256, ' ');
  std::iota(all_bytes.begin(), all_bytes.end(), 0);
  for (size_t size = 0; size < 20; ++size) {
    for (size_t start = 0; start + size <= all_bytes.size(); ++start) {
      std::string expected = all_bytes.substr(start, size);
      for (char& byte : expected) {
        byte = static_cast<char>(std::tolower(static_cast<unsigned char>(byte)));
      }
      ASSERT_EQ(ToLower(all_bytes.substr(start, size)), expected);
    }
  }
}

}  // namespace
}  // namespace retrial

#include <sys/resource.h>

#include <format>
#include <print>

#include "tests/unit/scenarios/diagnostics.h"

namespace retrial {
namespace {

std::string RepeatText(std::string_view piece, size_t repeat_count) {
  std::string text;
  for (size_t index = 0; index < repeat_count; ++index) text += piece;
  return text;
}

/// Each level has `width` aliases of the previous level.
std::string MakeNestedAliases(const std::string& leaf, int level_count, int width) {
  std::string text = "a0: &a0 " + leaf + "\n";
  for (int level = 1; level <= level_count; ++level) {
    const std::string aliases = RepeatText(std::format("*a{},", level - 1), width);
    text += std::format("a{0}: &a{0} [{1}]\n", level, aliases);
  }
  return text;
}

/// Prints the diagnostic or `accepted` and exits, unless a resource limit ends the process first.
void LoadWithResourceLimits(const Path& file) {
#ifndef __SANITIZE_ADDRESS__  // ASan reserves terabytes of address space.
  const rlimit memory = {512 << 20, 512 << 20};
  setrlimit(RLIMIT_AS, &memory);
#endif
  const rlimit cpu_seconds = {30, 30};
  setrlimit(RLIMIT_CPU, &cpu_seconds);
  try {
    Yaml::Load(file).ToJsonValue();
    std::print(stderr, "accepted");
  } catch (const ConfigError& error) {
    std::print(stderr, "{}", error.FormatDiagnostic());
  }
  _exit(0);
}

void ExpectLoadOutput(const std::string& text, const std::string& expected_output) {
  const TemporaryDirectory directory;
  WriteFile(directory.path() / "a.yaml", text);
  EXPECT_EXIT(LoadWithResourceLimits(directory.path() / "a.yaml"), testing::ExitedWithCode(0),
              expected_output)
      << text.substr(0, 80);
}

TEST(YamlLimits, RejectsOversizedFile) {
  ExpectLoadOutput(std::string(Yaml::kMaxFileBytes + 1, ' '), "the file is over 16 MiB");
  ExpectLoadOutput("body: " + std::string(2 << 20, 'x'), "accepted");
  EXPECT_EXIT(LoadWithResourceLimits("/dev/zero"), testing::ExitedWithCode(0),
              "the file is over 16 MiB");
}

TEST(YamlLimits, RejectsDeepNesting) {
  const std::string depth_error = "values are nested more than 64 deep";
  ExpectLoadOutput(RepeatText("[", 64) + RepeatText("]", 64), "accepted");
  ExpectLoadOutput(RepeatText("[", 65) + RepeatText("]", 65), depth_error);
  ExpectLoadOutput(RepeatText("[", 400'000), depth_error);
  ExpectLoadOutput(RepeatText("- ", 4'000'000), depth_error);
  ExpectLoadOutput(MakeNestedAliases("x", 100, 1), depth_error);
}

TEST(YamlLimits, RejectsTooManyValues) {
  ExpectLoadOutput(RepeatText("- {id: 1, state: new, total: 9.5}\n", 10'000), "accepted");
  ExpectLoadOutput(RepeatText("- 1\n", 4'000'000), "over 500,000 values");
  ExpectLoadOutput("[" + RepeatText("1,", 8'000'000), "over 500,000 commas, colons and brackets");
  ExpectLoadOutput(RepeatText("---\n", 4'000'000), "over 500,000 values");
}

TEST(YamlLimits, RejectsExcessiveAliasExpansion) {
  const std::string size_error = "with its aliases expanded, the file is over 500,000 values or 64";
  ExpectLoadOutput(MakeNestedAliases("x", 4, 10), "accepted");
  ExpectLoadOutput(MakeNestedAliases("x", 30, 10), size_error);
  ExpectLoadOutput(MakeNestedAliases(std::string(1 << 20, 'x'), 2, 10), size_error);
}

}  // namespace
}  // namespace retrial

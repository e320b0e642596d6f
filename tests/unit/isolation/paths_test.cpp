#include "isolation/files/paths.h"

#include <gtest/gtest.h>

#include <array>
#include <random>

namespace retrial {
namespace {

TEST(IsPathWithin, ComparesWholeComponents) {
  EXPECT_TRUE(IsPathWithin("/a/b", "/a"));
  EXPECT_TRUE(IsPathWithin("/a", "/a"));
  EXPECT_TRUE(IsPathWithin("/a", "/"));
  EXPECT_FALSE(IsPathWithin("/ab", "/a"));
  EXPECT_FALSE(IsPathWithin("/a", ""));
}

TEST(ResolveSymlinks, MatchesCanonicalOnRandomPaths) {
  namespace fs = std::filesystem;
  const TemporaryDirectory root;
  fs::create_directories(root.path() / "a/b/a");
  fs::create_symlink("a/b", root.path() / "b");
  fs::create_symlink("../b/", root.path() / "a/up");
  fs::create_symlink(root.path(), root.path() / "a/b/up");
  fs::create_symlink("up", root.path() / "up");  // A loop.
  constexpr std::array kComponents = {"a", "b", "up", ".", "..", ""};

  std::mt19937 random(1);
  int compared_count = 0;
  for (int iteration = 0; iteration < 2000; ++iteration) {
    Path path = root.path();
    for (size_t remaining_count = random() % 6; remaining_count > 0; --remaining_count) {
      path /= kComponents[random() % kComponents.size()];
    }
    const Path resolved = ResolveSymlinks(path, true);
    std::error_code error;
    const Path expected = fs::canonical(path, error);
    if (error) continue;
    ++compared_count;
    EXPECT_EQ(resolved, expected) << path;
  }
  EXPECT_GT(compared_count, 500);
}

}  // namespace
}  // namespace retrial

#include "runner/trial/output_digests.h"

#include <gtest/gtest.h>

namespace retrial {
namespace {

TEST(OutputDigests, IgnoreNumbersAndIds) {
  EXPECT_EQ(ComputeOutputDigests({"12:00:01 sent r1 in 20ms"}),
            ComputeOutputDigests({"12:07:44 sent r9 in 1.5s"}));
}

TEST(OutputDigests, DependOnLineFrequency) {
  EXPECT_NE(ComputeOutputDigests({"calling\n"}), ComputeOutputDigests({"calling\ncalling\n"}));
}

TEST(OutputDigests, DependOnAttemptCounts) {
  EXPECT_NE(ComputeOutputDigests({R"({"retries": 0})"}),
            ComputeOutputDigests({R"({"retries": 1})"}));
}

}  // namespace
}  // namespace retrial

#include "runner/memory_budget.h"

#include <gtest/gtest.h>

namespace retrial {
namespace {

class MemoryHeadroomTest : public testing::Test {
 protected:
  MemoryHeadroomTest() {
    WriteSystemFile("proc/meminfo", "MemTotal:  1000 kB\nMemAvailable:  600 kB\n");
  }

  void WriteSystemFile(const Path& name, std::string_view content) const {
    std::filesystem::create_directories((root_.path() / name).parent_path());
    WriteFile(root_.path() / name, content);
  }

  int64_t ReadHeadroom() const { return ReadMemoryHeadroom(root_.path()); }

 private:
  TemporaryDirectory root_;
};

TEST_F(MemoryHeadroomTest, UsesPhysicalMemoryWithoutCgroup) {
  EXPECT_EQ(ReadHeadroom(), 500 * 1024);
}

TEST_F(MemoryHeadroomTest, UsesTightestV2AncestorAndCountsTmpfs) {
  WriteSystemFile("proc/self/cgroup", "0::/pod/job\n");
  WriteSystemFile("proc/self/mountinfo", "9 1 0:4 / /cgroup rw shared:1 - cgroup2 cgroup2 rw\n");
  WriteSystemFile("cgroup/pod/job/memory.max", "max\n");
  WriteSystemFile("cgroup/pod/job/memory.current", "100\n");
  WriteSystemFile("cgroup/pod/memory.max", "1000\n");
  WriteSystemFile("cgroup/pod/memory.current", "700\n");
  WriteSystemFile("cgroup/pod/memory.stat",
                  "file 500\nshmem 300\ninactive_file 150\nactive_file 50\n");
  EXPECT_EQ(ReadHeadroom(), 400);
  WriteSystemFile("cgroup/pod/job/memory.high", "200\n");
  EXPECT_EQ(ReadHeadroom(), 80);
}

TEST_F(MemoryHeadroomTest, UsesV1LimitOfAncestorAboveContainerMount) {
  WriteSystemFile("proc/self/cgroup", "5:cpu,cpuacct:/other\n4:memory:/docker/a\n0::/\n");
  WriteSystemFile("proc/self/mountinfo",
                  "9 1 0:4 /docker/a /cgroup rw - cgroup cgroup rw,memory\n");
  WriteSystemFile("cgroup/memory.limit_in_bytes", "9223372036854771712\n");
  WriteSystemFile("cgroup/memory.usage_in_bytes", "700\n");
  EXPECT_EQ(ReadHeadroom(), 500 * 1024);
  WriteSystemFile("cgroup/memory.stat",
                  "hierarchical_memory_limit 1000\ntotal_inactive_file 100\n");
  EXPECT_EQ(ReadHeadroom(), 300);
}

TEST(MemoryBudgetTest, StartsOneTrialWithoutHeadroom) {
  MemoryBudget budget;
  budget.RecordSample(-1, 0);
  EXPECT_TRUE(budget.CanStartTrial(0));
  EXPECT_FALSE(budget.CanStartTrial(1));
}

TEST(MemoryBudgetTest, ChargesPeakToTrialsThatHaveNotAllocatedYet) {
  MemoryBudget budget;
  budget.RecordSample(1000, 0);
  EXPECT_FALSE(budget.CanStartTrial(1));
  budget.RecordSample(700, 1);
  budget.RecordTrialEnd(100);
  budget.RecordSample(1000, 0);
  EXPECT_TRUE(budget.CanStartTrial(2));
  EXPECT_FALSE(budget.CanStartTrial(3));
  budget.RecordTrialEnd(501);
  EXPECT_FALSE(budget.CanStartTrial(1));
}

}  // namespace
}  // namespace retrial

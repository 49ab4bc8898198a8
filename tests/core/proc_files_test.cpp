#include "core/system/proc_files.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

namespace axisfold::core {
namespace {

class FakeRoot : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove_all(root); }

  void write(const std::string& path, const char* text) const {
    std::filesystem::create_directories(std::filesystem::path(root + path).parent_path());
    std::ofstream(root + path) << text;
  }

  const std::string root = testing::TempDir() + "axisfold-root-" + std::to_string(getpid()) + "/";
};

TEST_F(FakeRoot, TheTightestVersion2QuotaCounts) {
  write("proc/self/cgroup", "0::/pod/job\n");
  write("sys/fs/cgroup/pod/job/cpu.max", "max 100000\n");
  EXPECT_EQ(control_group_quota(root), std::nullopt);
  write("sys/fs/cgroup/cpu.max", "800000 100000\n");
  write("sys/fs/cgroup/pod/cpu.max", "250000 100000\n");
  EXPECT_EQ(control_group_quota(root), 2);
}

TEST_F(FakeRoot, AVersion1QuotaBelowOneCpuGivesOne) {
  write("proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/docker/abc\n");
  write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(control_group_quota(root), std::nullopt);
  write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "50000\n");
  EXPECT_EQ(control_group_quota(root), 1);
}

TEST_F(FakeRoot, TheForkFlagIsFoundPastAnAwkwardName) {
  EXPECT_FALSE(forked_without_exec(root));
  write("proc/self/stat", "7 (a) 64 (b) R 1 7 7 0 -1 4194304 64\n");
  EXPECT_FALSE(forked_without_exec(root));
  write("proc/self/stat", "7 (a) 64 (b) R 1 7 7 0 -1 4194368 0\n");
  EXPECT_TRUE(forked_without_exec(root));
}

}  // namespace
}  // namespace axisfold::core

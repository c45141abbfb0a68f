#include "base/system/linux/cgroups.h"

#include <fmt/format.h>

#include "support/scratch.h"

namespace dusknet {
namespace {

/// The kernel's files, under a folder that stands for the root.
struct Cgroups : testing::Test {
    Scratch root;

    void join_version_2(const std::string& group) const {
        root.write("proc/self/cgroup", "0::" + group + "\n");
        root.write("proc/self/mountinfo",
                   "22 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw\n"
                   "30 22 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw,nsdelegate\n");
    }

    /// The mounts start at the group `top`. Version 2 is mounted too, without controllers.
    void join_version_1(const std::string& group, const std::string& top = "/") const {
        root.write("proc/self/cgroup",
                   fmt::format("5:cpuset:/other\n4:memory:{0}\n3:cpu,cpuacct:{0}\n0::/\n", group));
        root.write(
            "proc/self/mountinfo",
            fmt::format("31 30 0:27 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n"
                        "32 30 0:28 / /sys/fs/cgroup/cpuset rw - cgroup cgroup rw,cpuset\n"
                        "33 30 0:29 {0} /sys/fs/cgroup/cpu rw - cgroup cgroup rw,cpu,cpuacct\n"
                        "34 30 0:30 {0} /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n",
                        top));
    }

    void set(const std::string& file, const std::string& text) const {
        root.write("sys/fs/cgroup/" + file, text + "\n");
    }

    /// -1 for no limit.
    Index cores() const {
        return cgroup_cores(root.folder()).value_or(-1);
    }

    Index memory() const {
        return cgroup_memory(root.folder()).value_or(-1);
    }
};

TEST_F(Cgroups, MayBeAbsentOrUnlimited) {
    EXPECT_EQ(cores(), -1);
    EXPECT_EQ(memory(), -1);

    join_version_2("/user");
    set("user/cpu.max", "max 100000");
    set("user/memory.max", "max");
    EXPECT_EQ(cores(), -1);
    EXPECT_EQ(memory(), -1);

    join_version_1("/user");
    set("cpu/user/cpu.cfs_quota_us", "-1");
    set("cpu/user/cpu.cfs_period_us", "100000");
    set("memory/user/memory.limit_in_bytes", "9223372036854771712");
    EXPECT_EQ(cores(), -1);
    EXPECT_EQ(memory(), -1);
}

TEST_F(Cgroups, AContainerOfVersion2SeesItsOwnAtTheTop) {
    join_version_2("/");
    set("cpu.max", "250000 100000");
    set("memory.max", "1000");
    set("memory.stat", "anon 300\nfile 600\nanon_thp 100");
    EXPECT_EQ(cores(), 3);
    EXPECT_EQ(memory(), 700);
}

TEST_F(Cgroups, TheTightestAncestorCounts) {
    join_version_2("/slurm/job:7/step");
    set("slurm/cpu.max", "800000 100000");
    set("slurm/job:7/cpu.max", "200000 50000");
    set("slurm/job:7/step/cpu.max", "max 100000");
    set("slurm/job:8/cpu.max", "100000 100000");
    EXPECT_EQ(cores(), 4);

    // The larger limit leaves less, because of what other jobs use.
    set("slurm/memory.max", "5000");
    set("slurm/memory.stat", "anon 4500");
    set("slurm/job:7/step/memory.max", "1000");
    set("slurm/job:7/step/memory.stat", "anon 100");
    EXPECT_EQ(memory(), 500);
    set("slurm/memory.stat", "anon 5100");
    EXPECT_EQ(memory(), 0);
}

TEST_F(Cgroups, Version1IsNestedToo) {
    join_version_1("/job/step");
    set("cpu/job/cpu.cfs_quota_us", "150000");
    set("cpu/job/cpu.cfs_period_us", "100000");
    set("cpu/job/step/cpu.cfs_quota_us", "-1");
    set("cpu/job/step/cpu.cfs_period_us", "100000");
    set("memory/job/memory.limit_in_bytes", "1000");
    set("memory/job/memory.stat", "cache 5\nrss 10\ntotal_cache 500\ntotal_rss 400");
    set("memory/job/step/memory.limit_in_bytes", "9223372036854771712");
    EXPECT_EQ(cores(), 2);
    EXPECT_EQ(memory(), 600);
}

TEST_F(Cgroups, AMountMayStartAtTheContainersGroup) {
    set("cpu/cpu.cfs_quota_us", "50000");
    set("cpu/cpu.cfs_period_us", "100000");
    set("memory/memory.limit_in_bytes", "1000");
    set("memory/inner/memory.limit_in_bytes", "800");

    join_version_1("/docker/a b", "/docker/a\\040b");
    EXPECT_EQ(cores(), 1);
    EXPECT_EQ(memory(), 1000);
    join_version_1("/docker/abc/inner", "/docker/abc");
    EXPECT_EQ(memory(), 800);
    join_version_1("/docker/abcd", "/docker/abc");
    EXPECT_EQ(memory(), -1);
}

}  // namespace
}  // namespace dusknet

// How many threads and how much memory the process takes to be its own.

#include "compute/cpu/machine.h"

#include <cblas.h>
#include <fmt/format.h>
#include <omp.h>

#include <cfloat>
#include <cstdlib>
#include <filesystem>
#include <thread>

#include "compute/cpu/openblas.h"
#include "compute/cpu/threads.h"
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
        return cpu::cgroup_cores(root.folder()).value_or(-1);
    }

    Index memory() const {
        return cpu::cgroup_memory(root.folder()).value_or(-1);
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

/// How many threads `net` says that it has. OpenMP reads its variables when a program starts.
Index threads_of_net(const std::string& variables, const std::string& options = "") {
    const Outcome outcome = run_shell(
        fmt::format("env -u OMP_NUM_THREADS -u OMP_PLACES -u OMP_PROC_BIND {} {} {}", variables,
                    net_command({"bench", "cfg/mnist.cfg", "--seconds", "0"}, "cpu"), options));
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    const std::string text = outcome.out + outcome.err;
    const std::string label = "the CPU (";
    return std::stoll(text.substr(text.find(label) + label.size()));
}

TEST(Threads, BindingThemLosesNoCores) {
    for (const std::string variables : {"", "OMP_PROC_BIND=true", "OMP_PROC_BIND=spread",
                                        "OMP_PLACES=cores", "OMP_PLACES=threads"}) {
        EXPECT_EQ(threads_of_net(variables), cpu::usable_cores()) << variables;
    }
}

TEST(Threads, ListedPlacesAreAllThatIsUsed) {
    EXPECT_EQ(threads_of_net(fmt::format("OMP_PLACES='{{{}}}'", cpu::allowed_cores().back())), 1);
}

TEST(Threads, OmpNumThreadsIsTheDefault) {
    EXPECT_EQ(threads_of_net("OMP_NUM_THREADS=1"), 1);
    EXPECT_EQ(threads_of_net("OMP_NUM_THREADS=5,2"), 5);
    EXPECT_EQ(threads_of_net("OMP_NUM_THREADS=5", "--threads 3"), 3);
    EXPECT_EQ(threads_of_net("OMP_NUM_THREADS=5 OMP_THREAD_LIMIT=3"), 3);
}

/// Our reading of a value, after OpenMP has started: LLVM's may abort on a bad one.
Index default_threads_with(const char* value, Index processes) {
    const char* usual = std::getenv("OMP_NUM_THREADS");
    const std::string saved = usual != nullptr ? usual : "";
    cpu::thread_count();  // starts OpenMP, and sizes the pool by the usual value
    setenv("OMP_NUM_THREADS", value, 1);
    const Index threads = cpu::default_thread_count(processes);
    if (saved.empty()) {
        unsetenv("OMP_NUM_THREADS");
    } else {
        setenv("OMP_NUM_THREADS", saved.c_str(), 1);
    }
    return threads;
}

TEST(Threads, RanksShareTheCoresButNotOmpNumThreads) {
    const Index cores = cpu::usable_cores();
    EXPECT_EQ(default_threads_with(" 6 ", 2), 6);
    EXPECT_EQ(default_threads_with("100000", 1), cpu::most_threads);
    for (const char* bad : {"", "0", "-2", "many"}) {
        EXPECT_EQ(default_threads_with(bad, 1), cores) << bad;
        EXPECT_EQ(default_threads_with(bad, 2), std::max<Index>(cores / 2, 1)) << bad;
        EXPECT_EQ(default_threads_with(bad, cores + 1), 1) << bad;
    }
}

Index live_threads() {
    return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

// OpenBLAS's OpenMP build, in versions such as 0.3.21, would start a team for the calling thread.
TEST(Threads, OpenBlasStartsNoneAndKeepsTheCallersSetting) {
    constexpr Index n = 512;
    const Floats a(n * n, 1);
    Floats c(n * n);
    const int callers_openblas_threads = openblas_get_num_threads();
    std::thread([&] {
        const Index before = live_threads();
        const int more_than_are_idle = static_cast<int>(before) + 2;
        omp_set_num_threads(more_than_are_idle);
        cpu::gemm_by_openblas({false, false, n, n, n, 1, a.data(), n, a.data(), n, 0, c.data(), n});
        EXPECT_LE(live_threads(), before);
        EXPECT_EQ(omp_get_max_threads(), more_than_are_idle);
    }).join();
    EXPECT_EQ(c.back(), n);
    EXPECT_EQ(openblas_get_num_threads(), callers_openblas_threads);
}

TEST(Threads, WorkersFlushDenormalsAndTheCallerDoesNot) {
    const volatile float smallest_normal = FLT_MIN;
    const volatile float denormal = FLT_MIN / 4;
    for (const Index workers : {1, 3}) {
        Floats results(workers, 1);
        Floats from_inputs(workers, 1);
        cpu::run_workers(workers, [&](Index worker) {
            results[worker] = smallest_normal / 4;
            from_inputs[worker] = denormal * 8;
        });
        EXPECT_EQ(results, Floats(workers, 0));
        EXPECT_EQ(from_inputs, Floats(workers, 0));
        EXPECT_GT(smallest_normal / 4, 0);
    }
}

}  // namespace
}  // namespace dusknet

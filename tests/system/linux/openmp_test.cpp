// OpenMP's settings, and OpenBLAS's threads.

#include <cblas.h>
#include <fmt/format.h>
#include <omp.h>

#include <filesystem>
#include <thread>

#include "compute/cpu/machine.h"
#include "compute/cpu/openblas.h"
#include "support/scratch.h"

namespace dusknet {
namespace {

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
        const GemmCall call{false, false, n, n, n, 1, a.data(), n, a.data(), n, 0, c.data(), n};
        cpu::openblas_kernel_for(call, 1)(call);
        EXPECT_LE(live_threads(), before);
        EXPECT_EQ(omp_get_max_threads(), more_than_are_idle);
    }).join();
    EXPECT_EQ(c.back(), n);
    EXPECT_EQ(openblas_get_num_threads(), callers_openblas_threads);
}

}  // namespace
}  // namespace dusknet

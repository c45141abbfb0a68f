// How many threads the process takes to be its own, and how they compute.

#include "compute/cpu/machine.h"

#include <cfloat>

#include "base/system/process.h"
#include "compute/cpu/threads.h"
#include "support/scratch.h"

namespace dusknet {
namespace {

/// Our reading of a value, after OpenMP has started: LLVM's may abort on a bad one.
Index default_threads_with(const char* value, Index processes) {
    const std::optional<std::string> usual = find_variable("OMP_NUM_THREADS");
    cpu::thread_count();  // starts OpenMP, and sizes the pool by the usual value
    set_variable("OMP_NUM_THREADS", value);
    const Index threads = cpu::default_thread_count(processes);
    set_variable("OMP_NUM_THREADS", usual);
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

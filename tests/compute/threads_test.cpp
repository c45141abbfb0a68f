// The thread pool. No test here depends on how long anything takes.

#include "compute/cpu/threads.h"

#include <atomic>
#include <thread>

#include "base/fail.h"
#include "compute/cpu/scaling_model.h"
#include "support/testing.h"

namespace dusknet {
namespace {

Index sum_of_indices(Index tasks, Index threads) {
    std::atomic<Index> sum = 0;
    cpu::run_tasks(tasks, threads, [&](const cpu::Task& task) { sum += task.index; });
    return sum;
}

TEST(ThreadPool, RunsEachTaskOnceAndLendsScratchToOneAtATime) {
    const cpu::ThreadLimit limit(5);
    for (Index round = 0; round < 2000; ++round) {
        const Index threads = 1 + round % 5;
        std::vector<Index> runs(round % 23);
        std::vector<Index> last_task(threads, cpu::Task::none);
        std::atomic<Index> faults = 0;
        cpu::run_tasks(std::ssize(runs), threads, [&](const cpu::Task& task) {
            ++runs[task.index];
            faults += std::exchange(last_task.at(task.thread), task.index) != task.previous ? 1 : 0;
        });
        ASSERT_EQ(runs, std::vector<Index>(runs.size(), 1));
        ASSERT_EQ(faults, 0);
    }
}

/// If tasks were dealt out, this would never end.
TEST(ThreadPool, OthersTakeTheTasksOfAThreadThatIsHeldUp) {
    const cpu::ThreadLimit limit(2);
    constexpr Index tasks = 16;
    for (const Index held : {Index{0}, tasks / 2}) {
        std::atomic<Index> finished = 0;
        cpu::run_tasks(tasks, 2, [&](const cpu::Task& task) {
            while (task.index == held && finished < tasks - 1) {
                std::this_thread::yield();
            }
            ++finished;
        });
        EXPECT_EQ(finished, tasks);
    }
}

TEST(ThreadPool, PassesOnAnErrorAndStillWorks) {
    const cpu::ThreadLimit limit(3);
    const auto fail_in_one = [](Index worker) {
        if (worker == 2) {
            fail("task {} failed", worker);
        }
    };
    EXPECT_EQ(error_of([&] { cpu::run_workers(3, fail_in_one); }), "task 2 failed");
    EXPECT_EQ(sum_of_indices(10, 3), 45);
}

TEST(ThreadPool, TakesJobsFromTasksAndFromOtherThreads) {
    const auto nest = [] {
        const cpu::ThreadLimit limit(3);
        std::atomic<Index> sum = 0;
        cpu::run_workers(3, [&](Index) { sum += sum_of_indices(10, 3); });
        EXPECT_EQ(sum, 3 * 45);
    };
    std::thread other(nest);
    nest();
    other.join();
}

TEST(ThreadPool, TheScalingModelCountsParallelJobs) {
    const cpu::ThreadLimit limit(16);
    cpu::ScalingModel model;
    EXPECT_EQ(sum_of_indices(100, 16), 4950);
    EXPECT_EQ(sum_of_indices(10, 4), 45);
    EXPECT_EQ(sum_of_indices(10, 1), 45);
    EXPECT_EQ(model.totals.jobs, 2);
    EXPECT_EQ(model.totals.tasks, 110);
    EXPECT_GE(model.totals.modelled_seconds, model.totals.work_seconds / 16);
}

}  // namespace
}  // namespace dusknet

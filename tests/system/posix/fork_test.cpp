#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>

#include "compute/cpu/threads.h"

namespace dusknet {
namespace {

TEST(ThreadPool, WorksAfterAFork) {
    const cpu::ThreadLimit limit(3);
    const auto add_up = [] {
        std::atomic<Index> sum = 0;
        cpu::run_tasks(10, 3, [&](const cpu::Task& task) { sum += task.index; });
        return static_cast<int>(sum);
    };
    EXPECT_EQ(add_up(), 45);
    const pid_t child = fork();
    if (child == 0) {
        _exit(add_up());
    }
    int status = 0;
    waitpid(child, &status, 0);
    EXPECT_EQ(WEXITSTATUS(status), 45);
}

}  // namespace
}  // namespace dusknet

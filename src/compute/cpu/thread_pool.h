#pragma once

#include <atomic>
#include <exception>
#include <memory>
#include <mutex>
#include <vector>

#include "compute/cpu/threads.h"

namespace dusknet::cpu {

/// Runs a job's tasks on the calling thread and on helper threads, which it starts when it first
/// needs them.
///
/// Each thread has a queue of neighbouring tasks, so that from layer to layer it tends to meet the
/// same part of a tensor. When its own queue is empty, it steals from the back of the others. So
/// nobody waits for a thread that is asleep, slow, or has lost its core to another program, unless
/// that thread is in the middle of a task.
class ThreadPool {
public:
    ThreadPool();
    ~ThreadPool();

    /// Returns when all tasks have ended, and throws if one did. One thread must make all calls.
    void run(Index tasks, Index threads, const TaskJob& job);

    /// Whether the calling thread is within a task of any pool.
    static bool is_running_task();

private:
    struct Member;

    void grow(Index threads);
    void help(Member& self, Index thread);
    void work(Member& self, Index thread);

    std::vector<std::unique_ptr<Member>> members_;  // the first is the calling thread
    Index cores_;
    TaskJob job_{};
    Index threads_ = 0;
    int callers_core_ = -1;

    // Written by helpers, and so on a cache line of its own.
    alignas(64) std::atomic<Index> unfinished_ = 0;

    alignas(64) std::atomic<bool> closing_ = false;
    std::mutex failure_mutex_;
    std::exception_ptr failure_;
};

}  // namespace dusknet::cpu

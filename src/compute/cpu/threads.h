#pragma once

#include "base/index.h"

namespace dusknet::cpu {

constexpr Index most_threads = 1024;

/// OMP_NUM_THREADS if it is set. Otherwise this process's share of the cores that it may use, when
/// `processes` in all run on them.
Index default_thread_count(Index processes = 1);

/// The size of the pool. It starts as default_thread_count().
Index thread_count();

/// Call this before building a network: plans size their scratch memory by it.
void set_thread_count(Index threads);

/// While one exists, thread_count() is `threads` on the thread that made it. A plan must be made
/// and run under the same limit.
class ThreadLimit {
public:
    explicit ThreadLimit(Index threads);
    ~ThreadLimit();
    ThreadLimit(const ThreadLimit&) = delete;
    ThreadLimit& operator=(const ThreadLimit&) = delete;

private:
    Index earlier_;
};

/// How many workers `work` keeps busy, if waking one is worth it for `grain`.
inline Index workers_for(Index work, Index grain) {
    return std::clamp<Index>(work / grain, 1, thread_count());
}

/// One of the parts into which a job is cut. Which thread runs it is a matter of chance, so its
/// result must depend on `index` alone.
struct Task {
    static constexpr Index none = -1;

    Index index = 0;
    Index thread = 0;       // for choosing scratch memory; no other running task has the same
    Index previous = none;  // the task of this job that last used that memory
};

/// A reference to a function of a Task. Unlike std::function, it never allocates.
struct TaskJob {
    const void* context;
    void (*call)(const void* context, const Task& task);

    void operator()(const Task& task) const;
};

void run_task_job(Index tasks, Index threads, const TaskJob& job);

// The part of that which thread_pool.cpp does, and whether this thread is within one of its tasks.
void run_on_pool(Index tasks, Index threads, const TaskJob& job);
bool is_in_pool_task();

/// Calls job(task) for each task, on up to `threads` threads, and waits for them. If any throws, so
/// does this. They run with denormal numbers flushed to zero, which many CPUs are very slow to
/// handle. A task must not wait for another, and a job that it starts runs on its own thread.
template <class Job>
void run_tasks(Index tasks, Index threads, const Job& job) {
    const auto call = [](const void* context, const Task& task) {
        (*static_cast<const Job*>(context))(task);
    };
    run_task_job(tasks, threads, {&job, call});
}

/// Calls job(worker) for each worker, as a task of its own.
template <class Job>
void run_workers(Index workers, const Job& job) {
    run_tasks(workers, workers, [&](const Task& task) { job(task.index); });
}

/// A large job has this many tasks for each thread, so that a fast core can relieve a slow one.
constexpr Index most_tasks_per_thread = 8;

/// How many workers should share a pass over a matrix that does little work for each cell.
inline Index workers_for_rows(Index rows, Index columns) {
    constexpr Index cells_worth_a_thread = 8192;
    return std::min(workers_for(rows * columns, cells_worth_a_thread), std::max<Index>(rows, 1));
}

/// Calls job(range) on shares of the rows of such a matrix.
template <class Job>
void parallel_rows(Index rows, Index columns, const Job& job) {
    const Index workers = workers_for_rows(rows, columns);
    constexpr Index cells_worth_a_task = Index{1} << 15;
    const Index each = std::clamp<Index>(rows * columns / (workers * cells_worth_a_task), 1,
                                         most_tasks_per_thread);
    const Index tasks = workers == 1 ? 1 : std::min(workers * each, rows);
    run_tasks(tasks, workers, [&](const Task& task) { job(share(rows, task.index, tasks)); });
}

}  // namespace dusknet::cpu

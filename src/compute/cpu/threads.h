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

/// How many workers `work` keeps busy, if waking one is worth it for `grain`.
inline Index workers_for(Index work, Index grain) {
    return std::clamp<Index>(work / grain, 1, thread_count());
}

void run_workers(Index workers, const void* context, void (*job)(const void*, Index));

/// Calls job(worker) for each worker on the pool, and waits for them. If any throws, so does this.
/// They run with denormal numbers flushed to zero, which many CPUs are very slow to handle.
template <class Job>
void run_workers(Index workers, const Job& job) {
    run_workers(workers, &job, [](const void* context, Index worker) {
        (*static_cast<const Job*>(context))(worker);
    });
}

/// How many workers should share a pass over a matrix that does little work for each cell.
inline Index workers_for_rows(Index rows, Index columns) {
    constexpr Index cells_worth_a_thread = 8192;
    return std::min(workers_for(rows * columns, cells_worth_a_thread), std::max<Index>(rows, 1));
}

/// Calls job(range) on shares of the rows of such a matrix.
template <class Job>
void parallel_rows(Index rows, Index columns, const Job& job) {
    const Index workers = workers_for_rows(rows, columns);
    run_workers(workers, [&](Index worker) { job(share(rows, worker, workers)); });
}

}  // namespace dusknet::cpu

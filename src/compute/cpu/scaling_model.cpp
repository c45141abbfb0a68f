#include "compute/cpu/scaling_model.h"

#include <vector>

#include "base/stopwatch.h"

namespace dusknet::cpu {

void ScalingModel::run(Index tasks, Index threads, const TaskJob& job) {
    const ThreadLimit within_tasks(1);
    std::vector<double> busy_until(threads);
    for (Index index = 0; index < tasks; ++index) {
        // Each thread's queue starts afresh, as it would on a core of its own.
        const bool starts_queue = index % divide_up(tasks, threads) == 0;
        const Stopwatch stopwatch;
        job({.index = index, .previous = starts_queue ? Task::none : index - 1});
        const double seconds = stopwatch.seconds();
        *std::min_element(busy_until.begin(), busy_until.end()) += seconds;
        totals.work_seconds += seconds;
    }
    ++totals.jobs;
    totals.tasks += tasks;
    totals.modelled_seconds +=
        *std::max_element(busy_until.begin(), busy_until.end()) + barrier_seconds;
}

}  // namespace dusknet::cpu

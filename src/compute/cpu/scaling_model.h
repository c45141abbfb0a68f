#pragma once

#include "compute/cpu/threads.h"

namespace dusknet::cpu {

/// Estimates how work would run on more cores than the machine has. While one exists, the jobs that
/// its thread starts run their tasks one after another. Each is timed, and given to whichever of
/// thread_count() imagined cores is free first. Shared caches and memory bandwidth are left out.
class ScalingModel {
public:
    /// What it costs to start a job on several cores and to wait for them all.
    static constexpr double barrier_seconds = 3e-6;

    struct Totals {
        Index jobs = 0;  // that have more than one thread, and so end in a barrier
        Index tasks = 0;
        double work_seconds = 0;      // of those tasks together
        double modelled_seconds = 0;  // of those jobs, on the imagined cores
    } totals;

    ScalingModel() {
        current = this;
    }
    ~ScalingModel() {
        current = nullptr;
    }
    ScalingModel(const ScalingModel&) = delete;
    ScalingModel& operator=(const ScalingModel&) = delete;

    /// The calling thread's, or null.
    static inline thread_local ScalingModel* current = nullptr;

    void run(Index tasks, Index threads, const TaskJob& job);
};

}  // namespace dusknet::cpu

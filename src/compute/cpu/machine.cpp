#include "compute/cpu/machine.h"

#ifdef _OPENMP
#include <omp.h>
#endif

#include "base/system/cores.h"
#include "compute/cpu/threads.h"

namespace dusknet::cpu {

#ifdef _OPENMP

namespace {

/// The cores over which OMP_PLACES or OMP_PROC_BIND spread a team. None if they do not.
std::vector<int> cores_of_openmp_places() {
    // OMP_PROC_BIND=primary keeps a team with its first thread. Older headers lack that name.
    constexpr int bind_to_primary = 2;
    const omp_proc_bind_t binding = omp_get_proc_bind();
    std::vector<int> cores;
    if (binding == omp_proc_bind_false || binding == bind_to_primary) {
        return cores;
    }
    for (int place = 0; place < omp_get_num_places(); ++place) {
        const size_t known = cores.size();
        cores.resize(known + omp_get_place_num_procs(place));
        omp_get_place_proc_ids(place, cores.data() + known);
    }
    std::sort(cores.begin(), cores.end());
    cores.erase(std::unique(cores.begin(), cores.end()), cores.end());
    return cores;
}

}  // namespace

std::vector<int> allowed_cores() {
    // When OpenMP binds threads, it narrows the first one's mask to one place before main() starts.
    const std::vector<int> cores = cores_of_openmp_places();
    return cores.empty() ? cores_of_this_thread() : cores;
}

void take_openmp_place(Index thread) {
    if (cores_of_openmp_places().empty()) {
        return;
    }
    const Index places = omp_get_num_places();
    const Index gap = omp_get_proc_bind() == omp_proc_bind_spread
                          ? std::max<Index>(places / thread_count(), 1)
                          : 1;
    const auto place = static_cast<int>(thread * gap % places);
    std::vector<int> cores(omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, cores.data());
    bind_to_cores(cores);
}

Index openmp_thread_limit() {
    return omp_get_thread_limit();
}

#else

std::vector<int> allowed_cores() {
    return cores_of_this_thread();
}

void take_openmp_place(Index /*thread*/) {}

Index openmp_thread_limit() {
    return most_threads;
}

#endif

Index usable_cores() {
    const Index cores = std::max<Index>(std::ssize(allowed_cores()), 1);
    return std::min(cores, core_quota().value_or(cores));
}

Index l2_cache_bytes() {
    constexpr Index usual_bytes = Index{1} << 20;
    static const Index bytes = first_l2_cache_bytes().value_or(usual_bytes);
    return bytes;
}

}  // namespace dusknet::cpu

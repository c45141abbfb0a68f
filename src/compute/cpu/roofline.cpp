#include "compute/cpu/roofline.h"

#include <bit>
#include <limits>

#include "base/stopwatch.h"
#include "compute/cpu/simd/peak.h"
#include "compute/cpu/threads.h"
#include "compute/device.h"

namespace dusknet::cpu {
namespace {

/// The least time in which all threads have run work(thread), over several trials.
template <class Work>
double best_seconds(const Work& work) {
    constexpr int trials = 8;
    double best = std::numeric_limits<double>::infinity();
    for (int trial = 0; trial < trials; ++trial) {
        const Stopwatch stopwatch;
        run_workers(thread_count(), work);
        best = std::min(best, stopwatch.seconds());
    }
    return best;
}

}  // namespace

Roofline::Roofline() {
    constexpr Index multiply_adds = 48'000'000;
    const double seconds = best_seconds([](Index) { spend_multiply_adds(multiply_adds); });
    operations_per_second_ = static_cast<double>(2 * multiply_adds * thread_count()) / seconds;
}

double Roofline::bytes_per_second(double bytes) {
    constexpr double beyond_caches = 256 << 20;
    constexpr Index least_floats = 1024;
    constexpr Index floats_in_trial = Index{4} << 20;
    const Index threads = thread_count();
    const auto all_floats = static_cast<size_t>(std::min(bytes, beyond_caches)) / sizeof(float);
    const Index floats = std::max(
        static_cast<Index>(std::bit_floor<std::uint64_t>(all_floats / threads)), least_floats);
    if (!bandwidths_.contains(floats)) {
        const Memory memory = host().allocate(floats * threads);
        std::fill_n(memory.get(), floats * threads, 1.0F);
        const Index rounds = divide_up(floats_in_trial, floats);
        const double seconds = best_seconds([&](Index thread) {
            for (Index round = 0; round < rounds; ++round) {
                read_floats(memory.get() + thread * floats, floats);
            }
        });
        bandwidths_[floats] = static_cast<double>(bytes_of(rounds * floats * threads)) / seconds;
    }
    return bandwidths_[floats];
}

}  // namespace dusknet::cpu

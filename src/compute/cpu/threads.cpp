#include "compute/cpu/threads.h"

#include <cstdint>
#include <utility>

#ifdef __SSE__
#include <xmmintrin.h>
#endif

#include "base/system/process.h"
#include "base/text.h"
#include "compute/cpu/machine.h"
#include "compute/cpu/scaling_model.h"

namespace dusknet::cpu {
namespace {

thread_local Index own_limit = 0;  // 0 without a ThreadLimit

/// Carries the caller's ThreadLimit to the helpers, so that a task divides its own work in the same
/// way on any thread.
struct LimitedJob {
    TaskJob job;
    Index threads;

    static void call(const void* self, const Task& task) {
        const auto& [job, threads] = *static_cast<const LimitedJob*>(self);
        const ThreadLimit limit(threads);
        job.call(job.context, task);
    }
};

Index& pool_size() {
    static Index threads = default_thread_count();
    return threads;
}

/// OMP_NUM_THREADS has a number for each level of nesting. OpenMP itself warns of a bad value.
std::optional<Index> threads_in_environment() {
    const std::string text = environment_variable("OMP_NUM_THREADS");
    const std::string_view list = text;
    const Index threads = parse_integer(trim(list.substr(0, list.find(',')))).value_or(0);
    return threads > 0 ? std::optional(threads) : std::nullopt;
}

// The thread's floating-point control register, and its bits that flush denormals to zero.
#if defined(__SSE__)
using FloatMode = unsigned;
constexpr FloatMode flush_denormals = 0x8040;  // one bit for inputs, and one for results

FloatMode float_mode() {
    return _mm_getcsr();
}

void set_float_mode(FloatMode mode) {
    _mm_setcsr(mode);
}
#elif defined(__aarch64__)
using FloatMode = std::uint64_t;
constexpr FloatMode flush_denormals = FloatMode{1} << 24;

FloatMode float_mode() {
    FloatMode mode = 0;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
}

void set_float_mode(FloatMode mode) {
    asm volatile("msr fpcr, %0" : : "r"(mode) : "memory");
}
#else
using FloatMode = unsigned;
constexpr FloatMode flush_denormals = 0;

FloatMode float_mode() {
    return 0;
}

void set_float_mode(FloatMode /*mode*/) {}
#endif

}  // namespace

/// Never inlined, or the compiler could move the job's arithmetic across the change of mode.
[[gnu::noinline]] void TaskJob::operator()(const Task& task) const {
    struct Flushing {
        FloatMode callers_mode = float_mode();

        Flushing() {
            set_float_mode(callers_mode | flush_denormals);
        }

        ~Flushing() {
            set_float_mode(callers_mode);
        }
    } const flushing;
    call(context, task);
}

Index default_thread_count(Index processes) {
    const Index wanted = threads_in_environment().value_or(usable_cores() / processes);
    return std::clamp<Index>(wanted, 1, std::min(most_threads, openmp_thread_limit()));
}

Index thread_count() {
    return own_limit > 0 ? own_limit : pool_size();
}

ThreadLimit::ThreadLimit(Index threads) : earlier_(std::exchange(own_limit, threads)) {}

ThreadLimit::~ThreadLimit() {
    own_limit = earlier_;
}

void set_thread_count(Index threads) {
    pool_size() = std::max<Index>(threads, 1);
}

void run_task_job(Index tasks, Index threads, const TaskJob& job) {
    threads = std::min({threads, tasks, thread_count()});
    if (threads <= 1 || is_in_pool_task()) {
        for (Index index = 0; index < tasks; ++index) {
            job({.index = index, .previous = index - 1});
        }
    } else if (ScalingModel* model = ScalingModel::current) {
        model->run(tasks, threads, job);
    } else {
        const LimitedJob limited{job, own_limit};
        run_on_pool(tasks, threads, own_limit > 0 ? TaskJob{&limited, LimitedJob::call} : job);
    }
}

}  // namespace dusknet::cpu

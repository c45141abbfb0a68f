#include <atomic>
#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "base/stopwatch.h"
#include "base/system/cores.h"
#include "base/system/process.h"
#include "compute/cpu/machine.h"
#include "compute/cpu/threads.h"

namespace dusknet::cpu {
namespace {

/// A range of task numbers, from whose ends any thread may take. Both ends are in one atomic word.
class TaskQueue {
public:
    void fill(Range tasks) {
        ends_.store(tasks.begin | tasks.end << end_shift, std::memory_order_release);
    }

    bool is_empty() const {
        return unpack(ends_.load()).size() == 0;
    }

    std::optional<Index> take_first() {
        const std::optional<Range> before = shrink(1);
        return before ? std::optional(before->begin) : std::nullopt;
    }

    std::optional<Index> take_last() {
        const std::optional<Range> before = shrink(-(Index{1} << end_shift));
        return before ? std::optional(before->end - 1) : std::nullopt;
    }

private:
    static constexpr int end_shift = 32;

    static Range unpack(Index ends) {
        return {ends & ((Index{1} << end_shift) - 1), ends >> end_shift};
    }

    /// Adds `change` to the word unless the range is empty, and returns the range as it was.
    std::optional<Range> shrink(Index change) {
        Index ends = ends_.load();
        while (unpack(ends).size() > 0) {
            if (ends_.compare_exchange_weak(ends, ends + change)) {
                return unpack(ends);
            }
        }
        return std::nullopt;
    }

    std::atomic<Index> ends_ = 0;
};

thread_local bool is_in_task = false;

/// Tells the core that this is a waiting loop, which leaves more to its other hardware thread.
void relax() {
#if defined(__x86_64__) || defined(__i386__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("yield");
#endif
}

/// The seconds after which a waiting thread offers its core to others, and after which it sleeps.
struct Patience {
    double yield;
    double sleep;
};

// The next job usually comes within microseconds, and waking a thread takes tens of them.
constexpr Patience helpers_patience{10e-6, 2e-3};

// The caller does not yield, since another program could then hold up the whole step. It sleeps,
// which frees its core for the helper that it is waiting for.
constexpr Patience callers_patience{300e-6, 300e-6};

/// Lets one thread wait for a condition that another brings about.
class Waiter {
public:
    template <class Condition>
    void wait(Patience patience, const Condition& is_met) {
        constexpr int polls_between_clock_readings = 16;
        for (const Stopwatch waited;;) {
            for (int poll = 0; poll < polls_between_clock_readings; ++poll) {
                if (is_met()) {
                    return;
                }
                relax();
            }
            const double seconds = waited.seconds();
            if (seconds > patience.sleep) {
                break;
            }
            if (seconds > patience.yield) {
                std::this_thread::yield();
            }
        }
        std::unique_lock lock(mutex_);
        asleep_ = true;
        woken_.wait(lock, is_met);
        asleep_ = false;
    }

    /// Call this after a sequentially consistent change to what the condition reads.
    void wake() {
        if (asleep_) {
            const std::lock_guard lock(mutex_);
            woken_.notify_one();
        }
    }

private:
    std::atomic<bool> asleep_ = false;
    std::mutex mutex_;
    std::condition_variable woken_;
};

/// Runs a job's tasks on the calling thread and on helper threads, which it starts when it first
/// needs them.
///
/// Each thread has a queue of neighbouring tasks, so that from layer to layer it tends to meet the
/// same part of a tensor. When its own queue is empty, it steals from the back of the others. So
/// nobody waits for a thread that is asleep, slow, or has lost its core to another program, unless
/// that thread is in the middle of a task.
class ThreadPool : public std::enable_shared_from_this<ThreadPool> {
public:
    ThreadPool() {
        members_.push_back(std::make_unique<Member>());
    }

    /// The pool itself lasts until its last helper has ended.
    void close() {
        closing_ = true;
        for (const auto& member : members_) {
            if (member->thread.joinable()) {
                member->waiter.wake();
                dismiss(member->thread);
            }
        }
    }

    /// Returns when all tasks have ended, and throws if one did. One thread must make all calls.
    void run(Index tasks, Index threads, const TaskJob& job) {
        grow(threads);
        job_ = job;
        threads_ = threads;
        callers_core_ = current_core();
        unfinished_.store(tasks, std::memory_order_relaxed);
        for (Index thread = threads - 1; thread >= 0; --thread) {
            members_[thread]->queue.fill(share(tasks, thread, threads));
        }
        std::atomic_thread_fence(std::memory_order_seq_cst);
        for (Index thread = 1; thread < threads; ++thread) {
            members_[thread]->waiter.wake();
        }
        Member& caller = *members_.front();
        work(caller, 0);
        caller.waiter.wait(callers_patience, [&] { return unfinished_ == 0; });
        if (failure_) {
            std::rethrow_exception(std::exchange(failure_, nullptr));
        }
    }

private:
    struct alignas(64) Member {
        TaskQueue queue;
        Waiter waiter;
        std::thread thread;
    };

    void grow(Index threads) {
        for (Index thread = std::ssize(members_); thread < threads; ++thread) {
            Member& member = *members_.emplace_back(std::make_unique<Member>());
            try {
                member.thread = std::thread(
                    [pool = shared_from_this(), &member, thread] { pool->help(member, thread); });
            } catch (const std::system_error&) {
                continue;  // the system allows no more threads, so the others will empty this queue
            }
        }
    }

    void help(Member& self, Index thread) {
        take_openmp_place(thread);
        while (!closing_) {
            work(self, thread);
            self.waiter.wait(helpers_patience, [&] { return !self.queue.is_empty() || closing_; });
        }
    }

    /// A helper may read the job only while that cannot end: from when it takes a task until it
    /// reports its tasks as finished.
    void work(Member& self, Index thread) {
        std::optional<Index> next = self.queue.take_first();
        if (!next && thread > 0) {
            return;
        }
        if (thread > 0 && threads_ <= cores_ && callers_core_ && current_core() == callers_core_) {
            leave_core(*callers_core_);
        }
        Task task{.thread = thread};
        Index finished = 0;
        const auto run_task = [&](Index index) {
            task.index = index;
            is_in_task = true;
            try {
                job_(task);
            } catch (...) {
                const std::lock_guard lock(failure_mutex_);
                failure_ = std::current_exception();
            }
            is_in_task = false;
            task.previous = index;
            ++finished;
        };
        for (; next; next = self.queue.take_first()) {
            run_task(*next);
        }
        for (Index offset = 1; offset < threads_; ++offset) {
            TaskQueue& other = members_[(thread + offset) % threads_]->queue;
            while (const std::optional<Index> stolen = other.take_last()) {
                run_task(*stolen);
            }
        }
        Waiter& caller = members_.front()->waiter;
        if (unfinished_.fetch_sub(finished) == finished) {
            caller.wake();
        }
    }

    std::vector<std::unique_ptr<Member>> members_;  // the first is the calling thread
    Index cores_ = std::ssize(allowed_cores());
    TaskJob job_{};
    Index threads_ = 0;
    std::optional<int> callers_core_;
    // Written by helpers, and so on a cache line of its own.
    alignas(64) std::atomic<Index> unfinished_ = 0;
    alignas(64) std::atomic<bool> closing_ = false;
    std::mutex failure_mutex_;
    std::exception_ptr failure_;
};

struct PoolOwner {
    std::shared_ptr<ThreadPool> pool = std::make_shared<ThreadPool>();

    ~PoolOwner() {
        pool->close();
    }
};

/// Each thread that starts jobs has a pool of its own.
thread_local std::unique_ptr<PoolOwner> own_pool;

/// A forked process has none of the pool's threads, so it can neither use nor join them.
void abandon_pool() {
    [[maybe_unused]] static const PoolOwner* abandoned = nullptr;
    abandoned = own_pool.release();
}

}  // namespace

void run_on_pool(Index tasks, Index threads, const TaskJob& job) {
    static std::once_flag first_job;
    std::call_once(first_job, call_after_fork, abandon_pool);
    if (!own_pool) {
        own_pool = std::make_unique<PoolOwner>();
    }
    own_pool->pool->run(tasks, threads, job);
}

bool is_in_pool_task() {
    return is_in_task;
}

}  // namespace dusknet::cpu

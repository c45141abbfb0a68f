#pragma once

#include <mutex>

#include "compute/precision.h"
#include "compute/shape.h"

namespace dusknet {

class Cudnn;

/// Threads in a block, for every kernel.
constexpr int block_threads = 256;

/// A kernel from grids.h, with its type erased.
struct KernelCall {
    const void* kernel;
    size_t kernel_bytes;
    Index blocks;
    int phases;           // all threads of a block finish one before any starts the next
    size_t shared_bytes;  // of the memory that they share

    /// The __global__ function, whose one argument is the kernel. Null without nvcc.
    const void* entry;

    /// The kernel's code for the host. It runs one phase of a block's threads, in the given order.
    void (*run_on_host)(const void* kernel, Index block, int phase, const int* threads,
                        void* shared);
};

/// The arguments of a strided-batched matrix product with resolved pointers.
struct GemmCall {
    bool transpose_a;
    bool transpose_b;
    Index m;
    Index n;
    Index k;
    float alpha;
    const float* a;
    Index lda;
    const float* b;
    Index ldb;
    float beta;
    float* c;
    Index ldc;
    Index count = 1;
    Index stride_a = 0;
    Index stride_b = 0;
    Index stride_c = 0;
    Zeros a_zeros = Zeros::few;
    Precision precision = Precision::fp32;
};

/// What Dusknet needs from a GPU's driver, and no more: everything that decides what to run is
/// written once, above this class. Calls queue work on a stream and return before it has run.
///
/// Memory is allocated and released in the order of the compute stream, so the host waits for
/// neither. Work on the transfer stream must be ordered after the one and before the other.
class Gpu : public Device {
public:
    /// Kernels and products run on `compute`. Work on `transfer` overlaps with them.
    enum class Stream { compute, transfer };

    /// A point in a stream's queue. One that was never recorded counts as reached.
    class Event {
    public:
        virtual ~Event() = default;
        virtual void record(Stream stream) = 0;
        /// Later work on `stream` starts once the point is reached.
        virtual void hold(Stream stream) = 0;
        /// The host waits until the point is reached.
        virtual void wait() = 0;
    };

    /// Captured work of the compute stream.
    class CapturedGraph {
    public:
        virtual ~CapturedGraph() = default;
        virtual void launch() = 0;
    };

    Gpu* gpu() final {
        return this;
    }

    /// Host memory that a copy can use while the host goes on.
    virtual Memory allocate_pinned(Index floats) = 0;

    /// Copies to, from or within this GPU.
    virtual void copy(float* to, const float* from, Index floats, Stream stream) = 0;

    virtual void launch(const KernelCall& call) = 0;

    /// As in cuBLAS, the matrices are column-major.
    virtual void column_major_gemm(const GemmCall& call) = 0;

    virtual bool has_tf32_and_bf16() const = 0;

    /// Null if there is none.
    virtual Cudnn* cudnn() = 0;

    /// The host waits for both streams to finish.
    virtual void synchronize() = 0;

    virtual std::unique_ptr<Event> make_event() = 0;

    /// Records what `work` queues, without running it. `work` must not allocate or wait.
    /// Null if the device has no graphs.
    virtual std::unique_ptr<CapturedGraph> capture(const std::function<void()>& work) = 0;

    /// Whether this is the PlainDevice, which computes all convolutions by im2col.
    virtual bool is_plain() const {
        return false;
    }

    /// Threads share the streams, so each call above takes a turn, and a capture keeps its turn to
    /// the end. Otherwise it would record another thread's work.
    [[nodiscard]] std::unique_lock<std::recursive_mutex> take_turn() const {
        return std::unique_lock(turns_);
    }

    /// A larger grid takes several launches, so that a thread's number always fits in 32 bits.
    Index most_cells_in_launch = Index{1} << 30;

private:
    mutable std::recursive_mutex turns_;
};

}  // namespace dusknet

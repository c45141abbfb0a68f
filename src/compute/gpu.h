#pragma once

#include "compute/device.h"

namespace dusknet {

class Buffer;
enum class Access;

/// A kernel and its arguments, with the functor's type erased. See kernel.h.
struct KernelCall {
    const void* functor;
    size_t functor_bytes;
    Index rows;
    Index columns;
    bool reduces;  // whether each row is one reduction rather than independent cells

    /// The __global__ function, which takes (functor, rows, columns). Null without nvcc.
    const void* entry;

    /// The same body for a host thread, over the listed columns of one row.
    void (*run_on_host)(const void* functor, Index row, const Index* columns, Index count);
};

/// Threads in a block, for every kernel.
constexpr int block_threads = 256;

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
};

/// What Dusknet needs from a GPU's driver, and no more: everything that decides what to run is
/// written once, above this class. Calls queue work on a stream and return before it has run.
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

    /// The host waits for both streams to finish.
    virtual void synchronize() = 0;

    virtual std::unique_ptr<Event> make_event() = 0;

    /// Records what `work` queues, without running it. `work` must not allocate or wait.
    virtual std::unique_ptr<CapturedGraph> capture(const std::function<void()>& work) = 0;

    Precision precision = Precision::fp32;

    /// If set, told of each use of a buffer on this GPU.
    std::function<void(Buffer&, Access)> buffer_observer;
};

/// Sets a device's precision while it lives, so that networks and matrices can share a GPU.
class PrecisionScope {
public:
    PrecisionScope(Device& device, Precision precision) : gpu_(device.gpu()) {
        if (gpu_ != nullptr) {
            gpu_->precision = precision;
        }
    }

    PrecisionScope(const PrecisionScope&) = delete;
    PrecisionScope& operator=(const PrecisionScope&) = delete;

    ~PrecisionScope() {
        if (gpu_ != nullptr) {
            gpu_->precision = Precision::fp32;
        }
    }

private:
    Gpu* gpu_;
};

}  // namespace dusknet

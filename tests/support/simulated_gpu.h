#pragma once

#include <array>
#include <deque>
#include <map>
#include <span>

#include "base/random.h"
#include "compute/gpu/gpu.h"
#include "support/simulated_cudnn.h"

namespace dusknet {

/// A Gpu that runs the real kernel bodies on the host, and is as unforgiving as it can be:
/// - Its memory starts as NaN, and the host faults on touching it.
/// - Queued work runs as late as it may, so a missing wait gives a wrong result.
/// - A kernel's blocks, and the threads of each, run in shuffled order. Shared memory starts as
/// NaN.
/// - Its gemm is column-major, checks its arguments and rounds its operands, as cuBLAS does.
/// - It has a stand-in for cuDNN.
/// - Allocating, copying or waiting during a capture is an error.
class SimulatedGpu final : public Gpu {
public:
    struct Counts {
        Index uploads = 0;
        Index downloads = 0;
        Index allocations = 0;
        Index synchronizations = 0;
        Index launches = 0;  // of kernels and products, one by one
        Index graph_launches = 0;
        Index uploaded_floats = 0;
        Index library_bytes = 0;  // of the operands of gemm and cuDNN, and of copies within the GPU
    };

    explicit SimulatedGpu(Index number = 0, Index capacity_bytes = Index{1} << 30);
    ~SimulatedGpu() override;  // NOLINT(bugprone-exception-escape): see its definition

    std::string name() const override;
    std::string description() const override;
    Index available_bytes() const override;
    Memory allocate(Index floats) override;
    Memory allocate_pinned(Index floats) override;
    void copy(float* to, const float* from, Index floats, Stream stream) override;
    void launch(const KernelCall& call) override;
    void column_major_gemm(const GemmCall& given) override;
    bool has_tf32_and_bf16() const override;
    Cudnn* cudnn() override;
    void synchronize() override;
    std::unique_ptr<Event> make_event() override;
    std::unique_ptr<CapturedGraph> capture(const std::function<void()>& work) override;

    // For the stand-in.
    bool is_inside(const float* first, Index floats) const;
    void enqueue_library_call(Index bytes, const std::function<void()>& work);
    float draw();

    Counts counts;
    SimulatedCudnn library{*this};
    bool has_cudnn = true;
    bool is_ampere_or_later = true;

    /// Runs each kernel's entry in place of run_on_host. Only tests/simulated/entries.h makes
    /// entries that the host can run.
    bool runs_entries = false;

    /// If set, called just before each kernel runs.
    std::function<void()> before_kernel;

    std::span<const float> memory_in_use() const {
        return {region_, static_cast<size_t>(region_used_)};
    }

    /// For showing that the tests can fail.
    bool loses_uploads = false;
    bool refuses_captures = false;
    Index leading_dimension_error = 0;
    std::optional<Precision> forced_precision;  // of gemm

private:
    class SimulatedEvent;
    class SimulatedGraph;
    using Command = std::function<void()>;

    struct Queue {
        std::deque<Command> waiting;
        Index done = 0;

        Index end() const {
            return done + std::ssize(waiting);
        }
    };

    Queue& queue(Stream stream) {
        return queues_[static_cast<size_t>(stream)];
    }

    void enqueue(Stream stream, Command command);
    void run_until(Stream stream, Index position);
    void with_memory_open(const Command& command);
    void refuse_in_capture(const char* action) const;
    void check_matrix(char name, const float* first, Index rows, Index columns, Index leading,
                      Index stride, Index count) const;
    void release(float* memory);
    void run_blocks(const KernelCall& call);
    static std::vector<Index> shuffled(Index count, Index seed);

    Index number_;
    Index free_bytes_;
    float* region_;
    Index region_used_ = 0;
    Index region_retired_ = 0;  // all before it has been released, and stays closed
    bool is_open_ = false;
    std::map<const float*, Index> allocations_;
    std::array<Queue, 2> queues_;
    std::vector<Command>* captured_ = nullptr;
    Index shuffles_ = 0;
};

}  // namespace dusknet

#pragma once

#include <array>
#include <deque>
#include <map>

#include "base/random.h"
#include "compute/gpu.h"

namespace dusknet {

/// A Gpu that runs the real kernel bodies on the host, and is as unforgiving as it can be:
/// - Its memory starts as NaN, and the host faults on touching it.
/// - Queued work runs as late as it may, so a missing wait gives a wrong result.
/// - A kernel's cells run in shuffled order.
/// - Its gemm is column-major and checks its arguments, as cuBLAS does.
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
    };

    explicit SimulatedGpu(Index number = 0, Index capacity_bytes = Index{1} << 30);
    ~SimulatedGpu() override;

    std::string name() const override;
    std::string description() const override;
    Index available_bytes() const override;
    Memory allocate(Index floats) override;
    Memory allocate_pinned(Index floats) override;
    void copy(float* to, const float* from, Index floats, Stream stream) override;
    void launch(const KernelCall& call) override;
    void column_major_gemm(const GemmCall& given) override;
    void synchronize() override;
    std::unique_ptr<Event> make_event() override;
    std::unique_ptr<CapturedGraph> capture(const std::function<void()>& work) override;

    Counts counts;

    /// For showing that the tests can fail.
    bool loses_uploads = false;
    Index leading_dimension_error = 0;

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
    bool is_inside(const float* first, Index floats) const;
    void check_matrix(char name, const float* first, Index rows, Index columns, Index leading,
                      Index stride, Index count) const;
    void release(float* memory);
    static std::vector<Index> shuffled(Index count, Index seed);

    Index number_;
    Index free_bytes_;
    float* region_;
    Index region_used_ = 0;
    bool is_open_ = false;
    std::map<const float*, Index> allocations_;
    std::array<Queue, 2> queues_;
    std::vector<Command>* captured_ = nullptr;
    Index shuffles_ = 0;
};

}  // namespace dusknet

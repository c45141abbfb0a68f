#include "compute/gpu/step_queue.h"

#include <array>
#include <utility>

#include "base/error.h"
#include "compute/gpu/buffer_uses.h"
#include "compute/gpu/gpu.h"

namespace dusknet {
namespace {

/// For the CPU, and for work that is split among devices: buffers move on demand.
class ImmediateQueue final : public StepQueue {
public:
    ImmediateQueue(Buffer& input, Span result) : input_(input), result_(result) {}

    Index capacity() const override {
        return 1;
    }

    float* next_input() override {
        return input_.access(host(), Access::overwrite);
    }

    void submit(bool /*can_replay*/, const std::function<void()>& work) override {
        work();
    }

    const float* take_result() override {
        return result_.on(host()).read();
    }

private:
    Buffer& input_;
    Span result_;
};

class GpuQueue final : public StepQueue {
public:
    GpuQueue(Gpu& gpu, Buffer& input, Span result, Warn warn)
        : gpu_(gpu), input_(input), result_(result), warn_(std::move(warn)) {
        input.reserve(gpu);
        for (Slot& slot : slots_) {
            slot = {gpu.allocate_pinned(input.size()), gpu.allocate(input.size()),
                    gpu.allocate_pinned(result.size()), gpu.make_event(), gpu.make_event()};
        }
        gpu.synchronize();  // before the transfer stream uses that memory
    }

    Index capacity() const override {
        return std::ssize(slots_);
    }

    float* next_input() override {
        return slot(submitted_).host_input.get();
    }

    /// A graph reads its input at one address, and the step before may still be using that. So the
    /// upload goes to the slot, and a copy within the GPU, which is far quicker, takes it on.
    void submit(bool can_replay, const std::function<void()>& work) override {
        using enum Gpu::Stream;
        Slot& mine = slot(submitted_);
        gpu_.copy(mine.gpu_input.get(), mine.host_input.get(), input_.size(), transfer);
        mine.uploaded->record(transfer);
        mine.uploaded->hold(compute);
        gpu_.copy(input_.access(gpu_, Access::overwrite), mine.gpu_input.get(), input_.size(),
                  compute);
        if (can_replay) {
            replay(work);
        } else {
            work();
        }
        gpu_.copy(mine.host_result.get(), result_.read(), result_.size(), compute);
        mine.finished->record(compute);
        ++submitted_;
    }

    const float* take_result() override {
        Slot& oldest = slot(taken_++);
        oldest.finished->wait();
        return oldest.host_result.get();
    }

private:
    /// A slot is free again once its step's result has been taken. The compute stream waits for
    /// each upload, so releasing the memory in its order is safe.
    struct Slot {
        Memory host_input;
        Memory gpu_input;
        Memory host_result;
        std::unique_ptr<Gpu::Event> uploaded;
        std::unique_ptr<Gpu::Event> finished;
    };

    Slot& slot(Index step) {
        return slots_[step % capacity()];
    }

    /// The first time, the work runs as it is, which allocates whatever is still missing. Then it
    /// is captured as a graph, unless a library does something that cannot be captured.
    void replay(const std::function<void()>& work) {
        if (uses_.empty()) {
            uses_ = BufferUses::of(work);
            return;
        }
        // A graph bypasses the buffers, so they are told here what it reads and writes.
        for (const auto& [buffer, writes] : uses_) {
            buffer->access(gpu_, writes ? Access::modify : Access::read);
        }
        if (!std::exchange(has_tried_capture_, true)) {
            try {
                graph_ = gpu_.capture(work);
            } catch (const Error& error) {
                warn_(std::string("steps will run without a CUDA graph, and so more slowly: ") +
                      error.what());
            }
        }
        graph_ ? graph_->launch() : work();
    }

    Gpu& gpu_;
    Buffer& input_;
    Span result_;
    Warn warn_;
    BufferUses::List uses_;
    bool has_tried_capture_ = false;
    std::unique_ptr<Gpu::CapturedGraph> graph_;
    std::array<Slot, 2> slots_;
    Index submitted_ = 0;
    Index taken_ = 0;
};

}  // namespace

std::unique_ptr<StepQueue> make_step_queue(Gpu* gpu, Buffer& input, Span result, const Warn& warn) {
    if (gpu != nullptr) {
        return std::make_unique<GpuQueue>(*gpu, input, result, warn);
    }
    return std::make_unique<ImmediateQueue>(input, result);
}

}  // namespace dusknet

#include "support/simulated_gpu.h"

#include <gtest/gtest.h>

#include <cmath>
#include <cstring>

#include "base/fail.h"
#include "compute/gpu/plain_device.h"
#include "support/system.h"

namespace dusknet {
namespace {

// This is address space only, but QEMU, which runs the tests for Arm, keeps a record of each page.
#ifdef __aarch64__
constexpr Index region_bytes = Index{1} << 30;
#else
constexpr Index region_bytes = Index{256} << 30;
#endif

constexpr Index guard_floats = 64;           // after each allocation, to catch overruns
constexpr Index retired_together = 1 << 20;  // floats; a multiple of any size of page
constexpr float guard_value = -7.25e33F;

}  // namespace

class SimulatedGpu::SimulatedEvent final : public Event {
public:
    explicit SimulatedEvent(SimulatedGpu& gpu) : gpu_(gpu) {}

    void record(Stream stream) override {
        const auto turn = gpu_.take_turn();
        gpu_.refuse_in_capture("record an event");
        stream_ = stream;
        position_ = gpu_.queue(stream).end();
    }

    void hold(Stream stream) override {
        const auto turn = gpu_.take_turn();
        gpu_.refuse_in_capture("wait for an event");
        gpu_.enqueue(stream,
                     [&gpu = gpu_, on = stream_, at = position_] { gpu.run_until(on, at); });
    }

    void wait() override {
        const auto turn = gpu_.take_turn();
        gpu_.refuse_in_capture("wait for an event");
        gpu_.run_until(stream_, position_);
    }

private:
    SimulatedGpu& gpu_;
    Stream stream_ = Stream::compute;
    Index position_ = 0;
};

class SimulatedGpu::SimulatedGraph final : public CapturedGraph {
public:
    SimulatedGraph(SimulatedGpu& gpu, std::vector<Command> commands)
        : gpu_(gpu), commands_(std::move(commands)) {}

    void launch() override {
        const auto turn = gpu_.take_turn();
        ++gpu_.counts.graph_launches;
        for (const Command& command : commands_) {
            gpu_.enqueue(Stream::compute, command);
        }
    }

private:
    SimulatedGpu& gpu_;
    std::vector<Command> commands_;
};

SimulatedGpu::SimulatedGpu(Index number, Index capacity_bytes)
    : number_(number),
      free_bytes_(capacity_bytes),
      region_(static_cast<float*>(reserve_pages(region_bytes))) {}

// NOLINTNEXTLINE(bugprone-exception-escape): a fault in the last work should end the test run
SimulatedGpu::~SimulatedGpu() {
    SimulatedGpu::synchronize();
    EXPECT_TRUE(allocations_.empty()) << "GPU memory was leaked";
    release_pages(region_, region_bytes);
}

std::string SimulatedGpu::name() const {
    return fmt::format("gpu:{}", number_);
}

std::string SimulatedGpu::description() const {
    return name() + " (simulated)";
}

Index SimulatedGpu::available_bytes() const {
    const auto turn = take_turn();
    return free_bytes_;
}

Memory SimulatedGpu::allocate(Index floats) {
    const auto turn = take_turn();
    refuse_in_capture("allocate");
    float* memory = region_ + region_used_;
    const Index used = region_used_ + aligned(floats + guard_floats);
    if (bytes_of(floats) > free_bytes_ || bytes_of(used) > region_bytes) {
        throw OutOfMemory(name() + " ran out of memory");
    }
    ++counts.allocations;
    region_used_ = used;
    free_bytes_ -= bytes_of(floats);
    allocations_[memory] = floats;
    enqueue(Stream::compute,
            [=] { std::fill_n(std::fill_n(memory, floats, NAN), guard_floats, guard_value); });
    return {memory, [this](float* released) {
                release(released);
            }};
}

void SimulatedGpu::release(float* memory) {
    const auto turn = take_turn();
    const Index floats = allocations_.extract(memory).mapped();
    enqueue(Stream::compute, [=] {
        EXPECT_EQ(std::count(memory + floats, memory + floats + guard_floats, guard_value),
                  guard_floats)
            << "a kernel wrote past the end of its buffer";
        std::fill_n(memory, floats, NAN);
    });
    free_bytes_ += bytes_of(floats);

    // Opening the memory takes time for each page, so those before the first in use are given up.
    const Index unused =
        allocations_.empty() ? region_used_ : allocations_.begin()->first - region_;
    enqueue(Stream::compute, [this, end = unused - unused % retired_together] {
        discard_pages(region_ + region_retired_, bytes_of(end - region_retired_));
        region_retired_ = end;
    });
}

Memory SimulatedGpu::allocate_pinned(Index floats) {
    const auto turn = take_turn();
    refuse_in_capture("allocate");
    ++counts.allocations;
    const auto memory = std::make_shared<std::vector<float>>(floats, NAN);
    return {memory->data(), [this, memory](float*) {
                synchronize();
            }};
}

bool SimulatedGpu::is_inside(const float* first, Index floats) const {
    const auto after = allocations_.upper_bound(first);
    return after != allocations_.begin() &&
           first + floats <= std::prev(after)->first + std::prev(after)->second;
}

void SimulatedGpu::copy(float* to, const float* from, Index floats, Stream stream) {
    const auto turn = take_turn();
    refuse_in_capture("copy");
    const bool upload = !is_inside(from, floats);
    const bool download = !is_inside(to, floats);
    if (upload && download) {
        fail("neither end of a copy is within an allocation on {}", name());
    }
    counts.uploads += upload ? 1 : 0;
    counts.downloads += download ? 1 : 0;
    counts.uploaded_floats += upload ? floats : 0;
    counts.library_bytes += upload || download ? 0 : 2 * bytes_of(floats);
    if (!upload || !loses_uploads) {
        enqueue(stream, [=] { std::copy_n(from, floats, to); });
    }
}

std::vector<Index> SimulatedGpu::shuffled(Index count, Index seed) {
    const Random random = Random{}.stream(seed);
    std::vector<Index> order(count);
    for (Index i = 0; i < count; ++i) {
        order[i] = i;
        std::swap(order[i], order[random.below(i + 1, i)]);
    }
    return order;
}

void SimulatedGpu::launch(const KernelCall& call) {
    const auto turn = take_turn();
    constexpr size_t most_argument_bytes = 4096;
    constexpr size_t most_shared_bytes = 48 << 10;
    if (call.blocks < 1 || call.blocks >= Index{1} << 31 ||
        call.kernel_bytes > most_argument_bytes || call.shared_bytes > most_shared_bytes) {
        fail("cudaErrorInvalidConfiguration: {} blocks, {} bytes of arguments and {} shared",
             call.blocks, call.kernel_bytes, call.shared_bytes);
    }
    ++counts.launches;
    const auto* first = static_cast<const std::byte*>(call.kernel);
    enqueue(Stream::compute, [this, call, kernel = std::vector(first, first + call.kernel_bytes)] {
        KernelCall copied = call;
        copied.kernel = kernel.data();
        if (before_kernel) {
            before_kernel();
        }
        run_blocks(copied);
    });
}

void SimulatedGpu::run_blocks(const KernelCall& call) {
    const std::vector<Index> order = shuffled(block_threads, ++shuffles_);
    std::vector<int> threads(order.begin(), order.end());
    std::vector<float> shared;
    auto run = call.run_on_host;
    if (runs_entries && call.entry != nullptr) {
        run = reinterpret_cast<decltype(run)>(const_cast<void*>(call.entry));
    }
    for (const Index block : shuffled(call.blocks, ++shuffles_)) {
        shared.assign(call.shared_bytes / sizeof(float), NAN);
        for (int phase = 0; phase < call.phases; ++phase) {
            run(call.kernel, block, phase, threads.data(), shared.data());
            std::reverse(threads.begin(), threads.end());
        }
    }
}

void SimulatedGpu::check_matrix(char name, const float* first, Index rows, Index columns,
                                Index leading, Index stride, Index count) const {
    if (leading < std::max<Index>(rows, 1)) {
        fail("CUBLAS_STATUS_INVALID_VALUE: {} has {} rows, but a leading dimension of {}", name,
             rows, leading);
    }
    const Index reach = (count - 1) * stride + (columns - 1) * leading + rows;
    if (rows > 0 && columns > 0 && (stride < 0 || !is_inside(first, reach))) {
        fail("illegal address: {} is not within an allocation on this GPU", name);
    }
}

void SimulatedGpu::column_major_gemm(const GemmCall& given) {
    const auto turn = take_turn();
    GemmCall call = given;
    call.lda += leading_dimension_error;
    const auto [m, n, k] = std::array{call.m, call.n, call.k};
    if (std::min({m, n, k, call.count}) < 0) {
        fail("CUBLAS_STATUS_INVALID_VALUE: a size is negative");
    }
    check_matrix('A', call.a, call.transpose_a ? k : m, call.transpose_a ? m : k, call.lda,
                 call.stride_a, call.count);
    check_matrix('B', call.b, call.transpose_b ? n : k, call.transpose_b ? k : n, call.ldb,
                 call.stride_b, call.count);
    check_matrix('C', call.c, m, n, call.ldc, call.stride_c, call.count);
    const bool one_after_another = call.stride_c >= (n - 1) * call.ldc + m;
    const bool side_by_side =
        call.stride_c >= m && (call.count - 1) * call.stride_c + m <= call.ldc;
    if (call.count > 1 && !one_after_another && !side_by_side) {
        fail("undefined behaviour: the results of a batched product overlap");
    }
    const Index floats = call.count * (m * k + k * n + m * n * (call.beta == 0 ? 1 : 2));
    call.precision = forced_precision.value_or(call.precision);
    enqueue_library_call(bytes_of(floats), [call] { plain_gemm(call); });
}

void SimulatedGpu::enqueue_library_call(Index bytes, const Command& work) {
    ++counts.launches;
    counts.library_bytes += bytes;
    enqueue(Stream::compute, work);
}

bool SimulatedGpu::has_tf32_and_bf16() const {
    return is_ampere_or_later;
}

Cudnn* SimulatedGpu::cudnn() {
    return has_cudnn ? &library : nullptr;
}

float SimulatedGpu::draw() {
    return Random{}.uniform(++shuffles_);
}

void SimulatedGpu::synchronize() {
    const auto turn = take_turn();
    refuse_in_capture("synchronize");
    ++counts.synchronizations;
    run_until(Stream::compute, queue(Stream::compute).end());
    run_until(Stream::transfer, queue(Stream::transfer).end());
}

std::unique_ptr<Gpu::Event> SimulatedGpu::make_event() {
    return std::make_unique<SimulatedEvent>(*this);
}

std::unique_ptr<Gpu::CapturedGraph> SimulatedGpu::capture(const std::function<void()>& work) {
    const auto turn = take_turn();
    refuse_in_capture("begin a capture");
    if (refuses_captures) {
        fail("cudaErrorStreamCaptureInvalidated");
    }
    std::vector<Command> commands;
    captured_ = &commands;
    try {
        work();
    } catch (...) {
        captured_ = nullptr;
        throw;
    }
    captured_ = nullptr;
    return std::make_unique<SimulatedGraph>(*this, std::move(commands));
}

void SimulatedGpu::refuse_in_capture(const char* action) const {
    if (captured_ != nullptr) {
        fail("cannot {} during a capture", action);
    }
}

void SimulatedGpu::enqueue(Stream stream, Command command) {
    if (captured_ != nullptr) {
        captured_->push_back(std::move(command));
    } else {
        queue(stream).waiting.push_back(std::move(command));
    }
}

void SimulatedGpu::run_until(Stream stream, Index position) {
    Queue& mine = queue(stream);
    if (mine.done >= position) {
        return;
    }
    with_memory_open([&] {
        while (mine.done < position) {
            mine.waiting.front()();
            mine.waiting.pop_front();
            ++mine.done;
        }
    });
}

void SimulatedGpu::with_memory_open(const Command& command) {
    if (is_open_) {
        command();
        return;
    }
    is_open_ = true;
    float* first = region_ + region_retired_;
    const Index bytes = bytes_of(region_used_ - region_retired_);
    open_pages(first, bytes);
    command();
    close_pages(first, bytes);
    is_open_ = false;
}

}  // namespace dusknet

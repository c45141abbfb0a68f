#include "support/simulated_gpu.h"

#include <gtest/gtest.h>
#include <sys/mman.h>

#include <cmath>
#include <cstring>

#include "base/fail.h"

namespace dusknet {
namespace {

constexpr Index region_bytes = Index{4} << 30;  // address space only
constexpr Index guard_floats = 64;              // after each allocation, to catch overruns
constexpr float guard_value = -7.25e33F;

void multiply(const GemmCall& call, Index product) {
    const float* a = call.a + product * call.stride_a;
    const float* b = call.b + product * call.stride_b;
    const Index a_step = call.transpose_a ? 1 : call.lda;
    const Index b_step = call.transpose_b ? call.ldb : 1;
    for (Index column = 0; column < call.n; ++column) {
        for (Index row = 0; row < call.m; ++row) {
            const float* a_row = a + row * (call.transpose_a ? call.lda : 1);
            const float* b_column = b + column * (call.transpose_b ? 1 : call.ldb);
            float sum = 0;
            for (Index k = 0; k < call.k; ++k) {
                sum += a_row[k * a_step] * b_column[k * b_step];
            }
            float& c = call.c[product * call.stride_c + column * call.ldc + row];
            c = call.alpha * sum + (call.beta == 0 ? 0 : call.beta * c);
        }
    }
}

}  // namespace

class SimulatedGpu::SimulatedEvent final : public Event {
public:
    explicit SimulatedEvent(SimulatedGpu& gpu) : gpu_(gpu) {}

    void record(Stream stream) override {
        gpu_.refuse_in_capture("record an event");
        stream_ = stream;
        position_ = gpu_.queue(stream).end();
    }

    void hold(Stream stream) override {
        gpu_.refuse_in_capture("wait for an event");
        gpu_.enqueue(stream,
                     [&gpu = gpu_, on = stream_, at = position_] { gpu.run_until(on, at); });
    }

    void wait() override {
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
      region_(static_cast<float*>(mmap(nullptr, region_bytes, PROT_NONE,
                                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0))) {}

SimulatedGpu::~SimulatedGpu() {
    EXPECT_TRUE(allocations_.empty()) << "GPU memory was leaked";
    munmap(region_, region_bytes);
}

std::string SimulatedGpu::name() const {
    return fmt::format("gpu:{}", number_);
}

std::string SimulatedGpu::description() const {
    return name() + " (simulated)";
}

Index SimulatedGpu::available_bytes() const {
    return free_bytes_;
}

Memory SimulatedGpu::allocate(Index floats) {
    refuse_in_capture("allocate");
    float* memory = region_ + region_used_;
    const Index used = region_used_ + aligned(floats + guard_floats);
    if (bytes_of(floats) > free_bytes_ || bytes_of(used) > region_bytes) {
        fail("{} ran out of memory", name());
    }
    ++counts.allocations;
    region_used_ = used;
    free_bytes_ -= bytes_of(floats);
    allocations_[memory] = floats;
    with_memory_open(
        [&] { std::fill_n(std::fill_n(memory, floats, NAN), guard_floats, guard_value); });
    return {memory, [this](float* released) {
                release(released);
            }};
}

void SimulatedGpu::release(float* memory) {
    synchronize();
    const Index floats = allocations_.extract(memory).mapped();
    with_memory_open([&] {
        EXPECT_EQ(std::count(memory + floats, memory + floats + guard_floats, guard_value),
                  guard_floats)
            << "a kernel wrote past the end of its buffer";
        std::fill_n(memory, floats, NAN);
    });
    free_bytes_ += bytes_of(floats);
}

Memory SimulatedGpu::allocate_pinned(Index floats) {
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
    refuse_in_capture("copy");
    const bool upload = !is_inside(from, floats);
    const bool download = !is_inside(to, floats);
    if (upload && download) {
        fail("neither end of a copy is within an allocation on {}", name());
    }
    counts.uploads += upload ? 1 : 0;
    counts.downloads += download ? 1 : 0;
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
    ++counts.launches;
    std::vector<std::uint64_t> functor(call.functor_bytes / sizeof(std::uint64_t) + 1);
    std::memcpy(functor.data(), call.functor, call.functor_bytes);
    enqueue(Stream::compute, [this, call, functor] {
        if (call.reduces) {
            // As on hardware, a row's terms are always combined in the same order.
            const std::vector<Index> columns = shuffled(call.columns, 0);
            for (const Index row : shuffled(call.rows, ++shuffles_)) {
                call.run_on_host(functor.data(), row, columns.data(), call.columns);
            }
            return;
        }
        for (const Index cell : shuffled(call.rows * call.columns, ++shuffles_)) {
            const Index column = cell % call.columns;
            call.run_on_host(functor.data(), cell / call.columns, &column, 1);
        }
    });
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
    ++counts.launches;
    enqueue(Stream::compute, [this, call] {
        for (const Index product : shuffled(call.count, ++shuffles_)) {
            multiply(call, product);
        }
    });
}

void SimulatedGpu::synchronize() {
    refuse_in_capture("synchronize");
    ++counts.synchronizations;
    run_until(Stream::compute, queue(Stream::compute).end());
    run_until(Stream::transfer, queue(Stream::transfer).end());
}

std::unique_ptr<Gpu::Event> SimulatedGpu::make_event() {
    return std::make_unique<SimulatedEvent>(*this);
}

std::unique_ptr<Gpu::CapturedGraph> SimulatedGpu::capture(const std::function<void()>& work) {
    refuse_in_capture("begin a capture");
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
    mprotect(region_, bytes_of(region_used_), PROT_READ | PROT_WRITE);
    command();
    mprotect(region_, bytes_of(region_used_), PROT_NONE);
    is_open_ = false;
}

}  // namespace dusknet

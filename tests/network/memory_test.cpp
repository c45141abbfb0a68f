#include <atomic>

#include "base/text.h"
#include "compute/cpu/threads.h"
#include "network/plan/memory_check.h"
#include "network/predictor.h"
#include "support/simulated_gpu.h"
#include "support/steps.h"

namespace {
std::atomic<dusknet::Index> allocations;
}

// Counts every allocation of the test program.
[[gnu::noinline]] void* operator new(size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
    ++allocations;
    return std::malloc(std::max<size_t>(bytes, 1));
}

[[gnu::noinline]] void* operator new(size_t bytes) {
    void* memory = operator new(bytes, std::nothrow);
    return memory != nullptr ? memory : throw std::bad_alloc();
}

[[gnu::noinline]] void operator delete(void* memory) noexcept {
    std::free(memory);
}

[[gnu::noinline]] void operator delete(void* memory, size_t /*bytes*/) noexcept {
    std::free(memory);
}

namespace dusknet {
namespace {

TEST(Memory, AStepAllocatesNothing) {
    const std::string cfg =
        "[net] width=16 height=16 channels=3 batch=8 subdivisions=2 "
        "[convolutional] filters=32 size=3 stride=2 batch_normalize=1 [maxpool] size=2 "
        "[convolutional] filters=32 size=3 pad=1 [shortcut] from=-2 [route] layers=-1,-2 "
        "[dropout] [avgpool] [connected] output=5 [softmax]";
    TrainingRig rig(model_of(cfg));
    Plan inference(rig.model, {});
    Predictor predictor(inference);
    std::fill_n(predictor.next_input(), inference.architecture().input_shape().size(), 0.0F);
    rig.take_steps(1);
    predictor.predict(1);

    const Index before = allocations;
    rig.trainer.start_step(2, 8);
    rig.trainer.finish_step();
    predictor.predict(1);
    EXPECT_EQ(allocations, before);
    EXPECT_GT(before, 0);
}

TEST(Memory, TensorsShareItOnlyIfTheirLifetimesAllow) {
    MemoryPlan plan;
    std::array<Span, 4> spans;
    plan.reserve(spans[0], host(), 32, {0, 2});
    plan.reserve(spans[1], host(), 32, {1, 3});
    plan.reserve(spans[2], host(), 16, {2, 5});
    plan.reserve(spans[3], host(), 48, {3, 4});
    EXPECT_EQ(plan.arrange(Mode::training)[&host()], 64);
    plan.allocate();
    EXPECT_EQ(spans[1].read(), spans[0].read() + 32);
    EXPECT_EQ(spans[2].read(), spans[0].read());
    EXPECT_EQ(spans[3].read(), spans[0].read() + 16);
}

TEST(Memory, InferenceOnSeveralThreadsReusesItOnlyForTheSameSize) {
    const cpu::ThreadLimit threads(2);
    for (const Index floats : {Index{32}, Index{16} << 20}) {
        MemoryPlan plan;
        std::array<Span, 3> spans;
        plan.reserve(spans[0], host(), floats, {0, 1});
        plan.reserve(spans[1], host(), 2 * floats, {1, 2});
        plan.reserve(spans[2], host(), floats, {2, 3});
        // Large tensors are packed as tightly as ever.
        EXPECT_EQ(plan.arrange(Mode::inference)[&host()], (floats == 32 ? 3 : 2) * floats);
    }
}

TEST(Memory, AShortageNamesTheSubdivisionsThatFit) {
    SimulatedGpu gpu(0, 4'000'000);
    const auto train = [&](const std::string& subdivisions) {
        return error_of([&] {
            TrainingRig(model_of("[net] width=32 height=32 channels=1 batch=32 subdivisions=" +
                                     subdivisions +
                                     " [convolutional] filters=64 [avgpool] [softmax]",
                                 gpu))
                .take_steps(1);
        });
    };
    EXPECT_TRUE(mentions(train("1"), {"needs 17.3 MB of memory on gpu:0", "4 MB is free",
                                      "subdivisions=8 would fit"}));
    EXPECT_EQ(gpu.counts.allocations, 0);
    EXPECT_TRUE(mentions(train("4"), {"subdivisions=8 would fit"}));
    EXPECT_EQ(train("8"), "no error");
}

TEST(Memory, TheValidationPlanCountsToo) {
    const std::string cfg =
        "[net] width=32 height=32 channels=1 batch=32 [convolutional] filters=64 [avgpool] "
        "[softmax]";
    SimulatedGpu gpu(0, 20'000'000);
    Model model = model_of(cfg, gpu);
    const PlanOptions training = training_plan(model);
    EXPECT_EQ(error_of([&] { check_memory(model, {training}); }), "no error");
    EXPECT_TRUE(mentions(error_of([&] {
                             check_memory(model, {training, {.batch = 32}});
                         }),
                         {"subdivisions=2 would fit"}));
}

TEST(Memory, AHugeNetworkIsRefusedBeforeAllocating) {
    Model model = model_of("[net] inputs=900000 [connected] output=900000");
    EXPECT_TRUE(mentions(error_of([&] { Plan(model, {}); }),
                         {"3.24 TB", "make the batch, input or layers smaller"}));
}

}  // namespace
}  // namespace dusknet

// What is particular to GPUs. The tests of layers and ops run on them too.

#include <fmt/format.h>

#include <bit>
#include <cfloat>
#include <future>

#include "base/error.h"
#include "compute/formulas/bfloat16.h"
#include "compute/launch/kernel.h"
#include "compute/ops/axpby.h"
#include "data/data_set.h"
#include "matrix/all.h"
#include "network/predictor.h"
#include "network/weights.h"
#include "support/layer_check.h"
#include "support/scratch.h"
#include "support/simulated_gpu.h"
#include "support/steps.h"
#include "tasks/training/metric.h"
#include "tasks/training/task_training.h"
#include "train/training.h"

namespace dusknet {
namespace {

const std::string gpu_net =
    "[net] width=8 height=6 channels=3 batch=6 subdivisions=2 learning_rate=0.05 "
    "burn_in=4 precision=fp32 ";

/// Each $ takes one of the `keys`, in turn.
std::string layers_with(const std::vector<std::string>& keys) {
    std::string layers =
        "[convolutional] filters=5 size=3 pad=1 batch_normalize=1 activation=tanh $ "
        "[convolutional] filters=5 groups=5 size=3 pad=1 batch_normalize=1 activation=linear $ "
        "[shortcut] from=0 activation=tanh $ [dropout] $ [route] layers=-1,0 $ [maxpool] stride=2 "
        "$ "
        "[convolutional] filters=4 $ [connected] output=3 activation=linear $ [softmax] $";
    for (size_t turn = 0; layers.find('$') != std::string::npos; ++turn) {
        layers.replace(layers.find('$'), 1, keys[turn % keys.size()]);
    }
    return layers;
}

const std::string cfg = gpu_net + layers_with({""});

/// Whole steps, which a GPU replays, around a short one, which it cannot.
void expect_same_training_as_the_cpu(TrainingRig& rig) {
    TrainingRig on_cpu(model_of(cfg));
    for (const auto& [steps, samples] : {std::pair{5, 6}, {1, 4}, {3, 6}}) {
        EXPECT_TRUE(
            all_close(rig.take_steps(steps, samples), on_cpu.take_steps(steps, samples), 2e-5));
        EXPECT_TRUE(all_close(parameter_values(rig.model), parameter_values(on_cpu.model), 2e-5));
    }
}

TEST(Gpu, RealOneIsTested) {
    const std::string problem = error_of([] { open_device({0}); });
    const bool is_absent = mentions(problem, {"this build cannot"}) ||
                           mentions(problem, {"no NVIDIA driver"}) ||
                           mentions(problem, {"finds no GPU"});
    if (is_absent && tested_device() == "cpu") {
        GTEST_SKIP() << "GPU tests run only on the simulated one: " << problem;
    }
    EXPECT_EQ(problem, "no error");
}

TEST(Buffer, CopiesOnlyWhatIsStale) {
    SimulatedGpu first(0);
    SimulatedGpu second(1);
    Buffer buffer(1);
    *buffer.access(host(), Access::overwrite) = 7;
    buffer.access(first, Access::read);
    buffer.access(first, Access::read);
    buffer.access(host(), Access::read);
    EXPECT_EQ(buffer.transfers(), 1);
    buffer.access(first, Access::modify);
    buffer.access(second, Access::modify);  // by way of the host
    EXPECT_EQ(buffer.transfers(), 3);
    EXPECT_EQ(*buffer.access(host(), Access::read), 7);
    buffer.access(first, Access::overwrite);
    EXPECT_EQ(buffer.transfers(), 4);
}

TEST(Gpu, TrainsAsTheCpuDoes) {
    on_every_gpu([](Device& gpu) {
        TrainingRig rig(model_of(cfg, gpu));
        expect_same_training_as_the_cpu(rig);
    });
}

TEST(Gpu, ANetworkSplitAmongDevicesTrainsAsTheCpuDoes) {
    std::array gpus{SimulatedGpu(0), SimulatedGpu(1)};
    const DevicePlacement placement{&host(), [&](DeviceName name) -> Device& {
                                        return name.gpu ? gpus[*name.gpu] : host();
                                    }};
    for (const auto& keys : std::vector<std::vector<std::string>>{
             {"device=gpu:1", "device=gpu", "device=cpu"},
             {"", "device=gpu:1", "device=gpu:1", "device=gpu:0"}}) {
        TrainingRig rig(Model(cfg_of(gpu_net + layers_with(keys)), placement));
        expect_same_training_as_the_cpu(rig);
    }
    for (const SimulatedGpu& gpu : gpus) {
        EXPECT_GT(gpu.counts.launches, 0);
        EXPECT_EQ(gpu.counts.graph_launches, 0);
    }
}

TEST(Gpu, AStepIsOneCopyUpOneGraphAndOneCopyDown) {
    SimulatedGpu gpu;
    TrainingRig rig(model_of(cfg, gpu));
    rig.take_steps(2);
    gpu.counts = {};
    rig.take_steps(10);
    EXPECT_EQ(gpu.counts.uploads, 10);
    EXPECT_EQ(gpu.counts.downloads, 10);
    EXPECT_EQ(gpu.counts.graph_launches, 10);
    EXPECT_EQ(gpu.counts.launches, 0);
    EXPECT_EQ(gpu.counts.allocations, 0);
    EXPECT_EQ(gpu.counts.synchronizations, 0);
}

TEST(Gpu, AReplayedGraphSeesWeightsThatTheHostChanged) {
    on_every_gpu([](Device& gpu) {
        Model model = model_of("[net] inputs=1 [connected] activation=linear", gpu);
        Plan plan(model, {});
        Predictor predictor(plan);
        for (const float value : {1.0F, 2.0F, 3.0F, 4.0F}) {
            set_parameters(model, {0, value});
            *predictor.next_input() = value;
            EXPECT_EQ(*predictor.predict(1), value * value);
        }
    });
}

struct LastEpoch final : TrainingObserver {
    Metrics metrics;

    void epoch_finished(const EpochReport& report) override {
        metrics = report.validation.value_or(Metrics{});
    }

    bool should_stop() override {
        return false;
    }
};

TEST(Gpu, SumsGradientsAmongRanksAsTheCpuDoes) {
    /// Its other rank always has the same values. Sums arrive as late as they may.
    struct Twins final : Communicator {
        std::vector<std::span<float>> started;

        void start_sum(std::span<float> values) override {
            started.push_back(values);
        }

        void finish_sums() override {
            for (const std::span<float> values : std::exchange(started, {})) {
                std::for_each(values.begin(), values.end(), [](float& value) { value *= 2; });
            }
        }
    };
    const auto train_on = [](Device& device) {
        Model model = model_of(
            "[net] width=28 height=28 channels=1 batch=8 max_batches=4 learning_rate=0.05 "
            "[convolutional] filters=2 size=7 stride=7 batch_normalize=1 activation=tanh "
            "[connected] output=10 activation=linear [softmax]",
            device);
        const Scratch scratch;
        Twins twins;
        twins.size = 2;
        initialize_weights(model, default_seed);
        DataSet data = load_data_set("data/mnist-5k", model.data_spec());
        data.valid.reset();
        LastEpoch last;
        train(model, data, {default_seed, {scratch.path("a")}, twins}, last);
        return parameter_values(model);
    };
    on_every_gpu(
        [&](Device& gpu) { EXPECT_TRUE(all_close(train_on(gpu), train_on(host()), 2e-5)); });
}

TEST(Gpu, LearnsMnist) {
    on_every_gpu([](Device& gpu) {
        Model model = model_of(
            "[net] width=28 height=28 channels=1 batch=48 max_batches=84 learning_rate=0.05 "
            "policy=poly power=1 [convolutional] filters=8 size=4 stride=4 batch_normalize=1 "
            "activation=relu [connected] output=10 activation=linear [softmax]",
            gpu);
        const Scratch scratch;
        initialize_weights(model, default_seed);
        LastEpoch last;
        train(model, load_data_set("data/mnist-5k", model.data_spec()),
              {default_seed, {scratch.path("mnist")}}, last);
        EXPECT_EQ(last.metrics.samples, 1000);
        EXPECT_GT(last.metrics[accuracy_name], 0.87);
    });
}

TEST(Gpu, ASetThatFitsIsUploadedOnce) {
    const auto train_on = [](Device& device) {
        Model model = model_of(
            "[net] width=28 height=28 channels=1 batch=512 epochs=2 shift=2 learning_rate=0.05 "
            "[maxpool] size=4 stride=4 [connected] output=10 activation=linear [softmax]",
            device);
        const Scratch scratch;
        initialize_weights(model, default_seed);
        DataSet data = load_data_set("data/mnist-5k", model.data_spec());
        data.valid.reset();
        LastEpoch last;
        train(model, data, {default_seed, {scratch.path("a")}}, last);
        return parameter_values(model);
    };
    constexpr Index pixels = Index{4000} * 28 * 28;
    SimulatedGpu roomy;
    SimulatedGpu cramped(0, Index{10} << 20);
    const Floats expected = train_on(host());
    EXPECT_TRUE(all_close(train_on(roomy), expected, 2e-5));
    EXPECT_TRUE(all_close(train_on(cramped), expected, 2e-5));
    EXPECT_LT(roomy.counts.uploaded_floats, pixels / 2);  // as bytes, and then the descriptors
    EXPECT_GT(cramped.counts.uploaded_floats, 2 * pixels);
}

/// The tests of layers choose channels that fill no vector, and so take packs of one.
TEST(Gpu, KernelsOnFullPacksAgreeWithTheirTwins) {
    const std::string term = "[convolutional] filters=8 activation=tanh ";
    const std::string normalized = "[convolutional] filters=8 size=3 pad=1 batch_normalize=1 ";
    for (const std::string& layers : std::vector<std::string>{
             normalized + "activation=leaky [shortcut] from=0 activation=relu",
             term + "groups=2 size=3 stride=2 [activation] activation=swish",
             normalized + "groups=8 stride_x=2 [dropout]",
             fmt::format("[maxpool] {0} [route] layers=0 [local_avgpool] {0} [route] layers=1,3",
                         "size=3 stride=2"),
             "[upsample] scale=2 [route] layers=-1 groups=2 group_id=1 [upsample] stride=-2",
             fmt::format("[avgpool] {} [scale_channels] from=0 [sam] from=0", term),
             term + "[convolutional] filters=1 [scale_channels] from=0 scale_wh=1",
             fmt::format("{0} {1}=per_channel {0} {1}=per_feature", term,
                         "[shortcut] from=0 weights_type")}) {
        // With these many pixels, sums are taken in slices.
        on_every_gpu([&](Device& gpu) {
            EXPECT_TRUE(layers_agree_on(gpu, {8, 9, 11}, layers)) << layers;
        });
    }
}

TEST(Gpu, AGridTooLargeForOneLaunchTakesSeveral) {
    SimulatedGpu gpu;
    gpu.most_cells_in_launch = 5;
    EXPECT_TRUE(
        layers_agree_on(gpu, {8, 3, 3}, "[convolutional] filters=7 size=2 batch_normalize=1"));
}

TEST(Gpu, DivisorsDivideExactly) {
    const Random random{5};
    for (Index i = 0; i < 2000; ++i) {
        const Index divisor = i < 1000 ? i + 1 : 1 + random.below(dividend_limit >> (i % 24), i);
        const Index multiple = (dividend_limit - 1) / divisor * divisor;
        for (const Index dividend : {Index{0}, divisor - 1, std::max<Index>(multiple - 1, 0),
                                     multiple, dividend_limit - 1}) {
            const auto [quotient, remainder] = Divisor(divisor).divide(dividend);
            ASSERT_EQ(quotient, dividend / divisor);
            ASSERT_EQ(remainder, dividend % divisor);
        }
    }
}

TEST(Gpu, Bfloat16RoundsToTheNearestEven) {
    const auto rounded = [](float value) {
        return static_cast<float>(Bfloat16(value));
    };
    EXPECT_EQ(rounded(1 + 0x1p-8F), 1);
    EXPECT_EQ(rounded(1 + 0x3p-8F), 1 + 0x1p-6F);
    EXPECT_EQ(rounded(-1 - 0x1p-8F - 0x1p-20F), -1 - 0x1p-7F);
    EXPECT_EQ(rounded(FLT_MAX), INFINITY);
    EXPECT_TRUE(std::isnan(rounded(std::bit_cast<float>(0x7f800001))));
}

TEST(Gpu, MatrixTemporariesDoNotWait) {
    SimulatedGpu gpu;
    Matrix x = Matrix::from_rows({{1, 0}, {0, 1}}, gpu);
    gpu.counts = {};
    for (int i = 0; i < 5; ++i) {
        x = add(multiply(x, x), x);
    }
    EXPECT_EQ(gpu.counts.synchronizations, 0);
    EXPECT_EQ(x.get(0, 0), 3'263'442);
}

TEST(Gpu, AnotherThreadsMatricesStayOutOfACaptureAndKeepFloat32) {
    on_every_gpu([](Device& device) {
        Gpu& gpu = *device.gpu();
        const Matrix a = Matrix::from_rows({{1 + 0x1p-20F}}, gpu);
        const Matrix one = Matrix::from_rows({{1}}, gpu);
        TestBuffer captured(Floats{0}, gpu);
        captured.span().read();
        std::future<float> product;
        const auto graph = gpu.capture([&] {
            product = std::async(std::launch::async, [&] { return multiply(a, one).get(0, 0); });
            product.wait_for(std::chrono::milliseconds(50));  // enough to get in, were it not held
            fill(1, 7, captured.span());
        });
        EXPECT_EQ(product.get(), 1 + 0x1p-20F);
        graph->launch();
        EXPECT_EQ(captured.values(), Floats{7});
    });
}

/// Each thread stores a number, and then reads its neighbour's.
struct Relay {
    using Shared = float;
    int phases;
    float* result;

    Index blocks() const {
        return 1;
    }

    void operator()(unsigned /*block*/, unsigned thread, int phase, float* shared) const {
        shared[thread] = phase == 0 ? 1 : shared[thread];
        result[thread] = shared[thread ^ 1];
    }
};

TEST(Simulation, CatchesAMissedBarrier) {
    SimulatedGpu gpu;
    TestBuffer result(block_threads, gpu);
    launch_kernel(gpu, Relay{1, result.span().overwrite()});
    EXPECT_NE(result.values(), Floats(block_threads, 1));
    launch_kernel(gpu, Relay{2, result.span().overwrite()});
    EXPECT_EQ(result.values(), Floats(block_threads, 1));
}

TEST(Simulation, CatchesAMissedCopy) {
    SimulatedGpu gpu;
    EXPECT_TRUE(layers_agree_on(gpu, {5, 1, 1}, "[connected] output=3"));
    gpu.loses_uploads = true;
    EXPECT_FALSE(layers_agree_on(gpu, {5, 1, 1}, "[connected] output=3"));
}

TEST(Simulation, CatchesAWrongLeadingDimension) {
    SimulatedGpu gpu;
    gpu.leading_dimension_error = 1;
    EXPECT_TRUE(mentions(error_of([&] {
                             (void)layers_agree_on(gpu, {5, 1, 1}, "[connected] output=3");
                         }),
                         {"illegal address"}));
    // A convolution's operands lie inside larger blocks, so only the results show it.
    EXPECT_FALSE(layers_agree_on(gpu, {2, 3, 3}, "[convolutional] filters=3 batch_normalize=1"));
    gpu.leading_dimension_error = -1;
    EXPECT_TRUE(mentions(error_of([&] {
                             (void)layers_agree_on(gpu, {5, 1, 1}, "[connected] output=3");
                         }),
                         {"CUBLAS_STATUS_INVALID_VALUE", "leading dimension of 4"}));
}

TEST(Simulation, CatchesAMissedWait) {
    SimulatedGpu gpu;
    const Memory on_gpu = gpu.allocate(1);
    gpu.synchronize();
    const float sent = 1;
    float received = 0;
    gpu.copy(on_gpu.get(), &sent, 1, Gpu::Stream::transfer);
    gpu.copy(&received, on_gpu.get(), 1, Gpu::Stream::compute);
    EXPECT_EQ(received, 0);
    gpu.synchronize();
    EXPECT_TRUE(std::isnan(received));
}

TEST(Simulation, CatchesAnAllocationInACapture) {
    SimulatedGpu gpu;
    EXPECT_THROW(gpu.capture([&] { gpu.allocate(1); }), Error);
}

}  // namespace
}  // namespace dusknet

// How convolutions use cuDNN, mostly on its stand-in. convolution_test.cpp checks their results.

#include "compute/precision.h"
#include "network/predictor.h"
#include "support/simulated_gpu.h"
#include "support/steps.h"

namespace dusknet {
namespace {

using Names = std::vector<std::string>;

const std::string three_convolutions =
    "[net] width=8 height=6 channels=4 batch=4 learning_rate=0.05 "
    "[convolutional] filters=4 size=3 pad=1 batch_normalize=1 activation=tanh "
    "[convolutional] filters=4 size=3 pad=1 activation=tanh "
    "[convolutional] filters=4 groups=2 size=3 stride=2 pad=1 activation=tanh "
    "[connected] output=3 activation=linear [softmax]";

/// Keeps the warnings of its plans.
Model listening_model(const std::string& words, const std::string& precision, Device& device,
                      Names& warnings) {
    Cfg cfg = cfg_of(words);
    cfg.set("precision=" + precision);
    Model model(cfg, {&device});
    model.warn = [&warnings](const std::string& message) {
        warnings.push_back(message);
    };
    return model;
}

Names kernels_of(const Plan& plan) {
    Names kernels;
    for (const auto& layer : plan.layers()) {
        if (layer->type == "convolutional") {
            kernels.emplace_back(layer->kernel_name);
        }
    }
    return kernels;
}

/// Returns the warnings.
Names expect_training_as_on_the_cpu(SimulatedGpu& gpu, const std::string& precision,
                                    const Names& kernels, double tolerance = 2e-5) {
    Names warnings;
    TrainingRig rig(listening_model(three_convolutions, precision, gpu, warnings));
    TrainingRig on_cpu(model_of(three_convolutions));
    EXPECT_EQ(kernels_of(rig.plan), kernels);
    EXPECT_TRUE(all_close(rig.take_steps(4), on_cpu.take_steps(4), tolerance));
    EXPECT_TRUE(all_close(parameter_values(rig.model), parameter_values(on_cpu.model), tolerance));
    return warnings;
}

TEST(Cudnn, TakesEveryConvolutionThatIsNeitherAPlainProductNorDepthwise) {
    SimulatedGpu gpu;
    Model model = model_of(
        "[net] width=9 height=9 channels=4 [convolutional] filters=4 size=3 pad=1 "
        "[convolutional] filters=4 [convolutional] filters=4 groups=2 "
        "[convolutional] filters=4 groups=4 size=3 pad=1 [convolutional] filters=8 groups=4 size=3 "
        "[convolutional] filters=3 stride=2 "
        "[convolutional] filters=3 size=3 dilation=2 [cost]",  // its padding is uneven
        gpu);
    EXPECT_EQ(kernels_of(Plan(model, {Mode::training, 2})),
              (Names{"cudnn", "gemm", "cudnn", "depthwise", "cudnn", "cudnn", "im2col"}));
}

TEST(Cudnn, TrainsInEachPrecision) {
    for (const Precision precision : {Precision::fp32, Precision::tf32, Precision::bf16}) {
        SimulatedGpu gpu;
        const double tolerance = precision == Precision::fp32 ? 2e-5 : product_tolerance(precision);
        EXPECT_EQ(expect_training_as_on_the_cpu(gpu, std::string(name_of(precision)),
                                                Names(3, "cudnn"), tolerance),
                  Names{});
    }
}

TEST(Cudnn, RoundsOperandsToThePrecisionButSumsInFloat32) {
    // 300 products of 1 + 2^-9 + 2^-12 with 1. A sum in bf16 would stop growing at 256.
    const auto sum_in = [](const std::string& precision, bool is_ampere_or_later) {
        SimulatedGpu gpu;
        gpu.is_ampere_or_later = is_ampere_or_later;
        Names warnings;
        Model model = listening_model(
            "[net] width=2 height=2 channels=75 [convolutional] size=2 activation=linear",
            precision, gpu, warnings);
        Floats parameters(301, 1);
        parameters[0] = 0;
        set_parameters(model, parameters);
        Plan plan(model, {});
        Predictor predictor(plan);
        std::fill_n(predictor.next_input(), 300, 1 + 0x1p-9F + 0x1p-12F);
        EXPECT_EQ(kernels_of(plan), Names{"cudnn"});
        return *predictor.predict(1);
    };
    EXPECT_EQ(sum_in("fp32", true), 300 * (1 + 0x1p-9F + 0x1p-12F));
    EXPECT_EQ(sum_in("tf32", true), 300 * (1 + 0x1p-9F));
    EXPECT_EQ(sum_in("bf16", true), 300);
    EXPECT_EQ(sum_in("bf16", false), sum_in("fp32", true));
}

TEST(Cudnn, TriesEachShapeOnceAndRepeatsExactly) {
    SimulatedGpu gpu;
    TrainingRig first(model_of(three_convolutions, gpu));
    EXPECT_EQ(gpu.library.searches, 6);  // two shapes, three passes
    TrainingRig second(model_of(three_convolutions, gpu));
    EXPECT_EQ(gpu.library.searches, 6);
    first.take_steps(4);
    second.take_steps(4);
    EXPECT_EQ(parameter_gradients(first.plan), parameter_gradients(second.plan));
}

TEST(Cudnn, MeasuringAPlanTriesNothing) {
    SimulatedGpu gpu;
    Model model = model_of(three_convolutions, gpu);
    EXPECT_GT(Plan::measure(model, {Mode::training, 4})[&gpu], 0);
    EXPECT_EQ(gpu.counts.allocations, 0);
}

TEST(Cudnn, AWrongResultGivesAWarningAndTheFallback) {
    for (const auto& [pass, name] : {std::pair{ConvolutionPass::forward, "output"},
                                     {ConvolutionPass::backward_data, "input gradient"},
                                     {ConvolutionPass::backward_filter, "weight gradient"}}) {
        SimulatedGpu gpu;
        gpu.library.spoiled_pass = pass;
        const Names warnings = expect_training_as_on_the_cpu(gpu, "fp32", Names(3, "partly cudnn"));
        ASSERT_EQ(warnings.size(), 2);
        EXPECT_TRUE(mentions(warnings[0], {name, "from 4x6x8 to 4x6x8", "im2col"}));
        EXPECT_TRUE(mentions(warnings[1], {name, "from 4x6x8 to 4x3x4", "im2col"}));
    }
}

TEST(Cudnn, TheFallbackDoesWhatItCannot) {
    const Names own(3, "im2col");
    std::array gpus{SimulatedGpu(), SimulatedGpu(), SimulatedGpu()};
    gpus[0].has_cudnn = false;
    EXPECT_EQ(expect_training_as_on_the_cpu(gpus[0], "fp32", own), Names{});
    gpus[1].library.unsupported_pass = ConvolutionPass::backward_filter;
    EXPECT_EQ(expect_training_as_on_the_cpu(gpus[1], "fp32", Names(3, "partly cudnn")), Names{});
    gpus[2].library.fails_to_start = true;
    EXPECT_TRUE(mentions(expect_training_as_on_the_cpu(gpus[2], "fp32", own).at(0),
                         {"without cuDNN", "NOT_INITIALIZED"}));
}

TEST(Cudnn, AnAlgorithmThatFailsGivesWayToTheNext) {
    SimulatedGpu gpu;
    gpu.library.refused_algorithm = 1;  // which only the forward pass can do without
    const Names warnings = expect_training_as_on_the_cpu(gpu, "fp32", Names(3, "partly cudnn"));
    ASSERT_EQ(warnings.size(), 4);
    for (const std::string& warning : warnings) {
        EXPECT_TRUE(mentions(warning, {"gradient", "NOT_SUPPORTED"}));
    }
}

TEST(Cudnn, OneForAnotherCudaIsNeverCalled) {
    SimulatedGpu gpu;
    gpu.library.is_for_an_older_cuda = true;
    EXPECT_TRUE(mentions(expect_training_as_on_the_cpu(gpu, "fp32", Names(3, "im2col")).at(0),
                         {"without cuDNN", "is for CUDA 12", "install cuDNN for CUDA 13"}));
}

TEST(Cudnn, TheTestedGpuRunsEveryPassOnIt) {
    if (tested_device() == "cpu") {
        GTEST_SKIP() << "needs DUSKNET_TEST_DEVICE=gpu";
    }
    Model model = model_of(
        "[net] width=16 height=16 channels=32 [convolutional] filters=32 size=3 pad=1 [cost]",
        open_device({0}));
    EXPECT_EQ(kernels_of(Plan(model, {Mode::training, 8})), Names{"cudnn"});
}

TEST(Cudnn, AStepThatCannotBeCapturedRunsWithoutAGraph) {
    SimulatedGpu gpu;
    gpu.refuses_captures = true;
    const Names warnings = expect_training_as_on_the_cpu(gpu, "fp32", Names(3, "cudnn"));
    ASSERT_EQ(warnings.size(), 1);
    EXPECT_TRUE(mentions(warnings[0], {"without a CUDA graph", "CaptureInvalidated"}));
}

TEST(Cudnn, ASubdivisionThatIsNotAlignedTakesTheFallback) {
    const std::string words =
        "[net] width=3 height=3 channels=1 batch=2 subdivisions=2 learning_rate=0.1 "
        "[convolutional] filters=2 size=2 activation=tanh [cost]";
    SimulatedGpu gpu;
    EXPECT_TRUE(all_close(TrainingRig(model_of(words, gpu)).take_steps(3),
                          TrainingRig(model_of(words)).take_steps(3), 2e-5));
}

TEST(Simulation, RefusesWhatCudnnRefuses) {
    SimulatedGpu gpu;
    const Memory memory = gpu.allocate(1024);
    constexpr auto type = Cudnn::DataType::float32;
    const Cudnn::Problem sound{ConvolutionPass::forward,
                               {type, {1, 2, 4, 4}, {32, 1, 8, 2}},
                               {type, {3, 2, 3, 3}},
                               {type, {1, 3, 2, 2}, {12, 1, 6, 3}},
                               {{0, 0}, {1, 1}, {1, 1}, 1, Cudnn::Math::fma}};
    const auto refusal = [&](const std::function<void(Cudnn::Problem&, Cudnn::Operands&)>& spoil) {
        Cudnn::Problem problem = sound;
        float* at = memory.get();
        Cudnn::Operands operands{at, at + 128, at + 256, at + 512, 2048};
        spoil(problem, operands);
        return error_of([&] { gpu.library.run(problem, {1, Cudnn::Math::fma}, operands, 0); });
    };
    EXPECT_EQ(refusal([](auto&, auto&) {}), "no error");
    EXPECT_TRUE(mentions(refusal([](auto& problem, auto&) { problem.correlation.padding[1] = 1; }),
                         {"y must have the size"}));
    EXPECT_TRUE(mentions(refusal([](auto& problem, auto&) { problem.correlation.groups = 2; }),
                         {"for each group"}));
    EXPECT_TRUE(mentions(refusal([](auto& problem, auto&) {
                             problem.x.strides = {32, 16, 4, 1};
                         }),
                         {"NHWC"}));
    EXPECT_TRUE(
        mentions(refusal([](auto& problem, auto&) { problem.w.type = Cudnn::DataType::bfloat16; }),
                 {"types"}));
    EXPECT_TRUE(mentions(refusal([](auto&, auto& operands) { operands.workspace_bytes = 16; }),
                         {"too small"}));
    EXPECT_TRUE(
        mentions(refusal([](auto&, auto& operands) { operands.y = operands.x; }), {"overlap"}));
    EXPECT_TRUE(mentions(refusal([&](auto&, auto& operands) { operands.x = memory.get() + 1; }),
                         {"aligned"}));
}

}  // namespace
}  // namespace dusknet

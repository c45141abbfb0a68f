#include <fmt/format.h>

#include "base/files.h"
#include "base/npy.h"
#include "network/predictor.h"
#include "network/weights.h"
#include "support/layer_check.h"
#include "support/scratch.h"
#include "support/steps.h"

namespace dusknet {
namespace {

// clang-format off
TEST(GeneralLayers, ReshapesFeedTheFusedLayers) {
    check_layers({6, 3, 4}, "[reshape] shape=-1,8 [convolutional] filters=5 activation=tanh [layernorm] [transpose] order=1,0");
    check_layers({6, 3, 4}, "[convolutional] filters=6 activation=linear [reshape] shape=0,0,2,-1 [reshape] like=0 [shortcut] from=0 [output] name=sum");
    check_layers({8, 4, 6}, "[convolutional] filters=32 activation=relu [reshape] shape=8,6,16 [convolutional] filters=16 groups=16 size=3 pad=1");
}

TEST(GeneralLayers, Transpose) {
    check_layers({37, 5, 7}, "[transpose] order=2,0,1");
    check_layers({12, 4, 15}, "[reshape] shape=2,2,3,5,4,3 [transpose] order=5,3,1,4,2,0 [transpose] order=1,0,2");
    check_layers({5, 1, 4}, "[transpose] order=1,0,2 [transpose] order=3,0,1,2");
}

TEST(GeneralLayers, SliceAndConcat) {
    check_layers({7, 5, 6}, "[slice] start=1 end=-2 [slice] axis=0 start=1 end=99 step=2 [slice] axis=-2 step=-2");
    check_layers({3, 5, 4}, "[slice] axis=0 end=2 [slice] from=0 axis=0 start=3 end=0 step=-1 [concat] from=1,0,2,1 axis=0");
    check_layers({3, 2, 4}, "[constant] shape=2,4,5 [concat] from=0,1 [concat] from=2,2 axis=-4");
}

TEST(GeneralLayers, Constants) {
    check_layers({3, 2, 4}, "[constant] values=1,-2,3 [constant] shape=2,1,1 values=4 [elementwise] op=multiply from=1 [elementwise] op=add from=0");
    check_layers({2, 3, 5}, "[coordinates] [coordinates] offset=1 normalize=0 [concat] from=0,1,2");
}

TEST(GeneralLayers, FunctionsOfOneOperand) {
    for (const char* op : {"abs", "sign", "floor", "ceil", "round", "exp", "sin", "cos", "erf", "softplus", "clamp min=-0.3 max=0.4", "logit value=0.2"}) {
        check_layers({3, 1, 3}, fmt::format("[elementwise] op={} scale=2 shift=1 [shortcut] from=0", op), 2);
    }
    for (const char* op : {"sqrt", "reciprocal", "log", "power value=1.5", "power value=2"}) {
        check_layers({3, 1, 3}, fmt::format("[elementwise] op=exp [elementwise] op={}", op), 2);
    }
}

TEST(GeneralLayers, FunctionsOfSeveralOperands) {
    for (const char* op : {"add", "subtract", "multiply", "divide", "power", "minimum", "maximum", "modulo", "less", "greater", "equal"}) {
        check_layers({3, 2, 1}, fmt::format("[elementwise] op=exp [constant] shape=2,1 init_value=1 [elementwise] op=exp [elementwise] op={} from=1,3", op), 2);
    }
    check_layers({3, 2, 4}, "[elementwise] op=greater value=0 [constant] shape=4,1 [elementwise] op=where from=1,0,2 [elementwise] op=multiply from=3");
    check_layers({37, 1, 31}, "[constant] shape=37 [elementwise] op=multiply from=0 shape=2,31,37", 1);
}

TEST(GeneralLayers, ReductionsAndSoftmax) {
    check_layers({19, 3, 5}, "[reduce] op=mean [reduce] axis=0 keep=0");
    check_layers({19, 3, 5}, "[reduce] op=max [reduce] from=0 op=min axis=1 [elementwise] op=add from=1");
    check_layers({19, 3, 5}, "[softmax] axis=-1 [softmax] axis=1 [shortcut] from=1");
}

TEST(GeneralLayers, Matmul) {
    check_layers({5, 2, 3}, "[matmul] from=0 transpose_b=1 scale=0.5 [matmul] from=0 transpose_a=1");
    check_layers({5, 2, 3}, "[constant] shape=5,7 init_value=1 [matmul] from=0,1 [matmul] from=1,2 transpose_b=1");
    check_layers({5, 2, 3}, "[constant] shape=4,1,2,3 init_value=1 [matmul] from=0,1 transpose_a=1 transpose_b=1");
}

TEST(GeneralLayers, TopKAndGather) {
    check_layers({5, 1, 23}, "[reduce] op=max [topk] k=7 axis=-2 [gather] from=0,2 axis=-2");
    check_layers({9, 2, 3}, "[topk] k=9 output=values [topk] k=2 axis=1 smallest=1 output=values");
    check_layers({4, 5, 2}, "[elementwise] op=sign [topk] k=3 axis=0 [gather] from=0,2 axis=0");
    check_layers({5, 2, 3}, "[constant] values=1,-1,1,70,0,-70 [gather] from=0,1");
}

TEST(GeneralLayers, GridSample) {
    for (const char* keys : {"", "align_corners=1 padding=border", "mode=nearest"}) {
        check_layers({5, 6, 4}, fmt::format("[reshape] shape=2,3,4,5 [constant] shape=2,3,3,2 init_value=1.4 [grid_sample] from=1,2 {}", keys), 2);
    }
    check_layers({2, 3, 4}, "[grid_sample] from=0");
}

TEST(GeneralLayers, Resize) {
    check_layers({5, 3, 2}, "[resize] scale=2 [resize] height=4 width=7 coordinates=align_corners [resize] like=0 coordinates=asymmetric");
    check_layers({2, 6, 4}, "[resize] height=9 width=2 mode=nearest [resize] height=6 width=5 mode=nearest coordinates=asymmetric");
}

TEST(GeneralLayers, Deconvolutional) {
    check_layers({5, 3, 4}, "[deconvolutional] filters=7 size=3 stride=2 pad=1 output_padding=1 batch_normalize=1 activation=leaky");
    check_layers({3, 2, 3}, "[deconvolutional] filters=2 size=2 stride=3 [deconvolutional] filters=2 size=3 padding=1 activation=linear [shortcut] from=1");
}

TEST(GeneralLayers, AttentionToOtherLayers) {
    check_layers({6, 9, 15}, "[constant] shape=5,6 init_value=1 [convolutional] filters=6 [attention] heads=2 from=0,0", 1);
    check_layers({4, 9, 15}, "[slice] axis=0 end=1 [constant] shape=15,4 values=0.5 [attention] from=0,1,2 [attention] heads=2 from=1,1", 2);
    check_layers({4, 1, 5}, "[activation] activation=tanh [attention] from=1,0 causal=1");
}

TEST(GeneralLayers, RmsNormalization) {
    check_layers({19, 2, 3}, "[layernorm] rms=1");
}
// clang-format on

TEST(GeneralLayers, DetachPassesNoGradient) {
    const auto gradients = [](const std::string& op) {
        TrainingRig rig(model_of(
            "[net] inputs=3 batch=2 [connected] output=2 [elementwise] op=" + op + " [cost]"));
        rig.take_steps(1);
        return parameter_gradients(rig.plan);
    };
    EXPECT_EQ(gradients("detach"), Floats(8));
    EXPECT_NE(gradients("copy"), Floats(8));
}

TEST(GeneralLayers, AFusedPlanSkipsWhatMovesNoValue) {
    Model model = model_of(
        "[net] width=4 height=1 channels=6 [conv] filters=6 [reshape] shape=4,1,6 [transpose] "
        "order=1,0,2 [slice] [output] name=a [conv] filters=2");
    EXPECT_EQ(Plan(model, {}).running_layers().size(), 2);
}

TEST(GeneralLayers, WhatDependsOnlyOnConstantsFollowsTheWeights) {
    on_every_device([](Device& device) {
        Model model = model_of(
            "[net] inputs=2 [elementwise] scale=2 [constant] shape=2 [elementwise] op=power "
            "value=2 "
            "[elementwise] op=add from=0 [elementwise] shift=1 [elementwise] shift=1",
            device);
        Plan plan(model, {});
        Predictor predictor(plan);
        for (const float weight : {3.0F, 5.0F}) {
            set_parameters(model, {weight, 1});
            for (const float x : {1.0F, 2.0F, 3.0F}) {
                std::fill_n(predictor.next_input(), 2, x);
                EXPECT_TRUE(all_close({predictor.predict(1), 2},
                                      Floats{weight * weight + 2 * x + 2, 2 * x + 3}, 1e-6));
            }
        }
    });
}

TEST(GeneralLayers, RunSavesEachNamedOutputWithItsAxes) {
    const Scratch scratch;
    const std::string words =
        "[net] width=2 height=1 channels=2 [elementwise] scale=2 [output] name=twice "
        "[reduce] from=0 keep=0 [output] name=sums [conv]";
    Model model = model_of(words);
    initialize_weights(model, 1);
    save_weights(model, scratch.path("a.weights"));
    write_npy(scratch.path("x.npy"), {1, 2, 1, 2}, {1, 2, 3, 4});
    const std::vector<std::string> run{"run", scratch.write_cfg("a.cfg", words),
                                       scratch.path("a.weights"), scratch.path("x.npy"),
                                       scratch.path("y.npz")};
    ASSERT_EQ(run_net(run).status, 0);
    EXPECT_TRUE(
        mentions(read_file(run.back()), {"twice.npy" + npy_bytes({1, 1, 2, 2}, {2, 6, 4, 8}),
                                         "sums.npy" + npy_bytes({1, 1, 2}, {8, 12})}));
    EXPECT_EQ(run_net(run).status, 0);
    scratch.write("y.npz", "PK, but not ours");
    EXPECT_TRUE(fails_with(run_net(run), 1, {"would replace"}));
}

TEST(GeneralLayers, FaultsAreExplained) {
    const std::vector<std::pair<std::string, std::string>> faults{
        {"[reshape] shape=5,-1", "24 values cannot become 5x-1"},
        {"[reshape] shape=-1,-1", "One may be -1"},
        {"[reshape] shape=1,1,1,1,1,1,24", "may have 6 axes"},
        {"[transpose] order=0,0", "each axis once"},
        {"[slice] start=2 end=2", "is empty"},
        {"[slice] step=0", "is empty"},
        {"[slice] axis=3", "axis"},
        {"[slice] end=1 [concat] from=0,1 axis=0", "3x4x2 from layer 0 and 3x4x1 from layer 1"},
        {"[constant] shape=1000000000,1000000000,1000000000", "1000000000 values"},
        {"[constant] shape=3 values=1,2", "there are 2"},
        {"[constant] shape=3 [elementwise] op=add from=0", "must be equal"},
        {"[elementwise] op=add", "expected 2 layers"},
        {"[matmul] from=0", "MxK"},
        {"[topk] k=3", "k"},
        {"[constant] shape=3,1 [gather] from=0,1", "each length of the indices"},
        {"[slice] end=1 [grid_sample] from=0,1", "points"},
        {"[slice] end=1 [attention] from=0,0", "equal channels"},
        {"[deconvolutional] padding=2", "all of the output"},
        {"[output]", "needs a name"}};
    for (const auto& [layers, words] : faults) {
        const std::string cfg = "[net] width=4 height=3 channels=2 [activation] " + layers;
        EXPECT_TRUE(mentions(error_of([&] { architecture_of(cfg); }), {"test.cfg:", words}));
    }
}

}  // namespace
}  // namespace dusknet

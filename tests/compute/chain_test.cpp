// A depthwise layer and its 1x1 neighbours, run a band at a time, against the same layers one by
// one.

#include <fmt/format.h>

#include "compute/cpu/threads.h"
#include "layers/capabilities.h"
#include "support/testing.h"

namespace dusknet {
namespace {

using ChainedLayers = std::vector<std::vector<Index>>;

ChainedLayers chains_of(const Plan& plan) {
    ChainedLayers found;
    for (const LayerChain& chain : plan.chains()) {
        found.emplace_back();
        for (const Layer* layer : chain.layers) {
            found.back().push_back(layer->index);
        }
    }
    return found;
}

/// The images must have enough rows for three threads. More threads may leave chains unmade.
void check_chains(const std::string& words, Index batch, const ChainedLayers& expected) {
    SCOPED_TRACE(words);
    Model model = model_of(words);
    set_parameters(model, random_floats(std::ssize(parameter_values(model)), 1));
    on_every_instruction_set([&](Device& device) {
        Plan plan(model, {.batch = batch});
        if (cpu::thread_count() <= 3) {
            EXPECT_EQ(chains_of(plan), expected);
        }
        plan.refresh();
        const Layer& last = *plan.layers().back();
        for (const Pass pass : {Pass{batch}, Pass{1}}) {
            const Index inputs = pass.batch * plan.layers()[0]->inputs[0].shape.size();
            TestBuffer input(random_floats(inputs, pass.batch), device);
            const auto output = [&] {
                const float* values = plan.output_of(last.index).read();
                return Floats(values, values + pass.batch * last.shape.size());
            };
            plan.forward(input.span(), pass);
            const Floats chained = output();
            plan.forward_by(input.span(), [&](Layer& layer) { layer.forward(pass); });
            EXPECT_TRUE(all_close(chained, output(), 0));
        }
    });
}

TEST(Chain, AnInvertedResidualInSeveralBands) {
    check_chains(
        "[net] width=37 height=45 channels=3 [convolutional] filters=8 activation=linear "
        "[convolutional] filters=72 activation=relu6 "
        "[convolutional] filters=72 groups=72 size=3 pad=1 activation=leaky "
        "[convolutional] filters=8 activation=linear [shortcut] from=0",
        2, {{1, 2, 3}});
}

TEST(Chain, WindowsOfAnySizeStrideAndPadding) {
    for (const std::string window :
         {"size=3 stride=2 pad=1", "size=5 pad=1", "size=3 dilation=2 pad=1", "size=3",
          "size=3 padding=5", "size=1 stride=3"}) {
        check_chains(
            "[net] width=61 height=47 channels=2 [convolutional] filters=37 activation=swish "
            "[convolutional] filters=37 groups=37 activation=mish " +
                window + " [convolutional] filters=5 activation=leaky",
            1, {{0, 1, 2}});
    }
}

/// The 1x1 layers skip zeros on some CPUs, and there are enough images for several tasks a thread.
TEST(Chain, SeparableConvolutions) {
    const std::string separable =
        "[convolutional] filters=64 groups=64 size=3 pad=1 activation=relu "
        "[convolutional] filters=64 activation=relu ";
    check_chains("[net] width=3 height=7 channels=64 " + separable + separable, 47,
                 {{0, 1}, {2, 3}});
}

TEST(Chain, EndsAtAnOutputThatAnotherLayerReads) {
    const std::string block =
        "[net] width=5 height=16 channels=4 [convolutional] filters=4 "
        "[convolutional] filters=4 groups=4 size=3 pad=1 ";
    check_chains(block + "[convolutional] filters=4 [route] layers=0,2", 1, {{1, 2}});
    check_chains(block + "[convolutional] filters=4 [route] layers=1,2", 1, {{0, 1}});
    check_chains(block + "[shortcut] from=0 [convolutional] filters=4", 1, {});
}

TEST(Chain, NeedsCachedWeightsAndEnoughRows) {
    const auto chains_in = [](Index channels, Index height) {
        Model model = model_of(fmt::format(
            "[net] width=2 height={1} channels={0} [convolutional] filters={0} groups={0} size=3 "
            "pad=1 [convolutional] filters={0}",
            channels, height));
        return Plan(model, {}).chains().size();
    };
    const Index enough_rows = 5 * cpu::thread_count();
    EXPECT_EQ(chains_in(8, enough_rows), 1);
    EXPECT_EQ(chains_in(8, enough_rows - 1), 0);
    EXPECT_EQ(chains_in(600, enough_rows), 0);
}

/// The sanitizers see any access beyond these buffers, which in a plan would share one block.
TEST(Chain, StaysWithinItsWorkspace) {
    Model model = model_of(
        "[net] width=50 height=60 channels=1 [convolutional] filters=32 activation=relu "
        "[convolutional] filters=32 groups=32 size=3 padding=1 activation=relu6");
    on_every_instruction_set([&](Device& device) {
        Plan plan(model, {.batch = 6});
        plan.refresh();
        TestBuffer input(random_floats(Index{6} * 50 * 60, 1), device);
        plan.forward_by(input.span(), [](Layer& layer) { layer.forward({6}); });
        const Span planned = plan.output_of(1);
        const Floats expected(planned.read(), planned.read() + planned.size());

        ASSERT_EQ(plan.chains().size(), 1);
        const ConvolutionChain& chain = *plan.chains()[0].convolutions;
        std::array operands{dynamic_cast<Chainable&>(*plan.layers()[0]).convolution_operands({6}),
                            dynamic_cast<Chainable&>(*plan.layers()[1]).convolution_operands({6})};
        TestBuffer output(planned.size(), device);
        TestBuffer workspace(chain.workspace_size(), device);
        operands[1].y = output.span();
        chain.forward(operands, workspace.span());
        EXPECT_TRUE(all_close(output.values(), expected, 0));
    });
}

TEST(Chain, TrainingChainsOnlyFrozenLayers) {
    const std::string pair =
        "[convolutional] filters=4 groups=4 size=3 pad=1 [convolutional] filters=4 ";
    Model model = model_of("[net] width=5 height=400 channels=4 " + pair + "stopbackward=1 " +
                           pair + "[avgpool] [softmax]");
    const Plan plan(model, {.mode = Mode::training, .batch = 16});
    EXPECT_EQ(chains_of(plan), (ChainedLayers{{0, 1}}));
}

}  // namespace
}  // namespace dusknet

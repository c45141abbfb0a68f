// The keys that control how a layer starts and learns.

#include <numeric>

#include <fmt/format.h>

#include "base/files.h"
#include "network/predictor.h"
#include "network/weights.h"
#include "support/scratch.h"
#include "support/steps.h"

namespace dusknet {
namespace {

Floats part(const Floats& values, Index first, Index count) {
    return {values.begin() + first, values.begin() + first + count};
}

float greatest_size(const Floats& values) {
    const auto [least, most] = std::minmax_element(values.begin(), values.end());
    return std::max(-*least, *most);
}

Floats starting_values(const std::string& words) {
    Model model = model_of(words);
    initialize_weights(model, default_seed);
    return parameter_values(model);
}

/// How much one step changes each parameter.
Floats first_change(const std::string& words, Device& device) {
    TrainingRig rig(model_of(words, device));
    Floats change = parameter_values(rig.model);
    rig.take_steps(1);
    const Floats after = parameter_values(rig.model);
    std::transform(after.begin(), after.end(), change.begin(), change.begin(), std::minus());
    return change;
}

TEST(Initialization, ConstantAndIdentity) {
    EXPECT_EQ(
        starting_values("[net] inputs=2 [connected] init=constant init_value=3 bias_value=-1"),
        (Floats{-1, 3, 3}));
    EXPECT_EQ(starting_values("[net] inputs=3 [connected] output=2 init=identity init_value=5"),
              (Floats{0, 0, 5, 0, 0, 0, 5, 0}));
    Floats centres(2 + 2 * 2 * 9);
    centres[2 + 4] = centres[2 + 3 * 9 + 4] = 1;
    EXPECT_EQ(
        starting_values(
            "[net] width=4 height=4 channels=2 [convolutional] filters=2 size=3 init=identity"),
        centres);
}

TEST(Initialization, UniformOnesFillTheirRange) {
    for (const auto& [name, bound] :
         {std::pair{"uniform", 2.0}, {"uniform_fan_in", 2.0 / 20}, {"uniform_fan_sum", 2.0 / 25}}) {
        const Floats values =
            starting_values(std::string("[net] inputs=400 [connected] output=225 bias_init=uniform "
                                        "bias_value=7 init_value=2 init=") +
                            name);
        const Floats weights = part(values, 225, 90'000);
        EXPECT_NEAR(greatest_size(weights), bound, bound * 1e-3);
        EXPECT_NEAR(std::accumulate(weights.begin(), weights.end(), 0.0) / 90'000, 0,
                    bound * 0.008);  // four deviations
        EXPECT_NEAR(greatest_size(part(values, 0, 225)), 6.9, 0.1);
    }
}

const std::string flat_net = "[net] inputs=3 batch=4 learning_rate=0.5 decay=0 ";
const std::string head = " [connected] output=2 activation=linear [softmax]";

TEST(Learning, ALayersRateIsAMultiplier) {
    on_every_device([](Device& device) {
        Floats expected = first_change(flat_net + "[connected] output=2" + head, device);
        std::for_each_n(expected.begin(), 8, [](float& change) { change /= 4; });
        EXPECT_TRUE(all_close(
            first_change(flat_net + "[connected] output=2 learning_rate=0.25" + head, device),
            expected, 1e-5));
    });
}

TEST(Learning, FrozenLayersKeepTheirBytesAndHaveNoGradients) {
    for (const std::string freezing :
         {"frozen=1", "learning_rate=0", "stopbackward=1", "[dropout] stopbackward=1"}) {
        const std::string words = fmt::format(
            "[net] width=4 height=4 channels=2 batch=4 decay=0.1 [convolutional] filters=3 size=3 "
            "batch_normalize=1 {}{}",
            freezing, head);
        on_every_device([&](Device& device) {
            TrainingRig rig(model_of(words, device));
            constexpr Index frozen = 4 * 3 + 3 * 2 * 9;
            constexpr Index learned = 2 + 2 * 12;
            const Floats before = parameter_values(rig.model);
            rig.take_steps(3);
            const Floats after = parameter_values(rig.model);
            EXPECT_EQ(part(after, 0, frozen), part(before, 0, frozen));
            EXPECT_NE(part(after, frozen, learned), part(before, frozen, learned));
            EXPECT_EQ(parameter_gradients(rig.plan).size(), learned);
            EXPECT_FALSE(rig.plan.layers()[0]->output_gradient);
        });
    }
}

TEST(Learning, GradientsPassThroughAFrozenLayer) {
    on_every_device([](Device& device) {
        const std::string first = flat_net + "[connected] output=2 [connected] output=2";
        EXPECT_TRUE(all_close(part(first_change(first + " frozen=1" + head, device), 0, 8),
                              part(first_change(first + head, device), 0, 8), 1e-5));
    });
}

TEST(Learning, GradientsAndWeightsAreClipped) {
    on_every_device([](Device& device) {
        const std::string layer = flat_net + "[connected] output=2 activation=linear ";
        const Floats change =
            first_change(layer + "clip_gradient=0.002 clip_bias_gradient=0.004 [cost]", device);
        EXPECT_NEAR(greatest_size(part(change, 0, 2)), 0.002, 1e-6);
        EXPECT_NEAR(greatest_size(part(change, 2, 6)), 0.001, 1e-6);

        TrainingRig rig(model_of(layer + "clip=0.125 bias_value=3 [cost]", device));
        rig.take_steps(1);
        EXPECT_GT(greatest_size(part(parameter_values(rig.model), 0, 2)), 1);
        EXPECT_EQ(greatest_size(part(parameter_values(rig.model), 2, 6)), 0.125);
    });
}

TEST(Learning, DropoutOnAConnectedLayerActsInTrainingOnly) {
    const std::string layer =
        "[net] inputs=1 learning_rate=0 [connected] output=10000 activation=linear init=constant "
        "init_value=0 bias_value=3 dropout=0.25 [cost]";
    on_every_device([&](Device& device) {
        TrainingRig rig(model_of(layer, device));
        rig.take_steps(1);
        // A kept output is 4, and its bias gets the gradient (4 - target) / 0.75.
        const Floats gradients = part(parameter_gradients(rig.plan), 0, 10'000);
        const Index dropped = std::count(gradients.begin(), gradients.end(), 0.0F);
        EXPECT_NEAR(dropped, 2500, 175);  // four deviations
        EXPECT_NEAR(greatest_size(gradients), 4 / 0.75, 1e-5);
    });
    Model model = model_of(layer);
    initialize_weights(model, default_seed);
    Plan plan(model, {});
    Predictor predictor(plan);
    *predictor.next_input() = 1;
    const float* outputs = predictor.predict(1);
    EXPECT_EQ(Floats(outputs, outputs + 10'000), Floats(10'000, 3));
}

/// Two layers that share must get the sum of the gradients of two equal ones that do not.
void expect_sharing(const std::string& input, const std::string& layer, Index size) {
    const std::string twice = "[net] batch=4 learning_rate=0.5 decay=0 " + input + layer + layer;
    const Floats start = random_floats(size, 1);
    Floats both = start;
    both.insert(both.end(), start.begin(), start.end());
    TrainingRig apart(model_of(twice + " [cost]"));
    set_parameters(apart.model, both);
    apart.take_steps(1);
    const Floats gradients = parameter_gradients(apart.plan);
    Floats expected = start;
    for (Index i = 0; i < size; ++i) {
        expected[i] -= 0.5F * (gradients[i] + gradients[size + i]);
    }
    on_every_device([&](Device& device) {
        TrainingRig sharing(model_of(twice + " share_index=-1 [cost]", device));
        set_parameters(sharing.model, start);
        sharing.take_steps(1);
        EXPECT_TRUE(all_close(parameter_values(sharing.model), expected, 1e-5));
        const Scratch scratch;
        save_weights(sharing.model, scratch.path("a.weights"));
        EXPECT_EQ(read_file(scratch.path("a.weights")).size(), 20 + 4 * size);
    });
}

TEST(Learning, SharedWeightsAddTheirGradientsAndAreStoredOnce) {
    expect_sharing("inputs=3", " [connected] output=3 activation=tanh", 12);
    expect_sharing("width=5 height=4 channels=2",
                   " [convolutional] filters=2 size=3 pad=1 activation=tanh", 38);
}

TEST(Learning, LayersThatCannotShareSayWhy) {
    const auto error = [](const std::string& keys) {
        return error_of([&] {
            architecture_of(flat_net + "[connected] output=3 [connected] share_index=0 " + keys);
        });
    };
    EXPECT_TRUE(mentions(error("output=2"), {"share_index=0", "2x3 weights", "3x3 weights"}));
    EXPECT_TRUE(mentions(error("output=3 frozen=1"), {"frozen=1", "layer 0"}));
}

}  // namespace
}  // namespace dusknet

// What layers_test.cpp does not cover of the recurrent layers.

#include "compute/formulas/bfloat16.h"
#include "compute/weight_stack.h"
#include "network/weights.h"
#include "support/scratch.h"
#include "support/steps.h"
#include "tasks/text/next_byte.h"
#include "train/check/device_check.h"

namespace dusknet {
namespace {

void check_stack(const WeightStack& stack, Index rows) {
    const Index part_size = stack.outputs * stack.inputs;
    const Floats weights = random_floats(stack.parts * part_size, 1);
    const Floats x = random_floats(rows * stack.depth(), 2);
    const Floats biases = random_floats(stack.width(), 3);
    const Floats before = random_floats(rows * stack.width(), 4);
    const auto rounded = [&](float value) -> double {
        return stack.is_paired ? static_cast<float>(Bfloat16(value)) : value;
    };
    Doubles expected(before.begin(), before.end());
    for (Index i = 0; i < std::ssize(expected); ++i) {
        const Index column = i % stack.width();
        expected[i] += biases[column];
        for (Index k = 0; k < stack.depth(); ++k) {
            const Index at =
                stack.is_backward ? k * stack.inputs + column : column * stack.inputs + k;
            expected[i] += rounded(x[i / stack.width() * stack.depth() + k]) * rounded(weights[at]);
        }
    }
    const auto on_each = stack.is_paired ? on_every_bf16_instruction_set : on_every_device;
    on_each([&](Device& device) {
        TestBuffer stacked(weights, device);
        TestBuffer packed(stack.packed_size(device), device);
        for (Index part = 0; part < stack.parts; ++part) {
            stack.pack(part, stacked.span().part(part * part_size, part_size), packed.span());
        }
        TestBuffer y(before, device);
        stack.multiply(rows, TestBuffer(x, device).span(), packed.span(),
                       TestBuffer(biases, device).span(), {y.span(), true},
                       TestBuffer(stack.workspace_size(rows), device).span());
        EXPECT_TRUE(all_close(y.values(), expected, 2e-6));  // sums of up to 1,100 floats
    });
}

TEST(Recurrent, StackedWeightsMultiplyLikeOneMatrix) {
    check_stack({3, 71, 37}, 205);
    check_stack({4, 150, 67}, 1);
    check_stack({4, 275, 67, true}, 27);
    check_stack({3, 71, 37, false, true}, 33);
    check_stack({3, 38, 67, true, true}, 33);
}

const std::string recurrent_stack =
    " [rnn] output=6 batch_normalize=1 activation=tanh [gru] output=5 [lstm] output=7 ";

TEST(Recurrent, EachNewTokenTakesTheSameWork) {
    Model model = model_of("[net] inputs=4 [embedding] vocabulary=256 output=3" + recurrent_stack +
                           "[convolutional] filters=256 [softmax] spatial=1");
    initialize_weights(model, 1);
    double in_window = 0;
    for (const auto& layer : model.architecture().layers) {
        in_window += layer->multiply_adds;
    }
    NextByte next(model);
    double work = 0;
    next.plan().layer_observer = [&](const Layer& layer, Plan::Direction /*direction*/) {
        work += layer.multiply_adds;
    };
    for (int token = 0; token < 50; ++token) {
        next.append('a');
        next.probabilities();
        EXPECT_EQ(std::exchange(work, 0), in_window / 4);
    }
}

TEST(Recurrent, DarknetsCfgOfOneStepKeepsItsStateFromTokenToToken) {
    const auto after = [](Index time_steps, const std::string& text) {
        Model model = model_of("[net] inputs=256 time_steps=" + std::to_string(time_steps) +
                               recurrent_stack + "[connected] output=256 [softmax] [cost]");
        initialize_weights(model, 1);
        NextByte next(model);
        std::ranges::for_each(text, [&](char byte) { next.append(byte); });
        return Floats(next.probabilities().begin(), next.probabilities().end());
    };
    EXPECT_TRUE(all_close(after(1, "abc"), after(3, "abc"), 2e-6));
    EXPECT_FALSE(all_close(after(1, "abc"), after(1, "bbc"), 2e-6));
}

/// A cfg that either fork of Darknet could have trained, with `key` in its gated layers.
Model gated_model(const std::string& key, const std::string& net = "inputs=3 max_batches=9") {
    return model_of("[net] " + net + " [gru] output=2 " + key + " [lstm] output=2 " + key);
}

TEST(Recurrent, WeightsOfEitherForkLoadInTheRightOrder) {
    const auto by_name = [](const Model& model) {
        std::map<std::pair<Index, std::string_view>, Floats> values;
        for (const Parameter* parameter : list_parameters(model.architecture().layers)) {
            values[{parameter->layer, parameter->name}] =
                parameter->to_file_order(parameter->values);
        }
        return values;
    };
    Model alexeyabs = gated_model("");
    Model pjreddies = gated_model("weights_order=pjreddie");
    initialize_weights(alexeyabs, 1);
    const std::string of_alexeyab = encode_weights(alexeyabs, "");
    EXPECT_TRUE(of_alexeyab.starts_with(bytes_of_values<int>({0, 2, 5})));
    load_weights(pjreddies, {"a.weights", SharedBytes::of(of_alexeyab)});
    EXPECT_EQ(by_name(pjreddies), by_name(alexeyabs));

    const std::string of_pjreddie = encode_weights(pjreddies, "");
    EXPECT_EQ(of_pjreddie,
              bytes_of_values<int>({0, 2, 0, 0, 0}) + bytes_of_values(parameter_values(pjreddies)));
    initialize_weights(pjreddies, 2);
    load_weights(pjreddies, {"p.weights", SharedBytes::of(of_pjreddie)});
    EXPECT_EQ(by_name(pjreddies), by_name(alexeyabs));
    EXPECT_TRUE(mentions(
        error_of([&] {
            load_weights(alexeyabs, {"p.weights", SharedBytes::of(of_pjreddie)});
        }),
        {"p.weights", "layer 0 [gru]", "weights_order=pjreddie", "weights_order=alexeyab"}));
}

TEST(Recurrent, OurWeightsWithPjreddiesHeaderStillOpen) {
    const Scratch scratch;
    const Floats values = random_floats(count_parameters(gated_model("").architecture().layers), 1);
    const std::string path = scratch.write(
        "a_best.weights", bytes_of_values<int>({0, 2, 0, 0, 0}) + bytes_of_values(values));
    const auto opens_in = [&](Model model) {
        return error_of([&] { load_weights(model, path); }) == "no error" &&
               parameter_values(model) == values;
    };
    EXPECT_FALSE(opens_in(gated_model("")));
    EXPECT_TRUE(opens_in(gated_model("weights_order=alexeyab")));
    EXPECT_TRUE(opens_in(gated_model("", "inputs=3 epochs=2")));
    EXPECT_TRUE(opens_in(gated_model("", "width=5 height=1 channels=3")));
    scratch.write("a_log.csv", "step\n");
    EXPECT_TRUE(opens_in(gated_model("")));
}

TEST(Recurrent, GradientsPassThroughFrozenLayers) {
    const auto first_gradients = [](const std::string& keys) {
        TrainingRig rig(
            model_of("[net] inputs=3 time_steps=4 batch=2 [connected] output=2 [gru] output=3 " +
                     keys + " [rnn] output=2 " + keys + " [cost]"));
        rig.take_steps(1);
        Floats gradients = parameter_gradients(rig.plan);
        gradients.resize(8);
        return gradients;
    };
    EXPECT_EQ(first_gradients("frozen=1"), first_gradients(""));

    // Fresh rolling statistics only divide by the root of 1 + epsilon.
    EXPECT_TRUE(all_close(
        first_gradients("frozen=1 batch_normalize=1 epsilon=0.5625 init=constant init_value=0.25"),
        first_gradients("init=constant init_value=0.2"), 1e-5));
}

TEST(Recurrent, PassTheDeviceCheck) {
    const auto check = [](Device& device) {
        Model model =
            model_of("[net] inputs=3 time_steps=5 batch=4" + recurrent_stack + "[softmax]", device);
        initialize_weights(model, 1);
        EXPECT_TRUE(check_device(model).agrees());
    };
    check(host());
    on_every_gpu(check);
}

TEST(Recurrent, AnActivationThatCannotBeTrainedStillRuns) {
    const Architecture network = architecture_of("[net] inputs=3 [rnn] activation=mish [cost]");
    EXPECT_TRUE(
        mentions(error_of([&] { network.require_trainable(); }), {"mish", "trains only with"}));
}

}  // namespace
}  // namespace dusknet

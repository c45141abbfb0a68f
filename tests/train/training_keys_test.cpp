// The keys with which pretrained networks are fine-tuned.

#include <fmt/format.h>

#include "base/files.h"
#include "convert/recipe.h"
#include "network/weights.h"
#include "support/scratch.h"
#include "support/simulated_gpu.h"
#include "support/steps.h"
#include "train/advice.h"
#include "train/trainer.h"

namespace dusknet {
namespace {

/// With more values than one of the sums of squares takes.
const std::string two_dense_layers =
    " inputs=130 batch=4 [connected] output=130 activation=tanh [connected] output=3 "
    "activation=linear [softmax]";

TEST(Recipe, AdamWDecaysWeightsApartFromTheGradient) {
    on_every_device([](Device& device) {
        TrainingRig rig(model_of(
            "[net] inputs=5 batch=4 adamw=1 learning_rate=0.1 decay=0.5 B1=0.5 B2=0.75 eps=0.04 "
            "[connected] output=7 bias_value=1 [cost]",
            device));
        const Floats start = parameter_values(rig.model);
        Doubles values(start.begin(), start.end());
        Doubles means(start.size());
        Doubles squares(start.size());
        for (int step = 1; step <= 3; ++step) {
            rig.take_steps(1);
            for (size_t i = 0; const double gradient : parameter_gradients(rig.plan)) {
                const bool is_bias = i < 7;
                means[i] = 0.5 * means[i] + 0.5 * gradient;
                squares[i] = 0.75 * squares[i] + 0.25 * gradient * gradient;
                const double deviation = std::sqrt(squares[i] / (1 - std::pow(0.75, step)));
                values[i] *= is_bias ? 1 : 1 - 0.1 * 0.5;
                values[i] -= 0.1 * means[i] / (1 - std::pow(0.5, step)) / (deviation + 0.01);
                ++i;
            }
            EXPECT_TRUE(all_close(parameter_values(rig.model), values, 1e-6));
        }
    });
}

void expect_clipped_steps(Model model, double limit) {
    TrainingRig rig(std::move(model));
    for (int step = 1; step <= 3; ++step) {
        const Floats before = parameter_values(rig.model);
        rig.take_steps(1);
        const Floats gradients = parameter_gradients(rig.plan);
        double squares = 0;
        for (const double gradient : gradients) {
            squares += gradient * gradient;
        }
        Doubles expected(before.begin(), before.end());
        for (size_t i = 0; i < expected.size(); ++i) {
            expected[i] -= gradients[i] * std::min(limit / std::sqrt(squares), 1.0);
        }
        EXPECT_TRUE(all_close(parameter_values(rig.model), expected, 1e-6)) << limit;
    }
}

TEST(Recipe, ClipNormScalesAllGradientsTogetherAndOnlyIfTheyAreTooLarge) {
    const std::string net = "[net] learning_rate=1 momentum=0 decay=0 clip_norm=";
    on_every_device([&](Device& device) {
        expect_clipped_steps(model_of(net + "0.5" + two_dense_layers, device), 0.5);
        expect_clipped_steps(model_of(net + "1000" + two_dense_layers, device), 1000);
    });

    SimulatedGpu gpu;
    Cfg split = cfg_of(net + "0.5" + two_dense_layers);
    split.layers[0].set("device", "cpu", "test");
    expect_clipped_steps(Model(split, {&gpu}), 0.5);
}

TEST(Recipe, TheAverageFollowsWeightsAndRollingStatistics) {
    on_every_device([](Device& device) {
        TrainingRig rig(model_of(
            "[net] inputs=3 batch=4 learning_rate=0.1 ema_alpha=0.25 [connected] output=2 frozen=1 "
            "[connected] output=4 batch_normalize=1 [softmax]",
            device));
        Floats values = parameter_values(rig.model);
        Doubles average(values.size());
        for (int step = 1; step <= 7; ++step) {
            rig.take_steps(1);
            values = parameter_values(rig.model);
            const double kept = std::min(0.25, (step - 1.0) / (step + 9));
            for (size_t i = 0; i < values.size(); ++i) {
                average[i] = kept * average[i] + (1 - kept) * values[i];
            }
        }
        rig.trainer.optimizer().swap_average();
        EXPECT_TRUE(all_close(parameter_values(rig.model), average, 1e-6));
        rig.trainer.optimizer().swap_average();
        EXPECT_EQ(parameter_values(rig.model), values);
    });
}

TEST(Recipe, ClassWeightsMultiplyEachTargetsLoss) {
    const Doubles weights{0.5, 4, 1};
    const Doubles probabilities{1.0 / 8, 2.0 / 8, 5.0 / 8};
    for (const Floats& target : {Floats{0, 1, 0}, Floats{0.5, 0.25, 0.25}}) {
        double loss = 0;
        Doubles slopes(3);
        for (size_t c = 0; c < 3; ++c) {
            loss -= weights[c] * target[c] * std::log(probabilities[c]);
            for (size_t i = 0; i < 3; ++i) {
                slopes[i] += weights[c] * target[c] * (probabilities[i] - (i == c ? 1 : 0));
            }
        }
        on_every_device([&](Device& device) {
            Model model = model_of(
                "[net] inputs=1 class_weights=0.5,4,1 [connected] output=3 activation=linear "
                "[softmax]",
                device);
            set_parameters(model, {0, std::log(2.0F), std::log(5.0F), 0, 0, 0});
            Plan plan(model, training_plan(model));
            const bool is_class = target[1] == 1;
            Trainer trainer(plan, is_class ? TrainerOptions{.targets = model.data_spec().targets}
                                           : TrainerOptions{});
            const HostBatch batch = trainer.next_batch();
            batch.inputs[0] = 0;
            const Floats written = is_class ? Floats{1} : target;
            std::copy(written.begin(), written.end(), batch.targets);
            trainer.start_step(1, 1);
            EXPECT_NEAR(trainer.finish_step(), loss, 1e-5);
            EXPECT_TRUE(all_close(std::span<const float>(parameter_gradients(plan)).first(3),
                                  slopes, 1e-6));
        });
    }
}

TEST(Recipe, AutomaticClassWeightsEvenOutTheClasses) {
    const ClassLabels labels(std::vector<Index>{0, 0, 0, 0, 2});
    const auto weigh = [&](const std::string& value, const std::string& last) {
        return weigh_classes(architecture_of("[net] inputs=1 class_weights=" + value +
                                             " [connected] output=3 " + last),
                             &labels);
    };
    EXPECT_EQ(weigh("auto", "[softmax]"), (Floats{0.625, 1, 2.5}));
    EXPECT_TRUE(mentions(error_of([&] { weigh("1,2", "[softmax]"); }), {"2 values", "3 classes"}));
    EXPECT_TRUE(mentions(error_of([&] { weigh("auto", "[cost]"); }), {"[softmax]"}));
}

/// A backbone with a shortcut to fuse and dropout to keep, and a branch that joins it.
const std::string backbone_and_head =
    " width=6 height=6 channels=2 batch=4 [convolutional] filters=4 size=3 pad=1 batch_normalize=1 "
    "activation=relu [convolutional] filters=4 batch_normalize=1 activation=linear [shortcut] "
    "from=0 activation=relu name=block [maxpool] stride=2 [dropout] [convolutional] filters=4 "
    "batch_normalize=1 activation=tanh [route] layers=4 [convolutional] filters=4 frozen=1 "
    "activation=relu [shortcut] from=5 [connected] output=3 activation=linear [softmax]";

TEST(Recipe, FreezeTakesAShareOfTheBackboneOrAName) {
    const auto learners = [](const std::string& value) {
        Cfg cfg = cfg_of("[net]" + backbone_and_head);
        cfg.set("freeze=" + value);
        const Architecture network(cfg);
        network.require_trainable();
        std::vector<Index> found;
        for (const auto& layer : network.layers) {
            if (layer->learns()) {
                found.push_back(layer->index);
            }
        }
        return found;
    };
    EXPECT_EQ(learners("0"), (std::vector<Index>{0, 1, 5, 9}));
    EXPECT_EQ(learners("0.25"), (std::vector<Index>{1, 5, 9}));
    EXPECT_EQ(learners("block"), (std::vector<Index>{5, 9}));
    EXPECT_EQ(learners("1"), (std::vector<Index>{9}));
    EXPECT_TRUE(mentions(error_of([&] { learners("blok"); }), {"freeze", "Did you mean block"}));
    EXPECT_TRUE(mentions(error_of([&] { learners("5"); }), {"freeze", "0 to 1"}));
}

TEST(Recipe, HeadRateMultipliesTheRateOfTheLastLayerAlone) {
    const Architecture network = architecture_of(
        "[net] inputs=2 head_rate=8 [connected] [connected] output=2 learning_rate=0.5 [softmax]");
    for (const Parameter* parameter : list_parameters(network.layers)) {
        EXPECT_EQ(parameter->settings.rate_factor, parameter->layer == 0 ? 1 : 4);
    }
}

TEST(Recipe, FrozenNormalizationIsAFixedScaleThroughWhichWeightsLearn) {
    const std::string net = "[net] width=3 height=3 channels=2 batch=4 freeze_normalization=1 ";
    const std::string convolution = "[convolutional] filters=2 size=3 pad=1 activation=tanh ";
    const std::string head = " [connected] output=3 activation=linear [softmax]";
    const Floats later_values = random_floats(36 + 3 + 54, 1);  // the weights, and then the head's

    // Biases, scales, means and variances that only double the product.
    const Floats normalization{0, 0, 4, 4, 0, 0, 4 - 1e-5, 4 - 1e-5};
    Floats normalized = normalization;
    normalized.insert(normalized.end(), later_values.begin(), later_values.end());
    Floats doubled{0, 0};
    for (size_t i = 0; i < later_values.size(); ++i) {
        doubled.push_back(later_values[i] * (i < 36 ? 2.0F : 1.0F));
    }
    TrainingRig twin(model_of(net + convolution + head));
    set_parameters(twin.model, doubled);
    twin.take_steps(1);
    Floats expected = parameter_gradients(twin.plan);
    expected.erase(expected.begin(), expected.begin() + 2);  // the biases'
    std::for_each_n(expected.begin(), 36, [](float& gradient) { gradient *= 2; });

    on_every_device([&](Device& device) {
        TrainingRig rig(model_of(net + convolution + "batch_normalize=1" + head, device));
        set_parameters(rig.model, normalized);
        rig.take_steps(1);
        EXPECT_TRUE(all_close(parameter_gradients(rig.plan), expected, 1e-5));
        const Floats after = parameter_values(rig.model);
        EXPECT_EQ(Floats(after.begin(), after.begin() + 8), normalization);
    });
}

TEST(Recipe, AFrozenBackboneRunsAsInferenceAndTrainsAsAnUnfusedPlanDoes) {
    const std::string words = "[net] freeze=block learning_rate=0.1" + backbone_and_head;
    on_every_device([&](Device& device) {
        TrainingRig rig(model_of(words, device));
        const Layers& layers = rig.plan.layers();
        EXPECT_EQ(layers[1]->mode, Mode::inference);
        EXPECT_FALSE(layers[2]->output);  // it is fused
        EXPECT_EQ(layers[4]->mode, Mode::training);

        Model twin = model_of(words);
        Plan unfused(twin, {Mode::training, 4, false});
        Trainer trainer(unfused);
        for (Index step = 1; step <= 4; ++step) {
            if (step % 2 == 1) {  // weights that come from outside must be packed again
                initialize_weights(rig.model, step);
                initialize_weights(twin, step);
            }
            for (Trainer* each : {&rig.trainer, &trainer}) {
                const Floats inputs = random_floats(Index{4} * 72, step);
                const HostBatch batch = each->next_batch();
                std::copy(inputs.begin(), inputs.end(), batch.inputs);
                std::fill_n(batch.targets, 4 * 3, 1.0F / 3);
                each->start_step(step, 4);
                each->finish_step();
            }
            EXPECT_TRUE(
                all_close(parameter_gradients(rig.plan), parameter_gradients(unfused), 2e-5));
        }
    });
}

TEST(Recipe, AStepWithEveryKeyIsStillOneGraph) {
    SimulatedGpu gpu;
    TrainingRig rig(model_of(
        "[net] freeze=block adamw=1 clip_norm=1 ema_alpha=0.9 warmup=5 class_weights=1,2,3" +
            backbone_and_head,
        gpu));
    rig.take_steps(2);
    gpu.counts = {};
    rig.take_steps(10);
    EXPECT_EQ(gpu.counts.uploads, 10);
    EXPECT_EQ(gpu.counts.downloads, 10);
    EXPECT_EQ(gpu.counts.graph_launches, 10);
    EXPECT_EQ(gpu.counts.launches, 0);
}

/// Runs of a linear classifier on the bundled digits, with two steps in an epoch.
struct RecipeRun : testing::Test {
    Scratch scratch;
    std::string cfg =
        scratch.write_cfg("a.cfg",
                          "[net] width=28 height=28 channels=1 batch=2000 learning_rate=0.5 "
                          "[connected] output=10 activation=linear [softmax]");

    Outcome run(const std::string& command, const std::string& more) const {
        Outcome outcome =
            run_shell(net_command({command, cfg, "--data", "data/mnist-5k"}) + " " + more);
        EXPECT_EQ(outcome.status, 0) << outcome.err;
        return outcome;
    }

    std::string train(const std::string& more) const {
        return run("train", "--out " + scratch.path("run") + " " + more).out;
    }

    std::string weights(const std::string& kind) const {
        return read_file(scratch.path("run/a_" + kind + ".weights"));
    }
};

TEST_F(RecipeRun, TheAverageIsValidatedAndSavedButNotTrainedOn) {
    train("--set epochs=4");
    const std::string plain = weights("final");
    const std::string report = train("--set epochs=4 --set ema_alpha=0.9");
    EXPECT_TRUE(weights("last") == plain);
    EXPECT_TRUE(weights("final") != plain);
    EXPECT_TRUE(weights("best") == weights("final"));
    const double loss =
        json_field(run("valid", scratch.path("run/a_final.weights") + " --json").out, "loss");
    EXPECT_TRUE(mentions(report, {fmt::format("loss {:.4}", loss)}));
}

TEST_F(RecipeRun, ARunMayGainOrLoseItsAverageOnResuming) {
    train("--set epochs=3");
    const std::string plain = weights("final");
    train("--set epochs=1");
    train("--set epochs=2 --set ema_alpha=0.9 --resume");
    train("--set epochs=3 --resume");
    EXPECT_TRUE(weights("final") == plain);
}

TEST_F(RecipeRun, PatienceEndsARunThatNoLongerImproves) {
    const std::string stalling = "--set epochs=50 --set policy=steps --set steps=5 --set scales=0 ";
    EXPECT_TRUE(mentions(train(stalling + "--set patience=3"),
                         {"Stopped early, after 3 epochs", "for 10 steps", "epoch 2 of 50"}));
    EXPECT_TRUE(mentions(train(stalling + "--set patience=3 --resume"), {"for 10 steps"}));
    EXPECT_TRUE(mentions(train(stalling + "--set patience=4 --resume"), {"for 12 steps"}));
}

TEST(Recipe, PatienceWaitsForTheInputToGrow) {
    const Scratch scratch;
    const std::string cfg = scratch.write_cfg(
        "a.cfg",
        "[net] width=8 height=8 channels=1 batch=1000 epochs=12 learning_rate=0 patience=1 "
        "start_scale=0.5 [conv] filters=10 [avgpool] [softmax]");
    EXPECT_TRUE(mentions(
        run_net({"train", cfg, "--data", "data/mnist-5k", "--out", scratch.path("out")}).out,
        {"for 40 steps"}));
}

TEST(Recipe, AStartScaleThatCannotWorkIsPointedOut) {
    const Scratch scratch;
    const auto train = [&](const std::string& cfg, const std::string& data) {
        return run_net({"train", cfg, "--data", data, "--set", "start_scale=0.5", "--set",
                        "epochs=1", "--out", scratch.path("out")});
    };
    EXPECT_TRUE(mentions(train("cfg/penguins.cfg", "data/penguins/penguins.csv").err,
                         {"warning: start_scale changes nothing"}));
    const std::string text = scratch.write("a.txt", std::string(4000, 'a'));
    const std::string recurrent =
        scratch.write_cfg("text.cfg",
                          "[net] inputs=256 time_steps=16 batch=4 [rnn] output=4 hidden=4 "
                          "[connected] output=256 [softmax]");
    EXPECT_TRUE(fails_with(train(recurrent, text), 1, {"start_scale"}));
}

TEST(Recipe, TheImportedOneDrawsNoWarnings) {
    const Scratch scratch;
    const Model model(read_cfg(
        scratch.write("a.cfg", "[net]\nwidth=8\nheight=8\nchannels=3\n" + classifier_recipe() +
                                   "[convolutional]\n[connected]\noutput=2\n[softmax]\n")));
    model.architecture().require_trainable();
    EXPECT_TRUE(model.architecture().warnings.empty());
    EXPECT_TRUE(doubtful_settings(model, model.options().steps_for(300)).empty());
    EXPECT_FALSE(gentler_rate(model, 2));
}

TEST(Recipe, ThoseOfDetectorsDrawNoWarnings) {
    const Scratch scratch;
    for (const std::string& recipe : {detector_recipe(), detr_recipe()}) {
        const Model model(read_cfg(scratch.write(
            "a.cfg",
            "[net]\nwidth=8\nheight=8\nchannels=3\n" + recipe +
                "[convolutional]\nfilters=4\n[convolutional]\n[detect]\nboxes=0\nscores=1\n"
                "box_coding=offsets\n")));
        model.architecture().require_trainable();
        EXPECT_TRUE(model.architecture().warnings.empty());
        EXPECT_TRUE(doubtful_settings(model, model.options().steps_for(300)).empty());
        EXPECT_FALSE(gentler_rate(model, 2));
    }
}

}  // namespace
}  // namespace dusknet

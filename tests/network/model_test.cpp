// One model, and the plans that share it.

#include "base/files.h"
#include "data/data_set.h"
#include "network/open_model.h"
#include "network/predictor.h"
#include "network/weights.h"
#include "support/scratch.h"
#include "support/steps.h"

namespace dusknet {
namespace {

Floats predict_one(Predictor& predictor, const Floats& input, Index outputs) {
    std::copy(input.begin(), input.end(), predictor.next_input());
    const float* predicted = predictor.predict(1);
    return {predicted, predicted + outputs};
}

Floats predict_one(Model& model, const PlanOptions& options, const Floats& input) {
    Plan plan(model, options);
    Predictor predictor(plan);
    return predict_one(predictor, input, plan.architecture().output_shape().size());
}

const std::string pooled_cfg =
    "[net] width=6 height=6 channels=2 batch=4 learning_rate=0.1 [convolutional] filters=3 size=3 "
    "batch_normalize=1 activation=tanh [avgpool] [softmax]";

/// It has each kind of convolution, a chain of them, and folded normalization.
const std::string varied_cfg =
    "[net] width=24 height=24 channels=3 [conv] filters=32 size=3 pad=1 batch_normalize=1 [conv] "
    "filters=32 size=3 pad=1 activation=relu [conv] filters=32 size=3 pad=1 groups=32 "
    "activation=relu [conv] filters=16 activation=swish [conv] filters=16 size=3 groups=4 "
    "[avgpool]";

TEST(Model, APlanForOnePassGivesTheSameBytesInLessMemory) {
    on_every_device([](Device& device) {
        Model model = model_of(varied_cfg, device);
        initialize_weights(model, 1);
        const Floats input = random_floats(Index{24} * 24 * 3, 1);
        EXPECT_EQ(predict_one(model, {.is_for_one_pass = true}, input),
                  predict_one(model, {}, input));
    });
    std::string words = "[net] width=2 height=2 channels=512";
    for (int i = 0; i < 10; ++i) {
        words += " [conv] filters=512";
    }
    Model deep = model_of(words);
    EXPECT_LT(Plan::measure(deep, {.is_for_one_pass = true}).at(&host()),
              Plan::measure(deep, {}).at(&host()) / 5);
}

TEST(Model, ATwinReadsThePackedWeightsOfItsOriginal) {
    on_every_device([](Device& device) {
        Model model = model_of(varied_cfg, device);
        Plan original(model, {});
        Plan twin(&original);
        Predictor predictor(twin);
        for (const Index seed : {1, 2, 3}) {
            initialize_weights(model, seed);
            const Floats input = random_floats(Index{24} * 24 * 3, seed);
            EXPECT_EQ(predict_one(predictor, input, 16), predict_one(model, {}, input));
        }
    });
}

TEST(Model, ValuesGoToAndFromTheOrderOfTheFileAtAnyAlignment) {
    Model model = model_of(
        "[net] width=4 height=4 channels=37 [conv] filters=70 size=3 [conv] filters=300 [conv] "
        "filters=300 groups=300 [connected] output=45");
    for (const Parameter* parameter : list_parameters(model.architecture().layers)) {
        const Floats memory = random_floats(parameter->size(), 1);
        Floats expected(memory.size());
        for_each_value(parameter->file_axes,
                       [&](Index in_file, Index at) { expected[in_file] = memory[at]; });
        for (const size_t offset : {0, 1}) {
            std::string file(offset + bytes_of(parameter->size()), '\0');
            copy_to_file_order(parameter->file_axes, memory.data(), &file[offset]);
            EXPECT_TRUE(file.substr(offset) == bytes_of_values(expected));
            Floats back(memory.size());
            copy_from_file_order(parameter->file_axes, &file[offset], back.data());
            EXPECT_EQ(back, memory);
        }
    }
}

TEST(Model, APlanFollowsTrainingWithoutACopy) {
    on_every_device([](Device& device) {
        TrainingRig rig(model_of(pooled_cfg, device));
        Plan inference(rig.model, {});
        EXPECT_EQ(inference.layers()[0]->parameters()[0]->values.on(host()).read(),
                  rig.plan.layers()[0]->parameters()[0]->values.on(host()).read());
        Predictor predictor(inference);
        const Floats input = random_floats(72, 1);
        Floats before;
        for (int round = 0; round < 4; ++round) {  // by the third, a GPU replays a graph
            const Floats now = predict_one(predictor, input, 3);
            Model copy = model_of(pooled_cfg, device);
            set_parameters(copy, parameter_values(rig.model));
            EXPECT_EQ(now, predict_one(copy, {}, input));
            EXPECT_NE(now, std::exchange(before, now));
            rig.take_steps(1);
        }
    });
}

TEST(Model, APlanMayHaveAnotherInputSize) {
    Model model = model_of(pooled_cfg);
    initialize_weights(model, 1);
    Cfg cfg = cfg_of(pooled_cfg);
    cfg.set("width=9");
    Model wider(cfg);
    set_parameters(wider, parameter_values(model));
    const Floats input = random_floats(108, 1);
    EXPECT_EQ(predict_one(model, {.input = Shape{2, 6, 9}}, input), predict_one(wider, {}, input));

    Model connected = model_of("[net] width=6 height=6 channels=2 [connected]");
    EXPECT_TRUE(mentions(error_of([&] {
                             Plan(connected, {.input = Shape{2, 6, 9}});
                         }),
                         {"2x6x9", "weights of layer 0 [connected]", "2x6x6"}));
}

TEST(Model, KeepsItsValuesWhenItsInputBecomesSparse) {
    Model model = model_of("[net] inputs=5 [connected] output=3 [cost]");
    initialize_weights(model, 1);
    const Floats before = parameter_values(model);
    model.offer_input(InputKind::sparse);
    EXPECT_EQ(model.data_spec().input.kind, InputKind::sparse);
    EXPECT_EQ(parameter_values(model), before);
}

TEST(Model, WarningsComeBeforeTheErrorThatTheyExplain) {
    std::string warnings;
    const OpenOptions options{.weights = FileOrBytes{"tests/fixtures/format-0.2.weights"},
                              .warn = [&](const std::string& message) {
                                  warnings += message;
                              }};
    EXPECT_TRUE(mentions(
        error_of([&] { open_model(cfg_of("[net] inputs=2 [connected] outptu=2"), options); }),
        {"380 bytes"}));
    EXPECT_TRUE(mentions(warnings, {"Did you mean output?"}));
}

TEST(Model, AnEmptyPathIsNotTakenForNoWeights) {
    EXPECT_EQ(run_net({"test", "cfg/mnist.cfg", "", "data/mnist-5k/examples/7.png"}).status, 1);
}

TEST(Objectives, ClassIdsGiveTheBytesOfOneHotTargets) {
    on_every_device([](Device& device) {
        const auto after_a_step = [&](TargetKind kind, const Floats& targets) {
            Model model = model_of(
                "[net] width=2 height=1 channels=2 batch=2 [convolutional] filters=2 [softmax]",
                device);
            initialize_weights(model, 1);
            Plan plan(model, training_plan(model));
            Trainer trainer(plan,
                            {.targets = TargetSpec{kind, model.architecture().output_shape()}});
            const Floats inputs = random_floats(8, 1);
            std::copy(inputs.begin(), inputs.end(), trainer.next_batch().inputs);
            std::copy(targets.begin(), targets.end(), trainer.next_batch().targets);
            trainer.start_step(1, 2);
            return std::pair(trainer.finish_step(), parameter_values(model));
        };
        // Classes count in the order of files, and dense targets are in the order of memory.
        EXPECT_EQ(after_a_step(TargetKind::class_id, {1, 3}),
                  after_a_step(TargetKind::dense, {0, 0, 1, 0, 0, 0, 0, 1}));
    });
}

TEST(Objectives, SayWhatTargetsTheyTake) {
    const auto kind_for = [](const std::string& words) {
        return architecture_of("[net] width=1 height=1 channels=6 " + words).data.targets.kind;
    };
    EXPECT_EQ(kind_for("[softmax]"), TargetKind::class_id);
    EXPECT_EQ(kind_for("[softmax] [cost]"), TargetKind::class_id);
    EXPECT_EQ(kind_for("[cost]"), TargetKind::dense);
    EXPECT_EQ(kind_for("target=input [softmax]"), TargetKind::dense);
    EXPECT_EQ(kind_for("[cost] auxiliary=1 [softmax]"), TargetKind::dense);
    EXPECT_EQ(kind_for("[yolo] classes=1 anchors=1,1"), TargetKind::boxes);
    EXPECT_TRUE(mentions(error_of([&] { kind_for("[softmax] auxiliary=1 [connected] [cost]"); }),
                         {"auxiliary=1", "1x1x1", "6x1x1"}));
}

TEST(Objectives, InferenceSkipsAnAuxiliaryBranch) {
    Model model = model_of(
        "[net] inputs=2 [connected] output=2 [connected] output=2 [softmax] auxiliary=1 [route] "
        "layers=0 [softmax]");
    EXPECT_TRUE(Plan(model, training_plan(model)).layers()[1]->output);
    EXPECT_FALSE(Plan(model, {}).layers()[1]->output);
}

TEST(Ids, AreLookedUpAndTheGradientsOfRepeatsAddUp) {
    on_every_device([](Device& device) {
        Model model = model_of(
            "[net] inputs=3 batch=1 learning_rate=0 [embedding] vocabulary=3 output=2 [cost]",
            device);
        set_parameters(model, {1, 2, 3, 4, 5, 6});
        const Floats ids{2, 0, 2};
        EXPECT_EQ(predict_one(model, {}, ids), (Floats{5, 6, 1, 2, 5, 6}));
        EXPECT_TRUE(std::isnan(predict_one(model, {}, {3, 0, 0})[0]));

        Plan plan(model, training_plan(model));
        Trainer trainer(plan);
        for (const Index step : {1, 2}) {
            std::copy(ids.begin(), ids.end(), trainer.next_batch().inputs);
            std::fill_n(trainer.next_batch().targets, 6, 1.0F);
            trainer.start_step(step, 1);
            trainer.finish_step();
            EXPECT_EQ(parameter_gradients(plan), (Floats{0, 1, 0, 0, 8, 10}));
        }
    });
}

TEST(Ids, TrainFromArraysOfBytesAndAreChecked) {
    const Scratch scratch;
    for (const std::string part : {"train", "valid"}) {
        scratch.write(part + "_x.npy", npy_bytes("|u1", "(2, 2)", {1, 4, 1, 3}));
        scratch.write(part + "_y.npy", npy_bytes("|u1", "(2,)", {0, 1}));
    }
    const auto train_with = [&](const std::string& keys, const std::string& data) {
        const std::string cfg = scratch.write_cfg(
            "a.cfg", "[net] inputs=2 batch=2 epochs=30 learning_rate=0.1 [embedding] output=3 " +
                         keys + " [connected] output=2 activation=linear [softmax]");
        return run_net({"train", cfg, "--data", data, "--out", scratch.path("out")});
    };
    EXPECT_TRUE(mentions(train_with("vocabulary=5", scratch.folder()).out, {"accuracy 100.00%"}));
    EXPECT_TRUE(
        fails_with(run_net({"test", scratch.path("a.cfg"), scratch.path("out/a_final.weights"),
                            "data/mnist-5k/examples/7.png"}),
                   1, {"takes ids"}));
    EXPECT_TRUE(fails_with(train_with("vocabulary=4", scratch.folder()), 1,
                           {"train_x.npy holds 4", "0 to 3"}));
    scratch.write("sparse/train.svm", "0 1:1\n1 2:1\n");
    EXPECT_TRUE(fails_with(train_with("vocabulary=5", scratch.path("sparse")), 1, {"takes ids"}));
}

}  // namespace
}  // namespace dusknet

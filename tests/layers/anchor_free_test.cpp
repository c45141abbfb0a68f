// [detect]: its decoding, its loss, its keys, and fitting and importing it.

#include <fmt/format.h>

#include "base/files.h"
#include "base/output_files.h"
#include "convert/import.h"
#include "convert/onnx/recorded_layers.h"
#include "convert/onnx_export.h"
#include "network/fit.h"
#include "network/predictor.h"
#include "spec/box_targets.h"
#include "support/spot_finder.h"
#include "train/trainer.h"

namespace dusknet {
namespace {

/// Spread from -1 to 1, by a rule that is easy to repeat in Python.
Floats patterned_floats(Index count) {
    Floats values;
    for (Index i = 0; i < count; ++i) {
        values.push_back(static_cast<float>(i * 37 % 101) / 50 - 1);
    }
    return values;
}

/// One level of 6x4 cells, whose layers have these filters: the boxes, the scores, any objectness.
std::string one_level(const std::vector<Index>& filters, const std::string& keys = "") {
    std::string words =
        "[net] width=24 height=16 channels=3 batch=2 learning_rate=1 decay=0 "
        "[maxpool] size=1 stride=4";
    for (const Index count : filters) {
        words += fmt::format(" [route] layers=0 [conv] filters={} activation=linear", count);
    }
    return words + " [detect] boxes=2 scores=4 " + keys;
}

Floats decoded_cells(Model& model) {
    const Architecture& network = model.architecture();
    Plan plan(model, {});
    Predictor predictor(plan);
    const Floats input = patterned_floats(network.input_shape().size());
    std::copy(input.begin(), input.end(), predictor.next_input());
    const float* output = predictor.predict(1);
    return {output, output + network.output_shape().size()};
}

TEST(AnchorFree, AnEdgeLiesAtTheMeanOfItsBins) {
    constexpr Index bins = 19;  // more than a vector holds
    on_every_device([&](Device& device) {
        Model model = model_of(one_level({4 * bins, 2}), device);
        Floats values(count_parameters(model.architecture().layers));
        values[1] = 200;                        // left: 1 cell
        values[bins] = values[bins + 1] = 200;  // top: half of one
        values[2 * bins + 18] = 200;            // right: 18; and the bottom is even, so 9
        values[4 * (4 * bins) + 1] = std::log(3.0F);
        set_parameters(model, values);
        const Floats cells = decoded_cells(model);
        const auto second_in_second_row = std::span(cells).subspan(size_t{7} * 6, 6);
        EXPECT_TRUE(all_close(second_in_second_row, Doubles{40, 23, 76, 38, 0.5, 0.75}, 1e-6));
    });
}

struct HeadStep {
    std::vector<Index> filters;
    std::string keys;
    Doubles losses;     // box, distribution and class, for a sample
    Doubles gradients;  // of the layers' biases

    void check(Device& device) const {
        Model model = model_of(one_level(filters, keys), device);
        const Floats before = patterned_floats(count_parameters(model.architecture().layers));
        set_parameters(model, before);
        Plan plan(model, training_plan(model));
        const TargetSpec form{.kind = TargetKind::boxes, .most_boxes = 2};
        Trainer trainer(plan, {.targets = form});
        const HostBatch batch = trainer.next_batch();
        const Floats inputs = patterned_floats(2 * model.architecture().input_shape().size());
        std::copy(inputs.begin(), inputs.end(), batch.inputs);
        const std::vector<LabelledBox> overlapping{{0, {0.53F, 0.47F, 0.3F, 0.62F}},
                                                   {1, {0.41F, 0.55F, 0.46F, 0.36F}}};
        const std::vector<LabelledBox> smaller_than_a_cell{{1, {0.2F, 0.8F, 0.1F, 0.15F}}};
        BoxTargets::store(overlapping, batch.targets);
        BoxTargets::store(smaller_than_a_cell, batch.targets + form.floats());
        trainer.start_step(1, 2);
        trainer.finish_step();
        for (size_t i = 0; i < losses.size(); ++i) {
            EXPECT_NEAR(trainer.loss_parts()[i] / 2, losses[i], tolerance_for(2e-5) * losses[i]);
        }
        const Floats after = parameter_values(model);
        auto expected = gradients.begin();
        for (Index first = 0; const Index count : filters) {
            Floats found(count);
            std::transform(&before[first], &before[first + count], &after[first], found.begin(),
                           std::minus());
            EXPECT_TRUE(all_close(found, Doubles(expected, expected + count), 2e-5)) << keys;
            expected += count;
            first += 4 * count;  // a bias and three weights for each filter
        }
    }
};

TEST(AnchorFree, LossesAndGradientsAreThoseOfAutograd) {
    // From tests/peers/anchor_free_loss.py, in float64.
    const std::vector<HeadStep> steps{
        {{12, 2},
         "",
         {6.656659, 2.409836, 62.769979},
         {-0.347131, -0.389317, 0.736448, -0.207445, -0.335037, 0.542482, 0.141408, -0.173690,
          0.032281, -0.180963, 0.059130, 0.121833, 15.104472, 19.768542}},
        {{12, 2},
         "cells_for_object=2 alpha=0.5 beta=2 box_weight=1 distribution_weight=3 class_weight=0.5",
         {0.558222, 3.551811, 29.966903},
         {0.000513, -0.300836, 0.300323, 0.047393, -0.339737, 0.292343, -0.005781, -0.191567,
          0.197347, -0.115104, 0.092017, 0.023087, 7.254047, 9.383969}},
        {{4, 2, 1},
         "objectness=6 box_coding=offsets",
         {0.679644, 0.000000, 38.809864},
         {-0.075325, -0.112370, -0.070451, -0.041656, 11.181877, 8.363284, 17.386751}}};
    on_every_device([&](Device& device) {
        for (const HeadStep& step : steps) {
            step.check(device);
        }
    });
}

TEST(AnchorFree, DistancesLearnAsTheOffsetsOfTheSameBoxesDo) {
    const auto gradients = [](const std::string& coding, const Floats& biases) {
        Model model = model_of(one_level({4, 2}, "box_coding=" + coding));
        Floats before = biases;
        before.resize(count_parameters(model.architecture().layers));
        set_parameters(model, before);
        Plan plan(model, training_plan(model));
        Trainer trainer(plan, {.targets = TargetSpec{.kind = TargetKind::boxes, .most_boxes = 1}});
        const HostBatch batch = trainer.next_batch();
        std::fill_n(batch.inputs, model.architecture().input_shape().size(), 0.0F);
        BoxTargets::store(std::vector<LabelledBox>{{0, {0.53F, 0.47F, 0.3F, 0.62F}}},
                          batch.targets);
        trainer.start_step(1, 1);
        trainer.finish_step();
        Doubles found(4);
        std::transform(biases.begin(), biases.end(), parameter_values(model).begin(), found.begin(),
                       std::minus());
        return found;
    };
    const Doubles edges = gradients("distances", {0.5F, 0.75F, 1.5F, 0.25F});
    const Doubles offsets = gradients("offsets", {1, 0.25F, std::log(2.0F), 0});
    EXPECT_GT(std::abs(edges[0]), 0.01);
    EXPECT_TRUE(all_close(Floats(offsets.begin(), offsets.end()),
                          Doubles{edges[2] - edges[0], edges[3] - edges[1], edges[0] + edges[2],
                                  (edges[1] + edges[3]) / 2},
                          1e-4));
}

TEST(AnchorFree, ItsInputsMustSuitIt) {
    for (const auto& [words, problem] : std::vector<std::pair<std::string, std::string>>{
             {one_level({10, 2}), "two or more bins"},
             {one_level({4, 2}), "two or more bins"},
             {one_level({8, 2}, "box_coding=offsets"), "need filters=4"},
             {one_level({8, 2, 2}, "objectness=6"), "need filters=1"},
             {one_level({8, 1}, "objectness=4"), "listed twice"},
             {one_level({8, 2, 1}, "objectness=6,0"), "must list as many"},
             {"[net] width=8 height=8 channels=8 [conv] filters=8 [conv] stride=2 [detect] boxes=0 "
              "scores=1",
              "the sides of layer 0"},
             {"[net] width=8 height=8 channels=8 [conv] [detect]", "boxes=box8,box16"}}) {
        const std::string error = error_of([&cfg = words] { architecture_of(cfg); });
        EXPECT_TRUE(mentions(error, {"test.cfg:", problem}));
    }
}

TEST(AnchorFree, FittingKeepsTheBoxesAndTheKnownClasses) {
    Model trained = model_of(one_level({8, 2}));
    const Floats values = patterned_floats(40);
    set_parameters(trained, values);
    trained.names.names = {"cat", "dog"};
    Model model(cfg_for_classes(trained, 1));
    model.names.names = {"dog"};
    copy_learned_values(trained, std::ssize(trained.architecture().layers), model);
    Floats expected(values.begin(), values.begin() + 32);
    expected.insert(expected.end(), {values[33], values[37], values[38], values[39]});
    EXPECT_EQ(parameter_values(model), expected);
}

TEST(AnchorFree, ItsExportsComeBackWithTheirKeys) {
    const Scratch scratch;
    Model model = model_of(one_level({4, 3, 1}, "objectness=6 box_coding=offsets class_weight=3"));
    initialize_weights(model, 1);
    ImportedModel imported =
        import_model(scratch.write("a.onnx", export_model(model).serialize("a")), {});
    EXPECT_TRUE(all_close(decoded_cells(imported.model), decoded_cells(model), 1e-5));
    EXPECT_TRUE(mentions(imported.model.cfg().layers.back().text(), {"class_weight=3"}));
}

TEST(AnchorFree, ItsDecodingIsRecognizedWithoutTheRecordOfItsLayers) {
    const Scratch scratch;
    for (const std::string& words : {one_level({12, 2}), one_level({4, 2}, "box_coding=distances"),
                                     one_level({4, 3, 1}, "objectness=6 box_coding=offsets")}) {
        Model model = model_of(words);
        initialize_weights(model, 1);
        std::string bytes = export_model(model).serialize("a");
        bytes.at(bytes.find(recorded_layers_key)) = '_';
        ImportedModel imported = import_model(scratch.write("a.onnx", bytes), {});
        EXPECT_TRUE(all_close(decoded_cells(imported.model), decoded_cells(model), 1e-5));
        imported.model.architecture().require_trainable();
    }
}

TEST(AnchorFree, ImportDoesNotGuessAtAnUnknownDecoding) {
    const Scratch scratch;
    onnx::Graph graph;
    const onnx::Value x = graph.add_input("x", {1, 2, 2});
    const auto level = [&](Index side) {
        const onnx::Value weights = graph.floats({7, 1, side, side}, Floats(7 * side * side, 1));
        return graph.reshape(graph.node("Conv", {x, weights}), {7, 4 / (side * side)});
    };
    graph.add_output("y", graph.concatenate({level(1), level(2)}, 2), {});
    const std::string path = scratch.write("odd.onnx", graph.serialize("odd"));
    const ImportedModel imported = import_model(path, {});
    EXPECT_TRUE(imported.model.architecture().objectives.empty());
    EXPECT_TRUE(mentions(imported.notes.at(0), {"known detector", "left as they are"}));
}

TEST_F(SpotFinder, TestGivesBoxesInPixelsOfTheImage) {
    const std::string image = write_spot("a.png", {3, 32, 32}, 8, 16, 1);
    EXPECT_TRUE(mentions(run_test({image, "--json"}).out, {"green", "[16, 8, 8, 8]}]}"}));
}

TEST_F(SpotFinder, APretrainedClassifierSuppliesTheFirstLayers) {
    const std::string backbone =
        "width=32 height=32 channels=3 [conv] name=stem filters=8 size=8 stride=8 ";
    Model classifier = model_of("[net] " + backbone + "[avgpool] [connected] output=10 [softmax]");
    initialize_weights(classifier, 7);
    save_weights(classifier, weights);
    scratch.write_cfg("spots.cfg", "[net] pretrained=stem freeze=stem fit=1 epochs=2 " + backbone +
                                       "[conv] filters=16 [route] layers=stem [conv] filters=80 "
                                       "[detect] boxes=1 scores=3");
    for (const std::string name : {"set/train/a", "set/val/b"}) {
        write_spot(name + ".png", {3, 32, 32}, 0, 0);
        scratch.write(name + ".txt", "0 0.125 0.125 0.25 0.25\n");
    }
    std::vector<std::string> train{
        "train", cfg, "--data", scratch.path("set"), "--out", scratch.path("out")};
    EXPECT_TRUE(fails_with(run_net(train), 1, {"pretrained=stem", "needs WEIGHTS"}));
    train.insert(train.begin() + 2, weights);
    const Outcome outcome = run_net(train);
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    const Index stem = bytes_of(Index{8} * (1 + 3 * 64));
    EXPECT_EQ(read_file(scratch.path("out/spots_final.weights")).substr(20, stem),
              read_file(weights).substr(20, stem));
    EXPECT_TRUE(mentions(read_file(scratch.path("out/spots_log.csv")),
                         {",box_loss,distribution_loss,class_loss\n"}));

    write_file(weights, read_file(weights) + "more");
    EXPECT_TRUE(fails_with(run_net(train), 1, {"nor for a classifier"}));
}

}  // namespace
}  // namespace dusknet

// [detr]: its detections, its matching and its loss, and fitting it.

#include <fmt/format.h>

#include <numeric>

#include "layers/losses/hungarian.h"
#include "network/fit.h"
#include "network/weights.h"
#include "spec/box_targets.h"
#include "support/testing.h"
#include "tasks/detect/detection.h"
#include "train/trainer.h"

namespace dusknet {
namespace {

/// As in tests/peers/set_prediction_loss.py.
Floats peer_pattern(Index count) {
    Floats values(count);
    for (Index i = 0; i < count; ++i) {
        values[i] = static_cast<float>(i * 37 % 101) / 50 - 1;
    }
    return values;
}

/// Each of six pixels is a query. There are two predictions, of two classes.
std::string two_predictions(bool has_softmax) {
    return fmt::format(
        "[net] width=3 height=2 channels=3 batch=2 learning_rate=1 decay=0 [activation] {0} {0} "
        "[detr] boxes=2,6 scores=4,8 scoring={1}",
        fmt::format("[route] layers=0 [conv] filters=4 [route] layers=0 [conv] filters={} "
                    "activation=linear",
                    has_softmax ? 3 : 2),
        has_softmax ? "softmax" : "sigmoid");
}

/// Two queries with nearly the same box, and these logits.
std::vector<Detection> detections_of(const std::string& logits, const std::string& keys,
                                     Device& device) {
    Model model = model_of(
        "[net] width=20 height=10 channels=1 [constant] shape=2,4 "
        "values=0.5,0.4,0.2,0.6,0.5,0.4,0.2,0.5 [constant] shape=2,3 values=" +
            logits + " [detr] boxes=0 scores=1 " + keys,
        device);
    Plan plan(model, {});
    TestBuffer input(Floats(200), device);
    plan.refresh();
    plan.forward(input.span(), {1});
    const std::array outputs{plan.output_of(2).on(host()).read()};
    return find_objects(model.architecture(), outputs, {1, 10, 20}, 0.1F, 0.45F).value();
}

TEST(Detr, KeepsTheLikeliestWithoutSuppression) {
    on_every_device([](Device& device) {
        const auto sigmoids = detections_of("2,0,-1,1,-9,-9", "top=3", device);
        ASSERT_EQ(sigmoids.size(), 3);
        EXPECT_TRUE(all_close(
            Floats{sigmoids[0].probability, sigmoids[1].probability, sigmoids[2].probability},
            Doubles{0.880797, 0.731059, 0.5}, 1e-5));
        const auto [x, y, width, height] = sigmoids[1].box;
        EXPECT_TRUE(all_close(Floats{x, y, width, height}, Doubles{0.5, 0.4, 0.2, 0.5}, 1e-6));
        EXPECT_EQ(sigmoids[2].number, 1);

        const auto softmax = detections_of("1,2,1,-9,-9,0", "scoring=softmax", device);
        ASSERT_EQ(softmax.size(), 1);
        EXPECT_EQ(softmax[0].number, 1);
        EXPECT_NEAR(softmax[0].probability, 0.576117, 1e-5);
    });
}

TEST(Detr, NoAssignmentCostsLessThanTheHungarianOne) {
    constexpr int columns = 6;
    for (int seed = 0; seed < 60; ++seed) {
        const int rows = 1 + seed % columns;
        const Floats drawn = random_floats(Index{rows} * columns, seed);
        const auto cost = [&](int row, int column) {  // with ties in every other case
            return seed / columns % 2 == 0 ? drawn[row * columns + column]
                                           : std::round(2 * drawn[row * columns + column]);
        };
        Floats memory(Hungarian::floats(columns));
        const Hungarian method(columns, memory.data());
        for (int row = 0; row < rows; ++row) {
            method.add_row(row, cost);
        }
        const auto total = [&](const std::vector<int>& owners) {
            float sum = 0;
            for (int column = 0; column < columns; ++column) {
                sum += owners[column] == Hungarian::none ? 0 : cost(owners[column], column);
            }
            return sum;
        };
        std::vector<int> found(columns);
        for (int column = 0; column < columns; ++column) {
            found[column] = method.owner_of(column);
        }
        std::vector<int> other(columns, Hungarian::none);
        std::iota(other.end() - rows, other.end(), 0);
        ASSERT_TRUE(std::ranges::is_permutation(found, other));
        for (bool more = true; more; more = std::ranges::next_permutation(other).found) {
            ASSERT_LE(total(found), total(other) + 1e-5F) << seed;
        }
    }
}

/// Trains on two patterned images, which have three objects.
struct SetTraining {
    Model model;
    Plan plan{model, training_plan(model)};
    TargetSpec form{.kind = TargetKind::boxes, .most_boxes = 2};
    Trainer trainer{plan, {.targets = form}};
    Index steps = 0;
    std::vector<std::vector<LabelledBox>> objects{
        {{0, {0.53F, 0.47F, 0.3F, 0.62F}}, {1, {0.41F, 0.55F, 0.46F, 0.36F}}},
        {{1, {0.1F, 0.9F, 0.1F, 0.15F}}}};

    void take_step() {
        const HostBatch batch = trainer.next_batch();
        std::ranges::copy(peer_pattern(36), batch.inputs);
        BoxTargets::store(objects[0], batch.targets);
        BoxTargets::store(objects[1], batch.targets + form.floats());
        trainer.start_step(++steps, 2);
        trainer.finish_step();
    }
};

TEST(Detr, LossesAndGradientsAreThoseOfAutograd) {
    // From tests/peers/set_prediction_loss.py --fixed, in float64. The gradients are those of the
    // auxiliary prediction.
    const Doubles of_boxes{0.521203,  0.269630,  1.553279,  -0.916124, -0.061013, 0.324677,
                           -0.342463, -0.264281, -0.064755, -0.409881, -0.179430, 0.969996,
                           -1.018201, 0.263389,  -0.414543, 0.758095};
    const std::array of_scores{
        Doubles{0.838514, 0.162724, -0.050446, 0.191154, -0.123780, 0.111424, -0.120196, 0.073148},
        Doubles{0.246082, -0.349306, 0.103224, 0.026901, 0.041121, -0.065179, 0.016359, -0.254579,
                0.260286, -0.043259, 0.213457, -0.195107}};
    const std::array losses{Doubles{8.951329, 4.087086, 3.181275},
                            Doubles{7.386948, 4.048150, 2.419049}};
    on_every_device([&](Device& device) {
        for (const int kind : {0, 1}) {
            SetTraining run{model_of(two_predictions(kind == 1), device)};
            Floats change = peer_pattern(48 + 8 * kind);
            set_parameters(run.model, change);
            run.take_step();
            for (size_t i = 0; i < 3; ++i) {
                EXPECT_NEAR(run.trainer.loss_parts()[i] / 2, losses[kind][i],
                            tolerance_for(2e-5) * losses[kind][i]);
            }
            std::ranges::transform(change, parameter_values(run.model), change.begin(),
                                   std::minus{});
            EXPECT_TRUE(all_close(std::span(change).first(16), of_boxes, 2e-5));
            EXPECT_TRUE(
                all_close(std::span(change).subspan(16, 8 + 4 * kind), of_scores[kind], 2e-5));
        }
    });
}

TEST(Detr, LearnedQueriesFindEachObjectOnce) {
    const auto check = [](Device& device, const std::string& end) {
        SetTraining run{model_of(
            "[net] width=3 height=2 channels=3 batch=2 adam=1 learning_rate=0.02 policy=cosine "
            "max_batches=150 [conv] name=image filters=16 activation=tanh "
            "[constant] name=queries shape=4,16 init_value=1 [attention] from=image,image "
            "[shortcut] from=queries [conv] name=features filters=24 activation=tanh "
            "[conv] name=boxes filters=4 init_value=0.1 [route] layers=features [conv] "
            "activation=linear " +
                end + " boxes=boxes scores=-1",
            device)};
        initialize_weights(run.model, 1);
        while (run.steps < 150) {
            run.take_step();
        }
        Plan plan(run.model, {.batch = 2});
        TestBuffer images(peer_pattern(36), device);
        plan.refresh();
        plan.forward(images.span(), {2});
        const Layer& head = *plan.layers().back();
        for (Index i = 0; i < 2; ++i) {
            const std::array outputs{plan.output_of(head.index).on(host()).read() +
                                     i * head.shape.size()};
            auto found = find_objects(plan.architecture(), outputs, {3, 2, 3}, 0.4F, 1).value();
            std::ranges::sort(found, {}, &Detection::number);
            ASSERT_EQ(found.size(), run.objects[i].size()) << end;
            for (size_t k = 0; k < found.size(); ++k) {
                EXPECT_EQ(found[k].number, run.objects[i][k].number);
                EXPECT_GT(intersection_over_union(found[k].box, run.objects[i][k].box), 0.75);
            }
        }
    };
    check(host(), "filters=2 [detr]");
    on_every_gpu([&](Device& gpu) { check(gpu, "filters=3 [detr] scoring=softmax"); });
}

TEST(Detr, InferenceLeavesOutTheAuxiliaryPredictions) {
    Model model = model_of(two_predictions(false));
    EXPECT_EQ(Plan(model, {}).running_layers().size(), 4);
}

TEST(Detr, FittingKeepsTheKnownClassesAndNoObject) {
    Model trained = model_of(two_predictions(true));
    const Floats values = peer_pattern(56);
    set_parameters(trained, values);
    trained.names.names = {"cat", "dog"};
    Model model(cfg_for_classes(trained, 1));
    model.names.names = {"dog"};
    copy_learned_values(trained, std::ssize(trained.architecture().layers), model);
    Floats expected;
    for (Index i = 0; i < 56; ++i) {
        if (const Index place = i % 28; place != 16 && (place < 19 || place > 21)) {  // the cat's
            expected.push_back(values[i]);
        }
    }
    EXPECT_EQ(parameter_values(model), expected);
}

TEST(Detr, ItsInputsMustSuitIt) {
    for (const auto& [keys, problem] : std::vector<std::pair<std::string, std::string>>{
             {"boxes=0", "as many layers"},
             {"boxes=1 scores=1", "needs 6x4"},
             {"boxes=0,0 scores=1,0", "layer 1 gives 2x3x1"},
             {"boxes=0 scores=1 scoring=softmax", "one for no object"},
             {"boxes=0 scores=1 [detr] boxes=0 scores=1", "[detr] must be the only head"}}) {
        const std::string cfg =
            "[net] width=3 height=2 channels=1 [conv] filters=4 [conv] [detr] " + keys;
        EXPECT_TRUE(mentions(error_of([&] { architecture_of(cfg); }), {"test.cfg:", problem}));
    }
}

}  // namespace
}  // namespace dusknet

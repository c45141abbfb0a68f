// The evaluator, and all that follows the names of its metrics.

#include "base/files.h"
#include "base/json.h"
#include "data/data_set.h"
#include "support/scratch.h"
#include "tasks/training/metric.h"
#include "tasks/training/task_training.h"
#include "train/report/log.h"
#include "train/validation/evaluator.h"

namespace dusknet {
namespace {

/// The network gives its two inputs back.
struct Evaluation : testing::Test {
    Scratch scratch;
    const std::string echo =
        "[net] inputs=2 batch=2 epochs=2 learning_rate=0 [connected] output=2 activation=linear "
        "init=identity ";

    void write_data(const std::string& labels) const {
        for (const std::string part : {"train", "valid"}) {
            scratch.write(part + "_x.npy",
                          npy_bytes("<f4", "(3, 2)", bytes_of_values(Floats{1, 2, 4, 3, 5, 6})));
            scratch.write(part + "_y.npy", labels);
        }
    }

    Metrics evaluate(const std::string& loss, Device& device) const {
        Model model = model_of(echo + loss, device);
        set_parameters(model, {0, 0, 1, 0, 0, 1});
        const DataSet data = load_validation_set(scratch.folder(), model.data_spec());
        return Evaluator(model, *data.valid, 1).evaluate();
    }
};

TEST_F(Evaluation, ClassesGetAccuracyFromIdsAndFromOneHotRows) {
    for (const std::string& labels :
         {npy_bytes("|u1", "(3,)", {1, 1, 1}),
          npy_bytes("<f4", "(3, 2)", bytes_of_values(Floats{0, 1, 0, 1, 0, 1}))}) {
        write_data(labels);
        on_every_device([&](Device& device) {
            // The mean of log(1 + 1/e) twice and log(1 + e).
            EXPECT_EQ(evaluate("[softmax]", device).describe(), "accuracy 66.67%, loss 0.6466");
        });
    }
}

TEST_F(Evaluation, ValuesGetTheirMeanErrorWithoutMaskedTargets) {
    write_data(npy_bytes("<f4", "(3, 2)", bytes_of_values(Floats{1, 0, 4, -1234, 5, 9})));
    on_every_device([&](Device& device) {
        EXPECT_EQ(evaluate("[cost] type=masked", device).describe(),
                  "loss 4.333, mean error 1.000");
    });
}

TEST_F(Evaluation, AFrozenBackboneRunsOnceForEachSample) {
    write_data(npy_bytes("|u1", "(3,)", {1, 0, 1}));
    Model model = model_of(
        "[net] inputs=2 [connected] output=2 activation=linear learning_rate=0 [connected] "
        "output=2 "
        "activation=linear learning_rate=0 [connected] output=2 activation=linear [shortcut] "
        "from=0 [softmax]");
    set_parameters(model, random_floats(18, 1));
    const DataSet data = load_validation_set(scratch.folder(), model.data_spec());
    Evaluator keeping(model, *data.valid, 2);
    keeping.follow_training();
    const auto afresh = [&] {
        return Evaluator(model, *data.valid, 2).evaluate()[loss_name];
    };
    const auto raise_a_bias = [&](Index layer) {
        model.architecture().layers[layer]->parameters()[0]->values.modify()[0] += 1;
    };
    const double first = keeping.evaluate()[loss_name];
    EXPECT_EQ(first, afresh());

    model.begin_update();
    raise_a_bias(2);
    const double trained = keeping.evaluate()[loss_name];
    EXPECT_NE(trained, first);
    EXPECT_EQ(trained, afresh());

    // A change to the backbone shows only once the model has been told of it.
    raise_a_bias(0);
    EXPECT_EQ(keeping.evaluate()[loss_name], trained);
    model.begin_change();
    EXPECT_NE(keeping.evaluate()[loss_name], trained);
    EXPECT_EQ(keeping.evaluate()[loss_name], afresh());
}

TEST_F(Evaluation, TheLogTheChartAndJsonFollowTheNames) {
    write_data(npy_bytes("<f4", "(3, 2)", bytes_of_values(Floats{1, 2, 4, 3, 5, 9})));
    const std::string cfg = scratch.write_cfg("a.cfg", echo + "[cost]");
    const std::string data = scratch.folder();
    ASSERT_EQ(run_net({"train", cfg, "--data", data, "--out", data}).status, 0);
    EXPECT_TRUE(mentions(read_file(scratch.path("a_log.csv")),
                         {"loss,valid_loss,valid_top1,valid_mae\n", ",3,,0.5\n"}));
    EXPECT_TRUE(mentions(read_file(scratch.path("a_chart.svg")), {"Validation mean error"}));
    EXPECT_EQ(run_net({"valid", cfg, scratch.path("a_best.weights"), "--data", data, "--json"}).out,
              R"({"images": 3, "loss": 3, "top1": null, "mae": 0.5, "mistakes": [{"sample": 2, )"
              R"("image": null, "error": 1.5}], "suspects": [], "duplicates": null})"
              "\n");
}

TEST(BestRow, GoesByTheMetricThenTheLossThenTheEarlierRow) {
    const auto best_of = [](const std::vector<std::pair<double, double>>& results) {
        Log log;
        for (const auto& [accuracy, loss] : results) {
            log.push_back({.validation = {{"top1", accuracy}, {"loss", loss}}});
        }
        const LogRow* best = best_row(log, {accuracy_name, loss_name});
        return best != nullptr ? best - log.data() : -1;
    };
    EXPECT_EQ(best_of({{0.5, 1}, {0.7, 2}, {0.6, 0.5}}), 1);
    EXPECT_EQ(best_of({{0.7, 2}, {0.7, 1}, {0.7, 1}}), 1);
    EXPECT_EQ(best_of({{NAN, 2}, {NAN, 1}, {NAN, 3}}), 1);
    EXPECT_EQ(best_of({{0.5, 1}, {0.9, NAN}}), 0);
    EXPECT_EQ(best_of({{0.9, INFINITY}}), -1);
}

TEST(BestRow, AMetricMayBeMinimizedAndNeedsNoLoss) {
    const Log log{{}, {.validation = {{"error", 3}}}, {.validation = {{"error", 2}}}, {}};
    EXPECT_EQ(best_row(log, {{"error", "error", false, BestWeights::minimize_it}}), &log[2]);
}

TEST(Json, NumbersHaveNoMoreDigitsThanAFloat) {
    EXPECT_EQ(Json::array({0.3704374, "a 0.10", Index{123'456'789'012}}).text(),
              "[0.3704374, \"a 0.10\", 123456789012]");
}

TEST(Json, UsersTextStaysText) {
    EXPECT_EQ(
        Json::object({{"a", "x,\n\"y\"\xff"}, {"b", Json::array({0.1F, NAN, Index{7}})}}).text(),
        R"({"a": "x,\n\"y\"�", "b": [0.1, null, 7]})");
}

}  // namespace
}  // namespace dusknet

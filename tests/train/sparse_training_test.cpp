#include <fmt/format.h>

#include "base/files.h"
#include "data/data_set.h"
#include "network/weights.h"
#include "support/matrices.h"
#include "support/scratch.h"
#include "tasks/training/task_training.h"
#include "train/training.h"

namespace dusknet {
namespace {

struct SparseTraining : testing::Test, TrainingObserver {
    Scratch scratch;
    Metrics validation;

    void epoch_finished(const EpochReport& report) override {
        validation = report.validation.value_or(Metrics{});
    }

    bool should_stop() override {
        return false;
    }

    /// The same samples in sparse/ and dense/. Each has a few of 60 features.
    void write_data(Index samples, bool with_validation) const {
        const Matrix values = RandomFiller(1).gaussian(Matrix(samples, 60));
        const Matrix x = product(values, RandomFiller(2).bernoulli(fill(values.clone(), 0.04F)));
        const Matrix y = greater(sum(x, Per::row), 0);
        const Floats labels = y.values();
        const std::vector<char> classes(labels.begin(), labels.end());
        for (const std::string part : {"train", "valid"}) {
            if (part == "train" || with_validation) {
                scratch.write(
                    "dense/" + part + "_y.npy",
                    npy_bytes("|u1", fmt::format("({},)", samples), bytes_of_values(classes)));
                save_npy(scratch.path("dense/" + part + "_x.npy"), x);
                save_libsvm(scratch.write("sparse/" + part + ".svm", ""),
                            {SparseMatrix::from_dense(x), scaled_sum(2, y, -1, 1)});
            }
        }
    }

    /// The weights that are saved at the end, in the order of the file.
    Floats train_on(const std::string& data_name, const std::string& cfg, Device& device,
                    bool takes_sparse) {
        Model model = model_of(cfg, device);
        const DataSet data = load_data_set(scratch.path(data_name), model.data_spec());
        initialize_weights(model, 1);
        Model saved = model_of(cfg);
        load_weights(saved, train(model, data, {1, {scratch.path("a")}}, *this).weights);
        EXPECT_EQ(model.data_spec().input.kind == InputKind::sparse, takes_sparse);
        return parameter_values(saved);
    }

    void expect_as_dense(const std::string& cfg, bool takes_sparse) {
        const Floats expected = train_on("dense", cfg, host(), false);
        const Metrics dense = validation;
        const auto loss = [](const Metrics& metrics) {
            return metrics.samples > 0 ? metrics[loss_name] : 0;
        };
        on_every_device([&](Device& device) {
            EXPECT_TRUE(all_close(train_on("sparse", cfg, device, takes_sparse), expected, 1e-4));
            EXPECT_NEAR(loss(validation), loss(dense), tolerance_for(1e-4));
        });
    }

    const std::string head = " activation=tanh [connected] output=2 activation=linear [softmax]";
};

TEST_F(SparseTraining, GivesTheWeightsOfDenseTraining) {
    write_data(50, true);
    expect_as_dense(
        "[net] inputs=60 batch=6 subdivisions=2 max_batches=30 learning_rate=0.1 decay=0.05 "
        "burn_in=4 "
        "policy=poly power=1 [connected] output=19" +
            head,
        true);
    expect_as_dense(
        "[net] inputs=60 batch=25 max_batches=5 learning_rate=0.01 [connected] output=3 "
        "batch_normalize=1" +
            head,
        true);
}

TEST_F(SparseTraining, RulesThatCannotWaitUpdateEveryRow) {
    write_data(20, true);
    expect_as_dense(
        "[net] inputs=60 batch=6 subdivisions=2 max_batches=9 learning_rate=0.1 nesterov=1 "
        "[connected] output=4" +
            head,
        true);
}

TEST_F(SparseTraining, StaysExactOverLongEpochs) {
    write_data(1200, false);
    expect_as_dense(
        "[net] inputs=60 batch=1 max_batches=1100 learning_rate=0.005 decay=0.01 [connected] "
        "output=2" +
            head,
        true);
}

TEST_F(SparseTraining, OtherFirstLayersGetDenseInputs) {
    write_data(20, true);
    expect_as_dense(
        "[net] width=5 height=4 channels=3 batch=5 max_batches=6 learning_rate=0.1 [connected] "
        "output=4" +
            head,
        false);
}

TEST_F(SparseTraining, TheCommandsReadLibsvm) {
    scratch.write("data/train.svm", "7 0:1\n-2 1:1\n");
    scratch.write("data/valid.svm", "-2 1:1\n");
    const std::string cfg =
        scratch.write_cfg("a.cfg",
                          "[net] inputs=2 data=data batch=2 max_batches=50 learning_rate=0.3 "
                          "[connected] output=2 activation=linear [softmax]");
    const Outcome trained = run_net({"train", cfg, "--out", scratch.path("out")});
    EXPECT_TRUE(mentions(trained.out, {"accuracy 100.00%", " valid "})) << trained.err;
    EXPECT_EQ(read_file(scratch.path("out/a.names")), "-2\n7\n");
    EXPECT_EQ(json_field(run_net({"valid", cfg, scratch.path("out/a_final.weights"), "--json"}).out,
                         "top1"),
              1);
    EXPECT_TRUE(fails_with(run_net({"train", cfg, "--set", "inputs=1"}), 1,
                           {"train.svm has 2 features", "inputs=2"}));
    scratch.write("data/valid.svm", "3 1:1\n");
    EXPECT_TRUE(fails_with(run_net({"train", cfg}), 1, {"3 classes", "output=3"}));
    scratch.write("data/valid.svm", "0.5 1:1\n");
    EXPECT_TRUE(fails_with(run_net({"train", cfg}), 1, {"label 0.5", "one output"}));
}

TEST_F(SparseTraining, OneOutputLearnsTheLabelsAsValues) {
    scratch.write("train.svm", "0.25 2:3\n");
    const DataSet data =
        load_data_set(scratch.folder(), architecture_of("[net] inputs=3 [connected] [cost]").data);
    Floats input(3);
    float target = 0;
    data.train->read(0, input.data());
    data.train->targets->read(0, {TargetKind::dense, {1, 1, 1}}, &target);
    EXPECT_EQ(input, (Floats{0, 3, 0}));
    EXPECT_EQ(target, 0.25F);
}

}  // namespace
}  // namespace dusknet

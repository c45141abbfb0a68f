// Training under mpirun. These run with `make MPI=1 test`.

#include <fmt/format.h>

#include "base/files.h"
#include "base/text.h"
#include "network/weights.h"
#include "support/scratch.h"

namespace dusknet {
namespace {

struct Mpi : testing::Test {
    // 4,000 samples are 8 batches of 499, and one of 8.
    const std::string words =
        "[net] width=28 height=28 channels=1 batch=499 max_batches=20 learning_rate=0.1 decay=0.01 "
        "shift=1 "
        "[convolutional] filters=4 size=4 stride=3 activation=tanh [dropout] probability=0.1 "
        "[connected] output=16 activation=tanh [connected] output=10 activation=linear [softmax]";
    Scratch scratch;
    std::string cfg = scratch.write_cfg("a.cfg", words);
    std::string data = "data/mnist-5k";

    void SetUp() override {
        if (!mentions(run_shell(net_program() + " --version").out, {"MPI=1"})) {
            GTEST_SKIP() << "needs MPI=1";
        }
    }

    std::string train(const std::string& out, const std::string& more = "") const {
        return net_command({"train", cfg, "--data", data, "--out", scratch.path(out)}) + " " + more;
    }

    /// A hang ends with status 124.
    static Outcome mpirun(const std::string& arguments) {
        return run_shell(
            "OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 "
            "OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_mpi_yield_when_idle=1 "
            "ASAN_OPTIONS=detect_leaks=0 timeout 120 mpirun " +
            arguments);
    }

    Floats final_weights(const std::string& out) const {
        Model model(read_cfg(cfg));
        load_weights(model, scratch.path(out + "/a_final.weights"));
        return parameter_values(model);
    }

    void expect_as_one_process(const std::string& more, const char* metric = "accuracy") const {
        const Outcome alone = run_shell(train("one", more));
        for (const int ranks : {2, 3}) {
            const Outcome outcome = mpirun(fmt::format("-n {} {}", ranks, train("many", more)));
            ASSERT_EQ(outcome.status, 0) << outcome.err;
            EXPECT_TRUE(all_close(final_weights("many"), final_weights("one"), 1e-5));
            EXPECT_EQ(split(outcome.out, '\n').size(), split(alone.out, '\n').size());
            // The ranks divide the validation samples, and must report on them all.
            const auto metric_in = [&](const std::string& text) {
                return text.substr(text.find(metric), 15);
            };
            EXPECT_EQ(metric_in(outcome.out), metric_in(alone.out));
        }
    }
};

TEST_F(Mpi, RanksGiveTheWeightsOfOneProcess) {
    expect_as_one_process("");
}

TEST_F(Mpi, RanksClipAverageWeighAndStopEarlyAsOneProcessDoes) {
    // With a rate of 0 from the second epoch on, the average soon stops improving.
    expect_as_one_process(
        "--set clip_norm=0.3 --set ema_alpha=0.01 --set class_weights=auto --set patience=1 "
        "--set batch=2000 --set policy=steps --set steps=3 --set scales=0 --set max_batches=40");
}

TEST_F(Mpi, ALastBatchMayLeaveRanksWithNothing) {
    expect_as_one_process("--set batch=1333 --set max_batches=5");
}

TEST_F(Mpi, RanksTrainAndScoreADetectorAsOneProcessDoes) {
    cfg = scratch.write_cfg(
        "a.cfg",
        "[net] width=32 height=32 channels=3 batch=50 max_batches=7 mosaic=1 flip=1 "
        "[convolutional] filters=8 size=8 stride=8 activation=tanh [convolutional] filters=8 "
        "activation=linear [yolo] classes=3 anchors=6,7 jitter=0.2");
    data = "data/digit-scenes";
    expect_as_one_process("", "mAP50-95");
}

TEST_F(Mpi, RanksThatDifferAreRefused) {
    EXPECT_TRUE(fails_with(
        mpirun(fmt::format("-n 1 {} : -n 1 {}", train("out"), train("out", "--set decay=0"))), 1,
        {"rank 1", "cfg"}));
    for (const std::string name : {"images-idx3-ubyte.gz", "labels-idx1-ubyte.gz"}) {
        scratch.write("other/train-" + name, read_file("data/mnist-5k/t10k-" + name));
    }
    const std::string other = net_command({"train", cfg, "--data", scratch.path("other")});
    EXPECT_TRUE(fails_with(mpirun(fmt::format("-n 1 {} : -n 1 {}", train("out"), other)), 1,
                           {"rank 1", "training data"}));
    EXPECT_FALSE(is_folder(scratch.path("out")));
}

TEST_F(Mpi, ARankThatFailsEndsTheJobWithItsMessage) {
    const std::string lost = net_command({"train", cfg, "--data", "nowhere"});
    EXPECT_TRUE(fails_with(mpirun(fmt::format("-n 1 {} : -n 1 {}", train("out"), lost)), 1,
                           {"rank 1: nowhere does not exist"}));
}

TEST_F(Mpi, AJobThatLosesARankResumesToTheSameBytes) {
    cfg = scratch.write_cfg("a.cfg",
                            "[net] width=28 height=28 channels=1 batch=100 epochs=2 adam=1 "
                            "[connected] output=10 batch_normalize=1 [softmax]");
    // The rank takes the shell's place, so that the launcher sees it die of the signal.
    const std::string doomed = fmt::format(
        "(until [ -e {1} ]; do sleep 0.01; done; kill -9 $$) & exec {0}",
        train("out", "--set epochs=100000"), shell_word(scratch.path("out/a_last.state")));
    const Outcome killed = mpirun(fmt::format(
        "-n 1 {} : -n 1 sh -c {}", train("out", "--set epochs=100000"), shell_word(doomed)));
    EXPECT_TRUE(killed.status != 0 && killed.status != 124) << killed.status;
    const Outcome resumed = mpirun("-n 2 " + train("out", "--resume"));
    ASSERT_TRUE(mentions(resumed.err, {"resuming after step 40"}));
    ASSERT_EQ(mpirun("-n 2 " + train("unbroken")).status, 0);
    EXPECT_EQ(final_weights("out"), final_weights("unbroken"));
}

}  // namespace
}  // namespace dusknet

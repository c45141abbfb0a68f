// Runs that are stopped, killed or out of room, and then go on.

#include <fmt/format.h>

#include "base/checksum.h"
#include "base/files.h"
#include "base/random.h"
#include "base/text.h"
#include "network/weights.h"
#include "support/scratch.h"
#include "tasks/training/task_training.h"
#include "train/training.h"

namespace dusknet {
namespace {

const std::string layers =
    " [convolutional] filters=4 size=4 stride=4 batch_normalize=1 activation=relu [dropout] "
    "probability=0.2 [connected] output=10 activation=linear [softmax]";
const std::string everything_on =
    "[net] width=28 height=28 channels=1 batch=48 adam=1 learning_rate=0.01 policy=cosine shift=2 "
    "angle=8 cutout=4 mixup=1 ";

struct StopAfter : TrainingObserver {
    Index steps_left;

    explicit StopAfter(Index steps) : steps_left(steps) {}

    bool should_stop() override {
        return steps_left-- == 0;
    }
};

/// The final weights of a run that is stopped after each of the stints, and built anew.
std::string train_in_stints(const std::string& words, const std::string& data_path, Device& device,
                            const std::vector<Index>& stints) {
    const Scratch scratch;
    const DataSet data = load_data_set(data_path, architecture_of(words).data);
    const TrainingRun run{5, {scratch.path("a")}};
    std::optional<Checkpoint> checkpoint;
    for (const Index steps : stints) {
        Model model = model_of(words, device);
        initialize_weights(model, checkpoint ? 99 : run.seed);
        StopAfter stop(steps);
        train(model, data, run, stop, checkpoint);
        checkpoint =
            decode_checkpoint(read_file(run.files.state()), "state", model.architecture().layers);
    }
    return read_file(run.files.weights("final"));
}

TEST(Resume, GivesTheSameBytesForText) {
    const Scratch scratch;
    const std::string book = scratch.write("book.txt", read_file("cfg/ngram.cfg", 150));
    const std::string words =
        "[net] inputs=6 batch=8 epochs=3 adamw=1 clip_norm=1 [embedding] vocabulary=256 output=4 "
        "[lstm] output=5 [dropout] probability=0.1 [convolutional] filters=256 [softmax] spatial=1";
    const auto expect_same_bytes = [&](Device& device) {
        EXPECT_TRUE(train_in_stints(words, book, device, {2, 1, 4, 99}) ==
                    train_in_stints(words, book, device, {99}));
    };
    expect_same_bytes(host());
    on_every_gpu(expect_same_bytes);
}

TEST(Resume, GivesTheSameBytesWithAugmentationDropoutAndAdam) {
    const Scratch scratch;
    std::vector<char> classes(100);
    std::generate(classes.begin(), classes.end(), [next = 0]() mutable { return next++ % 10; });
    scratch.write("train_x.npy",
                  npy_bytes("<f4", "(100, 784)", bytes_of_values(random_floats(78'400, 1))));
    scratch.write("train_y.npy", npy_bytes("|u1", "(100,)", bytes_of_values(classes)));
    const std::string words = everything_on + "epochs=3" + layers;
    on_every_device([&](Device& device) {
        EXPECT_TRUE(train_in_stints(words, scratch.folder(), device, {2, 1, 0, 4, 99}) ==
                    train_in_stints(words, scratch.folder(), device, {99}));
    });

    const std::string fine_tuning =
        "[net] width=28 height=28 channels=1 batch=48 epochs=3 adamw=1 decay=0.1 clip_norm=0.5 "
        "ema_alpha=0.9 warmup=0.3 class_weights=auto min_area=0.5 cutmix=1 freeze=0.5 "
        "[convolutional] filters=2 batch_normalize=1" +
        layers;
    const auto expect_same_bytes = [&](Device& device) {
        EXPECT_TRUE(train_in_stints(fine_tuning, scratch.folder(), device, {0, 2, 1, 4, 99, 99}) ==
                    train_in_stints(fine_tuning, scratch.folder(), device, {99}));
    };
    expect_same_bytes(host());
    on_every_gpu(expect_same_bytes);
}

TEST(Resume, GivesTheSameBytesForADetectorWhoseSizeChanges) {
    const Scratch scratch;
    const std::string image = read_file("data/mnist-5k/examples/7.png");
    for (const char* name : {"train/a", "train/b", "train/c", "valid/d"}) {
        scratch.write(fmt::format("{}.png", name), image);
        scratch.write(fmt::format("{}.txt", name), "0 0.5 0.5 0.6 0.7\n");
    }
    const std::string words =
        "[net] width=16 height=16 channels=3 batch=2 max_batches=140 mosaic=1 mixup=1 flip=1 "
        "hue=0.1 resize_step=4 [convolutional] filters=4 size=4 stride=4 batch_normalize=1 "
        "[convolutional] filters=6 activation=linear [yolo] classes=1 anchors=8,8 jitter=0.2 "
        "random=1";
    on_every_gpu([&](Device& gpu) {
        for (Device* device : {&host(), &gpu}) {
            EXPECT_TRUE(train_in_stints(words, scratch.folder(), *device, {10, 13, 999}) ==
                        train_in_stints(words, scratch.folder(), *device, {999}));
        }
    });
}

TEST(Resume, GivesTheSameBytesWhileTheInputGrows) {
    const std::string net =
        "[net] width=28 height=28 channels=1 batch=16 max_batches=20 start_scale=0.5 shift=2 "
        "mixup=1 [conv] filters=10 size=4 stride=4 batch_normalize=1 ";
    const auto train_by = [&](const std::string& ending, Device& device,
                              const std::vector<Index>& stints) {
        return train_in_stints(net + ending, "data/mnist-5k", device, stints);
    };
    on_every_gpu([&](Device& gpu) {
        for (Device* device : {&host(), &gpu}) {
            EXPECT_TRUE(train_by("[avgpool] [softmax]", *device, {3, 9, 99}) ==
                        train_by("[avgpool] [softmax]", *device, {99}));
        }
    });
    EXPECT_TRUE(
        mentions(error_of([&] { train_by("[connected] output=10 [softmax]", host(), {99}); }),
                 {"the start_scale key", "set start_scale=1", "[connected]"}));
}

TEST(Resume, GivesTheSameBytesWithSparseInputs) {
    const Scratch scratch;
    scratch.write("train.svm", "0 1:1 4:2\n1 2:1\n0 3:-1\n1 2:3 5:1\n0 1:2\n");
    const std::string words =
        "[net] inputs=5 batch=1 epochs=3 learning_rate=0.1 decay=0.1 [connected] output=2 "
        "[softmax]";
    EXPECT_TRUE(train_in_stints(words, scratch.folder(), host(), {3, 4, 99}) ==
                train_in_stints(words, scratch.folder(), host(), {99}));
}

/// Both fixtures hold the same run.
struct StateFixtures : testing::Test {
    const Architecture network{read_cfg("tests/fixtures/format-1.cfg")};
    const std::array<std::string, 2> versions{read_file("tests/fixtures/format-1.state"),
                                              read_file("tests/fixtures/format-2.state")};

    Checkpoint decode(std::string_view bytes) const {
        return decode_checkpoint(bytes, "a.state", network.layers);
    }
};

TEST_F(StateFixtures, EachVersionOpensWholeAndIsWrittenAsTheNewest) {
    for (const std::string& bytes : versions) {
        const Checkpoint checkpoint = decode(bytes);
        EXPECT_EQ(checkpoint.run.seed, 7);
        EXPECT_EQ(checkpoint.run.samples, 3);
        EXPECT_EQ(checkpoint.run.step, 2);
        EXPECT_EQ(checkpoint.run.log.at(1).learning_rate, 0.5);
        EXPECT_EQ(checkpoint.optimizer.tags(),
                  (std::vector<std::string>{"0/biases/squares", "0/biases/values",
                                            "0/biases/velocities", "0/weights/squares",
                                            "0/weights/values", "0/weights/velocities", "kind"}));
        EXPECT_TRUE(encode_checkpoint(checkpoint) == versions.back());
    }
}

TEST_F(StateFixtures, RecordsOfALaterDusknetArePassedOver) {
    std::string bytes = versions.back();
    Records later;
    later.put("run/patience", std::vector<Index>{3});
    later.append_to(bytes);
    const std::uint32_t sum = checksum(std::string_view(bytes).substr(16));
    bytes.replace(12, 4, bytes_of_values(std::vector{sum}));
    EXPECT_TRUE(encode_checkpoint(decode(bytes)) == versions.back());
}

TEST_F(StateFixtures, AnyDamageIsNoticed) {
    for (const std::string& bytes : versions) {
        for (size_t at = 0; at < bytes.size(); ++at) {
            std::string changed = bytes;
            changed[at] ^= 4;
            EXPECT_TRUE(mentions(error_of([&] { decode(changed); }), {"a.state"}));
            EXPECT_TRUE(mentions(error_of([&] { decode(bytes.substr(0, at)); }), {"a.state"}));
        }
    }
}

struct ResumeCommand : testing::Test {
    Scratch scratch;
    std::string cfg = scratch.write_cfg("a.cfg", everything_on + "epochs=3" + layers);

    std::string command(const std::string& out, const std::string& more = "") const {
        return net_command({"train", cfg, "--data", "data/mnist-5k", "--out", scratch.path(out)}) +
               " " + more;
    }

    /// Sends the signal a while after the run has said where it starts.
    Outcome signal(const std::string& command, const std::string& name, double seconds) const {
        return run_shell(fmt::format(
            "rm -f {1}; {0} 2>{1} & for i in $(seq 6000); do grep -qsE 'images/s|error' {1} && "
            "break; kill -0 $! || break; sleep 0.01; "
            "done; sleep {2:.3f}; kill -{3} $!; wait $!; status=$?; cat {1} >&2; exit $status",
            command, shell_word(scratch.path("log")), seconds, name));
    }

    bool ends_as_an_unbroken_run(const std::string& out) const {
        return run_shell(command("unbroken")).status == 0 &&
               read_file(scratch.path(out + "/a_final.weights")) ==
                   read_file(scratch.path("unbroken/a_final.weights"));
    }
};

TEST_F(ResumeCommand, ThePrintedCommandGoesOnExactly) {
    const Outcome stopped = signal(
        command("out", "--set max_batches=1000000000 --set policy=constant"), stop_signal, 0);
    ASSERT_TRUE(mentions(stopped.err, {"Stopped after step "}));
    const Index step =
        decode_checkpoint(read_file(scratch.path("out/a_last.state")), "", {}).run.step;
    const std::string end = fmt::format(" --set max_batches={}", step + 5);
    const Outcome resumed = run_printed(std::string(split(trim(stopped.err), '\n').back()) + end);
    ASSERT_TRUE(mentions(resumed.err, {fmt::format("resuming after step {}", step)}));
    ASSERT_EQ(run_shell(command("unbroken", "--set policy=constant" + end)).status, 0);
    EXPECT_TRUE(read_file(scratch.path("out/a_final.weights")) ==
                read_file(scratch.path("unbroken/a_final.weights")));
}

TEST_F(ResumeCommand, SavesWhenTheTerminalClosesOrMpirunAsks) {
    if (is_windows) {
        GTEST_SKIP() << "Windows has no such signals";
    }
    for (const std::string name : {"HUP", "USR1"}) {
        const std::string endless = command(name, "--set max_batches=1000000000");
        EXPECT_EQ(signal("env --default-signal " + endless, name, 0).status, 1);
        EXPECT_TRUE(is_file(scratch.path(name + "/a_last.state")));
    }
}

TEST_F(ResumeCommand, SurvivesKillsAtRandomMoments) {
    for (Index attempt = 0; attempt < 10; ++attempt) {
        const bool has_state = is_file(scratch.path("out/a_last.state"));
        const Outcome killed = signal(command("out", has_state ? "--resume" : ""), "KILL",
                                      0.1 * Random{1}.uniform(attempt));
        ASSERT_FALSE(mentions(killed.err, {"error"}));
    }
    ASSERT_EQ(run_shell(command("out", is_file(scratch.path("out/a_last.state")) ? "--resume" : ""))
                  .status,
              0);
    EXPECT_TRUE(ends_as_an_unbroken_run("out"));
    EXPECT_EQ(run_shell("ls -A -I previous " + shell_word(scratch.path("out")) + " | wc -l").out,
              "10\n");
}

TEST_F(ResumeCommand, SurvivesAKillOrAFullDiskWithinASave) {
    cfg = scratch.write_cfg(
        "a.cfg", "[net] width=28 height=28 channels=1 batch=48 adam=1 epochs=2" + layers);
    ASSERT_EQ(run_shell(command("out", "--set epochs=1")).status, 0);
    const std::string state = read_file(scratch.path("out/a_last.state"));
    // There is room for the weights, but not for the state. Unless it is trapped, that is fatal.
    const std::string limited = "ulimit -c 0; ulimit -f 56; " + command("out", "--resume");
    EXPECT_TRUE(
        fails_with(run_shell("trap '' XFSZ; " + limited), 1, {"cannot write", "a_last.state"}));
    EXPECT_GT(run_shell(limited + "; exit $?").status, 128);
    EXPECT_TRUE(read_file(scratch.path("out/a_last.state")) == state);
    ASSERT_EQ(run_shell(command("out", "--resume")).status, 0);
    EXPECT_TRUE(ends_as_an_unbroken_run("out"));
}

TEST_F(ResumeCommand, RefusesAnotherRun) {
    EXPECT_TRUE(
        fails_with(run_shell(command("out", "--resume")), 1, {"no run to resume", "a_last.state"}));
    ASSERT_EQ(run_shell(command("out", "--set max_batches=2")).status, 0);
    const auto resume = [&](const std::string& more) {
        return run_shell(command("out", "--resume " + more));
    };
    EXPECT_TRUE(fails_with(resume("--set batch=32"), 1, {"batches of 48", "batches of 32"}));
    EXPECT_TRUE(fails_with(resume("--set adam=0"), 1, {"optimizer"}));
    EXPECT_TRUE(fails_with(resume("--set max_batches=1"), 1, {"at step 2"}));
    EXPECT_TRUE(fails_with(resume("--seed 3"), 1, {"has seed 1"}));
    scratch.write("a.names", "a\nb\nc\nd\ne\nf\ng\nh\ni\nj\n");
    EXPECT_TRUE(fails_with(resume(""), 1, {"classes' names"}));
}

}  // namespace
}  // namespace dusknet

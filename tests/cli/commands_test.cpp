// The program, end to end.

#include <fmt/format.h>

#include "base/files.h"
#include "base/npy.h"
#include "base/output_files.h"
#include "base/text.h"
#include "compute/cpu/instruction_set.h"
#include "image/image.h"
#include "support/scratch.h"
#include "train/report/log.h"

namespace dusknet {
namespace {

const std::string digits = "data/mnist-5k";
const std::string seven = digits + "/examples/7.png";

/// A small network, trained once for all the tests that need weights.
struct Trained {
    Scratch scratch;
    std::string cfg = scratch.write_cfg(
        "it's small.cfg",
        "[net] width=28 height=28 channels=1 batch=64 max_batches=126 learning_rate=0.05 "
        "policy=poly "
        "power=1 [convolutional] filters=16 size=4 stride=3 batch_normalize=1 activation=relu "
        "[dropout] probability=0.1 [connected] output=10 activation=linear [softmax] [cost]");
    Outcome outcome = run_net(train_words(scratch.path("out")));
    std::string weights = scratch.path("out/it's small_final.weights");

    std::vector<std::string> train_words(const std::string& out,
                                         const std::vector<std::string>& more = {}) const {
        std::vector<std::string> words{"train", cfg, "--data", digits, "--out", out};
        words.insert(words.end(), more.begin(), more.end());
        return words;
    }
};

struct Commands : testing::Test {
    static const Trained& train_once() {
        static const Trained trained;
        return trained;
    }

    const Trained& trained = train_once();
    const std::string& cfg = trained.cfg;
    const std::string& weights = trained.weights;
    Scratch scratch;

    Outcome train(const std::vector<std::string>& more) const {
        return run_net(trained.train_words(scratch.folder(), more));
    }

    std::string saved(const std::string& which) const {
        return scratch.path("it's small_" + which + ".weights");
    }
};

TEST_F(Commands, TrainReportsEachEpochAndSaves) {
    ASSERT_EQ(trained.outcome.status, 0) << trained.outcome.err;
    EXPECT_TRUE(mentions(trained.outcome.err,
                         {"step 1/126", "images/s", "left", "epoch 2/2", "validation accuracy 9"}));
    EXPECT_FALSE(mentions(trained.outcome.err, {"\r"}));
    EXPECT_EQ(list_files(trained.scratch.path("out")).size(),
              10);  // the model, three weights, cfg, names, state, log, chart and report
    EXPECT_EQ(read_file(weights).substr(12, 8), bytes_of_values<Index>({8000}));
}

TEST_F(Commands, TrainSaysWhatItFoundAndWhichEpochWasBest) {
    EXPECT_TRUE(
        mentions(trained.outcome.err, {"Training:   4000 samples from data/mnist-5k/train-images",
                                       "Validation: 1000 samples from data/mnist-5k/t10k-images",
                                       "Classes:    0 (400), 1 (400),"}));
    EXPECT_FALSE(mentions(trained.outcome.err, {"warning"}));
    // A huge rate in the last step spoils what has been learned.
    const Outcome spoiled =
        train({"--set", "policy=steps", "--set", "steps=126", "--set", "scales=1000"});
    EXPECT_TRUE(
        mentions(spoiled.out, {"The best was epoch 1 of 2, with accuracy ", saved("best")}));
}

TEST_F(Commands, TrainWarnsBeforeARunOfDaysAndOfAHarshRate) {
    // No machine takes a step of this size in 43 microseconds. The rate soon ends the run.
    const Outcome endless =
        train({"--set", "epochs=1000000", "--set", "learning_rate=1e25", "--set", "batch=1",
               "--set", "width=768", "--set", "height=768"});
    EXPECT_TRUE(mentions(endless.err, {"4000000000 steps are 1000000 epochs", " days here"}));
    EXPECT_TRUE(mentions(train({weights, "--set", "max_batches=1"}).err,
                         {"learning_rate=0.05 suits training from scratch", "learning_rate=0.01"}));
    EXPECT_FALSE(
        mentions(train({weights, "--set", "max_batches=1", "--set", "learning_rate=0.01"}).err,
                 {"warning"}));
}

TEST_F(Commands, ValidGivesTopFiveOnlyForMoreThanFiveClasses) {
    EXPECT_TRUE(mentions(run_net({"valid", cfg, weights, "--data", digits}).out, {"top-5"}));
    scratch.write("set/valid/a/7.png", read_file(seven));
    scratch.write("set/valid/b/7.png", read_file(seven));
    const std::string few = scratch.write_cfg(
        "a.cfg", "[net] width=2 height=1 channels=1 [avgpool] [route] layers=0,0 [softmax]");
    const Outcome outcome = run_net({"valid", few, scratch.write("none", read_file(weights, 20)),
                                     "--data", scratch.path("set")});
    EXPECT_TRUE(mentions(outcome.out, {"accuracy 50.00%"})) << outcome.err;
    EXPECT_FALSE(mentions(outcome.out, {"top-5"}));
}

TEST_F(Commands, TrainEndsWithACommandThatWorks) {
    const std::string last_line(split(trim(trained.outcome.out), '\n').back());
    const Outcome tried = run_printed(last_line);
    EXPECT_EQ(tried.status, 0) << tried.err;
    EXPECT_TRUE(split(tried.out, '\n').at(1).ends_with("%  0")) << tried.out;
}

TEST_F(Commands, TrainDrawsABarOnATerminal) {
    if (run_shell("command -v script").status != 0) {
        GTEST_SKIP() << "needs the script program";
    }
    const std::string command =
        net_command(trained.train_words(scratch.folder(), {"--set", "max_batches=2"}));
    EXPECT_TRUE(
        mentions(run_shell("TERM=xterm script -qec " + shell_word(command) + " /dev/null").out,
                 {is_windows ? "[####" : "\r[####", "] step 1/2  loss ", "images/s"}));
}

TEST_F(Commands, TheSameSeedGivesTheSameBytes) {
    ASSERT_EQ(train({}).status, 0);
    EXPECT_TRUE(read_file(saved("final")) == read_file(weights));
    ASSERT_EQ(train({"--seed", "2"}).status, 0);
    EXPECT_FALSE(read_file(saved("final")) == read_file(weights));
}

TEST_F(Commands, TrainStartsFromKeptLayers) {
    const Outcome outcome = train({weights, "--keep-layers", "-3", "--set", "max_batches=1"});
    EXPECT_EQ(outcome.status, 0);
    EXPECT_TRUE(mentions(outcome.err, {"layers 2 to 4 start fresh"}));
}

TEST_F(Commands, TrainStopsWhenTheLossIsNotFinite) {
    ASSERT_EQ(train({"--set", "max_batches=1"}).status, 0);
    const std::string good = read_file(saved("last"));
    EXPECT_EQ(train({"--resume", "--set", "learning_rate=1e25"}).status, 1);
    EXPECT_TRUE(read_file(saved("last")) == good);
    // Layer 0's variance overflows, which gives it a scale of 0.
    EXPECT_TRUE(fails_with(train({"--set", "learning_rate=1e25"}), 1,
                           {"at step 2", "first in layer 2 [connected]", "learning_rate=1e+24"}));
}

TEST_F(Commands, ANewRunKeepsTheOneBeforeHoweverOftenItFails) {
    write_file(saved("final"), "earlier");
    EXPECT_TRUE(mentions(train({"--set", "learning_rate=1e25"}).err, {"Moving the earlier run"}));
    EXPECT_EQ(train({"--set", "learning_rate=1e25"}).status, 1);
    EXPECT_EQ(train({"--set", "max_batches=1"}).status, 0);
    EXPECT_EQ(read_file(scratch.path("previous/it's small_final.weights")), "earlier");
}

TEST_F(Commands, NamesAreFoundAfterTheCfgIsRenamed) {
    scratch.write("old.names", "0\n1\n2\n3\n4\n5\n6\n\nseven\n8\n9\n");
    const Outcome outcome =
        run_net({"test", cfg, scratch.write("old_best.weights", read_file(weights)), seven});
    EXPECT_TRUE(mentions(outcome.out, {"%  seven\n"}));
    EXPECT_TRUE(mentions(outcome.err, {"old.names:8", "blank line"}));
}

TEST_F(Commands, ValidTakesAllOfANewFolderOnRequest) {
    scratch.write("7/a.png", read_file(seven));
    scratch.write("7/b.png", read_file(seven));
    scratch.write("1/a.png", read_file(digits + "/examples/1.png"));
    const Outcome outcome =
        run_net({"valid", cfg, weights, "--data", scratch.folder(), "--all", "--json"});
    EXPECT_EQ(json_field(outcome.out, "images"), 3) << outcome.err;
    EXPECT_EQ(json_field(outcome.out, "top1"), 1);
}

TEST_F(Commands, TrainSavesWhenItIsInterrupted) {
    const std::string log = shell_word(scratch.path("log"));
    const Outcome outcome = run_shell(fmt::format(
        "{0} 2>{1} & for i in $(seq 600); do grep -qs 'step 1/' {1} && break; sleep 0.1; done; "
        "kill -{2} $!; wait $!",
        net_command(trained.train_words(scratch.folder(), {"--set", "max_batches=1000000"})), log,
        stop_signal));
    EXPECT_EQ(outcome.status, 1);
    EXPECT_TRUE(mentions(read_file(scratch.path("log")),
                         {"Stopped after step", " train ", "max_batches=1000000"}));
    EXPECT_EQ(run_net({"test", cfg, saved("last"), seven}).status, 0);
    EXPECT_FALSE(is_file(saved("final")));
}

TEST_F(Commands, AFailedSaveKeepsTheOldFile) {
    write_file(saved("best"), "earlier");
    const std::string command =
        net_command(trained.train_words(scratch.folder(), {"--set", "max_batches=1"}));
    EXPECT_TRUE(fails_with(run_shell("trap '' XFSZ; ulimit -f 8; " + command), 1,
                           {"cannot write", "best.weights"}));
    EXPECT_EQ(read_file(scratch.path("previous/it's small_best.weights")), "earlier");
    EXPECT_EQ(list_files(scratch.folder()).size(), 3);  // and the cfg and names; no temporary file
}

TEST_F(Commands, TrainChecksItsFolderBeforeTheFirstStep) {
    const Outcome outcome = run_net(trained.train_words(scratch.write("file", "") + "/out"));
    EXPECT_TRUE(fails_with(outcome, 1, {"cannot create the folder", "file/out"}));
    EXPECT_FALSE(mentions(outcome.err, {"step"}));

    // A limit on file sizes stops even root from writing to a folder that exists.
    const std::string command = net_command(trained.train_words(scratch.folder()));
    const Outcome full = run_shell("(trap '' XFSZ; ulimit -f 0; " + command + ") 2>&1 | cat");
    EXPECT_TRUE(mentions(full.out, {"cannot write", scratch.folder()}));
    EXPECT_FALSE(mentions(full.out, {"step"}));
}

TEST_F(Commands, ValidAgreesWithTrain) {
    const Outcome outcome = run_net({"valid", cfg, weights, "--data", digits, "--json"});
    EXPECT_EQ(json_field(outcome.out, "images"), 1000);
    EXPECT_GT(json_field(outcome.out, "top1"), 0.9);
    const std::string accuracy =
        fmt::format("accuracy {:.2f}%, loss ", 100 * json_field(outcome.out, "top1"));
    const std::string& report = trained.outcome.out;
    ASSERT_TRUE(mentions(report, {accuracy}));
    EXPECT_NEAR(std::stod(report.substr(report.find(accuracy) + accuracy.size())),
                json_field(outcome.out, "loss"),
                tolerance_for(0.5e-4));  // it is printed to four places
}

TEST_F(Commands, ValidReportsEachClassAndTheWorstMistakes) {
    // The three files under "seven" are a 7, a 7 and a 1.
    const std::string one = read_file(digits + "/examples/1.png");
    scratch.write("set/valid/seven/a.png", read_file(seven));
    scratch.write("set/valid/seven/b.png", read_file(seven));
    scratch.write("set/valid/seven/odd.png", one);
    const std::string odd = is_windows ? "one & co" : "<one> & co";  // as a folder may be named
    scratch.write("set/valid/" + odd + "/c.png", one);
    const std::string names =
        scratch.write("names", "0\n" + odd + "\n2\n3\n4\n5\n6\nseven\n8\n9\n");
    std::vector<std::string> words{"valid",
                                   cfg,
                                   weights,
                                   "--data",
                                   scratch.path("set"),
                                   "--names",
                                   names,
                                   "--confusion",
                                   scratch.path("c.svg")};
    EXPECT_TRUE(
        mentions(run_net(words).out, {"accuracy 75.00%", "odd.png: seven taken for " + odd}));
    EXPECT_TRUE(mentions(read_file(scratch.path("c.svg")),
                         {is_windows ? "one &#38; co" : "&#60;one&#62; &#38; co"}));
    words.emplace_back("--json");
    EXPECT_TRUE(
        mentions(run_net(words).out,
                 {R"("name": ")" + odd + R"(", "samples": 1, "precision": 0.5, "recall": 1})",
                  "[0, 1, 0, 0, 0, 0, 0, 2, 0, 0]", R"(odd.png", "class": 7, "predicted": 1)"}));
}

TEST_F(Commands, TrainKeepsALogAndAChart) {
    const std::string log = read_file(trained.scratch.path("out/it's small_log.csv"));
    const std::vector<std::string_view> rows = split(trim(log), '\n');
    EXPECT_EQ(rows.front(), "step,epoch,seconds,learning_rate,loss,valid_loss,valid_top1");
    EXPECT_EQ(rows.size(), 1 + 126);
    EXPECT_TRUE(rows[1].ends_with(",,"));
    EXPECT_TRUE(rows.back().starts_with("126,2"));
    EXPECT_GT(std::stod(std::string(split(rows.back(), ',').back())), 0.9);
    EXPECT_TRUE(mentions(read_file(trained.scratch.path("out/it's small_chart.svg")),
                         {"<svg", "step 126 of 126"}));
}

TEST(Chart, SurvivesLossesOfAnySize) {
    const std::vector<LogRow> log{
        {.epoch = 1, .loss = 1e300}, {.epoch = 2, .loss = 1e-300}, {.epoch = 3, .loss = 2}};
    const std::string chart = log_as_svg(log, {}, "title", 3);
    EXPECT_TRUE(mentions(chart, {">0.5<", ">2<"}));
    EXPECT_EQ(chart.find("nan"), std::string::npos);
}

TEST_F(Commands, TrainNeedsALength) {
    EXPECT_TRUE(fails_with(train({"--set", "max_batches=0"}), 1, {"epochs=10"}));
    EXPECT_TRUE(mentions(train({"--set", "epochs=1"}).out, {"Trained for 63 steps"}));
}

TEST_F(Commands, PreviewCountsClassesAndDrawsABatch) {
    const Outcome outcome =
        run_net({"preview", cfg, "--data", digits, "--out", scratch.path("p.png")});
    EXPECT_TRUE(
        mentions(outcome.out, {"    9       400         100  9\n", "  all      4000        1000"}));
    EXPECT_EQ(load_image(scratch.path("p.png"), 1).view.shape,
              (Shape{1, 820, 708}));  // 8 by 8, tripled, with a line for each row's captions
    const Image sheet = load_image(scratch.path("p.png"), 1);
    const std::uint8_t* first_caption = sheet.pixels.get() + (4 + 84 + 7) * sheet.view.row_stride;
    EXPECT_LT(*std::min_element(first_caption, first_caption + 84), 128);
}

TEST_F(Commands, InitStartsAFolderThatTrainsAndKeepsEdits) {
    const std::string init = net_program() + " init " + shell_word(scratch.folder());
    scratch.write("cfg/photos.cfg", "mine");
    ASSERT_EQ(run_shell(init).status, 0);
    EXPECT_EQ(read_file(scratch.path("cfg/photos.cfg")), "mine");
    ASSERT_EQ(run_shell(init + " --force").status, 0);
    EXPECT_EQ(read_file(scratch.path("cfg/photos.cfg")), read_file("cfg/photos.cfg"));
    EXPECT_EQ(run_net({"train", scratch.path("cfg/mnist-mlp.cfg"), "--set", "max_batches=2",
                       "--out", scratch.path("out")})
                  .status,
              0);
}

TEST_F(Commands, TestGivesOnePredictionWhateverTheBatch) {
    const Outcome alone = run_net({"test", cfg, weights, seven, "--json", "--top", "1"});
    const Outcome among = run_net(
        {"test", cfg, weights, digits, "--json", "--set", "batch=3", "--set", "subdivisions=3"});
    const std::vector<std::string_view> lines = split(trim(among.out), '\n');
    ASSERT_EQ(lines.size(), 10) << among.err;
    EXPECT_TRUE(
        alone.out.starts_with(R"({"image": ")" + seven +
                              R"(", "predictions": [{"class": 7, "name": "7", "probability": 0.)"));
    EXPECT_NEAR(json_field(std::string(lines[7]), "probability"),
                json_field(alone.out, "probability"), 1e-5);
}

TEST_F(Commands, TestKeepsUsersTextAsText) {
    if (is_windows) {
        GTEST_SKIP() << "Windows allows no such name for a file";
    }
    const std::string image = scratch.write("a \"7\" é\\#\n\xff.PNG", read_file(seven));
    const std::string names = scratch.write("names", "0\n1\n2\n3\n4\n5\n6\n{s}\"ñ\"\n8\n9\n");
    EXPECT_TRUE(mentions(run_net({"test", cfg, weights, image, "--json", "--names", names}).out,
                         {R"(/a \"7\" é\\#\n�.PNG")", R"("name": "{s}\"ñ\"")"}));
}

TEST_F(Commands, TestNamesBadImagesAndHandlesTheRest) {
    scratch.write("a.png", "");
    scratch.write("b.jpeg", read_file(seven));
    for (const char* litter : {".DS_Store", "Thumbs.db", "._b.jpeg", "README.md"}) {
        scratch.write(litter, "litter");
    }
    const Outcome outcome =
        run_net({"test", cfg, weights, scratch.folder(), "missing.png", "--thresh", "0.5"});
    EXPECT_TRUE(
        fails_with(outcome, 1, {"a.png seems to be an empty file", "cannot read missing.png"}));
    EXPECT_EQ(split(trim(outcome.err), '\n').size(), 2);
    EXPECT_EQ(split(trim(outcome.out), '\n').size(), 2);
    EXPECT_TRUE(mentions(outcome.out, {"b.jpeg\n", "%  7\n"}));
}

TEST_F(Commands, RunMapsArraysInTheOrderOfFiles) {
    const std::string pool = scratch.write_cfg("a.cfg",
                                               "[net] width=2 height=2 channels=2 [maxpool] size=2 "
                                               "stride_x=2 stride_y=1 [avgpool] [cost]");
    const std::string none =
        scratch.write("a.weights", bytes_of_values<std::int32_t>({0, 2, 0, 0, 0}));
    write_npy(scratch.path("x.npy"), {1, 2, 2, 2}, {4, 3, 2, 1, 8, 5, 6, 0});
    const auto run = [&](std::vector<std::string> words) {
        words.insert(words.begin(),
                     {"run", pool, none, scratch.path("x.npy"), scratch.path("y.npy")});
        return run_net(words);
    };
    ASSERT_EQ(run({}).status, 0);
    EXPECT_EQ(read_npy(scratch.path("y.npy")).shape_text(), "1x2x1x1");
    EXPECT_TRUE(read_file(scratch.path("y.npy")).ends_with(bytes_of_values(Floats{3, 7})));
    ASSERT_EQ(run({"--layer", "0"}).status, 0);
    EXPECT_TRUE(read_file(scratch.path("y.npy")).ends_with(bytes_of_values(Floats{4, 2, 8, 6})));
    EXPECT_TRUE(fails_with(run({"--layer", "3"}), 1, {"0 to 2"}));
}

TEST_F(Commands, Info) {
    const Outcome outcome = run_net({"info", cfg, "--json", "--set", "momentum=7"});
    EXPECT_EQ(json_field(outcome.out, "parameters"), 16 * 16 + 2 * 16 + 16 * 81 * 10 + 10);
    EXPECT_TRUE(
        mentions(outcome.out, {R"("layers": [{"type": "convolutional", "output": [16, 9, 9])"}));
    EXPECT_TRUE(mentions(outcome.err, {"will not train", "momentum=7"}));
    EXPECT_TRUE(fails_with(run_net({"info", cfg, "--set", "wdith=3"}), 1, {"Did you mean width?"}));
    EXPECT_TRUE(
        mentions(run_net({"info", cfg}).out, {"16x9x9", "4x4/3, normalized, relu", " to train"}));
    const Outcome spreads = run_net(
        {"info", "tests/fixtures/format-0.2.cfg", "tests/fixtures/format-0.2.weights", "--json"});
    EXPECT_TRUE(mentions(
        spreads.out, {R"({"name": "biases", "min": 1, "max": 2, "mean": 1.5, "deviation": 0.5})"}));
}

TEST_F(Commands, Bench) {
    const Outcome inference = run_net({"bench", cfg, weights, "--seconds", "0", "--json"});
    EXPECT_GT(json_field(inference.out, "ms_per_step"), 0);
    EXPECT_EQ(json_field(inference.out, "batch"), 1);
    const Outcome training =
        run_net({"bench", cfg, "--train", "--batch", "5", "--seconds", "0", "--layers"});
    EXPECT_TRUE(mentions(training.out, {"GFLOP/s", "gemm", "batch 5"}));
    EXPECT_TRUE(tested_device() == "cpu" ? mentions(training.out, {"direct", "Training on the CPU"})
                                         : mentions(training.out, {"Training on gpu:0"}));
}

TEST_F(Commands, BenchGivesLimitsAndAModelOfManyCores) {
    const auto bench = [&](const std::string& options) {
        return run_shell(net_command({"bench", cfg, "--seconds", "0"}, "cpu") + " " + options);
    };
    const Outcome layers = bench("--layers --json");
    EXPECT_GT(json_field(layers.out, "peak_gflops"), 0);
    EXPECT_GT(json_field(layers.out, "limit_ms"), 0);

    const Outcome one = bench("--train --batch 256 --scaling --threads 1 --json");
    EXPECT_EQ(json_field(one.out, "barriers"), 0);
    EXPECT_EQ(json_field(one.out, "modelled_ms"), json_field(one.out, "serial_ms"));
    const Outcome many = bench("--train --batch 256 --scaling --threads 16 --json");
    EXPECT_GT(json_field(many.out, "barriers"), 0);
    EXPECT_GT(json_field(many.out, "tasks"), json_field(many.out, "barriers"));
    EXPECT_TRUE(fails_with(bench("--scaling --layers"), 1, {"no --layers"}));
}

TEST_F(Commands, InstructionSetCanBeCapped) {
    const std::string bench =
        net_command({"bench", cfg, "--seconds", "0", "--threads", "1"}, "cpu");
    const std::string least(cpu::instruction_sets().back());
    EXPECT_TRUE(mentions(run_shell("DUSKNET_ISA=" + least + " " + bench).out,
                         {"(1 thread, " + least + ")"}));
    EXPECT_TRUE(
        fails_with(run_shell("DUSKNET_ISA=mmx " + bench), 1, {"DUSKNET_ISA", "mmx", least}));
}

TEST_F(Commands, DevicesThatAreNotThere) {
    const std::string bench = net_program() + " bench --seconds 0 " + shell_word(cfg);
    const std::string no_gpus = "CUDA_VISIBLE_DEVICES= ";
    const Outcome automatic = run_shell(no_gpus + bench);
    EXPECT_TRUE(mentions(automatic.out, {"on the CPU"}));
    EXPECT_EQ(automatic.err.starts_with("Using the CPU: "), built_for_gpus());
    EXPECT_TRUE(fails_with(run_shell(no_gpus + bench + " --device gpu"), 1,
                           {built_for_gpus() ? "NVIDIA driver" : "GPU=1"}));
    const std::string placed =
        scratch.write_cfg("a.cfg", "[net] inputs=1 [connected] device=gpu:99");
    EXPECT_TRUE(fails_with(run_net({"bench", placed}), 1, {"a.cfg:4", "device=gpu:99"}));
    EXPECT_EQ(run_net({"info", placed}).status, 0);
}

TEST(Usage, EveryCommandHasHelpWithAnExample) {
    for (const char* command :
         {"train", "test", "valid", "info", "run", "bench", "preview", "quantize", "export"}) {
        const Outcome outcome = run_net({command, "--help"});
        EXPECT_EQ(outcome.status, 0);
        EXPECT_TRUE(mentions(outcome.out,
                             {"Example", fmt::format("{} cfg/mnist.cfg", command), "--threads"}));
        EXPECT_TRUE(mentions(run_shell(net_program() + " --help").out, {command}));
    }
}

TEST(Usage, MistakesExitWithTwo) {
    EXPECT_EQ(run_shell(net_program()).status, 2);
    EXPECT_TRUE(fails_with(run_net({"train", "cfg/mnist.cfg", digits}), 2, {"--data data/"}));
    EXPECT_TRUE(fails_with(run_net({"trian"}), 2, {"Did you mean train?"}));
    EXPECT_TRUE(fails_with(run_net({"test", "a.cfg"}), 2, {"WEIGHTS", "test --help"}));
    EXPECT_TRUE(fails_with(run_net({"info", "a.cfg", "--jsno"}), 2, {"did you mean --json?"}));
    EXPECT_TRUE(fails_with(run_net({"info", "a.cfg", "b", "c"}), 2, {"unexpected argument \"c\""}));
    EXPECT_TRUE(
        fails_with(run_net({"info", "a.cfg", "--threads", "0"}), 2, {"--threads 0", "from 1"}));
    EXPECT_TRUE(fails_with(run_net({"info", "a.cfg", "--set", "batch"}), 2, {"KEY=VALUE"}));
    EXPECT_TRUE(fails_with(run_shell(net_program() + " info a.cfg --device tpu"), 2, {"gpu:N"}));
}

TEST(Usage, ResultsThatCannotBeWrittenAreAFailure) {
    EXPECT_TRUE(fails_with(run_shell(net_command({"info", "cfg/mnist.cfg"}) + " >/dev/full"), 1,
                           {"cannot write"}));
}

}  // namespace
}  // namespace dusknet

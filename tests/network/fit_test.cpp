// --fit and fit=1, and schedules that are scaled to a run.

#include "network/fit.h"

#include <fmt/format.h>

#include <numeric>

#include "base/files.h"
#include "base/output_files.h"
#include "network/weights.h"
#include "support/image_files.h"
#include "support/scratch.h"
#include "train/advice.h"

namespace dusknet {
namespace {

/// The values of the model's last layer with parameters, in a copy that is fitted to `names`.
Floats after_fitting(const std::string& layers, const Floats& values,
                     const std::vector<std::string>& known, const std::vector<std::string>& names) {
    Model trained = model_of("[net] width=1 height=1 channels=1 " + layers);
    set_parameters(trained, values);
    trained.names.names = known;
    Model model(cfg_for_classes(trained, std::ssize(names)));
    model.names.names = names;
    copy_learned_values(trained, std::ssize(trained.architecture().layers), model);
    return parameter_values(model);
}

TEST(Fit, AKnownClassKeepsItsValues) {
    EXPECT_EQ(after_fitting("[connected] output=2 [softmax]", {1, 2, 10, 20}, {"cat", "dog"},
                            {"Dog", "eel", "cat"}),
              (Floats{2, 0, 1, 20, 0, 10}));
    EXPECT_EQ(after_fitting("[connected] output=2 [softmax]", {1, 2, 10, 20}, {"cat", "dog"},
                            {"dog", "eel"}),
              (Floats{2, 0, 20, 0}));
    EXPECT_EQ(after_fitting("[connected] output=2 [softmax]", {1, 2, 10, 20}, {}, {"a", "b"}),
              (Floats{1, 2, 10, 20}));
}

TEST(Fit, AHeadKeepsItsBoxesAndObjectness) {
    Floats values(28);
    std::iota(values.begin(), values.end(), 1);
    const Floats fitted =
        after_fitting("[convolutional] filters=14 [yolo] classes=2 num=2 anchors=1,1,2,2", values,
                      {"cat", "dog"}, {"dog"});
    EXPECT_EQ(fitted, (Floats{1,  2,  3,  4,  5,  7,  8,  9,  10, 11, 12, 14,
                              15, 16, 17, 18, 19, 21, 22, 23, 24, 25, 26, 28}));
}

TEST(Fit, ANewLastLayerLosesItsRelu) {
    const Model model = model_of("[net] inputs=4 [connected] output=3 activation=relu [softmax]");
    EXPECT_EQ(cfg_for_classes(model, 2).layers[0].word("activation", ""), "linear");
}

TEST(Fit, TheSizeOfAFileTellsItsClasses) {
    const Model model =
        model_of("[net] inputs=4 [connected] output=3 [connected] output=2 [softmax]");
    EXPECT_EQ(classes_for_size(model, 15 + 4 * 7), 7);
    EXPECT_EQ(classes_for_size(model, 15 + 4 * 7 + 1), std::nullopt);
    EXPECT_EQ(classes_for_size(model, 15), std::nullopt);  // only the first layer
}

TEST(Fit, OutputsThatAreNotOneForEachClassAreRefused) {
    const Model model =
        model_of("[net] width=2 height=2 channels=1 [convolutional] filters=2 [softmax]");
    EXPECT_TRUE(mentions(error_of([&] { cfg_for_classes(model, 3); }), {"3 classes", "[avgpool]"}));
}

struct FitCommand : testing::Test {
    Scratch scratch;
    const std::string cfg = scratch.write_cfg(
        "a.cfg",
        "[net] width=8 height=8 channels=1 batch=2 epochs=1 [convolutional] filters=2 [connected] "
        "output=5 activation=linear [softmax]");
    const std::string image = "data/mnist-5k/examples/7.png";
    const std::string weights = scratch.path("a.weights");
    const std::string out = scratch.path("out");

    FitCommand() {
        for (const char* name : {"train/cat", "train/dog", "train/eel", "valid/cat", "valid/dog"}) {
            scratch.write(fmt::format("set/{}/1.png", name), read_file(image));
        }
        scratch.write("a.names", "ant\nbee\ndog\nfox\ncat\n");
        Model model(read_cfg(cfg));
        initialize_weights(model, 3);
        save_weights(model, weights);
    }

    Outcome train(std::vector<std::string> words) const {
        words.insert(words.begin(), {"train", cfg, "--data", scratch.path("set")});
        return run_net(words);
    }
};

TEST_F(FitCommand, WritesACfgThatTheTestCommandTakes) {
    const std::string before = read_file(cfg);
    const Outcome outcome = train({weights, "--fit", "--out", out, "--set", "resize=stretch"});
    EXPECT_TRUE(mentions(outcome.err, {"from 5 classes to 3: 2 known, and 1 new"}));
    EXPECT_TRUE(
        mentions(outcome.out, {"test " + out + "/a.safetensors ", out + "/a_best.weights"}));
    EXPECT_EQ(read_file(cfg), before);
    EXPECT_TRUE(mentions(read_file(out + "/a.cfg"), {"output=3", "resize=stretch", "data=../set"}));
    EXPECT_TRUE(mentions(run_net({"test", out + "/a.cfg", out + "/a_best.weights", image}).out,
                         {"cat", "dog", "eel"}));
    EXPECT_EQ(train({weights, "--fit", "--out", out}).status, 0);
    EXPECT_TRUE(mentions(read_file(out + "/previous/a.cfg"), {"resize=stretch"}));
}

TEST_F(FitCommand, AllLayersLearnIfTheFeaturesDoNotTellTheClassesApart) {
    const auto notes_for = [&](bool are_apart,
                               const std::string& first_layers = "width=8 height=8") {
        for (Index i = 0; i < 60; ++i) {
            TestImage picture{{1, 8, 8}, std::vector<std::uint8_t>(64)};
            std::fill_n(picture.pixels.begin() + 20 * (are_apart ? i % 3 : i / 3 % 3), 20, 255);
            scratch.write(
                fmt::format("set/train/{}/{}.png", std::array{"cat", "dog", "eel"}[i % 3], i),
                png_bytes(picture));
        }
        const std::string flat = scratch.write_cfg(
            "flat.cfg",
            "[net] channels=1 batch=8 epochs=1 adapt=1 freeze=1 " + first_layers +
                " [connected] "
                "output=16 activation=linear [connected] output=5 activation=linear [softmax]");
        Model model(read_cfg(flat));
        initialize_weights(model, 3);
        save_weights(model, weights);
        return run_net(
                   {"train", flat, weights, "--fit", "--data", scratch.path("set"), "--out", out})
            .err;
    };
    EXPECT_TRUE(mentions(notes_for(false), {"Chose freeze=0 ", "epochs=12, since the pretrained"}));
    const std::string notes = notes_for(true);
    EXPECT_TRUE(mentions(notes, {"Fitted "}) && !mentions(notes, {"Chose"})) << notes;

    // If they do, a large input starts small, unless a layer is made for its size.
    const std::string large =
        "width=192 height=192 [maxpool] size=24 stride=24 [conv] filters=32 size=7 pad=1 "
        "activation=relu";
    EXPECT_TRUE(mentions(notes_for(true, large + " [avgpool]"), {"Chose start_scale=0.5, since"}));
    const std::string inheriting = "start_scale=0.5 " + large + " [avgpool]";
    EXPECT_TRUE(mentions(notes_for(false, inheriting), {"Chose start_scale=1, since"}));
    EXPECT_FALSE(mentions(notes_for(true, "patience=2 " + large + " [avgpool]"), {"Chose"}));
    const std::string fixed = notes_for(true, large);
    EXPECT_TRUE(mentions(fixed, {"Fitted "}) && !mentions(fixed, {"Chose", "error"})) << fixed;
}

TEST_F(FitCommand, ForgettingItOrTheWeightsIsPointedOut) {
    EXPECT_TRUE(fails_with(train({weights, "--out", out}), 1, {"eel", "add --fit"}));
    EXPECT_TRUE(mentions(train({"--fit", "--out", out, "--set", "freeze=1"}).err, {"no WEIGHTS"}));
}

TEST_F(FitCommand, ACfgWithTheKeyWorksAsItIs) {
    const std::string with_key = "[net]\nfit=1\nnames=a.names" + read_file(cfg).substr(5);
    write_file(cfg, with_key);
    EXPECT_EQ(train({weights, "--out", out}).status, 0);
    const std::string fitted = run_net({"test", cfg, out + "/a_final.weights", image}).out;
    EXPECT_TRUE(mentions(fitted, {"eel"}));
    EXPECT_EQ(fitted, run_net({"test", out + "/a.cfg", out + "/a_final.weights", image}).out);
    EXPECT_TRUE(mentions(run_net({"test", cfg, weights, image}).out, {"fox"}));
    EXPECT_TRUE(mentions(train({out + "/a_final.weights", "--out", scratch.path("again")}).err,
                         {"from 3 classes to 3: 3 known"}));
}

TEST_F(FitCommand, NeverReplacesACfgOfTheUsers) {
    const std::string other = scratch.write("out/a.cfg", "mine");
    EXPECT_TRUE(fails_with(train({"--fit", "--out", out}), 1, {other, "--force"}));
    EXPECT_EQ(read_file(other), "mine");
    EXPECT_TRUE(fails_with(train({"--fit", "--out", scratch.folder()}), 1, {cfg, "--force"}));
}

TEST_F(FitCommand, NamesThatAreSetBelongToTheData) {
    const std::string names = "names=" + scratch.write("new.names", "eel\ndog\ncat\n");
    EXPECT_TRUE(mentions(train({weights, "--fit", "--out", out, "--set", names}).err,
                         {"eel (1), dog (1), cat (1)", "2 known, and 1 new"}));
    const std::string others = "names=" + scratch.write("other.names", "x\ny\nzebra\n");
    EXPECT_TRUE(mentions(
        run_net({"test", cfg, out + "/a_final.weights", image, "--set", "fit=1", "--set", others})
            .out,
        {"zebra"}));
}

TEST_F(FitCommand, TheFittedCfgStaysWithItsWeights) {
    EXPECT_EQ(train({"--fit", "--out", out}).status, 0);
    EXPECT_TRUE(fails_with(run_net({"test", cfg, out + "/a_final.weights", image}), 1,
                           {"trained with " + out + "/a.cfg"}));
    const std::string fitted = read_file(out + "/a.cfg");
    write_file(cfg, fitted.substr(fitted.find("[net]")));
    scratch.write("a.names", "cat\ndog\neel\n");
    EXPECT_EQ(train({"--out", out}).status, 0);
    EXPECT_TRUE(mentions(read_file(out + "/a.cfg"), {"output=3"}));
    EXPECT_EQ(read_file(out + "/previous/a.cfg"), fitted);
}

TEST_F(FitCommand, TakesABackbone) {
    const std::string backbone = scratch.path("a.conv.1");
    EXPECT_EQ(run_net({"partial", cfg, weights, backbone, "1"}).status, 0);
    const Outcome outcome = train({backbone, "--fit", "--out", out});
    EXPECT_EQ(outcome.status, 0);
    EXPECT_TRUE(mentions(outcome.err, {"Took 1 layer", "layers 1 to 2 start fresh"}));
}

Model stock_model(const std::vector<std::string>& overrides) {
    Cfg cfg = cfg_of(
        "[net] inputs=1 batch=10 burn_in=1000 max_batches=500000 policy=steps steps=400000,450000 "
        "scales=.1,.1 [connected] output=2 batch_normalize=1 [softmax]");
    for (const std::string& assignment : overrides) {
        cfg.set(assignment);
    }
    return Model(cfg);
}

TEST(RunLength, EpochsScaleTheSchedule) {
    Model model = stock_model({"epochs=20"});
    EXPECT_TRUE(mentions(scale_schedule(model, 95).at(0), {"burn_in=20", "steps=160,180"}));
    EXPECT_EQ(model.options().rate.burn_in, 20);
    EXPECT_EQ(model.options().rate.steps, (std::vector<Index>{160, 180}));
    EXPECT_EQ(model.options().steps_for(95), 200);
    EXPECT_TRUE(doubtful_settings(model, 200).empty());

    Model chosen = stock_model({"epochs=20", "burn_in=7"});
    scale_schedule(chosen, 95);
    EXPECT_EQ(chosen.options().rate.burn_in, 7);
}

TEST(RunLength, OnlyFittingShortensAStockSchedule) {
    for (const auto& [overrides, steps] : std::vector<std::pair<std::vector<std::string>, Index>>{
             {{}, 500'000}, {{"fit=1"}, 600}, {{"fit=1", "max_batches=200000"}, 200'000}}) {
        Model model = stock_model(overrides);
        scale_schedule(model, 95);
        EXPECT_EQ(model.options().steps_for(95), steps);
    }
}

TEST(RunLength, TrapsAreNamed) {
    const std::vector<std::string> warnings = doubtful_settings(stock_model({"batch=1"}), 300);
    ASSERT_EQ(warnings.size(), 3);
    EXPECT_TRUE(mentions(warnings[0], {"batch=1", "--set batch="}));
    EXPECT_TRUE(mentions(warnings[1], {"burn_in=1000", "--set burn_in=30"}));
    EXPECT_TRUE(mentions(warnings[2], {"step 400000"}));

    const Model detector =
        model_of("[net] width=4 height=4 channels=6 batch=2 angle=7 [yolo] classes=1 anchors=1,1");
    EXPECT_TRUE(mentions(doubtful_settings(detector, 300).at(0), {"angle=7"}));
}

}  // namespace
}  // namespace dusknet

// What a detector's run chooses for its data, and what it keeps of the model that it starts from.

#include <fmt/format.h>

#include "base/files.h"
#include "support/box_sets.h"
#include "support/simulated_gpu.h"
#include "support/spot_finder.h"
#include "support/steps.h"

namespace dusknet {
namespace {

struct FittedDetector : SpotFinder {
    const std::string set = scratch.path("set");
    const std::string out = scratch.path("out");
    const std::string trained = out + "/own.safetensors";
    const std::string own_weights = scratch.path("own.weights");
    std::string own_cfg;

    /// A detector of red and green, with a hidden layer and random weights.
    void write_detector(const std::string& keys) {
        own_cfg = scratch.write_cfg(
            "own.cfg", "[net] width=32 height=32 channels=3 batch=4 epochs=2 adamw=1 " + keys +
                           " [conv] name=cells filters=6 size=8 stride=8 bias_value=0.2 "
                           "activation=swish [conv] name=boxes filters=4 activation=linear "
                           "[route] layers=cells [conv] name=scores filters=2 activation=linear "
                           "[detect] boxes=boxes scores=scores box_coding=offsets");
        scratch.write("own.names", "red\ngreen\n");
        Model model(read_cfg(own_cfg));
        initialize_weights(model, 2);
        save_weights(model, own_weights);
    }

    /// Eight photos with a spot each, whose label has that share of their sides.
    void write_set(const std::string& name, const Shape& shape, double side) const {
        for (Index i = 0; i < 8; ++i) {
            write_spot(fmt::format("set/{}.png", i), shape, i, 2 * i, 2);
            scratch.write(fmt::format("set/{}.txt", i), fmt::format("0 0.5 0.5 {0} {0}\n", side));
        }
        scratch.write("set/classes.txt", name + "\n");
    }

    Outcome train(std::vector<std::string> more) const {
        more.insert(more.begin(),
                    {"train", own_cfg, own_weights, "--fit", "--data", set, "--out", out});
        return run_net(more);
    }

    std::string boxes(std::vector<std::string> model, const std::string& classes) const {
        model.insert(model.begin(), "test");
        model.insert(model.end(),
                     {set + "/3.png", "--thresh=0", "--nms=1", "--json", "--classes", classes});
        return run_net(model).out;
    }
};

TEST_F(FittedDetector, TheInputFollowsThePhotosAndTheirObjects) {
    write_detector("adapt=1");
    write_set("blue", {3, 600, 800}, 0.5);
    EXPECT_TRUE(mentions(train({"--set=epochs=1"}).err, {"Chose width=384 height=288,"}));
    write_set("blue", {3, 800, 600}, 0.02);
    EXPECT_TRUE(mentions(train({"--set=epochs=1"}).err, {"Chose width=480 height=640,"}));
    EXPECT_TRUE(mentions(run_net({"info", trained}).out, {"3x640x480"}));
}

TEST_F(FittedDetector, GivenKeysStayAndAResumedRunKeepsWhatWasChosen) {
    write_detector("adapt=1 restore_normalization=1");
    write_set("blue", {3, 32, 32}, 0.5);
    const Outcome first = train({"--set=width=32"});
    EXPECT_TRUE(mentions(first.err, {"Chose epochs=40, for "}));
    EXPECT_FALSE(mentions(first.err, {"Chose width"}));
    const std::string bytes = read_file(out + "/own_final.weights");
    const Outcome resumed = train({"--set=width=32", "--resume"});
    EXPECT_TRUE(mentions(resumed.out, {"Trained for 80 steps"})) << resumed.err;
    EXPECT_EQ(read_file(out + "/own_final.weights"), bytes);
    EXPECT_FALSE(mentions(train({"--set=adapt=0"}).err, {"Chose"}));
}

TEST_F(FittedDetector, AFewLargeObjectsGetAGentleRateAndNoMosaics) {
    write_detector("adapt=1 mosaic=1 learning_rate=0.002");
    write_set("blue", {3, 32, 32}, 0.5);
    EXPECT_TRUE(mentions(train({"--set=epochs=1"}).err,
                         {"learning_rate=0.0005, for only", "Chose mosaic=0"}));
    write_set("blue", {3, 32, 32}, 0.2);
    EXPECT_FALSE(mentions(train({"--set=epochs=1"}).err, {"mosaic"}));
}

TEST_F(FittedDetector, AnAddedClassLeavesTheOthersAsTheyWere) {
    write_detector("adapt=1 restore_normalization=1 learning_rate=0.01 decay=0.5");
    write_set("blue", {3, 32, 32}, 0.5);
    EXPECT_TRUE(
        mentions(train({"--add-classes"}).err,
                 {"2 known, and 1 new", "learn_classes=2 mosaic=0, to keep the 2 known classes"}));
    const std::string before = boxes({own_cfg, own_weights}, "red,green");
    ASSERT_TRUE(mentions(before, {"red", "green"}));
    EXPECT_EQ(boxes({trained}, "red,green"), before);
    EXPECT_TRUE(mentions(boxes({trained}, "blue"), {"\"class\": 2"}));

    const std::string all = scratch.write("all.names", "red\ngreen\nblue\n");
    EXPECT_TRUE(mentions(train({"--set=names=" + all}).err, {"learn_classes=2"}));
    EXPECT_EQ(train({"--add-classes", "--set=freeze=0", "--set=adapt=0"}).status, 0);
    EXPECT_NE(boxes({trained}, "red,green"), before);
    EXPECT_TRUE(fails_with(train({"--add-classes", "--set=names=" + all}), 2, {"names=FILE"}));
}

TEST_F(FittedDetector, RestoredNormalizationStartsFromTheSameResults) {
    write_detector("restore_normalization=1");
    write_set("red", {3, 32, 32}, 0.5);
    scratch.write("set/classes.txt", "red\ngreen\n");
    for (Index i = 0; i < 8; ++i) {  // so that every batch has the statistics of the set
        write_spot(fmt::format("set/{}.png", i), {3, 32, 32}, 4, 12);
    }
    ASSERT_EQ(train({"--set=learning_rate=1e-12"}).status, 0);
    EXPECT_TRUE(mentions(read_file(out + "/own.cfg"), {"batch_normalize=1"}));
    const auto loss = [&](const std::string& weights) {
        return json_field(
            run_net({"valid", own_cfg, weights, "--data", set, "--all", "--json"}).out, "loss");
    };
    EXPECT_NEAR(loss(out + "/own_final.weights") / loss(own_weights), 1, 0.005);
}

TEST(LearnClasses, ChangesOnlyTheirOwnWeights) {
    on_every_device([](Device& device) {
        TrainingRig rig(
            model_of("[net] inputs=2 batch=4 learn_classes=1 decay=0.5 [connected] output=2 "
                     "activation=tanh [connected] output=3 activation=linear [softmax]",
                     device));
        const Floats before = parameter_values(rig.model);
        rig.take_steps(3);
        const Floats after = parameter_values(rig.model);
        std::vector<size_t> changed;
        for (size_t i = 0; i < before.size(); ++i) {
            if (after[i] != before[i]) {
                changed.push_back(i);
            }
        }
        EXPECT_EQ(changed, (std::vector<size_t>{7, 11, 12}));
    });
}

TEST(ProportionalInput, HasTheSizesOfDetrsProcessor) {
    const InputSpec input{.shape = {3, 800, 1066}, .is_proportional = true};
    EXPECT_EQ(input.shape_for({3, 480, 640}), (Shape{3, 800, 1066}));
    EXPECT_EQ(input.shape_for({3, 640, 427}), (Shape{3, 1199, 800}));
    EXPECT_EQ(input.shape_for({3, 360, 640}), (Shape{3, 750, 1333}));
    EXPECT_EQ(input.shape_for({3, 1, 9000}), (Shape{3, 1, 1333}));
}

TEST_F(SpotFinder, AProportionalInputKeepsEachPhotosCells) {
    // The spots fill a cell only if the photos keep their sizes.
    const std::string wide = write_spot("set/wide.png", {3, 32, 48}, 8, 40);
    const std::string tall = write_spot("set/tall.png", {3, 40, 32}, 32, 8);
    scratch.write("set/wide.txt", as_text_labels({{"red", 50, 10, 60, 20}}, {"red"}));
    scratch.write("set/tall.txt", as_text_labels({{"red", 15, 32, 30, 40}}, {"red"}));
    const std::string proportional = "--set=resize=proportional";
    EXPECT_TRUE(mentions(run_test({wide, tall, proportional}).out,
                         {"left   40  top    8  width    8  height    8",
                          "left    8  top   32  width    8  height    8"}));
    const auto score = [&](const std::string& resize) {
        return json_field(run_net({"valid", cfg, weights, "--data", scratch.path("set"), "--all",
                                   "--json", resize})
                              .out,
                          "map50_95");
    };
    EXPECT_EQ(score(proportional), 1);
    EXPECT_LT(score("--set=resize=stretch"), 1);
}

TEST_F(FittedDetector, MosaicsEndBeforeTheRunDoes) {
    write_detector("");
    write_set("blue", {3, 32, 32}, 0.5);
    const auto weights_after = [&](const std::string& mosaic, const std::string& share) {
        EXPECT_EQ(train({"--set=mosaic=" + mosaic, "--set=close_mosaic=" + share}).status, 0);
        return read_file(out + "/own_final.weights");
    };
    const std::string without = weights_after("0", "0");
    const std::string half = weights_after("1", "0.5");
    EXPECT_TRUE(weights_after("1", "1") == without);
    EXPECT_TRUE(half != without && half != weights_after("1", "0"));
}

}  // namespace
}  // namespace dusknet

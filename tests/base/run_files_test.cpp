// A run's folder: earlier runs stay, and weights run as they were trained.

#include "base/run_files.h"

#include <fmt/format.h>

#include <filesystem>

#include "base/files.h"
#include "base/output_files.h"
#include "base/system/file_lock.h"
#include "include/dusknet.h"
#include "support/image_files.h"

namespace dusknet {
namespace {

struct Runs : testing::Test {
    using Words = std::vector<std::string>;

    Scratch scratch;
    const std::string layers =
        " [conv] filters=4 size=3 stride=2 activation=tanh [avgpool] "
        "[connected] output=2 activation=linear [softmax]";
    const std::string net = "[net] channels=3 batch=4 epochs=2 height=8 ";
    const std::string cfg = scratch.write_cfg("a.cfg", net + "width=8" + layers);
    const std::string out = scratch.path("out");
    const RunFiles files = RunFiles::in(out, cfg);
    const std::string weights = files.weights("final");
    const Words changes{"--set", "width=12", "--set", "mean=0.5", "--set", "std=0.1"};
    std::string photo;

    Runs() {
        for (Index i = 0; i < 8; ++i) {
            TestImage image{{3, 12, 20}, std::vector<std::uint8_t>(720)};
            std::ranges::transform(random_floats(720, i), image.pixels.begin(),
                                   [](float value) { return 127 + 127 * value; });
            photo = scratch.write(fmt::format("set/{}/{}/{}.png", i < 4 ? "train" : "valid",
                                              i % 2 == 0 ? "ant" : "bee", i),
                                  png_bytes(image));
        }
    }

    Outcome train(Words words = {}, const std::string& folder = "out") const {
        words.insert(words.begin(),
                     {"train", cfg, "--data", scratch.path("set"), "--out", scratch.path(folder)});
        return run_net(words);
    }

    Outcome test(const std::string& any_cfg, const std::string& any_weights,
                 Words more = {}) const {
        more.insert(more.begin(), {"test", any_cfg, any_weights, photo, "--json"});
        return run_net(more);
    }

    /// What the weights give if nothing but the options says how to run them.
    std::string alone_with(const Words& options) const {
        scratch.write("alone/a.names", "ant\nbee\n");
        return test(cfg, scratch.write("alone/b.weights", read_file(weights)), options).out;
    }
};

TEST_F(Runs, NoEarlierRunIsEverDeleted) {
    Words earlier;
    for (const char* seed : {"1", "2", "3", "4"}) {
        ASSERT_EQ(train({"--seed", seed}).status, 0);
        earlier.push_back(read_file(weights));
    }
    for (size_t i = 0; const char* folder : {"previous/1", "previous/2", "previous"}) {
        const RunFiles kept = RunFiles::in(join_path(out, folder), cfg);
        EXPECT_TRUE(read_file(kept.weights("final")) == earlier[i++]) << folder;
        EXPECT_TRUE(mentions(test(kept.cfg(), kept.weights("best")).out, {"ant", "bee"}));
    }
}

TEST_F(Runs, ASecondRunOfTheSameNameIsRefusedWhileTheFirstLasts) {
    ASSERT_EQ(train().status, 0);
    const Words before = list_files(out);
    {
        const FileLock first(files.lock());
        EXPECT_TRUE(fails_with(train(), 1, {"another run", "--out"}));
        EXPECT_TRUE(fails_with(train({"--resume", "--force"}), 1, {"another run"}));
        EXPECT_EQ(list_files(out), before);
        const std::string other = scratch.write("b.cfg", read_file(cfg));
        EXPECT_EQ(run_net({"train", other, "--data", scratch.path("set"), "--out", out}).status, 0);
    }
    write_file(files.lock(), "");  // as a killed run leaves it
    EXPECT_EQ(train().status, 0);
    EXPECT_FALSE(is_file(files.lock()));
}

TEST_F(Runs, AUsersFilesInTheFolderAreKept) {
    for (const std::string& path : {files.names(), files.log(), files.encoding()}) {
        prepare_output_folder(out);
        write_file(path, "mine\n");
        EXPECT_TRUE(fails_with(train(), 1, {path, "--force"}));
        EXPECT_EQ(read_file(path), "mine\n");
        std::filesystem::remove(path);
    }
}

TEST_F(Runs, WeightsRunAsTheyWereTrainedWithTheOriginalCfg) {
    ASSERT_EQ(train(changes).status, 0);
    const std::string right = alone_with(changes);
    ASSERT_TRUE(mentions(right, {"bee"}));
    ASSERT_NE(alone_with({}), right);
    const Outcome outcome = test(cfg, weights);
    EXPECT_EQ(outcome.out, right);
    EXPECT_TRUE(mentions(outcome.err, {files.cfg(), "width=12 mean=0.5 std=0.1"}));
    EXPECT_EQ(test(files.cfg(), weights).out, right);
    EXPECT_EQ(test(cfg, weights, {"--set", "width=8"}).out,
              alone_with({"--set", "mean=0.5", "--set", "std=0.1"}));

    // A fitted cfg of version 0.1 does not say which keys were set.
    const std::string saved = read_file(files.cfg());
    write_file(files.cfg(), "# Written by train, and fitted to its data.\n\n" +
                                saved.substr(saved.find("[net]")));
    EXPECT_EQ(test(cfg, weights).out, right);
}

TEST_F(Runs, TheCfgIsSavedUnderAnotherNameIfItsOwnIsTaken) {
    const std::string before = read_file(cfg);
    ASSERT_EQ(train(changes, ".").status, 0);
    ASSERT_EQ(train(changes).status, 0);
    EXPECT_EQ(read_file(cfg), before);
    const Outcome outcome = test(cfg, scratch.path("a_final.weights"));
    EXPECT_EQ(outcome.out, alone_with(changes));
    EXPECT_TRUE(mentions(outcome.err, {"a_trained.cfg"}));
}

TEST_F(Runs, AnEditedCfgChangesTheSizeButNotThePreprocessing) {
    ASSERT_EQ(train().status, 0);
    EXPECT_FALSE(mentions(test(cfg, weights).err, {"Taking"}));
    const std::string edited = scratch.write_cfg("b/a.cfg", net + "width=16 mean=0.5" + layers);
    EXPECT_EQ(test(edited, weights).out, alone_with({"--set", "width=16"}));
}

TEST_F(Runs, LaterRunsAndCopiesTakeTheInputToo) {
    ASSERT_EQ(train(changes).status, 0);
    const std::string int8 = scratch.path("b/a.int8");
    const auto on_cpu = [](const Words& words) {
        return run_shell(net_command(words, "cpu"));
    };
    ASSERT_EQ(on_cpu({"quantize", cfg, weights, int8, "--data", scratch.path("set")}).status, 0);
    const Outcome quantized = on_cpu({"test", cfg, int8, photo});
    EXPECT_TRUE(mentions(quantized.err, {"width=12 mean=0.5 std=0.1"}));
    EXPECT_EQ(quantized.out, on_cpu({"test", files.cfg(), int8, photo}).out);

    ASSERT_EQ(train({weights}, "tuned").status, 0);
    EXPECT_TRUE(mentions(read_file(scratch.path("tuned/a.cfg")), {"width=12", "std=0.1"}));
    ASSERT_EQ(train({"--resume", "--set", "epochs=3"}).status, 0);
    EXPECT_EQ(test(cfg, weights).out, alone_with(changes));
}

TEST_F(Runs, TheLibraryRunsWeightsAsTheyWereTrained) {
    ASSERT_EQ(train(changes).status, 0);
    dusknet_network* network = nullptr;
    ASSERT_EQ(dusknet_load(cfg.c_str(), weights.c_str(), nullptr, &network), DUSKNET_OK);
    EXPECT_TRUE(mentions(dusknet_warnings(network), {"width=12 mean=0.5 std=0.1"}));
    void* bytes = nullptr;
    size_t count = 0;
    ASSERT_EQ(dusknet_serialize(network, &bytes, &count), DUSKNET_OK);
    dusknet_free(network);
    ASSERT_EQ(dusknet_deserialize(bytes, count, &network), DUSKNET_OK);
    EXPECT_EQ(dusknet_input_shape(network).width, 12);
    dusknet_free_bytes(bytes);
    dusknet_free(network);
}

std::string obstacle_in(const std::string& words) {
    return error_of([&] { architecture_of(words).require_trainable(); });
}

TEST(Trainable, ALossThatWouldNeverBeTrainedIsNamed) {
    const std::string start = "[net] inputs=4 [connected] output=3 [connected] output=2 ";
    const std::string end = " [connected] output=2 [softmax]";
    EXPECT_TRUE(mentions(obstacle_in(start + "[softmax] [route] layers=0" + end),
                         {"layer 2 [softmax] would never be trained", "auxiliary=1"}));
    EXPECT_TRUE(mentions(obstacle_in(start + "[cost]" + end), {"layer 2 [cost] would never"}));
    for (const char* sound : {"[softmax]", "[softmax] auxiliary=1 [route] layers=0",
                              "[softmax] [cost] auxiliary=1 [route] layers=0"}) {
        EXPECT_EQ(obstacle_in(fmt::format("{}{}{} [cost]", start, sound, end)), "no error")
            << sound;
    }
}

TEST(Trainable, PixelsAreNotMovedAwayFromTheirTargets) {
    const auto obstacle = [](const std::string& keys, const std::string& layers) {
        return obstacle_in(fmt::format("[net] width=8 height=8 channels=1 {} {}", keys, layers));
    };
    for (const char* layers : {"[conv] filters=2 [softmax] spatial=1", "[conv] filters=1 [cost]",
                               "[connected] output=64 [cost]"}) {
        for (const char* key : {"flip=1", "shift=2", "angle=5", "min_area=0.5", "cutmix=1"}) {
            EXPECT_TRUE(mentions(obstacle(key, layers), {"not its targets"})) << key << layers;
        }
        EXPECT_TRUE(mentions(obstacle("[crop] crop_width=8 crop_height=8 flip=1", layers),
                             {"[crop]", "not its targets"}));
        EXPECT_EQ(obstacle("exposure=2 mixup=1 cutout=2", layers), "no error");
    }
    EXPECT_EQ(obstacle("flip=1 target=input", "[conv] filters=1 [cost]"), "no error");
    EXPECT_EQ(obstacle("flip=1", "[connected] output=64 [softmax]"), "no error");
    EXPECT_EQ(obstacle("flip=1", "[connected] output=3 [cost]"), "no error");
}

TEST_F(Runs, AClassForEachPixelGivesOneErrorThroughEveryDoor) {
    const std::string map =
        scratch.write_cfg("map.cfg", net + "width=8 [conv] filters=2 [softmax] spatial=1");
    const std::string saved = scratch.path("map.weights");
    dusknet_network* network = nullptr;
    ASSERT_EQ(dusknet_load(map.c_str(), nullptr, nullptr, &network), DUSKNET_OK);
    ASSERT_EQ(dusknet_save(network, saved.c_str()), DUSKNET_OK);
    dusknet_results results{};
    EXPECT_EQ(dusknet_classify_file(network, photo.c_str(), 5, &results), DUSKNET_FAILED);
    const std::string error = dusknet_error();
    dusknet_free(network);
    EXPECT_TRUE(mentions(error, {"a class for each pixel"}));
    EXPECT_TRUE(fails_with(test(map, saved), 1, {error}));
    EXPECT_TRUE(fails_with(
        run_net({"classifier", "predict", scratch.write("a.data", "top=1"), map, saved, photo}), 1,
        {error}));
}

}  // namespace
}  // namespace dusknet

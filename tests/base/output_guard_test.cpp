// What the commands may write over, and what they must leave alone.

#include <fmt/format.h>

#include <filesystem>

#include "base/files.h"
#include "base/output_files.h"
#include "base/text.h"
#include "include/dusknet.h"
#include "support/spot_finder.h"

namespace dusknet {
namespace {

struct GuardedFiles : SpotFinder {
    using Words = std::vector<std::string>;

    const Shape size{3, 32, 32};
    const std::string photo = write_spot("set/a.png", size, 8, 16);
    const std::string label = scratch.write("set/a.txt", "0 0.6 0.4 0.25 0.25\n");
    const std::string inputs =
        scratch.write("in.npy", npy_bytes("<f4", "(1, 3, 32, 32)", bytes_of_values(Floats(3072))));

    Outcome run_there(const Words& words) const {
        return run_shell(fmt::format("cd {} && {}", scratch.folder(), net_command(words)));
    }

    /// The command must leave a user's file at `out` alone unless it is forced, and must then be
    /// able to replace its own.
    void expect_guarded(Words command, const std::string& out, const std::string& users) const {
        SCOPED_TRACE(out);
        const std::string path = scratch.write(out, users);
        EXPECT_TRUE(fails_with(run_there(command), 1, {"would replace", out, "--force"}));
        EXPECT_TRUE(read_file(path) == users);
        command.emplace_back("--force");
        EXPECT_EQ(run_there(command).status, 0);
        EXPECT_FALSE(read_file(path) == users);
        command.pop_back();
        const Outcome again = run_there(command);
        EXPECT_EQ(again.status, 0) << again.err;
    }

    /// Whether --labels refuses that folder, and leaves all files as they are.
    testing::AssertionResult would_hide(const std::string& images, const std::string& folder,
                                        const std::string& hidden) const {
        const Words before = list_files(scratch.folder());
        const Outcome outcome = run_there({"test", cfg, weights, images, "--labels", folder});
        EXPECT_EQ(list_files(scratch.folder()), before);
        return fails_with(outcome, 1, {"in place of", hidden});
    }
};

TEST_F(GuardedFiles, EveryCommandReplacesOnlyItsOwnFiles) {
    const std::string png = read_file(photo);
    const Words valid{"valid", cfg, weights, "--data", "set", "--all"};
    const auto with = [](Words words, const Words& more) {
        words.insert(words.end(), more.begin(), more.end());
        return words;
    };
    expect_guarded({"run", cfg, weights, inputs, "out.npy"}, "out.npy", read_file(inputs));
    expect_guarded({"export", cfg, weights, "m.onnx"}, "m.onnx", "\x08\x08\x12\x07pytorch");
    expect_guarded({"test", cfg, weights, photo, "--draw", "album"}, "album/a.png", png);
    expect_guarded(with(valid, {"--worst", "worst.jpg"}), "worst.jpg",
                   jpeg_bytes(TestImage{size, std::vector<std::uint8_t>(3072)}));
    expect_guarded(with(valid, {"--curves", "logo.svg"}), "logo.svg", "<svg></svg>");
    expect_guarded({"preview", cfg, "--data", "set"}, "preview.png", png);
    expect_guarded({"detect", cfg, weights, photo}, "predictions.jpg", png);
    expect_guarded({"detect", cfg, weights, photo, "-save_labels"}, "set/a.txt", read_file(label));
    expect_guarded({"detect", cfg, weights, photo, "-out", "coco.json"}, "coco.json", "[\n1]");
    expect_guarded({"partial", cfg, weights, "b.weights", "2"}, "b.weights", read_file(weights));
    const std::string data =
        scratch.write("a.data", "classes=2\ntrain=" + scratch.write("list", photo));
    expect_guarded({"detector", "calc_anchors", data, "-width", "64", "-height", "64",
                    "-num_of_clusters", "1"},
                   "anchors.txt", "my notes");
}

TEST_F(GuardedFiles, AnInputIsKeptEvenIfWeWroteIt) {
    ASSERT_EQ(run_test({photo, "--draw", scratch.path("drawn")}).status, 0);
    make_link("drawn", scratch.path("link"));
    EXPECT_TRUE(fails_with(run_test({scratch.path("drawn/a.png"), "--draw", scratch.path("link")}),
                           1, {"one of the inputs"}));
    const std::string before = read_file(weights);
    for (const Words& command :
         {Words{"export", cfg, weights, weights}, Words{"run", cfg, weights, inputs, weights},
          Words{"partial", cfg, weights, weights, "2"}}) {
        EXPECT_TRUE(fails_with(run_net(command), 1, {"one of the inputs"}));
    }
    EXPECT_TRUE(read_file(weights) == before);
}

TEST_F(GuardedFiles, DrawingsInASetAreNotPartOfIt) {
    ASSERT_EQ(run_test({photo, "--draw", scratch.path("set/drawn")}).status, 0);
    EXPECT_EQ(json_field(run_there({"valid", cfg, weights, "--data", "set", "--all", "--json"}).out,
                         "images"),
              1);
}

TEST_F(GuardedFiles, ANameOfAnotherKindIsRefused) {
    EXPECT_TRUE(fails_with(run_there({"run", cfg, weights, inputs, "out.csv"}), 2, {".npy"}));
    EXPECT_TRUE(fails_with(run_there({"export", cfg, weights, "b.npy"}), 2, {".onnx"}));
    EXPECT_EQ(run_there({"run", cfg, weights, inputs, scratch.write("from-mktemp", "")}).status, 0);
}

TEST_F(GuardedFiles, AnImportDoesNotInheritTheNamesOfAnotherModel) {
    std::filesystem::remove(names);
    ASSERT_EQ(run_there({"export", cfg, weights, "unnamed.onnx"}).status, 0);
    scratch.write("m.names", "ant\nbee\n");
    scratch.write("m.weights", "of another model");
    const auto import_with = [&](const char* options) {
        return run_shell(fmt::format("cd {} && {} import unnamed.onnx m {}", scratch.folder(),
                                     net_program(), options));
    };
    EXPECT_TRUE(fails_with(import_with("--force"), 1, {"m.names"}));
    EXPECT_EQ(import_with("--force --names m.names").status, 0);
    EXPECT_EQ(import_with("").status, 0);
}

TEST_F(GuardedFiles, TheLibraryReplacesOnlyItsOwnFilesToo) {
    dusknet_network* network = nullptr;
    ASSERT_EQ(dusknet_load(cfg.c_str(), weights.c_str(), nullptr, &network), DUSKNET_OK);
    const std::string before = read_file(photo);
    const dusknet_source source{photo.c_str(), nullptr, 0, {}};
    const dusknet_results none{};
    EXPECT_EQ(dusknet_save(network, photo.c_str()), DUSKNET_FAILED);
    EXPECT_EQ(dusknet_export(network, photo.c_str()), DUSKNET_FAILED);
    EXPECT_EQ(dusknet_draw(&source, &none, 0, photo.c_str()), DUSKNET_FAILED);
    EXPECT_TRUE(mentions(dusknet_error(), {"delete it first"}));
    EXPECT_TRUE(read_file(photo) == before);
    EXPECT_EQ(dusknet_save(network, weights.c_str()), DUSKNET_OK);
    dusknet_free(network);
}

TEST_F(GuardedFiles, LabelsNeverHideTextLabelsThatLieElsewhere) {
    write_spot("yolo/images/train/a.png", size, 0, 0);
    scratch.write("yolo/labels/train/a.txt", read_file(label));
    EXPECT_TRUE(would_hide("yolo/images/train", "yolo/images/train", "labels/train/a.txt"));
    EXPECT_TRUE(would_hide("set", "yolo/images/train", "labels/train/a.txt"));  // by its name alone
    write_spot("old/JPEGImages/a.png", size, 0, 0);
    scratch.write("old/JPEGImages/a.txt", read_file(label));
    EXPECT_TRUE(would_hide("old/JPEGImages", "old/labels", "JPEGImages/a.txt"));
}

TEST_F(GuardedFiles, LabelsNeverHideThoseOfAnotherFormat) {
    const std::string coco = R"({"images": [{"file_name": "x/a.png"}], "annotations": []})";
    const std::vector<std::array<std::string, 3>> sets{
        {"voc/JPEGImages", "voc/Annotations/a.xml", "<annotation/>"},
        {"flat", "flat/a.xml", "<annotation/>"},
        {"split/images/train", "split/annotations/train/a.xml", "<annotation/>"},
        {"coco/train2017", "coco/annotations/instances_train2017.json", coco},
        {"beside", "beside/boxes.json", coco},
        {"labelme", "labelme/a.json", R"({"shapes": []})"},
        {"cvat/images", "cvat/annotations.xml", R"(<annotations><image name="a.png"/>)"}};
    for (const auto& [images, file, text] : sets) {
        const std::string image = write_spot(images + "/a.png", size, 0, 0);
        scratch.write(file, text);
        EXPECT_TRUE(would_hide(images, images, file));
        EXPECT_TRUE(
            fails_with(run_there({"detect", cfg, weights, image, "-save_labels"}), 1, {file}));
    }
    EXPECT_TRUE(would_hide("voc/JPEGImages", "voc/labels", "a.xml"));

    // Neither results nor the labels of other photos are in the way.
    write_spot("new/b.png", size, 0, 0);
    scratch.write("new/results.json", R"({"image": "new/b.png", "detections": []})");
    scratch.write("other.json", coco);
    EXPECT_EQ(run_there({"test", cfg, weights, "new", "--labels", "new"}).status, 0);
}

TEST_F(GuardedFiles, LabelsNeverHideTheNamesOfASet) {
    scratch.write("yolo/labels/train/b.txt", read_file(label));
    scratch.write("yolo/classes.txt", "green\nred\n");
    EXPECT_TRUE(
        fails_with(run_there({"test", cfg, weights, photo, "--labels", "yolo/labels/train"}), 1,
                   {"yolo/classes.txt", "misread"}));
}

TEST_F(GuardedFiles, AListOfDetectionsOutlivesAFailedRun) {
    const Words command{"detect", cfg, weights, photo, "-out", scratch.path("found.json")};
    ASSERT_EQ(run_there(command).status, 0);
    const std::string before = read_file(command.back());
    const std::string limited =
        "(trap '' XFSZ; ulimit -f 0; " + net_command(command) + ") 2>&1 | cat";
    EXPECT_TRUE(mentions(run_shell(limited).out, {"cannot write"}));
    EXPECT_EQ(read_file(command.back()), before);
}

TEST_F(GuardedFiles, AReplacedFileKeepsItsPermissionsAndItsLinks) {
    make_link(label, scratch.path("link"));
    for (const char* mode : {"600", is_windows ? "644" : "444", "666"}) {
        set_mode(label, mode);
        write_file(scratch.path("link"), "new");
        EXPECT_TRUE(has_mode(label, mode)) << mode;
    }
    EXPECT_EQ(read_file(label), "new");
}

}  // namespace
}  // namespace dusknet

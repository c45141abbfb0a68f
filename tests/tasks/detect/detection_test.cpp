// Detectors: their boxes, their data, their score, and the commands that take them.

#include <fmt/format.h>

#include "base/files.h"
#include "base/text.h"
#include "data/formats/darknet_data.h"
#include "network/weights.h"
#include "predict/drawing.h"
#include "predict/recognizer.h"
#include "support/scratch.h"
#include "tasks/detect/training/formats/text_labels.h"
#include "tasks/detect/training/metrics/average_precision.h"

namespace dusknet {
namespace {

using namespace std::string_literals;

Floats values_of(const Box& box) {
    return {box.x, box.y, box.width, box.height};
}

TEST(Detection, BoxesAreDecodedFromTheirCellAndAnchor) {
    const auto decode = [](const std::string& head) {
        const Architecture detector(cfg_of(
            "[net] width=20 height=10 channels=14 [maxpool] stride=10 " + head + " classes=2"));
        Floats output(28);
        const Floats fields{0.5F, 0.25F, 1, 0.5F, 0.8F, 0.1F, 0.5F};
        std::copy(fields.begin(), fields.end(),
                  output.begin() + 21);  // the second anchor of the second cell
        std::vector<Detection> found;
        decode_boxes(*detector.layers[1]->box_coder, detector.output_shape(), output.data(), 0.25,
                     found);
        EXPECT_EQ(found.size(), 1);
        EXPECT_EQ(found.at(0).number, 1);
        EXPECT_FLOAT_EQ(found[0].probability, 0.4F);
        return values_of(found[0].box);
    };
    const std::string yolo = "[yolo] num=3 mask=0,2 anchors=1,1,2,2,4,3";
    EXPECT_TRUE(
        all_close(decode(yolo), Doubles{0.75, 0.25, 0.2 * std::exp(1), 0.3 * std::exp(0.5)}, 1e-6));
    EXPECT_TRUE(all_close(decode(yolo + " new_coords=1"), Doubles{0.75, 0.25, 0.8, 0.3}, 1e-6));
    EXPECT_TRUE(all_close(decode("[region] num=2 anchors=1,1,4,3"),
                          Doubles{0.75, 0.25, 2 * std::exp(1), 3 * std::exp(0.5)}, 1e-6));
}

TEST(Detection, SuppressionIsGreedyWithinAClass) {
    // Neighbours have an IoU of 0.6, and (distance / diagonal)^2 is 1/41.
    const auto at = [](float x) {
        return Box{x, 0.5F, 0.4F, 0.4F};
    };
    const auto kept = [&](OverlapMeasure measure, float limit) {
        Floats probabilities;
        for (const Detection& one : suppress_overlaps({{0, 0.5F, at(0.5F)},
                                                       {0, 0.7F, at(0.4F)},
                                                       {1, 0.6F, at(0.3F)},
                                                       {0, 0.9F, at(0.3F)}},
                                                      measure, limit)) {
            probabilities.push_back(one.probability);
        }
        return probabilities;
    };
    const Floats three{0.9F, 0.6F, 0.5F};
    EXPECT_EQ(kept({}, 0.59F), three);
    EXPECT_EQ(kept({}, 0.61F).size(), 4);
    EXPECT_EQ(kept({0.6F}, 0.49F), three);
    EXPECT_EQ(kept({0.6F}, 0.50F).size(), 4);
    EXPECT_EQ(kept({1.0F}, 0.57F), three);
}

struct NoSamples final : Samples {
    Index size() const override {
        return 0;
    }

    void read(Index /*sample*/, float* /*input*/) const override {}
};

TEST(Detection, AveragePrecisionFollowsTheEnvelope) {
    const auto at = [](float x) {
        return Box{x, 0.5F, 0.1F, 0.1F};
    };
    const Architecture detector =
        architecture_of("[net] width=1 height=1 channels=7 [yolo] classes=2 anchors=1,1");
    const NoSamples no_samples;
    const auto score = [&](Index points) {
        AveragePrecision scorer({detector, no_samples, {.points = points}});
        // Right, a repeat, difficult and so left out, wrong, right and right. One object is missed.
        scorer.match(
            {{0, 0.9F, at(0.1F)}, {0, 0.8F, at(0.11F)}, {0, 0.75F, at(0.7F)}, {0, 0.2F, at(0.3F)}},
            {{0, at(0.1F)}, {0, at(0.3F)}, {0, at(0.5F)}, {0, at(0.7F), true}});
        scorer.match({{0, 0.7F, at(0.15F)}, {0, 0.6F, at(0.1F)}, {1, 0.5F, at(0.1F)}},
                     {{0, at(0.1F)}});
        return scorer.score();
    };
    const DetectorScore all = score(0);
    EXPECT_DOUBLE_EQ(all.classes[0].average_precision, (1 + 0.6 + 0.6) / 4);
    EXPECT_DOUBLE_EQ(all.overall.average_precision, 0.55);  // the other class has no objects
    EXPECT_DOUBLE_EQ(all.with_absent_classes_as_zero().overall.average_precision, 0.55 / 2);
    EXPECT_EQ(all.overall.true_positives, 2);
    EXPECT_EQ(all.overall.false_positives, 3);
    EXPECT_DOUBLE_EQ(score(11).classes[0].average_precision, (3 + 5 * 0.6) / 11);
}

TEST(BoxLabels, AreFoundWhereEitherDarknetLooks) {
    const Scratch scratch;
    for (const auto& [image, labels] :
         {std::pair{"a/x.1.JPEG", "a/x.1.txt"},
          {"b/JPEGImages/x.jpg", "b/labels/x.txt"},
          {"images/c/images/val/x.png", "images/c/labels/val/x.txt"}}) {
        EXPECT_EQ(find_box_labels(scratch.path(image)), std::nullopt);
        const std::string written = scratch.write(labels, "");
        EXPECT_EQ(find_box_labels(scratch.path(image)), written);
    }
}

TEST(DarknetData, PathsStartFromTheWorkingFolderAndThenFromTheFile) {
    const Scratch scratch;
    scratch.write("Makefile", "");
    const std::string image = scratch.write("set/año #1.png", "");
    const std::string list = scratch.write(
        "my list.txt", "Makefile\r\n\r\n set/año #1.png\r\nset\\año #1.png\r\nmissing.png");
    const DarknetData data = read_darknet_data(scratch.write(
        "a.data",
        "\xef\xbb\xbf# ours\r\nClasses = 2 # was 3\r\nvalid = my list.txt\r\nlabels=x\r\nnaems=y"));
    EXPECT_EQ(data.classes, 2);
    EXPECT_EQ(data.valid, list);
    EXPECT_EQ(data.train, "");
    EXPECT_EQ(data.shown_names(), "x");
    ASSERT_EQ(data.warnings.size(), 1);
    EXPECT_TRUE(mentions(data.warnings[0], {"a.data:5", "Did you mean names?"}));
    EXPECT_EQ(read_path_list(list), (std::vector{"Makefile"s, image, image, "missing.png"s}));
    EXPECT_TRUE(mentions(error_of([&] { read_path_list(scratch.write("empty", "\n")); }),
                         {"lists no images"}));
    EXPECT_TRUE(
        mentions(error_of([&] { read_darknet_data(scratch.write("b.data", "classes=two")); }),
                 {"b.data:1", "two"}));
}

TEST(Drawings, GetNamesOfTheirOwn) {
    EXPECT_EQ(name_drawings({"a/x.jpg", "b/X.jpeg", "x-2.jpg", "c/x.jpg", "x.bmp"}, "out"),
              (std::vector{"out/x.jpg"s, "out/X-2.jpg"s, "out/x-2-2.jpg"s, "out/x-3.jpg"s,
                           "out/x.png"s}));
}

/// A detector of 2x2 cells that finds class 0 in a red cell, and class 1 in a green one. Its first
/// head gives a box of half the cell, at probability 0.75; its second the whole cell, at 0.5.
struct Detector : testing::Test {
    static constexpr std::string_view head =
        "[convolutional] filters=7 activation=linear [yolo] classes=2 num=2 anchors=4,4,8,8";
    const std::string words = fmt::format(
        "[net] width=16 height=16 channels=3 [local_avgpool] stride=8 padding=0 {0} mask=0 [route] "
        "layers=0 "
        "{0} mask=1",
        head);
    Scratch scratch;
    const std::string cfg = scratch.write_cfg("spots.cfg", words);
    const std::string weights = scratch.path("spots.weights");
    const std::string names = scratch.write("spots.names", "red \"one\"\ngrün\n");
    const std::string red = write_image("red.png", 64, 32, 0, 0);
    const std::string green = write_image("green.png", 64, 32, 3, 1);

    Detector() {
        Floats parameters;
        for (const float objectness : {std::log(3.0F), 0.0F}) {
            parameters.insert(parameters.end(), {0, 0, 0, 0, objectness, -150, -150});
            parameters.resize(parameters.size() + 15);
            parameters.insert(parameters.end(), {200, 0, 0, 0, 200, 0});
        }
        Model model = model_of(words);
        set_parameters(model, parameters);
        save_weights(model, weights);
    }

    /// Black, with one channel lit in one quarter.
    std::string write_image(const std::string& name, Index width, Index height, Index quarter,
                            Index channel) const {
        const Shape shape{3, height, width};
        std::vector<std::uint8_t> pixels(shape.size());
        for (Index i = 0; i < shape.pixels(); ++i) {
            pixels[3 * i + channel] =
                2 * i / shape.pixels() * 2 + i % width * 2 / width == quarter ? 255 : 0;
        }
        save_image(ImageView::interleaved(shape, pixels.data()), scratch.write(name, ""));
        return scratch.path(name);
    }

    /// In the scratch folder, where Darknet's commands leave their files.
    Outcome run_there(const std::vector<std::string>& arguments,
                      const std::string& input = "") const {
        return run_shell(fmt::format("cd {} && {} < {}", shell_word(scratch.folder()),
                                     net_command(arguments),
                                     shell_word(scratch.write("input", input))));
    }

    std::string write_data() const {
        scratch.write("red.txt", "0 0.25 0.25 0.5 0.5\n");
        scratch.write("green.txt", "1 0.75 0.75 0.25 0.25\n");
        scratch.write("valid.txt", "red.png\ngreen.png\n");
        return scratch.write("spots.data", "classes=2\nvalid=valid.txt\nnames=spots.names\n");
    }
};

TEST_F(Detector, EveryHeadCountsOnEveryDeviceAndInAnyBatch) {
    on_every_device([&](Device& device) {
        Model model = model_of(words, device);
        load_weights(model, weights);
        Recognizer recognizer(model);
        recognizer.prepare(2);
        const std::vector<std::string> paths{red, "missing", green, green, red, green, red, red};
        Index seen = 0;
        const std::vector<ImageSource> files(paths.begin(), paths.end());
        for (Index next = 0; const ImageResult& outcome : recognizer.recognize(files, {})) {
            const std::string& path = paths[next++];
            const float centre = path == red ? 0.25F : 0.75F;
            ASSERT_EQ(outcome.error.empty(), path != "missing");
            const auto detections =
                outcome.result ? outcome.result->detections() : std::vector<Detection>{};
            ASSERT_EQ(detections.size(), outcome.error.empty() ? 2 : 0);
            for (float side = 0.25F; const Detection& found : detections) {
                EXPECT_EQ(found.number, path == red ? 0 : 1);
                EXPECT_NEAR(found.probability, 1 - side, 1e-5);
                EXPECT_TRUE(
                    all_close(values_of(found.box), Floats{centre, centre, side, side}, 1e-6));
                side *= 2;
                ++seen;
            }
        }
        EXPECT_EQ(seen, 14);
    });
}

TEST_F(Detector, TestPrintsBoxesInPixelsOfTheImage) {
    const std::string json = run_net({"test", cfg, weights, red, "--json", "--top", "1"}).out;
    EXPECT_TRUE(json.starts_with(fmt::format(
        R"({{"image": "{}", "detections": [{{"class": 0, "name": "red \"one\"", "probability": )",
        red)));
    EXPECT_NEAR(json_field(json, "probability"), 0.75, 2e-7);  // a few roundings of a float
    EXPECT_TRUE(json.ends_with(", \"box\": [8, 4, 16, 8]}]}\n"));
    EXPECT_TRUE(mentions(run_net({"test", cfg, weights, green}).out,
                         {"50.00%  grün", "left   32  top   16  width   32  height   16"}));
    EXPECT_TRUE(
        mentions(run_net({"test", cfg, weights, green, "--thresh", "0.8"}).out, {"nothing found"}));
    EXPECT_EQ(split(trim(run_net({"test", cfg, weights, green, "--nms", "0.2"}).out), '\n').size(),
              2);
    // Anchors are in pixels of the input, so at twice the size a box covers half as much.
    EXPECT_TRUE(mentions(
        run_net({"test", cfg, weights, red, "--json", "--set", "width=32", "--set", "height=32"})
            .out,
        {"[4, 2, 8, 4]", "[20, 10, 8, 4]"}));
}

TEST_F(Detector, BoxesComeBackFromALetterboxAndFromACrop) {
    // The image fills rows 1 to 14 of the 16.
    const std::string wide = write_image("wide.png", 64, 56, 0, 0);
    const auto found = [&](const std::string& rule, const std::string& image) {
        return run_net({"test", cfg, weights, image, "--set", rule}).out;
    };
    EXPECT_TRUE(
        mentions(found("letter_box=1", wide), {"left    0  top   -4  width   32  height   32"}));
    EXPECT_TRUE(
        mentions(found("resize=crop", red), {"left   16  top    0  width   16  height   16"}));
}

TEST_F(Detector, DrawSavesAPictureForEachImageAndHarmsNone) {
    write_image("in/a/x.png", 200, 200, 0, 0);
    write_image("in/b/x.png", 200, 200, 3, 1);
    scratch.write("in/cut.jpg", "\xff\xd8\xff");
    const Outcome outcome =
        run_net({"test", cfg, weights, scratch.path("in"), "--draw", scratch.path("out")});
    EXPECT_TRUE(fails_with(outcome, 1, {"cut.jpg"}));
    ASSERT_EQ(list_files(scratch.path("out")).size(), 2);
    const auto blue_at = [&](const std::string& name, Index y, Index x) {
        return load_image(scratch.path(name), 3).pixels.get()[3 * (200 * y + x) + 2];
    };
    EXPECT_GT(blue_at("out/x.png", 50, 25), 0);
    EXPECT_EQ(blue_at("out/x.png", 50, 50), 0);
    EXPECT_GT(blue_at("out/x-2.png", 150, 125), 0);

    const std::string before = read_file(red);
    EXPECT_TRUE(fails_with(run_net({"test", cfg, weights, red, "--draw", scratch.path("in/..")}), 1,
                           {"would replace", "red.png"}));
    EXPECT_EQ(read_file(red), before);
}

TEST_F(Detector, ValidGivesMapFromADataFileAListOrAFolder) {
    // The likelier box is wrong for the red image, and right for the green one.
    for (const std::string& data : {write_data(), scratch.path("valid.txt"), scratch.folder()}) {
        const Outcome outcome = run_net({"valid", cfg, weights, "--data", data, "--all", "--json"});
        EXPECT_TRUE(
            mentions(outcome.out, {R"("images": 2, "map50": 0.75)", R"("name": "grün", "ap": 1,)"}))
            << outcome.err;
    }
    // The names in the .data file are shown, so the cfg's need not exist.
    EXPECT_EQ(
        run_net({"valid", cfg, weights, "--data", write_data(), "--set", "names=gone"}).status, 0);
    const auto valid = [&](const std::string& option = "--thresh=0.25") {
        return run_net({"valid", cfg, weights, "--data", scratch.path("spots.data"), option});
    };
    EXPECT_TRUE(mentions(valid("--iou=0.2").out, {"mAP 100.00% at IoU 0.2"}));
    scratch.write("hard/red.txt", "0 0.25 0.25 0.25 0.25\n");
    scratch.write("hard.txt", "hard/red.png\nhard/green.png\n");
    scratch.write("spots.data", "valid=valid.txt\ndifficult=hard.txt\n");
    EXPECT_TRUE(mentions(valid().out, {"mAP 100.00% at IoU 0.5"}));
    scratch.write("spots.data", "valid=valid.txt\nclasses=3\n");
    EXPECT_TRUE(fails_with(valid(), 1, {"classes=3", "has 2 classes"}));
}

TEST_F(Detector, ValidSkipsBadImagesUpToOnePercent) {
    const std::string data = write_data();
    const auto valid_with = [&](Index good) {
        std::string list = "missing.png\n";
        for (Index i = 0; i < good; ++i) {
            list += "green.png\n";
        }
        scratch.write("valid.txt", list);
        return run_net({"valid", cfg, weights, "--data", data, "--json"});
    };
    const Outcome outcome = valid_with(99);
    EXPECT_EQ(json_field(outcome.out, "images"), 99);
    EXPECT_TRUE(mentions(outcome.err, {"missing.png", "skipped 1 bad image of 100"}));
    EXPECT_TRUE(fails_with(valid_with(98), 1, {"missing.png", "only 1%"}));
    write_image("bare/x.png", 2, 2, 0, 0);
    EXPECT_TRUE(fails_with(run_net({"valid", cfg, weights, "--data", scratch.path("bare")}), 1,
                           {"has labels", "x.txt"}));
}

TEST_F(Detector, BoxesThatOverflowStopValidButNotTraining) {
    const std::string wide = scratch.write_cfg(
        "wide.cfg",
        "[net] width=8 height=8 channels=3 batch=2 epochs=2 learning_rate=1e-9 [convolutional] "
        "filters=7 size=8 stride=8 activation=linear [yolo] classes=2 anchors=4,4");
    Model model(read_cfg(wide));
    Floats values(count_parameters(model.architecture().layers));
    values[BoxFields::size] = 200;
    set_parameters(model, values);
    save_weights(model, weights);
    const std::string data =
        scratch.write("all.data", read_file(write_data()) + "train=valid.txt\n");
    EXPECT_TRUE(fails_with(run_there({"valid", wide, weights, "--data", data}), 1, {"infinity"}));
    EXPECT_TRUE(mentions(run_there({"train", wide, weights, "--data", data}).out, {"mAP50 0.00%"}));
}

TEST_F(Detector, DarknetsDetectorTestReadsPathsAndWritesItsFormats) {
    const Outcome outcome =
        run_there({"-dont_show", "detector", "test", write_data(), cfg, "-ext_output", weights,
                   "-out", "found.json", "-thresh", ".6"},
                  "red.png\r\nmissing.png\r\n\r\ngreen.png");
    EXPECT_TRUE(fails_with(outcome, 1, {"missing.png"}));
    EXPECT_TRUE(mentions(outcome.out, {"Enter Image Path: green.png: Predicted in ",
                                       " milli-seconds.\ngrün: 75%\t(left_x:   40   top_y:   20   "
                                       "width:   16   height:    8)\nEnter"}));
    EXPECT_TRUE(mentions(
        read_file(scratch.path("found.json")),
        {"[\n{\"frame_id\": 1, \"filename\": \"red.png\"", "},\n{\"frame_id\": 2", "}\n]",
         R"({"class_id": 0, "name": "red \"one\"", "relative_coordinates": {"center_x": 0.25, "center_y": 0.25, "width": 0.25, "height": 0.25}, "confidence": 0.7)"}));
    EXPECT_EQ(load_image(scratch.path("predictions.jpg"), 3).view.shape, (Shape{3, 32, 64}));
    EXPECT_TRUE(
        mentions(run_there({"detect", cfg, weights, green}).out, {"\ngrün: 50%\ngrün: 75%\n"}));
}

TEST_F(Detector, DarknetsOtherCommandsTranslate) {
    EXPECT_TRUE(
        mentions(run_there({"detector", "map", write_data(), cfg, weights, "-points", "11"}).out,
                 {"class_id = 1, name = grün, ap = 100.00%", "TP = 2, FP = 2, FN = 0",
                  "(mAP@0.50) = 0.750000, or 75.00 %"}));
    EXPECT_EQ(run_there({"partial", cfg, weights, "first", "3"}).status, 0);
    EXPECT_EQ(read_file(scratch.path("first")), read_file(weights, 20 + bytes_of(28)));

    const std::string classifier =
        scratch.write_cfg("c.cfg", "[net] width=2 height=2 channels=3 [avgpool]");
    const std::string none = scratch.write("c.weights", read_file(weights, 20));
    const std::string data =
        scratch.write("c.data", "top=2\nlabels=" + scratch.write("rgb", "r\ng\nb\n"));
    const std::string image = write_image("small.png", 2, 2, 0, 2);
    EXPECT_TRUE(run_there({"classifier", "predict", data, classifier, none, image})
                    .out.ends_with("\nb: 0.250000\nr: 0.000000\n"));
    EXPECT_TRUE(run_there({"classifier", "predict", data, classifier, none, image, "-t", "1"})
                    .out.ends_with("seconds.\nb: 0.250000\n"));

    scratch.write("list", image);
    scratch.write("v.data", "valid=list\ntop=2\nlabels=" + scratch.write("kinds", "x\ny\nsmall\n"));
    scratch.write_cfg("v.cfg", "[net] width=2 height=2 channels=3 [avgpool] [softmax]");
    EXPECT_EQ(run_there({"classifier", "valid", "v.data", "v.cfg", none}).out,
              "0: top 1: 1.000000, top 2: 1.000000\n");

    EXPECT_EQ(run_there({"detect", cfg, weights, red, "-save_labels", "--force", "-thresh", "0.6"})
                  .status,
              0);
    EXPECT_EQ(read_file(scratch.path("red.txt")), "0 0.2500 0.2500 0.2500 0.2500\n");
    EXPECT_TRUE(
        fails_with(run_there({"detect", cfg, weights, red, "-out", green}), 1, {"would replace"}));
    EXPECT_TRUE(fails_with(run_there({"detect", cfg, weights, red, "-benchmark"}), 2,
                           {"-benchmark", "not supported"}));
    EXPECT_TRUE(
        fails_with(run_there({"detector", "recall"}), 2, {"\"detector recall\" is not supported"}));
    EXPECT_TRUE(fails_with(run_there({"partial", cfg, weights}), 2, {"CFG WEIGHTS OUT N"}));
}

// tests/peers/onnx_agreement.py checks the numbers, with ONNX Runtime.
TEST_F(Detector, ExportNamesItsOutputsClassesAndResizeRule) {
    const std::string path = scratch.path("spots.onnx");
    ASSERT_EQ(run_net({"export", cfg, weights, path, "--set", "letter_box=1"}).status, 0);
    EXPECT_TRUE(mentions(read_file(path),
                         {"boxes", "scores", "batch", R"(["red \"one\"", "grün"])", "letterbox"}));
}

}  // namespace
}  // namespace dusknet

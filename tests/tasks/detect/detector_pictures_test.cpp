// What is drawn and printed of a detector: curves, the worst images, contact sheets and its log.

#include <fmt/format.h>

#include "base/files.h"
#include "data/contact_sheet.h"
#include "network/weights.h"
#include "spec/box_targets.h"
#include "support/detector_results.h"
#include "support/scratch.h"
#include "tasks/detect/box_painter.h"
#include "tasks/detect/training/metrics/average_precision.h"
#include "tasks/detect/training/metrics/worst_images.h"
#include "train/report/log.h"

namespace dusknet {
namespace {

Index pixels_coloured(const std::string& path, Colour colour) {
    const Image image = load_image(path, 3);
    Index count = 0;
    for (Index i = 0; i < image.view.shape.pixels(); ++i) {
        count += std::equal(colour.begin(), colour.end(), image.pixels.get() + 3 * i) ? 1 : 0;
    }
    return count;
}

TEST(Curves, NameEveryClassThatHasObjects) {
    for (const Index classes : {3, 80}) {
        DetectorResults results(classes);
        ClassNames names{"", {"<b> & \xff"}};
        for (Index number = 1; number < classes; ++number) {
            names.names.push_back(fmt::format("kind {}", number));
            results.metric.match(
                {{number - 1, 0.9F, box_at(0, 0, 8, 8)}},
                {{number - 1, box_at(0, 0, 8, 8)}, {number - 1, box_at(64, 0, 8, 8)}});
        }
        const std::string svg = curves_as_svg(results.metric, names, "title");
        EXPECT_TRUE(mentions(
            svg, {">&#60;b&#62; &#38; \uFFFD<", fmt::format(">kind {}<", classes - 2), "AP 50.0%",
                  "All classes together", "Best F1 66.7%", "1 class with no objects",
                  "M76.0 76.0L336.0 76.0L336.0 456.0L596.0 456.0"}));
        EXPECT_EQ(svg.find(names.names.back()), std::string::npos);
    }
}

TEST(Curves, CutLongNamesBetweenLetters) {
    DetectorResults results(1);
    results.metric.match({}, {{0, box_at(0, 0, 8, 8)}});
    const std::string start(27, 'a');
    EXPECT_TRUE(mentions(curves_as_svg(results.metric, {"", {start + "üü"}}, ""), {start + "ü…<"}));
}

TEST(WorstPicture, TellsMissesFromFalseBoxes) {
    const Scratch scratch;
    const std::string photo = scratch.path("größe.png");
    const std::string picture = scratch.path("worst.png");
    save_image(Canvas(20, 30, {0, 0, 0}).view(), photo);
    const auto yellow_and_red = [&](const std::vector<Detection>& found,
                                    const std::vector<LabelledBox>& labels) {
        DetectorResults results(1);
        results.metric.match(found, labels);
        save_worst_picture(results.metric.worst_images(), LabelledFiles({photo}, {labels}), {},
                           picture);
        return std::pair{pixels_coloured(picture, {255, 214, 0}),
                         pixels_coloured(picture, {255, 84, 84})};
    };
    const auto in_key = yellow_and_red({}, {});
    const auto with_miss = yellow_and_red({}, {{0, box_at(8, 8, 64, 64)}});
    const auto with_false_box = yellow_and_red({{0, 0.9F, box_at(8, 8, 64, 64)}}, {});
    EXPECT_GT(with_miss.first, in_key.first);
    EXPECT_EQ(with_miss.second, in_key.second);
    EXPECT_EQ(with_false_box.first, in_key.first);
    EXPECT_GT(with_false_box.second, in_key.second);
}

TEST(ContactSheet, DrawsBoxesInTheirColoursAndLabelsThoseWithRoom) {
    const Scratch scratch;
    const std::string path = scratch.path("sheet.png");
    const Shape input{1, 256, 256};
    const std::vector<std::vector<LabelledBox>> boxes{
        {{0, box_at(32, 32, 50, 50)}}, std::vector<LabelledBox>(10, {1, box_at(32, 32, 5, 5)})};
    save_contact_sheet(path, input, Floats(2 * input.size()), {}, [&](Index i, Canvas& picture) {
        Floats target(BoxTargets::floats(std::ssize(boxes[i])));
        BoxTargets::store(boxes[i], target.data());
        BoxLabels(boxes).draw(target.data(), {}, {"", {"large", "small, in a crowd"}}, picture);
    });
    EXPECT_GT(pixels_coloured(path, colour_of(0)), 100 * 100 - 96 * 96);
    EXPECT_EQ(pixels_coloured(path, colour_of(1)), 10 * 10 - 6 * 6);
}

TEST(ContactSheet, ReducesLargeInputs) {
    const Scratch scratch;
    const Shape input{1, 104, 416};
    save_contact_sheet(scratch.path("sheet.jpg"), input, Floats(64 * input.size()), {});
    EXPECT_EQ(load_image(scratch.path("sheet.jpg"), 1).view.shape,
              (Shape{1, 8 * 68 + 4, 8 * 260 + 4}));
}

TEST(DetectorLog, HasColumnsAndAPanelForThePartsOfTheLoss) {
    const std::vector<MetricName> metrics{map50_name, map_name, loss_name};
    const Log log{{.step = 1, .epoch = 1, .loss = 9},
                  {.step = 2,
                   .epoch = 2,
                   .loss = 6,
                   .validation = {{"map50", 0.5}, {"map", 0.25}, {"loss", 7}},
                   .loss_parts = {{"box", 1}, {"object", 2}, {"class", 3}}}};
    EXPECT_EQ(
        log_as_csv(log, metrics),
        "step,epoch,seconds,learning_rate,loss,valid_loss,valid_top1,valid_map50,valid_map,"
        "box_loss,object_loss,class_loss\n1,1,0.00,0,9,,,,,,,\n2,2,0.00,0,6,7,,0.5,0.25,1,2,3\n");
    EXPECT_TRUE(mentions(log_as_svg(log, metrics, "title", 2),
                         {R"(width="980" height="770")", "Loss parts", ">box<", ">object<",
                          ">class<", "Validation mAP50<", "Validation mAP50-95<"}));
}

/// With weights of 0, the detector finds both classes at probability 0.25, in a box that covers the
/// middle half of any image. The one object has an IoU of 0.78 with that.
struct ValidDetector : testing::Test {
    Scratch scratch;
    const std::string words =
        "[net] width=8 height=8 channels=3 [avgpool] [convolutional] filters=7 activation=linear "
        "[yolo] classes=2 anchors=4,4";
    const std::string cfg = scratch.write_cfg("blind.cfg", words);
    const std::string weights = scratch.path("blind.weights");
    const std::string photo = scratch.write("set/a.png", "");

    ValidDetector() {
        Model model = model_of(words);
        set_parameters(model, Floats(28));
        save_weights(model, weights);
        save_image(Canvas(8, 8, {0, 0, 0}).view(), photo);
        scratch.write("set/a.txt", "0 0.5 0.5 0.5 0.39\n");
    }

    Outcome valid(std::vector<std::string> options) const {
        options.insert(options.begin(), {"valid", cfg, weights, "--data", scratch.path("set")});
        return run_net(options);
    }
};

TEST_F(ValidDetector, MapIsCocosUnlessAnIouOrPointsAreGiven) {
    EXPECT_TRUE(mentions(valid({"--json"}).out,
                         {R"("map50": 1, "map": 0.6,)", R"("ap50_95": 0.6})", R"("ap50_95": null})",
                          R"("best_f1": {"threshold": 0.13, "f1": 0.66)"}));
    EXPECT_TRUE(
        mentions(valid({"--json", "--coco"}).out, {R"("map50": 1, "map": 0.6,)", R"("ap": null)"}));
    EXPECT_TRUE(mentions(valid({"--json", "--points=11"}).out, {R"("map50": 1, "map": 1,)"}));
    EXPECT_TRUE(mentions(valid({"--json", "--iou=0.7"}).out,
                         {R"("map50": null, "map": 1,)", R"("map50_95": 0.6,)"}));
    EXPECT_TRUE(mentions(
        valid({}).out, {"100.00%   60.00%", "mAP50-95 is 60.00%", "F1 is 66.67%, at --thresh 0.13",
                        "--curves curves.svg --worst worst.jpg"}));
}

TEST_F(ValidDetector, OnlyDetectorMapCountsAClassWithoutObjectsAsZero) {
    EXPECT_TRUE(mentions(valid({}).out, {"mAP 100.00% at", "leave out the 1 class"}));
    EXPECT_TRUE(mentions(valid({"--json"}).out, {R"("map50": 1,)", R"("ap": null)"}));
    scratch.write("valid.txt", photo);
    const std::string data = scratch.write("obj.data", "valid=valid.txt");
    EXPECT_TRUE(mentions(run_net({"detector", "map", data, cfg, weights}).out,
                         {"ap = 0.00%", "or 50.00 %"}));
}

TEST_F(ValidDetector, SavesItsPictures) {
    const Outcome outcome =
        valid({"--curves", scratch.path("c.svg"), "--worst", scratch.path("w.jpg")});
    EXPECT_EQ(outcome.out.find("--curves"), std::string::npos);
    EXPECT_TRUE(
        mentions(read_file(scratch.path("c.svg")), {"blind: mAP50 100.00%, mAP50-95 60.00%"}));
    EXPECT_GT(load_image(scratch.path("w.jpg"), 3).view.shape.height, 560);
}

TEST_F(ValidDetector, RefusesOptionsThatCannotWork) {
    EXPECT_TRUE(fails_with(valid({"--curves", "c.png"}), 2, {"--curves c.png", ".svg"}));
    EXPECT_TRUE(fails_with(valid({"--worst", "w.svg"}), 2, {"--worst w.svg", ".png or .jpg"}));
    EXPECT_TRUE(fails_with(valid({"--coco", "--iou=0.7"}), 2, {"--coco", "--iou"}));
    const std::string before = read_file(photo);
    EXPECT_TRUE(fails_with(valid({"--worst", photo}), 1, {"would replace", "a.png"}));
    EXPECT_EQ(read_file(photo), before);
    scratch.write_cfg("blind.cfg",
                      "[net] width=8 height=8 channels=3 [convolutional] filters=7 "
                      "activation=linear [avgpool] [softmax]");
    for (const char* option : {"--coco", "--thresh=0.5", "--nms=0.5", "--points=11", "--iou=0.6",
                               "--curves=c.svg", "--worst=w.png"}) {
        EXPECT_TRUE(fails_with(valid({option}), 1, {"needs a detector"})) << option;
    }
}

}  // namespace
}  // namespace dusknet

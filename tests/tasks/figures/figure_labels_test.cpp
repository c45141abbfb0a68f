// Reading outlines, keypoints and turned boxes, and keeping them on their pixels.

#include "data/batch_reader.h"
#include "spec/box_targets.h"
#include "support/image_files.h"
#include "tasks/detect/training/box_labels.h"
#include "tasks/training/task_training.h"

namespace dusknet {
namespace {

/// A photo of 80x60 with a bar from x = 20 to 60 and y = 20 to 40. Its left half is red, and its
/// right half green.
struct FigureLabels : testing::Test {
    Scratch scratch;
    std::string root;
    Index sets = 0;
    DataSpec spec;

    DataSet load(const std::string& task, const std::map<std::string, std::string>& files,
                 const std::string& keys = "") {
        root = fmt::format("set{}/", ++sets);
        TestImage photo{{3, 60, 80}, std::vector<std::uint8_t>(Index{3} * 60 * 80)};
        for (Index i = 0; i < 800; ++i) {
            photo.pixels[3 * ((20 + i / 40) * 80 + 20 + i % 40) + i % 40 / 20] = 255;
        }
        scratch.write(root + "a.png", png_bytes(photo));
        for (const auto& [name, text] : files) {
            scratch.write(root + name, text);
        }
        const std::map<std::string, std::string> heads{{"masks", "masks=own prototypes=0"},
                                                       {"keypoints", "keypoints=own"},
                                                       {"rotated", "angles=own"}};
        spec = architecture_of(
                   fmt::format("[net] width=96 height=64 channels=3 fit=1 {0} [conv] filters={1} "
                               "[conv] name=b "
                               "filters=8 [conv] name=s filters=1 [conv] name=own filters={1} "
                               "[detect] boxes=b scores=s jitter={2} resize=1.3 {3}",
                               keys, task == "keypoints" ? 6 : 4, task == "rotated" ? 0 : 0.2,
                               heads.at(task)))
                   .data;
        return load_data_set(scratch.path(root), spec, {});
    }

    std::vector<SharedFigure> figures(const std::string& task,
                                      const std::map<std::string, std::string>& files) {
        return labels_of(*load(task, files).train).figures_of(0);
    }

    static std::string coco(const std::string& fields, const std::string& of_category = "") {
        return R"({"images": [{"id": 1, "file_name": "a.png"}], "categories": [{"id": 1, "name": "bar")" +
               of_category +
               R"(}], "annotations": [{"image_id": 1, "category_id": 1, "bbox": [20, 20, 40, 20], )" +
               fields + "}]}";
    }

    static std::string cvat(const std::string& shapes) {
        return R"(<annotations><image name="a.png" width="80" height="60">)" + shapes +
               "</image></annotations>";
    }

    /// Calls visit(the input, a figure on it, its box) for each object of many augmented samples.
    template <class Visit>
    void for_each_augmented(const DataSet& data, const Visit& visit) {
        const BatchReader reader(*data.train, spec);
        Floats input(spec.input.shape.size());
        Floats target(reader.targets().floats());
        Index objects = 0;
        for (Index step = 1; step <= 150; ++step) {
            reader.read_augmented(std::array{Index{0}}, {1, step}, {input.data(), target.data()});
            const BoxTargets all{target.data()};
            for (Index i = 0; i < all.size(); ++i, ++objects) {
                visit(input, *labels_of(*data.train)
                                  .coder()
                                  .stored(all.figure(i, spec.targets.figure_floats), all[i].box,
                                          spec.input.shape));
            }
        }
        EXPECT_GT(objects, 120);
    }

    float level(const Floats& input, double x, double y, Index channel) const {
        const Pixel pixel{0, std::clamp<Index>(static_cast<Index>(y), 0, 63),
                          std::clamp<Index>(static_cast<Index>(x), 0, 95)};
        return input[offset_of(spec.input.shape, pixel) + channel];
    }
};

constexpr const char* bar_as_row = "0 0.25 0.333333 0.75 0.333333 0.75 0.666667 0.25 0.666667\n";

TEST_F(FigureLabels, EveryFormatGivesTheSameOutline) {
    TestImage numbered{{1, 60, 80}, std::vector<std::uint8_t>(Index{60} * 80)};
    std::string counts = "1220";
    for (Index i = 0; i < 40; ++i) {
        counts += i < 39 ? ",20,40" : ",20,1220";
        std::fill_n(&numbered.pixels[(20 + i / 2) * 80 + 20], 40, 1);
    }
    const std::vector<std::map<std::string, std::string>> sets_of_files{
        {{"a.txt", bar_as_row}},
        {{"labelTxt/a.txt",
          "imagesource:GoogleEarth\r\ngsd:null\r\n20 20 60 20 60 40 20 40 long bar 0\r\n"}},
        {{"train.json",
          coco(R"("segmentation": [[20,20,45,20,45,40,20,40], [40,20,60,20,60,40,40,40]])")}},
        {{"train.json", coco(R"("segmentation": {"size": [60, 80], "counts": [)" + counts + "]}")},
         {"a.txt", "0 0.5 0.5 0.5 0.333333"}},
        {{"a.json",
          R"({"imagePath": "a.png", "shapes": [{"label": "bar", "group_id": 3, "points": [[20,20],[60,20],[60,40]]},
                        {"label": "bar", "group_id": 3, "points": [[20,20],[60,40],[20,40]]}]})"}},
        {{"annotations.xml",
          cvat(R"(<box label="bar" xtl="30" ytl="10" xbr="50" ybr="50" rotation="90"/>)")}},
        {{"annotations.xml",
          cvat(
              R"(<mask label="bar" group_id="1" left="19" top="20" width="41" height="1" rle="1, 40"/>
                                     <polygon label="bar" group_id="1" points="20,21;60,21;60,40;20,40"/>)")}},
        {{"masks/a.png", png_bytes(numbered)}}};
    for (const auto& files : sets_of_files) {
        const std::vector<SharedFigure> masks = figures("masks", files);
        ASSERT_EQ(masks.size(), 1) << root;
        EXPECT_EQ(masks[0]->mask()->area(), 800) << root;
        EXPECT_EQ(Json(masks[0]->mask()->bounds().box_in({1, 60, 80}).x).text(), "0.5") << root;
        EXPECT_EQ(figures("rotated", files)[0]->summary(), "40 by 20 at 0 degrees") << root;
    }
}

TEST_F(FigureLabels, EveryFormatGivesTheSameKeypoints) {
    const std::string yaml = "train: a.png\nnames: [bar]\n";
    const std::vector<std::map<std::string, std::string>> sets_of_files{
        {{"a.txt", "0 0.5 0.5 0.5 0.33 0.375 0.5 2 0.625 0.5 1"},
         {"data.yaml", yaml + "kpt_shape: [2, 3]\nflip_idx: [1, 0]"}},
        {{"a.txt", "0 0.5 0.5 0.5 0.33 0.375 0.5 0.625 0.5"},
         {"data.yaml", yaml + "kpt_shape: [2, 2]\nkpt_names: {0: [end_l, end_r]}"}},
        {{"train.json", coco(R"("keypoints": [30, 30, 2, 50, 30, 1])",
                             R"(, "keypoints": ["LeftEnd", "RightEnd"])")}},
        {{"a.json",
          R"({"imagePath": "a.png", "shapes": [{"label": "right", "shape_type": "point", "points": [[50,30]]},
                        {"label": "bar", "shape_type": "rectangle", "group_id": 1, "points": [[20,20],[60,40]]},
                        {"label": "left", "shape_type": "point", "group_id": 1, "points": [[30,30]]}]})"}},
        {{"annotations.xml", cvat(R"(<skeleton label="bar"><points label="r end" points="50,30"/>
                                     <points label="l end" points="30,30"/></skeleton>)")}}};
    for (const auto& files : sets_of_files) {
        const DataSet data = load("keypoints", files);
        Json found = Json::object({});
        labels_of(*data.train).figures_of(0).at(0)->add_to(found);
        EXPECT_EQ(found.text(),
                  Json::parse(R"({"keypoints": [[30.0, 30.0, 1.0], [50.0, 30.0, 1.0]]})").text())
            << root;
        EXPECT_EQ(labels_of(*data.train).keypoints.mirrored, (std::vector<Index>{1, 0})) << root;
    }
}

TEST_F(FigureLabels, KeypointsTakeTheModelsOrderByTheirNames) {
    load("keypoints",
         {{"annotations.xml",
           cvat(R"(<skeleton label="pose" group_id="2"><points label="Base" points="50,30"/>
        <points label="tip" points="30,30"/></skeleton><box label="bar" group_id="2" xtl="20" ytl="20" xbr="60" ybr="40"/>)")}});
    spec.keypoint_names = {"tip", "base"};
    const DataSet data = load_data_set(scratch.path(root), spec, {});
    ASSERT_EQ(boxes_of(*data.train, 0).size(), 1);
    EXPECT_FLOAT_EQ(boxes_of(*data.train, 0)[0].box.width, 0.5F);
    EXPECT_EQ(labels_of(*data.train).figures_of(0)[0]->keypoints()[0].x, 30);
}

TEST_F(FigureLabels, CrossedBarsAreTwoObjects) {
    EXPECT_EQ(figures("rotated",
                      {{"a.txt", "0 .2 .3 .3 .2 .8 .7 .7 .8 0.9\n0 .7 .2 .8 .3 .3 .8 .2 .7 0.8"}})
                  .size(),
              2);
}

TEST_F(FigureLabels, WhatIsLackingIsNamed) {
    const auto error = [&](const std::string& task,
                           const std::map<std::string, std::string>& files) {
        return error_of([&] { load(task, files); });
    };
    const std::string box = "0 0.5 0.5 0.5 0.3\n";
    EXPECT_TRUE(mentions(error("masks", {{"a.txt", box}}), {"give no object an outline"}));
    EXPECT_TRUE(mentions(error("masks", {{"a.txt", bar_as_row + box}}), {"a.txt:2", "no outline"}));
    EXPECT_TRUE(mentions(error("keypoints", {{"a.txt", "0 .5 .5 .5 .3 .4 .5 2"},
                                             {"data.yaml", "train: a.png\nkpt_shape: [2, 3]"}}),
                         {"a.txt:1", "kpt_shape says 2"}));
    EXPECT_TRUE(mentions(error("keypoints", {{"a.txt", bar_as_row}}), {"any keypoints"}));
    EXPECT_TRUE(mentions(error("keypoints", {{"a.txt", "0 .5 .5 .5 .3 30 30 2"}}),
                         {"a.txt:1", "keypoint 1"}));
    EXPECT_TRUE(mentions(
        error("keypoints", {{"a.txt", "0 .5 .5 .5 .3 .4 .5 2 .6 .5 2"},
                            {"data.yaml", "train: a.png\nkpt_shape: [2, 3]\nflip_idx: [1, 1]"}}),
        {"flip_idx"}));
}

TEST_F(FigureLabels, OutlinesStayOnTheirPixels) {
    for (const char* task : {"masks", "rotated"}) {
        // A turned box stays whole where a mosaic cuts it.
        const bool is_mask = task == std::string("masks");
        const DataSet data =
            load(task, {{"a.txt", bar_as_row}},
                 is_mask ? "flip=1 angle=180 mosaic=1" : "flip=1 angle=180 resize=letterbox");
        double inside = 0;
        double covered = 0;
        double lit = 0;
        for_each_augmented(data, [&](const Floats& input, const Figure& figure) {
            const Shape& shape = spec.input.shape;
            const Silhouette pixels =
                is_mask ? *figure.mask() : Silhouette::of_polygon(figure.corners(), shape);
            for (Index i = 0; i < shape.pixels(); ++i) {
                const float bar = input[3 * i] + input[3 * i + 1] - 2 * input[3 * i + 2];
                const bool is_own = pixels.contains(i / shape.width, i % shape.width);
                inside += is_own ? 1 : 0;
                covered += is_own && bar > 0.5F ? 1 : 0;
                lit += !is_mask && bar > 0.5F ? 1 : 0;
            }
        });
        EXPECT_GT(covered / inside, 0.97) << task;
        EXPECT_GT(covered, 0.97 * lit) << task;
    }
}

TEST_F(FigureLabels, KeypointsStayOnTheirPixelsAndSwapInAMirror) {
    const std::string row = "0 0.5 0.5 0.5 0.33 0.375 0.5 2 0.625 0.5 2";
    for (const bool swaps : {false, true}) {
        const std::string yaml = "train: a.png\nkpt_shape: [2, 3]\n";
        const DataSet data = load(
            "keypoints", {{"a.txt", row}, {"data.yaml", yaml + (swaps ? "flip_idx: [1, 0]" : "")}},
            swaps ? "flip=1" : "flip=1 angle=180 mosaic=1");
        Index mirrored = 0;
        for_each_augmented(data, [&](const Floats& input, const Figure& figure) {
            const std::span<const Keypoint> points = figure.keypoints();
            const bool is_mirrored = swaps && level(input, points[0].x, points[0].y, 1) > 0.5F;
            mirrored += is_mirrored ? 1 : 0;
            EXPECT_TRUE(!swaps || points[0].x < points[1].x);
            for (const Index i : {0, 1}) {
                EXPECT_TRUE(points[i].score == 0 ||
                            level(input, points[i].x, points[i].y, is_mirrored ? 1 - i : i) > 0.9F);
            }
        });
        EXPECT_TRUE(!swaps || mirrored > 50);
    }
}

}  // namespace
}  // namespace dusknet

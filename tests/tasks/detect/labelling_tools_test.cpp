// Sets as LabelMe and CVAT save them.

#include <fmt/format.h>

#include "support/box_sets.h"

namespace dusknet {
namespace {

struct LabellingTools : BoxSetTest {
    using Names = std::vector<std::string>;

    std::string boxes_in(const std::string& name) {
        const DataSet data = train_on(name);
        return describe_boxes(*data.train, data.names) +
               (data.valid ? "valid " + describe_boxes(*data.valid, data.names) : "");
    }

    void write_labelme(const std::string& shapes) {
        photo("a.jpg");
        scratch.write(
            "a.json",
            fmt::format(R"({{"version": "5.4.1", "shapes": [{}], "imagePath": "..\\old.png",
            "imageData": null, "imageHeight": 40, "imageWidth": 60}})",
                        shapes));
    }

    void write_cvat(const std::string& inside) {
        scratch.write("annotations.xml",
                      fmt::format(R"(<?xml version="1.0"?><annotations><meta><task><labels>
            <label><name>dog</name></label><label><name>night</name><type>tag</type></label>
            <label><name>cat</name></label><label><name>ear</name><parent>cat</parent></label>
            </labels></task></meta>{}</annotations>)",
                                  inside));
    }
};

TEST_F(LabellingTools, EachOfLabelMesShapesGivesTheBoxAroundIt) {
    for (const auto& [type, points, box] :
         {std::tuple{"rectangle", "[30, 20], [6.5, 4]", "6.5 4 30 20"},
          {"rectangle", "[6, 4], [30, 4], [30, 20], [6, 20]", "6 4 30 20"},
          {"polygon", "[6, 4], [90, 9], [20, 20]", "6 4 60 20"},
          {"circle", "[20, 20], [23, 24]", "15 15 25 25"},
          {"line", "[6, 20], [30, 4]", "6 4 30 20"},
          {"linestrip", "[6, 20], [9, 4], [30, 9]", "6 4 30 20"},
          {"mask", "[6, 4], [29, 19]", "6 4 30 20"}}) {
        write_labelme(
            fmt::format(R"({{"label": "cat", "shape_type": "{}", "points": [{}]}})", type, points));
        EXPECT_EQ(boxes_in(""), fmt::format("a: cat {}\n", box)) << type;
    }
    EXPECT_EQ(warnings, "");
}

TEST_F(LabellingTools, LabelMesGroupsAreOneObjectAndItsPointsAreNoClasses) {
    write_labelme(R"({"label": "cat", "group_id": 1, "points": [[6, 4], [9, 4], [9, 9]]},
                     {"label": "cat", "group_id": 1, "points": [[20, 9], [30, 9], [30, 20]]},
                     {"label": "dog", "group_id": 1, "points": [[1, 1], [5, 1], [5, 5]]},
                     {"label": "__ignore__", "points": [[1, 1], [5, 1], [5, 5]]},
                     {"label": "tail", "shape_type": "point", "points": [[35, 25]]},
                     {"label": "nose", "shape_type": "point", "points": [[7, 7]]})");
    photo("b.jpg");
    scratch.write("b.json", "");
    scratch.write("labels.txt", "__ignore__\n_background_\ndog\ncat\n");
    EXPECT_EQ(boxes_in(""), "a: dog 1 1 5 5; cat 6 4 30 20\nb:\n");
    EXPECT_EQ(train_on("").names.names, (Names{"dog", "cat"}));
    EXPECT_TRUE(mentions(warnings, {"skipped 1 point", "a.json"}));
    EXPECT_EQ(labels_of(*train_on("").train).unused.back().task, "keypoints");
    write_labelme(R"({"label": "cat", "points": [[6, "4,5"]]})");
    EXPECT_TRUE(mentions(training_error(""), {"a.json: shapes[0]", "4,5"}));
}

TEST_F(LabellingTools, EachOfCvatsShapesGivesTheBoxAroundIt) {
    photo("images/a.jpg");
    const auto write_shape = [&](const std::string& shape) {
        write_cvat(fmt::format(
            R"(<image name="a.jpg" width="60" height="40"><tag label="night"/>{}</image>)", shape));
    };
    for (
        const auto& [shape, box] :
        {std::pair{R"(<box label="cat" xtl="6.5" ytl="4" xbr="30" ybr="20"/>)", "6.5 4 30 20"},
         {R"(<box label="cat" xtl="20" ytl="15" xbr="40" ybr="25" rotation="90.00"/>)",
          "25 10 35 30"},
         {R"(<polygon label="cat" points="6,4;30,9;20,20"/>)", "6 4 30 20"},
         {R"(<polyline label="cat" points="6,4;30,20"/>)", "6 4 30 20"},
         {R"(<ellipse label="cat" cx="30" cy="20" rx="1" ry="7" rotation="45"/>)", "25 15 35 25"},
         {R"(<mask label="cat" rle="0, 384" left="6" top="4" width="24" height="16"/>)",
          "6 4 30 20"},
         {R"(<cuboid label="cat" xtl1="6" ytl1="9" xbl1="6" ybl1="20" xtr1="20" ytr1="9" xbr1="20" ybr1="20"
               xtl2="16" ytl2="4" xbl2="16" ybl2="15" xtr2="30" ytr2="4" xbr2="30" ybr2="15"/>)",
          "6 4 30 20"},
         {R"(<skeleton label="cat"><points label="ear" points="6,4"/><points label="ear" points="30,20"/>
              <points label="ear" outside="1" points="0,0"/></skeleton>)",
          "6 4 30 20"}}) {
        write_shape(shape);
        EXPECT_EQ(boxes_in(""), fmt::format("a: cat {}\n", box)) << shape;
    }
    EXPECT_EQ(train_on("annotations.xml").names.names, (Names{"dog", "cat"}));
    EXPECT_EQ(warnings, "");
    write_shape(R"(<box label="cat" xtl="6,5"/>)");
    EXPECT_TRUE(mentions(training_error(""), {"annotations.xml:4", "xtl is 6,5"}));
}

TEST_F(LabellingTools, CvatsSubsetsAreTheSplits) {
    std::string images;
    for (const auto& [subset, name] :
         {std::pair{"Validation", "cat"}, {"Train", "dog"}, {"Test", "dog"}}) {
        photo(fmt::format("images/{}/a.jpg", subset));
        images += fmt::format(
            R"(<image name="a.jpg" subset="{}"><polyline label="{}" points="6,4;30,20"/></image>)",
            subset, name);
    }
    write_cvat(images);
    EXPECT_EQ(boxes_in(""), "a: dog 6 4 30 20\nvalid a: cat 6 4 30 20\n");
    EXPECT_EQ(train_on("").valid->file_of(0), scratch.path("images/Validation/a.jpg"));
}

TEST_F(LabellingTools, CvatsTracksGiveTheBoxesOfFrames) {
    for (const char* number : {"0", "1", "2"}) {
        photo(fmt::format("images/frame_00000{}.PNG", number));
    }
    write_cvat(R"(<track label="cat"><box frame="0" outside="0" xtl="6" ytl="4" xbr="30" ybr="20"/>
                  <box frame="1" outside="0" xtl="7" ytl="4" xbr="31" ybr="20"/>
                  <box frame="2" outside="1" xtl="8" ytl="4" xbr="32" ybr="20"/></track>
                  <track label="dog"><box frame="1" xtl="1" ytl="2" xbr="3" ybr="4"/></track>)");
    options.validates_all = true;
    const DataSet data = validate_on("");
    EXPECT_EQ(
        describe_boxes(*data.valid, data.names),
        "frame_000000: cat 6 4 30 20\nframe_000001: dog 1 2 3 4; cat 7 4 31 20\nframe_000002:\n");
}

TEST_F(LabellingTools, CvatsYoloExportsAreRead) {
    const std::string expected = "a: cat 15 10 45 30\nvalid a: dog 15 10 45 30\n";
    for (const auto& [subset, number] : {std::pair{"Train", 0}, {"Validation", 1}}) {
        const std::string row = fmt::format("{} .5 .5 .5 .5\n", number);
        photo(fmt::format("new/images/{}/a.jpg", subset));
        scratch.write(fmt::format("new/labels/{}/a.txt", subset), row);
        scratch.write(fmt::format("new/{}.txt", subset),
                      fmt::format("data/images/{}/a.jpg", subset));
        photo(fmt::format("old/obj_{}_data/a.jpg", subset));
        scratch.write(fmt::format("old/obj_{}_data/a.txt", subset), row);
        scratch.write(fmt::format("old/{}.txt", subset),
                      fmt::format("data/obj_{}_data/a.jpg", subset));
    }
    scratch.write("new/data.yaml",
                  "Train: Train.txt\nValidation: Validation.txt\nnames: {0: cat, 1: dog}\npath: .");
    scratch.write("old/obj.names", "cat\ndog\n");
    scratch.write(
        "old/obj.data",
        "classes = 2\ntrain = data/Train.txt\nvalid = data/Validation.txt\nnames = data/obj.names");
    scratch.write(
        "new/listed.yaml",
        "train: [images/Train/a.jpg]\nval:\n- images/Validation/a.jpg\nnames: [cat, dog]");
    for (const char* data : {"new", "new/listed.yaml", "old", "old/obj.data"}) {
        EXPECT_EQ(boxes_in(data), expected) << data;
    }
    EXPECT_EQ(warnings, "");
}

TEST_F(LabellingTools, LabelsTxtNamesTheClassesUnlessItHoldsBoxes) {
    photo("a.jpg");
    scratch.write("a.TXT", "1 .5 .5 .5 .5");
    scratch.write("labels.txt", "cat\ndog\n");
    EXPECT_EQ(boxes_in(""), "a: dog 15 10 45 30\n");
    scratch.write("labels.txt", "a.jpg 15,10,45,30,1\nb.jpg 1,2,3,4,0\n");
    EXPECT_EQ(boxes_in(""), "a: 1 15 10 45 30\n");
}

}  // namespace
}  // namespace dusknet

// What a detector's files of labels may hold, in each format.

#include <fmt/format.h>

#include "support/box_sets.h"
#include "support/image_files.h"
#include "tasks/detect/training/box_labels.h"

namespace dusknet {
namespace {

/// A set of one photo, a.jpg, which is not among those that are held out.
struct LabelFiles : BoxSetTest {
    const std::string coco_image = R"({"id": 1, "file_name": "a.jpg"})";
    const std::string coco_cat = R"({"id": 1, "name": "cat"})";

    LabelFiles() {
        photo("a.jpg");
    }

    /// The training boxes, or else the error.
    std::string read(const std::string& file, const std::string& text) {
        scratch.write(file, text);
        std::string boxes;
        const std::string error = error_of([&] {
            const DataSet data = train_on("");
            boxes = describe_boxes(*data.train, data.names);
        });
        return boxes.empty() ? error : boxes;
    }

    std::string read_coco_box(const std::string& fields) {
        return read("labels.json", as_coco(coco_image, coco_cat,
                                           R"({"image_id": 1, "category_id": 1, )" + fields + "}"));
    }
};

TEST_F(LabelFiles, TextAsPeopleSaveItReadsTheSame) {
    for (const char* text :
         {"1 0.5 0.25 1 0.25\n", "\xef\xbb\xbf\r\n 1.0\t.5  2.5e-1 1.0000001 0.25 \r\n\r\n"}) {
        EXPECT_EQ(read("a.txt", text), "a: 1 0 5 60 15\n");
    }
}

TEST_F(LabelFiles, RowsMayHaveAConfidenceOrBePolygons) {
    EXPECT_EQ(read("a.txt", "0.0 .5 .5 .5 .5\n1 .1 .5 .3 .1 .2 .9\n2 .5 .5 .1 .1 0.87"),
              "a: 0 15 10 45 30; 1 6 4 18 36; 2 27 18 33 22\n");
}

TEST_F(LabelFiles, CornersInTheWrongOrderAreSwapped) {
    const std::string expected = "a: cat 15 10 45 30\n";
    EXPECT_EQ(read("a.xml", as_voc({{"cat", 44, 29, 16, 11}})), expected);
    EXPECT_EQ(read_coco_box(R"("bbox": [45, 10, -30, 20])"), expected);
    EXPECT_EQ(read("a.txt", "0 .5 .5 -.5 -.5"), "a: 0 15 10 45 30\n");
}

TEST_F(LabelFiles, APolygonWellOutsideTheImageIsClipped) {
    EXPECT_EQ(read("a.txt", "0 -.4 .5 .5 .25 .5 1.7"), "a: 0 0 10 30 40\n");
    EXPECT_EQ(describe_boxes(*validate_on("").valid, {}), "a: 0 0 10 30 40\n");
}

TEST_F(LabelFiles, ARotationGivesTheBoxAroundTheTurnedOne) {
    std::string voc = as_voc({{"cat", 20, 15, 40, 25}});
    voc.insert(voc.find("</object>"),
               "<attributes><attribute><name>rotation</name><value>270.0</value></attribute></"
               "attributes>");
    EXPECT_EQ(read("a.xml", voc), "a: cat 25 10 35 30\n");
    const auto turned_by = [&](const std::string& degrees) {
        return read_coco_box(R"("bbox": [20, 15, 20, 10], "attributes": {"rotation": )" + degrees +
                             "}");
    };
    EXPECT_EQ(turned_by("-30"), "a: cat 18.84 10.67 41.16 29.33\n");
    for (const char* upright : {"0.0", "180", "null", R"("left")"}) {
        EXPECT_EQ(turned_by(upright), "a: cat 20 15 40 25\n");
    }
}

TEST_F(LabelFiles, OneFileUnderTwoCocoIdsIsOneImage) {
    const auto read_with = [&](const std::string& first, const std::string& second) {
        return read("labels.json",
                    as_coco(first + "," + second, coco_cat,
                            R"({"image_id": 1, "category_id": 1, "bbox": [1, 2, 3, 4]},
                                              {"image_id": 2, "category_id": 1, "bbox": [1, 2, 3, 4]},
                                              {"image_id": 2, "category_id": 1, "bbox": [9, 9, 9, 9]})"));
    };
    const std::string again = R"({"id": 2, "file_name": "./a.jpg", "width": 60, "height": 40})";
    EXPECT_EQ(read_with(coco_image, again), "a: cat 1 2 4 6; cat 9 9 18 18\n");
    options.validates_all = true;
    EXPECT_EQ(boxes_of(*validate_on("").valid, 0).size(), 2);
    EXPECT_TRUE(
        mentions(read_with(R"({"id": 1, "file_name": "a.jpg", "width": 6, "height": 4})", again),
                 {"labels.json", "a.jpg twice", "6 by 4"}));
}

TEST_F(LabelFiles, AStrayClassNumberIsAnError) {
    const std::string box = " .5 .5 .1 .1\n";
    for (const std::string stray : {"900000", "500"}) {
        EXPECT_TRUE(mentions(read("a.txt", fmt::format("0{0}1{0}{1}{0}", box, stray)),
                             {"a.txt:3", "class is " + stray, "classes.txt"}));
    }
    scratch.write("a.txt", "0" + box + "79" + box);
    EXPECT_EQ(train_on("").classes, 80);
}

TEST_F(LabelFiles, KeysMayComeLate) {
    const std::string padding(100'000, ' ');
    EXPECT_EQ(read("a.xml", padding + as_voc({{"dog", 1, 2, 3, 4}})), "a: dog 1 2 3 4\n");
    EXPECT_EQ(read("all.json",
                   padding + as_coco(coco_image, coco_cat,
                                     R"({"image_id": 1, "category_id": 1, "bbox": [1, 2, 3, 4]})")),
              "a: cat 1 2 4 6\n");
}

TEST_F(LabelFiles, BoxesAreClippedButValidationKeepsThoseFarOutside) {
    EXPECT_EQ(read("a.txt", "0 .5 .5 1.0004 1\n0 .9004 .5 .2 .5\n1 1 .5 .5 .5"),
              "a: 0 0 0 60 40; 0 48.024 10 60 30; 1 45 10 60 30\n");
    EXPECT_EQ(describe_boxes(*validate_on("").valid, {}),
              "a: 0 0 0 60 40; 0 48.024 10 60 30; 1 45 10 75 30\n");
}

TEST_F(LabelFiles, BadRowsNameTheFileTheLineAndTheValue) {
    fix_classes(2);
    for (const auto& [line, named] : {std::pair{"2 .5 .5 .1 .1", "class is 2"},
                                      {"-1 .5 .5 .1 .1", "class is -1"},
                                      {"dog .5 .5 .1 .1", "class is dog"},
                                      {"0.5 .5 .5 .1 .1", "class is 0.5"},
                                      {"0 120 .5 .1 .1", "x is 120"},
                                      {"0 .5 .5 -12 .1", "width is -12"},
                                      {"0 .5 0,5 .1 .1", "y is 0,5"},
                                      {"0 .5 .5 .1 nan", "height is nan"},
                                      {"0 .5 .5 .1", "five numbers"},
                                      {"0 .5 .5 .1 .1 cat", "sixth column is cat"},
                                      {"0 .5 .5 .1 .1 0 .5 .5 .1 .1", "five numbers"},
                                      {"0 .1 .1 .2 .1 .2 30", "corner's y is 30"}}) {
        EXPECT_TRUE(
            mentions(read("a.txt", fmt::format("1 .5 .5 .1 .1\n{}", line)), {"a.txt:2", named}));
    }
}

TEST_F(LabelFiles, BoxesWithoutAreaAreSkippedAndRepeatsAreTrainedOnOnce) {
    EXPECT_EQ(read("a.txt", "0 .5 .5 0 .1\n0 .5 .5 .5 .5\n0 .5 .5 .1 0\n0 .5 .5 .5 .5"),
              "a: 0 15 10 45 30\n");
    EXPECT_TRUE(mentions(warnings, {"skipped 2 boxes without width or height", "a.txt"}));
    EXPECT_TRUE(mentions(read("a.txt", "0 .5 .5 0 .1"), {"no box with a width and a height"}));
}

TEST_F(LabelFiles, EmptyAndMissingFilesAreImagesWithoutObjects) {
    photo("b.jpg");
    photo("c.jpg");
    EXPECT_TRUE(mentions(read("b.txt", ""), {"b.txt", "all empty"}));
    EXPECT_EQ(read("a.txt", "0 .5 .5 1 1"), "a: 0 0 0 60 40\nb:\nc:\n");
    EXPECT_TRUE(
        mentions(warnings, {"no labels for 1 image", "c.jpg", "no objects for 1 image", "b.jpg"}));
}

TEST_F(LabelFiles, ThereIsNoCapOnBoxes) {
    std::string rows;
    for (Index i = 0; i < 3000; ++i) {
        rows += fmt::format("0 {} .5 .1 .1\n", 0.1 + i / 4000.0);
    }
    scratch.write("a.txt", rows);
    EXPECT_EQ(boxes_of(*train_on("").train, 0).size(), 3000);
}

TEST_F(LabelFiles, VocTakesItsSizeFromTheImageAndItsImageFromItsOwnName) {
    EXPECT_EQ(read("a.xml",
                   R"(<?xml version="1.0"?><annotation verified="yes"><filename>old.png</filename>
        <size><width>0</width><height>0</height></size>
        <object><name> cat &amp; co </name><difficult>1</difficult>
          <part><name>ear</name><bndbox><xmin>2</xmin><ymin>2</ymin><xmax>4</xmax><ymax>4</ymax></bndbox></part>
          <bndbox><ymax>41</ymax><xmin>0</xmin><ymin>10.5</ymin><xmax>30.25</xmax></bndbox></object>
        <object><name>dog</name><bndbox><xmin>7</xmin><ymin>7</ymin><xmax>7</xmax><ymax>7</ymax></bndbox></object>
        </annotation>)"),
              "a: cat & co 0 9.5 30.25 40 difficult\n");
    EXPECT_TRUE(mentions(warnings, {"skipped 1 box without", "a.xml"}));
}

TEST_F(LabelFiles, VocFallsBackOnItsFilename) {
    EXPECT_EQ(read("first.xml", as_voc({{"cat", 0, 0, 6, 4}}, "<filename>a.jpg</filename>")),
              "a: cat 0 0 6 4\n");
}

TEST_F(LabelFiles, BadVocNamesTheLine) {
    for (const auto& [object, named] :
         {std::pair{"<name>a</name><bndbox><xmax>1,5</xmax></bndbox>", "xmax is 1,5"},
          {"<name>a</name><bndbox><xmax>1</xmax></bndbox>", "needs a <ymax>"},
          {"<name>a</name>", "needs a <bndbox>"},
          {"<name/>", "needs a <name>"},
          {"<name>a</nome>", "not well-formed"}}) {
        EXPECT_TRUE(mentions(
            read("a.xml",
                 fmt::format("<annotation>\r\n\r\n<object>{}</object></annotation>", object)),
            {"a.xml:3", named}));
    }
}

TEST_F(LabelFiles, BoxesReferToTheUprightImage) {
    const Shape stored{3, 60, 40};
    scratch.write("a.jpg", with_orientation(jpeg_bytes(noise_image(stored)), stored, 6));
    const auto read_with_size = [&](Index width, Index height) {
        return read("a.xml", as_voc({{"cat", 30, 10, 56, 20}},
                                    fmt::format("<size><width>{}</width><height>{}</height></size>",
                                                width, height)));
    };
    EXPECT_EQ(read_with_size(60, 40), "a: cat 30 10 56 20\n");
    EXPECT_TRUE(mentions(read_with_size(40, 60), {"a.xml", "width of 40", "60 by 40", "EXIF"}));
    EXPECT_TRUE(mentions(read_with_size(60, 60), {"a.xml", "correct the size"}));
    EXPECT_EQ(warnings, "");
    EXPECT_EQ(read_with_size(120, 80), "a: cat 15 5 28 10\n");
    EXPECT_TRUE(mentions(warnings, {"another size for 1 image"}));
}

TEST_F(LabelFiles, CocoKeepsCrowdsAsDifficultBoxes) {
    EXPECT_EQ(read_coco_box(
                  R"("bbox": [1.5, "2", 10, 20], "iscrowd": 1, "segmentation": {"counts": [1]})"),
              "a: cat 1.5 2 11.5 22 difficult crowd\n");
}

TEST_F(LabelFiles, BadCocoNamesTheRecord) {
    EXPECT_TRUE(mentions(read_coco_box(R"("bbox": [1, 2, 3])"),
                         {"labels.json", "annotations[0]", "3 numbers"}));
    EXPECT_TRUE(mentions(read_coco_box(R"("bbox": [1, 2, 3, "4,5"])"), {"annotations[0]", "4,5"}));
    EXPECT_TRUE(mentions(read_coco_box(R"("area": 1)"), {"annotations[0]", "\"bbox\" is missing"}));
    EXPECT_TRUE(mentions(read_coco_box("\n}"), {"labels.json", "not JSON", "line 2"}));
    EXPECT_TRUE(
        mentions(read_coco_box(R"("bbox": [0.1, 0.2, 0.5, 0.5])"), {"labels.json", "fractions"}));
    const std::string stray = R"({"image_id": 1, "category_id": 7, "bbox": [1, 2, 3, 4]})";
    EXPECT_TRUE(mentions(read("labels.json", as_coco(coco_image, coco_cat, stray)),
                         {"annotations[0]", "category_id is 7"}));
    EXPECT_TRUE(mentions(read("labels.json", as_coco(coco_image + "," + coco_image, coco_cat, "")),
                         {"images[1]", "comes twice"}));
    EXPECT_TRUE(mentions(read("labels.json", as_coco(coco_image, coco_cat, "")),
                         {"labels.json", "no objects"}));
}

TEST_F(LabelFiles, BadYamlNamesTheLine) {
    scratch.write("a.txt", "0 .5 .5 1 1");
    for (const auto& [line, named] : {std::pair{"names: cat", "must be a list"},
                                      {"names: {0: cat, 2: dog}", "each of 0 to 1"},
                                      {"names: [cat, '']", "needs a name"},
                                      {"nc: 3\nnames: [cat]", "nc is 3, but names has 1"},
                                      {"nc: many", "nc is many"},
                                      {"val: {a: b}", "val must be a folder"},
                                      {"val: gone/images", "These were tried"},
                                      {"kpt_shape: [17, 4]", "2 or 3"},
                                      {"names: ]", "not YAML"}}) {
        EXPECT_TRUE(mentions(read("data.yaml", fmt::format("train: .\n{}\n", line)),
                             {"data.yaml:2", named}));
    }
}

}  // namespace
}  // namespace dusknet

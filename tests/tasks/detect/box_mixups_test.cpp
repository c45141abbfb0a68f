// Sets of boxes in which a file is missing, stray, or easily taken for another.

#include <fmt/format.h>

#include <cmath>
#include <set>

#include "support/box_sets.h"
#include "tasks/detect/training/box_labels.h"

namespace dusknet {
namespace {

struct BoxMixups : BoxSetTest {
    const std::string cat = as_voc({{"cat", 6, 4, 30, 20}});
    const std::string row = "0 .5 .5 .5 .5\n";
};

TEST_F(BoxMixups, AMissingCocoImageIsNotReplacedFromAnotherFolder) {
    photo("images/one/b.jpg");
    photo("images/two/a.jpg");
    scratch.write(
        "labels.json",
        as_coco(R"({"id": 1, "file_name": "one/a.jpg"}, {"id": 2, "file_name": "two/a.jpg"})",
                R"({"id": 1, "name": "cat"})",
                R"({"image_id": 1, "category_id": 1, "bbox": [6, 4, 9, 9]})"));
    EXPECT_TRUE(mentions(training_error(""), {"1 of the 2 images"}));
    EXPECT_TRUE(mentions(warnings, {"one/a.jpg"}));
}

TEST_F(BoxMixups, DrawingsAreNotTakenForThePhotos) {
    for (const char* folder : {"plain/images", "plain/drawn", "odd/mine", "odd/drawn"}) {
        photo(fmt::format("{}/a.jpg", folder));
    }
    scratch.write("plain/xml/a.xml", cat);
    scratch.write("odd/xml/a.xml", cat);
    EXPECT_EQ(train_on("plain").train->file_of(0), scratch.path("plain/images/a.jpg"));
    EXPECT_TRUE(mentions(training_error("odd"), {"mine/a.jpg", "drawn/a.jpg"}));
}

TEST_F(BoxMixups, AStrayTextFileDoesNotHideTheOtherLabels) {
    for (const char* name : {"a", "b", "c"}) {
        photo(fmt::format("{}.jpg", name));
    }
    scratch.write("a.xml", cat);
    scratch.write("b.xml", cat);
    scratch.write("c.txt", row);
    EXPECT_TRUE(mentions(train_on("").train->source, {"Pascal VOC"}));
    EXPECT_TRUE(mentions(warnings, {"left out 1 image with only .txt labels", "c.jpg"}));
}

TEST_F(BoxMixups, TextFilesNeverHideLabelsThatOnlyAnotherFormatHas) {
    for (const char* name : {"a", "b", "c"}) {
        photo(fmt::format("{}.jpg", name));
    }
    scratch.write("a.txt", row);
    scratch.write("b.txt", row);
    scratch.write("a.xml", cat);
    EXPECT_TRUE(mentions(train_on("").train->source, {"Darknet txt"}));
    scratch.write("c.xml", cat);
    EXPECT_TRUE(mentions(training_error(""), {"two kinds", "b.txt", "c.xml"}));
    scratch.write("b.xml", cat);
    EXPECT_TRUE(mentions(train_on("").train->source, {"Pascal VOC"}));
}

TEST_F(BoxMixups, DamagedFilesOfLabelsAreNamed) {
    for (const std::string name : {"0/a.xml", "1/a.json", "2/train.json", "3/annotations.xml"}) {
        photo(name.substr(0, 2) + "a.jpg");
        for (const char* text : {"", "<html>Not found", "{\"ima"}) {
            scratch.write(name, text);
            EXPECT_TRUE(mentions(training_error(name.substr(0, 1)), {name}));
        }
    }
    scratch.write("2/train.json", as_coco(R"({"id": 1, "file_name": "a.jpg"})", "", ""));
    scratch.write("2/valid.json", "");
    EXPECT_TRUE(mentions(training_error("2"), {"valid.json"}));
    scratch.write("0/a.xml", cat);
    scratch.write("0/gone.xml", "<annot");
    scratch.write("0/counts.json", R"({"images": 1})");
    train_on("0");
    EXPECT_TRUE(mentions(warnings, {"left out 1 file", "gone.xml"}));
}

TEST_F(BoxMixups, FramesOfOneNameKeepTheirOwnLabels) {
    std::string images;
    std::string annotations;
    std::string list;
    for (Index i = 0; i < 54; ++i) {
        const std::string frame = fmt::format("camera{}/day{}/frame", i % 6, i / 6);
        photo("voc/JPEGImages/" + frame + ".jpg");
        photo("coco/images/" + frame + ".jpg");
        scratch.write("voc/Annotations/" + frame + ".xml", as_voc({{"cat", 0, 0, 2 + i, 9}}));
        list += frame + '\n';
        const char* comma = i > 0 ? "," : "";
        images += fmt::format(R"({}{{"id": {}, "file_name": "{}.jpg"}})", comma, i, frame);
        annotations += fmt::format(
            R"({}{{"image_id": {}, "category_id": 1, "bbox": [0, 0, {}, 9]}})", comma, i, 2 + i);
    }
    scratch.write("voc/ImageSets/Main/train.txt", list);
    scratch.write("coco/all.json", as_coco(images, R"({"id": 1, "name": "cat"})", annotations));
    for (const char* folder : {"voc", "coco"}) {
        const DataSet data = train_on(folder);
        ASSERT_TRUE(data.valid);
        std::set<Index> widths;
        for (const Samples* samples : {data.train.get(), data.valid.get()}) {
            for (Index i = 0; i < samples->size(); ++i) {
                const Index width = std::lround(60 * boxes_of(*samples, i).at(0).box.width);
                EXPECT_TRUE(
                    mentions(samples->file_of(i),
                             {fmt::format("camera{}/day{}/", (width - 2) % 6, (width - 2) / 6)}));
                widths.insert(width);
            }
        }
        EXPECT_EQ(widths.size(), 54);
    }
}

TEST_F(BoxMixups, CocosOlderSpellingsMatchItsNewerOnes) {
    const std::vector<std::string> older{"aeroplane",   "diningtable", "motorbike",
                                         "pottedplant", "sofa",        "tvmonitor"};
    const std::vector<std::string> newer{"tv",         "couch",        "potted plant",
                                         "motorcycle", "dining table", "airplane"};
    const std::vector<Index> reversed{5, 4, 3, 2, 1, 0};
    EXPECT_EQ(find_classes(older, newer), reversed);
    EXPECT_EQ(find_classes(newer, older), reversed);
    EXPECT_EQ(find_classes({"sofa", "couch"}, {"couch", "sofa"}), (std::vector<Index>{1, 0}));
    photo("a.jpg");
    scratch.write("a.xml", as_voc({{"sofa", 6, 4, 30, 20}}));
    options.names = {"coco.names", newer};
    EXPECT_EQ(boxes_of(*train_on("").train, 0).at(0).number, 1);
}

TEST_F(BoxMixups, NamesInAnotherUnicodeFormAreOneClass) {
    photo("a.jpg");
    scratch.write("a.xml",
                  as_voc({{"caf\u00e9 cat", 6, 4, 30, 20}, {"cafe\u0301\u00a0cat", 6, 4, 20, 20}}));
    EXPECT_EQ(train_on("").classes, 1);
}

TEST_F(BoxMixups, LabelsWithoutImagesAreCounted) {
    photo("images/a.jpg");
    scratch.write("labels/a.txt", row);
    scratch.write("labels/gone.txt", row);
    scratch.write("labels/classes.txt", "cat\n");
    train_on("");
    EXPECT_TRUE(mentions(warnings, {"no image for 1 file of labels", "gone.txt"}));
}

TEST_F(BoxMixups, NamesThatDifferOnlyInCaseAreReported) {
    photo("a.jpg");
    scratch.write("a.xml", as_voc({{"cat", 6, 4, 30, 20}, {"Cat", 6, 4, 20, 20}}));
    EXPECT_EQ(train_on("").classes, 2);
    EXPECT_TRUE(mentions(warnings, {R"("Cat" and "cat")"}));
}

TEST_F(BoxMixups, NamesFoundBesideTheCfgGiveWayToTheDatasInTraining) {
    photo("a.jpg");
    scratch.write("a.txt", row);
    scratch.write("obj.names", "cell\n");
    fix_classes(1);
    options.names = {"coco.names", {"person", "bicycle"}};
    EXPECT_EQ(train_on("").names.of(0), "cell");
    spec.names_path = "coco.names";  // as when the cfg asks for them
    EXPECT_EQ(train_on("").names.of(0), "person");
}

}  // namespace
}  // namespace dusknet

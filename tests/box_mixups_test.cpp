// Sets of boxes in which a file is missing, stray, or easily taken for another.

#include <fmt/format.h>

#include "support/box_sets.h"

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
    EXPECT_TRUE(mentions(warnings, {".txt labels for 1 of its 3 images"}));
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

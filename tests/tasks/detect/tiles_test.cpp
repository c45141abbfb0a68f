// test --tile, --classes and --labels.

#include "tasks/detect/tiles.h"

#include "base/files.h"
#include "predict/recognizer.h"
#include "support/spot_finder.h"

namespace dusknet {
namespace {

TEST(Tiles, CoverTheImageAndOverlapByAFifth) {
    EXPECT_EQ(cut_into_tiles({3, 90, 100}, {3, 100, 100}).size(), 1);
    for (Index width = 101; width < 500; width += 7) {
        const std::vector<Tile> tiles = cut_into_tiles({3, 60, width}, {3, 100, 100});
        EXPECT_EQ(tiles[0].columns.size(), width);
        EXPECT_EQ(tiles[1].columns.begin, 0);
        EXPECT_EQ(tiles.back().columns.end, width);
        for (size_t i = 2; i < tiles.size(); ++i) {
            EXPECT_EQ(tiles[i].columns.size(), 100);
            EXPECT_GE(tiles[i - 1].columns.end - tiles[i].columns.begin, 20);
        }
    }
}

/// The lefts and widths after merging, in an image whose tiles begin at 0 and 80 and are 100 wide.
/// Each list has what a tile found, as left and right in its own pixels.
Floats merged_across(const std::vector<Floats>& edges) {
    const Shape image{3, 100, 180};
    std::vector<std::vector<Detection>> found(1);
    for (const Floats& of_tile : edges) {
        found.emplace_back();
        for (size_t i = 0; i < of_tile.size(); i += 2) {
            found.back().push_back(
                {0, 0.9F, box_between(of_tile[i] / 100, 0.4F, of_tile[i + 1] / 100, 0.6F)});
        }
    }
    Floats merged;
    for (const Detection& one :
         merge_tiles(image, cut_into_tiles(image, {3, 100, 100}), found, 0.45F)) {
        merged.insert(merged.end(),
                      {std::round(180 * one.box.left()), std::round(180 * one.box.width)});
    }
    return merged;
}

TEST(Tiles, AnObjectIsListedOnce) {
    EXPECT_EQ(merged_across({{85, 95}, {5, 15}}), (Floats{85, 10}));           // whole in both
    EXPECT_EQ(merged_across({{90, 100}, {10, 50}}), (Floats{90, 40}));         // cut in one
    EXPECT_EQ(merged_across({{50, 100}, {0, 60}}), (Floats{50, 90}));          // cut in both
    EXPECT_EQ(merged_across({{60, 84}, {16, 40}}), (Floats{60, 24, 96, 24}));  // two neighbours
}

TEST_F(SpotFinder, TilesFindWhatIsTooSmallInTheWholeImage) {
    const std::string image = write_spot("large.png", {3, 128, 256}, 120, 232);
    EXPECT_TRUE(mentions(run_test({image}).out, {"nothing found"}));
    const std::string found = run_test({image, "--tile"}).out;
    EXPECT_TRUE(found.ends_with("left  232  top  120  width    8  height    8\n")) << found;
    EXPECT_EQ(std::count(found.begin(), found.end(), '\n'), 2);
}

TEST_F(SpotFinder, OnlyTheChosenClassesAreKept) {
    const std::string image = write_spot("green.png", {3, 32, 32}, 8, 16, 1);
    const std::string all = run_test({image}).out;
    ASSERT_TRUE(mentions(all, {"green  "}));
    for (const char* list : {"green", "1", "red, Green"}) {
        EXPECT_EQ(run_test({image, "--classes", list}).out, all);
    }
    EXPECT_EQ(run_test({image, "--classes", "green", "--classes", "red"}).out, all);
    EXPECT_TRUE(mentions(run_test({image, "--classes", "red"}).out, {"nothing found"}));
    EXPECT_TRUE(fails_with(run_test({image, "--classes", "gren"}), 1, {"\"gren\"", "green"}));
    EXPECT_TRUE(fails_with(run_test({image, "--classes", "2"}), 1, {"from 0 to 1"}));
}

TEST_F(SpotFinder, LabelsAreSavedAndCorrectionsAreKept) {
    write_spot("photos/a.png", {3, 32, 32}, 8, 16, 1);
    write_spot("photos/b.png", {3, 32, 32}, 8, 16, 2);
    const std::vector<std::string> label{scratch.path("photos"), "--labels",
                                         scratch.path("labels")};
    ASSERT_EQ(run_test(label).status, 0);
    EXPECT_EQ(read_file(scratch.path("labels/a.txt")), "1 0.6250 0.3750 0.2500 0.2500\n");
    EXPECT_EQ(read_file(scratch.path("labels/b.txt")), "");
    EXPECT_EQ(read_file(scratch.path("labels/classes.txt")), "red\ngreen\n");

    const std::string corrected = scratch.write("labels/a.txt", "0 0.5 0.5 1 1\n");
    EXPECT_TRUE(mentions(run_test(label).err, {"left the 2 already there"}));
    EXPECT_EQ(read_file(corrected), "0 0.5 0.5 1 1\n");

    scratch.write("labels/classes.txt", "green\nred\n");
    EXPECT_TRUE(fails_with(run_test(label), 1, {"classes.txt", "misread"}));
    write_spot("photos/more/a.png", {3, 32, 32}, 0, 0);
    EXPECT_TRUE(fails_with(run_test(label), 1, {"would both have the file a.txt"}));
}

}  // namespace
}  // namespace dusknet

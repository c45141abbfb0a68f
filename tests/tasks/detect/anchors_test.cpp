// Clustering a data set's boxes into anchors, and the commands that do it.

#include "tasks/detect/training/anchors.h"

#include <fmt/format.h>

#include "base/files.h"
#include "base/text.h"
#include "support/box_sets.h"

namespace dusknet {
namespace {

TEST(Anchors, AreTheMeansOfClustersFromSmallToLarge) {
    const std::vector<BoxSize> boxes{{100, 50}, {9, 10}, {20, 62}, {11, 10}, {104, 54}, {22, 58}};
    const std::vector<BoxSize> expected{{10, 10}, {21, 60}, {102, 52}};
    for (const std::uint64_t seed : {1, 2, 3}) {
        EXPECT_EQ(cluster_anchors(boxes, 3, seed), expected);
    }
    EXPECT_DOUBLE_EQ(mean_best_iou({{10, 10}, {40, 20}}, {{10, 20}, {40, 20}}), 0.75);
    EXPECT_EQ(cluster_anchors({{5, 5}, {5, 5}}, 2, 1), (std::vector<BoxSize>{{5, 5}, {5, 5}}));
}

struct AnchorCommands : BoxSetTest {
    const std::string data = scratch.write("obj.data", "classes=3\ntrain=list.txt\n");

    AnchorCommands() {
        photo("a.jpg");
        scratch.write("a.txt", "0 .5 .5 .5 .75\n2 .5 .5 .125 .25\n");
        scratch.write("list.txt", "a.jpg\n");
    }

    /// With a network of one class, whose input is 96x96 and whose grid is 3x3.
    Outcome anchors(const std::string& head, std::vector<std::string> more = {}) const {
        const std::string cfg = scratch.write_cfg(
            "a.cfg", "[net] width=96 height=96 channels=3 [convolutional] stride=32 " + head +
                         " classes=1 num=2");
        more.insert(more.begin(), {"anchors", cfg, "--data", data});
        return run_net(more);
    }
};

TEST_F(AnchorCommands, MeasureInTheInputsPixelsOrTheRegionsCells) {
    const std::string yolo = "filters=6 [yolo] mask=0 anchors=12,12,48,72";
    EXPECT_EQ(anchors(yolo).out,
              "anchors=12,24, 48,72\nMean best IoU: 100.0% with these, and 75.0% with the cfg's\n");
    EXPECT_TRUE(mentions(anchors(yolo, {"--set", "letter_box=1", "--json"}).out,
                         {R"({"anchors": [[12, 16], [48, 48]], "mean_iou": 1,)", R"("boxes": 2)"}));
    EXPECT_TRUE(anchors(yolo, {"--count", "1"}).out.starts_with("anchors=30,48\n"));
    EXPECT_TRUE(fails_with(anchors(yolo, {"--count", "3"}), 1, {"3 anchors", "only 2"}));
    EXPECT_TRUE(anchors("filters=12 [region] anchors=1,1,2,2")
                    .out.starts_with("anchors=0.38,0.75, 1.5,2.25\n"));
}

TEST_F(AnchorCommands, DarknetsLineWritesItsFiles) {
    const auto calculate = [&](const std::string& flags) {
        return run_shell(fmt::format("cd {} && {} detector calc_anchors obj.data {}",
                                     shell_word(scratch.folder()), net_program(), flags));
    };
    EXPECT_TRUE(mentions(calculate("-num_of_clusters 2 -width 416 -height 96").out,
                         {"avg IoU = 100.00 %", "anchors =  52, 24, 208, 72\n"}));
    EXPECT_EQ(read_file(scratch.path("anchors.txt")), " 52, 24, 208, 72");
    EXPECT_EQ(read_file(scratch.path("counters_per_class.txt")), "counters_per_class = 1, 0, 1");
    EXPECT_TRUE(mentions(calculate("-num_of_clusters 2 -width 13 -height 13").out,
                         {"1.6250,3.2500, 6.5000,9.7500"}));
    EXPECT_TRUE(fails_with(calculate("-width 416"), 2, {"-height"}));
}

}  // namespace
}  // namespace dusknet

// Rows of a box and keypoints are told from polygons, in sets like those that people make.

#include <fmt/ranges.h>

#include <cmath>
#include <numbers>

#include "base/random.h"
#include "support/box_sets.h"
#include "tasks/detect/training/formats/text_labels.h"

namespace dusknet {
namespace {

struct KeypointRows : BoxSetTest {
    /// Gives the numbers after the class, for an object in a box.
    using Row = std::function<std::vector<double>(const Box&, Random)>;

    /// Writes 30 objects whose sides are about `side`, and counts those that are read as the box in
    /// their first four numbers.
    Index count_boxes(float side, float spread, const Row& row_of) {
        std::string text;
        for (Index i = 0; i < 30; ++i) {
            const Random draw = Random{7}.stream(i);
            const float width = side * draw.factor(1.3F, 0);
            const float height = side * draw.factor(1.3F, 1);
            const Box box{0.5F + spread * (1 - width) * (draw.uniform(2) - 0.5F),
                          0.5F + spread * (1 - height) * (draw.uniform(3) - 0.5F), width, height};
            const std::vector<double> row = row_of(box, draw.stream(4));
            text += fmt::format("0 {:f}\n", fmt::join(row, " "));
        }
        return std::ranges::count(read_box_labels(scratch.write("a.txt", text)), false,
                                  &Annotation::surrounds_shape);
    }

    /// For small and large objects, which lie anywhere or near the middle.
    void expect_boxes(Index expected, const Row& row_of) {
        for (const float side : {0.05F, 0.2F, 0.45F, 0.7F}) {
            for (const float spread : {0.2F, 1.0F}) {
                EXPECT_EQ(count_boxes(side, spread, row_of), expected) << side << " " << spread;
            }
        }
    }

    std::string read(const std::string& rows) {
        photo("a.jpg");
        scratch.write("a.txt", rows);
        return describe_boxes(*train_on("").train, {});
    }
};

TEST_F(KeypointRows, KeypointsGiveTheirBox) {
    for (const Index count : {2, 4, 5, 17, 21, 68}) {
        for (const Index visible : {-1, 1, 2}) {  // -1 for points without a visibility
            SCOPED_TRACE(fmt::format("{} points, {}", count, visible));
            expect_boxes(30, [&](const Box& box, Random draw) {
                std::vector<double> row{box.x, box.y, box.width, box.height};
                for (Index i = 0; i < count; ++i) {
                    const float shown = draw.below(8, 3 * i) > 0 ? 1 : 0;
                    row.push_back(shown * (box.left() + box.width * draw.uniform(3 * i + 1)));
                    row.push_back(shown * (box.top() + box.height * draw.uniform(3 * i + 2)));
                    row.insert(row.end(), visible < 0 ? 0 : 1, shown * static_cast<float>(visible));
                }
                return row;
            });
        }
    }
}

TEST_F(KeypointRows, TwoEyesInAFaceGiveItsBox) {
    expect_boxes(30, [](const Box& box, Random /*draw*/) {
        const double eyes = box.y - 0.15 * box.height;
        return std::vector<double>{box.x,
                                   box.y,
                                   box.width,
                                   box.height,
                                   box.x - 0.2 * box.width,
                                   eyes,
                                   box.x + 0.2 * box.width,
                                   eyes};
    });
}

TEST_F(KeypointRows, WhatAModelSavesAfterARowIsNoPoint) {
    EXPECT_TRUE(mentions(error_of([&] { read("0 .5 .5 .3 .2 0.93 7"); }), {"a.txt:1", "track"}));
    EXPECT_TRUE(mentions(error_of([&] { read("0 .3 .4 .5 .4 .7 .4 .7 .6 .5 .6 .3 .6 0.91"); }),
                         {"a.txt:1"}));
}

TEST_F(KeypointRows, PolygonsStayPolygons) {
    for (const Index corners : {0, 3, 4, 5, 8, 19, 40}) {  // 0 for any number
        for (const float roughness : {0.0F, 0.5F}) {       // four smooth corners are a turned box
            SCOPED_TRACE(fmt::format("{} corners, {}", corners, roughness));
            expect_boxes(0, [&](const Box& box, Random draw) {
                const Index count = corners > 0 ? corners : 3 + draw.below(30, 0);
                std::vector<double> row;
                for (Index i = 0; i < count; ++i) {
                    const double share = static_cast<double>(i) / static_cast<double>(count);
                    const double angle = 2 * std::numbers::pi * (draw.uniform(1) + share);
                    const double radius = (1 - roughness * draw.uniform(2 + i)) / 2;
                    row.push_back(box.x + box.width * radius * std::cos(angle));
                    row.push_back(box.y + box.height * radius * std::sin(angle));
                }
                return row;
            });
        }
    }
}

TEST_F(KeypointRows, EachKindOfRowMayLieAmongTheOthers) {
    EXPECT_EQ(read("0 .5 .5 .3 .2 .4 .45 .6 .55\n1 .1 .5 .3 .1 .2 .9\n2 .5 .5 .5 .5 .5 .5 0.93"),
              "a: 0 21 16 39 24; 1 6 4 18 36; 2 15 10 45 30\n");
    EXPECT_EQ(labels_of(*train_on("").train).unused.at(1).task, "keypoints");
}

TEST_F(KeypointRows, KptShapeLeavesNoDoubt) {
    const std::string row = "0 .5 .5 .5 .25 .9 .9";
    EXPECT_EQ(read(row), "a: 0 30 10 54 36\n");
    scratch.write("data.yaml", "train: .\nkpt_shape: [1, 2]");
    EXPECT_EQ(read(row), "a: 0 15 15 45 25\n");
}

}  // namespace
}  // namespace dusknet

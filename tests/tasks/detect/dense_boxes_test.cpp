// Suppression, tiles and matching look only at nearby boxes. Each must agree with a plain twin that
// compares every pair.

#include <cmath>

#include "base/random.h"
#include "predict/recognizer.h"
#include "support/testing.h"
#include "tasks/detect/box_grid.h"
#include "tasks/detect/detection.h"
#include "tasks/detect/tiles.h"
#include "tasks/detect/training/metrics/matching.h"

namespace dusknet {
namespace {

/// Of three classes, with sides from a thousandth to twice the image's. Most are changed copies of
/// earlier ones, and some have no area or tie in probability.
std::vector<Detection> scattered_detections(Index count, Random random) {
    std::vector<Detection> all;
    for (Index i = 0; i < count; ++i) {
        const Random draw = random.stream(i);
        const float side = std::exp2(-9 * draw.uniform(0));
        Box box{1.2F * draw.uniform(1) - 0.1F, 1.2F * draw.uniform(2) - 0.1F,
                side * draw.factor(2, 3), i % 50 == 0 ? 0 : side * draw.factor(2, 4)};
        if (i > 0 && draw.below(3, 5) > 0) {
            const Box old = all[draw.below(i, 6)].box;
            const float change = std::exp2(-6 * draw.uniform(0));
            box = {old.x + change * old.width * (draw.uniform(1) - 0.5F),
                   old.y + change * old.height * (draw.uniform(2) - 0.5F),
                   old.width * draw.factor(1 + change, 3), old.height * draw.factor(1 + change, 4)};
        }
        all.push_back({draw.below(3, 7), static_cast<float>(draw.below(500, 8)) / 500, box});
    }
    return all;
}

Floats every_field_of(const std::vector<Detection>& detections) {
    Floats fields;
    for (const auto& [number, probability, box, figure, cell, track] : detections) {
        fields.insert(fields.end(), {static_cast<float>(number), probability, box.x, box.y,
                                     box.width, box.height});
    }
    return fields;
}

std::vector<Detection> likeliest_first(std::vector<Detection> detections) {
    std::ranges::stable_sort(detections, std::greater(), &Detection::probability);
    return detections;
}

TEST(DenseBoxes, SuppressionAgreesWithComparingEveryPair) {
    const std::vector<Detection> found = scattered_detections(2000, {1});
    for (const float limit : {0.0F, 0.01F, 0.2F, 0.45F, 0.7F, 0.95F}) {
        std::vector<Detection> kept;
        for (const Detection& one : likeliest_first(found)) {
            if (std::ranges::none_of(kept, [&](const Detection& rival) {
                    return rival.number == one.number &&
                           intersection_over_union(rival.box, one.box) > limit;
                })) {
                kept.push_back(one);
            }
        }
        EXPECT_LT(kept.size(), found.size());
        EXPECT_EQ(every_field_of(suppress_overlaps(found, {}, limit)), every_field_of(kept));
    }
    EXPECT_EQ(suppress_overlaps(found, {}, 1).size(), found.size());
    EXPECT_EQ(suppress_overlaps(found, {}, 1, 7).size(), 7);
}

TEST(DenseBoxes, ASearchLooksAtAsFewBoxesAmongManyAsAmongFew) {
    for (const Index rows : {20, 200}) {
        const float side = 1 / static_cast<float>(rows);
        BoxGrid grid(0.45);
        for (Index i = 0; i < rows * rows; ++i) {
            const Index row = i / rows;
            grid.add(i, {side * static_cast<float>(i % rows), side * static_cast<float>(row), side,
                         side});
        }
        EXPECT_LE(grid.near({0.5F, 0.5F, side, side}).size(), 16);
        EXPECT_EQ(grid.near({0.5F, 0.5F, 1, 1}).size(), 0);
    }
}

TEST(DenseBoxes, MatchingAgreesWithComparingEveryPair) {
    const std::vector<Detection> found = scattered_detections(1500, {2});
    std::vector<LabelledBox> labels;
    for (size_t i = 0; i < found.size(); i += 3) {
        labels.insert(labels.end(), 1 + i % 2, {found[i].number, found[i].box});  // some tie
    }
    for (const double least : {0.0, 0.5, 0.9}) {
        const std::vector<BoxMatch> matches = match_as_darknet(found, labels, least);
        std::vector<bool> claimed(labels.size());
        for (size_t i = 0; i < found.size(); ++i) {
            Floats ious;
            for (const LabelledBox& label : labels) {
                const bool is_of_class = label.number == found[i].number;
                ious.push_back(is_of_class ? intersection_over_union(found[i].box, label.box) : 0);
            }
            const Index best = std::ranges::max_element(ious) - ious.begin();
            const bool is_right = ious[best] > least && !claimed[best];
            ASSERT_EQ(matches[i].verdict == Verdict::true_positive, is_right) << i;
            if (is_right) {
                EXPECT_EQ(matches[i].label, best);
                claimed[best] = true;
            }
        }
    }
}

/// A detection in the whole image, with what its tile shows of that.
struct TileFind {
    Detection found;
    size_t tile;
    Box seen;
    bool is_cut;
};

std::vector<TileFind> finds_in_image(const Shape& image, const std::vector<Tile>& tiles,
                                     const std::vector<std::vector<Detection>>& found) {
    std::vector<TileFind> finds;
    for (size_t i = 0; i < tiles.size(); ++i) {
        // Alone, a detection is only taken from its tile to the image.
        const auto in_image = [&](const Detection& one) {
            return merge_tiles(image, {tiles[i]}, {{one}}, 0)[0];
        };
        const auto [rows, columns] = tiles[i];
        for (const Detection& one : found[i]) {
            const bool is_cut = (columns.begin > 0 && one.box.left() < 0.02F) ||
                                (rows.begin > 0 && one.box.top() < 0.02F) ||
                                (columns.end < image.width && one.box.right() > 0.98F) ||
                                (rows.end < image.height && one.box.bottom() > 0.98F);
            finds.push_back({in_image(one), i, in_image({0, 1, {0.5F, 0.5F, 1, 1}}).box, is_cut});
        }
    }
    std::ranges::stable_sort(finds, {}, [](const TileFind& one) {
        return std::pair(one.is_cut, -one.found.probability);
    });
    return finds;
}

std::vector<Detection> merge_every_pair(const std::vector<TileFind>& finds, float limit) {
    std::vector<TileFind> kept;
    for (TileFind one : finds) {
        const auto is_same = [&](const TileFind& other) {
            const Box both = shared_area(one.seen, other.seen);
            return one.found.number == other.found.number && one.tile != other.tile &&
                   intersection_over_union(shared_area(one.found.box, both),
                                           shared_area(other.found.box, both)) > limit;
        };
        auto same = std::ranges::find_if(kept, is_same);
        for (; same != kept.end() && same->is_cut; same = std::ranges::find_if(kept, is_same)) {
            one.found.probability = std::max(one.found.probability, same->found.probability);
            one.found.box = hull_of(one.found.box, same->found.box);
            one.seen = hull_of(one.seen, same->seen);
            kept.erase(same);
        }
        if (same == kept.end()) {
            kept.push_back(one);
        }
    }
    std::vector<Detection> merged(kept.size());
    std::ranges::transform(kept, merged.begin(), &TileFind::found);
    return likeliest_first(merged);
}

TEST(DenseBoxes, TilesMergeAsWhenEveryPairIsCompared) {
    const Shape image{3, 256, 512};  // powers of two, so that the tiles' edges are exact
    const std::vector<Tile> tiles = cut_into_tiles(image, {3, 64, 64});
    std::vector<std::vector<Detection>> found(tiles.size());
    for (Index i = 0; i < std::ssize(tiles); ++i) {
        found[i] = scattered_detections(25, Random{3}.stream(i));
    }
    const std::vector<TileFind> finds = finds_in_image(image, tiles, found);
    for (const float limit : {0.0F, 0.2F, 0.45F, 0.8F}) {
        const std::vector<Detection> expected = merge_every_pair(finds, limit);
        EXPECT_LT(expected.size(), finds.size());
        EXPECT_EQ(every_field_of(merge_tiles(image, tiles, found, limit)),
                  every_field_of(expected));
    }
}

}  // namespace
}  // namespace dusknet

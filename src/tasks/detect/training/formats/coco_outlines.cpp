// The "segmentation" of one of COCO's annotations.

#include "base/fail.h"
#include "tasks/detect/training/formats/coco.h"
#include "tasks/detect/training/formats/shapes.h"

namespace dusknet {
namespace {

/// Each count is in groups of five bits, lowest first, as characters from '0'. A sixth bit says
/// that more follow. From the fourth on, a count is given as its difference from the one two before
/// it.
std::vector<Index> unpack_run_lengths(std::string_view text) {
    constexpr int most_bits = 35;
    std::vector<Index> counts;
    Index count = 0;
    int bits = 0;
    for (const char letter : text) {
        const Index group = letter - '0';
        if (group < 0 || group > 63 || bits == most_bits) {
            fail("the counts of its segmentation are damaged");
        }
        count += (group & 31) << bits;
        bits += 5;
        if (group < 32) {
            count -= group >= 16 ? Index{1} << bits : 0;
            counts.push_back(count + (counts.size() > 2 ? counts[counts.size() - 2] : 0));
            count = bits = 0;
        }
    }
    return counts;
}

/// The runs go down the columns, and take turns between background and object. Each run's part of a
/// column becomes a rectangle.
std::vector<Polygon> outline_runs(const Json& coded) {
    constexpr Index longest_side = 100'000;
    const std::vector<Json> size = coded.field("size").items();
    const Index height = size.size() == 2 ? parse_side(size[0].as_word(), "its height") : 0;
    const Index width = size.size() == 2 ? parse_side(size[1].as_word(), "its width") : 0;
    const Json listed = coded.field("counts");
    const std::vector<Index> counts =
        listed.is_list()
            ? transformed(listed.items(),
                          [](const Json& one) { return parse_side(one.as_word(), "a count"); })
            : unpack_run_lengths(listed.as_string());
    std::vector<Polygon> strips;
    Index place = 0;
    for (size_t i = 0; i < counts.size(); ++i) {
        const Index end = place + counts[i];
        if (counts[i] < 0 || end > height * width || width > longest_side) {
            fail("the counts of its segmentation do not fit its size");
        }
        for (; i % 2 == 1 && place < end; place = round_up(place + 1, height)) {
            const Index column = place / height;
            const auto left = static_cast<float>(column);
            const auto top = static_cast<float>(place % height);
            const auto bottom = static_cast<float>(std::min(end - column * height, height));
            strips.push_back({{left, top}, {left + 1, top}, {left + 1, bottom}, {left, bottom}});
        }
        place = end;
    }
    return strips;
}

}  // namespace

std::vector<Polygon> read_coco_outline(const Json& segmentation) {
    if (!segmentation.is_list()) {
        return segmentation.has("counts") ? outline_runs(segmentation) : std::vector<Polygon>{};
    }
    return transformed(segmentation.items(), [](const Json& polygon) {
        const std::vector<Json> numbers = polygon.items();
        if (numbers.size() % 2 != 0) {
            fail("a polygon has {} numbers, but each corner needs an x and a y", numbers.size());
        }
        std::vector<LabelPoint> corners;
        for (size_t i = 0; i < numbers.size(); i += 2) {
            corners.push_back({parse_pixels(numbers[i].as_word(), "a corner's x"),
                               parse_pixels(numbers[i + 1].as_word(), "a corner's y")});
        }
        return polygon_of(corners);
    });
}

}  // namespace dusknet

// The "segmentation" and the "keypoints" of COCO's annotations.

#include "base/fail.h"
#include "base/text.h"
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

/// The runs go down the columns, and take turns between background and object.
Silhouette outline_runs(const Json& coded) {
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
    std::vector<Silhouette::Crossing> crossings;
    Index place = 0;
    for (size_t i = 0; i < counts.size(); ++i) {
        const Index end = place + counts[i];
        if (counts[i] < 0 || end > height * width || std::max(width, height) > longest_side) {
            fail("the counts of its segmentation do not fit its size");
        }
        for (; i % 2 == 1 && place < end; place = round_up(place + 1, height)) {
            const Index column = place / height;
            crossings.push_back({place % height, column});
            crossings.push_back({std::min(end - column * height, height), column});
        }
        place = end;
    }
    return Silhouette::of_crossings(std::move(crossings));
}

}  // namespace

void read_coco_outline(const Json& segmentation, Annotation& object) {
    if (segmentation.has("counts")) {
        object.pixels = outline_runs(segmentation);
        object.polygons.clear();
    }
    if (!segmentation.is_list() || segmentation.items().empty()) {
        return;
    }
    object.polygons = transformed(segmentation.items(), [](const Json& polygon) {
        const std::vector<Json> numbers = polygon.items();
        if (numbers.size() % 2 != 0) {
            fail("a polygon has {} numbers, but each corner needs an x and a y", numbers.size());
        }
        std::vector<Vertex> corners;
        for (size_t i = 0; i < numbers.size(); i += 2) {
            corners.push_back({parse_pixels(numbers[i].as_word(), "a corner's x"),
                               parse_pixels(numbers[i + 1].as_word(), "a corner's y")});
        }
        return corners;
    });
}

void read_coco_keypoints(const Json& annotation, Annotation& object) {
    const std::vector<double> numbers = transformed(
        annotation.field("keypoints").items(),
        [](const Json& one) { return parse_pixels(one.as_word(), "a value of keypoints"); });
    if (numbers.size() % 3 != 0) {
        fail("keypoints has {} numbers, but each needs an x, a y and a visibility", numbers.size());
    }
    for (size_t i = 0; i < numbers.size(); i += 3) {
        object.keypoints.push_back({{numbers[i], numbers[i + 1]}, numbers[i + 2] > 0});
    }
    object.area = parse_finite(word_or_nothing(annotation, "area")).value_or(0);
}

/// COCO's skeleton counts from 1, but some tools count from 0.
KeypointSet read_coco_keypoint_set(const Json& category) {
    KeypointSet set{.names = transformed(category.field("keypoints").items(), &Json::as_word)};
    std::vector<Index>& bones = set.skeleton.bones;
    if (category.has("skeleton")) {
        for (const Json& line : category.field("skeleton").items()) {
            for (const Json& end : line.items()) {
                bones.push_back(parse_integer(end.as_word()).value_or(-1));
            }
        }
    }
    if (!contains(bones, 0)) {
        bones = transformed(bones, [](Index end) { return std::max<Index>(end, 0) - 1; });
    }
    return set;
}

}  // namespace dusknet

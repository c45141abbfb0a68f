#include "tasks/detect/training/anchors.h"

#include <numeric>

#include "base/lists.h"
#include "base/random.h"
#include "image/resize.h"
#include "tasks/detect/training/box_labels.h"

namespace dusknet {
namespace {

using BoxSizes = std::vector<BoxSize>;

double centred_iou(const BoxSize& a, const BoxSize& b) {
    const double shared = std::min(a.width, b.width) * std::min(a.height, b.height);
    return shared / (a.width * a.height + b.width * b.height - shared);
}

Index best_anchor(const BoxSize& box, const BoxSizes& anchors) {
    Index best = 0;
    double best_iou = 0;
    for (Index i = 0; i < std::ssize(anchors); ++i) {
        if (const double iou = centred_iou(box, anchors[i]); iou > best_iou) {
            best = i;
            best_iou = iou;
        }
    }
    return best;
}

/// k-means++: the further a box is from the anchors so far, the likelier it is to be the next.
BoxSizes spread_anchors(const BoxSizes& boxes, Index count, Random random) {
    BoxSizes anchors;
    std::vector<double> weights(boxes.size(), 1);
    std::vector<double> sums(boxes.size());
    while (std::ssize(anchors) < count) {
        std::partial_sum(weights.begin(), weights.end(), sums.begin());
        const double drawn = random.uniform(std::ssize(anchors)) * sums.back();
        anchors.push_back(
            boxes[std::upper_bound(sums.begin(), sums.end() - 1, drawn) - sums.begin()]);
        for (size_t i = 0; i < boxes.size(); ++i) {
            const double distance = 1 - centred_iou(boxes[i], anchors.back());
            weights[i] = std::min(weights[i], distance * distance);
        }
    }
    return anchors;
}

/// Each anchor becomes the mean of the boxes that it suits best.
BoxSizes move_to_means(const BoxSizes& boxes, BoxSizes anchors) {
    BoxSizes sums(anchors.size());
    std::vector<double> counts(anchors.size());
    for (const BoxSize& box : boxes) {
        const Index best = best_anchor(box, anchors);
        sums[best].width += box.width;
        sums[best].height += box.height;
        ++counts[best];
    }
    for (size_t i = 0; i < anchors.size(); ++i) {
        if (counts[i] > 0) {
            anchors[i] = {sums[i].width / counts[i], sums[i].height / counts[i]};
        }
    }
    return anchors;
}

BoxSizes settle_anchors(const BoxSizes& boxes, BoxSizes anchors) {
    constexpr Index most_rounds = 300;
    for (Index round = 0; round < most_rounds; ++round) {
        BoxSizes moved = move_to_means(boxes, anchors);
        if (moved == anchors) {
            break;
        }
        anchors = std::move(moved);
    }
    return anchors;
}

/// More than these would take longer, and hardly move the anchors.
BoxSizes enough_of(const BoxSizes& boxes, Random random) {
    constexpr Index enough = 50'000;
    if (std::ssize(boxes) <= enough) {
        return boxes;
    }
    BoxSizes drawn(enough);
    for (Index i = 0; i < enough; ++i) {
        drawn[i] = boxes[random.below(std::ssize(boxes), i)];
    }
    return drawn;
}

}  // namespace

std::vector<BoxSize> box_sizes(const Samples& samples, const InputSpec& input) {
    BoxSizes sizes;
    for (Index i = 0; i < samples.size(); ++i) {
        const Shape fitted = resized_shape(samples.image_shape(i), input.shape, input.resize);
        for (const LabelledBox& object : boxes_of(samples, i)) {
            if (!object.difficult) {
                sizes.push_back({object.box.width * static_cast<double>(fitted.width),
                                 object.box.height * static_cast<double>(fitted.height)});
            }
        }
    }
    return sizes;
}

std::vector<BoxSize> cluster_anchors(const BoxSizes& boxes, Index count, std::uint64_t seed) {
    constexpr Index starts = 8;  // k-means finds only a local best
    const Random random{seed};
    const BoxSizes taken = enough_of(boxes, random.stream(starts));
    BoxSizes best;
    double best_iou = -1;
    for (Index start = 0; start < starts; ++start) {
        BoxSizes anchors =
            settle_anchors(taken, spread_anchors(taken, count, random.stream(start)));
        if (const double iou = mean_best_iou(taken, anchors); iou > best_iou) {
            best = std::move(anchors);
            best_iou = iou;
        }
    }
    std::ranges::stable_sort(best, {}, [](const BoxSize& one) { return one.width * one.height; });
    return best;
}

double mean_best_iou(const BoxSizes& boxes, const BoxSizes& anchors) {
    const double sum = sum_of(boxes, [&](const BoxSize& box) {
        return centred_iou(box, anchors[best_anchor(box, anchors)]);
    });
    return sum / static_cast<double>(boxes.size());
}

}  // namespace dusknet

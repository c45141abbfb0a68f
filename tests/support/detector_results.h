#pragma once

// For scoring boxes that a test makes up.

#include <fmt/format.h>

#include "support/testing.h"
#include "tasks/detect/training/box_labels.h"
#include "tasks/detect/training/metrics/average_precision.h"

namespace dusknet {

/// From pixels of an image of 128 by 128, whose fractions a float holds exactly.
inline Box box_at(Index left, Index top, Index width, Index height) {
    const auto fraction = [](Index halves) {
        return static_cast<float>(halves) / 256;
    };
    return {fraction(2 * left + width), fraction(2 * top + height), fraction(2 * width),
            fraction(2 * height)};
}

/// Samples that have a file's name and boxes, but no input.
class LabelledFiles final : public Samples {
public:
    LabelledFiles() = default;

    LabelledFiles(std::vector<std::string> paths, std::vector<std::vector<LabelledBox>> boxes)
        : paths_(std::move(paths)) {
        targets = std::make_shared<BoxLabels>(std::move(boxes));
    }

    Index size() const override {
        return std::ssize(paths_);
    }

    void read(Index /*sample*/, float* /*input*/) const override {}

    Shape image_shape(Index /*sample*/) const override {
        return {3, 128, 128};
    }

    std::string file_of(Index sample) const override {
        return paths_[sample];
    }

private:
    std::vector<std::string> paths_;
};

/// A metric that has seen no images yet, with what it refers to.
struct DetectorResults {
    Architecture detector;
    LabelledFiles no_samples;
    AveragePrecision metric;

    explicit DetectorResults(Index classes, const DetectionRules& rules = {})
        : detector(architecture_of(
              fmt::format("[net] width=1 height=1 channels={} [yolo] anchors=1,1 classes={}",
                          classes + 5, classes))),
          metric({detector, no_samples, rules}) {}
};

}  // namespace dusknet

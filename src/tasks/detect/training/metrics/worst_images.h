#pragma once

#include "data/samples.h"
#include "spec/class_names.h"
#include "tasks/detect/training/metrics/matching.h"
#include "tasks/training/finding.h"

namespace dusknet {

/// An image's objects and its detections above a threshold, sorted by how they fared.
struct ScoredImage {
    Index sample;
    std::vector<LabelledBox> found{};
    std::vector<LabelledBox> missed{};
    std::vector<Detection> true_positives{};
    std::vector<Detection> false_positives{};

    Index mistakes() const {
        return std::ssize(missed) + std::ssize(false_positives);
    }
};

/// Keeps the few images that have the most mistakes.
class WorstImages {
public:
    explicit WorstImages(double threshold) : threshold_(threshold) {}

    /// There is a match for each detection.
    void add(Index sample, const std::vector<Detection>& detections,
             const std::vector<BoxMatch>& matches, const std::vector<LabelledBox>& labels);

    /// The probability above which detections count.
    double threshold() const {
        return threshold_;
    }

    /// The worst first, and the earlier of two that tie. Each has a mistake.
    const std::vector<ScoredImage>& images() const {
        return images_;
    }

    /// Of all images. Those that have been kept are illustrated.
    Findings mistakes(const Samples& samples, const ClassNames& names, Index most) const;

private:
    struct Counts {
        Index sample;
        Index missed;
        Index false_positives;
    };

    double threshold_;
    std::vector<Counts> counts_;
    std::vector<ScoredImage> images_;
};

/// Paints its true and found boxes on its photo, which may be of any size.
Canvas with_verdicts(Canvas photo, const ScoredImage& image, const Samples& samples,
                     const ClassNames& names);

/// Saves the images side by side with their true and found boxes, as save_image() does. Throws if
/// that would replace one of the samples' files.
void save_worst_picture(const WorstImages& worst, const Samples& samples, const ClassNames& names,
                        const std::string& path);

}  // namespace dusknet

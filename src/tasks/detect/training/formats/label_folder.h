#pragma once

#include "tasks/training/task_training.h"

namespace dusknet {

/// A label file with each box once, under its likeliest class. The likeliest must come first.
/// Given the image's size, those with figures get their own kind of row.
std::string darknet_labels(const std::vector<Detection>& detections,
                           const std::optional<Shape>& image = {});

/// A folder of Darknet's label files, for a person to correct in a labelling tool. A file that is
/// already there may hold such corrections, so only force replaces it.
class LabelFolder final : public LabelWriter {
public:
    /// Makes the folder, and its classes.txt. Throws if the folder's labels have other classes, or
    /// if those of the `images` would clash with each other, or hide a data set's own.
    LabelFolder(std::string folder, const std::vector<std::string>& images, const ClassNames& names,
                Index classes, const OutputGuard& guard);

    /// Saves the boxes, cut at the image's edges, under the name of the image's file.
    void save(const std::string& image, const Result& result) override;
    std::string summary() const override;

private:
    std::string path_for(const std::string& image) const;

    std::string folder_;
    bool replaces_;
    Index saved_ = 0;
    Index left_ = 0;
};

}  // namespace dusknet

#pragma once

#include "base/output_guard.h"
#include "spec/class_names.h"
#include "tasks/detect/detection.h"

namespace dusknet {

/// A label file with each box once, under its likeliest class. The likeliest must come first.
std::string darknet_labels(const std::vector<Detection>& detections);

/// A folder of Darknet's label files, for a person to correct in a labelling tool. A file that is
/// already there may hold such corrections, so only force replaces it.
class LabelFolder {
public:
    /// Makes the folder, and its classes.txt. Throws if the folder's labels have other classes, or
    /// if those of the `images` would clash with each other, or hide a data set's own.
    LabelFolder(std::string folder, const std::vector<std::string>& images, const ClassNames& names,
                Index classes, const OutputGuard& guard);

    /// Saves the boxes, cut at the image's edges, under the name of the image's file.
    void save(const std::string& image, std::vector<Detection> detections);

    /// Saves the image too, as NAME.jpg.
    void save_with_image(const std::string& name, const ImageView& image,
                         const std::vector<Detection>& detections);

    /// "Saved 3 label files in labels, and left 2 that were already there"
    std::string summary() const;

private:
    std::string path_for(const std::string& image) const;

    std::string folder_;
    bool replaces_;
    Index saved_ = 0;
    Index left_ = 0;
};

}  // namespace dusknet

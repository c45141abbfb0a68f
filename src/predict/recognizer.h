#pragma once

#include <span>
#include <variant>

#include "image/image.h"
#include "network/predictor.h"
#include "predict/detection.h"
#include "predict/ranking.h"

namespace dusknet {

/// Which results to keep.
struct Selection {
    std::optional<Index> top{};         // by default, 5 classes or all boxes
    std::optional<double> threshold{};  // by default, 0 for classes and 0.25 for boxes
    double overlap = 0.45;              // the limit of non-maximum suppression
    bool is_tiled = false;              // whether a detector looks at the image's tiles too
};

/// What a network finds in an image. Both lists are in falling order of probability.
struct Findings {
    Shape image;
    std::vector<Prediction> predictions;  // a classifier's
    std::vector<Detection> detections;    // a detector's
    std::string error;                    // if this is not empty, nothing else is set
};

/// An image that is still to be decoded, or its pixels.
using ImageSource = std::variant<ImageFile, ImageView>;

/// Takes images through a classifier or a detector whose plan is for inference.
class Recognizer {
public:
    Recognizer(Plan& plan, const Selection& selection);

    void select(const Selection& selection) {
        selection_ = selection;
    }

    /// Decodes files in parallel and runs them in batches, a group at a time. It calls visit(the
    /// number of the group's first file, its findings). A bad file does not stop the others.
    void for_each_group(std::span<const std::string> paths,
                        const std::function<void(Index, const std::vector<Findings>&)>& visit);

    /// For pixels in memory, with channels that fit_image() can convert. It throws its errors.
    Findings recognize(const ImageView& image);

    /// The same for several images, in batches.
    std::vector<Findings> recognize_all(std::span<const ImageView> images);

    /// The same for one file.
    Findings recognize_file(const ImageFile& file);

    /// The same for any mixture, in batches and without tiles. Files are decoded in parallel.
    std::vector<Findings> recognize_mixed(std::span<const ImageSource> images);

private:
    /// Throws if the network cannot take images.
    const InputSpec& image_input() const;

    std::vector<Findings> recognize_files(std::span<const std::string> paths);

    /// Each as a whole, whatever the selection.
    std::vector<Findings> run_images(std::span<const ImageView> images);

    Findings run_tiles(const ImageView& image);

    /// Runs the one sample that is in the predictor's input, which came from an image of that
    /// shape.
    Findings run_one(const Shape& image);

    /// Runs the samples that are in the predictor's input, and fills in their findings.
    void run_batch(std::span<Findings* const> batch);

    void keep_top(std::vector<Detection>& detections) const;
    void classify(const float* outputs, Findings& findings) const;
    void detect(std::vector<const float*> outputs, Index sample, Findings& findings) const;

    Plan& plan_;
    Predictor predictor_;
    Selection selection_;
    std::vector<float> fitted_;  // the inputs of a group
};

}  // namespace dusknet

#pragma once

#include <span>
#include <variant>

#include "network/predictor.h"
#include "tasks/task.h"

namespace dusknet {

/// What has come of one image: a result, or else an error.
struct ImageResult {
    Shape image;
    SharedResult result;
    std::string error;
};

/// An image that is still to be decoded, or its pixels.
using ImageSource = std::variant<ImageFile, ImageView>;

/// Takes images through a plan for inference, and has the model's task decode its outputs.
class Recognizer {
public:
    Recognizer(Plan& plan, const Selection& selection);

    void select(const Selection& selection) {
        selection_ = selection;
    }

    /// Decodes files in parallel and runs them in batches, a group at a time. It calls visit(the
    /// number of the group's first file, its outcome). A bad file does not stop the others.
    void for_each_group(std::span<const std::string> paths,
                        const std::function<void(Index, const std::vector<ImageResult>&)>& visit);

    /// For pixels in memory, with channels that fit_image() can convert. It throws its errors.
    ImageResult recognize(const ImageView& image);

    /// The same for several images, in batches.
    std::vector<ImageResult> recognize_all(std::span<const ImageView> images);

    /// The same for one file.
    ImageResult recognize_file(const ImageFile& file);

    /// The same for any mixture, in batches and without tiles. Files are decoded in parallel.
    std::vector<ImageResult> recognize_mixed(std::span<const ImageSource> images);

private:
    /// Throws if the network cannot take images.
    const InputSpec& image_input() const;

    std::vector<ImageResult> recognize_files(std::span<const std::string> paths);

    /// Each as a whole, whatever the selection.
    std::vector<ImageResult> run_images(std::span<const ImageView> images);

    ImageResult run_tiles(const ImageView& image);

    /// Runs the one sample that is in the predictor's input, which came from an image of that
    /// shape.
    ImageResult run_one(const Shape& image);

    /// Runs the samples that are in the predictor's input, and fills in their outcomes.
    void run_batch(std::span<ImageResult* const> batch);

    Plan& plan_;
    Predictor predictor_;
    const Task& task_;
    Selection selection_;
    std::vector<float> fitted_;  // the inputs of a group
};

}  // namespace dusknet

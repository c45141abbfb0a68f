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

/// Takes images, or their tiles, through a model, and has its task decode the outputs. It keeps its
/// plans from one call to the next.
class Recognizer {
public:
    struct Inference {
        Plan plan;
        Predictor predictor{plan};

        std::vector<float> fitted{};  // the inputs of a group that is larger than a batch

        Inference(Model& model, const PlanOptions& options) : plan(model, options) {}
        explicit Inference(Plan* original) : plan(original) {}
    };

    explicit Recognizer(Model& model) : model_(model), task_(task_of(model)) {}

    /// Has another task than the model's own decode the output of one layer.
    Recognizer(Model& model, const Task& task, std::optional<Index> last_layer)
        : model_(model), task_(task), last_layer_(last_layer) {}

    const Task& task() const {
        return task_;
    }

    const std::optional<Index>& last_layer() const {
        return last_layer_;
    }

    Model& model() const {
        return model_;
    }

    /// Set it if the process will end after one job. One image then takes less time and memory.
    bool is_for_one_job = false;

    /// Chooses the plan for the calls that follow, which will bring that many samples in all.
    Inference& prepare(Index samples, bool is_tiled = false);

    /// How many files keep all threads busy with decoding, and fill whole batches.
    Index group_size() const;

    /// Decodes in parallel and runs in batches. A bad image does not stop the others.
    std::vector<ImageResult> recognize(std::span<const ImageSource> images,
                                       const Selection& selection);

private:
    ImageResult run_alone(const ImageSource& source, const Selection& selection);
    ImageResult run_tiles(const ImageView& image, const Selection& selection);
    bool wants_lanes(Index images) const;
    Index batch_of_lane() const;
    void run_in_lanes(std::span<const ImageSource> images, const Selection& selection,
                      ImageResult* outcomes);
    void run_group(Inference& inference, std::span<const ImageSource> images,
                   const Selection& selection, ImageResult* outcomes);

    /// Runs the samples that are in the predictor's input, and fills in their outcomes.
    void run_batch(Inference& inference, std::span<ImageResult* const> batch,
                   const Selection& selection);

    Model& model_;
    const Task& task_;
    std::optional<Index> last_layer_;
    std::unique_ptr<Inference> single_;
    std::unique_ptr<Inference> batched_;  // apart, so that batches never slow a single sample down
    std::unique_ptr<Inference> proportional_;  // for the last image, if each has its own input
    Inference* chosen_ = nullptr;
    std::vector<std::unique_ptr<Inference>> lanes_;  // a plan for each thread, and all are twins
    bool uses_lanes_ = false;
};

/// For looking at the parts of a large image at full resolution: the whole image, for the large
/// objects. Then, unless that fits the network's input, tiles of the input's size that cover it,
/// and overlap by at least a fifth.
std::vector<Tile> cut_into_tiles(const Shape& image, const Shape& input);

/// Throws the first error among them.
void require_results(std::span<const ImageResult> outcomes);

}  // namespace dusknet

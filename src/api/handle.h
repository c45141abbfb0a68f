#pragma once

#include "api/handle_source.h"
#include "predict/embedder.h"
#include "tasks/text/generation.h"

namespace dusknet {

/// What stands behind the C API's pointer: a model, with plans for inference and, once a step is
/// taken, one for training.
class Handle {
public:
    explicit Handle(const HandleSource& source);

    /// What opens a copy of the handle as it is now. Its weights are a model file's bytes.
    HandleSource source() const;

    /// A model that a job may change and place as it likes.
    Model copy_of_model(const DevicePlacement& placement) const;

    const LoadOptions& options() const {
        return options_;
    }

    /// The name of the file that the weights came from, if they came from one.
    const std::string& weights_name() const {
        return weights_name_;
    }

    const Model& model() const {
        return model_;
    }

    const Architecture& architecture() const {
        return model_.architecture();
    }

    /// A line for each so far.
    const std::string& warnings() const {
        return warnings_.back();
    }

    void warn(const std::string& message) {
        warnings_.push_back(warnings_.back() + message + '\n');
    }

    Recognizer& recognizer();
    Embedder& embedder();
    std::vector<ImageResult> recognize(std::span<const ImageSource> images,
                                       const Selection& selection);
    void run(const float* inputs, Index samples, float* outputs);
    void generate(const GenerationRequest& request, const TextReceiver& receive);
    void save(const std::string& path);

    /// There is a pointer for each of list_parameters(), which may be null.
    void read_parameters(float* const* values) const;
    void write_parameters(const float* const* values);

    /// Returns the mean loss.
    float train_step(const float* inputs, const float* targets, Index samples);

private:
    struct Training;  // in jobs/train_step.cpp, with all that uses it, since the runtime lacks it

    /// The model as the caller last ran or saved it with success. dusknet_train_step() promises to
    /// go back to that if the loss stops being finite.
    struct RestorePoint {
        std::vector<Buffer> parameters;  // for each store
        Index steps;
        Index seen;
    };

    Model open(OpenOptions files);
    void require_all_layers() const;
    void start_training();
    void set_restore_point();
    void go_back_to_restore_point();

    Cfg cfg_;  // without the options
    LoadOptions options_;
    std::string weights_name_;
    bool has_random_weights_;
    std::optional<SharedBytes>
        backbone_;  // the weights' bytes, if they are for only the first layers
    std::deque<std::string> warnings_{""};  // each text so far, since a caller may still hold one
    Model model_;
    Index steps_ = 0;
    Recognizer recognizer_{model_};
    std::optional<Embedder> embedder_;
    std::shared_ptr<Training> training_;
    std::optional<RestorePoint> restore_point_;
};

/// From the order of files to that of memory.
void interleave_samples(const Shape& shape, Index samples, const float* planar, float* interleaved);

}  // namespace dusknet

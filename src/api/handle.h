#pragma once

#include "data/class_names.h"
#include "predict/recognizer.h"
#include "train/trainer.h"

namespace dusknet {

/// What stands behind the C API's pointer: one set of weights, planned for inference and, once a
/// step is taken, for training.
class Handle {
public:
    /// Weights start at zero. `options` are as dusknet_load() takes them.
    Handle(Cfg cfg, const std::vector<std::string>& options);

    const Architecture& architecture() const {
        return inference_->network.architecture();
    }

    bool uses_gpu() const;

    void randomize();

    /// Takes the bytes of a weights file, which errors call `name`.
    void load(std::string_view bytes, const std::string& name);

    /// With the newest weights.
    Plan& network();

    Findings recognize(const ImageView& image, const Selection& selection);
    void run(const float* inputs, Index samples, float* outputs);

    /// Returns the mean loss.
    float train_step(const float* inputs, const float* targets, Index samples);

    Index seen() const {
        return newest_.seen;
    }

private:
    struct Inference {
        Plan network;
        Predictor predictor{network};
        Recognizer recognizer{network, {}};

        Inference(Architecture architecture, Index batch)
            : network(std::move(architecture), {Mode::inference, batch}) {}
    };

    struct Training {
        Plan network;
        Trainer trainer;

        Training(Architecture architecture, Index pass_batch, std::uint64_t seed)
            : network(std::move(architecture), {Mode::training, pass_batch}),
              trainer(network, seed) {}
    };

    /// How far a set of weights has been trained.
    struct Age {
        Index steps = 0;
        Index seen = 0;
    };

    void start_training();

    Cfg cfg_;
    DevicePlacement placement_;
    std::uint64_t seed_ = default_seed;
    std::unique_ptr<Inference> inference_;
    std::unique_ptr<Training> training_;
    bool inference_is_stale_ = false;
    Age newest_;
    Age of_inference_;
};

}  // namespace dusknet

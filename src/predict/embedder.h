#pragma once

#include "predict/recognizer.h"
#include "tasks/embed/embed.h"

namespace dusknet {

/// Takes images through a model as far as its features.
struct Embedder {
    Embed task;
    Recognizer recognizer;

    explicit Embedder(Model& model)
        : task(model.architecture()), recognizer(model, task, task.layer()) {}

    /// Writes task.size() values for each image. Throws if any cannot be read.
    void embed(std::span<const ImageSource> images, float* features);
};

/// Of a result that an Embedder's recognizer has given.
const std::vector<float>& features_in(const ImageResult& outcome);

}  // namespace dusknet

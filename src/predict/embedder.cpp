#include "predict/embedder.h"

namespace dusknet {

const std::vector<float>& features_in(const ImageResult& outcome) {
    return dynamic_cast<const Embedding&>(*outcome.result).values;
}

void Embedder::embed(std::span<const ImageSource> images, float* features) {
    recognizer.prepare(std::ssize(images));
    const std::vector<ImageResult> outcomes = recognizer.recognize(images, {});
    require_results(outcomes);
    for (const ImageResult& outcome : outcomes) {
        features = std::ranges::copy(features_in(outcome), features).out;
    }
}

}  // namespace dusknet

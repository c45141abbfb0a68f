#include "network/predictor.h"

namespace dusknet {

Index inference_batch(const Architecture& architecture, Index samples) {
    // Batches make small networks faster. For large ones they would only take memory.
    constexpr Index most_samples = 128;
    constexpr Index most_floats = Index{4} << 20;
    Index largest = architecture.input_shape().size();
    for (const auto& layer : architecture.layers) {
        largest = std::max(largest, layer->shape.size());
    }
    return std::clamp<Index>(std::min(samples, most_floats / largest), 1, most_samples);
}

Predictor::Predictor(Plan& plan, Index layer)
    : plan_(plan),
      input_(plan.options().batch * plan.architecture().data.input.floats()),
      queue_(make_step_queue(plan.sole_gpu(), input_, plan.output_of(layer), plan.model().warn)) {
    if (layer == plan.layers().back()->index) {
        views_.emplace(plan);
    }
}

const float* Predictor::predict(Index samples) {
    plan_.refresh();
    const bool can_replay = samples == plan_.options().batch && !plan_.layer_observer;
    queue_->submit(can_replay, [this, samples] {
        const Span input(input_, host());
        views_ ? views_->forward(input, {samples}) : plan_.forward(input, {samples});
    });
    return queue_->take_result();
}

}  // namespace dusknet

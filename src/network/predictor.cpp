#include "network/predictor.h"

namespace dusknet {

Index inference_batch(const Architecture& architecture, Index samples) {
    // Batches make small networks faster. For large ones they would only take memory.
    constexpr Index most_samples = 128;
    constexpr Index most_floats = Index{4} << 20;
    Index largest = architecture.options.input.size();
    for (const auto& layer : architecture.layers) {
        largest = std::max(largest, layer->shape.size());
    }
    return std::clamp<Index>(std::min(samples, most_floats / largest), 1, most_samples);
}

Predictor::Predictor(Plan& network, Index layer)
    : network_(network),
      input_(network.plan().batch * network.options().input.size()),
      queue_(make_step_queue(network.sole_gpu(), input_, network.output_of(layer))) {}

const float* Predictor::predict(Index samples) {
    const bool usual = samples == network_.plan().batch && !network_.layer_observer;
    queue_->submit(usual, [this, samples] { network_.forward(Span(input_, host()), {samples}); });
    return queue_->take_result();
}

}  // namespace dusknet

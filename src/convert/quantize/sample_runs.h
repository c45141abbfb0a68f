#pragma once

// What the steps of quantizing share: running a few samples.

#include <functional>

#include "data/samples.h"
#include "network/predictor.h"

namespace dusknet {

/// Up to `most` numbers from 0 to `count`, evenly spread. A set is often sorted by class.
inline std::vector<Index> spread_over(Index count, Index most) {
    std::vector<Index> chosen(std::min(count, most));
    for (Index i = 0; i < std::ssize(chosen); ++i) {
        chosen[i] = i * count / std::ssize(chosen);
    }
    return chosen;
}

/// Takes up to `most` samples through an inference plan, one at a time. After each it calls
/// visit(its input).
inline void run_samples(Plan& plan, const Samples& samples, Index most,
                        const std::function<void(const float*)>& visit) {
    Predictor predictor(plan);
    for (const Index sample : spread_over(samples.size(), most)) {
        float* input = predictor.next_input();
        samples.read(sample, input);
        predictor.predict(1);
        visit(input);
    }
}

/// One sample's output of a layer.
inline std::span<const float> output_values(const Plan& plan, Index layer) {
    return {plan.output_of(layer).read(), static_cast<size_t>(plan.layers()[layer]->shape.size())};
}

}  // namespace dusknet

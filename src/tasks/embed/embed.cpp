#include "tasks/embed/embed.h"

#include "base/fail.h"
#include "base/finite.h"

namespace dusknet {

/// A classifier's features are what its last learned layer reads. A backbone's are its output.
Embed::Embed(const Architecture& network) : layer_(network.layers.back()->index) {
    const std::set<Index> outputs = network.output_layers();
    if (network.data.targets.are_on_image || network.data.targets.is_per_pixel) {
        layer_ = network.last_pretrained.value_or(network_input);
    } else if (!network.objectives.empty() && !outputs.empty()) {
        const Layer& classifier = *network.layers[*outputs.rbegin()];
        layer_ = classifier.inputs[0].layer;
        averages_ = classifier.type != "connected";
    }
    if (layer_ == network_input) {
        fail(
            "{} has no layer that describes a whole sample; take a classifier, or a backbone such "
            "as facebook/dinov2-small",
            network.path);
    }
    const Shape& shape = network.layers[layer_]->shape;
    size_ = averages_ ? shape.channels : shape.size();
}

SharedResult Embed::decode(const Outputs& outputs, const Selection& /*selection*/) const {
    const Shape& shape = outputs.network.layers[layer_]->shape;
    const float* values = outputs.values.back();
    if (!all_finite(values, shape.size())) {
        return nullptr;
    }
    auto embedding = std::make_shared<Embedding>();
    std::vector<float>& features = embedding->values;
    features.resize(size_);
    if (!averages_) {
        separate_channels(shape, values, features.data());
        return embedding;
    }
    const float share = 1 / static_cast<float>(shape.pixels());
    for (Index pixel = 0; pixel < shape.pixels(); ++pixel) {
        for (float& feature : features) {
            feature += share * *values++;
        }
    }
    return embedding;
}

}  // namespace dusknet

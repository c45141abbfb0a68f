#include "tasks/result.h"

#include <set>

namespace dusknet {
namespace {

/// Whether a layer only copies, picks or averages values, so that probabilities stay such.
bool keeps_probabilities(const Layer& layer) {
    constexpr std::array types{"avgpool", "global_maxpool", "local_avgpool", "maxpool", "route"};
    return layer.is_identity || std::ranges::find(types, layer.type) != types.end();
}

bool makes_probabilities(const Layer& layer, Section section) {
    const bool is_weighted = layer.type == "connected" || layer.type == "convolutional";
    const std::string activation = section.word("activation", is_weighted ? "logistic" : "linear");
    return layer.type == "softmax" || layer.type == "multilabel" || activation == "logistic" ||
           activation.starts_with("normalize_channels");
}

}  // namespace

bool gives_probabilities(const Model& model) {
    const Layers& layers = model.architecture().layers;
    for (std::set<Index> sources{layers.back()->index}; !sources.empty();) {
        const Index latest = sources.extract(std::prev(sources.end())).value();
        if (latest == network_input) {
            return false;
        }
        if (keeps_probabilities(*layers[latest])) {
            for (const Input& input : layers[latest]->inputs) {
                sources.insert(input.layer);
            }
        } else if (!makes_probabilities(*layers[latest], model.cfg().layers[latest])) {
            return false;
        }
    }
    return true;
}

}  // namespace dusknet

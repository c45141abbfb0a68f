#include "layers/layer.h"

#include <fmt/format.h>

#include <functional>

namespace dusknet {

bool Layer::learns() {
    const std::vector<Parameter*> all = parameters();
    return std::any_of(all.begin(), all.end(), std::mem_fn(&Parameter::learns));
}

void Layer::freeze() {
    for (Parameter* parameter : parameters()) {
        parameter->settings.rate_factor = 0;
    }
}

std::string Layer::list_inputs(size_t first) const {
    std::string text = "from";
    for (size_t i = first; i < inputs.size(); ++i) {
        text += fmt::format(" {}", inputs[i].layer);
    }
    return text;
}

std::vector<const Layer*> named_outputs(const Layers& layers) {
    std::vector<const Layer*> named;
    for (const auto& layer : layers) {
        if (layer->is_named_output) {
            named.push_back(layer.get());
        }
    }
    return named;
}

Input LayerSetup::previous() const {
    if (earlier.empty()) {
        return {network_input, input.shape, dims_from(input.shape)};
    }
    return {earlier.back()->index, earlier.back()->shape, earlier.back()->dims};
}

std::vector<Input> LayerSetup::all_referred_to(std::string_view key) const {
    std::vector<Input> found;
    for (const std::string& reference : options.words(key)) {
        const Index layer = names.resolve(options, key, reference, std::ssize(earlier));
        found.push_back({layer, earlier[layer]->shape, earlier[layer]->dims});
    }
    return found;
}

Input LayerSetup::referred_to(std::string_view key) const {
    const std::vector<Input> found = all_referred_to(key);
    if (found.size() != 1) {
        options.reject(key, "expected the name or the number of one layer");
    }
    return found[0];
}

}  // namespace dusknet

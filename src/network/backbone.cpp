#include "network/backbone.h"

#include <cmath>

#include "base/text.h"

namespace dusknet {
namespace {

/// For each layer: whether `freeze` covers it, as a share of the backbone or up to a named layer.
std::vector<bool> read_frozen_layers(Section& net, const LayerNames& names,
                                     const Architecture& network) {
    const Layers& layers = network.layers;
    std::vector<bool> is_frozen(layers.size());
    if (const std::string wanted = net.word("freeze", "0"); !parse_finite(wanted)) {
        const Index last = names.resolve(net, "freeze", wanted, std::ssize(layers));
        std::fill_n(is_frozen.begin(), last + 1, true);
        return is_frozen;
    }
    const double share = net.number("freeze", 0, {0, 1});
    std::vector<Index> backbone;
    for (const auto& layer : layers) {
        if (share > 0 && !layer->own_parameters().empty() && !is_head(network, *layer)) {
            backbone.push_back(layer->index);
        }
    }
    backbone.resize(std::lround(share * static_cast<double>(backbone.size())));
    for (const Index layer : backbone) {
        is_frozen[layer] = true;
    }
    return is_frozen;
}

/// Leaves a normalized layer only its weights to learn, and so makes it use its rolling statistics.
void freeze_normalization(Layer& layer) {
    const std::vector<Parameter*> parameters = layer.parameters();
    if (std::none_of(parameters.begin(), parameters.end(), std::mem_fn(&Parameter::is_statistic))) {
        return;
    }
    for (Parameter* parameter : parameters) {
        if (parameter->role != Parameter::Role::weights) {
            parameter->settings.rate_factor = 0;
        }
    }
}

}  // namespace

bool is_head(const Architecture& network, Layer& layer) {
    if (network.last_pretrained) {
        return layer.owner().index > *network.last_pretrained;
    }
    const std::set<Index> outputs = network.output_layers();
    return std::ranges::any_of(
        outputs, [&](Index output) { return &network.layers[output]->owner() == &layer.owner(); });
}

void apply_backbone_keys(Section& net, const LayerNames& names, Architecture& network) {
    if (net.has("pretrained")) {
        network.last_pretrained = names.resolve(net, "pretrained", net.word("pretrained", ""),
                                                std::ssize(network.layers));
    }
    std::vector<bool> is_frozen = read_frozen_layers(net, names, network);
    const float head_rate = net.real("head_rate", 1, {0, 1e6});
    const bool freezes_normalization = net.flag("freeze_normalization");
    network.learning_classes = net.integers("learn_classes", {0, network.classes() - 1});
    const bool keeps_classes = !network.learning_classes.empty();
    if (keeps_classes) {
        is_frozen.assign(is_frozen.size(), true);
        for (const Index output : network.output_layers()) {
            is_frozen[network.layers[output]->owner().index] = false;
        }
        network.options.update.decay = 0;  // which would shrink the other classes' weights
    }
    for (const auto& layer : network.layers) {
        if (keeps_classes || (freezes_normalization && !is_head(network, *layer))) {
            freeze_normalization(*layer);
        }
        if (is_frozen[layer->owner().index]) {
            layer->freeze();
        } else if (head_rate != 1 && is_head(network, *layer)) {
            for (Parameter* parameter : layer->parameters()) {
                parameter->settings.rate_factor *= head_rate;
            }
        }
    }
}

}  // namespace dusknet

#include "convert/draft/fusion.h"

#include <map>
#include <tuple>

namespace dusknet {
namespace {

/// How often each layer is read, as an output or by a layer that an output needs.
std::vector<Index> count_uses(const Draft& draft) {
    std::vector<Index> uses(draft.layers.size());
    const auto use_all = [&](const std::vector<Index>& layers) {
        for (const Index layer : layers) {
            if (layer != network_input) {
                ++uses[layer];
            }
        }
    };
    use_all(draft.outputs);
    for (Index i = std::ssize(uses) - 1; i >= 0; --i) {
        if (uses[i] > 0) {
            use_all(draft.layers[i].inputs);
        }
    }
    return uses;
}

void renumber(std::vector<Index>& layers, const std::vector<Index>& places) {
    for (Index& layer : layers) {
        layer = layer == network_input ? layer : places[layer];
    }
}

void merge_affine(DraftLayer& layer, const std::vector<float>& scales,
                  const std::vector<float>& shifts) {
    std::vector<float>& factors = layer.normalization ? layer.normalization->scales : layer.weights;
    const size_t per_channel = factors.size() / scales.size();
    for (size_t i = 0; i < factors.size(); ++i) {
        factors[i] *= scales[i / per_channel];
    }
    for (size_t c = 0; c < scales.size(); ++c) {
        layer.biases[c] = layer.biases[c] * scales[c] + shifts[c];
    }
}

/// A normalized layer has no bias of its own, so any that it had moves into the mean.
void merge_normalization(DraftLayer& layer, DraftNormalization normalization,
                         const std::vector<float>& biases) {
    for (size_t c = 0; c < biases.size(); ++c) {
        normalization.mean[c] -= layer.biases[c];
    }
    layer.normalization = std::move(normalization);
    layer.biases = biases;
}

/// A layer normalization's parameters are its biases and its scales.
void merge_into_layer_norm(DraftLayer& layer, const DraftLayer& affine) {
    for (size_t c = 0; c < affine.biases.size(); ++c) {
        const float scale = affine.normalization->scales[c];
        layer.parameters[0][c] = layer.parameters[0][c] * scale + affine.biases[c];
        layer.parameters[1][c] *= scale;
    }
}

bool is_scaling_key(const std::string& key) {
    return key.starts_with("scale=") || key.starts_with("shift=");
}

/// Returns whether `layer` now does the work of `next` too.
bool merge(DraftLayer& layer, const DraftLayer& next) {
    const auto fits_channels = [&](const std::vector<float>& values) {
        return values.size() == next.biases.size();
    };
    if (layer.type == "layernorm" && next.is_affine() && next.activation == Activation::linear &&
        layer.parameters.size() == 2 && std::ranges::all_of(layer.parameters, fits_channels)) {
        merge_into_layer_norm(layer, next);
        return true;
    }
    if (layer.type == "elementwise" && next.type == "elementwise" &&
        std::ranges::none_of(layer.keys, is_scaling_key) &&
        std::ranges::all_of(next.keys, is_scaling_key)) {
        layer.keys.insert(layer.keys.end(), next.keys.begin(), next.keys.end());
        return true;
    }
    if (layer.activation != Activation::linear) {
        return false;
    }
    if (next.type == "activation" && next.activation) {
        layer.activation = next.activation;
        return true;
    }
    if (next.type != "batchnorm" || !next.normalization || layer.biases.empty()) {
        return false;
    }
    if (next.is_affine()) {
        if (layer.type == "deconvolutional" && !layer.normalization) {
            return false;  // its weights do not go filter by filter
        }
        merge_affine(layer, next.normalization->scales, next.biases);
        return true;
    }
    if (layer.normalization || layer.is_frozen) {
        return false;
    }
    merge_normalization(layer, *next.normalization, next.biases);
    return true;
}

/// Where general layers compute the same, all that read them are led to the first.
void bypass_repeats(Draft& draft) {
    std::map<std::tuple<std::string, std::vector<Index>, std::vector<std::string>>, Index> firsts;
    std::vector<Index> places;
    for (DraftLayer& layer : draft.layers) {
        renumber(layer.inputs, places);
        Index place = std::ssize(places);
        if (layer.is_general && layer.parameters.empty() && layer.type != "output") {
            place = firsts.try_emplace({layer.type, layer.inputs, layer.keys}, place).first->second;
        }
        places.push_back(place);
    }
    renumber(draft.outputs, places);
}

}  // namespace

Index count_general_layers(const Draft& draft) {
    const std::vector<Index> uses = count_uses(draft);
    Index count = 0;
    for (size_t i = 0; i < uses.size(); ++i) {
        count += uses[i] > 0 && draft.layers[i].is_general ? 1 : 0;
    }
    return count;
}

void fuse_layers(Draft& draft) {
    bypass_repeats(draft);
    const std::vector<Index> uses = count_uses(draft);
    std::vector<DraftLayer> kept;
    std::vector<Index> places(uses.size());  // in `kept`
    for (size_t i = 0; i < uses.size(); ++i) {
        if (uses[i] == 0) {
            continue;
        }
        DraftLayer& layer = draft.layers[i];
        const Index source = layer.inputs.empty() ? network_input : layer.inputs[0];
        if (source != network_input && uses[source] == 1 && merge(kept[places[source]], layer)) {
            places[i] = places[source];
            continue;
        }
        renumber(layer.inputs, places);
        places[i] = std::ssize(kept);
        kept.push_back(std::move(layer));
    }
    renumber(draft.outputs, places);
    draft.layers = std::move(kept);
}

}  // namespace dusknet

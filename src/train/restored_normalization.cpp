#include "train/restored_normalization.h"

#include <cmath>
#include <map>
#include <numeric>

#include "compute/ops/axpby.h"
#include "layers/parts/output_stage.h"
#include "network/fit.h"
#include "network/plan/plan.h"

namespace dusknet {
namespace {

/// Of one channel of a layer, before its activation.
struct ChannelMoments {
    double mean = 0;
    double mean_square = 0;
};

/// By layer, and then by channel.
using LayerMoments = std::map<Index, std::vector<ChannelMoments>>;

bool is_normalized(const Layer& layer) {
    return layer.output_stage != nullptr && layer.output_stage->batch_normalize;
}

void add_moments(const Layer& layer, Index samples, std::vector<ChannelMoments>& moments) {
    const double share = 1 / static_cast<double>(samples * layer.shape.pixels());
    const float* values = layer.output.read();
    for (Index pixel = 0; pixel < layer.shape.pixels(); ++pixel) {
        for (ChannelMoments& channel : moments) {
            const double value = *values++;
            channel.mean += share * value;
            channel.mean_square += share * value * value;
        }
    }
}

/// A copy of the model runs those layers without their activations. Once a layer has been measured,
/// it takes the model's own output.
void measure_moments(Model& model, const Samples& samples, LayerMoments& moments) {
    constexpr Index most_samples = 24;
    Cfg cfg = model.cfg();
    for (const auto& [layer, channels] : moments) {
        cfg.layers[layer].set("activation", "linear", cfg.path);
    }
    Model linear(std::move(cfg), DevicePlacement::all_on_cpu());
    copy_learned_values(model, std::ssize(model.architecture().layers), linear);

    Plan whole(model, {.fused = false});
    Plan measuring(linear, {.fused = false});
    whole.refresh();
    measuring.refresh();
    Buffer pixels(model.architecture().input_shape().size());
    const Span input(pixels, host());
    const Index count = std::min(samples.size(), most_samples);
    for (Index i = 0; i < count; ++i) {
        samples.read(i * samples.size() / count, input.modify());
        whole.forward(input, {1});
        measuring.forward_by(input, [&](Layer& layer) {
            layer.forward({1});
            if (const auto found = moments.find(layer.index); found != moments.end()) {
                add_moments(layer, count, found->second);
                copy_or_add(layer.shape.size(), whole.output_of(layer.index), {layer.output});
            }
        });
    }
}

/// The layer has the folded weights and biases. Normalization makes the length of a filter free, so
/// all get the same, and then one rate suits them all.
void unfold(Layer& layer, const std::vector<ChannelMoments>& moments) {
    constexpr float filter_length = 0.5F;
    constexpr float dead_length = 1e-4F;
    const OutputStage& stage = *layer.output_stage;
    const Parameter& weights = *layer.parameters().back();
    std::vector<float> filters = weights.to_file_order(weights.values);
    std::vector<float> biases = stage.biases.to_file_order(stage.biases.values);
    std::vector<float> scales;
    std::vector<float> means;
    std::vector<float> variances;
    const size_t size = filters.size() / moments.size();
    for (size_t c = 0; c < moments.size(); ++c) {
        const std::span filter(&filters[c * size], size);
        const float length =
            std::sqrt(std::inner_product(filter.begin(), filter.end(), filter.begin(), 0.0F));
        const float factor = filter_length / std::max(length, dead_length);
        for (float& weight : filter) {
            weight *= factor;
        }
        const auto [mean, mean_square] = moments[c];
        const auto variance = static_cast<float>(std::max(mean_square - mean * mean, 0.0));
        means.push_back(factor * (static_cast<float>(mean) - biases[c]));
        variances.push_back(factor * factor * variance);
        scales.push_back(std::sqrt(variances.back() + stage.epsilon) / factor);
        biases[c] = static_cast<float>(mean);
    }
    weights.from_file_order(filters.data(), weights.values);
    stage.biases.from_file_order(biases.data(), stage.biases.values);
    stage.scales.from_file_order(scales.data(), stage.scales.values);
    stage.rolling_mean.from_file_order(means.data(), stage.rolling_mean.values);
    stage.rolling_variance.from_file_order(variances.data(), stage.rolling_variance.values);
}

}  // namespace

Cfg cfg_with_normalization(const Model& model) {
    const Architecture& network = model.architecture();
    std::set<const Layer*> left_out;
    for (const auto& layer : network.layers) {
        if (layer->shares_with != nullptr) {
            left_out.insert({layer.get(), layer->shares_with});
        }
    }
    for (const Layer* end : network.objectives) {
        for (const Index source : end->objective->sources_in(Mode::training)) {
            left_out.insert(network.layer_that_sizes(source));
        }
    }
    Cfg cfg = model.cfg();
    for (const auto& layer : network.layers) {
        // A batch has too few values of a gate or of a list of tokens for statistics.
        const bool is_image = layer->shape.height > 1 && layer->shape.width > 1;
        if (layer->type == "convolutional" && is_image && !left_out.contains(layer.get()) &&
            layer->parameters().back()->learns()) {
            cfg.layers[layer->index].set("batch_normalize", "1", cfg.path);
        }
    }
    return cfg;
}

void restore_normalization(Model& folded, Index layers, const Samples& samples, Model& model) {
    const Layers& own = model.architecture().layers;
    LayerMoments moments;
    for (Index i = 0; i < layers; ++i) {
        if (is_normalized(*own[i]) && !is_normalized(*folded.architecture().layers[i])) {
            moments[i].resize(own[i]->shape.channels);
        }
    }
    if (moments.empty()) {
        return;
    }
    measure_moments(folded, samples, moments);
    model.begin_change();
    for (const auto& [layer, channels] : moments) {
        unfold(*own[layer], channels);
    }
}

}  // namespace dusknet

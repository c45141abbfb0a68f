#include "convert/hub/detr/hybrid_encoder.h"

#include <cmath>

#include "base/fail.h"
#include "convert/hub/config_fields.h"
#include "convert/hub/detr/transformer_modules.h"

namespace dusknet {
namespace {

/// Mixes two levels, by convolutions.
struct LevelMixer : Modules {
    Activation activation;

    Index linear_unit(Index x, const std::string& module, const std::string& name,
                      Index stride = 1) const {
        return batch_norm(convolution(x, module + ".conv", name, stride), module + ".norm");
    }

    Index unit(Index x, const std::string& module, const std::string& name,
               Index stride = 1) const {
        return draft.activation(linear_unit(x, module, name, stride), activation);
    }

    /// The layer that a unit amounts to once its statistics are fixed. The caller may add it.
    DraftLayer fold_unit(Index x, const std::string& module) const {
        const DraftLayer norm = draft.layers[linear_unit(x, module, "")];
        DraftLayer layer = draft.layers[norm.inputs[0]];
        const auto& [scales, mean, variance, epsilon] = norm.normalization.value();
        const size_t per_filter = layer.weights.size() / scales.size();
        for (size_t c = 0; c < scales.size(); ++c) {
            const float factor = scales[c] / std::sqrt(variance[c] + epsilon);
            for (size_t i = 0; i < per_filter; ++i) {
                layer.weights[c * per_filter + i] *= factor;
            }
            layer.biases[c] = (layer.biases[c] - mean[c]) * factor + norm.biases[c];
        }
        return layer;
    }

    /// RepVGG's block is the sum of a 3x3 unit and a 1x1 unit, which one convolution can give.
    Index merged_units(Index x, const std::string& module, const std::string& name) const {
        constexpr size_t cells = 9;
        DraftLayer wide = fold_unit(x, module + ".conv1");
        const DraftLayer narrow = fold_unit(x, module + ".conv2");
        if (wide.shape != narrow.shape || wide.weights.size() != cells * narrow.weights.size()) {
            fail("{} must have a 3x3 and a 1x1 convolution of the same channels", module);
        }
        for (size_t i = 0; i < narrow.weights.size(); ++i) {
            wide.weights[i * cells + cells / 2] += narrow.weights[i];
        }
        std::ranges::transform(wide.biases, narrow.biases, wide.biases.begin(), std::plus{});
        return draft.activation(draft.named(draft.add(std::move(wide)), name), activation);
    }

    /// A cross-stage partial block: a deep branch, plus one that skips it.
    Index partial_block(Index x, const std::string& module, const std::string& name) const {
        const Index skipping = unit(x, module + ".conv2", name + ".skip");
        x = unit(x, module + ".conv1", name + ".start");
        for (Index i = 0; has(fmt::format("{}.bottlenecks.{}.conv1.conv", module, i)); ++i) {
            x = merged_units(x, fmt::format("{}.bottlenecks.{}", module, i),
                             fmt::format("{}.conv{}", name, i + 1));
        }
        x = draft.named(draft.sum(x, skipping), name);
        return has(module + ".conv3.conv") ? unit(x, module + ".conv3", name + ".end") : x;
    }

    /// RT-DETR has one partial block. D-FINE passes half of the channels through two in turn, and
    /// joins all that it has had.
    Index mix(Index a, Index b, const std::string& module, const std::string& name) const {
        const Index joined = draft.named(draft.concatenation({a, b}), name + ".joined");
        if (!has(module + ".conv4.conv")) {
            return partial_block(joined, module, name);
        }
        const Index whole = unit(joined, module + ".conv1", name + ".start");
        const Index channels = draft.shape_of(whole).channels;
        Index x = draft.named(draft.channel_slice(whole, {channels / 2, channels}), name + ".half");
        x = partial_block(x, module + ".csp_rep1", name + ".first");
        const Index first = unit(x, module + ".conv2", name + ".first.output");
        x = partial_block(first, module + ".csp_rep2", name + ".second");
        const Index second = unit(x, module + ".conv3", name + ".second.output");
        return unit(draft.concatenation({whole, first, second}), module + ".conv4", name);
    }

    /// Where D-FINE has a separable convolution, it also leaves out the activations between levels.
    std::vector<Index> mix_levels(std::vector<Index> levels) const {
        const std::string body = "model.encoder.";
        const bool is_separable = has(body + "downsample_convs.0.conv1.conv");
        const Index last = std::ssize(levels) - 1;
        for (Index i = last; i > 0; --i) {
            const std::string name = fmt::format("level{}.from_coarser", i);
            const Index x = linear_unit(
                levels[i], fmt::format("{}lateral_convs.{}", body, last - i), name + ".lateral");
            levels[i] = is_separable ? x : draft.activation(x, activation);
            levels[i - 1] =
                mix(draft.named(draft.upsampling(levels[i], 2), name + ".upsample"), levels[i - 1],
                    fmt::format("{}fpn_blocks.{}", body, last - i), name);
        }
        for (Index i = 0; i < last; ++i) {
            const std::string name = fmt::format("level{}.from_finer", i + 2);
            const std::string module = fmt::format("{}downsample_convs.{}", body, i);
            const Index x =
                is_separable
                    ? linear_unit(linear_unit(levels[i], module + ".conv1", name + ".lateral"),
                                  module + ".conv2", name + ".downsample", 2)
                    : unit(levels[i], module, name + ".downsample", 2);
            levels[i + 1] = mix(x, levels[i + 1], fmt::format("{}pan_blocks.{}", body, i), name);
        }
        return levels;
    }
};

/// The quarters of the channels are the sines and the cosines of the row, and those of the column.
Index attend_within_level(const Json& config, const Modules& modules, Index x) {
    const TransformerModules encoder{modules, count_in(config, "encoder_attention_heads", 8),
                                     activation_in(config, "encoder_activation_function", "gelu")};
    const double temperature = number_in(config, "positional_encoding_temperature", 1e4);
    const Index quarter = modules.draft.shape_of(x).channels / 4;
    std::vector<PositionWave> waves;
    for (Index i = 0; i < 4 * quarter; ++i) {
        const double share = static_cast<double>(i % quarter) / static_cast<double>(quarter);
        waves.push_back({i < 2 * quarter, std::pow(temperature, -share), i / quarter % 2 == 1});
    }
    const Index positions =
        encoder.sine_positions(encoder.coordinates(x, {"offset=0", "normalize=0"}), waves);
    return encoder.encode(x, positions, "model.encoder.encoder.0.layers", "encoder");
}

}  // namespace

std::vector<Index> add_hybrid_encoder(const Json& config, const Modules& modules,
                                      const std::vector<Index>& stages) {
    const Index count = count_in(config, "num_feature_levels", 3);
    if (count > std::ssize(stages)) {
        refuse_setting("num_feature_levels", std::to_string(count));
    }
    require_settings(config, {{"encode_proj_layers", fmt::format("[{}]", count - 1)}});
    std::vector<Index> levels(stages.end() - count, stages.end());
    for (Index i = 0; i < count; ++i) {
        const std::string module = fmt::format("model.encoder_input_proj.{}.", i);
        levels[i] = modules.batch_norm(
            modules.linear(levels[i], module + "0", fmt::format("level{}", i + 1)), module + "1");
    }
    levels.back() = attend_within_level(config, modules, levels.back());
    return LevelMixer{modules, activation_in(config, "activation_function", "silu")}.mix_levels(
        levels);
}

}  // namespace dusknet

#include "layers/parts/learning_keys.h"

#include <fmt/format.h>

#include <cmath>

#include "base/text.h"

namespace dusknet {
namespace {

/// As in Darknet, 0 means none.
float read_limit(Section& options, std::string_view key) {
    const auto limit = options.real(key, 0, at_least_zero);
    return limit > 0 ? limit : no_limit;
}

void read_update_settings(Section& options, Layer& layer) {
    const auto rate = options.real("learning_rate", 1, at_least_zero);
    const bool frozen = options.flag("frozen");
    const float rate_factor = options.flag("dont_update") || frozen ? 0 : rate;
    const UpdateSettings of_weights{rate_factor, read_limit(options, "clip_gradient"),
                                    read_limit(options, "clip")};
    const UpdateSettings of_biases{rate_factor * options.real("bias_rate", 1, {1e-6, 1e6}),
                                   read_limit(options, "clip_bias_gradient")};
    for (Parameter* parameter : layer.parameters()) {
        if (parameter->role == Parameter::Role::weights) {
            parameter->settings = of_weights;
        } else if (parameter->role == Parameter::Role::biases) {
            parameter->settings = of_biases;
        } else {
            parameter->settings = {rate_factor};
        }
    }
}

/// Without those of 1, which change nothing about the layout.
std::vector<Index> lengths_of(const Parameter* parameter) {
    std::vector<Index> lengths;
    for (const Parameter::Axis& axis : parameter->file_axes) {
        if (axis.length > 1) {
            lengths.push_back(axis.length);
        }
    }
    return lengths;
}

bool can_share(Layer& a, Layer& b) {
    return a.type == b.type &&
           std::ranges::equal(a.parameters(), b.parameters(), {}, lengths_of, lengths_of);
}

/// "8 biases, 8x3x9 weights"
std::string describe_arrays(Layer& layer) {
    std::vector<std::string> arrays;
    for (const Parameter* parameter : layer.parameters()) {
        const std::string lengths = join(lengths_of(parameter), "x");
        arrays.push_back(fmt::format("{} {}", lengths.empty() ? "1" : lengths, parameter->name));
    }
    return arrays.empty() ? "no parameters" : join(arrays, ", ");
}

void share_parameters(const LayerSetup& setup, Layer& layer) {
    Section& options = setup.options;
    Layer& owner = setup.earlier[setup.referred_to("share_index").layer]->owner();
    if (!can_share(owner, layer)) {
        options.reject("share_index", fmt::format("this layer needs {}, but layer {} [{}] has {}",
                                                  describe_arrays(layer), owner.index, owner.type,
                                                  describe_arrays(owner)));
    }
    for (const char* key :
         {"learning_rate", "bias_rate", "frozen", "dont_update", "clip", "clip_gradient",
          "clip_bias_gradient", "init", "init_value", "bias_init", "bias_value"}) {
        if (options.has(key)) {
            options.reject(
                key, fmt::format("this layer uses the parameters of layer {}, so set it there",
                                 owner.index));
        }
    }
    layer.shares_with = &owner;
    const std::vector<Parameter*> owned = owner.parameters();
    for (size_t i = 0; Parameter * parameter : layer.parameters()) {
        parameter->settings = owned[i++]->settings;
    }
}

Initializer read_weight_initializer(Section& options, double fan_in, double fan_out) {
    using enum Initializer::Kind;
    const auto over_root = [](double fan) {
        return static_cast<float>(1 / std::sqrt(fan));
    };
    const Initializer he{normal, static_cast<float>(std::sqrt(2 / fan_in))};
    auto start =
        options.choice<Initializer>("init", he,
                                    {{"he", he},
                                     {"constant", {constant, 1}},
                                     {"identity", {identity, 1}},
                                     {"whiten", {whitening, he.size}},
                                     {"normal", {normal, 1}},
                                     {"uniform", {uniform, 1}},
                                     {"uniform_fan_in", {uniform, over_root(fan_in)}},
                                     {"uniform_fan_sum", {uniform, over_root(fan_in + fan_out)}}});
    start.size *= options.real("init_value", 1);
    return start;
}

}  // namespace

Parameter declare_weights(Section& options, const std::array<Parameter::Axis, 3>& file_axes,
                          Index fan_out) {
    const Index outputs = file_axes[0].length;
    const double fan_in =
        static_cast<double>(file_axes[1].length) * static_cast<double>(file_axes[2].length);
    constexpr double most_weights = 1e12;
    if (fan_in * static_cast<double>(outputs) > most_weights) {
        options.reject(fmt::format("{} outputs of {} inputs each are more than {} weights", outputs,
                                   fan_in, most_weights));
    }
    return {"weights", Parameter::Role::weights, file_axes,
            read_weight_initializer(options, fan_in, static_cast<double>(fan_out))};
}

Initializer read_bias_initializer(Section& options) {
    using enum Initializer::Kind;
    const auto kind = options.choice<Initializer::Kind>(
        "bias_init", constant, {{"constant", constant}, {"uniform", uniform}});
    return {kind, options.real("bias_value", kind == uniform ? 0.1 : 0)};
}

void read_learning_keys(const LayerSetup& setup, Layer& layer) {
    Section& options = setup.options;
    read_update_settings(options, layer);
    if (!layer.parameters().empty() && options.has("share_index")) {
        share_parameters(setup, layer);
    }
    // AlexeyAB's Darknet reads a number above 1 as the step at which the layers thaw.
    const Index stop = options.integer("stopbackward", 0, not_negative);
    if (stop > 1) {
        options.refuse_in_training({"stopbackward"}, "1");
    } else if (stop == 1) {
        layer.freeze();
        std::ranges::for_each(setup.earlier, &Layer::freeze);
    }
}

}  // namespace dusknet

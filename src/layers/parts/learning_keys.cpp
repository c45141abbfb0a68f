#include "layers/parts/learning_keys.h"

#include <fmt/core.h>

#include <cmath>

namespace dusknet {
namespace {

/// As in Darknet, 0 means none.
float read_limit(Section& options, std::string_view key) {
    const auto limit = static_cast<float>(options.number(key, 0, at_least_zero));
    return limit > 0 ? limit : no_limit;
}

void read_tuning(Section& options, Layer& layer) {
    const auto rate = static_cast<float>(options.number("learning_rate", 1, at_least_zero));
    const bool frozen = options.flag("frozen");
    const float rate_factor = options.flag("dont_update") || frozen ? 0 : rate;
    const Tuning of_weights{rate_factor, read_limit(options, "clip_gradient"),
                            read_limit(options, "clip")};
    const Tuning of_biases{rate_factor, read_limit(options, "clip_bias_gradient")};
    for (Parameter* parameter : layer.parameters()) {
        if (parameter->role == Parameter::Role::weights) {
            parameter->tuning = of_weights;
        } else {
            parameter->tuning = parameter->name == "biases" ? of_biases : Tuning{rate_factor};
        }
    }
}

/// Their lengths and their order in memory.
std::string describe_arrays(Layer& layer) {
    std::string text;
    for (const Parameter* parameter : layer.parameters()) {
        std::string lengths;
        for (const Parameter::Axis& axis : parameter->file_axes) {
            lengths +=
                axis.length > 1 ? fmt::format("{}{}", lengths.empty() ? "" : "x", axis.length) : "";
        }
        text += fmt::format("{}{} {}", text.empty() ? "" : ", ", lengths.empty() ? "1" : lengths,
                            parameter->name);
    }
    return text.empty() ? "no parameters" : text;
}

void share_parameters(const LayerSetup& setup, Layer& layer) {
    Section& options = setup.options;
    const Index number = options.integer("share_index", 0, any_integer);
    Layer& owner = setup.earlier[setup.referred_to("share_index", number).layer]->owner();
    if (owner.type != layer.type || describe_arrays(owner) != describe_arrays(layer)) {
        options.reject("share_index", fmt::format("this layer needs {}, but layer {} [{}] has {}",
                                                  describe_arrays(layer), owner.index, owner.type,
                                                  describe_arrays(owner)));
    }
    for (const char* key :
         {"learning_rate", "frozen", "dont_update", "clip", "clip_gradient", "clip_bias_gradient",
          "init", "init_value", "bias_init", "bias_value"}) {
        if (options.has(key)) {
            options.reject(
                key, fmt::format("this layer uses the parameters of layer {}, so set it there",
                                 owner.index));
        }
    }
    layer.shares_with = &owner;
    const std::vector<Parameter*> owned = owner.parameters();
    for (size_t i = 0; Parameter * parameter : layer.parameters()) {
        parameter->tuning = owned[i++]->tuning;
    }
}

void freeze(Layer& layer) {
    for (Parameter* parameter : layer.parameters()) {
        parameter->tuning.rate_factor = 0;
    }
}

}  // namespace

Initializer read_weight_initializer(Section& options, Fans fans) {
    using enum Initializer::Kind;
    const auto over_root = [](double fan) {
        return static_cast<float>(1 / std::sqrt(fan));
    };
    const Initializer he{normal, static_cast<float>(std::sqrt(2 / fans.in))};
    auto start = options.choice<Initializer>(
        "init", he,
        {{"he", he},
         {"constant", {constant, 1}},
         {"identity", {identity, 1}},
         {"uniform", {uniform, 1}},
         {"uniform_fan_in", {uniform, over_root(fans.in)}},
         {"uniform_fan_sum", {uniform, over_root(fans.in + fans.out)}}});
    start.size *= static_cast<float>(options.number("init_value", 1));
    return start;
}

Initializer read_bias_initializer(Section& options) {
    using enum Initializer::Kind;
    const auto kind = options.choice<Initializer::Kind>(
        "bias_init", constant, {{"constant", constant}, {"uniform", uniform}});
    return {kind, static_cast<float>(options.number("bias_value", kind == uniform ? 0.1 : 0))};
}

void read_learning_keys(const LayerSetup& setup, Layer& layer) {
    Section& options = setup.options;
    read_tuning(options, layer);
    if (!layer.parameters().empty() && options.has("share_index")) {
        share_parameters(setup, layer);
    }
    // In AlexeyAB's Darknet, a greater number is the step until which it holds.
    const Index stop = options.integer("stopbackward", 0, not_negative);
    if (stop > 1) {
        options.refuse_in_training({"stopbackward"}, "1");
    } else if (stop == 1) {
        freeze(layer);
        std::for_each(setup.earlier.begin(), setup.earlier.end(),
                      [](const auto& earlier) { freeze(*earlier); });
    }
}

}  // namespace dusknet

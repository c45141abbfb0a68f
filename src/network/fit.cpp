#include "network/fit.h"

#include <map>

#include "base/fail.h"
#include "base/text.h"
#include "network/weights.h"

namespace dusknet {
namespace {

Objective::ClassChannels class_channels_of(const Layer& end) {
    return end.objective ? end.objective->class_channels : Objective::ClassChannels{};
}

/// For each channel that the layer `end` reads: its channel in the trained model, if it has one.
ClassOrigins match_channels(const Layer& end, Index trained_classes, const ClassOrigins& classes) {
    const auto [groups, leading, key, trailing] = class_channels_of(end);
    ClassOrigins channels;
    for (Index group = 0; group < groups; ++group) {
        const Index first = group * (leading + trained_classes + trailing);
        for (Index field = 0; field < leading; ++field) {
            channels.emplace_back(first + field);
        }
        for (const std::optional<Index> origin : classes) {
            channels.push_back(origin ? std::optional(first + leading + *origin) : std::nullopt);
        }
        for (Index field = 0; field < trailing; ++field) {
            channels.emplace_back(first + leading + trained_classes + field);
        }
    }
    return channels;
}

/// In the order of files, a parameter has a row of values for each of its layer's channels.
void copy_rows(const Parameter& from, const ClassOrigins& origins, const Parameter& to) {
    const std::vector<float> learned = from.to_file_order(from.values);
    std::vector<float> values = to.to_file_order(to.values);
    const Index length = to.size() / std::ssize(origins);
    for (Index row = 0; row < std::ssize(origins); ++row) {
        if (origins[row]) {
            std::copy_n(&learned[*origins[row] * length], length, &values[row * length]);
        }
    }
    to.from_file_order(values.data(), to.values);
}

}  // namespace

bool gives_features(const Architecture& network) {
    return network.objectives.empty() && network.output_shape().pixels() == 1 &&
           network.layers.back()->size_key.empty() && count_parameters(network.layers) > 0;
}

/// The classifier's weights start at 0, so that the first steps send no noise back into the
/// pretrained layers.
Cfg cfg_with_classifier(const Model& model) {
    Cfg cfg = model.cfg();
    Section& scores = cfg.layers.emplace_back("connected", cfg.path);
    scores.set("output", "1", cfg.path);
    scores.set("activation", "linear", cfg.path);
    scores.set("init_value", "0", cfg.path);
    cfg.layers.emplace_back("softmax", cfg.path);
    return cfg;
}

Cfg cfg_for_classes(const Model& model, Index classes) {
    const Architecture& network = model.architecture();
    Cfg cfg = model.cfg();
    cfg.net.remove("fit");
    if (classes == network.classes()) {
        return cfg;
    }
    for (const Layer* end : network.ends()) {
        const auto [groups, leading, key, trailing] = class_channels_of(*end);
        const Index channels = groups * (leading + classes + trailing);
        const bool is_head = end->objective && end->objective->is_head;
        if (!key.empty()) {
            cfg.layers[end->index].set(std::string(key), std::to_string(classes), cfg.path);
        }
        for (const Index layer : end->layers_with_classes()) {
            const Layer* sized = network.layer_that_sizes(layer);
            if (sized == nullptr || (!is_head && sized->shape.channels != end->shape.size())) {
                fail(
                    "{} cannot be fitted to {}: {} needs a [connected] layer before it, or a "
                    "[convolutional] one and [avgpool], with an output for each class",
                    cfg.path, count_of(classes, "class"), describe_layer(*end));
            }
            Section& section = cfg.layers[sized->index];
            section.set(std::string(sized->size_key), std::to_string(channels), cfg.path);
            // As in SqueezeNet. With few classes, all outputs could start at 0 and never learn.
            if (section.word("activation", "") == "relu") {
                section.set("activation", "linear", cfg.path);
            }
        }
    }
    return cfg;
}

std::optional<Index> classes_for_size(const Model& model, Index values) {
    const Index classes = model.architecture().classes();
    const Index present = count_values(model.architecture());
    if (values == present) {
        return classes;
    }
    const Architecture larger(cfg_for_classes(model, classes + 1), DevicePlacement::all_on_cpu());
    const Index for_each_class = count_values(larger) - present;
    const Index found = classes + (values - present) / for_each_class;
    return (values - present) % for_each_class == 0 && found > 0 ? std::optional(found)
                                                                 : std::nullopt;
}

ClassOrigins find_class_origins(const Model& model, const Model& trained) {
    const Index known = trained.architecture().classes();
    ClassOrigins origins(model.architecture().classes());
    const bool by_name = !model.names.names.empty() && !trained.names.names.empty();
    const std::vector<Index> places = find_classes(model.names.names, trained.names.names);
    for (Index i = 0; i < std::ssize(origins); ++i) {
        if (by_name && places[i] >= 0 && places[i] < known) {
            origins[i] = places[i];
        } else if (!by_name && known == std::ssize(origins)) {
            origins[i] = i;
        }
    }
    return origins;
}

std::vector<bool> channels_of_classes(const Layer& end, Index classes,
                                      const std::vector<Index>& chosen) {
    ClassOrigins others(classes, 0);
    for (const Index number : chosen) {
        others[number].reset();
    }
    return transformed(match_channels(end, classes, others), std::logical_not());
}

void copy_learned_values(const Model& trained, Index layers, Model& model) {
    const Architecture& network = model.architecture();
    const Layers& trained_layers = trained.architecture().layers;

    // The layers from the one that sizes an end to that end have a channel for each class.
    const ClassOrigins classes = find_class_origins(model, trained);
    std::map<Index, ClassOrigins> channels_of;
    for (const Layer* end : network.ends()) {
        const ClassOrigins channels =
            match_channels(*end, trained.architecture().classes(), classes);
        for (const Index last : end->layers_with_classes()) {
            const Layer* sized = network.layer_that_sizes(last);
            for (Index i = last; sized != nullptr && i >= sized->index;
                 i = network.layers[i]->inputs[0].layer) {
                if (network.layers[i]->shape.channels == std::ssize(channels)) {
                    channels_of[i] = channels;
                }
            }
        }
    }

    model.begin_change();
    for (Index i = 0; i < layers; ++i) {
        const std::vector<Parameter*> targets = network.layers[i]->own_parameters();
        for (auto next = targets.begin();
             const Parameter* learned : trained_layers[i]->own_parameters()) {
            const Parameter& source = *learned;
            next = std::ranges::find(next, targets.end(), source.name, &Parameter::name);
            const Parameter* target = *next++;
            if (channels_of.contains(i) && source.size() * network.layers[i]->shape.channels ==
                                               target->size() * trained_layers[i]->shape.channels) {
                copy_rows(source, channels_of[i], *target);
            } else if (source.size() == target->size()) {
                target->from_file_order(source.to_file_order(source.values).data(), target->values);
            }
        }
    }
}

}  // namespace dusknet

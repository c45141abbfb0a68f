#include "network/architecture.h"

#include "base/fail.h"
#include "base/files.h"
#include "layers/registry.h"

namespace dusknet {
namespace {

Device& place(Section& section, const DevicePlacement& placement) {
    if (!section.has("device")) {
        return *placement.usual;
    }
    const std::optional<DeviceName> name = DeviceName::parse(section.word("device", ""));
    if (!name) {
        section.reject("device", "expected cpu, gpu or gpu:N");
    }
    try {
        return placement.find(*name);
    } catch (const Error& error) {
        section.reject("device", error.what());
    }
}

void append(std::vector<std::string>& to, const std::vector<std::string>& more) {
    to.insert(to.end(), more.begin(), more.end());
}

}  // namespace

Architecture::Architecture(Cfg cfg, const DevicePlacement& placement)
    : path(cfg.path),
      options(read_net_options(cfg.net, folder_of(cfg.path))),
      warnings(cfg.net.warnings()),
      training_obstacles(cfg.net.training_obstacles()),
      settings(cfg.net.settings({"data", "names", "cache_mb"})) {
    for (Section& section : cfg.layers) {
        layers.push_back(make_layer({section, layers, options.input}));
        Layer& layer = *layers.back();
        layer.device = &place(section, placement);
        if (layer.shares_with != nullptr && layer.shares_with->device != layer.device) {
            section.reject(
                "share_index",
                fmt::format("this layer is on {}, but layer {} is on {}; put them on one device",
                            layer.device->name(), layer.shares_with->index,
                            layer.shares_with->device->name()));
        }
        settings += section.settings({"device"});
        append(warnings, section.warnings());
        append(training_obstacles, section.training_obstacles());
    }
    if (is_detector() && options.resize == Resize::crop && !cfg.net.has("resize")) {
        options.resize = Resize::stretch;
    }
}

std::vector<const Layer*> Architecture::heads() const {
    std::vector<const Layer*> found;
    for (const auto& layer : layers) {
        if (layer->head) {
            found.push_back(layer.get());
        }
    }
    return found;
}

Index Architecture::classes() const {
    return is_detector() ? heads().front()->head->fields.classes : output_shape().size();
}

void Architecture::prefer_sparse_input() {
    const auto shares_first = [&](const auto& layer) {
        return layer->shares_with == layers.front().get();
    };
    if (std::any_of(layers.begin(), layers.end(), shares_first)) {
        return;
    }
    sparse_weights = layers.front()->accept_sparse_input();
    if (sparse_weights != nullptr) {
        layers.front()->device = &host();
    }
}

const Objective& Architecture::objective() const {
    if (is_detector()) {
        fail(
            "{} is a detector, and training detectors is not supported yet; test, valid and export "
            "take one that is already trained",
            path);
    }
    if (!layers.back()->objective) {
        fail(
            "{} ends with [{}], which has no loss; end it with [softmax] to learn classes, or with "
            "[cost] to learn values",
            path, layers.back()->type);
    }
    return *layers.back()->objective;
}

bool Architecture::learns() const {
    return std::any_of(layers.begin(), layers.end(), std::mem_fn(&Layer::learns));
}

void Architecture::check_trainable() const {
    objective();
    if (count_parameters(layers) == 0) {
        fail("{} has nothing to learn; add a [convolutional] or [connected] layer", path);
    }
    if (!learns()) {
        fail("{} has nothing to learn, because every layer with parameters is frozen", path);
    }
    check_training_keys();
}

void Architecture::check_training_keys() const {
    if (!training_obstacles.empty()) {
        std::string all;
        for (const std::string& obstacle : training_obstacles) {
            all += (all.empty() ? "" : "\n  ") + obstacle;
        }
        throw Error(all);
    }
}

Index count_parameters(Layer& layer) {
    Index count = 0;
    for (const Parameter* parameter : layer.own_parameters()) {
        count += parameter->role == Parameter::Role::statistics ? 0 : parameter->size();
    }
    return count;
}

Index count_parameters(const Layers& layers) {
    Index count = 0;
    for (const auto& layer : layers) {
        count += count_parameters(*layer);
    }
    return count;
}

std::string describe_layer(const Layer& layer) {
    return fmt::format("layer {} [{}]", layer.index, layer.type);
}

}  // namespace dusknet

#include "network/architecture.h"

#include "base/fail.h"
#include "base/lists.h"
#include "base/spelling.h"
#include "base/text.h"
#include "layers/registry.h"
#include "network/backbone.h"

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

/// Whether the first layer that gives the input a new shape is [connected].
bool takes_flat_input(const std::vector<Section>& layers) {
    const auto first = std::ranges::find_if(layers, [](const Section& layer) {
        return layer.type() != "dropout" && layer.type() != "batchnorm";
    });
    return first != layers.end() && (first->type() == "connected" || first->type() == "conn");
}

/// Whether its own weights decide its channels although none of its keys does, as a tied
/// [embedding]'s do. The keys of earlier layers then have no say in them either.
bool has_fixed_channels(Layer& layer) {
    return layer.size_key.empty() && !layer.parameters().empty() &&
           layer.shape.channels != layer.inputs[0].shape.channels;
}

template <class Item>
void append(std::vector<Item>& to, const std::vector<Item>& more) {
    to.insert(to.end(), more.begin(), more.end());
}

}  // namespace

DevicePlacement DevicePlacement::all_on_cpu() {
    return {&host(), [](DeviceName /*name*/) -> Device& {
                return host();
            }};
}

Architecture::Architecture(Cfg cfg, const DevicePlacement& placement, const InputOverride& input)
    : path(cfg.path),
      data(read_data_spec(cfg.net, cfg.path, takes_flat_input(cfg.layers))),
      options(read_net_options(cfg.net)),
      settings(cfg.net.settings({"data", "names", "cache_mb"})) {
    cfg.net.ignore({"freeze", "freeze_normalization", "head_rate", "pretrained",
                    "learn_classes"});  // until there are layers
    cfg.net.reject_unknown_overrides();
    data.input.shape = input.shape.value_or(data.input.shape);
    data.input.kind = input.offered;
    const LayerNames names(cfg.layers);
    for (Section& section : cfg.layers) {
        add_layer({section, layers, data.input, names, input.streamed_context}, placement);
    }
    find_objectives(cfg.layers);
    complete_data_spec();
    cfg.net.read_for_training([&] { apply_backbone_keys(cfg.net, names, *this); });
    if (!objectives.empty() && objectives.back()->objective->adapt_data) {
        objectives.back()->objective->adapt_data(cfg.net, data);
    } else {
        cfg.net.refuse_in_training({"mosaic"});
    }
    object_to_idle_losses(cfg.layers);
    object_to_moving_pixels(cfg);
    choose_weights_for_muon();
    check_test_views(cfg.net);
    note_remarks(cfg.net);
    for (const Section& section : cfg.layers) {
        note_remarks(section);
    }
}

void Architecture::note_remarks(const Section& section) {
    append(warnings, section.warnings());
    append(training_warnings, section.training_warnings());
    append(training_obstacles, section.training_obstacles());
}

void Architecture::add_layer(const LayerSetup& setup, const DevicePlacement& placement) {
    Section& section = setup.options;
    Layer& layer = *layers.emplace_back(make_layer(setup));
    layer.device = &place(section, placement);
    if (layer.inputs[0].kind == InputKind::sparse) {
        layer.device = &host();  // sparse products run nowhere else
    }
    if (layer.shares_with != nullptr && layer.shares_with->device != layer.device) {
        section.reject(
            "share_index",
            fmt::format("this layer is on {}, but layer {} is on {}; put them on one device",
                        layer.device->name(), layer.shares_with->index,
                        layer.shares_with->device->name()));
    }
    settings += section.settings({"device"});
}

void Architecture::find_objectives(std::vector<Section>& sections) {
    for (const auto& layer : layers) {
        if (layer->objective && layer->objective->is_head) {
            objectives.push_back(layer.get());
            if (layer->objective->targets.task != objectives[0]->objective->targets.task) {
                sections[layer->index].reject(
                    fmt::format("it cannot go with {}, which learns from other labels",
                                describe_layer(*objectives[0])));
            }
        }
    }
    if (!objectives.empty() || !layers.back()->objective) {
        return;
    }
    layers.back()->objective->is_auxiliary = false;
    for (const auto& layer : layers) {
        if (!layer->objective || !layer->objective->is_auxiliary) {
            continue;
        }
        if (layer->shape != output_shape()) {
            sections[layer->index].reject(
                "auxiliary",
                fmt::format("it takes the same targets as the last layer, which gives {}, but it "
                            "gives {}",
                            output_shape().text(), layer->shape.text()));
        }
        objectives.push_back(layer.get());
    }
    objectives.push_back(layers.back().get());
}

void Architecture::complete_data_spec() {
    const Input& input = layers.front()->inputs[0];
    data.input.kind = input.kind;
    data.input.vocabulary = input.vocabulary;

    const TargetSpec of_net = data.targets;
    data.targets = objectives.empty()
                       ? TargetSpec{TargetKind::dense, output_shape(), output_shape().size()}
                       : objectives.back()->objective->targets;
    const auto needs_dense = [](const Layer* layer) {
        return layer->objective->targets.kind == TargetKind::dense;
    };
    data.targets.is_input = of_net.is_input && !data.targets.are_on_image;
    data.targets.fits_data = of_net.fits_data;
    if (data.targets.is_input || std::any_of(objectives.begin(), objectives.end(), needs_dense)) {
        data.targets.kind = TargetKind::dense;
    }

    const auto sized = std::find_if(layers.rbegin(), layers.rend(), [](const auto& layer) {
        return !layer->size_key.empty() || has_fixed_channels(*layer);
    });
    if (sized != layers.rend()) {
        data.output_key = (*sized)->size_key;
        data.output_layer = describe_layer(**sized);
    }
}

/// A [softmax] may also be an ordinary step on the way to a loss, but a [cost] is never that.
void Architecture::object_to_idle_losses(std::vector<Section>& sections) const {
    std::vector<bool> leads_to_a_loss(layers.size());
    for (Index i = std::ssize(layers) - 1; i >= 0 && !objectives.empty(); --i) {
        const Layer& layer = *layers[i];
        const bool counts = std::ranges::count(objectives, &layer) > 0;
        if (layer.objective && !counts && (!leads_to_a_loss[i] || layer.is_identity)) {
            const bool has_heads = objectives.back()->objective->is_head;
            sections[i].read_for_training([&] {
                sections[i].reject(fmt::format(
                    "{} would never be trained, since {} the loss; remove it{}",
                    describe_layer(layer), has_heads ? "the heads set" : "the last layer sets",
                    has_heads ? "" : ", or give it auxiliary=1 to add its loss"));
            });
        }
        for (const Input& input : layer.inputs) {
            if (input.layer != network_input && (counts || leads_to_a_loss[i])) {
                leads_to_a_loss[input.layer] = true;
            }
        }
    }
}

/// Muon suits the matrices between hidden layers. The first layer, the heads, depthwise filters and
/// tables are left to the cfg's optimizer.
void Architecture::choose_weights_for_muon() {
    std::vector<bool> feeds_weights(layers.size());
    for (Index i = std::ssize(layers) - 1; i > 0 && options.muon.rate_factor > 0; --i) {
        Layer& layer = *layers[i];
        const bool is_product = layer.type == "convolutional" || layer.type == "connected";
        for (Parameter* parameter : layer.parameters()) {
            const bool is_matrix =
                parameter->decays() && is_product &&
                (layer.type == "connected" || parameter->file_axes[1].length > 1);
            parameter->settings.takes_muon = is_matrix && feeds_weights[i];
        }
        for (const Input& input : layer.inputs) {
            if (input.layer != network_input && (is_product || feeds_weights[i])) {
                feeds_weights[input.layer] = true;
            }
        }
    }
}

void Architecture::check_test_views(Section& net) const {
    const Shape& input = input_shape();
    if (options.test_flip || options.test_shift > 0) {
        if (data.targets.are_on_image || output_shape().pixels() > 1 ||
            data.input.kind != InputKind::dense ||
            options.test_shift >= std::min(input.height, input.width)) {
            net.reject(
                options.test_flip ? "test_flip" : "test_shift",
                "it is only for classifiers of images, which must be larger than test_shift");
        }
    }
}

/// Targets that lie on the input's pixels would stay behind when those are moved.
void Architecture::object_to_moving_pixels(Cfg& cfg) const {
    const TargetSpec& targets = data.targets;
    const Index pixels = input_shape().pixels();
    const bool are_like_an_image = targets.shape.pixels() > 1 || targets.shape.size() % pixels == 0;
    if (pixels == 1 || (targets.kind == TargetKind::class_id && !targets.is_per_pixel) ||
        (targets.kind == TargetKind::dense && !are_like_an_image)) {
        return;
    }
    const auto object = [](Section& section, std::string_view remedy) {
        section.read_for_training([&] {
            section.reject(fmt::format(
                "this would move the image but not its targets, which lie on its pixels; {}",
                remedy));
        });
    };
    const bool follow_the_input = targets.are_on_image || targets.is_input;
    if (!follow_the_input &&
        (data.augmentation.moves_pixels() || data.augmentation.whole().cutmix)) {
        object(cfg.net,
               "train without flip, shift, angle, aspect, min_crop, max_crop, min_area and cutmix");
    }
    for (const auto& layer : layers) {
        Section& section = cfg.layers[layer->index];
        if (layer->type == "crop" &&
            (layer->shape != layer->inputs[0].shape || section.flag("flip"))) {
            object(section, "remove the layer");
        }
    }
}

std::vector<const Layer*> Architecture::ends() const {
    return objectives.empty() ? std::vector<const Layer*>{layers.back().get()} : objectives;
}

std::vector<const Layer*> Architecture::with_companions(std::vector<const Layer*> ends) const {
    if (!ends.empty() && ends.back()->objective) {
        for (const Index companion : ends.back()->objective->companions) {
            ends.push_back(layers[companion].get());
        }
    }
    return ends;
}

const Layer* Architecture::layer_that_sizes(Index layer) const {
    while (layer != network_input && layers[layer]->size_key.empty()) {
        if (has_fixed_channels(*layers[layer])) {
            return nullptr;
        }
        layer = layers[layer]->inputs[0].layer;
    }
    return layer != network_input ? layers[layer].get() : nullptr;
}

std::set<Index> Architecture::output_layers() const {
    std::set<Index> found;
    for (const Layer* end : ends()) {
        for (const Index layer : end->layers_with_classes()) {
            if (const Layer* sized = layer_that_sizes(layer)) {
                found.insert(sized->index);
            }
        }
    }
    return found;
}

bool Architecture::has_loss() const {
    return !objectives.empty() &&
           std::all_of(objectives.begin(), objectives.end(),
                       [](const Layer* layer) { return layer->objective->loss != nullptr; });
}

std::vector<std::string> Architecture::loss_parts() const {
    return has_loss() ? objectives.back()->objective->loss->parts() : std::vector<std::string>{};
}

bool Architecture::learns() const {
    return std::any_of(layers.begin(), layers.end(), std::mem_fn(&Layer::learns));
}

void Architecture::require_objectives() const {
    if (objectives.empty()) {
        fail(
            "{} ends with [{}], which has no loss; end it with [softmax] to learn classes, or with "
            "[cost] to learn values{}",
            path, layers.back()->type,
            layers.back()->type == "token"
                ? fmt::format(". Training with {} adds a classifier", spell_flag("fit"))
                : "");
    }
    if (has_loss() && objectives.front()->objective->sources.front() == network_input) {
        fail("{} has no layer before its loss", path);
    }
}

void Architecture::require_loss() const {
    require_objectives();
    if (!has_loss()) {
        require_no_training_obstacles();  // one of which has kept the loss from being made
    }
}

void Architecture::require_no_training_obstacles() const {
    if (!training_obstacles.empty()) {
        throw Error(join(training_obstacles, "\n  "));
    }
}

void Architecture::require_trainable() const {
    if (has_loss() && count_parameters(layers) == 0) {
        fail("{} has nothing to learn; add a [convolutional] or [connected] layer", path);
    }
    require_loss();
    if (!learns()) {
        fail("{} has nothing to learn, because every layer with parameters is frozen", path);
    }
    require_no_training_obstacles();
}

Index count_parameters(Layer& layer) {
    return sum_of(layer.own_parameters(),
                  [](const Parameter* one) { return one->is_statistic() ? 0 : one->size(); });
}

Index count_parameters(const Layers& layers) {
    return sum_of(layers, [](const auto& layer) { return count_parameters(*layer); });
}

std::vector<Parameter*> list_parameters(const Layers& layers) {
    std::vector<Parameter*> all;
    for (const auto& layer : layers) {
        append(all, layer->own_parameters());
    }
    return all;
}

std::string describe_layer(const Layer& layer) {
    return fmt::format("layer {} [{}]", layer.index, layer.type);
}

}  // namespace dusknet

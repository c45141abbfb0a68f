#include "tasks/detect/training/new_branch.h"

#include <fmt/format.h>

#include "base/text.h"

namespace dusknet {

/// Among pretrained layers the new ones learn faster, as a new head does.
NewBranch::NewBranch(const Model& model)
    : network_(model.architecture()),
      cfg_(model.cfg()),
      head_(cfg_.layers.back()),
      boxes_(layers_in("boxes")),
      scores_(layers_in("scores")) {
    const double head_rate = cfg_.net.number("head_rate", 1);
    rate_ = fmt::format("{:g}", network_.last_pretrained || head_rate == 1 ? 1 : 3 * head_rate);
    const std::vector<Index> objectness = layers_in("objectness");
    cfg_.layers.pop_back();
    // A number that counts back would come to mean another layer.
    list_in_head("boxes", boxes_);
    list_in_head("scores", scores_);
    if (!objectness.empty()) {
        list_in_head("objectness", objectness);
    }
}

std::vector<Index> NewBranch::layers_in(std::string_view key) {
    const LayerNames names(cfg_.layers);
    return transformed(head_.words(key), [&](const std::string& reference) {
        return names.resolve(head_, key, reference, network_.layers.back()->index);
    });
}

std::string NewBranch::references_to(const std::vector<Index>& layers) {
    return join(transformed(layers,
                            [&](Index layer) {
                                return cfg_.layers[layer].word("name", std::to_string(layer));
                            }),
                ", ");
}

void NewBranch::list_in_head(const std::string& key, const std::vector<Index>& layers) {
    head_.set(key, references_to(layers), cfg_.path);
}

void NewBranch::set_in_net(const std::string& key, const std::string& value) {
    if (!cfg_.net.is_overridden(key)) {
        cfg_.set(key + "=" + value);
    }
}

Index NewBranch::add(const std::string& type,
                     std::initializer_list<std::pair<const char*, std::string>> keys) {
    Section& section = cfg_.layers.emplace_back(type, cfg_.path);
    for (const auto& [key, value] : keys) {
        section.set(key, value, cfg_.path);
    }
    return std::ssize(cfg_.layers) - 1;
}

Index NewBranch::add_hidden(Index filters, Index size) {
    return add("convolutional", {{"filters", std::to_string(filters)},
                                 {"size", std::to_string(size)},
                                 {"pad", "1"},
                                 {"batch_normalize", "1"},
                                 {"activation", "relu"},
                                 {"learning_rate", rate_}});
}

Index NewBranch::add_last(const std::string& key, Index filters, Index size, double init_value) {
    return add("convolutional", {{"name", fmt::format("{}.{}", key, cfg_.layers.size())},
                                 {"filters", std::to_string(filters)},
                                 {"size", std::to_string(size)},
                                 {"pad", "1"},
                                 {"activation", "linear"},
                                 {"init_value", fmt::format("{:g}", init_value)},
                                 {"learning_rate", rate_}});
}

/// One tower may know where things are, and the other what they are.
Index NewBranch::route_to_level(size_t level) {
    std::vector<Index> features;
    for (const Index end : {boxes_[level], scores_[level]}) {
        const Layer* last = network_.layer_that_sizes(end);
        Index read = last != nullptr ? last->inputs[0].layer : end;
        while (read != network_input && network_.layers[read]->type == "route" &&
               network_.layers[read]->inputs.size() == 1) {
            read = network_.layers[read]->inputs[0].layer;
        }
        const bool suits = read != network_input && network_.layers[read]->shape.pixels() ==
                                                        network_.layers[end]->shape.pixels();
        if (!contains(features, suits ? read : end)) {
            features.push_back(suits ? read : end);
        }
    }
    return add("route", {{"layers", references_to(features)}});
}

void NewBranch::add_to_levels(const std::string& key, Index channels) {
    constexpr Index width = 64;
    std::vector<Index> ends;
    for (size_t level = 0; level < boxes_.size(); ++level) {
        route_to_level(level);
        add_hidden(width, 1);
        add_hidden(width, 3);
        ends.push_back(add_last(key, channels, 1, 0.1));
    }
    list_in_head(key, ends);
}

size_t NewBranch::finest_level() const {
    const auto cells = [&](Index layer) {
        return network_.layers[layer]->shape.pixels();
    };
    return std::ranges::max_element(boxes_, {}, cells) - boxes_.begin();
}

Index NewBranch::route_to_finest_level() {
    return route_to_level(finest_level());
}

std::optional<Index> NewBranch::finer_layer() const {
    const Shape& grid = network_.layers[boxes_[finest_level()]]->shape;
    std::optional<Index> found;
    for (const auto& layer : network_.layers) {
        if (layer->shape.width == 2 * grid.width && layer->shape.height == 2 * grid.height) {
            found = layer->index;
        }
    }
    return found;
}

Cfg NewBranch::finish() {
    cfg_.layers.push_back(head_);
    return cfg_;
}

}  // namespace dusknet

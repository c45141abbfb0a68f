#include "network/parameter_store.h"

namespace dusknet {
namespace {

bool learn_alike(const Parameter& a, const Parameter& b) {
    const bool both_dense = a.sparse_rows == 0 && b.sparse_rows == 0;
    return &a == &b ||
           (both_dense && b.learns() && a.decays() == b.decays() && a.settings == b.settings);
}

}  // namespace

ParameterStore::ParameterStore(const Layers& layers, Device& device) : device(&device) {
    std::vector<Layer*> residents;
    std::vector<Parameter*> owned;
    for (const auto& layer : layers) {
        if (layer->device == &device) {
            residents.push_back(layer.get());
            const std::vector<Parameter*> own = layer->own_parameters();
            owned.insert(owned.end(), own.begin(), own.end());
        }
    }
    values = Buffer(arrange(owned));
    for (Layer* layer : residents) {
        const std::vector<Parameter*> placed = layer->owner().parameters();
        for (size_t i = 0; Parameter * parameter : layer->parameters()) {
            parameter->offset = placed[i++]->offset;
            parameter->values = span().part(parameter->offset, parameter->size());
        }
    }
}

Index ParameterStore::arrange(std::vector<Parameter*> unplaced) {
    Index size = 0;
    const auto place_all = [&](const auto& belongs) {
        ParameterGroup group{{}, {size, size}};
        for (Parameter* parameter : unplaced) {
            if (belongs(parameter)) {
                parameter->offset = size;
                size += aligned(parameter->size());
                group.parameters.push_back(parameter);
            }
        }
        std::erase_if(unplaced, belongs);
        group.floats.end = size;
        return group;
    };
    while (std::ranges::any_of(unplaced, &Parameter::learns)) {
        const Parameter* first = *std::ranges::find_if(unplaced, &Parameter::learns);
        groups.push_back(
            place_all([&](const Parameter* other) { return learn_alike(*first, *other); }));
    }
    learned = size;
    statistics = place_all([](const Parameter* left) { return !left->is_frozen(); }).floats;
    place_all([](const Parameter* /*frozen*/) { return true; });
    return size;
}

}  // namespace dusknet

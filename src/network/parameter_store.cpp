#include "network/parameter_store.h"

#include "compute/ops/axpby.h"

namespace dusknet {

ParameterStore::ParameterStore(const Architecture& network, Device& device, Mode mode)
    : device(&device) {
    std::vector<Layer*> residents;
    std::vector<Parameter*> owned;
    for (const auto& layer : network.layers) {
        if (layer->device == &device) {
            residents.push_back(layer.get());
            const std::vector<Parameter*> own = layer->own_parameters();
            owned.insert(owned.end(), own.begin(), own.end());
        }
    }
    values = Buffer(arrange(owned, network.sparse_weights));
    gradients = Buffer(mode == Mode::training ? learned : 0);
    for (Layer* layer : residents) {
        const std::vector<Parameter*> placed = layer->owner().parameters();
        for (size_t i = 0; Parameter * parameter : layer->parameters()) {
            parameter->offset = placed[i++]->offset;
            parameter->values = Span(values, device).part(parameter->offset, parameter->size());
            if (parameter->offset < gradients.size()) {
                parameter->gradient =
                    Span(gradients, device).part(parameter->offset, parameter->size());
            }
        }
    }
}

Index ParameterStore::arrange(std::vector<Parameter*> unplaced, const Parameter* sparse_weights) {
    Index size = 0;
    const auto place_all = [&](const auto& belongs) {
        const Index begin = size;
        for (Parameter* parameter : unplaced) {
            if (belongs(parameter)) {
                parameter->offset = size;
                size += aligned(parameter->size());
            }
        }
        std::erase_if(unplaced, belongs);
        return Range{begin, size};
    };
    const auto first_learner = [&]() -> const Parameter* {
        const auto found =
            std::find_if(unplaced.begin(), unplaced.end(),
                         [&](const Parameter* parameter) { return parameter->learns(); });
        return found == unplaced.end() ? nullptr : *found;
    };
    if (std::count(unplaced.begin(), unplaced.end(), sparse_weights) > 0 &&
        sparse_weights->learns()) {
        groups.push_back({true, sparse_weights->tuning, place_all([&](const Parameter* parameter) {
                              return parameter == sparse_weights;
                          })});
    }
    while (const Parameter* first = first_learner()) {
        const Range floats = place_all([&](const Parameter* parameter) {
            return parameter->role == first->role && parameter->tuning == first->tuning;
        });
        groups.push_back({first->role == Parameter::Role::weights, first->tuning, floats});
    }
    learned = size;
    statistics = place_all([](const Parameter* parameter) { return !parameter->is_frozen(); });
    return place_all([](const Parameter* /*frozen*/) { return true; }).end;
}

void ParameterStore::clear() {
    fill(values.size(), 0, Span(values, *device));
    fill(gradients.size(), 0, Span(gradients, *device));
}

}  // namespace dusknet

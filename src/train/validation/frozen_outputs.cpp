#include "train/validation/frozen_outputs.h"

#include <set>

#include "base/lists.h"
#include "layers/general/general_layer.h"

namespace dusknet {

std::unique_ptr<FrozenOutputs> FrozenOutputs::make(Plan& plan, Index samples, Index target_floats) {
    std::unique_ptr<FrozenOutputs> kept(new FrozenOutputs(plan, target_floats));
    std::vector<bool>& is_frozen = kept->is_frozen_;
    is_frozen.resize(plan.layers().size());
    const auto never_changes = [&](const Input& input) {
        return input.layer == network_input || is_frozen[input.layer];
    };
    std::set<Index> wanted;
    for (Layer* layer : plan.running_layers()) {
        if (layer->device != &host()) {
            return nullptr;
        }
        is_frozen[layer->index] = !layer->learns() && !plan.keeps_output_of(*layer) &&
                                  std::ranges::all_of(layer->inputs, never_changes);
        for (const Input& input : layer->inputs) {
            if (!is_frozen[layer->index] && never_changes(input) && !reads_nothing(*layer)) {
                wanted.insert(input.layer);
            }
        }
    }
    if (wanted.contains(network_input)) {
        return nullptr;
    }

    const auto size_of = [&](Index layer) {
        return plan.layers()[layer]->shape.size();
    };
    const Index floats = target_floats + sum_of(wanted, size_of);
    constexpr Index most_bytes = Index{1} << 30;
    if (bytes_of(floats) >
        std::min(host().available_bytes() / 8, most_bytes) / std::max<Index>(samples, 1)) {
        return nullptr;
    }
    kept->outputs_.resize(plan.layers().size());
    for (const Index layer : wanted) {
        kept->outputs_[layer].resize(samples * size_of(layer));
    }
    kept->targets_.resize(samples * target_floats);
    kept->versions_.assign(samples, -1);
    return kept;
}

bool FrozenOutputs::has(Range samples) const {
    return std::count(versions_.begin() + samples.begin, versions_.begin() + samples.end,
                      plan_.model().frozen_version()) == samples.size();
}

void FrozenOutputs::forward(Range samples, Span input, float* targets) {
    const bool recalls = has(samples);
    const auto recall_or_keep = [&](float* values, std::vector<float>& kept, Index floats) {
        float* mine = kept.data() + samples.begin * floats;
        std::copy_n(recalls ? mine : values, samples.size() * floats, recalls ? values : mine);
    };
    recall_or_keep(targets, targets_, target_floats_);
    const Pass pass{samples.size()};
    plan_.forward_by(input, [&](Layer& layer) {
        if (!recalls || !is_frozen_[layer.index]) {
            layer.forward(pass);
        }
        if (!outputs_[layer.index].empty()) {
            recall_or_keep(layer.output.modify(), outputs_[layer.index], layer.shape.size());
        }
    });
    std::fill_n(versions_.begin() + samples.begin, samples.size(), plan_.model().frozen_version());
}

}  // namespace dusknet

#include "network/plan/execution_order.h"

#include "layers/parts/output_stage.h"

namespace dusknet {
namespace {

void redirect_inputs(Layer& layer, const ExecutionOrder& order) {
    for (Input& input : layer.inputs) {
        input.layer = order.resolve(input.layer);
    }
}

/// Fuses a shortcut into the later of its two inputs, if nothing else reads that. Returns the
/// layer.
std::optional<Index> fuse(const Layer& sum, const Layers& layers,
                          const std::vector<Index>& readers) {
    const std::optional<Activation> activation = sum.sum_activation;
    if (!activation || !fits_in_epilogue(*activation, sum.mode)) {
        return std::nullopt;
    }
    const auto [earlier, later] =
        std::minmax(sum.inputs[0], sum.inputs[1],
                    [](const Input& a, const Input& b) { return a.layer < b.layer; });
    if (later.layer == network_input || readers[later.layer] != 1) {
        return std::nullopt;
    }
    const Layer& before = *layers[later.layer];
    const bool fused = before.output_stage != nullptr && before.device == sum.device &&
                       before.mode == sum.mode &&
                       before.output_stage->fuse_shortcut(earlier, *activation);
    return fused ? std::optional(later.layer) : std::nullopt;
}

/// For each layer: whether it learns, or reads one that takes a gradient.
std::vector<bool> find_gradient_takers(const Layers& layers) {
    std::vector<bool> takes(layers.size());
    for (const auto& layer : layers) {
        takes[layer->index] =
            layer->learns() || std::ranges::any_of(layer->inputs, [&](const Input& input) {
                return input.layer != network_input && takes[input.layer];
            });
    }
    return takes;
}

}  // namespace

std::vector<Index> count_readers(const Layers& layers, const ExecutionOrder& order,
                                 const std::vector<Index>& wanted) {
    std::vector<Index> readers(layers.size());
    const auto read = [&](Index layer) {
        if (layer != network_input) {
            ++readers[order.resolve(layer)];
        }
    };
    std::for_each(wanted.begin(), wanted.end(), read);
    for (Index i = std::ssize(layers) - 1; i >= 0; --i) {
        for (const Input& input : layers[i]->inputs) {
            if (readers[i] > 0) {
                read(input.layer);
            }
        }
    }
    return readers;
}

void run_frozen_layers_as_inference(const Layers& layers) {
    const std::vector<bool> takes_gradient = find_gradient_takers(layers);
    for (const auto& layer : layers) {
        if (!takes_gradient[layer->index] && !layer->is_random) {
            layer->mode = Mode::inference;
        }
    }
}

ExecutionOrder order_as_written(const Layers& layers) {
    ExecutionOrder order;
    for (const auto& layer : layers) {
        order.forward.push_back(layer.get());
        order.stand_in.push_back(layer->index);
    }
    return order;
}

ExecutionOrder order_fused(const Layers& layers, const std::vector<Index>& wanted) {
    ExecutionOrder order = order_as_written(layers);
    for (const auto& layer : layers) {
        const bool draws = layer->is_random && layer->mode == Mode::training;
        if (layer->is_identity && !draws && layer->inputs[0].layer != network_input) {
            order.stand_in[layer->index] = order.resolve(layer->inputs[0].layer);
        }
    }
    const std::vector<Index> readers = count_readers(layers, order, wanted);
    order.forward.clear();
    for (const auto& layer : layers) {
        Index& stand_in = order.stand_in[layer->index];
        redirect_inputs(*layer, order);
        if (stand_in != layer->index) {
            stand_in = layer->inputs[0].layer;  // which may have been fused since
        } else if (readers[layer->index] == 0) {
            continue;
        } else if (const std::optional<Index> host_layer = fuse(*layer, layers, readers)) {
            stand_in = *host_layer;
        } else {
            order.forward.push_back(layer.get());
        }
    }
    return order;
}

void order_backward(const Layers& layers, const std::vector<Index>& sources,
                    ExecutionOrder& order) {
    const std::vector<bool> takes_gradient = find_gradient_takers(layers);
    const std::vector<Index> readers = count_readers(layers, order, sources);
    std::copy_if(order.forward.rbegin(), order.forward.rend(), std::back_inserter(order.backward),
                 [&](const Layer* layer) {
                     return takes_gradient[layer->index] && readers[layer->index] > 0;
                 });
}

}  // namespace dusknet

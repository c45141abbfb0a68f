
#include <set>

#include "layers/parts/int8_product.h"
#include "network/plan/execution_order.h"

namespace dusknet {
namespace {

bool is_quantized(Layer& layer) {
    return layer.int8_product != nullptr && layer.int8_product->is_used();
}

/// A layer without weights works on bytes only if all of its tensors hold them.
bool can_take_bytes(const Layer& layer, const Quantization& quantization,
                    const std::set<Index>& floats) {
    const ByteWork work = layer.byte_work;
    const auto suits = [&](const Input& input) {
        return !floats.contains(input.layer) &&
               (work != ByteWork::copies ||
                quantization.coding_of(input.layer) == quantization.coding_of(layer.index));
    };
    return work != ByteWork::none && !floats.contains(layer.index) &&
           std::ranges::all_of(layer.inputs, suits);
}

}  // namespace

void assign_bytes(const Quantization& quantization, const ExecutionOrder& order,
                  const std::vector<Index>& kept) {
    for (Layer* layer : order.forward) {
        const auto& weights = quantization.weights[layer->index];
        if (weights && layer->int8_product != nullptr) {
            layer->int8_product->use(*weights, quantization.coding_of(layer->inputs[0].layer));
        }
    }

    std::set<Index> floats{network_input};
    for (const Index layer : kept) {
        floats.insert(order.resolve(layer));
    }
    for (size_t before = 0; before != floats.size();) {
        before = floats.size();
        for (Layer* layer : order.forward) {
            if (!is_quantized(*layer) && !can_take_bytes(*layer, quantization, floats)) {
                floats.insert(layer->index);
                for (const Input& input : layer->inputs) {
                    floats.insert(input.layer);
                }
            }
        }
    }

    const auto coding_of = [&](Index layer) {
        return floats.contains(layer) ? std::nullopt : std::optional(quantization.coding_of(layer));
    };
    for (Layer* layer : order.forward) {
        layer->coding = coding_of(layer->index);
        for (Input& input : layer->inputs) {
            input.coding = coding_of(input.layer);
        }
    }
}

}  // namespace dusknet

#include "network/plan/chains.h"

#include <array>

#include "layers/capabilities.h"

namespace dusknet {
namespace {

/// The convolutions of as many layers, from the first on, as could make a chain.
std::vector<const Convolution*> linked_convolutions(std::span<Layer* const> layers,
                                                    const std::vector<Index>& readers) {
    std::vector<const Convolution*> linked;
    const Layer* before = nullptr;
    for (const Layer* layer : layers.first(std::min(layers.size(), ConvolutionChain::longest))) {
        const bool follows =
            before == nullptr ||
            (layer->inputs[0].layer == before->index && readers[before->index] == 1 &&
             layer->inputs[0].shape == before->shape && before->inputs.size() == 1 &&
             layer->device == before->device);
        const auto* link = dynamic_cast<const Chainable*>(layer);
        if (link == nullptr || link->sole_convolution() == nullptr || !follows) {
            break;
        }
        linked.push_back(link->sole_convolution());
        before = layer;
    }
    return linked;
}

}  // namespace

void LayerChain::forward(const Pass& pass) const {
    std::array<ConvolutionForward, ConvolutionChain::longest> operands;
    for (size_t i = 0; i < layers.size(); ++i) {
        operands[i] = dynamic_cast<Chainable&>(*layers[i]).convolution_operands(pass);
    }
    convolutions->forward({operands.data(), layers.size()}, workspace);
}

std::vector<LayerChain> find_chains(const Layers& layers, const ExecutionOrder& order,
                                    const std::vector<Index>& wanted, Index batch) {
    const std::vector<Index> readers = count_readers(layers, order, wanted);
    std::vector<LayerChain> chains;
    for (std::span<Layer* const> rest = order.forward; !rest.empty();) {
        std::vector<const Convolution*> linked = linked_convolutions(rest, readers);
        size_t length = 1;
        for (; linked.size() > 1; linked.pop_back()) {
            if (auto chain = plan_chain(*rest.front()->device, linked, batch)) {
                length = linked.size();
                chains.push_back(
                    {{rest.begin(), rest.begin() + std::ssize(linked)}, std::move(chain)});
                break;
            }
        }
        rest = rest.subspan(length);
    }
    return chains;
}

}  // namespace dusknet

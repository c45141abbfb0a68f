#include "layers/layer.h"

namespace dusknet {
namespace {

/// Passes its input on, and names the loss that training minimizes.
struct Cost final : IdentityLayer {
    explicit Cost(const LayerSetup& setup) {
        Section& options = setup.options;
        inputs = {setup.previous()};
        shape = inputs[0].shape;
        const auto kind = options.choice<LossKind>("type", LossKind::sse,
                                                   {{"sse", LossKind::sse},
                                                    {"masked", LossKind::masked},
                                                    {"smooth", LossKind::smooth},
                                                    {"l1", LossKind::l1}},
                                                   {"seg", "wgan"});
        options.refuse_in_training({"ratio", "thresh"});
        options.refuse_in_training({"noobj"}, "1");
        // Many Darknet cfgs have a cost after their softmax. That means cross-entropy, once.
        const bool follows_softmax =
            !setup.earlier.empty() && setup.earlier.back()->type == "softmax";
        objective = follows_softmax ? *setup.earlier.back()->objective
                                    : Objective{{kind, {shape}}, inputs[0].layer};
        objective->loss.scale = static_cast<float>(options.number("scale", 1, at_least_zero));
    }
};

}  // namespace

std::unique_ptr<Layer> make_cost(const LayerSetup& setup) {
    return std::make_unique<Cost>(setup);
}

}  // namespace dusknet

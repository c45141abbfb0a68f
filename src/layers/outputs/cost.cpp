#include "compute/ops/axpby.h"
#include "layers/capabilities.h"

namespace dusknet {

// One line for each value of `type`. The loss's own file, in losses/, defines make_TYPE_loss.
#define DUSKNET_LOSSES(LOSS) \
    LOSS(sse)                \
    LOSS(masked)             \
    LOSS(smooth)             \
    LOSS(l1)

using LossMaker = std::unique_ptr<Loss>(Section& options, const Shape& outputs);

#define DUSKNET_DECLARE_LOSS(type) LossMaker make_##type##_loss;
DUSKNET_LOSSES(DUSKNET_DECLARE_LOSS)

namespace {

LossMaker* choose_loss(Section& options) {
#define DUSKNET_NAME_LOSS(type) {#type, make_##type##_loss},
    return options.choice<LossMaker*>("type", make_sse_loss, {DUSKNET_LOSSES(DUSKNET_NAME_LOSS)},
                                      {"seg", "wgan"});
}

/// The objective of the layer before, if that is a softmax.
Objective* objective_of_softmax_before(const LayerSetup& setup) {
    Layer* before = setup.earlier.empty() ? nullptr : setup.earlier.back().get();
    const bool is_softmax = before != nullptr && before->objective && !before->is_identity &&
                            before->objective->targets.kind == TargetKind::class_id;
    return is_softmax ? &*before->objective : nullptr;
}

/// Passes its input on, and names the loss that training minimizes.
struct Cost final : Layer, Exportable {
    explicit Cost(const LayerSetup& setup) {
        Section& options = setup.options;
        inputs = {setup.previous()};
        shape = inputs[0].shape;
        LossMaker* make_loss = choose_loss(options);
        options.refuse_in_training({"ratio", "thresh"});
        options.refuse_in_training({"noobj"}, "1");
        // Many Darknet cfgs have a cost after their softmax. That means cross-entropy, once.
        if (Objective* of_softmax = objective_of_softmax_before(setup)) {
            objective = *of_softmax;
            of_softmax->is_auxiliary = false;
        } else {
            objective = Objective::of(make_loss(options, shape), inputs[0].layer, shape);
        }
        objective->scale = options.real("scale", 1, at_least_zero);
        objective->is_auxiliary |= options.flag("auxiliary");
        receptive_field = ReceptiveField::token;
        is_identity = true;
    }

    void forward(const Pass& pass) override {
        copy_or_add(pass.batch * shape.size(), inputs[0].values, {output});
    }

    void backward(const Pass& pass) override {
        copy_or_add(pass.batch * shape.size(), output_gradient, inputs[0].gradient);
    }

    onnx::Value export_to(onnx::Graph& /*graph*/, const onnx::Values& from) const override {
        return from[0];
    }
};

}  // namespace

std::unique_ptr<Layer> make_cost(const LayerSetup& setup) {
    return std::make_unique<Cost>(setup);
}

}  // namespace dusknet

#include <fmt/format.h>

#include "compute/ops/scaling.h"
#include "layers/parts/activations.h"

namespace dusknet {
namespace {

/// Multiplies the `from` layer by the previous one, which has a factor for each channel or for each
/// pixel in [scale_channels], and for each value in [sam].
struct ScaleChannels final : Layer, Exportable {
    ActivationStage activation;
    bool by_pixel;
    bool by_channel;

    ScaleChannels(const LayerSetup& setup, bool by_pixel, bool by_channel)
        : activation(*this, setup.options), by_pixel(by_pixel), by_channel(by_channel) {
        Section& options = setup.options;
        if (!options.has("from")) {
            options.reject("from", "expected the layer to multiply, as in from=-4");
        }
        inputs = {setup.previous(), setup.referred_to("from")};
        shape = inputs[1].shape;
        const Shape wanted{by_channel ? shape.channels : 1, by_pixel ? shape.height : 1,
                           by_pixel ? shape.width : 1};
        if (inputs[0].shape != wanted) {
            options.reject("from", fmt::format("to multiply {} from layer {}, the previous layer "
                                               "must give {}, but it gives {}",
                                               shape.text(), inputs[1].layer, wanted.text(),
                                               inputs[0].shape.text()));
        }
        receptive_field = by_pixel ? ReceptiveField::token : ReceptiveField::all;
    }

    Scaling scaling(const Pass& pass) const {
        return {pass.batch, shape, true, by_pixel, by_channel};
    }

    Channels whole(Span values) const {
        return {values, shape.channels};
    }

    void plan(Index batch, TensorRequests& tensors) override {
        activation.plan(batch, tensors);
        output_zeros = activation.function == Activation::linear ? inputs[1].zeros
                                                                 : zeros_after(activation.function);
    }

    void forward(const Pass& pass) override {
        scale_by(scaling(pass), inputs[0].values, whole(inputs[1].values),
                 whole(activation.input()), false);
        activation.forward(pass);
    }

    void backward(const Pass& pass) override {
        activation.backward(pass);
        if (const GradientTarget& dx = inputs[1].gradient) {
            scale_by(scaling(pass), inputs[0].values, whole(output_gradient), whole(dx.values),
                     dx.accumulate);
        }
        if (const GradientTarget& factors = inputs[0].gradient) {
            scaling_gradient(scaling(pass), whole(inputs[1].values), whole(output_gradient),
                             factors);
        }
    }

    onnx::Value export_to(onnx::Graph& graph, const onnx::Values& from) const override {
        return export_activation(graph, activation.function, graph.node("Mul", {from[1], from[0]}));
    }

    std::string summary() const override {
        return fmt::format("from {}, {}", inputs[1].layer, name_of(activation.function));
    }
};

}  // namespace

std::unique_ptr<Layer> make_scale_channels(const LayerSetup& setup) {
    const bool by_pixel = setup.options.flag("scale_wh");
    return std::make_unique<ScaleChannels>(setup, by_pixel, !by_pixel);
}

std::unique_ptr<Layer> make_sam(const LayerSetup& setup) {
    return std::make_unique<ScaleChannels>(setup, true, true);
}

}  // namespace dusknet

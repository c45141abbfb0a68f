#include "compute/ops/activations.h"
#include "compute/ops/axpby.h"
#include "layers/parts/activations.h"

namespace dusknet {
namespace {

struct ActivationLayer final : Layer, Exportable {
    Activation activation;

    explicit ActivationLayer(const LayerSetup& setup)
        : activation(read_activation(setup.options, Activation::linear)) {
        inputs = {setup.previous()};
        shape = inputs[0].shape;
        receptive_field = ReceptiveField::token;
        is_identity = activation == Activation::linear;
        output_zeros = zeros_after(activation);
    }

    void forward(const Pass& pass) override {
        apply_activation(pass.batch * shape.pixels(), shape.channels, activation, inputs[0].values,
                         output);
    }

    void backward(const Pass& pass) override {
        activation_backward(pass.batch * shape.pixels(), shape.channels, activation,
                            inputs[0].values, output, output_gradient);
        copy_or_add(pass.batch * shape.size(), output_gradient, inputs[0].gradient);
    }

    onnx::Value export_to(onnx::Graph& graph, const onnx::Values& from) const override {
        return export_activation(graph, activation, from[0]);
    }

    std::string summary() const override {
        return std::string(name_of(activation));
    }
};

}  // namespace

std::unique_ptr<Layer> make_activation(const LayerSetup& setup) {
    return std::make_unique<ActivationLayer>(setup);
}

}  // namespace dusknet

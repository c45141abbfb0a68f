#include "compute/ops/axpby.h"
#include "compute/ops/layer_norm.h"
#include "layers/capabilities.h"

namespace dusknet {
namespace {

/// Normalizes each pixel over its own channels, alike in training and in inference.
struct LayerNorm final : Layer, Exportable {
    Parameter biases;
    Parameter scales;
    float epsilon;
    bool centres;
    Span moments;
    Span gradient_sums;

    explicit LayerNorm(const LayerSetup& setup)
        : epsilon(setup.options.real("epsilon", variance_epsilon, {1e-12, 1})),
          centres(!setup.options.flag("rms")) {
        inputs = {setup.previous()};
        shape = inputs[0].shape;
        biases = Parameter::per_channel("biases", Parameter::Role::biases, shape.channels, 0);
        scales = Parameter::per_channel("scales", Parameter::Role::scales, shape.channels, 1);
        receptive_field = ReceptiveField::token;
    }

    std::vector<Parameter*> parameters() override {
        return {&biases, &scales};
    }

    void plan(Index batch, TensorRequests& tensors) override {
        const Index rows = batch * shape.pixels();
        if (mode == Mode::inference) {
            tensors.need_workspace(2 * rows);
            return;
        }
        tensors.save_for_backward(moments, 2 * rows);
        tensors.save_for_backward(gradient_sums, 2 * shape.channels);
        tensors.need_workspace(layer_norm_workspace(*device, rows, shape.channels));
    }

    void forward(const Pass& pass) override {
        layer_norm(pass.batch * shape.pixels(),
                   {shape.channels, epsilon, inputs[0].values, scales.values, biases.values, output,
                    moments ? moments : workspace, centres});
    }

    void backward(const Pass& pass) override {
        const Index channels = shape.channels;
        const GradientTarget& dx = inputs[0].gradient;
        layer_norm_backward(pass.batch * shape.pixels(),
                            {channels, inputs[0].values, scales.values, moments, output_gradient,
                             dx.values, dx.accumulate, centres},
                            gradient_sums, workspace);
        if (scales.learns()) {
            copy_or_add(channels, gradient_sums, pass.gradient_of(biases));
            copy_or_add(channels, gradient_sums.from(channels), pass.gradient_of(scales));
        }
    }

    /// Operator set 13 has no LayerNormalization.
    onnx::Value export_to(onnx::Graph& graph, const onnx::Values& from) const override {
        const auto mean_of = [&](const onnx::Value& x) {
            return graph.node("ReduceMean", {x}, {{"axes", onnx::Integers{1}}});
        };
        const onnx::Integers lengths{shape.channels, 1, 1};
        const onnx::Value shifts = graph.parameter(lengths, biases.to_file_order(biases.values));
        const onnx::Value factors = graph.parameter(lengths, scales.to_file_order(scales.values));
        const onnx::Value centred =
            centres ? graph.node("Sub", {from[0], mean_of(from[0])}) : from[0];
        const onnx::Value variance = mean_of(graph.node("Mul", {centred, centred}));
        const onnx::Value deviation = graph.node("Sqrt", {graph.affine(variance, 1, epsilon)});
        const onnx::Value standard = graph.node("Div", {centred, deviation});
        return graph.node("Add", {graph.node("Mul", {standard, factors}), shifts});
    }
};

}  // namespace

std::unique_ptr<Layer> make_layernorm(const LayerSetup& setup) {
    return std::make_unique<LayerNorm>(setup);
}

}  // namespace dusknet

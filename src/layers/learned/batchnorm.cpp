#include "compute/ops/axpby.h"
#include "layers/parts/output_stage.h"

namespace dusknet {
namespace {

/// Normalization on its own: a weighted layer whose product is its input.
struct BatchNorm final : WeightedLayer {
    explicit BatchNorm(const LayerSetup& setup) : WeightedLayer(setup, true, Activation::linear) {
        shape = inputs[0].shape;
        declare_channel_parameters(setup);
    }

    std::vector<Parameter*> parameters() override {
        return {&biases, &scales, &rolling_mean, &rolling_variance};
    }

    MemoryNeeds plan_product(Index /*batch*/) override {
        return {};
    }

    void multiply(const Pass& pass, Span /*packed*/, const Epilogue& epilogue, Span y,
                  const Moments& moments) override {
        const Index rows = pass.batch * shape.pixels();
        apply_epilogue(rows, shape.channels, inputs[0].values, epilogue, y);
        if (moments.mean) {
            measure_moments(rows, shape.channels, y, moments, workspace);
        }
    }

    void multiply_backward(const Pass& pass, const CentreGradient* unfinished) override {
        if (const GradientTarget& dx = inputs[0].gradient) {
            if (unfinished != nullptr) {
                centre_gradient(*device, pass.batch * shape.pixels(), shape.channels, *unfinished);
            }
            axpby(pass.batch * shape.size(), 1, output_gradient, dx.beta(), dx.values);
        }
    }

    onnx::Value export_to(onnx::Graph& graph, const onnx::Values& from) const override {
        const onnx::Integers lengths{shape.channels, 1, 1};
        const onnx::Value scaled =
            graph.node("Mul", {from[0], graph.floats(lengths, folded_scales())});
        return graph.node("Add", {scaled, graph.floats(lengths, folded_biases())});
    }
};

}  // namespace

std::unique_ptr<Layer> make_batchnorm(const LayerSetup& setup) {
    return std::make_unique<BatchNorm>(setup);
}

}  // namespace dusknet

#include "compute/ops/axpby.h"
#include "layers/parts/output_stage.h"

namespace dusknet {
namespace {

/// Normalization on its own: an output stage that is given the input in place of a product.
struct BatchNorm final : Layer, Exportable {
    OutputStage stage;

    explicit BatchNorm(const LayerSetup& setup)
        : stage(*this, true, read_activation(setup.options, Activation::linear)) {
        inputs = {setup.previous()};
        shape = inputs[0].shape;
        stage.declare_parameters(setup.options);
        receptive_field = ReceptiveField::token;
    }

    std::vector<Parameter*> parameters() override {
        return {&stage.biases, &stage.scales, &stage.rolling_mean, &stage.rolling_variance};
    }

    void plan(Index batch, TensorRequests& tensors) override {
        stage.plan(batch, tensors);
    }

    void prepare() override {
        stage.prepare();
    }

    void forward(const Pass& pass) override {
        const Index rows = pass.batch * shape.pixels();
        const auto [epilogue, y, moments] = stage.begin_forward();
        apply_epilogue(rows, shape.channels, inputs[0].values, epilogue, y);
        if (moments.mean) {
            measure_moments(rows, shape.channels, y, moments, workspace);
        }
        stage.finish_forward(pass);
    }

    void backward(const Pass& pass) override {
        const std::optional<CentreGradient> last_pass = stage.backward(pass);
        if (const GradientTarget& dx = inputs[0].gradient) {
            if (last_pass) {
                centre_gradient(*device, pass.batch * shape.pixels(), shape.channels, *last_pass);
            }
            copy_or_add(pass.batch * shape.size(), output_gradient, dx);
        }
    }

    onnx::Value export_to(onnx::Graph& graph, const onnx::Values& from) const override {
        const onnx::Integers lengths{shape.channels, 1, 1};
        const onnx::Value scaled =
            graph.node("Mul", {from[0], graph.floats(lengths, stage.folded_scales())});
        const onnx::Value shifted =
            graph.node("Add", {scaled, graph.floats(lengths, stage.folded_biases())});
        return export_activation(graph, stage.activation, shifted);
    }

    std::string summary() const override {
        return stage.activation == Activation::linear ? "" : std::string(name_of(stage.activation));
    }
};

}  // namespace

std::unique_ptr<Layer> make_batchnorm(const LayerSetup& setup) {
    return std::make_unique<BatchNorm>(setup);
}

}  // namespace dusknet

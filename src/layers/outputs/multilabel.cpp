// [multilabel], which ends a network whose samples may each have any number of classes.

#include "compute/ops/activations.h"
#include "compute/ops/axpby.h"
#include "layers/capabilities.h"
#include "layers/losses/class_losses.h"

namespace dusknet {
namespace {

/// Gives each class a probability of its own. The loss is taken from the logits, which is more
/// exact.
struct Multilabel final : Layer, Exportable {
    /// The probability above which each class is reported. Validation sets them during a run.
    Parameter thresholds;

    explicit Multilabel(const LayerSetup& setup) {
        inputs = {setup.previous()};
        shape = inputs[0].shape;
        if (shape.pixels() > 1) {
            setup.options.reject(
                "it needs one number for each class; put [connected] or [avgpool] before it");
        }
        thresholds =
            Parameter::per_channel("thresholds", Parameter::Role::mean, shape.channels, 0.5F);
        objective = Objective::of(make_binary_cross_entropy_loss(shape), inputs[0].layer, shape);
        objective->targets.task = "multilabel";
    }

    std::vector<Parameter*> parameters() override {
        return {&thresholds};
    }

    /// Results are decoded on several threads, so the host's copy must be there by then.
    void prepare() override {
        thresholds.values.on(host()).read();
    }

    void forward(const Pass& pass) override {
        apply_activation(pass.batch, shape.channels, Activation::logistic, inputs[0].values,
                         output);
    }

    void backward(const Pass& pass) override {
        activation_backward(pass.batch, shape.channels, Activation::logistic, inputs[0].values,
                            output, output_gradient);
        copy_or_add(pass.batch * shape.size(), output_gradient, inputs[0].gradient);
    }

    onnx::Value export_to(onnx::Graph& graph, const onnx::Values& from) const override {
        const Dims lengths = onnx::lengths_of(shape);
        onnx::Value probabilities = graph.node("Sigmoid", {from[0]});
        const onnx::Value limits =
            graph.parameter(lengths, thresholds.to_file_order(thresholds.values));
        const onnx::Value passes = graph.node("Greater", {probabilities, limits});
        graph.add_output("chosen", graph.node("Where", {passes, graph.scalar(1), graph.scalar(0)}),
                         lengths);
        return probabilities;
    }
};

}  // namespace

std::unique_ptr<Layer> make_multilabel(const LayerSetup& setup) {
    return std::make_unique<Multilabel>(setup);
}

}  // namespace dusknet

#include <fmt/format.h>

#include "layers/layer.h"
#include "layers/losses/cross_entropy.h"

namespace dusknet {
namespace {

/// At the end of a network it asks for cross-entropy, which is taken from its input: that is both
/// cheaper and more exact than going back through the probabilities.
struct Softmax final : Layer {
    SoftmaxShape slices;

    explicit Softmax(const LayerSetup& setup) {
        Section& options = setup.options;
        inputs = {setup.previous()};
        shape = inputs[0].shape;
        slices = {shape, options.integer("groups", 1), options.real("temperature", 1, {1e-6, 1e6})};
        if (shape.size() % slices.groups != 0) {
            options.reject("groups", fmt::format("it must divide the {} inputs", shape.size()));
        }
        options.refuse({"tree"}, "");
        options.refuse({"spatial"});
        options.ignore({"noloss"});
        objective = Objective::of(make_cross_entropy_loss(slices), inputs[0].layer, shape);
        objective->is_auxiliary = options.flag("auxiliary");
    }

    void plan(Index batch, TensorRequests& tensors) override {
        tensors.need_workspace(slices.workspace(batch));
    }

    void forward(const Pass& pass) override {
        softmax(slices, pass.batch, inputs[0].values, output, workspace);
    }

    void backward(const Pass& pass) override {
        softmax_backward(slices, pass.batch, output, output_gradient, inputs[0].gradient,
                         workspace);
    }

    onnx::Value export_to(onnx::Graph& graph, const onnx::Values& from) const override {
        const onnx::Value rows = graph.reshape(graph.affine(from[0], 1 / slices.temperature),
                                               {slices.groups, slices.length()});
        return graph.reshape(graph.node("Softmax", {rows}, {{"axis", Index{2}}}),
                             onnx::lengths_of(shape));
    }
};

}  // namespace

std::unique_ptr<Layer> make_softmax(const LayerSetup& setup) {
    return std::make_unique<Softmax>(setup);
}

}  // namespace dusknet

#include <fmt/format.h>

#include "layers/general/general_layer.h"
#include "layers/losses/cross_entropy.h"

namespace dusknet {
namespace {

/// At the end of a network it asks for cross-entropy, which is taken from its input: that is both
/// cheaper and more exact than going back through the probabilities.
struct Softmax final : Layer, Exportable {
    SoftmaxShape slices;
    bool is_spatial;  // whether each pixel has a softmax of its own, over its channels
    Index rows = 1;   // of the shape of `slices`, in a sample

    explicit Softmax(const LayerSetup& setup)
        : is_spatial(setup.options.flag("spatial") || setup.input.time_steps > 1) {
        Section& options = setup.options;
        inputs = {setup.previous()};
        shape = inputs[0].shape;
        slices = {shape, options.integer("groups", 1), options.real("temperature", 1, {1e-6, 1e6})};
        if (shape.size() % slices.groups != 0) {
            options.reject("groups", fmt::format("it must divide the {} inputs", shape.size()));
        }
        if (is_spatial && slices.groups > 1) {
            options.reject("groups", "it cannot go with spatial=1 or with time_steps");
        }
        if (is_spatial) {
            rows = shape.pixels();
            slices.shape = {shape.channels, 1, 1};
            slices.is_of_tokens = true;
        }
        options.refuse({"tree"}, "");
        options.ignore({"noloss"});
        objective = Objective::of(make_cross_entropy_loss(slices, rows), inputs[0].layer, shape);
        objective->targets.task = "classify";
        objective->targets.classes = slices.shape.size();
        objective->targets.is_per_pixel = rows > 1;
        objective->is_auxiliary = options.flag("auxiliary");
        receptive_field = is_spatial ? ReceptiveField::token : ReceptiveField::all;
    }

    void plan(Index batch, TensorRequests& tensors) override {
        tensors.need_workspace(slices.workspace(batch * rows));
    }

    void forward(const Pass& pass) override {
        softmax(slices, pass.batch * rows, inputs[0].values, output, workspace);
    }

    void backward(const Pass& pass) override {
        softmax_backward(slices, pass.batch * rows, output, output_gradient, inputs[0].gradient,
                         workspace);
    }

    onnx::Value export_to(onnx::Graph& graph, const onnx::Values& from) const override {
        const onnx::Value cooled = graph.affine(from[0], 1 / slices.temperature);
        if (is_spatial) {
            return graph.node("Softmax", {cooled}, {{"axis", Index{1}}});
        }
        const onnx::Value sliced = graph.reshape(cooled, {slices.groups, slices.length()});
        return graph.reshape(graph.node("Softmax", {sliced}, {{"axis", Index{2}}}),
                             onnx::lengths_of(shape));
    }
};

}  // namespace

std::unique_ptr<Layer> make_softmax(const LayerSetup& setup) {
    if (setup.options.has("axis")) {
        return make_axis_softmax(setup);
    }
    return std::make_unique<Softmax>(setup);
}

}  // namespace dusknet

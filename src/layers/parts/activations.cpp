#include "layers/parts/activations.h"

#include "compute/ops/activations.h"
#include "compute/ops/shares.h"

namespace dusknet {
namespace {

using onnx::Graph;
using onnx::Value;

const std::vector<Named<Activation>>& activations() {
    using enum Activation;
    static const std::vector<Named<Activation>> named{
        {"linear", linear},
        {"relu", relu},
        {"leaky", leaky},
        {"revleaky", leaky},
        {"relie", relie},
        {"logistic", logistic},
        {"tanh", Activation::tanh},
        {"loggy", loggy},
        {"ramp", ramp},
        {"elu", elu},
        {"selu", selu},
        {"relu6", relu6},
        {"hardtan", hardtan},
        {"lhtan", lhtan},
        {"plse", plse},
        {"stair", stair},
        {"swish", swish},
        {"mish", mish},
        {"hard_mish", hard_mish},
        {"gelu", gelu},
        {"exact_gelu", exact_gelu},
        {"hard_sigmoid", hard_sigmoid},
        {"hard_swish", hard_swish},
        {"normalize_channels", normalize_channels},
        {"normalize_channels_softmax", normalize_channels_softmax},
        {"normalize_channels_softmax_maxval", normalize_channels_softmax_maxval}};
    return named;
}

Value clip(Graph& graph, const Value& x, float low, float high) {
    return graph.node("Clip", {x, graph.scalar(low), graph.scalar(high)});
}

/// See three_lines().
Value export_three_lines(Graph& graph, const Value& x, float low, float high, Tangent inside,
                         float outside) {
    const Value middle =
        graph.affine(clip(graph, x, low, high), inside.slope - outside, inside.value);
    return graph.node("Add", {middle, graph.affine(x, outside)});
}

Value export_stair(Graph& graph, const Value& x) {
    const Value step = graph.node("Floor", {graph.affine(x, 0.5F)});
    const Value rise = graph.node("Sub", {x, graph.affine(step, 2, 1)});
    return graph.node("Add", {step, graph.node("Relu", {rise})});
}

Value export_gelu_gate(Graph& graph, const Value& x) {
    const Value factor = graph.affine(graph.node("Mul", {x, x}), gelu_cubic, gelu_linear);
    return graph.node("Sigmoid", {graph.node("Mul", {x, factor})});
}

Value export_exact_gelu(Graph& graph, const Value& x) {
    const Value erf = graph.node("Erf", {graph.node("Div", {x, graph.scalar(1 / inverse_root_2)})});
    return graph.affine(graph.node("Mul", {x, graph.affine(erf, 1, 1)}), 0.5F);
}

Value export_hard_sigmoid(Graph& graph, const Value& x) {
    return graph.node("HardSigmoid", {x}, {{"alpha", hard_sigmoid_slope}});
}

Value export_shares(Graph& graph, Activation activation, Value x) {
    if (activation == Activation::normalize_channels_softmax_maxval) {
        x = graph.node("Sub", {x, graph.node("ReduceMax", {x}, {{"axes", onnx::Integers{1}}})});
    }
    const Value terms =
        graph.node(activation == Activation::normalize_channels ? "Relu" : "Exp", {x});
    const Value sum = graph.node("ReduceSum", {terms, graph.integers({1})});
    return graph.node("Div", {terms, graph.affine(sum, 1, Shares::margin)});
}

}  // namespace

Activation read_activation(Section& options, Activation fallback) {
    if (options.word("activation", "") == "silu") {  // or else selu would be suggested
        options.reject("activation", "Darknet's name for this function is swish");
    }
    return options.choice("activation", fallback, activations());
}

std::string_view name_of(Activation activation) {
    return std::ranges::find(activations(), activation, &Named<Activation>::value)->name;
}

Value export_activation(Graph& graph, Activation activation, const Value& x) {
    switch (activation) {
        case Activation::linear:
            return x;
        case Activation::relu:
            return graph.node("Relu", {x});
        case Activation::leaky:
        case Activation::relie:
            return graph.node("LeakyRelu", {x}, {{"alpha", negative_slope(activation)}});
        case Activation::logistic:
            return graph.node("Sigmoid", {x});
        case Activation::tanh:
            return graph.node("Tanh", {x});
        case Activation::loggy:
            return graph.affine(graph.node("Sigmoid", {x}), 2, -1);
        case Activation::ramp:
            return graph.node("Add", {graph.node("Relu", {x}), graph.affine(x, 0.1F)});
        case Activation::elu:
            return graph.node("Elu", {x});
        case Activation::selu:
            return graph.node("Selu", {x}, {{"alpha", selu_alpha}, {"gamma", selu_scale}});
        case Activation::relu6:
            return clip(graph, x, 0, 6);
        case Activation::hardtan:
            return clip(graph, x, -1, 1);
        case Activation::lhtan:
            return export_three_lines(graph, x, 0, 1, {0, 1}, 0.001F);
        case Activation::plse:
            return export_three_lines(graph, x, -4, 4, {0.5F, 0.125F}, 0.01F);
        case Activation::stair:
            return export_stair(graph, x);
        case Activation::swish:
            return graph.node("Mul", {x, graph.node("Sigmoid", {x})});
        case Activation::mish:
            return graph.node("Mul", {x, graph.node("Tanh", {graph.node("Softplus", {x})})});
        case Activation::hard_mish:
            return graph.node("Mul", {x, clip(graph, graph.affine(x, 0.5F, 1), 0, 1)});
        case Activation::gelu:
            return graph.node("Mul", {x, export_gelu_gate(graph, x)});
        case Activation::exact_gelu:
            return export_exact_gelu(graph, x);
        case Activation::hard_sigmoid:
            return export_hard_sigmoid(graph, x);
        case Activation::hard_swish:
            return graph.node("Mul", {x, export_hard_sigmoid(graph, x)});
        case Activation::normalize_channels:
        case Activation::normalize_channels_softmax:
        case Activation::normalize_channels_softmax_maxval:
            return export_shares(graph, activation, x);
    }
    return x;  // not reached
}

void ActivationStage::plan(Index batch, TensorRequests& tensors) {
    if (layer_.mode == Mode::training && !has_derivative_at_output(function)) {
        tensors.save_for_backward(saved_input_, batch * layer_.shape.size());
    }
}

void ActivationStage::forward(const Pass& pass) const {
    apply_activation(pass.batch * layer_.shape.pixels(), layer_.shape.channels, function, input(),
                     layer_.output);
}

void ActivationStage::backward(const Pass& pass) const {
    activation_backward(pass.batch * layer_.shape.pixels(), layer_.shape.channels, function,
                        saved_input_, layer_.output, layer_.output_gradient);
}

}  // namespace dusknet

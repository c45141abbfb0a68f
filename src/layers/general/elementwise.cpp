#include "compute/ops/broadcast.h"
#include "compute/ops/views.h"
#include "layers/general/general_layer.h"

namespace dusknet {
namespace {

struct ArithmeticName {
    std::string_view in_cfg;
    std::string_view in_onnx;  // or, if it has no operator, one that its export starts from
};

/// In the order of Arithmetic.
constexpr std::array<ArithmeticName, 29> arithmetic_names{
    {{"copy", "Identity"}, {"detach", "Identity"}, {"abs", "Abs"},
     {"sign", "Sign"},     {"floor", "Floor"},     {"ceil", "Ceil"},
     {"round", "Round"},   {"sqrt", "Sqrt"},       {"reciprocal", "Reciprocal"},
     {"exp", "Exp"},       {"log", "Log"},         {"sin", "Sin"},
     {"cos", "Cos"},       {"erf", "Erf"},         {"softplus", "Softplus"},
     {"add", "Add"},       {"subtract", "Sub"},    {"multiply", "Mul"},
     {"divide", "Div"},    {"power", "Pow"},       {"minimum", "Min"},
     {"maximum", "Max"},   {"modulo", "Div"},      {"equal", "Equal"},
     {"less", "Less"},     {"greater", "Greater"}, {"logit", "Log"},
     {"where", "Where"},   {"clamp", "Clip"}}};

const ArithmeticName& names_of(Arithmetic op) {
    return arithmetic_names.at(static_cast<size_t>(op));
}

Arithmetic read_arithmetic(Section& options) {
    std::vector<Named<Arithmetic>> choices;
    choices.reserve(arithmetic_names.size());
    for (const ArithmeticName& name : arithmetic_names) {
        choices.push_back({name.in_cfg, static_cast<Arithmetic>(choices.size())});
    }
    return options.choice("op", Arithmetic::copy, choices);
}

onnx::Value export_arithmetic(onnx::Graph& graph, Arithmetic op, onnx::Values x) {
    using enum Arithmetic;
    if (op == logit) {
        const auto kept = [&](const onnx::Value& share) {
            return graph.node("Max", {graph.node("Min", {share, graph.scalar(1)}), x[1]});
        };
        x = {graph.node("Div", {kept(x[0]), kept(graph.affine(x[0], -1, 1))})};
    } else if (op == where) {
        x[0] = graph.cast(x[0], onnx::Graph::Cast::to_booleans);
    }
    const onnx::Value result = graph.node(names_of(op).in_onnx, x);
    if (op == modulo) {
        return graph.node("Sub", {x[0], graph.node("Mul", {x[1], graph.node("Floor", {result})})});
    }
    const bool compares = op == equal || op == less || op == greater;
    return compares ? graph.cast(result, onnx::Graph::Cast::to_floats) : result;
}

/// Computes a function of each cell of its operands, which stretch to one shape as in NumPy.
struct ElementwiseLayer final : GeneralLayer {
    Broadcast broadcast;
    std::vector<FoldLayout> repeats;  // of each input in the output
    bool expands = false;             // beyond what its operands imply

    explicit ElementwiseLayer(const LayerSetup& setup) {
        Section& options = setup.options;
        broadcast.op = read_arithmetic(options);
        broadcast.scale = options.real("scale", 1, any_float);
        broadcast.shift = options.real("shift", 0, any_float);
        inputs = read_operands(setup, operand_count(broadcast.op) - read_numbers(options));
        std::optional<Dims> lengths = with_rank(options.integers("shape", positive), 1);
        expands = options.has("shape");
        align_inputs(std::ssize(*lengths));
        for (const Input& input : inputs) {
            lengths = broadcast_together(*lengths, input.dims);
            if (!lengths) {
                reject_inputs(options, "along each axis, the lengths other than 1 must be equal");
            }
        }
        set_dims(setup, *lengths);
        broadcast.cells = shape.size();
        for (const Input& input : inputs) {
            broadcast.operands[repeats.size()].layout = TensorLayout::broadcast(input.dims, dims);
            repeats.emplace_back(dims, input.dims);
        }
        detail = names_of(broadcast.op).in_cfg;
    }

    /// Reads the last operands if they are numbers, and returns how many are.
    Index read_numbers(Section& options) {
        if (broadcast.op == Arithmetic::clamp) {
            broadcast.operands[1].constant = options.real("min", any_float.least, any_float);
            broadcast.operands[2].constant = options.real("max", any_float.most, any_float);
            return 2;
        }
        const int last = operand_count(broadcast.op) - 1;
        if (last == 0 || !options.has("value")) {
            return 0;
        }
        broadcast.operands[last].constant = options.real("value", 0, any_float);
        return 1;
    }

    bool is_repeated(const Input& input) const {
        return input.shape.size() < shape.size();
    }

    void plan(Index batch, TensorRequests& tensors) override {
        for (const Input& input : inputs) {
            tensors.need_workspace(
                mode == Mode::training && is_repeated(input) ? batch * shape.size() : 0);
        }
    }

    void forward(const Pass& pass) override {
        for (size_t i = 0; i < inputs.size(); ++i) {
            broadcast.operands[i].values = inputs[i].values;
        }
        compute_broadcast(broadcast, pass.batch, {output});
    }

    void backward(const Pass& pass) override {
        for (int i = static_cast<int>(inputs.size()) - 1; i >= 0; --i) {
            const GradientTarget& dx = inputs[i].gradient;
            if (dx && is_repeated(inputs[i])) {
                broadcast_backward(broadcast, i, pass.batch, output_gradient, {workspace});
                fold_view(FoldOp::sum, pass.batch, repeats[i], 1, workspace, dx);
            } else if (dx) {
                broadcast_backward(broadcast, i, pass.batch, output_gradient, dx);
            }
        }
    }

    onnx::Value export_to(onnx::Graph& graph, const onnx::Values& from) const override {
        onnx::Values operands = from;
        while (std::ssize(operands) < operand_count(broadcast.op)) {
            operands.push_back(graph.scalar(broadcast.operands[operands.size()].constant));
        }
        const onnx::Value result = graph.affine(export_arithmetic(graph, broadcast.op, operands),
                                                broadcast.scale, broadcast.shift);
        return expands ? export_expanded(graph, result, dims) : result;
    }
};

}  // namespace

std::unique_ptr<Layer> make_elementwise(const LayerSetup& setup) {
    return std::make_unique<ElementwiseLayer>(setup);
}

}  // namespace dusknet

#include "convert/onnx/elementwise.h"

#include <cmath>

#include "base/fail.h"
#include "convert/onnx/arrangement.h"
#include "convert/onnx/constant_operators.h"
#include "convert/onnx/normalization.h"
#include "convert/onnx/transformers.h"
#include "onnx/schema.h"

namespace dusknet {
namespace {

struct ScalarOperator {
    std::string_view name;
    double (*function)(double x, double y, double z);
    size_t inputs = 1;
    std::string_view cfg_op{};  // of [elementwise]; none for those that are always an activation

    bool is_among(Keys names) const {
        return std::ranges::find(names, name) != names.end();
    }

    /// Whether its values at a curve's points say too little of those between them.
    bool has_many_steps() const {
        return is_among({"Ceil", "Equal", "Floor", "Mod", "Round"});
    }
};

double logistic_in_double(double x) {
    return 1 / (1 + std::exp(-x));
}

double softplus(double x) {
    return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x)));
}

double clamped(double x, double least, double most) {
    return std::min(std::max(x, least), most);
}

// clang-format off
#define DUSKNET_FUNCTION(value) [](double x, [[maybe_unused]] double y, [[maybe_unused]] double z) -> double { return value; }
constexpr std::array<ScalarOperator, 33> scalar_operators{{
    {"Add", DUSKNET_FUNCTION(x + y), 2, "add"},
    {"Sub", DUSKNET_FUNCTION(x - y), 2, "subtract"},
    {"Mul", DUSKNET_FUNCTION(x * y), 2, "multiply"},
    {"Div", DUSKNET_FUNCTION(x / y), 2, "divide"},
    {"Mod", DUSKNET_FUNCTION(x - y * std::floor(x / y)), 2, "modulo"},
    {"Pow", DUSKNET_FUNCTION(std::pow(x, y)), 2, "power"},
    {"Min", DUSKNET_FUNCTION(std::min(x, y)), 2, "minimum"},
    {"Max", DUSKNET_FUNCTION(std::max(x, y)), 2, "maximum"},
    {"Equal", DUSKNET_FUNCTION(x == y), 2, "equal"},
    {"Less", DUSKNET_FUNCTION(x < y), 2, "less"},
    {"Greater", DUSKNET_FUNCTION(x > y), 2, "greater"},
    {"Where", DUSKNET_FUNCTION(x != 0 ? y : z), 3, "where"},
    {"Clip", DUSKNET_FUNCTION(clamped(x, y, z)), 3, "clamp"},
    {"Abs", DUSKNET_FUNCTION(std::abs(x)), 1, "abs"},
    {"Sign", DUSKNET_FUNCTION((x > 0) - (x < 0)), 1, "sign"},
    {"Floor", DUSKNET_FUNCTION(std::floor(x)), 1, "floor"},
    {"Ceil", DUSKNET_FUNCTION(std::ceil(x)), 1, "ceil"},
    {"Round", DUSKNET_FUNCTION(std::nearbyint(x)), 1, "round"},
    {"Sqrt", DUSKNET_FUNCTION(std::sqrt(x)), 1, "sqrt"},
    {"Reciprocal", DUSKNET_FUNCTION(1 / x), 1, "reciprocal"},
    {"Exp", DUSKNET_FUNCTION(std::exp(x)), 1, "exp"},
    {"Log", DUSKNET_FUNCTION(std::log(x)), 1, "log"},
    {"Sin", DUSKNET_FUNCTION(std::sin(x)), 1, "sin"},
    {"Cos", DUSKNET_FUNCTION(std::cos(x)), 1, "cos"},
    {"Erf", DUSKNET_FUNCTION(std::erf(x)), 1, "erf"},
    {"Softplus", DUSKNET_FUNCTION(softplus(x)), 1, "softplus"},
    {"Neg", DUSKNET_FUNCTION(-x)},
    {"Tanh", DUSKNET_FUNCTION(std::tanh(x))},
    {"Sigmoid", DUSKNET_FUNCTION(logistic_in_double(x))},
    {"Relu", DUSKNET_FUNCTION(std::max(x, 0.0))},
    {"Mish", DUSKNET_FUNCTION(x * std::tanh(softplus(x)))},
    {"HardSwish", DUSKNET_FUNCTION(x * clamped(x / 6 + 0.5, 0, 1))},
    {"Gelu", DUSKNET_FUNCTION(x * std::erfc(-x / std::sqrt(2.0)) / 2)},
}};
constexpr ScalarOperator approximate_gelu{"Gelu", DUSKNET_FUNCTION(activate(Activation::gelu, static_cast<float>(x)))};
#undef DUSKNET_FUNCTION
// clang-format on

const ScalarOperator* find_scalar_operator(const onnx::Node& node) {
    if (node.op == "Gelu" && node.attribute("approximate").text == "tanh") {
        return &approximate_gelu;
    }
    const auto* found = std::find_if(scalar_operators.begin(), scalar_operators.end(),
                                     [&](const ScalarOperator& op) { return op.name == node.op; });
    return found == scalar_operators.end() ? nullptr : found;
}

/// Clip's bounds may be attributes, or be left out.
GraphValues arguments_of(const ScalarOperator& op, const Operands& operands) {
    GraphValues arguments;
    for (size_t i = 0; i < op.inputs; ++i) {
        const float bound =
            i == 1 ? operands.node.number("min", -INFINITY) : operands.node.number("max", INFINITY);
        const bool is_bound = op.name == "Clip" && i > 0 && !operands.has(i);
        arguments.push_back(is_bound ? GraphValue::of(bound) : operands.any(i));
    }
    return arguments;
}

bool gives_integers(const ScalarOperator& op, const GraphValues& arguments) {
    if (op.is_among({"Pow", "Clip"})) {
        return arguments[0].is_integer();
    }
    return op.is_among({"Equal", "Less", "Greater"}) ||
           std::ranges::all_of(arguments, &GraphValue::is_integer);
}

GraphValue compute_constant(const ScalarOperator& op, const GraphValues& arguments,
                            const onnx::Integers& lengths) {
    size_t most = 0;
    for (const GraphValue& argument : arguments) {
        most = std::max(most, argument.constant->values.size());
    }
    std::vector<std::vector<float>> columns;
    for (const GraphValue& argument : arguments) {
        columns.push_back(broadcast_values(*argument.constant, lengths, most));
    }
    HostTensor result{lengths, {}, gives_integers(op, arguments)};
    for (size_t i = 0; i < columns[0].size(); ++i) {
        const double value =
            op.function(columns[0][i], columns[op.inputs / 2][i], columns.back()[i]);
        result.values.push_back(static_cast<float>(result.is_integer ? std::trunc(value) : value));
    }
    return GraphValue::of(std::move(result));
}

/// The oldest layer's comes first.
std::vector<Curve> curves_of(const GraphValue& value) {
    std::vector<Curve> curves = value.curves;
    curves.push_back(Curve::identity(value.layer));
    return curves;
}

/// The argument at the sample points, if it is a function of `like`'s layer.
std::optional<std::vector<double>> samples_of(const GraphValue& argument, const TensorView& view,
                                              const Curve& like) {
    if (argument.constant) {
        const std::optional<float> value = argument.uniform_value();
        return value ? std::optional(std::vector<double>(like.samples.size(), *value))
                     : std::nullopt;
    }
    for (const Curve& curve : curves_of(argument)) {
        if (curve.layer == like.layer && argument.view == view) {
            return curve.samples;
        }
    }
    return std::nullopt;
}

/// The result as a function of each layer that all the arguments are functions of.
std::vector<Curve> combine_curves(const ScalarOperator& op, const GraphValues& arguments,
                                  const GraphValue& tensor) {
    constexpr size_t most_curves = 24;  // more than the nodes of any one activation
    std::vector<Curve> combined;
    for (Curve curve : curves_of(tensor)) {
        const auto xs = samples_of(arguments[0], tensor.view, curve);
        const auto ys = samples_of(arguments[op.inputs / 2], tensor.view, curve);
        const auto zs = samples_of(arguments.back(), tensor.view, curve);
        if (!xs || !ys || !zs) {
            continue;
        }
        for (size_t i = 0; i < curve.samples.size(); ++i) {
            curve.samples[i] = op.function((*xs)[i], (*ys)[i], (*zs)[i]);
        }
        combined.push_back(std::move(curve));
    }
    if (combined.size() > most_curves) {
        combined.erase(combined.begin());
    }
    return combined;
}

/// The axis along which a constant varies, if there is only one. It is counted in `rank` axes.
Index varying_axis(const onnx::Integers& lengths, Index rank) {
    const auto longest = std::max_element(lengths.begin(), lengths.end());
    const bool is_only = longest != lengths.end() && *longest == count_elements(lengths);
    return is_only ? rank - (lengths.end() - longest) : -1;
}

/// Add, Sub, Mul or Div with a finite constant for each channel.
std::optional<Index> as_affine(const ScalarOperator& op, const GraphValues& arguments,
                               Draft& draft) {
    const bool comes_first = arguments[0].constant != nullptr;
    const HostTensor& constant = *arguments[comes_first ? 0 : 1].constant;
    const GraphValue& x = arguments[comes_first ? 1 : 0];
    const Shape shape = draft.shape_of(x.layer);
    if (std::ssize(constant.values) != shape.channels || (comes_first && op.name == "Div") ||
        !x.view.has_channels_at(varying_axis(constant.lengths, x.rank()), shape)) {
        return std::nullopt;
    }
    std::vector<float> scales;
    std::vector<float> shifts;
    for (const float value : constant.values) {
        const auto at = [&](double input) {
            return comes_first ? op.function(value, input, 0) : op.function(input, value, 0);
        };
        const double sign = comes_first && op.name == "Sub" ? -1 : 1;
        scales.push_back(static_cast<float>(op.is_among({"Add", "Sub"}) ? sign : at(1)));
        shifts.push_back(static_cast<float>(at(0)));
        if (!std::isfinite(scales.back() + shifts.back())) {
            return std::nullopt;
        }
    }
    return draft.affine(x.layer, scales, shifts);
}

/// Whether broadcasting `factors` over `x` pairs values as [sam] or [scale_channels] would.
bool lines_up(const Draft& draft, const GraphValue& x, const GraphValue& factors) {
    if (x.view == factors.view) {
        return draft.shape_of(x.layer) == draft.shape_of(factors.layer);
    }
    for (Index axis = 1; axis < x.view.rank() && x.view.rank() == factors.view.rank(); ++axis) {
        const Shape shape = draft.shape_of(factors.layer);
        const Shape whole = draft.shape_of(x.layer);
        const bool is_by_pixel = shape == Shape{1, whole.height, whole.width} &&
                                 factors.view == x.view.with_length(axis, 1);
        if (x.view.has_channels_at(axis, whole) && factors.view.has_channels_at(axis, shape) &&
            (is_by_pixel || shape.pixels() == 1)) {
            return true;
        }
    }
    return false;
}

/// Add, Sub, Mul or Div as one of the layers that others can be fused with. `whole` is an argument
/// that has the result's lengths.
std::optional<Index> as_fused_arithmetic(const ScalarOperator& op, const GraphValues& arguments,
                                         const GraphValue& whole, Draft& draft) {
    const GraphValue& a = arguments[0];
    const GraphValue& b = arguments[1];
    if (a.constant || b.constant) {
        return as_affine(op, arguments, draft);
    }
    const GraphValue& other = a.is_same_as(whole) ? b : a;
    const bool is_general = draft.is_general(a.layer) || draft.is_general(b.layer);
    if (op.name == "Div" || (is_general && op.name != "Add") || !lines_up(draft, whole, other)) {
        return std::nullopt;
    }
    if (op.name == "Mul") {
        return draft.product(whole.layer, other.layer);
    }
    if (a.view != b.view) {
        return std::nullopt;
    }
    const Index channels = draft.shape_of(b.layer).channels;
    return draft.sum(a.layer, op.name == "Sub"
                                  ? draft.affine(b.layer, std::vector(channels, -1.0F), {})
                                  : b.layer);
}

/// Takes the arguments that are single numbers off the end, and returns the keys that give them.
std::vector<std::string> take_numbers(const ScalarOperator& op, GraphValues& arguments) {
    if (op.is_among({"Add", "Mul", "Min", "Max", "Equal"}) && arguments[0].constant) {
        std::swap(arguments[0], arguments[1]);
    }
    std::vector<std::string> keys;
    const std::array<const char*, 3> names{"", op.name == "Clip" ? "min" : "value",
                                           op.name == "Clip" ? "max" : "value"};
    while (arguments.size() > 1 && (op.name == "Clip" || arguments.size() == op.inputs)) {
        const std::optional<float> number = arguments.back().uniform_value();
        if (!number || (op.name != "Clip" && !std::isfinite(*number))) {
            break;
        }
        if (std::isfinite(*number)) {
            keys.insert(keys.begin(), fmt::format("{}={}", names[arguments.size() - 1], *number));
        }
        arguments.pop_back();
    }
    return keys;
}

/// As [elementwise]. The others are arranged as the largest computed argument is.
GraphValue draft_general(const ScalarOperator& op, GraphValues arguments,
                         const onnx::Integers& lengths, Draft& draft) {
    const std::vector<std::string> keys = take_numbers(op, arguments);
    const GraphValue largest = *std::ranges::max_element(arguments, {}, [](const GraphValue& x) {
        return x.constant ? 0 : count_elements(x.lengths());
    });
    const auto is_alike = [&](const GraphValue& x) {
        return x.constant ? x.uniform_value().has_value() : x.view == largest.view;
    };
    std::vector<Index> layers;
    if (largest.lengths() == lengths && std::ranges::all_of(arguments, is_alike)) {
        for (const GraphValue& x : arguments) {
            layers.push_back(x.constant
                                 ? add_constant(draft, {{}, {x.constant->values[0]}})
                                 : add_reshape(draft, x.layer, draft.dims_of(largest.layer)));
        }
        return {.layer = add_elementwise(draft, op.cfg_op, layers, keys), .view = largest.view};
    }
    // Axes of length 1 are left out, since a layer may have only a few.
    onnx::Integers axes = plain_order(std::ssize(lengths));
    std::erase_if(axes, [&](Index axis) { return lengths[axis] == 1; });
    const auto squeezed = [&](const GraphValue& x) {
        return reshaped(x, permuted(with_rank(x, std::ssize(lengths)).lengths(), axes));
    };
    const onnx::Integers order = natural_order(squeezed(largest));
    for (const GraphValue& x : arguments) {
        layers.push_back(layer_with_axes(draft, squeezed(x), order));
    }
    const onnx::Integers kept = permuted(lengths, axes);
    const Index layer = op.name == "Add" && layers.size() == 2 &&
                                draft.dims_of(layers[0]) == draft.dims_of(layers[1])
                            ? draft.sum(layers[0], layers[1])
                            : add_elementwise(draft, op.cfg_op, layers, keys);
    return reshaped(laid_out(add_expansion(draft, layer, permuted(kept, order)), kept, order),
                    lengths);
}

/// A node that is no activation by itself may yet be part of one. Then the layers that it has added
/// are read by nothing, and are dropped.
GraphValue draft_elementwise(const ScalarOperator& op, const GraphValues& arguments,
                             const onnx::Integers& lengths, Draft& draft) {
    const auto whole = std::ranges::find_if(arguments, [&](const GraphValue& x) {
        return !x.constant && count_elements(x.lengths()) == count_elements(lengths);
    });
    // Integers must stay exact, which they might not if a division became a scale.
    const bool is_exact =
        !op.cfg_op.empty() && std::ranges::all_of(arguments, &GraphValue::is_integer);
    if (whole == arguments.end() || is_exact) {
        return draft_general(op, arguments, lengths, draft);
    }
    GraphValue result{.view = whole->view};
    if (!op.has_many_steps()) {
        result.curves = combine_curves(op, arguments, *whole);
    }
    std::optional<Index> layer;
    for (auto curve = result.curves.begin(); !layer && curve != result.curves.end(); ++curve) {
        layer = draft_curve(draft, *curve);
    }
    if (!layer && op.is_among({"Add", "Sub", "Mul", "Div"})) {
        layer = as_fused_arithmetic(op, arguments, *whole, draft);
    }
    if (layer) {
        result.layer = *layer;
        return result;
    }
    GraphValue general = draft_general(op, arguments, lengths, draft);
    general.curves = std::move(result.curves);
    return general;
}

/// The forms of a node that its row of the table does not cover.
std::optional<GraphValue> draft_other_form(const ScalarOperator& op, const Operands& operands,
                                           const GraphValues& arguments) {
    if (op.is_among({"Min", "Max"}) && operands.inputs.size() != 2) {
        GraphValue result = operands.any(0);
        for (size_t i = 1; i < operands.inputs.size(); ++i) {
            result = operands.apply(operands.node.op, {result, operands.any(i)});
        }
        return result;
    }
    if (op.name == "Clip" && !(arguments[1].uniform_value().value_or(NAN) <=
                               arguments[2].uniform_value().value_or(NAN))) {
        return operands.apply("Min",
                              {operands.apply("Max", {arguments[0], arguments[1]}), arguments[2]});
    }
    if (op.name == "Mod" && operands.node.integer("fmod", 0) != 0) {  // which has the sign of x
        const GraphValue rest = operands.apply(
            "Mod", {operands.apply("Abs", {arguments[0]}), operands.apply("Abs", {arguments[1]})});
        return operands.apply("Mul", {rest, operands.apply("Sign", {arguments[0]})});
    }
    if (op.name == "Add") {
        return as_positions(operands);
    }
    return op.is_among({"Div", "Mul"}) ? as_layer_normalization(operands) : std::nullopt;
}

}  // namespace

bool is_elementwise(const onnx::Node& node) {
    return find_scalar_operator(node) != nullptr;
}

GraphValues run_elementwise(const Operands& operands) {
    const ScalarOperator& op = *find_scalar_operator(operands.node);
    const bool is_lone = op.is_among({"Min", "Max"}) && operands.inputs.size() == 1;
    GraphValues arguments = is_lone ? GraphValues{} : arguments_of(op, operands);
    if (const std::optional<GraphValue> result = draft_other_form(op, operands, arguments)) {
        return {*result};
    }
    onnx::Integers lengths;
    for (const GraphValue& argument : arguments) {
        lengths = broadcast_lengths(lengths, argument.lengths());
    }
    if (std::ranges::all_of(arguments, [](const GraphValue& x) { return x.constant != nullptr; })) {
        return {compute_constant(op, arguments, lengths)};
    }
    for (GraphValue& argument : arguments) {
        if (!argument.constant && argument.rank() != std::ssize(lengths)) {
            require_single_sample(operands.batch);
            argument = with_rank(argument, std::ssize(lengths));
        }
    }
    GraphValue result = draft_elementwise(op, arguments, lengths, operands.draft);
    if (op.name == "Div" && gives_integers(op, arguments)) {
        return {operands.apply("Cast", {result}, {{"to", {onnx::int64}}})};
    }
    result.holds_integers = gives_integers(op, arguments);
    return {result};
}

}  // namespace dusknet

// The operators that are defined in terms of others. Where that comes to one of our activations,
// its curve shows it.

#include "base/fail.h"
#include "convert/onnx/arrangement.h"
#include "convert/onnx/axes.h"
#include "convert/onnx/constant_operators.h"
#include "onnx/schema.h"

namespace dusknet {
namespace {

using onnx::Integers;

/// Shorthand for writing an operator as a formula.
struct Formula {
    const Operands& operands;
    const GraphValue& x = operands.any(0);

    template <class... Arguments>
    GraphValue operator()(const char* op, const Arguments&... arguments) const {
        return operands.apply(op, {value_of(arguments)...});
    }

    static GraphValue value_of(const GraphValue& value) {
        return value;
    }

    static GraphValue value_of(float number) {
        return GraphValue::of(number);
    }

    const GraphValue& y() const {
        return operands.any(1);
    }

    float setting(std::string_view attribute, float fallback) const {
        return operands.node.number(attribute, fallback);
    }

    /// x above zero, and `below` otherwise, which must be 0 there.
    GraphValue rectified(const GraphValue& below) const {
        return (*this)("Add", (*this)("Max", x, 0), below);
    }

    GraphValue exponential_unit(float alpha) const {
        const Formula& f = *this;
        return rectified(f("Mul", f("Sub", f("Exp", f("Min", x, 0)), 1), alpha));
    }

    /// Over the node's own axes.
    GraphValue sum(const GraphValue& terms) const {
        return operands.apply("ReduceSum", {terms},
                              {{"axes", reduced_axes(operands)},
                               {"keepdims", {operands.node.integer("keepdims", 1)}},
                               {"noop_with_empty_axes", {1}}});
    }
};

GraphValue as_floats(GraphValue x) {
    x.holds_integers = false;
    return x.constant ? GraphValue::of({x.lengths(), x.constant->values}) : x;
}

GraphValue as_integers(GraphValue x) {
    x.holds_integers = true;
    return x.constant ? GraphValue::of({x.lengths(), x.constant->values, true}) : x;
}

GraphValue truncated(const Formula& f, const GraphValue& x) {
    return as_integers(x.is_integer() ? x : f("Mul", f("Floor", f("Abs", x)), f("Sign", x)));
}

GraphValue cast(const Formula& f) {
    const Index type = f.operands.node.integer("to", 0);
    if (type == onnx::boolean) {
        return f("Not", f("Equal", f.x, 0));
    }
    if (!onnx::is_floating_type(type) && (type < onnx::uint8 || type > onnx::int64)) {
        fail("it casts to ONNX's type {}, which is not supported", type);
    }
    return onnx::is_floating_type(type) ? as_floats(f.x) : truncated(f, f.x);
}

/// For Sum and Mean.
GraphValue combine_all(const Formula& f, const char* op) {
    GraphValue result = f.x;
    for (size_t i = 1; i < f.operands.inputs.size(); ++i) {
        result = f(op, result, f.operands.any(i));
    }
    return result;
}

GraphValue log_softmax(const Formula& f) {
    const auto [lengths, axis] = softmax_axes(f.operands);
    const auto reduced = [&, axis = axis](const char* op, const GraphValue& x) {
        return f.operands.apply(op, {x}, {{"axes", {axis}}});
    };
    const GraphValue x = reshaped(f.x, lengths);
    const GraphValue lowered = f("Sub", x, reduced("ReduceMax", x));
    return reshaped(f("Sub", lowered, f("Log", reduced("ReduceSum", f("Exp", lowered)))),
                    f.x.lengths());
}

/// A scale or a zero point of a quantizer, made fit to be broadcast over its first input.
GraphValue quantizer_setting(const Formula& f, size_t input) {
    const Operands& operands = f.operands;
    if (!operands.has(input)) {
        return GraphValue::of(0.0F);
    }
    const GraphValue setting = as_floats(operands.any(input));
    if (count_elements(setting.lengths()) == 1) {
        return reshaped(setting, {});
    }
    const Index axis = axis_of(operands, 1);
    if (const Index block = operands.node.integer("block_size", 0); block > 0) {
        check_growth({f.x.lengths()[axis]});
        Integers blocks = plain_order(f.x.lengths()[axis]);
        std::ranges::for_each(blocks, [&](Index& place) { place /= block; });
        return operands.apply("Gather", {setting, GraphValue::list(blocks)}, {{"axis", {axis}}});
    }
    Integers lengths(f.x.rank() - axis, 1);
    lengths[0] = f.x.lengths()[axis];
    return reshaped(setting, lengths);
}

GraphValue quantize(const Formula& f) {
    static const std::map<Index, std::pair<float, float>> ranges{{onnx::uint8, {0, 255}},
                                                                 {onnx::int8, {-128, 127}},
                                                                 {onnx::uint16, {0, 65535}},
                                                                 {onnx::int16, {-32768, 32767}}};
    const Index type = f.operands.has(2) ? f.operands.any(2).stored_type
                                         : f.operands.node.integer("output_dtype", onnx::uint8);
    if (!ranges.contains(type)) {
        fail("it is supported only for integers of 8 or 16 bits, with a stored zero point");
    }
    const GraphValue steps = f("Round", f("Div", as_floats(f.x), quantizer_setting(f, 1)));
    const auto [least, most] = ranges.at(type);
    return as_integers(f("Clip", f("Add", steps, quantizer_setting(f, 2)), least, most));
}

GraphValue dequantize(const Formula& f) {
    return f("Mul", f("Sub", as_floats(f.x), quantizer_setting(f, 2)), quantizer_setting(f, 1));
}

}  // namespace

const Operators& compound_operators() {
    // clang-format off
#define DUSKNET_FORMULA(value) [](const Operands& operands) { const Formula f{operands}; return GraphValues{value}; }
    static const Operators operators{
        {"And", DUSKNET_FORMULA(f("Mul", f.x, f.y()))},
        {"Cast", DUSKNET_FORMULA(cast(f))},
        {"CastLike", DUSKNET_FORMULA(f.y().is_integer() ? truncated(f, f.x) : as_floats(f.x))},
        {"DequantizeLinear", DUSKNET_FORMULA(dequantize(f))},
        {"Elu", DUSKNET_FORMULA(f.exponential_unit(f.setting("alpha", 1)))},
        {"GreaterOrEqual", DUSKNET_FORMULA(f("Not", f("Less", f.x, f.y())))},
        {"HardSigmoid", DUSKNET_FORMULA(f("Clip", f("Add", f("Mul", f.x, f.setting("alpha", 0.2F)), f.setting("beta", 0.5F)), 0, 1))},
        {"IsNaN", DUSKNET_FORMULA(f("Not", f("Equal", f.x, f.x)))},
        {"LeakyRelu", DUSKNET_FORMULA(f.rectified(f("Mul", f("Min", f.x, 0), f.setting("alpha", 0.01F))))},
        {"LessOrEqual", DUSKNET_FORMULA(f("Not", f("Greater", f.x, f.y())))},
        {"LogSoftmax", DUSKNET_FORMULA(log_softmax(f))},
        {"Mean", DUSKNET_FORMULA(f("Div", combine_all(f, "Add"), static_cast<float>(operands.inputs.size())))},
        {"Not", DUSKNET_FORMULA(as_integers(f("Sub", 1, f.x)))},
        {"Or", DUSKNET_FORMULA(f("Max", f.x, f.y()))},
        {"PRelu", DUSKNET_FORMULA(f.rectified(f("Mul", f("Min", f.x, 0), f.y())))},
        {"QuantizeLinear", DUSKNET_FORMULA(quantize(f))},
        {"ReduceL1", DUSKNET_FORMULA(f.sum(f("Abs", f.x)))},
        {"ReduceL2", DUSKNET_FORMULA(f("Sqrt", f.sum(f("Mul", f.x, f.x))))},
        {"ReduceSumSquare", DUSKNET_FORMULA(f.sum(f("Mul", f.x, f.x)))},
        {"Selu", DUSKNET_FORMULA(f("Mul", f.exponential_unit(f.setting("alpha", 1.6732632F)), f.setting("gamma", 1.0507010F)))},
        {"Sum", DUSKNET_FORMULA(combine_all(f, "Add"))},
        {"Swish", DUSKNET_FORMULA(f("Mul", f.x, f("Sigmoid", f("Mul", f.x, f.setting("alpha", 1)))))},
    };
#undef DUSKNET_FORMULA
    // clang-format on
    return operators;
}

}  // namespace dusknet

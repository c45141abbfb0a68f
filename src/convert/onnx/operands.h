#pragma once

// What the code for an ONNX operator is given, and what it returns.

#include <functional>
#include <memory>

#include "convert/onnx/curves.h"
#include "convert/onnx/reader.h"
#include "convert/onnx/view.h"

namespace dusknet {

/// A tensor of the source graph: a constant, or else one that a layer computes.
struct GraphValue {
    std::shared_ptr<const HostTensor> constant{};
    Index stored_type = 0;  // of a constant that is as the file has it

    Index layer = network_input;  // of the draft
    TensorView view{};
    bool holds_integers = false;  // which layers keep as floats

    /// What it is as a function of each earlier layer that elementwise nodes have made it from.
    std::vector<Curve> curves{};

    static GraphValue of(HostTensor tensor) {
        return {std::make_shared<const HostTensor>(std::move(tensor))};
    }

    static GraphValue of(float number) {
        return of({{}, {number}});
    }

    static GraphValue list(const onnx::Integers& integers) {
        return of({{std::ssize(integers)}, {integers.begin(), integers.end()}, true});
    }

    const onnx::Integers& lengths() const {
        return constant ? constant->lengths : view.lengths;
    }

    Index rank() const {
        return std::ssize(lengths());
    }

    bool is_integer() const {
        return constant ? constant->is_integer : holds_integers;
    }

    /// If it is a constant whose values are all equal: that value.
    std::optional<float> uniform_value() const;

    bool is_same_as(const GraphValue& other) const {
        return !constant && !other.constant && layer == other.layer && view == other.view;
    }
};

using GraphValues = std::vector<GraphValue>;

/// The methods that return an input throw unless it is there, and of the kind that they name.
struct Operands {
    const onnx::Node& node;
    std::vector<std::optional<GraphValue>> inputs;
    Index operator_set;
    Index batch;  // that the graph is made for
    Draft& draft;
    std::function<std::optional<Operands>(const onnx::Value&)> find_maker;

    bool has(size_t input) const {
        return input < inputs.size() && inputs[input];
    }

    const GraphValue& any(size_t input) const;
    const HostTensor& constant(size_t input) const;

    /// The lengths as the graph has them, whatever its batch.
    onnx::Integers lengths_with_batch(size_t input) const;

    /// A list that newer operator sets give as an input, and older ones as an attribute.
    onnx::Integers integers(size_t input, std::string_view attribute = "") const;

    /// The node whose first output a computed input is, if it has one of these operators.
    std::optional<Operands> maker(size_t input, Keys ops) const;

    /// The result of another operator, for one that is defined in terms of others.
    GraphValue apply(std::string op, const GraphValues& arguments,
                     const std::map<std::string, onnx::Integers>& attributes = {}) const;
};

/// An operator adds layers to the draft, and gives a value for each of the node's outputs. One of
/// constant_operators() computes those values, or gives none if it leaves the node to layers.
struct Operator {
    std::string_view name;
    GraphValues (*run)(const Operands&);
};

using Operators = std::vector<Operator>;

/// From the files of the same names.
const Operators& axis_operators();
const Operators& compound_operators();
const Operators& constant_operators();
const Operators& layer_operators();
const Operators& layout_operators();

/// From products.cpp and resizing.cpp. The first is for Gemm and MatMul.
GraphValues import_product(const Operands& operands);
GraphValues import_resize(const Operands& operands);

/// Throws if the batch is fixed at more than 1. Only some graphs can then be cut down to a sample.
void require_single_sample(Index batch);

/// "the node /fc/Gemm (Gemm)"
std::string describe_node(const onnx::Node& node);

}  // namespace dusknet

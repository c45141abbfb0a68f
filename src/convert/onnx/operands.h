#pragma once

// What the code for an ONNX operator is given, and what it returns.

#include <memory>

#include "convert/onnx/curves.h"
#include "convert/onnx/reader.h"
#include "convert/onnx/view.h"

namespace dusknet {

/// A tensor of the source graph: a constant, or else one that depends on the input.
struct GraphValue {
    std::shared_ptr<const HostTensor> constant{};

    Index layer = network_input;  // of the draft
    TensorView view{};

    /// What it is as a function of each earlier layer that elementwise nodes have made it from.
    std::vector<Curve> curves{};

    /// If no layer computes it, why not. That matters only if more than elementwise nodes read it.
    std::string obstacle{};

    static GraphValue of(HostTensor tensor) {
        return {std::make_shared<const HostTensor>(std::move(tensor))};
    }

    const onnx::Integers& lengths() const {
        return constant ? constant->lengths : view.lengths;
    }

    /// The same values, seen in another way.
    GraphValue seen_as(TensorView other) const {
        return {constant, layer, std::move(other), curves, obstacle};
    }
};

using GraphValues = std::vector<GraphValue>;

/// The methods that return an input throw unless it is there, and of the kind that they name.
struct Operands {
    const onnx::Node& node;
    std::vector<std::optional<GraphValue>> inputs;
    Index operator_set;
    Draft& draft;

    bool has(size_t input) const {
        return input < inputs.size() && inputs[input];
    }

    const GraphValue& any(size_t input) const;
    const HostTensor& constant(size_t input) const;

    /// One that a layer of the draft computes.
    const GraphValue& tensor(size_t input) const;

    /// The layer of such a tensor, which must be NCHW.
    Index image(size_t input) const;

    /// A layer's output as NCHW, with the batch of the first input.
    GraphValue as_image(Index layer) const;

    /// A list that newer operator sets give as an input, and older ones as an attribute.
    onnx::Integers integers(size_t input, std::string_view attribute = "") const;
};

/// An operator on tensors that depend on the input adds layers to the draft, and gives a value for
/// each of the node's outputs. On constants it computes those values.
struct Operator {
    std::string_view name;
    GraphValues (*run)(const Operands&);
};

using Operators = std::vector<Operator>;

/// From the files of the same names.
const Operators& constant_operators();
const Operators& layer_operators();
const Operators& layout_operators();

/// "the node /fc/Gemm (Gemm)"
std::string describe_node(const onnx::Node& node);

}  // namespace dusknet

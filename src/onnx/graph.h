#pragma once

#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "compute/int8/coding.h"
#include "compute/shape.h"

namespace dusknet::onnx {

/// What our files give as the program that made them.
constexpr std::string_view our_producer = "Dusknet";

/// The name of a tensor in a graph.
using Value = std::string;
using Values = std::vector<Value>;
using Integers = std::vector<Index>;

struct Attribute {
    std::string_view name;
    std::variant<Index, float, std::string_view, Integers> value;
};

/// Builds an ONNX model, in operator set 13 unless a node needs a later one. Each method that
/// returns a Value adds a constant or some nodes, and returns the name of the result for later
/// nodes to use. Tensors are NCHW. The first axis is the batch, which may have any size.
class Graph {
public:
    /// Makes room for so many bytes of constants, which then need not move as the graph grows.
    void reserve(Index bytes);

    /// Sets the prefix of the names made from now on, so that a viewer shows which layer made a
    /// node.
    void set_scope(std::string scope) {
        scope_ = std::move(scope);
    }

    /// `lengths` are the dimensions of one sample, without the batch axis.
    Value add_input(const std::string& name, const Integers& lengths);
    void add_output(const std::string& name, const Value& value, const Integers& lengths);
    void add_metadata(std::string_view key, std::string_view text);

    /// These add constants: a float32 tensor, a float32 scalar, and a list of int64.
    Value floats(const Integers& lengths, const std::vector<float>& values);
    Value scalar(float value);
    Value integers(const Integers& values);

    /// Like floats(), for one of a layer's parameters just as a weights file has it.
    Value parameter(const Integers& lengths, const std::vector<float>& values) {
        return parameters_.emplace_back(floats(lengths, values));
    }

    /// The parameters that have been added since the last call.
    Values take_parameters() {
        return std::exchange(parameters_, {});
    }

    /// Constants that a DequantizeLinear node multiplies by a scale for each step of the first
    /// axis.
    Value dequantized(const Integers& lengths, const std::vector<std::int8_t>& values,
                      const std::vector<float>& scales);
    Value dequantized(const std::vector<std::int32_t>& values, const std::vector<float>& scales);

    /// Takes x to bytes and back, unless that has been done. A runtime sees from such a pair of
    /// nodes what it may compute in integers.
    Value quantized(const Value& x, Coding coding);

    /// Adds a node with one output. `op` is the name of an ONNX operator, such as "Conv".
    Value node(std::string_view op, const Values& inputs,
               const std::vector<Attribute>& attributes = {});

    Values node_with_outputs(Index count, std::string_view op, const Values& inputs,
                             const std::vector<Attribute>& attributes);

    /// Up to 17, the other operators mean what they do in 13.
    void require_operator_set(Index version) {
        operator_set_ = std::max(operator_set_, version);
    }

    enum class Cast { to_floats, to_integers, to_booleans };

    Value cast(const Value& x, Cast kind);

    /// From NHWC to NCHW, and back.
    Value channels_first(const Value& x);
    Value channels_last(const Value& x);

    /// Computes factor * x + shift. A factor of 1 or a shift of 0 adds no node.
    Value affine(const Value& x, float factor, float shift = 0);

    /// Keeps the batch, and gives each sample these lengths.
    Value reshape(const Value& x, Integers lengths);

    Value slice(const Value& x, Index axis, Range range, Index step = 1);
    Value concatenate(const Values& parts, Index axis);

    /// Takes x from the shape `from` to the shape `to`, by cutting off the end of each axis or
    /// padding it with zeros.
    Value fit(const Value& x, const Shape& from, const Shape& to);

    /// Upsamples by nearest neighbour, so that each pixel becomes a block of stride x stride.
    Value repeat_pixels(const Value& x, Index stride);

    /// Returns the bytes of the .onnx file. Throws if they exceed the 2 GB that the format allows.
    std::string serialize(std::string_view name) const;

private:
    void claim_name(const std::string& name);
    Value fresh_name(std::string_view kind);
    Value constant(int type, const Integers& lengths, std::string_view bytes);
    void write_node(std::string_view op, const Values& inputs, const Values& outputs,
                    const std::vector<Attribute>& attributes);

    std::string scope_;
    Index names_made_ = 0;
    Index operator_set_ = 13;
    Values ends_;  // the names of the graph's inputs and outputs
    Values parameters_;
    std::map<Value, Value> quantized_;  // the results of quantized(), by its argument
    std::string other_outputs_;  // their fields, which follow that of the one called "output"
    std::string graph_fields_;   // the GraphProto so far, in protobuf's wire format
    std::string model_fields_;   // the ModelProto's metadata, in the same format
};

inline Integers lengths_of(const Shape& shape) {
    return {shape.channels, shape.height, shape.width};
}

}  // namespace dusknet::onnx

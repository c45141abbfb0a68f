#include "onnx/graph.h"

#include <limits>
#include <protozero/pbf_builder.hpp>

#include "base/fail.h"
#include "base/text.h"
#include "onnx/schema.h"

namespace dusknet::onnx {
namespace {

using protozero::pbf_builder;

/// The version of the file format that came with an operator set.
Index ir_version_for(Index operator_set) {
    return operator_set < 15 ? 7 : 8;
}

template <class Field>
void add_text(pbf_builder<Field>& message, Field field, std::string_view text) {
    message.add_bytes(field, text.data(), text.size());
}

template <class Number>
std::string_view as_bytes(const std::vector<Number>& values) {
    return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(Number)};
}

void check_size(size_t bytes) {
    if (bytes > static_cast<size_t>(std::numeric_limits<std::int32_t>::max())) {
        fail("the network needs more than the 2 GB that an ONNX file can hold");
    }
}

void write_value_info(std::string& fields, GraphField role, const std::string& name,
                      const Integers& lengths) {
    pbf_builder<GraphField> graph(fields);
    pbf_builder<ValueInfoField> info(graph, role);
    info.add_string(ValueInfoField::name, name);
    pbf_builder<TypeField> type(info, ValueInfoField::type);
    pbf_builder<TensorTypeField> tensor(type, TypeField::tensor_type);
    tensor.add_int32(TensorTypeField::elem_type, float32);
    pbf_builder<ShapeField> shape(tensor, TensorTypeField::shape);
    pbf_builder<DimensionField>(shape, ShapeField::dim).add_string(DimensionField::param, "batch");
    for (const Index length : lengths) {
        pbf_builder<DimensionField>(shape, ShapeField::dim)
            .add_int64(DimensionField::value, length);
    }
}

void write_attribute(pbf_builder<NodeField>& node, const Attribute& attribute) {
    pbf_builder<AttributeField> message(node, NodeField::attribute);
    add_text(message, AttributeField::name, attribute.name);
    if (const auto* integer = std::get_if<Index>(&attribute.value)) {
        message.add_int64(AttributeField::integer, *integer);
        message.add_enum(AttributeField::type, integer_attribute);
    } else if (const auto* number = std::get_if<float>(&attribute.value)) {
        message.add_float(AttributeField::number, *number);
        message.add_enum(AttributeField::type, number_attribute);
    } else if (const auto* text = std::get_if<std::string_view>(&attribute.value)) {
        add_text(message, AttributeField::text, *text);
        message.add_enum(AttributeField::type, text_attribute);
    } else {
        for (const Index item : std::get<Integers>(attribute.value)) {
            message.add_int64(AttributeField::integers, item);
        }
        message.add_enum(AttributeField::type, integers_attribute);
    }
}

}  // namespace

void Graph::reserve(Index bytes) {
    constexpr Index for_nodes = Index{1} << 20;
    graph_fields_.reserve(bytes + for_nodes);
}

void Graph::claim_name(const std::string& name) {
    if (std::ranges::count(ends_, name) > 0) {
        fail("the ONNX graph needs the name {} for itself; give that [output] another", name);
    }
    ends_.push_back(name);
}

Value Graph::add_input(const std::string& name, const Integers& lengths) {
    claim_name(name);
    write_value_info(graph_fields_, GraphField::input, name, lengths);
    return name;
}

void Graph::add_output(const std::string& name, const Value& value, const Integers& lengths) {
    claim_name(name);
    write_node("Identity", {value}, {name}, {});
    write_value_info(name == "output" ? graph_fields_ : other_outputs_, GraphField::output, name,
                     lengths);
}

void Graph::add_metadata(std::string_view key, std::string_view text) {
    pbf_builder<ModelField> model(model_fields_);
    pbf_builder<EntryField> entry(model, ModelField::metadata);
    add_text(entry, EntryField::key, key);
    add_text(entry, EntryField::value, text);
}

Value Graph::fresh_name(std::string_view kind) {
    return fmt::format("{}/{}_{}", scope_, lower_case(kind), names_made_++);
}

Value Graph::constant(int type, const Integers& lengths, std::string_view bytes) {
    check_size(graph_fields_.size() + bytes.size());
    Value name = fresh_name("constant");
    pbf_builder<GraphField> graph(graph_fields_);
    pbf_builder<TensorField> tensor(graph, GraphField::initializer);
    for (const Index length : lengths) {
        tensor.add_int64(TensorField::dims, length);
    }
    tensor.add_int32(TensorField::data_type, type);
    tensor.add_string(TensorField::name, name);
    add_text(tensor, TensorField::raw_data, bytes);
    return name;
}

Value Graph::floats(const Integers& lengths, const std::vector<float>& values) {
    return constant(float32, lengths, as_bytes(values));
}

Value Graph::scalar(float value) {
    return floats({}, {value});
}

Value Graph::integers(const Integers& values) {
    return constant(int64, {std::ssize(values)}, as_bytes(values));
}

Value Graph::dequantized(const Integers& lengths, const std::vector<std::int8_t>& values,
                         const std::vector<float>& scales) {
    const Integers count{std::ssize(scales)};
    return node("DequantizeLinear",
                {constant(int8, lengths, as_bytes(values)), floats(count, scales),
                 constant(int8, count, std::string(scales.size(), 0))},
                {{"axis", Index{0}}});
}

Value Graph::dequantized(const std::vector<std::int32_t>& values,
                         const std::vector<float>& scales) {
    const Integers count{std::ssize(scales)};
    return node("DequantizeLinear",
                {constant(int32, count, as_bytes(values)), floats(count, scales)},
                {{"axis", Index{0}}});
}

Value Graph::quantized(const Value& x, Coding coding) {
    if (!quantized_.contains(x)) {
        const Value scale = scalar(coding.scale);
        const Value zero_point =
            constant(uint8, {}, std::string(1, static_cast<char>(coding.zero_point)));
        const Value bytes = node("QuantizeLinear", {x, scale, zero_point});
        const Value result = node("DequantizeLinear", {bytes, scale, zero_point});
        quantized_[x] = result;
        quantized_[result] = result;
    }
    return quantized_[x];
}

void Graph::write_node(std::string_view op, const Values& inputs, const Values& outputs,
                       const std::vector<Attribute>& attributes) {
    pbf_builder<GraphField> graph(graph_fields_);
    pbf_builder<NodeField> node(graph, GraphField::node);
    for (const Value& input : inputs) {
        node.add_string(NodeField::input, input);
    }
    for (const Value& output : outputs) {
        node.add_string(NodeField::output, output);
    }
    node.add_string(NodeField::name, outputs[0]);
    add_text(node, NodeField::op_type, op);
    for (const Attribute& attribute : attributes) {
        write_attribute(node, attribute);
    }
}

Value Graph::node(std::string_view op, const Values& inputs,
                  const std::vector<Attribute>& attributes) {
    return node_with_outputs(1, op, inputs, attributes)[0];
}

Values Graph::node_with_outputs(Index count, std::string_view op, const Values& inputs,
                                const std::vector<Attribute>& attributes) {
    Values outputs(count);
    std::ranges::generate(outputs, [&] { return fresh_name(op); });
    write_node(op, inputs, outputs, attributes);
    return outputs;
}

Value Graph::cast(const Value& x, Cast kind) {
    const Index type = kind == Cast::to_floats     ? float32
                       : kind == Cast::to_integers ? int64
                                                   : boolean;
    return node("Cast", {x}, {{"to", type}});
}

Value Graph::channels_first(const Value& x) {
    return node("Transpose", {x}, {{"perm", Integers{0, 3, 1, 2}}});
}

Value Graph::channels_last(const Value& x) {
    return node("Transpose", {x}, {{"perm", Integers{0, 2, 3, 1}}});
}

Value Graph::affine(const Value& x, float factor, float shift) {
    const Value scaled = factor == 1 ? x : node("Mul", {x, scalar(factor)});
    return shift == 0 ? scaled : node("Add", {scaled, scalar(shift)});
}

Value Graph::reshape(const Value& x, Integers lengths) {
    constexpr Index as_it_was = 0;  // to Reshape, a length of 0 means "keep this axis"
    lengths.insert(lengths.begin(), as_it_was);
    return node("Reshape", {x, integers(lengths)});
}

Value Graph::slice(const Value& x, Index axis, Range range, Index step) {
    return node("Slice", {x, integers({range.begin}), integers({range.end}), integers({axis}),
                          integers({step})});
}

Value Graph::concatenate(const Values& parts, Index axis) {
    return parts.size() == 1 ? parts[0] : node("Concat", parts, {{"axis", axis}});
}

Value Graph::fit(const Value& x, const Shape& from, const Shape& to) {
    const Integers present = lengths_of(from);
    const Integers wanted = lengths_of(to);
    Value fitted = x;
    Integers padding(8);  // before each of the four axes, then after each
    for (Index i = 0; i < std::ssize(wanted); ++i) {
        fitted = present[i] > wanted[i] ? slice(fitted, i + 1, {0, wanted[i]}) : fitted;
        padding[5 + i] = std::max<Index>(wanted[i] - present[i], 0);
    }
    return padding == Integers(8) ? fitted : node("Pad", {fitted, integers(padding)});
}

Value Graph::repeat_pixels(const Value& x, Index stride) {
    const auto scale = static_cast<float>(stride);
    return node("Resize", {x, "", floats({4}, {1, 1, scale, scale})},
                {{"mode", "nearest"},
                 {"coordinate_transformation_mode", "asymmetric"},
                 {"nearest_mode", "floor"}});
}

std::string Graph::serialize(std::string_view name) const {
    std::string name_field;
    pbf_builder<GraphField> named(name_field);
    add_text(named, GraphField::name, name);

    constexpr size_t for_headings = 1000;
    std::string bytes;
    bytes.reserve(name_field.size() + graph_fields_.size() + other_outputs_.size() +
                  model_fields_.size() + for_headings);
    pbf_builder<ModelField> model(bytes);
    model.add_int64(ModelField::ir_version, ir_version_for(operator_set_));
    add_text(model, ModelField::producer_name, our_producer);
    pbf_builder<OpsetField>(model, ModelField::opset_import)
        .add_int64(OpsetField::version, operator_set_);
    model.add_bytes_vectored(ModelField::graph, name_field, graph_fields_, other_outputs_);
    bytes += model_fields_;
    check_size(bytes.size());
    return bytes;
}

}  // namespace dusknet::onnx

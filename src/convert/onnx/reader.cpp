#include "convert/onnx/reader.h"

#include <algorithm>
#include <cstring>
#include <protozero/pbf_reader.hpp>

#include "base/fail.h"
#include "base/files.h"
#include "base/text.h"
#include "convert/onnx/node_order.h"
#include "onnx/schema.h"

namespace dusknet::onnx {
namespace {

using protozero::pbf_wire_type;

/// One field of a message: a whole number, or else some bytes.
template <class Field>
struct WireField {
    Field tag;
    bool is_integer = false;
    Index integer = 0;
    std::string_view bytes{};

    /// A list may come as many fields, or packed into one.
    void append_to(Integers& list) const {
        if (is_integer) {
            list.push_back(integer);
        }
        const char* end = bytes.data() + bytes.size();
        for (const char* next = bytes.data(); next != end;) {
            list.push_back(static_cast<Index>(protozero::decode_varint(&next, end)));
        }
    }

    void append_to(std::vector<float>& list) const {
        for (size_t at = 0; at + sizeof(float) <= bytes.size(); at += sizeof(float)) {
            std::memcpy(&list.emplace_back(), &bytes[at], sizeof(float));
        }
    }
};

template <class Field>
std::vector<WireField<Field>> fields_of(std::string_view message) {
    std::vector<WireField<Field>> fields;
    protozero::pbf_reader reader(message.data(), message.size());
    while (reader.next()) {
        WireField<Field> field{static_cast<Field>(reader.tag())};
        if (reader.wire_type() == pbf_wire_type::varint) {
            field.is_integer = true;
            field.integer = reader.get_int64();
        } else if (reader.wire_type() == pbf_wire_type::length_delimited) {
            const protozero::data_view view = reader.get_view();
            field.bytes = {view.data(), view.size()};
        } else {
            const size_t left = reader.length();
            reader.skip();
            field.bytes = message.substr(message.size() - left, left - reader.length());
        }
        fields.push_back(field);
    }
    return fields;
}

/// An empty field if the message has none with this tag.
template <class Field>
WireField<Field> find_field(std::string_view message, Field tag) {
    for (const WireField<Field>& field : fields_of<Field>(message)) {
        if (field.tag == tag) {
            return field;
        }
    }
    return {tag};
}

void add_entry(Entries& entries, std::string_view message) {
    entries.emplace(find_field(message, EntryField::key).bytes,
                    find_field(message, EntryField::value).bytes);
}

bool is_standard_domain(std::string_view domain) {
    return domain.empty() || domain == "ai.onnx";
}

StoredTensor parse_tensor(std::string_view message) {
    StoredTensor tensor;
    for (const auto& field : fields_of<TensorField>(message)) {
        switch (field.tag) {
            case TensorField::name:
                tensor.name = field.bytes;
                break;
            case TensorField::data_type:
                tensor.type = field.integer;
                break;
            case TensorField::dims:
                field.append_to(tensor.lengths);
                break;
            case TensorField::raw_data:
                tensor.raw = field.bytes;
                break;
            case TensorField::float_data:
            case TensorField::double_data:
                tensor.floating += field.bytes;
                break;
            case TensorField::int32_data:
            case TensorField::int64_data:
                field.append_to(tensor.integers);
                break;
            case TensorField::external_data:
                add_entry(tensor.external, field.bytes);
        }
    }
    return tensor;
}

StoredAttribute parse_attribute(std::string_view message) {
    StoredAttribute attribute;
    for (const auto& field : fields_of<AttributeField>(message)) {
        if (field.tag == AttributeField::integer || field.tag == AttributeField::integers) {
            field.append_to(attribute.integers);
        } else if (field.tag == AttributeField::number || field.tag == AttributeField::numbers) {
            field.append_to(attribute.numbers);
        } else if (field.tag == AttributeField::text) {
            attribute.text = field.bytes;
        } else if (field.tag == AttributeField::tensor) {
            attribute.tensor = parse_tensor(field.bytes);
        }
    }
    return attribute;
}

Node parse_node(std::string_view message) {
    Node node;
    for (const auto& field : fields_of<NodeField>(message)) {
        if (field.tag == NodeField::input) {
            node.inputs.emplace_back(field.bytes);
        } else if (field.tag == NodeField::output) {
            node.outputs.emplace_back(field.bytes);
        } else if (field.tag == NodeField::attribute) {
            node.attributes.emplace(find_field(field.bytes, AttributeField::name).bytes,
                                    parse_attribute(field.bytes));
        }
    }
    const std::string_view domain = find_field(message, NodeField::domain).bytes;
    const std::string_view op = find_field(message, NodeField::op_type).bytes;
    node.op = is_standard_domain(domain) ? std::string(op) : fmt::format("{}.{}", domain, op);
    node.name = find_field(message, NodeField::name).bytes;
    return node;
}

GraphInput parse_input(std::string_view message) {
    GraphInput input{Value(find_field(message, ValueInfoField::name).bytes), {}};
    const std::string_view type = find_field(message, ValueInfoField::type).bytes;
    const std::string_view tensor = find_field(type, TypeField::tensor_type).bytes;
    input.type = find_field(tensor, TensorTypeField::elem_type).integer;
    for (const auto& dimension :
         fields_of<ShapeField>(find_field(tensor, TensorTypeField::shape).bytes)) {
        input.lengths.push_back(
            std::max<Index>(find_field(dimension.bytes, DimensionField::value).integer, 0));
    }
    return input;
}

void parse_graph(std::string_view message, ModelFile& model) {
    for (const auto& field : fields_of<GraphField>(message)) {
        if (field.tag == GraphField::node) {
            model.nodes.push_back(parse_node(field.bytes));
        } else if (field.tag == GraphField::initializer) {
            model.initializers.emplace(find_field(field.bytes, TensorField::name).bytes,
                                       parse_tensor(field.bytes));
        } else if (field.tag == GraphField::input) {
            model.inputs.push_back(parse_input(field.bytes));
        } else if (field.tag == GraphField::output) {
            model.outputs.emplace_back(find_field(field.bytes, ValueInfoField::name).bytes);
        }
    }
    std::erase_if(model.inputs,
                  [&](const GraphInput& input) { return model.initializers.contains(input.name); });
}

ModelFile parse_model_fields(std::string_view message) {
    ModelFile model;
    for (const auto& field : fields_of<ModelField>(message)) {
        if (field.tag == ModelField::producer_name) {
            model.producer = field.bytes;
        } else if (field.tag == ModelField::graph) {
            parse_graph(field.bytes, model);
        } else if (field.tag == ModelField::metadata) {
            add_entry(model.metadata, field.bytes);
        } else if (field.tag == ModelField::opset_import &&
                   is_standard_domain(find_field(field.bytes, OpsetField::domain).bytes)) {
            model.operator_set = find_field(field.bytes, OpsetField::version).integer;
        }
    }
    return model;
}

StoredType stored_type_of(const StoredTensor& tensor) {
    using enum ElementType::Kind;
    static const std::map<Index, StoredType> types{
        {float16, {{floating, 2}}},         {float32, {{floating, 4}}},
        {float64, {{floating, 8}}},         {bfloat16, {{unsigned_integer, 2}, true}},
        {boolean, {{unsigned_integer, 1}}}, {uint8, {{unsigned_integer, 1}}},
        {int8, {{signed_integer, 1}}},      {int32, {{signed_integer, 4}}},
        {int64, {{signed_integer, 8}}},     {int16, {{signed_integer, 2}}},
        {uint16, {{unsigned_integer, 2}}}};
    if (!types.contains(tensor.type)) {
        fail("the tensor {} has ONNX's type {}, which is not supported", excerpt(tensor.name),
             tensor.type);
    }
    return types.at(tensor.type);
}

/// Whether a file is the model's own, once links are followed. Otherwise a model from a stranger
/// could make any of the user's files its weights.
bool belongs_to_model(const std::string& data_path, const std::string& model_path) {
    const std::string data = real_path(data_path);
    const auto is_in = [&](const std::string& folder) {
        return !folder.empty() && data.starts_with(path_in(folder, ""));
    };
    const std::string folder = real_path(folder_of(model_path));
    // In the hub's cache, the files in CACHE/models--NAME/snapshots link to the model's folder of
    // blobs, and those may link on to the whole cache's.
    for (std::string above = folder; above != folder_of(above); above = folder_of(above)) {
        const std::string model = folder_of(above);
        if (file_name_of(above) == "snapshots" && file_name_of(model).starts_with("models--") &&
            (is_in(path_in(model, "blobs")) || is_in(path_in(folder_of(model), "blobs")))) {
            return true;
        }
    }
    return is_in(folder) || folder_of(data) == folder_of(real_path(model_path));
}

}  // namespace

const StoredAttribute& Node::attribute(std::string_view key) const {
    static const StoredAttribute absent;
    const auto found = attributes.find(key);
    return found == attributes.end() ? absent : found->second;
}

Index Node::integer(std::string_view key, Index fallback) const {
    return attribute(key).integers.empty() ? fallback : attribute(key).integers[0];
}

float Node::number(std::string_view key, float fallback) const {
    return attribute(key).numbers.empty() ? fallback : attribute(key).numbers[0];
}

ModelFile parse_model(std::string_view bytes) {
    const auto refusal = [&] {
        const std::string kind = describe_content(bytes);
        return Error(bytes.starts_with('\x08')
                         ? "it is damaged or cut off"
                         : fmt::format("it is not an ONNX file, and seems to be {}", kind));
    };
    try {
        ModelFile model = parse_model_fields(bytes);
        if (model.outputs.empty() || model.operator_set == 0) {
            throw refusal();
        }
        sort_nodes(model.nodes);
        return model;
    } catch (const protozero::exception&) {
        throw refusal();
    }
}

bool is_floating_type(Index type) {
    return type == float16 || type == bfloat16 || type == float32 || type == float64;
}

HostTensor TensorLoader::load(const StoredTensor& tensor) {
    const StoredType type = stored_type_of(tensor);
    if (!tensor.external.empty()) {
        const std::string_view bytes = external_bytes(tensor.external);
        const Index size = count_elements(tensor.lengths) * type.element.bytes;
        return decode_tensor(tensor.name, bytes.substr(0, size), type, tensor.lengths);
    }
    // Even 16-bit floats are listed as integers, which hold their bits.
    std::string listed = tensor.floating;
    for (const Index& integer : tensor.integers) {
        listed.append(reinterpret_cast<const char*>(&integer), type.element.bytes);
    }
    return decode_tensor(tensor.name, tensor.raw.empty() ? listed : tensor.raw, type,
                         tensor.lengths);
}

/// From the offset to the end of the file.
std::string_view TensorLoader::external_bytes(const Entries& place) {
    const std::string location = place.contains("location") ? place.at("location") : "";
    const std::string relative = tidy_path(location);
    if (relative.empty() || has_root(relative) || (relative + '/').starts_with("../")) {
        fail("it has data in \"{}\", but that must be within the model's own folder",
             excerpt(location));
    }
    const std::string path = join_path(folder_of(model_path_), relative);
    if (!files_.contains(path)) {
        if (!is_file(path)) {
            fail("its weights are in {}, which must be beside it but is missing",
                 excerpt(location));
        }
        if (!belongs_to_model(path, model_path_)) {
            fail(
                "its weights are in {}, which links to {}, but must be within the model's own "
                "folder",
                excerpt(location), real_path(path));
        }
        files_[path] = read_file(path);
    }
    const std::string_view bytes = files_[path];
    const Index offset =
        place.contains("offset") ? parse_integer(place.at("offset")).value_or(-1) : 0;
    if (offset < 0 || offset > std::ssize(bytes)) {
        fail("{} is cut off, or belongs to another model", path);
    }
    return bytes.substr(offset);
}

}  // namespace dusknet::onnx

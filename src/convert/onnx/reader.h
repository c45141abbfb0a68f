#pragma once

// An ONNX file as plain structs. Nothing here knows what an operator means.

#include <map>
#include <optional>

#include "base/host_tensor.h"
#include "onnx/graph.h"

namespace dusknet::onnx {

using Entries = std::map<std::string, std::string, std::less<>>;

/// A constant before it is decoded. Its values are in one of the last four fields.
struct StoredTensor {
    std::string name;
    Index type = 0;
    Integers lengths;
    std::string_view raw;  // within the file's bytes
    std::string floating;  // the bytes of a list of floats or doubles
    Integers integers;
    Entries external;  // the location, offset and length in another file
};

/// A single number is kept as a list of one.
struct StoredAttribute {
    Integers integers;
    std::vector<float> numbers;
    std::string text;
    std::optional<StoredTensor> tensor;
};

struct Node {
    std::string op;  // after its domain and a point, unless that is ONNX's own
    std::string name;
    Values inputs;  // an optional one that is left out has an empty name
    Values outputs;
    std::map<std::string, StoredAttribute, std::less<>> attributes;

    /// An empty one if the node does not have it.
    const StoredAttribute& attribute(std::string_view key) const;

    Index integer(std::string_view key, Index fallback) const;
    float number(std::string_view key, float fallback) const;
};

struct GraphInput {
    Value name;
    Integers lengths;  // 0 for one that is left open
    Index type = 0;
};

struct ModelFile {
    std::string producer;
    Index operator_set = 0;
    std::vector<Node> nodes;  // each after those that it reads
    std::map<Value, StoredTensor> initializers;
    std::vector<GraphInput> inputs;  // without those that have initializers
    Values outputs;
    Entries metadata;
};

/// The result points into `bytes`.
ModelFile parse_model(std::string_view bytes);

bool is_floating_type(Index type);

/// Decodes a model's constants, and reads each file of external data once.
class TensorLoader {
public:
    explicit TensorLoader(std::string model_path) : model_path_(std::move(model_path)) {}

    HostTensor load(const StoredTensor& tensor);

private:
    std::string_view external_bytes(const Entries& place);

    std::string model_path_;
    std::map<std::string, std::string> files_;
};

}  // namespace dusknet::onnx

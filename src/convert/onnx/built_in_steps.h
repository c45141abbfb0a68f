#pragma once

// Our exports do more than their layers. They begin by normalizing pixels, and a table's number
// ends in its column's units. A cfg has keys and an encoding for those steps, so the metadata
// records them, and an import takes them out of the graph again.

#include "base/json.h"
#include "convert/onnx/reader.h"
#include "network/model.h"

namespace dusknet {

/// Adds those steps to a model's graph.
class BuiltInSteps {
public:
    BuiltInSteps(const Model& model, onnx::Graph& graph) : model_(model), graph_(graph) {}

    /// From the graph's input to that of the first layer.
    onnx::Value normalize(const onnx::Value& input);

    /// From the last layer's output to the graph's.
    onnx::Value restore_units(const onnx::Value& output);

    /// Writes the record. The usual keys of the metadata tell a caller what is left to do, so there
    /// the means become 0 and the deviations 1.
    void add_metadata();

private:
    const Model& model_;
    onnx::Graph& graph_;
    Json record_ = Json::object({});
};

/// Leaves one of our exports with just its layers, and with the metadata of their own cfg.
void remove_built_in_steps(onnx::ModelFile& model);

}  // namespace dusknet

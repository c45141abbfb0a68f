#pragma once

// Some layers have no operator in ONNX. They are exported as many nodes, or as none,
// from which the layer could not be told. So an export also records each in its metadata, with the
// tensors that it reads and writes, and an import takes the record in place of those nodes.

#include "base/json.h"
#include "convert/onnx/operands.h"

namespace dusknet {

constexpr std::string_view recorded_layers_key = "darknet_layers";
constexpr std::string_view recorded_layer_op = "dusknet.Layer";

/// `parameters` are the constants that the layer has made with Graph::parameter().
bool needs_record(Layer& layer, const onnx::Values& parameters);

/// An item of the list in the metadata.
Json record_layer(const Layer& layer, const Section& section, const onnx::Values& inputs,
                  const onnx::Values& parameters, const onnx::Value& output);

/// Replaces the node that ends each recorded layer with one that stands for all of it. If any are a
/// detector's heads, those become the graph's outputs. Returns whether they did.
bool restore_recorded_layers(onnx::ModelFile& model);

/// The operator of those nodes.
GraphValues import_recorded_layer(const Operands& operands);

}  // namespace dusknet

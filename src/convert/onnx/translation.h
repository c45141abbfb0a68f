#pragma once

// Going through an ONNX graph node by node, to make a draft of it.

#include "convert/onnx/operands.h"

namespace dusknet {

/// Drops the nodes that no output needs. Throws, with a list of them all, if any of the others has
/// an operator that is not supported.
void keep_needed_nodes(onnx::ModelFile& model);

/// Adds layers to the draft, whose input `input` is a view of, and returns the graph's outputs.
/// `batch` is the number of samples that the graph is made for.
GraphValues translate_graph(const onnx::ModelFile& model, onnx::TensorLoader& loader,
                            const TensorView& input, Index batch, Draft& draft);

/// Computes a node's results if it can, and otherwise adds the layers that do.
GraphValues run_operator(const Operands& operands);

}  // namespace dusknet

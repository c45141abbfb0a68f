#pragma once

#include "convert/onnx/reader.h"

namespace dusknet::onnx {

/// Puts each node after those that it reads, and otherwise keeps their order. The format asks for
/// that, but tools that edit graphs often append nodes, and ONNX Runtime accepts it.
void sort_nodes(std::vector<Node>& nodes);

}  // namespace dusknet::onnx

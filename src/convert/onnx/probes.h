#pragma once

// A detector's graph ends with nodes that decode boxes, and each exporter spells those in its own
// way. So no patterns are matched. The tensors that they decode are replaced by random constants,
// called probes, and the nodes after them are computed. A head is known by giving the same result
// from the same probes.

#include <set>

#include "convert/onnx/operands.h"
#include "convert/source_model.h"

namespace dusknet {

/// Its node gives a random constant of its input's lengths.
constexpr std::string_view probe_op = "dusknet.Probe";

GraphValues make_probe(const Operands& operands);

/// Puts a probe in place of each of these tensors. Each is added to the graph's outputs, followed
/// by its probe.
void insert_probes(onnx::ModelFile& model, const std::set<onnx::Value>& tensors);

/// Whether a value that was decoded from probes is the one expected.
bool agrees_with_probe(float found, float expected);

bool has_op(const onnx::Node& node, Keys ops);
bool reads_any(const onnx::Node& node, const std::set<onnx::Value>& names);

/// These tensors, and those that are computed from their values and not only from their lengths.
std::set<onnx::Value> with_dependents(const onnx::ModelFile& model, std::set<onnx::Value> tensors);

/// Going back from a tensor to where its branches have parted: the one tensor that they all read.
std::optional<onnx::Value> find_fork_before(const onnx::ModelFile& model, const onnx::Value& end);

/// A family of heads.
struct HeadKind {
    /// If the graph may end with one, gives it the probes and the outputs that would show it.
    bool (*prepare)(onnx::ModelFile& model);

    /// If those outputs do show one, ends the draft with it.
    bool (*draft)(const GraphValues& outputs, SourceModel& source);
};

/// From detector_head.cpp: those that predict a box in each cell of some grids.
extern const HeadKind grid_heads;

/// From query_head.cpp: those of DETR's kind.
extern const HeadKind query_heads;

}  // namespace dusknet

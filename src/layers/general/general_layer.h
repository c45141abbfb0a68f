#pragma once

// What the general layers share. They see a sample as a tensor of any rank, by its Dims.

#include "base/host_tensor.h"
#include "layers/capabilities.h"

namespace dusknet {

constexpr Bounds<double> any_float{-3.4028235e38, 3.4028235e38};

/// The layers that `from` lists. If that is one too few, the previous layer comes first.
std::vector<Input> read_operands(const LayerSetup& setup, Index count);

/// In export_to(), each tensor is [sample] and then its own axes, which for an operand are those of
/// its Input.
struct GeneralLayer : Layer, Exportable {
    /// Gives all inputs the same number of axes, which is at least `least`, by putting axes of
    /// length 1 first. Returns that number.
    Index align_inputs(Index least = 1);

    /// Reads `axis` as a number from 0, and aligns the inputs so that all have it.
    Index read_axis(Section& options);

    /// Sets the output's axes, and its shape to match. Throws if they are too many or too large.
    void set_dims(const LayerSetup& setup, const Dims& lengths);

    /// For a layer that reads no values. It names the network's input, without axes, since that
    /// takes no gradient.
    void read_nothing(const LayerSetup& setup);

    /// An input's gradient, ready for adding to. It is absent if none is wanted.
    Span gradient_to_add_to(size_t input, const Pass& pass) const;

    /// Throws an error that gives the inputs' axes, and the rule that they break.
    [[noreturn]] void reject_inputs(const Section& options, std::string_view rule) const;

    /// What it reads, its `detail`, and the output's axes.
    std::string summary() const final;

    std::string detail;
};

/// Whether the layer has called read_nothing(), and so gives every sample the same values.
inline bool reads_nothing(const Layer& layer) {
    return layer.is_general && layer.inputs[0].dims.empty();
}

/// A [softmax] that has the key `axis`.
std::unique_ptr<Layer> make_axis_softmax(const LayerSetup& setup);

/// The lengths that both stretch to, by NumPy's rule, if there are any.
std::optional<Dims> broadcast_together(const Dims& a, const Dims& b);

/// Stretches each sample's axes of length 1.
inline onnx::Value export_expanded(onnx::Graph& graph, const onnx::Value& x, const Dims& lengths) {
    return graph.node("Expand", {x, graph.integers(with_rank(lengths, std::ssize(lengths) + 1))});
}

/// ONNX's number for an axis, where the batch comes first.
inline onnx::Attribute exported_axis(Index axis) {
    return {"axis", axis + 1};
}

}  // namespace dusknet

#pragma once

#include <optional>

#include "onnx/graph.h"

namespace dusknet {

/// How a tensor of the source graph lies over the output of one of our layers. Reshaping and
/// transposing change only the view, so they need no layers. That is how a graph's transposes to
/// and from NHWC vanish.
struct TensorView {
    /// One loop of a walk through a sample's memory.
    struct Run {
        Index length;
        Index stride;

        bool operator==(const Run&) const = default;
    };

    onnx::Integers lengths;  // as in the graph, if its batch were 1

    /// Nested loops, outermost first, that visit the layer's values in the order of the tensor.
    /// No two could be merged, so equal walks compare equal.
    std::vector<Run> walk;

    /// The view of memory that has the axes in this order, outermost first.
    static TensorView in_order(onnx::Integers lengths, const onnx::Integers& order);

    /// The view in which `axis` is the layer's channels, and the others its pixels.
    static TensorView with_channels_at(const onnx::Integers& lengths, Index axis);

    bool operator==(const TensorView&) const = default;

    Index rank() const {
        return std::ssize(lengths);
    }

    /// Whether it is such a view of a layer with this shape.
    bool has_channels_at(Index axis, const Shape& shape) const;

    /// The same, but with `axis` of another length.
    TensorView with_length(Index axis, Index length) const;

    /// If it would have the channels at `axis` but for a channel shuffle: the shuffle's groups.
    std::optional<Index> shuffled_groups(Index axis, const Shape& shape) const;

    /// Nothing if no walk can follow the new order, which lists each axis once.
    std::optional<TensorView> transposed(const onnx::Integers& order) const;

    /// The order of axes that is nearest to that of memory. Axes of length 1 keep their places.
    onnx::Integers memory_order() const;
};

/// Where each value that the walk visits is.
onnx::Integers places_of(const std::vector<TensorView::Run>& walk);

/// 0, 1, 2 and so on.
onnx::Integers plain_order(Index rank);

onnx::Integers moved_last(onnx::Integers order, Index axis);
onnx::Integers with_last_two_swapped(Index rank);
onnx::Integers permuted(const onnx::Integers& list, const onnx::Integers& order);

}  // namespace dusknet

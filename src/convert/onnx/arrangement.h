#pragma once

// Getting a graph's tensor into the order that a layer needs. This is the only code that adds
// transposes, and it does so only where a view cannot do without.

#include "convert/draft/general_layers.h"
#include "convert/onnx/operands.h"

namespace dusknet {

/// The tensor that a layer holds with its axes in this order.
GraphValue laid_out(Index layer, onnx::Integers lengths, const onnx::Integers& order);

/// A layer's output as NCHW.
GraphValue as_image(const Draft& draft, Index layer);

/// The lengths must come to the same number of values.
GraphValue reshaped(GraphValue x, onnx::Integers lengths);

/// With leading axes of length 1, as in broadcasting.
GraphValue with_rank(const GraphValue& x, Index rank);

GraphValue transposed(Draft& draft, const GraphValue& x, const onnx::Integers& order);
GraphValue transposed_matrices(Draft& draft, const GraphValue& x);

/// The order of axes that takes the least rearranging.
onnx::Integers natural_order(const GraphValue& x);

/// A layer that holds x with its axes in this order, whatever axes it has itself.
Index layer_in_order(Draft& draft, const GraphValue& x, const onnx::Integers& order);

/// The same, and the layer has just those axes.
Index layer_with_axes(Draft& draft, const GraphValue& x, const onnx::Integers& order);

/// A layer that holds x in this order, and whose channels are the last `count` of its values.
Index layer_with_channels(Draft& draft, const GraphValue& x, const onnx::Integers& order,
                          Index count);

/// The layer that holds an input of NCHW as an image.
Index image_layer(const Operands& operands, size_t input);

/// A tensor that has been arranged for work along one of its axes.
struct AlongAxis {
    Index source_axis;
    onnx::Integers lengths;
    onnx::Integers order;
    Index layer;
    Index outer = 1;  // the product of the lengths before that axis, in memory
    Index inner = 1;  // and of those after it

    /// Throws if the axis is a batch of several samples.
    AlongAxis(const Operands& operands, const GraphValue& x, Index axis);
    AlongAxis(const Operands& operands, const GraphValue& x, Index axis, onnx::Integers order);

    Index length() const {
        return lengths[source_axis];
    }

    /// The layer's axis, counted from its end, that has this one as its outermost part.
    std::optional<Index> axis_that_it_begins(const Draft& draft) const;

    /// Or as its innermost part.
    std::optional<Index> axis_that_it_ends(const Draft& draft) const;

    /// Makes it an axis of `layer`, which it reshapes if it must, and returns that axis.
    Index isolate(Draft& draft);

    /// What a layer holds that has changed the axis to this length.
    GraphValue result(Index changed, Index new_length) const;
};

}  // namespace dusknet

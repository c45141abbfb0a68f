#pragma once

// Adding the general layers to a draft. Each function returns the number of the layer that holds
// its result, and throws if the operands do not fit together. Axes are those of one sample, in the
// order of memory, and are counted from the end: -1 is the channels.

#include "convert/draft/draft.h"

namespace dusknet {

/// Evenly spaced positions along an axis.
struct AxisSlice {
    Index axis;
    Index first;
    Index count;
    Index step = 1;
};

/// Any general layer. It is for those that have no function of their own here.
Index add_general(Draft& draft, std::string type, std::vector<Index> inputs, Dims dims,
                  std::vector<std::string> keys = {});

/// It adds nothing if x has those axes already, but for leading ones of length 1.
Index add_reshape(Draft& draft, Index x, const Dims& dims);

/// Of the last axes, as many as `order` lists.
Index add_transpose(Draft& draft, Index x, const std::vector<Index>& order);

/// One of several equal groups of channels is taken by a [route].
Index add_slice(Draft& draft, Index x, const AxisSlice& slice);

/// Along the channels, it is a [route].
Index add_concat(Draft& draft, const std::vector<Index>& parts, Index axis);

Index add_constant(Draft& draft, HostTensor tensor, bool is_learned = false);

/// `op` is as in a cfg, and `keys` are any others, such as "value=2".
Index add_elementwise(Draft& draft, std::string_view op, std::vector<Index> operands,
                      std::vector<std::string> keys = {});

/// Broadcasts x, unless it has those axes already.
Index add_expansion(Draft& draft, Index x, const Dims& dims);

/// The axis stays, with a length of 1.
Index add_reduce(Draft& draft, std::string_view op, Index x, Index axis);

Index add_softmax(Draft& draft, Index x, Index axis);
Index add_matmul(Draft& draft, Index a, Index b, bool transposes_a, bool transposes_b);

/// It gives the indices, unless `keys` has "output=values".
Index add_topk(Draft& draft, Index x, Index axis, Index k, std::vector<std::string> keys = {});

Index add_gather(Draft& draft, Index x, Index indices, Index axis);
Index add_grid_sample(Draft& draft, Index image, Index points, std::vector<std::string> keys = {});
Index add_attention(Draft& draft, Index queries, Index keys, Index values, Index heads);

/// `weights` are [channel][filter][y][x]. The window's padding is cut off the output, and
/// `output_padding` is added below it and on its right.
Index add_deconvolution(Draft& draft, Index x, HostTensor weights, std::vector<float> biases,
                        const PaddedWindow& window, Index output_padding);

/// A result that is given by name, with just these axes.
Index add_output(Draft& draft, Index x, const Dims& dims, std::string name);

/// The head of a DETR-style detector, with a pair of layers for each stage. The last predicts.
Index add_detr(Draft& draft, const std::vector<Index>& boxes, const std::vector<Index>& scores,
               bool has_softmax, std::vector<std::string> keys = {});

/// The lengths that two operands are broadcast to.
Dims broadcast_lengths(const Dims& a, const Dims& b);

}  // namespace dusknet

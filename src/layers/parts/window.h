#pragma once

#include "compute/ops/pooling.h"
#include "layers/layer.h"

namespace dusknet {

constexpr Bounds<Index> window_sizes{1, 1024};
constexpr Bounds<Index> window_paddings{0, 2048};

/// The output's size when `window` slides over `input` with `total_padding` added to each
/// dimension. Throws if the window does not fit.
Shape slide_window(const LayerSetup& setup, const Window& window, const Shape& input,
                   Index total_padding, Index channels);

/// The input with a pixel for each block of stride x stride. Throws unless the blocks are whole.
Shape count_blocks(const LayerSetup& setup, const Shape& input, Index stride);

/// The keys that [maxpool] and [local_avgpool] share.
struct PoolingWindow : PoolShape {
    explicit PoolingWindow(const LayerSetup& setup);

    /// For ONNX's pooling operators.
    std::vector<onnx::Attribute> attributes() const;
};

/// "3x3/2"
std::string describe_window(const Window& window);

}  // namespace dusknet

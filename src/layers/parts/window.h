#pragma once

#include "compute/ops/pooling.h"
#include "layers/capabilities.h"

namespace dusknet {

constexpr Bounds<Index> window_sizes{1, 1024};
constexpr Bounds<Index> window_paddings{0, 2048};

/// A window as a cfg gives it, with the padding on all four sides.
struct PaddedWindow {
    Window window;
    Index below = 0;
    Index right = 0;
};

/// Reads `size` and `stride`, and the keys that override them for one axis. There is no padding.
PaddedWindow read_window(Section& options, Index default_size);

/// Reads the keys that override the padding of one side. Each is at most `most` of its axis.
void read_padding_of_sides(Section& options, PaddedWindow& padded, Index most_y, Index most_x);

/// The output's size when the window slides over `input`. Throws if it does not fit.
Shape slide_window(const LayerSetup& setup, const PaddedWindow& padded, const Shape& input,
                   Index channels);

/// The attributes of ONNX's windowed operators, for a window that makes `output` from `input`.
/// Dilation can leave the end of the input unread, which they cannot say. Then they give more rows
/// or columns than `output` has, and `computed` is that size.
struct ExportedWindow {
    std::vector<onnx::Attribute> attributes;
    Shape computed;

    ExportedWindow(const Window& window, const Shape& input, const Shape& output);
};

/// The input with a pixel for each block of stride x stride. Throws unless the blocks are whole.
Shape count_blocks(const LayerSetup& setup, const Shape& input, Index stride);

/// The keys that [maxpool] and [local_avgpool] share.
PoolShape read_pooling(const LayerSetup& setup);

/// "3x3/2"
std::string describe_window(const Window& window);

}  // namespace dusknet

#pragma once

// The geometry of a convolution's passes. The forward pass and the input gradient both slide a
// window over one tensor and write weighted sums to another, so the same kernels compute both.

#include <optional>
#include <vector>

#include "compute/convolution.h"
#include "compute/cpu/simd/pairs.h"

namespace dusknet::cpu {

/// The positions of a sliding window on a tensor. They form a grid, and each position is called a
/// cell. Cell (y, x) has the window's top left corner at pixel (top + y * stride_y, left + x *
/// stride_x), which is outside the tensor where there is padding.
struct WindowGrid {
    Shape tensor;
    Index height = 1;  // of the grid
    Index width = 1;
    Index top = 0;
    Index left = 0;
    Index stride_y = 1;
    Index stride_x = 1;
    Index window_height = 1;
    Index window_width = 1;

    Index cells() const {
        return height * width;
    }

    /// Whether each image is one pixel and one window, as in a 1x1 convolution. Then the windows of
    /// many images are evenly spaced.
    bool is_pointwise() const {
        return tensor.pixels() == 1 && cells() == 1 && window_height * window_width == 1 &&
               top == 0 && left == 0;
    }
};

/// Groups a grid of stride 1 into Winograd's tiles. Each cell of the result stands for m x m of the
/// old cells, and has a window of side x side pixels.
WindowGrid in_tiles(WindowGrid grid, Index m, Index side);

/// A pixel of the window that has weights. Its place (y, x) is counted from the window's corner,
/// and `weight_position` is row * width + column in the layer's filters.
struct Tap {
    Index y;
    Index x;
    Index weight_position;
};

/// For each cell of a grid, a weighted sum over the taps of a window on the source tensor, written
/// to one pixel of the target tensor.
///
/// In the forward pass, the source is x and the target is y. For the input gradient, the source is
/// dy, the target is dx, and the filters are flipped and transposed.
struct Correlation {
    WindowGrid source;
    WindowGrid target;      // the same grid, with a window of one pixel
    std::vector<Tap> taps;  // row by row
    Index groups = 1;
    bool backward = false;  // whether the source's channels are the layer's filters

    /// How many of the grids' images make one sample. It is 1 except in a 1x1 convolution, which
    /// treats each pixel as an image so that its work can be divided between any two pixels.
    Index images_per_sample = 1;

    /// The target channels in each panel, if the kernel is not the usual one and has a fixed width.
    std::optional<Index> panel_width{};

    /// Whether products are in bf16, for which operands are stored in pairs (simd/pairs.h).
    bool paired = false;

    /// The floats that so many terms of a sum take in the kernel's operands.
    Index stored(Index terms) const {
        return paired ? pairs_in(terms) : terms;
    }

    bool is_depthwise() const {
        return groups > 1 && groups == source.tensor.channels && groups == target.tensor.channels;
    }

    /// The source channels that one target channel reads.
    Index group_channels() const {
        return source.tensor.channels / groups;
    }

    /// The number of terms in each sum, which is K if the correlation is seen as a matrix product.
    Index depth() const {
        return std::ssize(taps) * group_channels();
    }

    /// Whether every pixel of the window is a tap, which dilation prevents.
    bool has_full_window() const {
        return std::ssize(taps) == source.window_height * source.window_width;
    }

    /// Whether the window is a full 3x3 with stride 1, and there is only one group.
    bool suits_winograd() const;
};

Correlation forward_correlation(const ConvolutionShape& shape);

/// Splits the input gradient into phases, and returns a correlation for each. A phase is the input
/// pixels whose y and x leave the same remainders when divided by the strides. They all met the
/// same taps in the forward pass, so a phase is an ordinary correlation, with no zeros to insert in
/// dy. Every pixel of dx is in exactly one phase.
std::vector<Correlation> input_gradient_correlations(const ConvolutionShape& shape);

}  // namespace dusknet::cpu

#pragma once

#include <vector>

#include "compute/convolution.h"

namespace dusknet::cpu {

/// A window's places on a tensor: cell (y, x) of the grid puts the window's corner at
/// (top + y * stride_y, left + x * stride_x), which may be outside the tensor.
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
};

/// The same tensor swept in tiles, whose windows are `m` apart and `side` wide.
WindowGrid in_tiles(WindowGrid grid, Index m, Index side);

/// A pixel of the window, and which cell of the layer's weights multiplies it.
struct Tap {
    Index y;
    Index x;
    Index weight_position;
};

/// A weighted sum of taps for each cell of a grid. A convolution's forward pass is one of these.
/// So is its input gradient, or with a stride, each phase of it: the input pixels that have the
/// same remainders are reached by the same taps.
struct Correlation {
    WindowGrid source;
    WindowGrid target;      // the same grid, with a window of one pixel
    std::vector<Tap> taps;  // row by row
    Index groups = 1;
    bool backward = false;  // whether the source's channels are the layer's filters

    /// The sweeps' images in one sample. A 1x1 convolution treats each pixel as an image, so that
    /// its work can be cut anywhere.
    Index images_per_sample = 1;

    bool is_depthwise() const {
        return groups > 1 && groups == source.tensor.channels && groups == target.tensor.channels;
    }

    /// The source channels that one target channel reads.
    Index group_channels() const {
        return source.tensor.channels / groups;
    }

    Index depth() const {
        return std::ssize(taps) * group_channels();
    }

    /// Whether every pixel of the window is a tap, which dilation prevents.
    bool has_full_window() const {
        return std::ssize(taps) == source.window_height * source.window_width;
    }

    /// A full 3x3 window that moves one pixel at a time, in one group.
    bool suits_winograd() const;
};

Correlation forward_correlation(const ConvolutionShape& shape);

/// Together they write each pixel of the input gradient once.
std::vector<Correlation> input_gradient_correlations(const ConvolutionShape& shape);

}  // namespace dusknet::cpu

#pragma once

// A convolution works through its grid in bands that fit the cache. A line is one row of the grid,
// counted through the batch. A band is a range of lines: part of one image, or whole images.

#include <vector>

#include "compute/cpu/convolution/correlation.h"
#include "compute/cpu/simd/patches.h"
#include "compute/cpu/simd/product.h"

namespace dusknet::cpu {

/// What one of a band's tensors, or a layer's weights, can count on of the L2 cache: 256 kB.
constexpr Index l2_budget_floats = Index{64} << 10;

/// The first band of `lines`, in a grid `height` lines high. Successive bands are of even size.
Range first_band(Range lines, Index height, Index max_band_lines);

/// The whole rows of pixels that a band's windows lie on, counted through the batch.
Range pixels_under(const WindowGrid& grid, Range band);

/// Those pixels of `tensor`. Nothing, if they would only push what is in use out of the cache.
Upcoming pixels_to_prefetch(const WindowGrid& grid, const float* tensor, Range band);

/// The windows on one line, for a kernel that takes `channels` of their channels.
Patches line_patches(const WindowGrid& grid, Index line, Index channels);

/// Finds a band's pixels in a tensor. Where windows hang over the tensor's edge, it copies the
/// band into scratch memory with its padding, so that kernels never check bounds.
class BandAccess {
public:
    BandAccess(const WindowGrid& grid, Index max_band_lines);

    Index scratch_size() const;

    /// The corner of the band's first window, in `tensor` or in `scratch`.
    const float* read(const float* tensor, Range band, float* scratch) const;

    /// Where that corner is in the tensor, for a sweep that stays inside it.
    Index offset_in_tensor(Range band) const;

    /// From the corner of the band's first window to that of each cell's, and each line's first.
    Offsets cells() const {
        return {0, cell_offsets_.data()};
    }

    Offsets lines() const {
        return {0, line_offsets_.data()};
    }

    Index pixel_stride() const {
        return grid_.tensor.channels;
    }

    Index row_stride() const {
        return row_stride_;
    }

private:
    /// The rows of pixels under `lines` lines of one image.
    Index rows_under(Index lines) const;

    void copy_row(const float* image, Index y, float* to) const;

    WindowGrid grid_;
    Index max_band_lines_;
    bool needs_padding_;
    Index row_stride_;
    Index image_stride_;
    std::vector<Index> line_offsets_;
    std::vector<Index> cell_offsets_;
};

}  // namespace dusknet::cpu

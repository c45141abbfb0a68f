#pragma once

// A convolution works through its grid of window positions a few rows at a time, so that their
// inputs and outputs stay in the cache.
//
// A line is one row of the grid. Lines are numbered through the whole batch, as image * height + y.
// A band is a range of lines, and is either part of one image or a number of whole images.

#include <vector>

#include "compute/cpu/convolution/correlation.h"
#include "compute/cpu/simd/patches.h"
#include "compute/cpu/simd/product.h"

namespace dusknet::cpu {

/// The part of the L2 cache that we expect a band of one tensor or a layer's weights to be able to
/// keep.
Index l2_budget_floats();

/// Chooses the number of output pixels in a band of direct convolution. This band and the next
/// should both fit in the L2 cache. But weights that do not fit there are fetched again for every
/// band, and then bands must be larger to repay that.
Index direct_band_cells(const Correlation& correlation);

/// Returns the first band of `lines`, in a grid with `height` lines for each image. Its size is
/// chosen so that the bands that follow are about as large.
Range first_band(Range lines, Index height, Index max_band_lines);

/// Returns the pixels of all tensor rows that a band's windows touch, numbered through the batch.
Range pixels_under(const WindowGrid& grid, Range band);

/// Returns the memory of pixels_under(grid, band) in `tensor`. It is empty if `tensor` is null, or
/// if the pixels are so many that they would fill the L2 cache.
Upcoming pixels_to_prefetch(const WindowGrid& grid, const float* tensor, Range band);

/// Describes the windows of one line, for a kernel that checks bounds itself and reads `channels`
/// channels of each pixel.
Patches line_patches(const WindowGrid& grid, Index line, Index channels);

/// How a kernel reads a band.
struct BandReading {
    bool in_groups = false;  // only a few channels of each pixel at a time
    bool paired = false;     // as pairs of channels in bf16, for which every band is copied
};

/// Gives the micro-kernel tables of offsets to a band's windows, in place of an im2col matrix. If
/// any window overhangs the tensor, each band is first copied to scratch memory with its zero
/// padding, so that the kernel never checks bounds. Offsets, strides and sizes count values.
class BandAccess {
public:
    BandAccess(const WindowGrid& grid, Index max_band_lines, BandReading reading = {});

    Index scratch_size() const;

    /// Copies the band to `scratch`, unless it can be read in place. Values are floats or bytes.
    template <class Value>
    void prepare(const Value* tensor, Range band, Value* scratch, Value padding = 0) const;

    /// After that, returns the top left corner of the band's first window, in `tensor` or in
    /// `scratch`.
    template <class Value>
    const Value* corner(const Value* tensor, Range band, const Value* scratch) const {
        return copies_ ? scratch : tensor + offset_in_tensor(band);
    }

    /// Returns the offset of that corner in the tensor. It is only for a grid that needs no
    /// padding.
    Index offset_in_tensor(Range band) const;

    /// The values from that corner to the end of the last window, in a band of so many lines.
    Index extent(Index lines) const;

    /// The offset from that corner to the corner of each cell's window.
    Offsets cells() const {
        return grid_.is_pointwise() ? Offsets{pixel_stride_} : Offsets{0, cell_offsets_.data()};
    }

    /// The offset from that corner to the corner of each line's first window.
    Offsets lines() const {
        return {0, line_offsets_.data()};
    }

    /// The offset of a tap from its window's corner.
    Index tap_offset(const Tap& tap) const {
        return tap.y * row_stride_ + tap.x * pixel_stride_;
    }

    Index pixel_stride() const {
        return pixel_stride_;
    }

private:
    /// The number of pixel rows that `lines` neighbouring lines of one image cover.
    Index rows_under(Index lines) const;

    template <class Value>
    void copy_pixels(const Value* from, Index pixels, Value* to) const;

    template <class Value>
    void copy_row(const Value* image, Index y, Value* to, Value padding) const;

    WindowGrid grid_;
    Index max_band_lines_;
    bool paired_;
    bool copies_;
    Index pixel_stride_;
    Index row_stride_;
    Index image_stride_;
    std::vector<Index> line_offsets_;
    std::vector<Index> cell_offsets_;
};

}  // namespace dusknet::cpu

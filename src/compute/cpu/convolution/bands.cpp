#include "compute/cpu/convolution/bands.h"

#include "compute/cpu/machine.h"
#include "compute/cpu/simd/rows.h"

namespace dusknet::cpu {
namespace {

/// The number of pixel columns that one line covers, padding included.
Index columns_under(const WindowGrid& grid) {
    return (grid.width - 1) * grid.stride_x + grid.window_width;
}

}  // namespace

Index l2_budget_floats() {
    // A larger cache is usually shared by several cores.
    const Index cache = std::clamp<Index>(l2_cache_bytes(), Index{256} << 10, Index{2} << 20);
    return cache / 4 / Index{sizeof(float)};
}

Index direct_band_cells(const Correlation& correlation) {
    const auto floats_in_cell = [](const WindowGrid& grid) {
        return grid.tensor.channels * grid.stride_y * grid.stride_x;
    };
    const Index fitting =
        l2_budget_floats() / 2 /
        std::max(floats_in_cell(correlation.source), floats_in_cell(correlation.target));
    const bool weights_fit_cache =
        correlation.depth() * correlation.target.tensor.channels <= l2_budget_floats();
    return std::clamp<Index>(fitting, weights_fit_cache ? 96 : 200, 512);
}

Range first_band(Range lines, Index height, Index max_band_lines) {
    const Index row = lines.begin % height;
    const bool whole_images = row == 0 && std::min(lines.size(), max_band_lines) >= height;
    const Index size = whole_images
                           ? even_piece(lines.size() / height, max_band_lines / height) * height
                           : even_piece(std::min(height - row, lines.size()), max_band_lines);
    return {lines.begin, lines.begin + size};
}

Range pixels_under(const WindowGrid& grid, Range band) {
    const auto first_pixel = [&](Index line, Index rows_down) {
        const Index y = grid.top + line % grid.height * grid.stride_y + rows_down;
        return line / grid.height * grid.tensor.pixels() +
               std::clamp<Index>(y, 0, grid.tensor.height) * grid.tensor.width;
    };
    return {first_pixel(band.begin, 0), first_pixel(band.end - 1, grid.window_height)};
}

Upcoming pixels_to_prefetch(const WindowGrid& grid, const float* tensor, Range band) {
    const Range pixels = band.size() > 0 && tensor != nullptr ? pixels_under(grid, band) : Range{};
    const Index floats = pixels.size() * grid.tensor.channels;
    // A wide Winograd band passes the budget, but still gains from having left main memory.
    const Index most_floats = 3 * l2_budget_floats();
    return {tensor + pixels.begin * grid.tensor.channels, floats <= most_floats ? floats : 0};
}

Patches line_patches(const WindowGrid& grid, Index line, Index channels) {
    const Shape& tensor = grid.tensor;
    const Index top = grid.top + line % grid.height * grid.stride_y;
    return {.count = grid.width,
            .corner = offset_of(tensor, {line / grid.height, top, grid.left}),
            .step = grid.stride_x * tensor.channels,
            .stride = grid.stride_x,
            .row_stride = tensor.width * tensor.channels,
            .pixel_stride = tensor.channels,
            .channels = channels,
            .rows = {-top, tensor.height - top},
            .columns = {-grid.left, tensor.width - grid.left}};
}

BandAccess::BandAccess(const WindowGrid& grid, Index max_band_lines, BandReading reading)
    : grid_(grid), max_band_lines_(max_band_lines), paired_(reading.paired) {
    const Shape& tensor = grid.tensor;
    copies_ = paired_ || grid.top < 0 || grid.top + rows_under(grid.height) > tensor.height ||
              grid.left < 0 || grid.left + columns_under(grid) > tensor.width;
    // One group's parts of many pixels would compete for a few sets of the cache, so the copy
    // leaves a gap after each pixel.
    constexpr Index aliasing_stride = 64;
    const bool has_gaps = copies_ && reading.in_groups && tensor.channels % aliasing_stride == 0;
    pixel_stride_ =
        (paired_ ? pairs_in(tensor.channels) : tensor.channels) + (has_gaps ? aligned(1) : 0);
    row_stride_ = (copies_ ? columns_under(grid) : tensor.width) * pixel_stride_;
    image_stride_ = (copies_ ? rows_under(grid.height) : tensor.height) * row_stride_;
    for (Index line = 0; line < max_band_lines; ++line) {
        line_offsets_.push_back(line / grid.height * image_stride_ +
                                line % grid.height * grid.stride_y * row_stride_);
        for (Index x = 0; x < grid.width; ++x) {
            cell_offsets_.push_back(line_offsets_.back() + x * grid.stride_x * pixel_stride());
        }
    }
}

Index BandAccess::rows_under(Index lines) const {
    return (lines - 1) * grid_.stride_y + grid_.window_height;
}

Index BandAccess::scratch_size() const {
    if (!copies_) {
        return 0;
    }
    const Index floats = max_band_lines_ < grid_.height
                             ? rows_under(max_band_lines_) * row_stride_
                             : max_band_lines_ / grid_.height * image_stride_;
    return aligned(floats);
}

Index BandAccess::offset_in_tensor(Range band) const {
    const Index y = grid_.top + band.begin % grid_.height * grid_.stride_y;
    return offset_of(grid_.tensor, {band.begin / grid_.height, y, grid_.left});
}

Index BandAccess::extent(Index lines) const {
    return line_offsets_[lines - 1] + (grid_.window_height - 1) * row_stride_ +
           columns_under(grid_) * pixel_stride_;
}

template <class Value>
void BandAccess::copy_pixels(const Value* from, Index pixels, Value* to) const {
    const Index channels = grid_.tensor.channels;
    if (!paired_ && pixel_stride_ == channels) {
        std::copy_n(from, pixels * channels, to);
    } else if constexpr (std::is_same_v<Value, float>) {  // bytes never come in groups or pairs
        if (paired_) {
            pair_columns(pixels, channels, from, channels, to, pixel_stride_);
        } else {
            copy_rows({0, pixels}, channels, from, channels, to, pixel_stride_);
        }
    }
}

template <class Value>
void BandAccess::prepare(const Value* tensor, Range band, Value* scratch, Value padding) const {
    if (!copies_) {
        return;
    }
    if (grid_.is_pointwise()) {
        copy_pixels(tensor + offset_in_tensor(band), band.size(), scratch);
        return;
    }
    const Index top = grid_.top + band.begin % grid_.height * grid_.stride_y;
    const Index rows = rows_under(std::min(band.size(), grid_.height));
    const Value* image = tensor + band.begin / grid_.height * grid_.tensor.size();
    for (Index i = 0; i < divide_up(band.size(), grid_.height); ++i) {
        for (Index row = 0; row < rows; ++row) {
            copy_row(image + i * grid_.tensor.size(), top + row,
                     scratch + i * image_stride_ + row * row_stride_, padding);
        }
    }
}

/// Writes row `y` of the image with padding on either side, or only padding if `y` is outside.
template <class Value>
void BandAccess::copy_row(const Value* image, Index y, Value* to, Value padding) const {
    const Shape& tensor = grid_.tensor;
    const Index first = std::max<Index>(grid_.left, 0);
    const Index end = std::min(grid_.left + columns_under(grid_), tensor.width);
    if (y < 0 || y >= tensor.height || first >= end) {
        std::fill_n(to, row_stride_, padding);
        return;
    }
    const Value* from = image + offset_of(tensor, {0, y, first});
    Value* inside = std::fill_n(to, (first - grid_.left) * pixel_stride_, padding);
    copy_pixels(from, end - first, inside);
    std::fill(inside + (end - first) * pixel_stride_, to + row_stride_, padding);
}

template void BandAccess::prepare(const float*, Range, float*, float) const;
template void BandAccess::prepare(const std::uint8_t*, Range, std::uint8_t*, std::uint8_t) const;

}  // namespace dusknet::cpu

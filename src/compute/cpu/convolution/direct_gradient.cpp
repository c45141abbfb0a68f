// The weight gradient of direct convolution.

#include "compute/cpu/convolution/methods.h"
#include "compute/cpu/simd/packing.h"
#include "compute/cpu/simd/zero_skipping.h"

namespace dusknet::cpu {
namespace {

/// Computes dw = transpose(windows) * dy, where `windows` is the im2col matrix of x. The product
/// has a row for each weight of a filter and a column for each filter, and sums over a band's
/// pixels.
class DirectWeightGradient : public SummedWeightGradient {
public:
    DirectWeightGradient(const Correlation& correlation, Index batch)
        : SummedWeightGradient(correlation, batch, direct_band_cells(correlation)),
          source_(correlation.source, partition_.max_band_lines(),
                  {.in_groups = correlation.groups > 1}) {
        for (const Tap& tap : correlation.taps) {
            for (Index channel = 0; channel < correlation.group_channels(); ++channel) {
                rows_.push_back(source_.tap_offset(tap) + channel);
            }
        }
    }

protected:
    /// It holds the padded band, and then a panel of dy.
    Index scratch_size() const override {
        const Index cells = partition_.max_band_lines() * correlation_.source.width;
        return source_.scratch_size() + aligned(cells * tile_shape().panel_width);
    }

    /// Prepares a band, and returns a product whose left matrix is its transposed windows.
    Product windows_of(const float* x, Range band, Prefetch& prefetch, float* scratch) const {
        const WindowGrid& grid = correlation_.source;
        source_.prepare(x, band, scratch);
        const bool one_run = grid.is_pointwise();  // otherwise each line is a run
        return {.rows = std::ssize(rows_),
                .runs = one_run ? 1 : band.size(),
                .run_length = one_run ? band.size() : grid.width,
                .a = source_.corner(x, band, scratch),
                .a_rows = one_run ? Offsets{1} : Offsets{0, rows_.data()},
                .a_runs = one_run ? Offsets{} : source_.lines(),
                .a_step = (one_run ? 1 : grid.stride_x) * source_.pixel_stride(),
                .c_rows = {filters_},
                .prefetch = &prefetch};
    }

    void add_band(const WeightGradientOperands& operands, const WorkerJob& job, Range band,
                  const Destination& dw, Prefetch& prefetch, float* scratch) const override {
        Product product = windows_of(operands.x, band, prefetch, scratch);
        const float* x = product.a;
        const Index cells = band.size() * correlation_.source.width;
        const float* dy = operands.dy + band.begin * correlation_.source.width * filters_;
        float* packed = scratch + source_.scratch_size();
        for (Index i = job.panels.begin; i < job.panels.end; ++i) {
            const ChannelPanel& panel = partition_.panels()[i];
            product.columns = panel.channels.size();
            product.a = x + panel.source_channel;
            product.b = dy + panel.channels.begin;
            product.b_stride = filters_;
            product.c = dw.at(panel.channels.begin, 0);
            // dy is read in place only if its rows already have the layout of a packed panel.
            if (panel.width != filters_ || product.columns != filters_) {
                pack_rows(cells, product.columns, product.b, filters_, packed, panel.width);
                product.b = packed;
                product.b_stride = panel.width;
            }
            multiply_in_blocks(product);
        }
    }

    BandAccess source_;
    std::vector<Index> rows_;
};

/// The weight gradient in bf16. Each value of x is paired with the same one of the next window, so
/// a step of the product covers two pixels. A line's odd last pixel gets some other value of x as
/// its partner, which does no harm because the partner in dy is zero.
class PairedWeightGradient final : public DirectWeightGradient {
public:
    using DirectWeightGradient::DirectWeightGradient;

private:
    Index scratch_size() const override {
        return DirectWeightGradient::scratch_size() +
               aligned(source_.extent(partition_.max_band_lines()));
    }

    void add_band(const WeightGradientOperands& operands, const WorkerJob& job, Range band,
                  const Destination& dw, Prefetch& prefetch, float* scratch) const override {
        Product product = windows_of(operands.x, band, prefetch, scratch);
        float* packed = scratch + source_.scratch_size();
        float* x = scratch + DirectWeightGradient::scratch_size();
        const Index pixels = product.run_length;
        pair_at_distance(source_.extent(band.size()), product.a, product.a_step, x);
        product.a_step *= 2;
        product.paired = true;
        product.run_length = pairs_in(pixels);
        product.b = packed;
        const float* dy = operands.dy + band.begin * correlation_.source.width * filters_;
        for (Index i = job.panels.begin; i < job.panels.end; ++i) {
            const ChannelPanel& panel = partition_.panels()[i];
            product.columns = panel.channels.size();
            product.a = x + panel.source_channel;
            product.b_stride = panel.width;
            product.c = dw.at(panel.channels.begin, 0);
            for (Index run = 0; run < product.runs; ++run) {
                pair_rows(pixels, product.columns,
                          dy + run * pixels * filters_ + panel.channels.begin, filters_,
                          packed + run * product.run_length * panel.width, panel.width);
            }
            multiply_in_blocks(product);
        }
    }
};

/// The weight gradient of a 1x1 convolution, in either precision. The micro-kernel takes a few
/// channels of every pixel. In a wide x those lie so far apart that they compete for a few sets of
/// the cache, so this copies x to narrow strips of channels, laid out [strip][pixel][channel].
class PackedWeightGradient final : public SummedWeightGradient {
public:
    PackedWeightGradient(const Correlation& correlation, Index batch)
        : SummedWeightGradient(correlation, batch, direct_band_cells(correlation)),
          channels_(correlation.source.tensor.channels) {}

private:
    static constexpr Index strip = 48;  // a whole number of vectors, and of a tile's rows

    Index strips_size() const {
        return round_up(channels_, strip) * partition_.max_band_lines();
    }

    /// It holds the strips, and then a panel of dy.
    Index scratch_size() const override {
        return strips_size() + aligned(partition_.max_band_lines() * tile_shape().panel_width);
    }

    void add_band(const WeightGradientOperands& operands, const WorkerJob& job, Range band,
                  const Destination& dw, Prefetch& prefetch, float* scratch) const override {
        const auto pack = correlation_.paired ? pair_rows : pack_rows;
        const Index depth = correlation_.stored(band.size());
        for (Index channel = 0; channel < channels_; channel += strip) {
            pack(band.size(), std::min(strip, channels_ - channel),
                 operands.x + band.begin * channels_ + channel, channels_,
                 scratch + channel * depth, strip);
        }
        float* packed = scratch + strips_size();
        Product product{.run_length = depth,
                        .a_rows = {1},
                        .a_step = strip,
                        .b = packed,
                        .c_rows = {filters_},
                        .prefetch = &prefetch,
                        .paired = correlation_.paired};
        for (Index i = job.panels.begin; i < job.panels.end; ++i) {
            const ChannelPanel& panel = partition_.panels()[i];
            product.columns = panel.channels.size();
            product.b_stride = panel.width;
            pack(band.size(), product.columns,
                 operands.dy + band.begin * filters_ + panel.channels.begin, filters_, packed,
                 panel.width);
            for (Index channel = 0; channel < channels_; channel += strip) {
                product.rows = std::min(strip, channels_ - channel);
                product.a = scratch + channel * depth;
                product.c = dw.at(channel * filters_ + panel.channels.begin, 0);
                multiply(product);
            }
        }
    }

    Index channels_;
};

/// The weight gradient for an x that has many zeros. The zero-skipping kernel reads along its rows,
/// so here the transposed windows are formed.
class ZeroSkippingWeightGradient final : public SummedWeightGradient {
public:
    ZeroSkippingWeightGradient(const Correlation& correlation, Index batch)
        : SummedWeightGradient(correlation, batch, most_cells),
          source_(correlation.source, partition_.max_band_lines()),
          cells_(partition_.max_band_lines() * correlation.source.width) {}

private:
    static constexpr Index most_cells = 256;

    /// Rows of the transposed windows lie apart by an odd number of cache lines, against cache
    /// conflicts.
    Index row_stride() const {
        return aligned(cells_) | aligned(1);
    }

    /// It holds the padded band, the transposed windows, a panel of dy, and the kernel's own.
    Index scratch_size() const override {
        return source_.scratch_size() + correlation_.depth() * row_stride() +
               aligned(cells_ * zero_skipping_width()) +
               zero_skipping_scratch(correlation_.depth(), 1, cells_);
    }

    void transpose_windows(const float* corner, Range band, float* windows) const {
        const WindowGrid& grid = correlation_.source;
        const Index channels = grid.tensor.channels;
        const Index runs = grid.is_pointwise() ? 1 : band.size();
        const Index length = band.size() * grid.width / runs;
        for (const Tap& tap : correlation_.taps) {
            for (Index run = 0; run < runs; ++run) {
                copy_transposed(channels, length,
                                corner + source_.lines()[run] + source_.tap_offset(tap),
                                grid.stride_x * channels, windows + run * length, row_stride());
            }
            windows += channels * row_stride();
        }
    }

    void add_band(const WeightGradientOperands& operands, const WorkerJob& job, Range band,
                  const Destination& dw, Prefetch& prefetch, float* scratch) const override {
        const Index width = zero_skipping_width();
        float* windows = scratch + source_.scratch_size();
        float* packed = windows + correlation_.depth() * row_stride();
        float* masks = packed + aligned(cells_ * width);
        source_.prepare(operands.x, band, scratch);
        transpose_windows(source_.corner(operands.x, band, scratch), band, windows);
        Product product{.rows = correlation_.depth(),
                        .columns = width,
                        .run_length = band.size() * correlation_.source.width,
                        .a = windows,
                        .a_rows = {row_stride()},
                        .b = packed,
                        .b_stride = width,
                        .c_rows = {filters_},
                        .prefetch = &prefetch};
        find_nonzeros(product, masks);
        const float* dy = operands.dy + band.begin * correlation_.source.width * filters_;
        for (Index i = job.panels.begin; i < job.panels.end; ++i) {
            const Index first = partition_.panels()[i].channels.begin;
            pack_rows(product.run_length, width, dy + first, filters_, packed, width);
            product.c = dw.at(first, 0);
            multiply_nonzeros(product, masks);
        }
    }

    BandAccess source_;
    Index cells_;  // in the largest band
};

}  // namespace

std::unique_ptr<WeightGradient> direct_weight_gradient(const Correlation& correlation,
                                                       Index batch) {
    // Each panel of dy reads the packed strips, so a few panels repay the copy.
    constexpr Index wide = 256;
    const bool is_wide =
        std::min(correlation.source.tensor.channels, correlation.target.tensor.channels) >= wide;
    if (correlation.source.is_pointwise() && correlation.groups == 1 &&
        (is_wide || correlation.paired)) {
        return std::make_unique<PackedWeightGradient>(correlation, batch);
    }
    if (correlation.paired) {
        return std::make_unique<PairedWeightGradient>(correlation, batch);
    }
    return std::make_unique<DirectWeightGradient>(correlation, batch);
}

std::unique_ptr<WeightGradient> zero_skipping_weight_gradient(Correlation correlation,
                                                              Index batch) {
    correlation.panel_width = zero_skipping_width();
    return std::make_unique<ZeroSkippingWeightGradient>(correlation, batch);
}

}  // namespace dusknet::cpu

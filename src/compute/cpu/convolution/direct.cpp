// Direct convolution, as an implicit GEMM. The left matrix has a row for each output pixel and a
// column for each value in its window, as im2col would make it. It is never formed, because the
// micro-kernel reads the windows in place through tables of offsets.

#include "compute/cpu/convolution/methods.h"
#include "compute/cpu/simd/packing.h"
#include "compute/cpu/simd/zero_skipping.h"

namespace dusknet::cpu {
namespace {

/// Chooses the number of output pixels in a band. This band and the next should both fit in the L2
/// cache. But weights that do not fit there are fetched again for every band, and then bands must
/// be larger to repay that.
Index band_cells(const Correlation& correlation) {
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

Index tap_offset(const Tap& tap, const BandAccess& source) {
    return tap.y * source.row_stride() + tap.x * source.pixel_stride();
}

class DirectCorrelator : public Correlator {
public:
    DirectCorrelator(const Correlation& correlation, Index batch)
        : Correlator(correlation, correlation.source, 1, correlation.depth(), batch,
                     band_cells(correlation)),
          source_(correlation.source, partition_.max_band_lines(), correlation.groups > 1),
          target_(correlation.target, partition_.max_band_lines()) {
        // The micro-kernel reads a window as runs of consecutive floats. A whole row of the window
        // is one run, unless dilation or groups leave gaps in it. Then each tap is a run.
        const Index window_width = correlation.source.window_width;
        const bool run_is_row = correlation.has_full_window() && correlation.groups == 1;
        run_length_ = (run_is_row ? window_width : 1) * correlation.group_channels();
        for (const Tap& tap : correlation.taps) {
            if (!run_is_row || tap.x == 0) {
                runs_.push_back(tap_offset(tap, source_));
            }
        }
    }

protected:
    Index scratch_size() const override {
        return source_.scratch_size();
    }

    void prepare_band(const float* source, Range band, float* scratch) const override {
        source_.prepare(source, band, scratch);
    }

    void compute(const BandPanel& piece) const override {
        multiply_in_blocks(product_of(piece));
    }

    /// A product with only its left matrix filled in.
    Product windows_of(const float* source, Range band, const float* scratch) const {
        return {
            .rows = band.size() * grid_.width,
            .runs = std::ssize(runs_),
            .run_length = run_length_,
            .a = source_.corner(source, band, scratch),
            .a_rows = source_.cells(),
            .a_runs = correlation_.source.is_pointwise() ? Offsets{} : Offsets{0, runs_.data()}};
    }

    Product product_of(const BandPanel& piece) const {
        const Range channels = piece.panel.channels;
        const Index offset = target_.offset_in_tensor(piece.band) + channels.begin;
        Product product = windows_of(piece.source, piece.band, piece.scratch);
        product.columns = channels.size();
        product.a += piece.panel.source_channel;
        product.b = piece.weights;
        product.b_stride = piece.panel.width;
        product.c = piece.target.at(offset, channels.begin);
        product.c_rows = target_.cells();
        product.prefetch = &piece.prefetch;
        return product;
    }

    BandAccess source_;
    BandAccess target_;
    std::vector<Index> runs_;
    Index run_length_;
};

/// The same for a source that has many zeros. Its padding is skipped too.
class ZeroSkippingCorrelator final : public DirectCorrelator {
public:
    using DirectCorrelator::DirectCorrelator;

private:
    Index scratch_size() const override {
        const Index cells = partition_.max_band_lines() * grid_.width;
        return source_.scratch_size() +
               zero_skipping_scratch(cells, std::ssize(runs_), run_length_);
    }

    void prepare_band(const float* source, Range band, float* scratch) const override {
        source_.prepare(source, band, scratch);
        find_nonzeros(windows_of(source, band, scratch), scratch + source_.scratch_size());
    }

    void compute(const BandPanel& piece) const override {
        piece.prefetch.weights = {};  // the kernel fetches those by itself
        multiply_nonzeros(product_of(piece), piece.scratch + source_.scratch_size());
    }
};

/// Computes dw = transpose(windows) * dy, where `windows` is the im2col matrix of x. The product
/// has a row for each weight of a filter and a column for each filter, and sums over a band's
/// pixels.
class DirectWeightGradient final : public SummedWeightGradient {
public:
    DirectWeightGradient(const Correlation& correlation, Index batch)
        : SummedWeightGradient(correlation, batch, band_cells(correlation)),
          source_(correlation.source, partition_.max_band_lines(), correlation.groups > 1) {
        for (const Tap& tap : correlation.taps) {
            for (Index channel = 0; channel < correlation.group_channels(); ++channel) {
                rows_.push_back(tap_offset(tap, source_) + channel);
            }
        }
    }

private:
    Index scratch_size() const override {
        const Index cells = partition_.max_band_lines() * correlation_.source.width;
        return source_.scratch_size() + aligned(cells * tile_shape().panel_width);
    }

    void add_band(const WeightGradientOperands& operands, const WorkerJob& job, Range band,
                  const Destination& dw, Prefetch& prefetch, float* scratch) const override {
        const WindowGrid& grid = correlation_.source;
        const Index cells = band.size() * grid.width;
        source_.prepare(operands.x, band, scratch);
        const float* x = source_.corner(operands.x, band, scratch);
        const float* dy = operands.dy + band.begin * grid.width * filters_;
        float* packed = scratch + source_.scratch_size();
        const bool one_run = grid.is_pointwise();  // otherwise each line is a run
        Product product{.rows = std::ssize(rows_),
                        .runs = one_run ? 1 : band.size(),
                        .run_length = one_run ? cells : grid.width,
                        .a_rows = one_run ? Offsets{1} : Offsets{0, rows_.data()},
                        .a_runs = one_run ? Offsets{} : source_.lines(),
                        .a_step = (one_run ? 1 : grid.stride_x) * source_.pixel_stride(),
                        .c_rows = {filters_},
                        .prefetch = &prefetch};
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

/// The same product for an x that has many zeros. The zero-skipping kernel reads along its rows, so
/// here the transposed windows are formed.
class ZeroSkippingWeightGradient final : public SummedWeightGradient {
public:
    ZeroSkippingWeightGradient(const Correlation& correlation, Index batch)
        : SummedWeightGradient(correlation, batch, most_cells),
          source_(correlation.source, partition_.max_band_lines()),
          cells_(partition_.max_band_lines() * correlation.source.width) {}

private:
    static constexpr Index most_cells = 256;

    /// Of the transposed windows. It is an odd number of cache lines, against cache conflicts.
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
                                corner + source_.lines()[run] + tap_offset(tap, source_),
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

std::unique_ptr<Correlator> direct_correlator(const Correlation& correlation, Index batch) {
    return std::make_unique<DirectCorrelator>(correlation, batch);
}

std::unique_ptr<WeightGradient> direct_weight_gradient(const Correlation& correlation,
                                                       Index batch) {
    return std::make_unique<DirectWeightGradient>(correlation, batch);
}

std::unique_ptr<Correlator> zero_skipping_correlator(Correlation correlation, Index batch) {
    correlation.panel_width = zero_skipping_width();
    return std::make_unique<ZeroSkippingCorrelator>(correlation, batch);
}

std::unique_ptr<WeightGradient> zero_skipping_weight_gradient(Correlation correlation,
                                                              Index batch) {
    correlation.panel_width = zero_skipping_width();
    return std::make_unique<ZeroSkippingWeightGradient>(correlation, batch);
}

}  // namespace dusknet::cpu

// Direct convolution, as an implicit GEMM. The left matrix has a row for each output pixel and a
// column for each value in its window, as im2col would make it. It is never formed, because the
// micro-kernel reads the windows in place through tables of offsets.

#include "compute/cpu/convolution/methods.h"
#include "compute/cpu/simd/zero_skipping.h"

namespace dusknet::cpu {
namespace {

class DirectCorrelator : public Correlator {
public:
    DirectCorrelator(const Correlation& correlation, Index batch)
        : Correlator(correlation, correlation.source, 1, correlation.stored(correlation.depth()),
                     batch, direct_band_cells(correlation)),
          source_(correlation.source, partition_.max_band_lines(),
                  {.in_groups = correlation.groups > 1, .paired = correlation.paired}),
          target_(correlation.target, partition_.max_band_lines()) {
        // The micro-kernel reads a window as runs of consecutive floats. A whole row of the window
        // is one run, unless dilation or groups leave gaps in it. Then each tap is a run.
        const Index window_width = correlation.source.window_width;
        const bool run_is_row = correlation.has_full_window() && correlation.groups == 1;
        run_length_ =
            (run_is_row ? window_width : 1) * correlation.stored(correlation.group_channels());
        for (const Tap& tap : correlation.taps) {
            if (!run_is_row || tap.x == 0) {
                runs_.push_back(source_.tap_offset(tap));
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
        return {.rows = band.size() * grid_.width,
                .runs = std::ssize(runs_),
                .run_length = run_length_,
                .a = source_.corner(source, band, scratch),
                .a_rows = source_.cells(),
                .a_runs = correlation_.source.is_pointwise() ? Offsets{} : Offsets{0, runs_.data()},
                .paired = correlation_.paired};
    }

    Product product_of(const BandPanel& piece) const {
        const Range channels = piece.panel.channels;
        const Index offset = target_.offset_in_tensor(piece.band) + channels.begin;
        Product product = windows_of(piece.source, piece.band, piece.scratch);
        product.columns = channels.size();
        product.a += correlation_.stored(piece.panel.source_channel);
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

/// A direct correlator for a source that has many zeros. Its padding is skipped too.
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

}  // namespace

std::unique_ptr<Correlator> direct_correlator(const Correlation& correlation, Index batch) {
    return std::make_unique<DirectCorrelator>(correlation, batch);
}

std::unique_ptr<Correlator> zero_skipping_correlator(Correlation correlation, Index batch) {
    correlation.panel_width = zero_skipping_width();
    return std::make_unique<ZeroSkippingCorrelator>(correlation, batch);
}

}  // namespace dusknet::cpu

// Depthwise convolution, in which each channel has one filter of its own. The micro-kernels compute
// one line of outputs at a time, for all channels.

#include "compute/cpu/simd/depthwise.h"

#include "compute/cpu/convolution/methods.h"
#include "compute/cpu/simd/sliding_window.h"

namespace dusknet::cpu {
namespace {

/// The depthwise kernels gain nothing from bands themselves. Bands are kept small so that their
/// output is still in the cache for the passes that follow, such as the batch statistics.
Index depthwise_band_cells(const Correlation& correlation) {
    constexpr Index least_lines = 4 * sliding_lines;  // few bands then end in a line alone
    return std::max(l2_budget_floats() / 4 / correlation.target.tensor.channels,
                    least_lines * correlation.target.width);
}

/// A window as the micro-kernels take it: a list of runs of neighbouring pixels. Each row of the
/// window is a run if there is a kernel for its length and stride, and otherwise each tap is.
class WindowRuns {
public:
    explicit WindowRuns(const Correlation& correlation)
        : source_(correlation.source), zeros_(source_.tensor.channels) {
        const bool run_is_row = correlation.has_full_window() &&
                                has_depthwise_kernel(source_.window_width, source_.stride_x);
        length_ = run_is_row ? source_.window_width : 1;
        for (const Tap& tap : correlation.taps) {
            if (!run_is_row || tap.x == 0) {
                starts_.push_back({tap.y, tap.x});
            }
        }
    }

    Index scratch_size() const {
        return depthwise_scratch_size(std::ssize(starts_));
    }

    DepthwiseLine on_line(const float* source, Index line, Index weight_stride,
                          float* scratch) const {
        return {source,        line_patches(source_, line, source_.tensor.channels),
                starts_,       length_,
                weight_stride, zeros_.data(),
                scratch};
    }

private:
    WindowGrid source_;
    std::vector<float> zeros_;
    std::vector<WindowCell> starts_;
    Index length_;
};

class DepthwiseCorrelator : public Correlator {
public:
    DepthwiseCorrelator(const Correlation& correlation, Index batch)
        : Correlator(correlation, correlation.source, 1, correlation.depth(), batch,
                     depthwise_band_cells(correlation)),
          runs_(correlation) {}

protected:
    Index scratch_size() const override {
        return runs_.scratch_size();
    }

    void compute(const BandPanel& piece) const override {
        for (Index line = piece.band.begin; line < piece.band.end; ++line) {
            const Patches outputs = line_patches(target_grid_, line, piece.panel.channels.size());
            correlate_depthwise(runs_.on_line(piece.source, line, piece.panel.width, piece.scratch),
                                piece.weights, piece.target.at(outputs.corner, 0), outputs.step);
        }
    }

private:
    WindowRuns runs_;
};

bool suits_sliding(const Correlation& correlation) {
    constexpr Index most_channels = 240;  // from 256 on, pixels compete for sets of the L1 cache
    const WindowGrid& grid = correlation.source;
    return correlation.has_full_window() && grid.window_height == sliding_side &&
           grid.window_width == sliding_side && grid.stride_y == grid.stride_x &&
           grid.stride_x <= 2 && grid.tensor.channels <= most_channels;
}

/// Takes two lines at a time, where the sliding kernel can write to the target.
class SlidingCorrelator final : public DepthwiseCorrelator {
public:
    SlidingCorrelator(const Correlation& correlation, Index batch)
        : DepthwiseCorrelator(correlation, batch),
          zeros_(grid_.tensor.width * grid_.tensor.channels) {}

private:
    void compute(const BandPanel& piece) const override {
        if (!can_slide_into(piece.target)) {
            DepthwiseCorrelator::compute(piece);
            return;
        }
        const Index channels = grid_.tensor.channels;
        for (Index line = piece.band.begin; line < piece.band.end;) {
            const bool has_second = line + 1 < piece.band.end && (line + 1) % grid_.height != 0;
            const Patches outputs = line_patches(target_grid_, line, channels);
            slide_depthwise({.source = piece.source,
                             .patches = line_patches(grid_, line, channels),
                             .zeros = zeros_.data(),
                             .weights = piece.weights,
                             .weight_stride = piece.panel.width,
                             .target = piece.target.at(outputs.corner, 0),
                             .target_step = outputs.step,
                             .target_line_stride =
                                 has_second ? target_grid_.stride_y * outputs.row_stride : 0});
            line += has_second ? 2 : 1;
        }
    }

    std::vector<float> zeros_;
};

class DepthwiseWeightGradient final : public SummedWeightGradient {
public:
    DepthwiseWeightGradient(const Correlation& correlation, Index batch)
        : SummedWeightGradient(correlation, batch, depthwise_band_cells(correlation)),
          runs_(correlation) {}

private:
    Index scratch_size() const override {
        return runs_.scratch_size();
    }

    void add_band(const WeightGradientOperands& operands, const WorkerJob& /*job*/, Range band,
                  const Destination& dw, Prefetch& /*prefetch*/, float* scratch) const override {
        if (dw.beta == 0) {
            std::fill_n(dw.data, correlation_.depth() * filters_, 0.0F);
        }
        for (Index line = band.begin; line < band.end; ++line) {
            add_depthwise_gradient(runs_.on_line(operands.x, line, filters_, scratch),
                                   operands.dy + line * correlation_.target.width * filters_,
                                   dw.data);
        }
    }

    WindowRuns runs_;
};

}  // namespace

std::unique_ptr<Correlator> depthwise_correlator(const Correlation& correlation, Index batch) {
    if (suits_sliding(correlation)) {
        return std::make_unique<SlidingCorrelator>(correlation, batch);
    }
    return std::make_unique<DepthwiseCorrelator>(correlation, batch);
}

std::unique_ptr<WeightGradient> depthwise_weight_gradient(const Correlation& correlation,
                                                          Index batch) {
    return std::make_unique<DepthwiseWeightGradient>(correlation, batch);
}

}  // namespace dusknet::cpu

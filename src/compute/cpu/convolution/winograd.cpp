// Winograd's convolution F(m x m, 3 x 3). It has three steps:
// - Each input tile of (m + 2) x (m + 2) pixels, and each 3x3 filter, is transformed to (m + 2)^2
//   values. The values with the same index in all tiles, or in all filters, form a matrix called a
//   plane.
// - In each plane, the inputs [tile][channel] are multiplied by the weights [channel][filter].
// - Each tile's (m + 2)^2 products are transformed back to m x m output pixels.
//
// The transforms are in simd/winograd_matrices.h.

#include "compute/cpu/simd/winograd.h"

#include "compute/cpu/convolution/methods.h"

namespace dusknet::cpu {
namespace {

constexpr Index planes_for(Index m) {
    return (m + 2) * (m + 2);
}

/// Chooses the number of tiles in a band, so that its planes fit in the L2 cache. Weights that do
/// not fit there are fetched again for every band, and then bands must be larger to repay that.
Index band_tiles(const Correlation& correlation, Index m) {
    const Index cached_floats = l2_budget_floats() * 3 / 2;
    const Index channels = correlation.source.tensor.channels;
    const Index filters = correlation.target.tensor.channels;
    const Index in_tile = planes_for(m) * (channels + std::min(filters, tile_shape().panel_width));
    const bool weights_are_cached = planes_for(m) * channels * filters <= cached_floats;
    return std::clamp<Index>(cached_floats / in_tile, weights_are_cached ? 24 : 64, 128);
}

/// The layout [plane][row][column] of a set of planes. A transform touches the same place in every
/// plane, so the planes are an odd number of cache lines apart. With a power of two, all those
/// places would compete for one set of the cache.
struct PlaneLayout {
    Index m;
    Index rows;
    Index row_stride;

    Index plane_stride() const {
        return aligned(rows * row_stride) | aligned(1);
    }

    Index size() const {
        return planes_for(m) * plane_stride();
    }

    Planes at(float* data) const {
        return {data, plane_stride(), row_stride};
    }
};

/// Transforms some channels of a band's tiles, and writes a row for each tile to every plane.
void band_to_planes(const WindowGrid& tiles, PatchKind kind, const float* tensor, Range band,
                    Range channels, Planes planes) {
    for (Index line = band.begin; line < band.end; ++line) {
        to_planes(tiles.stride_x, kind, tensor + channels.begin,
                  line_patches(tiles, line, channels.size()), planes);
        planes.data += tiles.width * planes.row_stride;
    }
}

/// The planes of a band's inputs. Rows get a gap if their stride would cause cache conflicts.
PlaneLayout input_layout(const WindowGrid& tiles, Index m, Index max_band_lines) {
    constexpr Index aliasing_stride = 128;
    const Index channels = round_up(tiles.tensor.channels, tile_shape().lanes);
    const Index gap = channels % aliasing_stride == 0 ? aligned(1) : 0;
    return {m, max_band_lines * tiles.width, channels + gap};
}

/// Describes weights laid out [3][3][channel][filter] as a 3x3 patch for each channel, so that the
/// transforms can treat them like tiles. Each patch covers the first `columns` filters.
Patches weight_patches(Index channels, Index filters, Index columns) {
    return {.count = channels,
            .corner = 0,
            .step = filters,
            .stride = 0,
            .row_stride = 3 * channels * filters,
            .pixel_stride = channels * filters,
            .channels = columns,
            .rows = {0, 3},
            .columns = {0, 3}};
}

class WinogradCorrelator final : public Correlator {
public:
    WinogradCorrelator(const Correlation& correlation, Index batch, Index m)
        : Correlator(correlation, in_tiles(correlation.source, m, m + 2), m,
                     planes_for(m) * weight_rows(correlation), batch, band_tiles(correlation, m)),
          channels_(correlation.source.tensor.channels),
          inputs_(input_layout(grid_, m, partition_.max_band_lines())),
          outputs_{m, inputs_.rows, partition_.panels().front().width},
          in_float32_(correlation) {
        in_float32_.paired = false;
    }

private:
    /// The rows in a plane of weights: one for each channel, rounded up to an odd number so that
    /// the planes are not a large power of two apart.
    static Index weight_rows(const Correlation& correlation) {
        return correlation.stored(correlation.source.tensor.channels) | 1;
    }

    Index panel_size() const {
        return aligned(correlation_.depth() * outputs_.row_stride);
    }

    /// In bf16, a few channels' weights at a time are transformed to these planes, and then paired.
    PlaneLayout unpaired_weights() const {
        return {tile_, 8, outputs_.row_stride};
    }

    /// run() needs the input and output planes. pack() uses the same memory for one panel's weights
    /// before they are transformed.
    Index scratch_size() const override {
        return std::max(inputs_.size() + outputs_.size(), panel_size() + unpaired_weights().size());
    }

    void pack_weights(const ChannelPanel& panel, const float* weights, float* packed,
                      float* scratch) const override {
        pack_panel(in_float32_, panel, weights, scratch);
        const Planes planes{packed, weight_rows(correlation_) * panel.width, panel.width};
        Patches patches = weight_patches(channels_, panel.width, panel.width);
        if (!correlation_.paired) {
            to_planes(tile_, PatchKind::weights, scratch, patches, planes);
            return;
        }
        const PlaneLayout layout = unpaired_weights();
        const Planes unpaired = layout.at(scratch + panel_size());
        for (Index channel = 0; channel < channels_; channel += layout.rows) {
            patches.count = std::min(layout.rows, channels_ - channel);
            to_planes(tile_, PatchKind::weights, scratch + channel * panel.width, patches,
                      unpaired);
            for (Index plane = 0; plane < planes_for(tile_); ++plane) {
                pair_rows(patches.count, panel.width, unpaired.data + plane * unpaired.plane_stride,
                          unpaired.row_stride,
                          packed + plane * planes.plane_stride + channel / 2 * panel.width,
                          panel.width);
            }
        }
    }

    void prepare_band(const float* source, Range band, float* scratch) const override {
        band_to_planes(grid_, PatchKind::input, source, band, {0, channels_}, inputs_.at(scratch));
        for (Index plane = 0; correlation_.paired && plane < planes_for(tile_); ++plane) {
            float* rows = scratch + plane * inputs_.plane_stride();
            pair_columns(band.size() * grid_.width, channels_, rows, inputs_.row_stride, rows,
                         inputs_.row_stride);
        }
    }

    void compute(const BandPanel& piece) const override {
        const Planes outputs = outputs_.at(piece.scratch + inputs_.size());
        const Index plane_weights = weight_rows(correlation_) * piece.panel.width;
        Product product{.rows = piece.band.size() * grid_.width,
                        .columns = piece.panel.width,
                        .run_length = correlation_.stored(channels_),
                        .a_rows = {inputs_.row_stride},
                        .b_stride = piece.panel.width,
                        .c_rows = {outputs.row_stride},
                        .prefetch = &piece.prefetch,
                        .paired = correlation_.paired};
        const float* next_panel = piece.prefetch.weights.data;
        for (Index plane = 0; plane < planes_for(tile_); ++plane) {
            product.a = piece.scratch + plane * inputs_.plane_stride();
            product.b = piece.weights + plane * plane_weights;
            product.c.data = outputs.data + plane * outputs.plane_stride;
            const bool last = plane + 1 == planes_for(tile_);
            piece.prefetch.weights = {last ? next_panel : product.b + plane_weights,
                                      piece.weights_are_cached ? 0 : plane_weights};
            multiply_in_blocks(product);
        }
        write_pixels(piece, outputs);
    }

    void write_pixels(const BandPanel& piece, Planes outputs) const {
        const Range channels = piece.panel.channels;
        for (Index line = piece.band.begin; line < piece.band.end; ++line) {
            from_planes(tile_, PatchKind::output, outputs,
                        line_patches(target_grid_, line, channels.size()),
                        piece.target.at(channels.begin, channels.begin));
            outputs.data += grid_.width * outputs.row_stride;
        }
    }

    Index channels_;
    PlaneLayout inputs_;
    PlaneLayout outputs_;
    Correlation in_float32_;  // weights are transformed before they are rounded
};

/// In each plane, this computes dw = transpose(inputs) * dy, which sums over tiles. The sums stay
/// in planes for the whole batch, and are transformed back to 3x3 filters once, at the end.
class WinogradWeightGradient final : public WeightGradient {
public:
    WinogradWeightGradient(const Correlation& correlation, Index batch, Index m)
        : m_(m),
          paired_(correlation.paired),
          channels_(correlation.source.tensor.channels),
          filters_(correlation.target.tensor.channels),
          grid_(in_tiles(correlation.source, m, m + 2)),
          partition_(correlation, grid_, batch, band_tiles(correlation, m),
                     planes_for(m) * channels_ * filters_),
          dy_grid_(in_tiles(correlation.target, m, m)),
          inputs_(input_layout(grid_, m, partition_.max_band_lines())),
          gradients_{m, inputs_.rows, partition_.panels().front().width},
          sums_{m, channels_, gradients_.row_stride},
          line_parts_(partition_.line_parts(batch)) {}

    /// The workspace holds each worker's scratch memory, and then the planes of sums, laid out
    /// [share of the lines][panel].
    Index workspace_size() const override {
        return partition_.workers() * scratch_size() +
               line_parts_ * std::ssize(partition_.panels()) * sums_.size();
    }

    void run(const WeightGradientOperands& operands) const override {
        partition_.run(operands.batch, [&](const WorkerJob& job) {
            partition_.for_each_band(
                job, [&](Range band, Range next) { add_band(operands, job, band, next); });
        });
        // A narrow layer has one panel, so it is the channels that the threads share.
        const Index parts = partition_.line_parts(operands.batch);
        parallel_rows(channels_, parts * planes_for(m_) * filters_, [&](Range channels) {
            for (const ChannelPanel& panel : partition_.panels()) {
                write_weights(operands, panel, channels, parts);
            }
        });
    }

private:
    /// Adds up the parts' sums for some channels of a panel, as 3x3 filters.
    void write_weights(const WeightGradientOperands& operands, const ChannelPanel& panel,
                       Range channels, Index parts) const {
        Patches patches = weight_patches(channels_, filters_, panel.channels.size());
        patches.count = channels.size();
        float* dw = operands.dw + channels.begin * filters_ + panel.channels.begin;
        for (Index part = 0; part < parts; ++part) {
            Planes sums = sums_of(operands, part, panel);
            sums.data += channels.begin * sums.row_stride;
            const float beta = part > 0 || operands.accumulate ? 1 : 0;
            from_planes(m_, PatchKind::weights, sums, patches, {dw, 1, beta});
        }
    }

    Index scratch_size() const {
        return inputs_.size() + gradients_.size();
    }

    Planes sums_of(const WeightGradientOperands& operands, Index line_part,
                   const ChannelPanel& panel) const {
        const std::vector<ChannelPanel>& panels = partition_.panels();
        const Index number = line_part * std::ssize(panels) + (&panel - panels.data());
        return sums_.at(operands.workspace + partition_.workers() * scratch_size() +
                        number * sums_.size());
    }

    /// In bf16, pairs the rows of each plane in place.
    void pair_tiles(const Planes& planes, Index tiles, Index columns) const {
        for (Index plane = 0; paired_ && plane < planes_for(m_); ++plane) {
            float* rows = planes.data + plane * planes.plane_stride;
            pair_rows(tiles, columns, rows, planes.row_stride, rows, planes.row_stride);
        }
    }

    void add_band(const WeightGradientOperands& operands, const WorkerJob& job, Range band,
                  Range next) const {
        const Planes inputs = inputs_.at(operands.workspace + job.worker * scratch_size());
        const Planes gradients = gradients_.at(inputs.data + inputs_.size());
        Prefetch prefetch =
            begin_band(operands, grid_, dy_grid_, partition_.channels_of(job), band, next);
        band_to_planes(grid_, PatchKind::input, operands.x, band, {0, channels_}, inputs);
        const Index tiles = band.size() * grid_.width;
        pair_tiles(inputs, tiles, channels_);
        Product product{.rows = channels_,
                        .run_length = paired_ ? pairs_in(tiles) : tiles,
                        .a_rows = {1},
                        .a_step = inputs.row_stride,
                        .b_stride = gradients.row_stride,
                        .c_rows = {sums_.row_stride},
                        .prefetch = &prefetch,
                        .paired = paired_};
        const bool sums_fit_cache = job.panels.size() * sums_.size() <= l2_budget_floats();
        product.c.beta = band.begin == job.lines.begin ? 0 : 1;
        for (Index i = job.panels.begin; i < job.panels.end; ++i) {
            const ChannelPanel& panel = partition_.panels()[i];
            const Planes sums = sums_of(operands, job.line_part, panel);
            band_to_planes(dy_grid_, PatchKind::output, operands.dy, band, panel.channels,
                           gradients);
            pair_tiles(gradients, tiles, panel.width);
            product.columns = panel.width;
            for (Index plane = 0; plane < planes_for(m_); ++plane) {
                product.a = inputs.data + plane * inputs.plane_stride;
                product.b = gradients.data + plane * gradients.plane_stride;
                product.c.data = sums.data + plane * sums.plane_stride;
                prefetch.weights = {product.c.data + sums.plane_stride,
                                    sums_fit_cache ? 0 : sums.plane_stride};
                multiply(product);
            }
        }
    }

    Index m_;
    bool paired_;
    Index channels_;
    Index filters_;
    WindowGrid grid_;
    WorkPartition partition_;
    WindowGrid dy_grid_;
    PlaneLayout inputs_;
    PlaneLayout gradients_;
    PlaneLayout sums_;
    Index line_parts_;
};

}  // namespace

std::unique_ptr<Correlator> winograd_correlator(const Correlation& correlation, Index batch,
                                                Index m) {
    return std::make_unique<WinogradCorrelator>(correlation, batch, m);
}

std::unique_ptr<WeightGradient> winograd_weight_gradient(const Correlation& correlation,
                                                         Index batch, Index m) {
    return std::make_unique<WinogradWeightGradient>(correlation, batch, m);
}

}  // namespace dusknet::cpu

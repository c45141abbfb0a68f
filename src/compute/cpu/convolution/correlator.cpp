#include "compute/cpu/convolution/correlator.h"

#include "compute/cpu/channel_ops.h"

namespace dusknet::cpu {
namespace {

Destination destination_of(const CorrelatorOutput& output) {
    return {output.target, 1, output.accumulate ? 1.0F : 0.0F,
            fits_in_registers(output.epilogue) ? output.epilogue : RawEpilogue{}};
}

}  // namespace

Correlator::Correlator(const Correlation& correlation, const WindowGrid& grid, Index tile,
                       Index packed_depth, Index batch, Index band_cells)
    : correlation_(correlation),
      grid_(grid),
      target_grid_(tile == 1 ? correlation.target : in_tiles(correlation.target, tile, tile)),
      tile_(tile),
      packed_depth_(packed_depth),
      partition_(correlation, grid, batch, band_cells,
                 packed_depth * correlation.target.tensor.channels, most_tasks_per_thread),
      line_parts_(partition_.line_parts(batch)) {}

/// The workspace holds each worker's scratch memory, and then the sums for the batch statistics.
Index Correlator::workspace_size() const {
    return partition_.workers() * scratch_size() +
           ChannelSums::floats(line_parts_, correlation_.target.tensor.channels);
}

void Correlator::pack_weights(const ChannelPanel& panel, const float* weights, float* packed,
                              float* /*scratch*/) const {
    pack_panel(correlation_, panel, weights, packed);
}

void Correlator::pack(const float* weights, float* packed, float* workspace) const {
    partition_.for_each_panel([&](Index worker, const ChannelPanel& panel) {
        pack_weights(panel, weights, packed + panel.packed_column * packed_depth_,
                     workspace + worker * scratch_size());
    });
}

void Correlator::finish_panel(const BandPanel& piece, const RawEpilogue& epilogue) const {
    compute(piece);
    if (!fits_in_registers(epilogue)) {
        const Block written{pixels_under(target_grid_, piece.band), piece.panel.channels,
                            correlation_.target.tensor.channels};
        apply_epilogue(written, piece.target.data, epilogue, piece.target.data);
    }
}

void Correlator::run_lines(Range lines, const float* source, const float* packed,
                           const CorrelatorOutput& output, float* scratch) const {
    const Destination destination = destination_of(output);
    Prefetch nothing;
    while (lines.size() > 0) {
        const Range band = first_band(lines, grid_.height, partition_.max_band_lines());
        prepare_band(source, band, scratch);
        for (const ChannelPanel& panel : partition_.panels()) {
            finish_panel({band, panel, source, packed + panel.packed_column * packed_depth_, true,
                          nothing, destination, scratch},
                         output.epilogue);
        }
        lines.begin = band.end;
    }
}

void Correlator::run(Index batch, const float* source, const float* packed,
                     const CorrelatorOutput& output, std::span<float> workspace) const {
    const std::vector<ChannelPanel>& panels = partition_.panels();
    const Shape& target = correlation_.target.tensor;
    // The workers share out the whole workspace, which has the same size in every layer. So each
    // keeps to memory that is in its own core's cache.
    const Index sums_size =
        output.mean != nullptr ? ChannelSums::floats(line_parts_, target.channels) : 0;
    const Index scratch_stride =
        (std::ssize(workspace) - sums_size) / partition_.workers() / aligned(1) * aligned(1);
    const ChannelSums sums(workspace.data() + partition_.workers() * scratch_stride,
                           partition_.line_parts(batch), target.channels);
    const Destination destination = destination_of(output);
    partition_.run(batch, [&](const WorkerJob& job) {
        float* scratch = workspace.data() + job.worker * scratch_stride;
        const Range shared = job.share.panels;
        const bool weights_fit_cache =
            partition_.channels_of(job.share).size() * packed_depth_ <= l2_budget_floats();
        const Totals totals = output.mean != nullptr
                                  ? sums.start(job.line_part, partition_.channels_of(job))
                                  : Totals{};
        partition_.for_each_band(job, [&](Range band, Range next_band) {
            const Range fetched = job.panels.end == shared.end ? next_band : Range{};
            Prefetch prefetch{{},
                              {pixels_to_prefetch(grid_, source, fetched),
                               pixels_to_prefetch(target_grid_, output.epilogue.residual, fetched),
                               pixels_to_prefetch(target_grid_, output.target, fetched)}};
            if (!job.has_prepared(band)) {
                prepare_band(source, band, scratch);
            }
            const Range pixels = pixels_under(target_grid_, band);
            const bool cached = weights_fit_cache && band.begin > job.share.lines.begin;
            for (Index i = job.panels.begin; i < job.panels.end; ++i) {
                // While this panel runs, prefetch the next one's weights unless they are cached
                // already. After the last panel comes the first again, for the next band.
                const bool wraps = i + 1 == shared.end;
                const ChannelPanel& next = panels[wraps ? shared.begin : i + 1];
                const bool needed = wraps ? next_band.size() > 0 && !weights_fit_cache : !cached;
                prefetch.weights = {packed + next.packed_column * packed_depth_,
                                    needed ? next.width * packed_depth_ : 0};
                finish_panel(
                    {band, panels[i], source, packed + panels[i].packed_column * packed_depth_,
                     cached, prefetch, destination, scratch},
                    output.epilogue);
                if (output.mean != nullptr) {
                    add_powers({pixels, panels[i].channels, target.channels}, output.target,
                               totals);
                }
            }
        });
    });
    if (output.mean != nullptr) {
        sums.write_moments(batch * correlation_.images_per_sample * target.pixels(), output.mean,
                           output.variance);
    }
}

}  // namespace dusknet::cpu

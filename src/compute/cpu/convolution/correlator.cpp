#include "compute/cpu/convolution/correlator.h"

#include "compute/cpu/channel_ops.h"

namespace dusknet::cpu {

Correlator::Correlator(const Correlation& correlation, const WindowGrid& grid, Index tile,
                       Index packed_depth, Index batch, Index band_cells)
    : correlation_(correlation),
      grid_(grid),
      target_grid_(tile == 1 ? correlation.target : in_tiles(correlation.target, tile, tile)),
      tile_(tile),
      packed_depth_(packed_depth),
      partition_(correlation, grid, batch, band_cells,
                 packed_depth * correlation.target.tensor.channels) {}

/// The workspace holds each worker's scratch memory, and then the sums for the batch statistics.
Index Correlator::workspace_size() const {
    return partition_.workers() * scratch_size() +
           ChannelSums::floats(partition_.workers(), correlation_.target.tensor.channels);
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

void Correlator::run(Index batch, const float* source, const float* packed,
                     const CorrelatorOutput& output, float* workspace) const {
    const std::vector<ChannelPanel>& panels = partition_.panels();
    const Shape& target = correlation_.target.tensor;
    const ChannelSums sums(workspace + partition_.workers() * scratch_size(),
                           partition_.line_parts(batch), target.channels);
    const bool fused = fits_in_registers(output.epilogue);
    const Destination destination{output.target, 1, output.accumulate ? 1.0F : 0.0F,
                                  fused ? output.epilogue : RawEpilogue{}};
    partition_.run(batch, [&](const WorkerJob& job) {
        float* scratch = workspace + job.worker * scratch_size();
        const Range channels = partition_.channels_of(job);
        const bool weights_fit_cache = channels.size() * packed_depth_ <= l2_budget_floats;
        const Totals totals =
            output.mean != nullptr ? sums.start(job.line_part, channels) : Totals{};
        partition_.for_each_band(job, [&](Range band, Range next_band) {
            Prefetch prefetch{{},
                              {pixels_to_prefetch(grid_, source, next_band),
                               pixels_to_prefetch(target_grid_, output.target, next_band)}};
            const float* prepared = prepare_band(source, band, scratch);
            const Range pixels = pixels_under(target_grid_, band);
            const bool cached = weights_fit_cache && band.begin > job.lines.begin;
            for (Index i = job.panels.begin; i < job.panels.end; ++i) {
                // While this panel runs, prefetch the next one's weights unless they are cached
                // already. After the last panel comes the first again, for the next band.
                const bool wraps = i + 1 == job.panels.end;
                const ChannelPanel& next = panels[wraps ? job.panels.begin : i + 1];
                const bool needed = wraps ? next_band.size() > 0 && !weights_fit_cache : !cached;
                prefetch.weights = {packed + next.packed_column * packed_depth_,
                                    needed ? next.width * packed_depth_ : 0};
                compute({band, panels[i], prepared,
                         packed + panels[i].packed_column * packed_depth_, cached, prefetch,
                         destination, scratch});
                const Block written{pixels, panels[i].channels, target.channels};
                if (!fused) {
                    apply_epilogue(written, output.target, output.epilogue, output.target);
                }
                if (output.mean != nullptr) {
                    add_powers(written, output.target, totals);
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

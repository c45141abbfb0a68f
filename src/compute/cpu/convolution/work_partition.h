#pragma once

#include <vector>

#include "compute/cpu/convolution/bands.h"
#include "compute/cpu/threads.h"

namespace dusknet::cpu {

/// The target channels that one call of a micro-kernel computes. In GEMM's terms, their weights are
/// a panel of columns of B. A panel lies within one group, unless the layer is depthwise.
struct ChannelPanel {
    Range channels;
    Index source_channel;  // the first source channel that the panel reads
    Index width;           // the number of channels, rounded up to whole vectors
    Index packed_column;   // the sum of the widths of the panels before it
};

/// Copies a panel's weights from the layer's [y][x][channel][filter] to [tap][channel][width].
/// For the input gradient it swaps the roles of channels and filters.
void pack_panel(const Correlation& correlation, const ChannelPanel& panel, const float* weights,
                float* packed);

/// One thread's part of a correlation: the given panels on the given lines.
struct WorkerJob {
    Index worker;
    Index line_part;  // which share of the lines this is; other workers may have it too
    Range lines;
    Range panels;
};

/// Divides a correlation among the threads. The lines are cut into shares, and so are the panels,
/// and each worker gets one pair of shares. The division is fixed, so results repeat exactly.
class WorkPartition {
public:
    /// `grid` has the cells that the kernel steps through: output pixels, or Winograd's tiles. A
    /// band has at most `band_cells` of them, but at least one line. `weight_floats` is the size of
    /// the weights in the form that the kernel reads or writes.
    WorkPartition(const Correlation& correlation, const WindowGrid& grid, Index batch,
                  Index band_cells, Index weight_floats);

    const std::vector<ChannelPanel>& panels() const {
        return panels_;
    }

    /// The sum of all panels' widths.
    Index packed_columns() const {
        return panels_.back().packed_column + panels_.back().width;
    }

    Index workers() const {
        return line_parts_ * panel_parts_;
    }

    /// The number of shares that the lines of `batch` samples are cut into. None is empty, even in
    /// a batch smaller than the one that was planned for.
    Index line_parts(Index batch) const {
        return std::min(line_parts_, batch * lines_per_sample_);
    }

    Index max_band_lines() const {
        return max_band_lines_;
    }

    /// Calls work(job) for each worker, in parallel.
    template <class Work>
    void run(Index batch, const Work& work) const {
        const Index parts = line_parts(batch);
        run_workers(parts * panel_parts_, [&](Index worker) {
            const Index part = worker / panel_parts_;
            work(WorkerJob{worker, part, share(batch * lines_per_sample_, part, parts),
                           share(std::ssize(panels_), worker % panel_parts_, panel_parts_)});
        });
    }

    /// Calls work(worker, panel) for each panel, in parallel.
    template <class Work>
    void for_each_panel(const Work& work) const {
        const Index parts = std::min(workers(), std::ssize(panels_));
        run_workers(parts, [&](Index worker) {
            const Range mine = share(std::ssize(panels_), worker, parts);
            for (Index panel = mine.begin; panel < mine.end; ++panel) {
                work(worker, panels_[panel]);
            }
        });
    }

    /// Calls work(band, next) for each band of a job, in order. The last one's `next` is empty.
    template <class Work>
    void for_each_band(const WorkerJob& job, const Work& work) const {
        for (Range band = first_band(job.lines, height_, max_band_lines_); band.size() > 0;) {
            const Range next = first_band({band.end, job.lines.end}, height_, max_band_lines_);
            work(band, next);
            band = next;
        }
    }

    /// The target channels of a job's panels.
    Range channels_of(const WorkerJob& job) const {
        return {panels_[job.panels.begin].channels.begin, panels_[job.panels.end - 1].channels.end};
    }

private:
    std::vector<ChannelPanel> panels_;
    Index height_;
    Index lines_per_sample_;
    Index line_parts_ = 1;
    Index panel_parts_ = 1;
    Index max_band_lines_ = 1;
};

}  // namespace dusknet::cpu

#pragma once

#include <vector>

#include "compute/cpu/convolution/bands.h"
#include "compute/cpu/threads.h"

namespace dusknet::cpu {

/// The target channels that one call of a micro-kernel computes.
struct ChannelPanel {
    Range channels;
    Index source_channel;  // the first that they read
    Index width;           // their count, padded to whole vectors
    Index packed_column;   // the sum of the widths before
};

/// Copies a panel's weights out of the layer's, as [taps][group_channels][width].
void pack_panel(const Correlation& correlation, const ChannelPanel& panel, const float* weights,
                float* packed);

/// One worker's part of a correlation.
struct WorkerJob {
    Index worker;
    Index line_part;  // workers with the same lines have the same number here
    Range lines;
    Range panels;
};

/// Divides a correlation among the threads, by lines and by panels.
class WorkPartition {
public:
    /// `grid` is the grid that the kernel steps through, and `band_cells` the most cells that it
    /// wants in a band. `weight_floats` is the size of the weights as it reads or writes them.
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

    /// How many workers share the lines of `batch` samples. Each gets at least one.
    Index line_parts(Index batch) const {
        return std::min(line_parts_, batch * lines_per_sample_);
    }

    Index max_band_lines() const {
        return max_band_lines_;
    }

    /// Calls work(job) for each worker.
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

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

/// Some panels on some lines.
struct WorkArea {
    Range lines;
    Range panels;
};

/// One task of a correlation.
struct WorkerJob : WorkArea {
    Index worker;        // whose scratch memory to use
    Index line_part;     // which part of the lines this is; other tasks may have it too
    WorkArea share;      // all that this thread will do, if it neither steals nor is robbed
    bool repeats_lines;  // whether the last task to use the scratch memory had the same lines

    /// Whether that task has left there what it prepared for this band.
    bool has_prepared(Range band) const {
        return repeats_lines && band.size() == lines.size();
    }
};

/// Divides a correlation among the threads. The lines are cut into shares, and so are the panels,
/// and each worker gets one pair of shares. That is cut again into tasks, which other workers may
/// steal. The tasks are fixed, so results repeat exactly.
class WorkPartition {
public:
    /// `grid` has the cells that the kernel steps through: output pixels, or Winograd's tiles. A
    /// band has at most `band_cells` of them, but at least one line. `weight_floats` is the size of
    /// the weights in the form that the kernel reads or writes.
    WorkPartition(const Correlation& correlation, const WindowGrid& grid, Index batch,
                  Index band_cells, Index weight_floats, Index most_tasks_per_worker = 1);

    const std::vector<ChannelPanel>& panels() const {
        return panels_;
    }

    /// The sum of all panels' widths.
    Index packed_columns() const {
        return panels_.back().packed_column + panels_.back().width;
    }

    Index workers() const {
        return line_shares_ * panel_shares_;
    }

    /// The number of parts that the lines of `batch` samples are cut into. With one task for each
    /// worker none is empty, even in a batch smaller than the one that was planned for.
    Index line_parts(Index batch) const {
        return line_shares(batch) * line_cuts_;
    }

    Index max_band_lines() const {
        return max_band_lines_;
    }

    /// Calls work(job) for each task, in parallel.
    template <class Work>
    void run(Index batch, const Work& work) const {
        const Index busy = line_shares(batch) * panel_shares_;
        run_tasks(busy * line_cuts_ * panel_cuts_, busy,
                  [&](const Task& task) { work(job_of(task, batch)); });
    }

    /// Calls work(worker, panel) for each panel, in parallel.
    template <class Work>
    void for_each_panel(const Work& work) const {
        const Index parts = std::min<Index>(workers(), std::ssize(panels_));
        run_workers(parts, [&](Index worker) {
            const Range mine = share(std::ssize(panels_), worker, parts);
            for (Index panel = mine.begin; panel < mine.end; ++panel) {
                work(worker, panels_[panel]);
            }
        });
    }

    /// Calls work(band, next) for each band of a job, in order. `next` is the band that the thread
    /// will probably take after it, and is empty at the end of its share.
    template <class Work>
    void for_each_band(const WorkerJob& job, const Work& work) const {
        for (Range band = first_band(job.lines, height_, max_band_lines_); band.size() > 0;) {
            const Range next = first_band({band.end, job.lines.end}, height_, max_band_lines_);
            work(band, next.size() > 0
                           ? next
                           : first_band({band.end, job.share.lines.end}, height_, max_band_lines_));
            band = next;
        }
    }

    /// The target channels of a job's panels.
    Range channels_of(const WorkArea& job) const {
        return {panels_[job.panels.begin].channels.begin, panels_[job.panels.end - 1].channels.end};
    }

private:
    Index line_shares(Index batch) const {
        return std::min(line_shares_, batch * lines_per_sample_);
    }

    void cut_shares(Index lines, Index tasks);
    WorkerJob job_of(const Task& task, Index batch) const;

    std::vector<ChannelPanel> panels_;
    Index height_;
    Index lines_per_sample_;
    Index line_shares_ = 1;
    Index panel_shares_ = 1;
    Index line_cuts_ = 1;  // a worker's tasks are line_cuts_ x panel_cuts_
    Index panel_cuts_ = 1;
    Index max_band_lines_ = 1;
};

}  // namespace dusknet::cpu

#include "compute/cpu/convolution/work_partition.h"

#include "compute/cpu/simd/packing.h"
#include "compute/cpu/simd/product.h"

namespace dusknet::cpu {
namespace {

/// Cuts each group's target channels into panels of about equal width. The float depthwise kernel
/// takes all channels at once, so it gets a single panel.
std::vector<ChannelPanel> split_into_panels(const Correlation& correlation) {
    const TileShape tile = tile_shape();
    const Index channels = correlation.target.tensor.channels;
    if (correlation.is_depthwise() && !correlation.panel_width) {
        return {{{0, channels}, 0, round_up(channels, tile.lanes), 0}};
    }
    const Index groups = correlation.is_depthwise() ? 1 : correlation.groups;
    const Index in_group = channels / groups;
    const Index max_width = correlation.panel_width.value_or(
        round_up(even_piece(in_group, tile.panel_width), tile.lanes));
    std::vector<ChannelPanel> panels;
    Index packed_column = 0;
    for (Index group = 0; group < groups; ++group) {
        const Index end = (group + 1) * in_group;
        for (Index first = group * in_group; first < end; first += max_width) {
            const Range mine{first, std::min(first + max_width, end)};
            const Index width = round_up(mine.size(), tile.lanes);
            panels.push_back({mine, group * correlation.group_channels(), width, packed_column});
            packed_column += width;
        }
    }
    return panels;
}

}  // namespace

void pack_panel(const Correlation& correlation, const ChannelPanel& panel, const float* weights,
                float* packed) {
    const Index rows = correlation.group_channels();
    const Index source_channels = correlation.source.tensor.channels;
    const Index target_channels = correlation.target.tensor.channels;
    const Index columns = panel.channels.size();
    for (const Tap& tap : correlation.taps) {
        const float* cell = weights + tap.weight_position * rows * target_channels;
        if (correlation.backward && !correlation.is_depthwise()) {
            const Index in_group = panel.channels.begin % (target_channels / correlation.groups);
            (correlation.paired ? pair_transposed : pack_transposed)(
                rows, columns, cell + in_group * source_channels + panel.source_channel,
                source_channels, packed, panel.width);
        } else {
            (correlation.paired ? pair_rows : pack_rows)(rows, columns, cell + panel.channels.begin,
                                                         target_channels, packed, panel.width);
        }
        packed += correlation.stored(rows) * panel.width;
    }
}

/// Cutting the lines makes every worker read all the weights, and cutting the panels makes every
/// worker read all the inputs. This tries each mix of the two, and keeps the one in which the
/// busiest worker has the least to compute and fetch. Times are counted in multiply-adds.
WorkPartition::WorkPartition(const Correlation& correlation, const WindowGrid& grid, Index batch,
                             Index band_cells, Index weight_floats, Index most_tasks_per_worker)
    : panels_(split_into_panels(correlation)),
      height_(grid.height),
      lines_per_sample_(grid.height * correlation.images_per_sample) {
    constexpr double products_per_fetch = 8;      // the time to fetch one float
    constexpr double products_per_exchange = 20;  // and to take one from another core
    constexpr double products_worth_a_thread = 1 << 17;
    const Index lines = batch * lines_per_sample_;
    const auto images = static_cast<double>(batch * correlation.images_per_sample);
    const double inputs = images * static_cast<double>(grid.tensor.size());
    const double outputs = images * static_cast<double>(correlation.target.tensor.size());
    const double weights = static_cast<double>(std::max(weight_floats, packed_columns()));
    const double products = weights * static_cast<double>(lines * grid.width);
    const auto greatest_share = [](Index total, Index parts) {
        return static_cast<double>(divide_up(total, parts)) / static_cast<double>(total);
    };
    // Start from a single worker, which is credited with the cost of waking the others.
    double best_time = products + (inputs + weights) * products_per_fetch - products_worth_a_thread;
    for (Index parts = 1; parts <= std::min<Index>(thread_count(), std::ssize(panels_)); ++parts) {
        const Index line_parts = std::min(thread_count() / parts, lines);
        const double of_lines = greatest_share(lines, line_parts);
        const double of_panels = greatest_share(std::ssize(panels_), parts);
        // The layers before and after usually cut the lines, so cutting the panels moves tensors
        // from core to core.
        const double exchanged = (inputs + outputs * of_panels) * of_lines * (1 - of_panels);
        const double time = products * of_lines * of_panels +
                            (inputs * of_lines + weights * of_panels) * products_per_fetch +
                            exchanged * products_per_exchange;
        if (time < best_time) {
            best_time = time;
            line_shares_ = line_parts;
            panel_shares_ = parts;
        }
    }
    max_band_lines_ = std::clamp<Index>(band_cells / grid.width, 1, divide_up(lines, line_shares_));
    if (workers() > 1) {
        // A stolen task takes its data to another core, which costs a short one more than it saves.
        constexpr double products_worth_a_task = 1 << 21;
        const auto tasks = static_cast<Index>(products / products_worth_a_task) / workers();
        cut_shares(divide_up(lines, line_shares_),
                   std::clamp<Index>(tasks, 1, most_tasks_per_worker));
    }
}

/// Cuts a share of so many lines into up to `tasks` tasks: between bands if it has enough of them,
/// and otherwise between panels too.
void WorkPartition::cut_shares(Index lines, Index tasks) {
    const Index band =
        max_band_lines_ < height_ ? max_band_lines_ : max_band_lines_ / height_ * height_;
    const Index bands = divide_up(lines, band);
    line_cuts_ = divide_up(bands, divide_up(bands, tasks));
    panel_cuts_ = std::min(tasks / line_cuts_, std::ssize(panels_) / panel_shares_);
}

WorkerJob WorkPartition::job_of(const Task& task, Index batch) const {
    const Index worker = task.index / (line_cuts_ * panel_cuts_);
    const Index line_cut = task.index / panel_cuts_ % line_cuts_;
    const Index line_share = worker / panel_shares_;
    const Range lines = share(batch * lines_per_sample_, line_share, line_shares(batch));
    const Range panels = share(std::ssize(panels_), worker % panel_shares_, panel_shares_);

    // Where a band has whole images, a cut within an image would make two small bands.
    const Index unit = max_band_lines_ >= height_ ? height_ : 1;
    const auto start_of = [&](Index cut) {
        const Index line = lines.begin + lines.size() * cut / line_cuts_;
        return cut == line_cuts_ ? lines.end : std::max(line / unit * unit, lines.begin);
    };
    const Range mine = share(panels.size(), task.index % panel_cuts_, panel_cuts_);
    return {{{start_of(line_cut), start_of(line_cut + 1)},
             {panels.begin + mine.begin, panels.begin + mine.end}},
            task.thread,
            line_share * line_cuts_ + line_cut,
            {lines, panels},
            task.previous != Task::none && task.previous / panel_cuts_ == task.index / panel_cuts_};
}

}  // namespace dusknet::cpu

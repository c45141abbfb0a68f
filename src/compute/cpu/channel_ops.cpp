#include "compute/cpu/channel_ops.h"

#include "compute/cpu/threads.h"

namespace dusknet::cpu {
namespace {

/// Calls add(block, totals) on each worker's share of the rows.
template <class Add>
ChannelSums sum_rows(Index rows, Index channels, float* workspace, const Add& add) {
    const Index workers = workers_for_rows(rows, channels);
    const ChannelSums sums(workspace, workers, channels);
    run_workers(workers, [&](Index worker) {
        const Block block{share(rows, worker, workers), {0, channels}, channels};
        add(block, sums.start(worker, block.columns));
    });
    return sums;
}

}  // namespace

Totals ChannelSums::of_part(Index part) const {
    double* first = sums_ + part * 2 * aligned(channels_);
    return {first, first + aligned(channels_)};
}

Totals ChannelSums::start(Index part, Range columns) const {
    const Totals totals = of_part(part);
    std::fill_n(totals.first + columns.begin, columns.size(), 0.0);
    std::fill_n(totals.second + columns.begin, columns.size(), 0.0);
    return totals;
}

Totals ChannelSums::combine() const {
    const Totals all = of_part(0);
    parallel_rows(channels_, parts_ - 1, [&](Range channels) {
        for (Index part = 1; part < parts_; ++part) {
            const Totals more = of_part(part);
            for (Index c = channels.begin; c < channels.end; ++c) {
                all.first[c] += more.first[c];
                all.second[c] += more.second[c];
            }
        }
    });
    return all;
}

void ChannelSums::write_totals(float* totals) const {
    const Totals all = combine();
    for (Index c = 0; c < channels_; ++c) {
        totals[c] = static_cast<float>(all.first[c]);
        totals[channels_ + c] = static_cast<float>(all.second[c]);
    }
}

void ChannelSums::write_moments(Index rows, float* mean, float* variance) const {
    const Totals all = combine();
    const double share = 1 / static_cast<double>(rows);
    for (Index c = 0; c < channels_; ++c) {
        const double average = all.first[c] * share;
        mean[c] = static_cast<float>(average);
        variance[c] = static_cast<float>(std::max(all.second[c] * share - average * average, 0.0));
    }
}

void measure_moments(Index rows, Index channels, const float* x, float* mean, float* variance,
                     float* workspace) {
    const auto add = [&](const Block& block, Totals totals) {
        add_powers(block, x, totals);
    };
    sum_rows(rows, channels, workspace, add).write_moments(rows, mean, variance);
}

void epilogue_backward(Index rows, Index channels, const RawEpilogueBackward& op, float* sums,
                       float* workspace) {
    const auto add = [&](const Block& block, Totals totals) {
        epilogue_backward(block, op, totals);
    };
    sum_rows(rows, channels, workspace, add).write_totals(sums);
}

void layer_norm_backward(Index rows, const RawLayerNormBackward& op, float* sums,
                         float* workspace) {
    const auto add = [&](const Block& block, Totals totals) {
        back_through_rows(block.rows, op, totals);
    };
    sum_rows(rows, op.channels, workspace, add).write_totals(sums);
}

}  // namespace dusknet::cpu

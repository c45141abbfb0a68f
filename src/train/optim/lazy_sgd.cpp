#include "train/optim/lazy_sgd.h"

#include <array>
#include <numeric>
#include <utility>

#include "compute/cpu/simd/update.h"
#include "compute/cpu/threads.h"

namespace dusknet {
namespace {

/// Each step extends every drift, so they are not kept for longer than this.
constexpr Index most_steps_unsettled = 1024;

/// The rows lie too far apart for the CPU to foresee the next.
void prefetch_row(const float* all, Index width, const std::vector<SparseIndex>& rows, Index now) {
    constexpr Index rows_ahead = 8;
    if (now + rows_ahead < std::ssize(rows)) {
        for (Index j = 0; j < width; j += aligned(1)) {
            __builtin_prefetch(all + rows[now + rows_ahead] * width + j, 0, 2);
        }
    }
}

}  // namespace

LazySgd::LazySgd(const Rows& rows, const UpdateRule& rule)
    : backlog{std::vector<Drift>(1), std::vector<Index>(rows.count)},
      rows_(rows),
      rule_(rule),
      is_listed_(rows.count) {
    backlog.drift_since.reserve(most_steps_unsettled + 1);
    listed_.reserve(rows.count);
}

void LazySgd::begin_step(const SparseView& batch) {
    for (Index i = 0; i < batch.rows; ++i) {
        const SparseRow features = batch.row(i);
        std::for_each_n(features.columns, features.size,
                        [&](SparseIndex row) { is_listed_[row] = true; });
    }
    // In rising order, each thread gets about the rows that it will add gradients to.
    listed_.clear();
    for (SparseIndex row = 0; row < rows_.count; ++row) {
        if (is_listed_[row]) {
            listed_.push_back(row);
        }
    }
    std::fill(is_listed_.begin(), is_listed_.end(), false);
    catch_up(listed_);
}

void LazySgd::catch_up(const std::vector<SparseIndex>& rows) {
    float* all_values = rows_.values.modify();
    float* all_velocities = rows_.velocities.modify();
    const Index width = rows_.width;
    cpu::parallel_rows(std::ssize(rows), width, [&](Range mine) {
        for (Index i = mine.begin; i < mine.end; ++i) {
            prefetch_row(all_values, width, rows, i);
            prefetch_row(all_velocities, width, rows, i);
            const Drift& drift =
                backlog.drift_since[std::exchange(backlog.current_at[rows[i]], now())];
            const std::array factors{static_cast<float>(drift.value_from_value),
                                     static_cast<float>(drift.value_from_velocity),
                                     static_cast<float>(drift.velocity_from_value),
                                     static_cast<float>(drift.velocity_from_velocity)};
            float* values = all_values + rows[i] * width;
            float* velocities = all_velocities + rows[i] * width;
            for (Index j = 0; j < width; ++j) {
                const float value = values[j];
                values[j] = factors[0] * value + factors[1] * velocities[j];
                velocities[j] = factors[2] * value + factors[3] * velocities[j];
            }
        }
    });
}

void LazySgd::end_step(const StepRates& rates) {
    const float rate = rates.learning_rate * rule_.tuning.rate_factor;
    for (Drift& drift : backlog.drift_since) {
        drift.velocity_from_value =
            rule_.momentum * drift.velocity_from_value + rule_.decay * drift.value_from_value;
        drift.velocity_from_velocity =
            rule_.momentum * drift.velocity_from_velocity + rule_.decay * drift.value_from_velocity;
        drift.value_from_value -= rate * drift.velocity_from_value;
        drift.value_from_velocity -= rate * drift.velocity_from_velocity;
    }
    backlog.drift_since.emplace_back();

    float* values = rows_.values.modify();
    float* velocities = rows_.velocities.modify();
    float* gradients = rows_.gradients.modify();
    const Index width = rows_.width;
    cpu::parallel_rows(std::ssize(listed_), width, [&](Range mine) {
        for (Index i = mine.begin; i < mine.end; ++i) {
            for (const float* all : {values, velocities, gradients}) {
                prefetch_row(all, width, listed_, i);
            }
            const Index at = listed_[i] * width;
            cpu::apply_update({at, at + width}, rule_, rates,
                              {gradients, velocities, nullptr, values});
            std::fill_n(gradients + at, width, 0.0F);
            backlog.current_at[listed_[i]] = now();
        }
    });
    if (now() >= most_steps_unsettled) {
        settle();
    }
}

void LazySgd::settle() {
    if (now() == 0) {
        return;
    }
    listed_.resize(rows_.count);
    std::iota(listed_.begin(), listed_.end(), 0);
    catch_up(listed_);
    backlog.drift_since.assign(1, Drift{});
    std::fill(backlog.current_at.begin(), backlog.current_at.end(), 0);
}

}  // namespace dusknet

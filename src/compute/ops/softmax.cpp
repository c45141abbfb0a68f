#include "compute/ops/softmax.h"

#include <cfloat>
#include <cmath>

#include "compute/cpu/simd/softmax_rows.h"
#include "compute/launch/kernel.h"

namespace dusknet {
namespace {

/// Finds the values of a SoftmaxShape's slices, which are numbered through the whole batch.
struct SliceLayout {
    Divisor groups;
    Divisor pixels;
    Index channels;
    Index length;
    float temperature;

    explicit SliceLayout(const SoftmaxShape& of)
        : groups(of.groups),
          pixels(of.shape.pixels()),
          channels(of.shape.channels),
          length(of.length()),
          temperature(of.temperature) {}

    constexpr Index sample_of(Index slice) const {
        return groups.divide(slice).quotient;
    }

    /// The number of value `i` of a slice within its sample, in the order of files.
    constexpr Index output_of(Index slice, Index i) const {
        return groups.divide(slice).remainder * length + i;
    }

    /// Where that value is in memory.
    constexpr Index position(Index slice, Index i) const {
        const auto [channel, pixel] = pixels.divide(output_of(slice, i));
        return (sample_of(slice) * pixels.value() + pixel) * channels + channel;
    }
};

/// The sum of exp(x), kept as exp(greatest) * sum so that it cannot overflow.
struct ExponentialSum {
    float greatest = -FLT_MAX;
    float sum = 0;

    DUSKNET_PORTABLE static ExponentialSum combine(ExponentialSum a, ExponentialSum b) {
        if (a.greatest >= b.greatest) {
            return {a.greatest, a.sum + b.sum * std::exp(b.greatest - a.greatest)};
        }
        return {b.greatest, b.sum + a.sum * std::exp(a.greatest - b.greatest)};
    }
};

/// Stores two floats for each slice: its greatest value and the logarithm of the sum.
struct Normalizer {
    using Value = ExponentialSum;
    SliceLayout shape;
    const float* x;
    float* terms;

    DUSKNET_PORTABLE Value term(Index slice, Index i) const {
        return {x[shape.position(slice, i)] / shape.temperature, 1};
    }

    DUSKNET_PORTABLE void finish(Index slice, Value total) const {
        terms[2 * slice] = total.greatest;
        terms[2 * slice + 1] = std::log(total.sum);
    }

    DUSKNET_PORTABLE float log_probability(Index slice, Index at) const {
        return (x[at] / shape.temperature - terms[2 * slice]) - terms[2 * slice + 1];
    }
};

struct Probabilities {
    Normalizer normalizer;
    float* y;

    DUSKNET_PORTABLE void operator()(Index slice, Index i) const {
        const Index at = normalizer.shape.position(slice, i);
        y[at] = std::exp(normalizer.log_probability(slice, at));
    }
};

/// Reads the targets with their classes' weights. As a reduction, it sums those of each slice.
struct WeightedTargets {
    using Value = Sum;
    SliceLayout shape;
    const float* targets;
    bool are_class_ids;
    const float* class_weights;  // may be null
    float* sums;

    DUSKNET_PORTABLE Sum term(Index slice, Index i) const {
        const Index output = shape.output_of(slice, i);
        const float weight = class_weights != nullptr ? class_weights[output] : 1;
        if (are_class_ids) {
            return {static_cast<Index>(targets[shape.sample_of(slice)]) == output ? weight : 0};
        }
        return {weight * targets[shape.position(slice, i)]};
    }

    DUSKNET_PORTABLE void finish(Index slice, Sum total) const {
        sums[slice] = total.value;
    }

    DUSKNET_PORTABLE float sum_of(Index slice) const {
        return class_weights != nullptr ? sums[slice] : 1;
    }
};

struct CrossEntropy {
    using Value = Sum;
    Normalizer normalizer;
    WeightedTargets targets;
    float* losses;
    float scale;
    float* dx;
    bool accumulate;

    DUSKNET_PORTABLE Sum term(Index slice, Index i) const {
        const Index at = normalizer.shape.position(slice, i);
        const float log_probability = normalizer.log_probability(slice, at);
        const float target = targets.term(slice, i).value;
        if (dx != nullptr) {
            const float slope = targets.sum_of(slice) * std::exp(log_probability) - target;
            add_or_set(dx[at], scale * slope, accumulate);
        }
        return {-target * log_probability};
    }

    DUSKNET_PORTABLE void finish(Index slice, Sum total) const {
        losses[slice] = total.value;
    }
};

struct MeanGradient {
    using Value = Sum;
    SliceLayout shape;
    const float* y;
    const float* dy;
    float* means;

    DUSKNET_PORTABLE Sum term(Index slice, Index i) const {
        const Index at = shape.position(slice, i);
        return {y[at] * dy[at]};
    }

    DUSKNET_PORTABLE void finish(Index slice, Sum total) const {
        means[slice] = total.value;
    }
};

struct SoftmaxBackward {
    MeanGradient mean;
    float* dx;
    bool accumulate;

    DUSKNET_PORTABLE void operator()(Index slice, Index i) const {
        const Index at = mean.shape.position(slice, i);
        const float gradient = mean.y[at] * (mean.dy[at] - mean.means[slice]);
        add_or_set(dx[at], gradient / mean.shape.temperature, accumulate);
    }
};

Normalizer normalize(const SoftmaxShape& shape, Index batch, Span x, Span workspace) {
    const Normalizer normalizer{SliceLayout(shape), x.read(), workspace.overwrite()};
    reduce_rows(x.device(), batch * shape.groups, shape.length(), normalizer);
    return normalizer;
}

}  // namespace

void softmax(const SoftmaxShape& shape, Index batch, Span x, Span y, Span workspace) {
    if (shape.is_of_tokens && y.device().gpu() == nullptr) {
        const cpu::SoftmaxRows rows{shape.length(), shape.temperature, x.read()};
        float* probabilities = y.overwrite();
        cpu::parallel_rows(batch, rows.classes,
                           [&](Range mine) { cpu::softmax_of_rows(rows, mine, probabilities); });
        return;
    }
    for_each_cell(y.device(), batch * shape.groups, shape.length(),
                  Probabilities{normalize(shape, batch, x, workspace), y.overwrite()});
}

void softmax_backward(const SoftmaxShape& shape, Index batch, Span y, Span dy,
                      const GradientTarget& dx, Span workspace) {
    const MeanGradient mean{SliceLayout(shape), y.read(), dy.read(), workspace.overwrite()};
    reduce_rows(y.device(), batch * shape.groups, shape.length(), mean);
    for_each_cell(y.device(), batch * shape.groups, shape.length(),
                  SoftmaxBackward{mean, dx.open(), dx.accumulate});
}

void cross_entropy(const SoftmaxShape& shape, Index batch, Span x, const SoftmaxTargets& targets,
                   Span losses, float scale, const GradientTarget& dx, Span workspace) {
    if (shape.is_of_tokens && x.device().gpu() == nullptr && targets.are_class_ids &&
        !targets.class_weights) {
        const cpu::SoftmaxRows rows{shape.length(), shape.temperature, x.read()};
        const cpu::RowLosses results{targets.values.read(), losses.overwrite(), scale, dx.open(),
                                     dx.accumulate};
        cpu::parallel_rows(batch, rows.classes,
                           [&](Range mine) { cpu::cross_entropy_of_rows(rows, mine, results); });
        return;
    }
    const Index slices = batch * shape.groups;
    const Normalizer normalizer = normalize(shape, batch, x, workspace);
    const WeightedTargets weighted{normalizer.shape, targets.values.read(), targets.are_class_ids,
                                   targets.class_weights.read(), normalizer.terms + 2 * slices};
    if (targets.class_weights) {
        reduce_rows(x.device(), slices, shape.length(), weighted);
    }
    reduce_rows(
        x.device(), slices, shape.length(),
        CrossEntropy{normalizer, weighted, losses.overwrite(), scale, dx.open(), dx.accumulate});
}

}  // namespace dusknet

#include "compute/cpu/convolution/weight_gradient.h"

#include "compute/cpu/channel_ops.h"

namespace dusknet::cpu {

Prefetch WeightGradient::begin_band(const WeightGradientOperands& operands, const WindowGrid& x,
                                    const WindowGrid& dy, Range channels, Range band, Range next) {
    const CentreGradient* unfinished = operands.unfinished;
    if (unfinished != nullptr) {
        centre_gradient({pixels_under(dy, band), channels, dy.tensor.channels}, *unfinished);
    }
    return {{},
            {pixels_to_prefetch(dy, operands.dy, next),
             pixels_to_prefetch(dy, unfinished != nullptr ? unfinished->x : nullptr, next),
             pixels_to_prefetch(x, operands.x, next)}};
}

SummedWeightGradient::SummedWeightGradient(const Correlation& correlation, Index batch,
                                           Index band_cells)
    : correlation_(correlation),
      filters_(correlation.target.tensor.channels),
      partition_(correlation, correlation.source, batch, band_cells,
                 correlation.depth() * filters_),
      line_parts_(partition_.line_parts(batch)) {}

/// The workspace holds each worker's scratch memory, and then a gradient for each share of the
/// lines but the first, which writes to dw itself.
Index SummedWeightGradient::workspace_size() const {
    return partition_.workers() * scratch_size() + (line_parts_ - 1) * gradient_stride();
}

void SummedWeightGradient::run(const WeightGradientOperands& operands) const {
    const auto gradient_of = [&](Index part) {
        return part == 0 ? operands.dw
                         : operands.workspace + partition_.workers() * scratch_size() +
                               (part - 1) * gradient_stride();
    };
    partition_.run(operands.batch, [&](const WorkerJob& job) {
        Destination dw{gradient_of(job.line_part)};
        dw.beta = job.line_part == 0 && operands.accumulate ? 1 : 0;
        partition_.for_each_band(job, [&](Range band, Range next) {
            Prefetch prefetch = begin_band(operands, correlation_.source, correlation_.target,
                                           partition_.channels_of(job), band, next);
            add_band(operands, job, band, dw, prefetch,
                     operands.workspace + job.worker * scratch_size());
            dw.beta = 1;
        });
    });
    const Index parts = partition_.line_parts(operands.batch);
    parallel_rows(correlation_.depth(), filters_ * (parts - 1), [&](Range rows) {
        // An epilogue with only a residual is an addition, here dw += gradient_of(part).
        for (Index part = 1; part < parts; ++part) {
            apply_epilogue({rows, {0, filters_}, filters_}, operands.dw,
                           {.residual = gradient_of(part)}, operands.dw);
        }
    });
}

}  // namespace dusknet::cpu

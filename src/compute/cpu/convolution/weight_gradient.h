#pragma once

#include "compute/cpu/convolution/work_partition.h"

namespace dusknet::cpu {

struct WeightGradientOperands {
    Index batch;
    const float* x;
    const float* dy;
    float* dw;
    bool accumulate;
    float* workspace;
    const CentreGradient* unfinished;  // if given, still to be applied to dy
};

/// The gradient of a forward Correlation's weights.
class WeightGradient {
public:
    virtual ~WeightGradient() = default;
    virtual Index workspace_size() const = 0;
    virtual void run(const WeightGradientOperands& operands) const = 0;

protected:
    /// Gets a job's band of dy ready, and returns what to fetch for the next. `x` and `dy` sweep
    /// the two tensors with the job's grid.
    static Prefetch begin_band(const WeightGradientOperands& operands, const WindowGrid& x,
                               const WindowGrid& dy, Range channels, Range band, Range next);
};

/// For kernels that add each band straight into a gradient. Workers that share the lines each have
/// a gradient of their own, and those are then added in order.
class SummedWeightGradient : public WeightGradient {
public:
    Index workspace_size() const final;
    void run(const WeightGradientOperands& operands) const final;

protected:
    SummedWeightGradient(const Correlation& correlation, Index batch, Index band_cells);

    /// In floats, for one worker.
    virtual Index scratch_size() const {
        return 0;
    }

    virtual void add_band(const WeightGradientOperands& operands, const WorkerJob& job, Range band,
                          const Destination& dw, Prefetch& prefetch, float* scratch) const = 0;

    Correlation correlation_;
    Index filters_;
    WorkPartition partition_;

private:
    Index gradient_stride() const {
        return aligned(correlation_.depth() * filters_);
    }

    Index line_parts_;
};

}  // namespace dusknet::cpu

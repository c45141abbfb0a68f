#pragma once

#include "compute/cpu/convolution/work_partition.h"

namespace dusknet::cpu {

/// `dw` is laid out like the layer's weights. With `accumulate` it is added to, and otherwise
/// replaced.
struct WeightGradientOperands {
    Index batch;
    const float* x;
    const float* dy;
    float* dw;
    bool accumulate;
    float* workspace;

    /// If given, the last step of batch normalization's backward pass has not been applied to dy.
    /// It is applied in place to each band, just before that band is read.
    const CentreGradient* unfinished;
};

/// Computes the gradient of a layer's weights from its input x and its output's gradient dy.
class WeightGradient {
public:
    virtual ~WeightGradient() = default;
    virtual Index workspace_size() const = 0;
    virtual void run(const WeightGradientOperands& operands) const = 0;

protected:
    /// Applies `operands.unfinished` to these channels of one band of dy, and returns the memory to
    /// prefetch for the band `next`. `x` and `dy` are the kernel's grid on each of the two tensors.
    static Prefetch begin_band(const WeightGradientOperands& operands, const WindowGrid& x,
                               const WindowGrid& dy, Range channels, Range band, Range next);
};

/// The loops for kernels that add each band straight into a gradient laid out like the weights.
/// Each share of the lines has a gradient of its own, so that no two workers write the same value.
/// Those gradients are added up at the end, in a fixed order.
class SummedWeightGradient : public WeightGradient {
public:
    Index workspace_size() const final;
    void run(const WeightGradientOperands& operands) const final;

protected:
    SummedWeightGradient(const Correlation& correlation, Index batch, Index band_cells);

    /// The floats of scratch memory that one worker needs.
    virtual Index scratch_size() const {
        return 0;
    }

    /// Adds one band's sums to the job's panels of `dw`, or overwrites them if dw.beta is 0.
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

#pragma once

#include <array>

#include "compute/dims.h"
#include "compute/launch/divisor.h"
#include "compute/launch/portable.h"

namespace dusknet {

/// Where a tensor holds each cell of a view of it, such as a slice or a transpose. The view's cells
/// are numbered row by row within each sample. Neighbouring axes are merged wherever they can be,
/// so most layouts take one division or none.
class TensorLayout {
public:
    TensorLayout() = default;

    /// A stride of 0 repeats values, and so does a `sample_stride` of 0.
    TensorLayout(const Dims& lengths, const Dims& strides, Index sample_stride, Index first = 0);

    /// A tensor as it is.
    static TensorLayout dense(Index size) {
        return {{size}, {1}, size};
    }

    /// A tensor whose axes of length 1 are repeated, to the lengths of `result`.
    static TensorLayout broadcast(const Dims& tensor, const Dims& result);

    /// Of the view, in one sample.
    constexpr Index cells() const {
        return cells_;
    }

    DUSKNET_PORTABLE Index offset_of(Index sample, Index cell) const {
        int offset = first_;
        auto rest = static_cast<int>(cell);
        DUSKNET_UNROLL_ON_GPU
        for (int i = 0; i < most_axes - 1; ++i) {
            if (i < inner_axes_) {
                const auto [further, place] = axes_[i].length.divide(rest);
                offset += place * axes_[i].stride;
                rest = further;
            }
        }
        return sample * sample_stride_ + offset + Index{rest} * outer_stride_;
    }

    /// A *run* is a stretch of cells that lie this far apart.
    Index step() const {
        return inner_axes_ > 0 ? axes_[0].stride : outer_stride_;
    }

    /// How many cells are left in the run that has this one.
    Index run_from(Index cell) const {
        const Divisor& length = axes_[0].length;
        return inner_axes_ > 0 ? length.value() - length.divide(cell).remainder : cells_ - cell;
    }

    /// Whether these cells lie side by side.
    bool is_dense_over(Range range) const {
        return step() == 1 && run_from(range.begin) >= range.size();
    }

    // On the CPU, these move some cells of a sample between the tensor and a dense block.

    void read(const float* tensor, Index sample, Range range, float* block) const;
    void write(const float* block, Index sample, Range range, float* tensor, bool accumulate) const;

    /// Like read(), but returns where the cells are, which is in the tensor if they are dense
    /// there.
    const float* find(const float* tensor, Index sample, Range range, float* block) const;

private:
    struct Axis {
        Divisor length{1};
        int stride = 0;
    };

    std::array<Axis, most_axes - 1> axes_{};  // from the innermost, without the outermost
    int inner_axes_ = 0;
    int outer_stride_ = 0;
    int first_ = 0;
    int cells_ = 1;
    Index sample_stride_ = 0;
};

}  // namespace dusknet

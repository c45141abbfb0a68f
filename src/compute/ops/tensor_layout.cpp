#include "compute/ops/tensor_layout.h"

namespace dusknet {

TensorLayout::TensorLayout(const Dims& lengths, const Dims& strides, Index sample_stride,
                           Index first)
    : first_(static_cast<int>(first)), sample_stride_(sample_stride) {
    Index length = 1;  // of the axis that is being merged
    Index stride = 1;
    for (Index i = std::ssize(lengths) - 1; i >= 0; --i) {
        cells_ *= static_cast<int>(lengths[i]);
        if (lengths[i] == 1 || strides[i] == length * stride) {
            length *= lengths[i];
            continue;
        }
        if (length > 1) {
            axes_.at(inner_axes_++) = {Divisor(length), static_cast<int>(stride)};
        }
        length = lengths[i];
        stride = strides[i];
    }
    outer_stride_ = static_cast<int>(stride);
}

TensorLayout TensorLayout::broadcast(const Dims& tensor, const Dims& result) {
    const Dims own = with_rank(tensor, std::ssize(result));
    Dims strides = dense_strides(own);
    for (size_t i = 0; i < own.size(); ++i) {
        strides[i] = own[i] == 1 ? 0 : strides[i];
    }
    return {result, strides, shape_from(own).size()};
}

void TensorLayout::read(const float* tensor, Index sample, Range range, float* block) const {
    const Index apart = step();
    for (Index cell = range.begin, count = 0; cell < range.end; cell += count, block += count) {
        count = std::min(run_from(cell), range.end - cell);
        const float* run = tensor + offset_of(sample, cell);
        if (apart == 1) {
            std::copy_n(run, count, block);
        } else if (apart == 0) {
            std::fill_n(block, count, *run);
        } else {
            for (Index i = 0; i < count; ++i) {
                block[i] = run[i * apart];
            }
        }
    }
}

void TensorLayout::write(const float* block, Index sample, Range range, float* tensor,
                         bool accumulate) const {
    const Index apart = step();
    for (Index cell = range.begin, count = 0; cell < range.end; cell += count, block += count) {
        count = std::min(run_from(cell), range.end - cell);
        float* run = tensor + offset_of(sample, cell);
        if (apart == 1 && !accumulate) {
            std::copy_n(block, count, run);
        } else {
            for (Index i = 0; i < count; ++i) {
                run[i * apart] = block[i] + (accumulate ? run[i * apart] : 0);
            }
        }
    }
}

const float* TensorLayout::find(const float* tensor, Index sample, Range range,
                                float* block) const {
    if (is_dense_over(range)) {
        return tensor + offset_of(sample, range.begin);
    }
    read(tensor, sample, range, block);
    return block;
}

}  // namespace dusknet

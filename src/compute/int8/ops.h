#pragma once

// Ops on tensors of bytes. They run on the CPU only.

#include "compute/cpu/simd/requantize.h"
#include "compute/int8/coding.h"
#include "compute/ops/pooling.h"

namespace dusknet {

/// y = final_activation(activation(x) + residual). Either tensor may hold floats or bytes.
struct CodedEpilogue {
    Activation activation = Activation::linear;
    CodedSpan residual{};  // may be absent
    Activation final_activation = Activation::linear;
    CodedSpan y{};

    /// What a kernel must multiply x by, before it hands that to resolve()'s result.
    float input_factor() const;

    cpu::Requantization resolve() const;
};

/// Applies the epilogue to `count` values of x.
void recode(Index count, const CodedSpan& x, const CodedEpilogue& epilogue);

// These move bytes as they are, so x and y must have the same coding.

/// Some of the channels of a tensor that has `total` of them.
struct ChannelSlice {
    CodedSpan tensor;
    Index total;
    Index first;
};

void copy_channel_bytes(Index pixels, Index channels, const ChannelSlice& x, const ChannelSlice& y);

/// Makes each pixel a block of stride x stride.
void repeat_pixel_bytes(const Shape& input, Index stride, Index batch, const CodedSpan& x,
                        const CodedSpan& y);

void max_pool_bytes(const PoolShape& pool, Index batch, const CodedSpan& x, const CodedSpan& y);

}  // namespace dusknet

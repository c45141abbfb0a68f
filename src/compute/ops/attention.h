#pragma once

// Scaled dot-product attention. A sequence is a matrix with a row for each token, which holds
// [query, key, value][head][channel]. The result has a row of [head][channel] for each query.
//
// Both devices work on tiles of queries by keys, and keep a running softmax for each query, as in
// FlashAttention. Going back, they compute each tile's scores again. So no memory grows with the
// square of the length.

#include <cmath>
#include <numbers>

#include "compute/buffer.h"

namespace dusknet {

struct AttentionShape {
    Index tokens = 0;  // rows in each sample's sequence
    Index heads = 1;
    Index head_size = 0;
    bool causal = false;                    // whether a token sees only itself and those before it
    Precision precision = Precision::fp32;  // of a GPU's products

    /// The floats in a row of the result.
    constexpr Index channels() const {
        return heads * head_size;
    }

    /// The floats in a row of the sequence.
    constexpr Index stride() const {
        return 3 * channels();
    }

    /// How many keys the queries before number `end` can see.
    constexpr Index keys_for(Index end) const {
        return causal ? end : tokens;
    }

    /// Multiplies each product of a query and a key.
    float scale() const {
        return 1 / std::sqrt(static_cast<float>(head_size));
    }

    /// The scale for scores that are to be powers of 2, which are cheaper than those of e.
    float binary_scale() const {
        return scale() * std::numbers::log2e_v<float>;
    }
};

template <class In, class Out>
struct AttentionForwardOf {
    Index batch = 0;
    Range queries;  // the tokens that get a result; if causal, later rows are not read
    In sequence{};
    Out y{};
    Out log_sums{};  // [sample][head][query]: log2 of the softmax's denominator; may be absent
};

/// All tokens are queries here.
template <class In, class Out>
struct AttentionBackwardOf {
    Index batch = 0;
    In sequence{};
    In y{};
    In log_sums{};
    In dy{};
    Out gradient{};  // of the sequence; it is added to if `accumulate`
    bool accumulate = false;
};

using AttentionForward = AttentionForwardOf<Span, Span>;
using AttentionBackward = AttentionBackwardOf<Span, Span>;

/// In floats, for either pass.
Index attention_workspace(Device& device, const AttentionShape& shape, Index batch);

void attend(const AttentionShape& shape, const AttentionForward& operands, Span workspace);
void attend_backward(const AttentionShape& shape, const AttentionBackward& operands,
                     Span workspace);

}  // namespace dusknet

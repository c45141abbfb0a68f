#pragma once

// Scaled dot-product attention. The queries, the keys, the values and the result are each a matrix
// with a row of [head][channel] for each token.
//
// Both devices work on tiles of queries by keys, and keep a running softmax for each query, as in
// FlashAttention. Going back, they compute each tile's scores again. So no memory grows with the
// square of the length.

#include <array>
#include <cmath>
#include <numbers>

#include "compute/buffer.h"

namespace dusknet {

struct AttentionShape {
    Index tokens = 0;  // that have keys and values, in each sample
    Index heads = 1;
    Index head_size = 0;
    bool causal = false;  // whether a token sees only itself and those before it
    Index queries = tokens;
    bool is_packed = true;  // whether one row holds a token's query, key and value, in that order
    Precision precision = Precision::fp32;  // of a GPU's products

    /// The floats in a row of the result.
    constexpr Index channels() const {
        return heads * head_size;
    }

    /// From one row to the next, of the queries, the keys or the values.
    constexpr Index stride() const {
        return is_packed ? 3 * channels() : channels();
    }

    /// A sample's rows in part 0, 1 or 2 of a Sequence.
    constexpr Index rows_in(Index part) const {
        return part == 0 ? queries : tokens;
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

/// The queries, the keys and the values.
template <class Array>
using Sequence = std::array<Array, 3>;

template <class In, class Out>
struct AttentionForwardOf {
    Index batch = 0;
    Range queries;  // the tokens that get a result; if causal, later rows are not read
    Sequence<In> sequence{};
    Out y{};
    Out log_sums{};  // [sample][head][query]: log2 of the softmax's denominator; may be absent
};

/// All queries have a result here.
template <class In, class Out>
struct AttentionBackwardOf {
    Index batch = 0;
    Sequence<In> sequence{};
    In y{};
    In log_sums{};
    In dy{};
    Sequence<Out> gradient{};  // whose parts may be the same
    Sequence<bool> accumulate{};
};

using AttentionForward = AttentionForwardOf<Span, Span>;
using AttentionBackward = AttentionBackwardOf<Span, Span>;

/// In floats, for either pass.
Index attention_workspace(Device& device, const AttentionShape& shape, Index batch);

void attend(const AttentionShape& shape, const AttentionForward& operands, Span workspace);
void attend_backward(const AttentionShape& shape, const AttentionBackward& operands,
                     Span workspace);

}  // namespace dusknet

#include "convert/onnx/transformers.h"

#include <cmath>

#include "convert/onnx/arrangement.h"
#include "convert/onnx/axes.h"

namespace dusknet {
namespace {

using onnx::Integers;

/// An input of a node, before any numbers that it was multiplied or divided by.
struct Unscaled {
    Operands reader;
    size_t input;
    double factor = 1;

    const GraphValue& value() const {
        return reader.any(input);
    }
};

Unscaled unscaled(const Operands& reader, size_t input, Index most_steps = 4) {
    const std::optional<Operands> maker = reader.maker(input, {"Mul", "Div"});
    const size_t number = maker && maker->node.op == "Mul" && maker->any(0).constant ? 0 : 1;
    const std::optional<float> factor = maker ? maker->any(number).uniform_value() : std::nullopt;
    if (!maker || !factor || most_steps == 0 ||
        maker->any(1 - number).lengths() != reader.any(input).lengths()) {
        return {reader, input};
    }
    Unscaled earlier = unscaled(*maker, 1 - number, most_steps - 1);
    earlier.factor *= maker->node.op == "Mul" ? *factor : 1.0 / *factor;
    return earlier;
}

/// PyTorch turns the NaNs of a row that is masked throughout into zeros. With no mask there are
/// none.
std::optional<Operands> softmax_before(const Operands& product) {
    const std::optional<Operands> guard = product.maker(0, {"Where"});
    return guard && guard->maker(0, {"IsNaN"}) ? guard->maker(2, {"Softmax"})
                                               : product.maker(0, {"Softmax"});
}

/// Our layer needs keys as long as the values. Filters of zeros lengthen them and change no score.
Index with_longer_heads(Draft& draft, Index convolution, Index heads, Index length) {
    const Index own = draft.shape_of(convolution).channels / heads;
    std::vector<Index> filters;
    for (Index i = 0; i < heads * length; ++i) {
        filters.push_back(i % length < own ? i / length * own + i % length : -1);
    }
    return draft.with_filters(convolution, filters);
}

/// The same for the queries or the keys, which may have been transposed since.
std::pair<GraphValue, double> unscaled_operand(const Operands& product, size_t input) {
    const std::optional<Operands> turn = product.maker(input, {"Transpose"});
    const Unscaled found = turn ? unscaled(*turn, 0) : unscaled(product, input);
    return {
        turn ? transposed(product.draft, found.value(), transposed_order(*turn)) : found.value(),
        found.factor};
}

std::optional<GraphValue> attend_to(const Operands& softmax, const GraphValue& values) {
    const Unscaled scores = unscaled(softmax, 0);
    const std::optional<Operands> product = scores.reader.maker(scores.input, {"MatMul"});
    const Index rank = values.rank();
    if (!product || rank < 2 || product->any(0).rank() != rank || product->any(1).rank() != rank ||
        softmax_axes(softmax).second != rank - 1) {
        return std::nullopt;
    }
    Draft& draft = softmax.draft;
    const auto [queries, query_factor] = unscaled_operand(*product, 0);
    const auto [turned_keys, key_factor] = unscaled_operand(*product, 1);
    const GraphValue keys = transposed_matrices(draft, turned_keys);
    Integers lengths = queries.lengths();
    if (!std::equal(lengths.begin(), lengths.end() - 2, keys.lengths().begin()) ||
        !std::equal(values.lengths().begin(), values.lengths().end() - 1, keys.lengths().begin())) {
        return std::nullopt;
    }
    Integers order = plain_order(rank);  // token, head, channel
    std::rotate(order.begin(), order.end() - 2, order.end() - 1);
    const Index heads = count_elements({lengths.begin(), lengths.end() - 2});
    const auto tokens = [&](const GraphValue& x) {
        return layer_with_channels(draft, x, order, heads * x.lengths().back());
    };
    Index q = tokens(queries);
    Index k = tokens(keys);
    const Index length = values.lengths().back();
    if (lengths.back() != length) {
        constexpr Index most_growth = 4;
        if (lengths.back() > length || lengths.back() * most_growth < length ||
            !draft.has_separable_filters(q) || !draft.has_separable_filters(k)) {
            return std::nullopt;
        }
        q = with_longer_heads(draft, q, heads, length);
        k = with_longer_heads(draft, k, heads, length);
        lengths.back() = length;
    }
    // The layer divides by the root itself.
    const double rest = scores.factor * query_factor * key_factor * std::sqrt(length);
    if (std::abs(rest - 1) > 1e-6) {
        q = draft.affine(q, std::vector(heads * length, static_cast<float>(rest)), {});
    }
    return laid_out(add_attention(draft, q, k, tokens(values), heads), lengths, order);
}

}  // namespace

std::optional<GraphValue> as_attention(const Operands& product) {
    if (const std::optional<Operands> softmax = softmax_before(product)) {
        return attend_to(*softmax, product.any(1));
    }
    const std::optional<Operands> turn = product.maker(1, {"Transpose"});
    const std::optional<Operands> softmax = turn ? turn->maker(0, {"Softmax"}) : std::nullopt;
    const Index rank = product.any(0).rank();
    if (!turn || !softmax || rank < 2 || transposed_order(*turn) != with_last_two_swapped(rank)) {
        return std::nullopt;
    }
    const auto result = attend_to(*softmax, transposed_matrices(product.draft, product.any(0)));
    return result ? std::optional(transposed_matrices(product.draft, *result)) : std::nullopt;
}

std::optional<GraphValue> as_positions(const Operands& sum) {
    const std::optional<Operands> join = sum.maker(0, {"Concat"});
    const Integers& lengths = sum.any(0).lengths();
    if (!join || join->inputs.size() != 2 || lengths.size() != 3 || !sum.any(1).constant ||
        sum.any(1).lengths() != lengths || !join->any(0).constant || axis_of(*join, 0) != 1 ||
        join->any(0).lengths() != Integers{1, 1, lengths[2]}) {
        return std::nullopt;
    }
    // Our class token holds only its position's vector, so that takes in the source's token.
    std::vector<float> table = sum.constant(1).values;
    std::ranges::transform(join->constant(0).values, table, table.begin(), std::plus());
    const Index patches = layer_with_channels(sum.draft, join->any(1), plain_order(3), lengths[2]);
    return laid_out(sum.draft.positions_with_class_token(patches, std::move(table)), lengths,
                    plain_order(3));
}

}  // namespace dusknet
